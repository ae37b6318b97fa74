/* Stands in for SUNDIALS' CUDA memory helper, which is linked from NVECTOR_CUDA's own library. */
#ifndef WARPVEC_SUNMEMORY_CUDA_H
#define WARPVEC_SUNMEMORY_CUDA_H

#include <cuda_runtime.h>
#include <stdlib.h>
#include <sundials/sundials_config.h>
#include <sundials/sundials_memory.h>

#define WARPVEC_HELPER_HAS_STATS (SUNDIALS_VERSION_MAJOR * 100 + SUNDIALS_VERSION_MINOR >= 605)

/* A helper's content has one of these for each SUNMemoryType. A program's own helper may borrow the
 * functions below and have no content. */
typedef struct {
  unsigned long allocations, deallocations;
  size_t bytes, most_bytes;
} WarpvecMemoryUse;

static inline int SUNMemoryHelper_Alloc_Cuda(SUNMemoryHelper helper, SUNMemory* result, size_t bytes,
                                             SUNMemoryType type, void* queue) {
  SUNMemory memory = (SUNMemory)calloc(1, sizeof **result);
  cudaError_t status = cudaSuccess;
  (void)helper, (void)queue;
  if (memory == NULL) return -1;
  if (type == SUNMEMTYPE_HOST) memory->ptr = malloc(bytes);
  if (type == SUNMEMTYPE_PINNED) status = cudaMallocHost(&memory->ptr, bytes);
  if (type == SUNMEMTYPE_DEVICE) status = cudaMalloc(&memory->ptr, bytes);
  if (type == SUNMEMTYPE_UVM) status = cudaMallocManaged(&memory->ptr, bytes, cudaMemAttachGlobal);
  if (status != cudaSuccess || (memory->ptr == NULL && bytes > 0)) return free(memory), -1;
  memory->type = type;
  memory->own = SUNTRUE;
#if WARPVEC_HELPER_HAS_STATS
  memory->bytes = bytes;
  if (helper->content != NULL) {
    WarpvecMemoryUse* use = (WarpvecMemoryUse*)helper->content + type;
    use->allocations++;
    use->bytes += bytes;
    if (use->bytes > use->most_bytes) use->most_bytes = use->bytes;
  }
#endif
  *result = memory;
  return 0;
}

static inline int SUNMemoryHelper_Dealloc_Cuda(SUNMemoryHelper helper, SUNMemory memory, void* queue) {
  cudaError_t status = cudaSuccess;
  (void)helper, (void)queue;
  if (memory != NULL && memory->ptr != NULL && memory->own) {
    if (memory->type == SUNMEMTYPE_HOST) free(memory->ptr);
    else status = memory->type == SUNMEMTYPE_PINNED ? cudaFreeHost(memory->ptr) : cudaFree(memory->ptr);
#if WARPVEC_HELPER_HAS_STATS
    if (helper->content != NULL) {
      WarpvecMemoryUse* use = (WarpvecMemoryUse*)helper->content + memory->type;
      use->deallocations++;
      use->bytes -= memory->bytes;
    }
#endif
  }
  free(memory);
  return status == cudaSuccess ? 0 : -1;
}

static inline int SUNMemoryHelper_Copy_Cuda(SUNMemoryHelper helper, SUNMemory to, SUNMemory from,
                                            size_t bytes, void* queue) {
  (void)helper, (void)queue;
  return cudaMemcpy(to->ptr, from->ptr, bytes, cudaMemcpyDefault) == cudaSuccess ? 0 : -1;
}

static inline int SUNMemoryHelper_CopyAsync_Cuda(SUNMemoryHelper helper, SUNMemory to, SUNMemory from,
                                                 size_t bytes, void* queue) {
  const cudaStream_t stream = queue != NULL ? *(cudaStream_t*)queue : NULL;
  /* Between two places on the host, the copy is done when the call returns. */
  if (to->type <= SUNMEMTYPE_PINNED && from->type <= SUNMEMTYPE_PINNED)
    return SUNMemoryHelper_Copy_Cuda(helper, to, from, bytes, queue);
  return cudaMemcpyAsync(to->ptr, from->ptr, bytes, cudaMemcpyDefault, stream) == cudaSuccess ? 0 : -1;
}

static inline int SUNMemoryHelper_Destroy_Cuda(SUNMemoryHelper helper) {
  if (helper != NULL) free(helper->content), free(helper->ops), free(helper);
  return 0;
}

#if WARPVEC_HELPER_HAS_STATS
static inline int SUNMemoryHelper_GetAllocStats_Cuda(SUNMemoryHelper helper, SUNMemoryType type,
                                                     unsigned long* allocations,
                                                     unsigned long* deallocations, size_t* bytes,
                                                     size_t* most_bytes) {
  if (helper->content == NULL || (unsigned)type > SUNMEMTYPE_UVM) return -1;
  const WarpvecMemoryUse* use = (WarpvecMemoryUse*)helper->content + type;
  *allocations = use->allocations, *deallocations = use->deallocations;
  *bytes = use->bytes, *most_bytes = use->most_bytes;
  return 0;
}
#endif

static inline SUNMemoryHelper SUNMemoryHelper_Clone_Cuda(SUNMemoryHelper helper);

static inline SUNMemoryHelper SUNMemoryHelper_Cuda(SUNContext ctx) {
  SUNMemoryHelper helper = SUNMemoryHelper_NewEmpty(ctx);
  if (helper == NULL) return NULL;
  helper->content = calloc(SUNMEMTYPE_UVM + 1, sizeof(WarpvecMemoryUse));
  helper->ops->alloc = SUNMemoryHelper_Alloc_Cuda;
  helper->ops->dealloc = SUNMemoryHelper_Dealloc_Cuda;
  helper->ops->copy = SUNMemoryHelper_Copy_Cuda;
  helper->ops->copyasync = SUNMemoryHelper_CopyAsync_Cuda;
  helper->ops->clone = SUNMemoryHelper_Clone_Cuda;
  helper->ops->destroy = SUNMemoryHelper_Destroy_Cuda;
#if WARPVEC_HELPER_HAS_STATS
  helper->ops->getallocstats = SUNMemoryHelper_GetAllocStats_Cuda;
#endif
  return helper;
}

static inline SUNMemoryHelper SUNMemoryHelper_Clone_Cuda(SUNMemoryHelper helper) {
  return SUNMemoryHelper_Cuda(helper->sunctx);
}

#endif
