// What a program written for NVECTOR_CUDA may rely on of its streams.
#include <nvector/nvector_cuda.h>

#include "kernels.cuh"

#include <initializer_list>
#include <thread>

enum { N = 5000, LAST = N - 1, ROUNDS = 10 };

static N_Vector new_on(cudaStream_t streaming, cudaStream_t reducing) {
  N_Vector v = N_VNew_Cuda(N, sunctx);
  SUNCudaThreadDirectExecPolicy first(256, streaming);
  SUNCudaBlockReduceExecPolicy second(256, 0, reducing);
  CHECK(v != NULL && N_VSetKernelExecPolicy_Cuda(v, &first, &second) == 0);
  return v;
}

// Host memory that shows at once what a kernel has done.
static real* new_mapped() {
  real* data;
  CUDA(cudaMallocHost(&data, N * sizeof(real)));
  memset(data, 0, N * sizeof(real));
  return data;
}

static void add_and_wait_on_own_stream(N_Vector v, real* seen) {
  real* scratch = new_mapped();
  for (int round = 0; round < ROUNDS; round++) {
    const real before = seen[LAST];
    launch_add(scratch, N, 1, cudaStreamPerThread);
    N_VAddConst(v, 1, v);
    CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    CHECK(seen[LAST] == before + 1);
  }
  CUDA(cudaFreeHost(scratch));
}

static void per_thread_stream_is_each_threads_own() {
  N_Vector v = new_on(cudaStreamPerThread, cudaStreamPerThread);
  real* seen = new_mapped();
  N_VSetDeviceArrayPointer_Cuda(seen, v);
  add_and_wait_on_own_stream(v, seen);
  std::thread(add_and_wait_on_own_stream, v, seen).join();
  CHECK(N_VMin(v) == 2 * ROUNDS);
  N_VDestroy(v);
  CUDA(cudaFreeHost(seen));
}

// After a few rounds, the second reduction is computed along with the first.
static void every_reduction_waits() {
  cudaStream_t own = new_stream(), other = new_stream();
  const cudaStream_t pairs[][2] = {{0, 0}, {own, own}, {cudaStreamPerThread, cudaStreamPerThread}, {own, other}};
  for (auto& pair : pairs) {
    N_Vector x = new_on(pair[0], pair[1]), y = N_VClone(x);
    real* seen = new_mapped();
    for (int round = 1; round <= ROUNDS; round++) {
      N_VConst(round, x), N_VConst(1, y);
      CHECK(N_VMaxNorm(x) == round);
      launch_add(seen, N, 1, pair[1]);
      CHECK(N_VDotProd(x, y) == round * N && seen[LAST] == round);
    }
    N_VDestroy(x), N_VDestroy(y);
    CUDA(cudaFreeHost(seen));
  }
  CUDA(cudaStreamDestroy(own));
  CUDA(cudaStreamDestroy(other));
}

static void destroy_waits_for_every_stream() {
  cudaStream_t own = new_stream(), other = new_stream();
  for (cudaStream_t stream : {cudaStream_t(0), own}) {
    N_Vector first = new_on(stream, stream);
    for (int round = 0; round < ROUNDS; round++) {
      N_Vector v = N_VClone(first);
      launch_add(N_VGetDeviceArrayPointer_Cuda(v), N, 1, other);
      N_VDestroy(v);
      CUDA(cudaStreamQuery(other));
    }
    N_VDestroy(first);
  }
  CUDA(cudaStreamDestroy(own));
  CUDA(cudaStreamDestroy(other));
}

static void vectors_outlive_their_stream() {
  for (int round = 0; round < 3; round++) {
    cudaStream_t stream = new_stream();
    N_Vector x = new_on(stream, stream), y = N_VClone(x), z = N_VClone(x), w = N_VClone(x);
    N_VConst(2, x);
    CHECK(N_VMin(x) == 2);
    N_VScale(2, x, y), N_VScale(3, x, z), N_VScale(4, x, w);
    CUDA(cudaStreamSynchronize(stream));
    CUDA(cudaStreamDestroy(stream));

    N_VDestroy(x);
    real last;
    CUDA(cudaMemcpy(&last, N_VGetDeviceArrayPointer_Cuda(y) + LAST, sizeof last, cudaMemcpyDefault));
    CHECK(last == 4 && N_VSetKernelExecPolicy_Cuda(z, NULL, NULL) == 0 && N_VMin(z) == 6);
    N_VDestroy(N_VClone(w));
    N_VDestroy(y), N_VDestroy(z), N_VDestroy(w);
  }
}

static void operations_are_captured() {
  cudaStream_t own = new_stream();
  for (cudaStream_t stream : {own, cudaStreamPerThread}) {
    N_Vector x = new_on(stream, stream), y = N_VClone(x), z = N_VClone(x), both[] = {y, x};
    real ones[] = {1, 1};
    // At the start of the capture a kernel is still running, and calls that need it are queued.
    launch_add(N_VAcquire_Warpvec(z, WARPVEC_DEVICE, WARPVEC_READ_WRITE), N, 1, stream);
    N_VRelease_Warpvec(z);
    N_VScale(1, z, x), N_VConst(10, y);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int k = 0; k < 20; k++) N_VLinearSum(1, y, 2, x, y);
    OK(N_VLinearCombination(2, ones, both, y));
    launch_add(N_VGetDeviceArrayPointer_Cuda(z), N, 1, stream);
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));

    CHECK(N_VMaxNorm(y) == 10 && N_VMin(x) == 1);
    CUDA(cudaGraphLaunch(executable, stream));
    N_VConst(2, x);
    CUDA(cudaGraphLaunch(executable, stream));
    CHECK(N_VMin(y) == 10 + 41 + 82 && N_VMaxNorm(y) == N_VMin(y) && N_VMin(z) == 3);
    CUDA(cudaGraphExecDestroy(executable));
    CUDA(cudaGraphDestroy(graph));

    // As with NVECTOR_CUDA, a result cannot reach the host from inside a graph.
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(isnan(N_VMaxNorm(y)));
    MENTIONS(N_VGetError_Warpvec(y), "captured");
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphDestroy(graph));
    N_VDestroy(x), N_VDestroy(y), N_VDestroy(z);
  }
  CUDA(cudaStreamDestroy(own));
}

static void new_vectors_work_after_a_reset() {
  for (int round = 1; round <= 2; round++) {
    N_Vector old = N_VNew_Cuda(N, sunctx);
    for (int k = 0; k < 40; k++) N_VConst(1, old), CHECK(N_VMin(old) == 1);
    N_VGetDeviceArrayPointer_Cuda(old);
    CUDA(cudaDeviceReset());

    N_Vector v = N_VNew_Cuda(N, sunctx);
    N_VConst(round, v);
    launch_add(N_VGetDeviceArrayPointer_Cuda(v), N, 1);
    // Its memory may be at the same address, and must not be freed in its name.
    CHECK(isnan(N_VMin(old)));
    N_VDestroy(old);
    CHECK(N_VL1Norm(v) == (round + 1) * N);
    N_VDestroy(v);
  }
}

void run_tests() {
  RUN(per_thread_stream_is_each_threads_own);
  RUN(every_reduction_waits);
  RUN(destroy_waits_for_every_stream);
  RUN(vectors_outlive_their_stream);
  RUN(operations_are_captured);
  RUN(new_vectors_work_after_a_reset);
}
