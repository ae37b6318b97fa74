/* Comes before SUNDIALS' header, so that its names serve warpvec's vectors in every file. */
#pragma GCC system_header
#if __has_include_next(<nvector/nvector_openmp.h>)
#include_next <nvector/nvector_openmp.h>
#endif
#include <nvector/nvector_warpvec.h>
