/* Comes before SUNDIALS' header; see warpvec/evolve.h. */
#pragma GCC system_header
#include_next <arkode/arkode_sprkstep.h>
#include <warpvec/evolve.h>
#define SPRKStepEvolve(...) warpvec_evolve(SPRKStepEvolve, __VA_ARGS__)
