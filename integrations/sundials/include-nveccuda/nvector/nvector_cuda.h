// Stands in for SUNDIALS' header, so that a program written for NVECTOR_CUDA runs on warpvec.
// Put this include directory before SUNDIALS' own, and link with -lwarpvec_sundials.
//
// Nothing here makes a symbol, so other files of the program may use the real NVECTOR_CUDA.
#ifndef WARPVEC_NVECTOR_CUDA_H
#define WARPVEC_NVECTOR_CUDA_H

#include <cuda_runtime.h>
#include <nvector/nvector_warpvec.h>
#include <stdio.h>
#include <sundials/sundials_cuda_policies.hpp>
#include <sundials/sundials_memory.h>
#include <sunmemory/sunmemory_cuda.h>

namespace warpvec_nveccuda {

// The real functions, for real vectors from other files. They are linked whenever such a vector exists.
#define WARPVEC_DECLARE_REAL(result, name, ...) \
  extern "C" __attribute__((weak)) result warpvec_real_##name(__VA_ARGS__) __asm__("N_V" #name "_Cuda");
#define WARPVEC_DECLARE_REAL_SWITCH(KIND, name) WARPVEC_DECLARE_REAL(int, name, N_Vector, sunbooleantype)
WARPVEC_SWITCHES(WARPVEC_DECLARE_REAL_SWITCH, Cuda)
WARPVEC_DECLARE_REAL(void, CopyToDevice, N_Vector)
WARPVEC_DECLARE_REAL(void, CopyFromDevice, N_Vector)
WARPVEC_DECLARE_REAL(void, SetDeviceArrayPointer, sunrealtype*, N_Vector)
WARPVEC_DECLARE_REAL(sunbooleantype, IsManagedMemory, N_Vector)
WARPVEC_DECLARE_REAL(int, SetKernelExecPolicy, N_Vector, SUNCudaExecPolicy*, SUNCudaExecPolicy*)

// warpvec's function also takes what is neither kind of vector, and says what is wrong with it.
template <class Real, class Ours, class... Arguments>
static inline auto call(N_Vector v, Real* real, Ours* ours, Arguments... arguments)
    -> decltype(real(arguments...)) {
  if (v != NULL && real != NULL && N_VGetOps_Warpvec(v) == NULL) return real(arguments...);
  return static_cast<decltype(real(arguments...))>(ours(arguments...));
}

// What the program means by the stream of a policy, or by none.
static inline cudaStream_t stream_of(const SUNCudaExecPolicy* policy) {
  const cudaStream_t stream = policy != NULL ? *policy->stream() : NULL;
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (stream == NULL) return cudaStreamPerThread;
#endif
  return stream;
}

static inline N_Vector with_explicit_copies(N_Vector v) {
  if (v == NULL) return NULL;
  N_VUseExplicitCopies_Warpvec(v);
  N_VSetStream_Warpvec(v, stream_of(NULL));
  return v;
}

// A policy as N_VSetPartitioning_Warpvec takes it: whole warps, and 0 for a grid that is large or
// grows with the length.
struct Shape {
  int block = 0, grid = 0;

  Shape(const SUNCudaExecPolicy* policy, size_t length) {
    if (policy == NULL) return;
    block = static_cast<int>((policy->blockSize(length) + 31) / 32 * 32);
    const size_t blocks = policy->gridSize(size_t(1) << 30);
    if (blocks == policy->gridSize(1) && blocks <= 65536) grid = static_cast<int>(blocks);
  }
};

static inline int set_policies(N_Vector v, SUNCudaExecPolicy* streaming, SUNCudaExecPolicy* reducing) {
  if (int refused = N_VSetStream_Warpvec(v, stream_of(streaming))) return refused;
  if (int refused = N_VSetReductionStream_Warpvec(v, stream_of(reducing))) return refused;
  const size_t length = static_cast<size_t>(N_VGetLength(v));
  const Shape stream(streaming, length), reduce(reducing, length);
  return N_VSetPartitioning_Warpvec(v, stream.block, stream.grid, reduce.block, reduce.grid);
}

static inline int keep_fused(N_Vector v, sunbooleantype) { return v == NULL ? -1 : 0; }

} // namespace warpvec_nveccuda

// ---- Constructors

static inline N_Vector N_VNew_Cuda(sunindextype n, SUNContext ctx) {
  return warpvec_nveccuda::with_explicit_copies(N_VNewCuda_Warpvec(n, ctx));
}

