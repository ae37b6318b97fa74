/* Comes before SUNDIALS' header, so that its names serve warpvec's vectors in every file. */
#pragma GCC system_header
#include_next <nvector/nvector_openmp.h>
#include <nvector/nvector_warpvec.h>
