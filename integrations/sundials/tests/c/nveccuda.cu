// A program written for NVECTOR_CUDA, compiled against the stand-in header.
#include <nvector/nvector_cuda.h>

#include "kernels.cuh"

enum { N = HEAT_POINTS };

static int rhs(real, N_Vector u, N_Vector udot, void* stream) {
  return launch_heat(N_VGetDeviceArrayPointer_Cuda(u), N_VGetDeviceArrayPointer_Cuda(udot),
                     (cudaStream_t)stream);
}

// Destroys u.
static void solve_heat(N_Vector u, cudaStream_t stream = 0) {
  CHECK(u != NULL && N_VGetLength_Cuda(u) == N);
  real* host = N_VGetHostArrayPointer_Cuda(u);
  heat_start(host, N);
  N_VCopyToDevice_Cuda(u);
  OK(N_VEnableFusedOps_Cuda(u, SUNTRUE));
  OK(solve_with_gmres(rhs, u, NULL, stream));
  N_VCopyFromDevice_Cuda(u);
  heat_check(host, N);
  N_VDestroy_Cuda(u);
}

static void every_constructor_solves() {
  real host[N], *device, *managed;
  CUDA(cudaMalloc(&device, sizeof host));
  CUDA(cudaMallocManaged(&managed, sizeof host));
  solve_heat(N_VNew_Cuda(N, sunctx));
  solve_heat(N_VNewManaged_Cuda(N, sunctx));
  solve_heat(N_VMake_Cuda(N, host, device, sunctx));
  heat_check(host, N);
  solve_heat(N_VMakeManaged_Cuda(N, managed, sunctx));
  heat_check(managed, N);
  CUDA(cudaFree(device));
  CUDA(cudaFree(managed));
}

static void policies_choose_the_stream() {
  cudaStream_t stream = new_stream();
  SUNCudaThreadDirectExecPolicy direct(128, stream);
  SUNCudaGridStrideExecPolicy strided(100, 3, stream);
  SUNCudaBlockReduceExecPolicy bounded(96, 5, stream);
  SUNCudaBlockReduceAtomicExecPolicy atomic(1024, 0, stream);
  SUNCudaExecPolicy* pairs[][2] = {{&direct, &atomic}, {&strided, &bounded}, {NULL, NULL}};
  for (auto& pair : pairs) {
    N_Vector u = N_VNew_Cuda(N, sunctx);
    cudaStream_t expected = pair[0] ? stream : 0;
    CHECK(N_VSetKernelExecPolicy_Cuda(u, &direct, &atomic) == 0);
    CHECK(N_VSetKernelExecPolicy_Cuda(u, pair[0], pair[1]) == 0 && N_VGetStream_Warpvec(u) == expected);
    solve_heat(u, expected);
  }
  CUDA(cudaStreamDestroy(stream));
}

static void host_array_is_separate() {
  N_Vector v = N_VNew_Cuda(N, sunctx);
  real *host = N_VGetHostArrayPointer_Cuda(v), *device = N_VGetDeviceArrayPointer_Cuda(v);
  cudaPointerAttributes attributes;
  CUDA(cudaPointerGetAttributes(&attributes, device));
  CHECK(attributes.type == cudaMemoryTypeDevice && !N_VIsManagedMemory_Cuda(v));
  host[0] = 5;
  N_VConst_Cuda(1, v);
  launch_add(device, N, 1);
  CHECK(N_VMaxNorm_Cuda(v) == 2 && host[0] == 5);
  N_VCopyFromDevice_Cuda(v);
  CHECK(host[0] == 2);
  N_VDestroy(v);
}

static void managed_memory_has_one_pointer() {
  N_Vector v = N_VNewManaged_Cuda(N, sunctx), clone = N_VClone(v);
  N_VConst(3, clone);
  CUDA(cudaDeviceSynchronize());
  real* data = N_VGetHostArrayPointer_Cuda(clone);
  CHECK(N_VIsManagedMemory_Cuda(clone) && data == N_VGetDeviceArrayPointer_Cuda(clone) && data[0] == 3);
  N_VScale(2, clone, clone);
  CUDA(cudaDeviceSynchronize());
  CHECK(data[0] == 6);
  N_VDestroy(v), N_VDestroy(clone);
}

static void arrays_can_be_replaced() {
  real host[N] = {0}, *device;
  CUDA(cudaMalloc(&device, sizeof host));
  N_Vector v = N_VNew_Cuda(N, sunctx), view = N_VCloneEmpty_Cuda(v), nothing = N_VNewEmpty_Cuda(sunctx);
  N_VSetHostArrayPointer_Cuda(host, view);
  N_VSetDeviceArrayPointer_Cuda(device, view);
  N_VConst(4, view);
  N_VCopyFromDevice_Cuda(view);
  CHECK(host[N - 1] == 4 && N_VGetDeviceArrayPointer_Cuda(view) == device && N_VGetLength(nothing) == 0);
  N_VDestroy(v), N_VDestroy(view), N_VDestroy(nothing);
  CUDA(cudaFree(device));
}

void run_tests() {
  RUN(every_constructor_solves);
  RUN(policies_choose_the_stream);
  RUN(host_array_is_separate);
  RUN(managed_memory_has_one_pointer);
  RUN(arrays_can_be_replaced);
}