static inline N_Vector N_VNewManaged_Cuda(sunindextype n, SUNContext ctx) {
  return warpvec_nveccuda::with_explicit_copies(N_VNewManaged_Warpvec(n, ctx));
}

static inline N_Vector N_VNewEmpty_Cuda(SUNContext ctx) { return N_VNew_Cuda(0, ctx); }

static inline N_Vector N_VNewWithMemHelp_Cuda(sunindextype n, sunbooleantype managed,
                                              SUNMemoryHelper helper, SUNContext ctx) {
  return warpvec_nveccuda::with_explicit_copies(N_VNewWithMemHelp_Warpvec(n, managed, helper, ctx));
}

static inline N_Vector N_VMake_Cuda(sunindextype n, sunrealtype* host_data,
                                    sunrealtype* device_data, SUNContext ctx) {
  if (host_data == NULL) return NULL;
  N_Vector v = warpvec_nveccuda::with_explicit_copies(N_VMakeDevice_Warpvec(n, device_data, ctx));
  if (v != NULL) N_VSetArrayPointer(host_data, v);
  return v;
}

static inline N_Vector N_VMakeManaged_Cuda(sunindextype n, sunrealtype* data, SUNContext ctx) {
  return warpvec_nveccuda::with_explicit_copies(N_VMakeManaged_Warpvec(n, data, ctx));
}

// ---- Settings and data

#define WARPVEC_EITHER(name, ours, v, ...) \
  warpvec_nveccuda::call(v, warpvec_nveccuda::warpvec_real_##name, ours, __VA_ARGS__)

static inline int N_VSetKernelExecPolicy_Cuda(N_Vector v, SUNCudaExecPolicy* streaming,
                                              SUNCudaExecPolicy* reducing) {
  return WARPVEC_EITHER(SetKernelExecPolicy, warpvec_nveccuda::set_policies, v, v, streaming, reducing);
}

#define WARPVEC_CUDA_SWITCH(KIND, name) \
  static inline int N_V##name##_Cuda(N_Vector v, sunbooleantype on) { \
    return WARPVEC_EITHER(name, warpvec_nveccuda::keep_fused, v, v, on); \
  }
WARPVEC_SWITCHES(WARPVEC_CUDA_SWITCH, Cuda)

static inline void N_VCopyToDevice_Cuda(N_Vector v) {
  WARPVEC_EITHER(CopyToDevice, N_VCopyToDevice_Warpvec, v, v);
}

static inline void N_VCopyFromDevice_Cuda(N_Vector v) {
  WARPVEC_EITHER(CopyFromDevice, N_VCopyFromDevice_Warpvec, v, v);
}

static inline void N_VSetDeviceArrayPointer_Cuda(sunrealtype* data, N_Vector v) {
  WARPVEC_EITHER(SetDeviceArrayPointer, N_VSetDeviceArrayPointer_Warpvec, v, data, v);
}

static inline sunbooleantype N_VIsManagedMemory_Cuda(N_Vector v) {
  return WARPVEC_EITHER(IsManagedMemory, N_VIsManagedMemory_Warpvec, v, v);
}

static inline N_Vector_ID N_VGetVectorID_Cuda(N_Vector) { return SUNDIALS_NVEC_CUDA; }

#define N_VGetHostArrayPointer_Cuda N_VGetArrayPointer
#define N_VGetDeviceArrayPointer_Cuda N_VGetDeviceArrayPointer
#define N_VSetHostArrayPointer_Cuda N_VSetArrayPointer
#define N_VGetLength_Cuda N_VGetLength
#define N_VSpace_Cuda N_VSpace
#if SUNDIALS_VERSION_MAJOR < 7
#define N_VCloneVectorArray_Cuda N_VCloneVectorArray
#define N_VCloneVectorArrayEmpty_Cuda N_VCloneEmptyVectorArray
#define N_VDestroyVectorArray_Cuda N_VDestroyVectorArray
#endif

// ---- Operations. A real vector gets them from its own table.

#define WARPVEC_CUDA_CALL(KIND, result, name, slot, parameters, arguments, operands) \
  static inline result N_V##name##_Cuda parameters { \
    WARPVEC_LOOK(operands); \
    return look.table != NULL ? look.table->slot arguments : N_V##name arguments; \
  }
WARPVEC_OPERATIONS(WARPVEC_CUDA_CALL, Cuda)

#endif
