/* Comes before SUNDIALS' header. CVODE's fused kernels work only on NVECTOR_CUDA's content, and warpvec
 * fuses the same calls by itself, so a request for them is granted and changes nothing. */
#ifndef WARPVEC_CVODE_H
#define WARPVEC_CVODE_H
#pragma GCC system_header

#include_next <cvode/cvode.h>

static inline int warpvec_use_fused_kernels(void* memory, sunbooleantype on) {
  (void)on;
  return memory != NULL ? CV_SUCCESS : CV_MEM_NULL;
}
#define CVodeSetUseIntegratorFusedKernels warpvec_use_fused_kernels

#endif
