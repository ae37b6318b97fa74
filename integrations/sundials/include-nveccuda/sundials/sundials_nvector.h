/* Comes before SUNDIALS' header, so that the program sees NVECTOR_CUDA's ID on the stand-in's vectors.
 * Libraries that are already compiled do not: some would take it as leave to read NVECTOR_CUDA's content. */
#ifndef WARPVEC_SUNDIALS_NVECTOR_H
#define WARPVEC_SUNDIALS_NVECTOR_H
#pragma GCC system_header

#include_next <sundials/sundials_nvector.h>

#ifdef __cplusplus
extern "C"
#endif
sunbooleantype N_VHasExplicitCopies_Warpvec(N_Vector v);

static inline N_Vector_ID warpvec_vector_id_or_cuda(N_Vector v) {
  return N_VHasExplicitCopies_Warpvec(v) ? SUNDIALS_NVEC_CUDA : N_VGetVectorID(v);
}
#define N_VGetVectorID warpvec_vector_id_or_cuda

#endif
