// The stand-in's functions, on a real NVECTOR_CUDA vector that another file has made.
#include <nvector/nvector_cuda.h>

#include "kernels.cuh"

enum { N = 1000 };

N_Vector new_real_vector(sunindextype n, SUNContext ctx);

static void real_vectors_keep_their_own_functions() {
  N_Vector v = new_real_vector(N, sunctx), clone = N_VClone(v);
  CHECK(N_VGetOps_Warpvec(v) == NULL && N_VGetVectorID(v) == SUNDIALS_NVEC_CUDA);
  CHECK(!N_VIsManagedMemory_Cuda(v));
  real* host = N_VGetHostArrayPointer_Cuda(v);
  for (int i = 0; i < N; i++) host[i] = i;
  N_VCopyToDevice_Cuda(v);
  launch_add(N_VGetDeviceArrayPointer_Cuda(v), N, 1);
  N_VScale_Cuda(2, v, clone);
  CHECK(N_VMaxNorm_Cuda(clone) == 2 * N);

  OK(N_VEnableFusedOps_Cuda(v, SUNTRUE));
  CHECK(v->ops->nvlinearcombination != NULL);
  OK(N_VEnableFusedOps_Cuda(v, SUNFALSE));
  CHECK(v->ops->nvlinearcombination == NULL);

  SUNCudaThreadDirectExecPolicy streaming(64);
  SUNCudaBlockReduceExecPolicy reducing(64);
  OK(N_VSetKernelExecPolicy_Cuda(v, &streaming, &reducing));
  N_VLinearSum_Cuda(1, v, 1, clone, v);
  N_VCopyFromDevice_Cuda(v);
  CHECK(host[0] == 3 && host[N - 1] == 3 * N && N_VL1Norm_Cuda(v) == 3 * N * (N + 1) / 2);
  N_VDestroy_Cuda(v), N_VDestroy_Cuda(clone);
}

void run_tests() { RUN(real_vectors_keep_their_own_functions); }
