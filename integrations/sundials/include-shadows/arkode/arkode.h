/* Comes before SUNDIALS' header; see warpvec/evolve.h. */
#pragma GCC system_header
#include_next <arkode/arkode.h>
#include <warpvec/evolve.h>
#if SUNDIALS_VERSION_MAJOR * 100 + SUNDIALS_VERSION_MINOR >= 701
#define ARKodeEvolve(...) warpvec_evolve(ARKodeEvolve, __VA_ARGS__)
#endif
