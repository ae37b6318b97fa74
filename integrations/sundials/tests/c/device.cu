// Device pointers, the caller's kernels, streams and memory.
#include "kernels.cuh"

#include <initializer_list>
#include <sunlinsol/sunlinsol_dense.h>

enum { N = 5000, LAST = N - 1 };

static real* acquire(N_Vector v, WarpvecAccess how) { return N_VAcquire_Warpvec(v, WARPVEC_DEVICE, how); }

static void cached_pointer_stays_current() {
  N_Vector x = new_ramp(N), y = N_VClone(x);
  N_VScale(2, x, x);
  real* data = N_VGetDeviceArrayPointer(x);
  for (int round = 0; round < 3; round++) {
    N_VAddConst(x, 1, x);
    N_VScale(1, x, y);
    launch_add(data, N, 10);
  }
  CHECK(element(y, LAST) == 2 * N + 23 && N_VMaxNorm(x) == 2 * N + 33);
  CHECK(N_VGetDeviceArrayPointer(x) == data);
  N_VDestroy(x), N_VDestroy(y);
}

static void operation_between_pointer_and_kernel() {
  N_Vector by_getter = new_ramp(N), by_acquire = new_ramp(N);
  real *first = N_VGetDeviceArrayPointer(by_getter), *second = acquire(by_acquire, WARPVEC_WRITE);
  N_VConst(0, by_getter), N_VConst(0, by_acquire);
  launch_add(first, N, 1), launch_add(second, N, 2);
  N_VRelease_Warpvec(by_acquire);
  CHECK(N_VL1Norm(by_getter) == N && N_VL1Norm(by_acquire) == 2 * N);
  N_VDestroy(by_getter), N_VDestroy(by_acquire);
}

// The program's own synchronization does not cover work that is still queued.
static void first_getter_serves_any_stream() {
  cudaStream_t other = new_stream();
  N_Vector busy = new_ramp(N);
  real *busy_data = N_VGetDeviceArrayPointer(busy), last;
  // The first rounds load the kernels, which would hide a missing wait.
  for (int round = 0; round < 4; round++) {
    N_Vector v = new_vector(ACQUIRE, N);
    if (round % 2) OK(N_VUseExplicitCopies_Warpvec(v));
    N_VConst(round + 1, v);
    launch_add(busy_data, N, 1);
    const real* data = N_VGetDeviceArrayPointer(v);
    CUDA(cudaMemcpyAsync(&last, data + LAST, sizeof last, cudaMemcpyDefault, other));
    CUDA(cudaStreamSynchronize(other));
    CHECK(last == round + 1);
    N_VDestroy(v);
  }
  N_VDestroy(busy);
  CUDA(cudaStreamDestroy(other));
}

static void host_and_device_pointers_agree() {
  for (auto make : {N_VNewCuda_Warpvec, N_VNewManaged_Warpvec, N_VNewPinned_Warpvec}) {
    N_Vector v = make(N, sunctx);
    real *device = N_VGetDeviceArrayPointer(v), *host = N_VGetArrayPointer(v);
    host[LAST] = 1;
    launch_add(device, N, 2);
    N_VScale(2, v, v);
    CHECK(host[LAST] == 6);
    launch_add(device, N, 1);
    CHECK(N_VGetArrayPointer(v)[LAST] == 7);
    launch_add(acquire(v, WARPVEC_READ_WRITE), N, 1);
    N_VRelease_Warpvec(v);
    CHECK(host[LAST] == 8);
    N_VDestroy(v);
  }
}

static void callers_device_memory_is_used_in_place() {
  real *data, last;
  CUDA(cudaMalloc(&data, N * sizeof(real)));
  N_Vector x = new_ramp(N), wrapped = N_VMakeDevice_Warpvec(N, data, sunctx), empty = N_VCloneEmpty(x);
  N_VScale(2, x, wrapped);
  launch_add(data, N, 1);
  CHECK(N_VGetDeviceArrayPointer(wrapped) == data && N_VMin(wrapped) == 3);
  // No host pointer can follow what the caller's kernels do to that memory.
  CHECK(N_VGetArrayPointer(wrapped) == NULL && N_VGetError_Warpvec(wrapped) == NULL);
  CHECK(N_VGetVectorID(wrapped) == SUNDIALS_NVEC_CUSTOM);
  N_VSetDeviceArrayPointer_Warpvec(data, empty);
  N_VAddConst(empty, 1, empty);
  N_VDestroy(x), N_VDestroy(wrapped), N_VDestroy(empty);
  CUDA(cudaMemcpy(&last, data + LAST, sizeof last, cudaMemcpyDeviceToHost));
  CHECK(last == 2 * N + 2);
  CUDA(cudaFree(data));
}

static void callers_managed_memory_is_used_in_place() {
  real* data;
  CUDA(cudaMallocManaged(&data, N * sizeof(real)));
  N_Vector x = new_ramp(N), wrapped = N_VMakeManaged_Warpvec(N, data, sunctx);
  N_VScale(2, x, wrapped);
  CHECK(data[LAST] == 2 * N && N_VGetArrayPointer(wrapped) == data);
  CHECK(N_VIsManagedMemory_Warpvec(wrapped));
  N_VDestroy(x), N_VDestroy(wrapped);
  CUDA(cudaFree(data));
}

