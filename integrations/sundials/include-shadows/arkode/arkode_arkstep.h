/* Comes before SUNDIALS' header; see warpvec/evolve.h. */
#pragma GCC system_header
#include_next <arkode/arkode_arkstep.h>
#include <warpvec/evolve.h>
#define ARKStepEvolve(...) warpvec_evolve(ARKStepEvolve, __VA_ARGS__)
