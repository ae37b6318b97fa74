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
#if __has_include(<sunmemory/sunmemory_cuda.h>)
#include <sunmemory/sunmemory_cuda.h>
#endif

namespace warpvec_nveccuda {

static inline N_Vector with_explicit_copies(N_Vector v) {
  if (v != NULL) N_VUseExplicitCopies_Warpvec(v);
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

} // namespace warpvec_nveccuda

// ---- Constructors

static inline N_Vector N_VNew_Cuda(sunindextype n, SUNContext ctx) {
  return warpvec_nveccuda::with_explicit_copies(N_VNewCuda_Warpvec(n, ctx));
}

static inline N_Vector N_VNewManaged_Cuda(sunindextype n, SUNContext ctx) {
  return warpvec_nveccuda::with_explicit_copies(N_VNewManaged_Warpvec(n, ctx));
}

static inline N_Vector N_VNewEmpty_Cuda(SUNContext ctx) { return N_VNew_Cuda(0, ctx); }

// The memory comes from warpvec's pool, not from the helper.
static inline N_Vector N_VNewWithMemHelp_Cuda(sunindextype n, sunbooleantype managed,
                                              SUNMemoryHelper helper, SUNContext ctx) {
  if (helper == NULL) return NULL;
  return managed ? N_VNewManaged_Cuda(n, ctx) : N_VNew_Cuda(n, ctx);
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

// ---- Settings

// Reductions run on the stream of the first policy too.
static inline int N_VSetKernelExecPolicy_Cuda(N_Vector v, SUNCudaExecPolicy* streaming,
                                              SUNCudaExecPolicy* reducing) {
  if (int refused = N_VSetStream_Warpvec(v, streaming ? *streaming->stream() : NULL)) return refused;
  const size_t length = static_cast<size_t>(N_VGetLength(v));
  const warpvec_nveccuda::Shape stream(streaming, length), reduce(reducing, length);
  return N_VSetPartitioning_Warpvec(v, stream.block, stream.grid, reduce.block, reduce.grid);
}

// The fused operations are always on.
static inline int N_VEnableFusedOps_Cuda(N_Vector v, sunbooleantype) { return v == NULL ? -1 : 0; }
#define N_VEnableLinearCombination_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableScaleAddMulti_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableDotProdMulti_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableLinearSumVectorArray_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableScaleVectorArray_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableConstVectorArray_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableWrmsNormVectorArray_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableWrmsNormMaskVectorArray_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableScaleAddMultiVectorArray_Cuda N_VEnableFusedOps_Cuda
#define N_VEnableLinearCombinationVectorArray_Cuda N_VEnableFusedOps_Cuda

// ---- Data

static inline void N_VCopyToDevice_Cuda(N_Vector v) { N_VCopyToDevice_Warpvec(v); }
static inline void N_VCopyFromDevice_Cuda(N_Vector v) { N_VCopyFromDevice_Warpvec(v); }
#define N_VGetHostArrayPointer_Cuda N_VGetArrayPointer
#define N_VGetDeviceArrayPointer_Cuda N_VGetDeviceArrayPointer
#define N_VSetHostArrayPointer_Cuda N_VSetArrayPointer
#define N_VSetDeviceArrayPointer_Cuda N_VSetDeviceArrayPointer_Warpvec
#define N_VIsManagedMemory_Cuda N_VIsManagedMemory_Warpvec

// ---- Operations, through the vector's table

#define N_VGetVectorID_Cuda N_VGetVectorID
#define N_VGetLength_Cuda N_VGetLength
#define N_VClone_Cuda N_VClone
#define N_VCloneEmpty_Cuda N_VCloneEmpty
#define N_VDestroy_Cuda N_VDestroy
#define N_VSpace_Cuda N_VSpace
#define N_VLinearSum_Cuda N_VLinearSum
#define N_VConst_Cuda N_VConst
#define N_VProd_Cuda N_VProd
#define N_VDiv_Cuda N_VDiv
#define N_VScale_Cuda N_VScale
#define N_VAbs_Cuda N_VAbs
#define N_VInv_Cuda N_VInv
#define N_VAddConst_Cuda N_VAddConst
#define N_VDotProd_Cuda N_VDotProd
#define N_VMaxNorm_Cuda N_VMaxNorm
#define N_VWrmsNorm_Cuda N_VWrmsNorm
#define N_VWrmsNormMask_Cuda N_VWrmsNormMask
#define N_VMin_Cuda N_VMin
#define N_VWL2Norm_Cuda N_VWL2Norm
#define N_VL1Norm_Cuda N_VL1Norm
#define N_VCompare_Cuda N_VCompare
#define N_VInvTest_Cuda N_VInvTest
#define N_VConstrMask_Cuda N_VConstrMask
#define N_VMinQuotient_Cuda N_VMinQuotient
#define N_VLinearCombination_Cuda N_VLinearCombination
#define N_VScaleAddMulti_Cuda N_VScaleAddMulti
#define N_VDotProdMulti_Cuda N_VDotProdMulti
#define N_VLinearSumVectorArray_Cuda N_VLinearSumVectorArray
#define N_VScaleVectorArray_Cuda N_VScaleVectorArray
#define N_VConstVectorArray_Cuda N_VConstVectorArray
#define N_VWrmsNormVectorArray_Cuda N_VWrmsNormVectorArray
#define N_VWrmsNormMaskVectorArray_Cuda N_VWrmsNormMaskVectorArray
#define N_VScaleAddMultiVectorArray_Cuda N_VScaleAddMultiVectorArray
#define N_VLinearCombinationVectorArray_Cuda N_VLinearCombinationVectorArray
#define N_VWSqrSumLocal_Cuda N_VWSqrSumLocal
#define N_VWSqrSumMaskLocal_Cuda N_VWSqrSumMaskLocal
#define N_VBufSize_Cuda N_VBufSize
#define N_VBufPack_Cuda N_VBufPack
#define N_VBufUnpack_Cuda N_VBufUnpack
#define N_VPrint_Cuda N_VPrint
#define N_VPrintFile_Cuda N_VPrintFile
#if SUNDIALS_VERSION_MAJOR < 7
#define N_VCloneVectorArray_Cuda N_VCloneVectorArray
#define N_VCloneVectorArrayEmpty_Cuda N_VCloneEmptyVectorArray
#define N_VDestroyVectorArray_Cuda N_VDestroyVectorArray
#endif

#endif
