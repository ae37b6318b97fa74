/* Comes before SUNDIALS' header; see warpvec/evolve.h. */
#pragma GCC system_header
#include_next <arkode/arkode_erkstep.h>
#include <warpvec/evolve.h>
#define ERKStepEvolve(...) warpvec_evolve(ERKStepEvolve, __VA_ARGS__)
