/* warpvec as a SUNDIALS N_Vector, on the GPU or the CPU. Link with -lwarpvec_sundials.
 *
 * A vector and its clones are a family: they share a kind of memory and a failure state. All vectors
 * on one device and stream share a queue, and the settings, counters and spare memory that go with
 * it. So do the CPU vectors that one thread has constructed, with their clones.
 *
 * Functions that return int give 0 on success. A call that is refused prints its reason, returns
 * NULL or a negative code, and changes nothing.
 */
#ifndef NVECTOR_WARPVEC_H
#define NVECTOR_WARPVEC_H

#include <nvector/nvector_serial.h>
#ifdef SUNDIALS_NVECTOR_OPENMP
#include <nvector/nvector_openmp.h>
#endif
#include <stdint.h>
#include <sundials/sundials_memory.h>
#include <sundials/sundials_nvector.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { WARPVEC_HOST, WARPVEC_DEVICE } WarpvecLocation;

/* WARPVEC_WRITE promises to set every element, so the old values are neither computed nor copied. */
typedef enum { WARPVEC_READ, WARPVEC_WRITE, WARPVEC_READ_WRITE } WarpvecAccess;

typedef struct {
  uint64_t launches;
  uint64_t waits;
  uint64_t bytes_moved;
} WarpvecCounters;

/* ---- Constructors. New memory is zero. A GPU vector is on stream 0 of the thread's current device. */

/* On the back end that WARPVEC_BACKEND names (cpu, cuda, cuda:N). Without it, the family goes where its
 * data is used: to the CPU for callbacks on the host, and to a GPU for those that take device pointers. */
N_Vector N_VNew_Warpvec(sunindextype n, SUNContext ctx);
/* The same, with no memory until N_VSetArrayPointer supplies it. */
N_Vector N_VNewEmpty_Warpvec(sunindextype n, SUNContext ctx);
/* The same, over the caller's host memory, which is never freed. */
N_Vector N_VMake_Warpvec(sunindextype n, sunrealtype* host_data, SUNContext ctx);

N_Vector N_VNewCpu_Warpvec(sunindextype n, SUNContext ctx);

/* On the GPU, in device, managed or mapped page-locked memory. */
N_Vector N_VNewCuda_Warpvec(sunindextype n, SUNContext ctx);
N_Vector N_VNewManaged_Warpvec(sunindextype n, SUNContext ctx);
N_Vector N_VNewPinned_Warpvec(sunindextype n, SUNContext ctx);

/* On the GPU, in device or managed memory from the helper, which must outlive the vector. Clones get
 * theirs from clones of the helper. Operations on such memory are not fused. */
N_Vector N_VNewWithMemHelp_Warpvec(sunindextype n, sunbooleantype managed, SUNMemoryHelper helper,
                                   SUNContext ctx);

/* On the GPU, over the caller's device or managed memory, which is never freed. */
N_Vector N_VMakeDevice_Warpvec(sunindextype n, sunrealtype* device_data, SUNContext ctx);
N_Vector N_VMakeManaged_Warpvec(sunindextype n, sunrealtype* managed_data, SUNContext ctx);

/* ---- Pointers. N_VGetArrayPointer and N_VGetDeviceArrayPointer are an acquire that is never released. */

/* Lends the data until the matching release. Operations on v stay legal meanwhile, but are not fused.
 * A device pointer is for work on v's stream. On a CPU vector both locations give the host memory.
 * Threads must not acquire or release one vector at once; they may all call the standard getters. */
sunrealtype* N_VAcquire_Warpvec(N_Vector v, WarpvecLocation where, WarpvecAccess how);
/* Ends the latest acquire. Kernels that use the pointer must have been launched, but need not be done. */
void N_VRelease_Warpvec(N_Vector v);

/* N_VSetDeviceArrayPointer, for releases of SUNDIALS before 7.9. */
void N_VSetDeviceArrayPointer_Warpvec(sunrealtype* device_data, N_Vector v);

/* Also true of a vector that would go to the GPU for a device pointer, unless the program has no CUDA
 * code and is already at work on the CPU. */
sunbooleantype N_VIsOnGpu_Warpvec(N_Vector v);
sunbooleantype N_VIsManagedMemory_Warpvec(N_Vector v);

/* Gives v and its later clones NVECTOR_CUDA's host array: N_VGetArrayPointer and N_VSetArrayPointer
 * then refer to a separate array, which only the two blocking copies below bring into step. */
