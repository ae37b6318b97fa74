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

static void swapped_arrays_outlive_their_first_vector() {
  N_Vector a = N_VNew_Cuda(N, sunctx), b = N_VClone(a);
  N_VConst(1, a), N_VCopyFromDevice_Cuda(a);
  real *host = N_VGetHostArrayPointer_Cuda(a), *device = N_VGetDeviceArrayPointer_Cuda(a);
  N_VSetHostArrayPointer_Cuda(N_VGetHostArrayPointer_Cuda(b), a), N_VSetHostArrayPointer_Cuda(host, b);
  N_VSetDeviceArrayPointer_Cuda(N_VGetDeviceArrayPointer_Cuda(b), a), N_VSetDeviceArrayPointer_Cuda(device, b);
  N_VDestroy(a);
  N_Vector next = N_VClone(b);
  N_VConst(5, next), N_VCopyFromDevice_Cuda(next);
  CHECK(N_VL1Norm(b) == N && host[0] == 1);
  N_VDestroy(b), N_VDestroy(next);
}

static int live_blocks, device_blocks;

static int counting_alloc(SUNMemoryHelper helper, SUNMemory* memory, size_t bytes, SUNMemoryType type, void* queue) {
  live_blocks++, device_blocks += type >= SUNMEMTYPE_DEVICE;
  return SUNMemoryHelper_Alloc_Cuda(helper, memory, bytes, type, queue);
}

static int counting_dealloc(SUNMemoryHelper helper, SUNMemory memory, void* queue) {
  live_blocks--;
  return SUNMemoryHelper_Dealloc_Cuda(helper, memory, queue);
}

static void helpers_allocate() {
  for (sunbooleantype managed = SUNFALSE; managed <= SUNTRUE; managed++) {
    SUNMemoryHelper stock = SUNMemoryHelper_Cuda(sunctx), own = SUNMemoryHelper_NewEmpty(sunctx);
    own->ops->alloc = counting_alloc, own->ops->dealloc = counting_dealloc;
    own->ops->copy = SUNMemoryHelper_Copy_Cuda;
    device_blocks = 0;
    solve_heat(N_VNewWithMemHelp_Cuda(N, managed, stock, sunctx));
    solve_heat(N_VNewWithMemHelp_Cuda(N, managed, own, sunctx));
    CHECK(device_blocks > 10 && live_blocks == 0);
    OK(SUNMemoryHelper_Destroy(stock));
    OK(SUNMemoryHelper_Destroy(own));
  }
  CHECK(N_VNewWithMemHelp_Cuda(N, SUNFALSE, NULL, sunctx) == NULL);
}

bool is_cuda_vector(N_Vector v);
int ask_for_fused_kernels(void* cvode);

static void vector_passes_for_nvector_cuda() {
  real array[] = {3, 4};
  N_Vector v = N_VNew_Cuda(N, sunctx), serial = N_VNewEmpty_Serial(2, sunctx);
  NV_DATA_S(serial) = array;
  CHECK(is_cuda_vector(v) && N_VGetVectorID_Cuda(v) == SUNDIALS_NVEC_CUDA);
  CHECK(!is_cuda_vector(serial) && N_VL1Norm(serial) == 7);
  void* cvode = CVodeCreate(CV_BDF, sunctx);
  OK(CVodeInit(cvode, rhs, 0, v));
  CHECK(ask_for_fused_kernels(cvode) == CV_SUCCESS);
  CVodeFree(&cvode);

  v->ops->nvconst = N_VConst_Cuda;
  N_VConst(2, v);
  cudaIpcMemHandle_t handle;
  CUDA(cudaIpcGetMemHandle(&handle, N_VGetDeviceArrayPointer_Cuda(v)));
  CHECK(N_VMin(v) == 2);
  N_VDestroy(v), N_VDestroy(serial);
}

static void malloc_memory_serves_where_kernels_reach_it() {
  int is_reached;
  CUDA(cudaDeviceGetAttribute(&is_reached, cudaDevAttrPageableMemoryAccess, 0));
  printf("kernels %s malloc's memory\n", is_reached ? "reach" : "do not reach");
  real* data = (real*)malloc(N * sizeof(real));
  N_Vector v = N_VMakeManaged_Cuda(N, data, sunctx);
  if (is_reached) solve_heat(v);
  else CHECK(v == NULL);
  free(data);
}

void run_tests() {
  RUN(every_constructor_solves);
  RUN(policies_choose_the_stream);
  RUN(host_array_is_separate);
  RUN(managed_memory_has_one_pointer);
  RUN(arrays_can_be_replaced);
  RUN(swapped_arrays_outlive_their_first_vector);
  RUN(helpers_allocate);
  RUN(vector_passes_for_nvector_cuda);
  RUN(malloc_memory_serves_where_kernels_reach_it);
}
