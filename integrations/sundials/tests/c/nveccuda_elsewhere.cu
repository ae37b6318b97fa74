// A file of the program that does not include the vector's header.
#include <cvode/cvode.h>

bool is_cuda_vector(N_Vector v) { return N_VGetVectorID(v) == SUNDIALS_NVEC_CUDA; }

int ask_for_fused_kernels(void* cvode) { return CVodeSetUseIntegratorFusedKernels(cvode, SUNTRUE); }
