// Where the default constructor's vectors compute, in a program that has kernels.
#include "kernels.cuh"

#include <initializer_list>

static uint64_t gpu_launches() {
  N_Vector probe = N_VNewCuda_Warpvec(0, sunctx);
  const uint64_t launches = counters(probe).launches;
  N_VDestroy(probe);
  return launches;
}

static int on_host(real, N_Vector y, N_Vector ydot, void*) {
  const real* in = N_VGetArrayPointer(y);
  real* out = N_VGetArrayPointer(ydot);
  for (sunindextype i = 0; i < N_VGetLength(y); i++) out[i] = -10 * in[i];
  return 0;
}

static __global__ void decay(const real* y, real* ydot, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) ydot[i] = -10 * y[i];
}

static int on_device(real, N_Vector y, N_Vector ydot, void*) {
  const real* in = N_VGetDeviceArrayPointer(y);
  real* out = N_VGetDeviceArrayPointer(ydot);
  CHECK(in != NULL && out != NULL);
  decay<<<32, 256>>>(in, out, N_VGetLength(y));
  return 0;
}

// Returns the launches on the GPU. The tolerances are a family of their own.
static uint64_t solve(CVRhsFn rhs, sunindextype n) {
  N_Vector y = new_vector(GETTERS, n), atol = new_vector(GETTERS, n);
  real* data = N_VGetArrayPointer(y);
  for (sunindextype i = 0; i < n; i++) data[i] = 1 + i % 2, NV_Ith_S(atol, i) = ATOL;
  const uint64_t before = gpu_launches();
  OK(solve_with_gmres(rhs, y, atol, NULL));
  const uint64_t launches = gpu_launches() - before;
  for (sunindextype i = 0; i < n; i++) NEAR(data[i], (1 + i % 2) * exp(-10 * HEAT_END), ACCURACY);
  N_VDestroy(y), N_VDestroy(atol);
  return launches;
}

static void vectors_follow_the_callbacks() {
  for (sunindextype n : {3, 5000, 300000})
    for (int round = 0; round < 2; round++) {
      describe("%d elements, round %d", int(n), round);
      CHECK(solve(on_device, n) > 50);
      CHECK(solve(on_host, n) < 30);
      CHECK(solve(on_host, n) < (n < 100000 ? 1 : 30));
    }
}

// After host callbacks the guess is the CPU, and these pointers are to neighbours on the heap.
static void host_pointers_survive_a_move_to_the_gpu() {
  solve(on_host, 3);
  N_Vector vectors[8];
  real* hosts[COUNT(vectors)];
  for (int k = 0; k < COUNT(vectors); k++) hosts[k] = N_VGetArrayPointer(vectors[k] = new_ramp(3));
  for (int k = 0; k < COUNT(vectors); k++) {
    CHECK(N_VIsOnGpu_Warpvec(vectors[k]));
    launch_add(N_VGetDeviceArrayPointer(vectors[k]), 3, k);
    N_VScale(2, vectors[k], vectors[k]);
    CHECK(hosts[k][2] == 2 * (3 + k));
  }
  for (N_Vector v : vectors) N_VDestroy(v);
}

void run_tests() {
  RUN(vectors_follow_the_callbacks);
  RUN(host_pointers_survive_a_move_to_the_gpu);
}
