/* Comes before SUNDIALS' header; see warpvec/evolve.h. */
#pragma GCC system_header
#include_next <arkode/arkode_mristep.h>
#include <warpvec/evolve.h>
#define MRIStepEvolve(...) warpvec_evolve(MRIStepEvolve, __VA_ARGS__)