int N_VUseExplicitCopies_Warpvec(N_Vector v);
sunbooleantype N_VHasExplicitCopies_Warpvec(N_Vector v);
int N_VCopyToDevice_Warpvec(N_Vector v);
int N_VCopyFromDevice_Warpvec(N_Vector v);

/* ---- The stream and its queue. */

/* Moves v and its later clones to a cudaStream_t. Values and pointers are kept. */
int N_VSetStream_Warpvec(N_Vector v, void* stream);
/* Makes their reductions wait for a second stream too, until the next N_VSetStream_Warpvec. */
int N_VSetReductionStream_Warpvec(N_Vector v, void* stream);
void* N_VGetStream_Warpvec(N_Vector v);

/* Launch shapes of elementwise operations and of reductions. A 0 leaves that choice to warpvec. */
int N_VSetPartitioning_Warpvec(N_Vector v, int stream_block, int stream_grid, int reduce_block,
                               int reduce_grid);
/* CPU threads. The default is OpenMP's, or OMP_NUM_THREADS, or one a core. */
int N_VSetThreads_Warpvec(N_Vector v, int count);
/* With queueing off, every operation is launched at once. The results are the same to the bit. */
int N_VSetQueueing_Warpvec(N_Vector v, sunbooleantype on);

/* Launches what is queued. */
int N_VFlush_Warpvec(N_Vector v);
/* Launches what is queued, and waits for the stream. */
int N_VSynchronize_Warpvec(N_Vector v);
/* Waits for the kernels that are being compiled for sequences of calls that recur. For benchmarks. */
int N_VWaitForCompiler_Warpvec(N_Vector v);
int N_VGetCounters_Warpvec(N_Vector v, WarpvecCounters* out);
/* Destroyed vectors' memory is kept for new ones. This gives it back to the driver or the system. */
int N_VTrimMemory_Warpvec(N_Vector v);

/* ---- Failures. A failed operation is printed once and sticks to the family of its output (for a
 * reduction, of its operands). Later operations on that family do nothing, and reductions return NaN. */

/* The failure of v's family, or NULL; valid until it is cleared or the family is destroyed.
 * With v == NULL: the reason for this thread's latest refused call, valid until the next one. */
const char* N_VGetError_Warpvec(N_Vector v);
/* Lets the family work again. What the skipped operations would have written must be set anew. */
void N_VClearError_Warpvec(N_Vector v);

/* Whether v's family has failed. For a ManyVector or MPIPlusX: whether that of any part has, on any
 * rank, so all ranks must call it. False for other kinds of vector. */
sunbooleantype N_VHasFailed_Warpvec(N_Vector v);

/* ---- What lets the names of SUNDIALS' own vectors serve warpvec's too. */

/* warpvec's operations if v is one of its vectors, whatever the program has put in v->ops; else NULL. */
const struct _generic_N_Vector_Ops* N_VGetOps_Warpvec(N_Vector v);

/* Tells the library that the program has CUDA code, and so is likely to want device pointers. */
#if defined(__CUDACC__) || defined(CUDART_VERSION) || defined(CUDA_VERSION)
__attribute__((weak, visibility("default"))) int warpvec_program_has_kernels = 1;
#endif

static __inline__ void* warpvec_content_with_data(N_Vector v) {
  if (__builtin_expect(((N_VectorContent_Serial)v->content)->data == NULL, 0) && N_VGetOps_Warpvec(v))
    N_VGetOps_Warpvec(v)->nvgetarraypointer(v);
  return v->content;
}

#define WARPVEC_HOST_FUNCTIONS(KIND) \
  WARPVEC_OPERATIONS(WARPVEC_DIRECT_CALL, KIND) \
  WARPVEC_SWITCHES(WARPVEC_DIRECT_SWITCH, KIND) \
  WARPVEC_DIRECT_CALL(KIND, sunrealtype*, GetArrayPointer, nvgetarraypointer, (N_Vector x), (x), \
                      (WARPVEC_ONE(x))) \
  WARPVEC_DIRECT_CALL(KIND, void, SetArrayPointer, nvsetarraypointer, (sunrealtype* data, N_Vector x), \
                      (data, x), (WARPVEC_ONE(x)))

#ifdef __cplusplus
}
#endif

#include <warpvec/direct_calls.h>
#include <warpvec/serial_names.h>
#ifdef SUNDIALS_NVECTOR_OPENMP
#include <warpvec/openmp_names.h>
#endif

#endif
