// The kernels and the right-hand side that the CUDA tests share.
#ifndef WARPVEC_TEST_KERNELS_CUH
#define WARPVEC_TEST_KERNELS_CUH

#include "gmres.h"

#include <cuda_runtime.h>

#define CUDA(call) CHECK((call) == cudaSuccess)

enum { HEAT_POINTS = 31 };

// It dawdles first, so that whatever fails to wait for it sees the old values.
static __global__ void add_slowly(real* data, int n, real amount) {
  for (const long long start = clock64(); clock64() - start < 2000000;) {}
  for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] += amount;
}

static inline void launch_add(real* data, int n, real amount, cudaStream_t stream = 0) {
  CHECK(data != NULL);
  add_slowly<<<1, 256, 0, stream>>>(data, n, amount);
  CUDA(cudaGetLastError());
}

static __global__ void heat_kernel(const real* u, real* udot) {
  udot[threadIdx.x] = heat_slope(u, threadIdx.x, HEAT_POINTS);
}

static inline int launch_heat(const real* u, real* udot, cudaStream_t stream) {
  heat_kernel<<<1, HEAT_POINTS, 0, stream>>>(u, udot);
  return cudaGetLastError() == cudaSuccess ? 0 : -1;
}

// A stream that stream 0 does not wait for.
static inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

#endif