static void vectors_follow_the_callers_stream() {
  // Twice, since a new stream may get the handle of a destroyed one.
  for (int round = 0; round < 2; round++) {
    cudaStream_t stream = new_stream();
    N_Vector x = new_ramp(N), exposed = new_ramp(N), on_default = new_ramp(N);
    real* data = N_VGetDeviceArrayPointer(exposed);
    launch_add(data, N, 1);
    OK(N_VSetStream_Warpvec(x, stream));
    OK(N_VSetStream_Warpvec(exposed, stream));
    N_Vector y = N_VClone(x);
    CHECK(N_VGetStream_Warpvec(y) == stream && N_VGetDeviceArrayPointer(exposed) == data);
    launch_add(data, N, 1, stream);
    N_VLinearSum(1, exposed, -1, x, y);
    CHECK(N_VL1Norm(y) == 2 * N);

    launch_add(acquire(on_default, WARPVEC_READ_WRITE), N, 3);
    N_VRelease_Warpvec(on_default);
    N_VLinearSum(1, on_default, -1, x, y);
    launch_add(data, N, 1, stream);
    N_VLinearSum(1, exposed, 1, y, on_default);
    CHECK(N_VL1Norm(y) == 3 * N && N_VMaxNorm(on_default) == N + 6);
    N_VDestroy(x), N_VDestroy(y), N_VDestroy(exposed), N_VDestroy(on_default);
    CUDA(cudaStreamDestroy(stream));
  }
}

static int rhs_with_getters(real, N_Vector u, N_Vector udot, void* stream) {
  return launch_heat(N_VGetDeviceArrayPointer(u), N_VGetDeviceArrayPointer(udot), (cudaStream_t)stream);
}

static int rhs_with_acquire(real, N_Vector u, N_Vector udot, void* stream) {
  const int flag = launch_heat(acquire(u, WARPVEC_READ), acquire(udot, WARPVEC_WRITE), (cudaStream_t)stream);
  N_VRelease_Warpvec(u), N_VRelease_Warpvec(udot);
  return flag;
}

static N_Vector new_heat() {
  real start[HEAT_POINTS];
  N_Vector u = new_vector(ACQUIRE, HEAT_POINTS);
  heat_start(start, HEAT_POINTS);
  store(u, start);
  return u;
}

// The tolerance vector stays on stream 0. Returns the launches that the solve took.
static uint64_t solve_heat(CVRhsFn rhs, cudaStream_t stream) {
  N_Vector u = new_heat(), atol = N_VClone(u);
  N_VConst(ATOL, atol);
  OK(N_VSetStream_Warpvec(u, stream));
  const uint64_t before = counters(u).launches;
  OK(solve_with_gmres(rhs, u, atol, stream));
  const uint64_t launches = counters(u).launches - before;
  heat_check(N_VGetArrayPointer(u), HEAT_POINTS);
  N_VDestroy(u), N_VDestroy(atol);
  return launches;
}

static void heat_equation_is_solved_with_a_kernel() {
  cudaStream_t own = new_stream();
  for (cudaStream_t stream : {cudaStream_t(0), own})
    CHECK(solve_heat(rhs_with_acquire, stream) < solve_heat(rhs_with_getters, stream));
  CUDA(cudaStreamDestroy(own));
}

// The difference quotients write y and read ydot on the host, around each call of the kernel.
static void dense_solver_works_with_a_kernel() {
  N_Vector u = new_heat();
  SUNMatrix matrix = SUNDenseMatrix(HEAT_POINTS, HEAT_POINTS, sunctx);
  SUNLinearSolver dense = SUNLinSol_Dense(u, matrix, sunctx);
  void* cvode = CVodeCreate(CV_BDF, sunctx);
  long convergence_failures;
  real t;
  OK(CVodeInit(cvode, rhs_with_acquire, 0, u));
  OK(CVodeSStolerances(cvode, RTOL, ATOL));
  OK(CVodeSetLinearSolver(cvode, dense, matrix));
  OK(CVode(cvode, HEAT_END, u, &t, CV_NORMAL));
  OK(CVodeGetNumNonlinSolvConvFails(cvode, &convergence_failures));
  CHECK(convergence_failures == 0);
  heat_check(N_VGetArrayPointer(u), HEAT_POINTS);
  CVodeFree(&cvode), SUNLinSolFree(dense), SUNMatDestroy(matrix), N_VDestroy(u);
}

static __global__ void crash() { __trap(); }

// Last, because nothing works on the device afterwards.
static void crashed_kernel_is_reported() {
  N_Vector x = new_ramp(N);
  crash<<<1, 1>>>();
  N_VScale(2, x, x);
  CHECK(isnan(N_VMaxNorm(x)) && N_VGetError_Warpvec(x) != NULL);
  N_VDestroy(x);
}

void run_tests() {
  RUN(cached_pointer_stays_current);
  RUN(operation_between_pointer_and_kernel);
  RUN(first_getter_serves_any_stream);
  RUN(host_and_device_pointers_agree);
  RUN(callers_device_memory_is_used_in_place);
  RUN(callers_managed_memory_is_used_in_place);
  RUN(vectors_follow_the_callers_stream);
  RUN(heat_equation_is_solved_with_a_kernel);
  RUN(dense_solver_works_with_a_kernel);
  RUN(crashed_kernel_is_reported);
}
