// On a GPU that other_gpu.c makes look full, and perhaps of another kind.
#include <nvector/nvector_cuda.h>

#include "kernels.cuh"

enum { N = 1 << 20 };

static cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes;
  CUDA(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

#ifdef WITH_HMM
static void host_memory_is_used_where_it_lies() {
  real* data;
  CUDA(cudaMallocHost(&data, N * sizeof(real)));
  for (int i = 0; i < N; i++) data[i] = 1;
  N_Vector v = N_VMakeManaged_Cuda(N, data, sunctx);
  CHECK(v != NULL && N_VIsManagedMemory_Cuda(v) && N_VGetDeviceArrayPointer_Cuda(v) == data);
  launch_add(data, 1, 2);
  N_VScale(2, v, v);
  CHECK(N_VL1Norm(v) == 2 * N + 4 && data[0] == 6 && data[N - 1] == 2 && type_of(data) == cudaMemoryTypeHost);
  N_VDestroy(v);
  CUDA(cudaFreeHost(data));
}
#elif !defined WITHOUT_CONCURRENT_ACCESS
static void managed_memory_may_exceed_what_is_free() {
  N_Vector v = N_VNewManaged_Cuda(N, sunctx);
  CHECK(v != NULL && type_of(N_VGetDeviceArrayPointer_Cuda(v)) == cudaMemoryTypeManaged);
  N_VConst(2, v);
  CHECK(N_VL1Norm(v) == 2 * N);
  N_VDestroy(v);
}
#else
static void device_getter_leaves_the_vector_on_the_device() {
  N_Vector v = new_ramp(N), host_first = new_ramp(N);
  real* data = N_VGetDeviceArrayPointer(v);
  CHECK(type_of(data) == cudaMemoryTypeDevice);
  launch_add(data, 1, -3);
  CHECK(N_VMin(v) == -2 && element(v, 0) == -2 && N_VGetArrayPointer(v) == NULL);
  MENTIONS(N_VGetError_Warpvec(NULL), "host and a device pointer");

  real* host = N_VGetArrayPointer(host_first);
  launch_add(N_VGetDeviceArrayPointer(host_first), 1, -3);
  CHECK(N_VMin(host_first) == -2 && host[0] == -2);
  N_VDestroy(v), N_VDestroy(host_first);
}
#endif

void run_tests() {
#ifdef WITHOUT_CONCURRENT_ACCESS
  RUN(device_getter_leaves_the_vector_on_the_device);
#elif defined WITH_HMM
  RUN(host_memory_is_used_where_it_lies);
#else
  RUN(managed_memory_may_exceed_what_is_free);
#endif
}
