/* The part of the vector that depends on how SUNDIALS was built: the layout of the operations table,
 * the index type and the version. Everything else is in src/nvector. */
#include <nvector/nvector_warpvec.h>
#include <pthread.h>
#include <stdlib.h>
#include <sundials/sundials_dense.h>
#include <sundials/sundials_math.h>
#include <sundials/sundials_version.h>

#define RELEASE (SUNDIALS_VERSION_MAJOR * 100 + SUNDIALS_VERSION_MINOR)
#if RELEASE < 604
#error "warpvec needs SUNDIALS 6.4 or later"
#endif
#ifdef SUNDIALS_EXTENDED_PRECISION
#error "warpvec has no extended precision"
#endif

/* What src/nvector takes for granted. */
_Static_assert(SUNDIALS_NVEC_SERIAL == 0 && SUNDIALS_NVEC_CUSTOM == 16, "vector IDs");
_Static_assert(offsetof(struct _generic_N_Vector_Ops, nvgetvectorid) == 0, "first slot");
_Static_assert(offsetof(struct _N_VectorContent_Serial, data) == 2 * sizeof(sunindextype), "serial content");
_Static_assert(SUNMEMTYPE_HOST == 0 && SUNMEMTYPE_PINNED == 1 && SUNMEMTYPE_DEVICE == 2 && SUNMEMTYPE_UVM == 3,
               "memory types");

/* ---- Defined in Rust */

/* SLOT(field, name) is served by warpvec_<name>, which has the type of the table's nv<field>. */
#define RUST_SLOTS(SLOT) \
  SLOT(getvectorid, vector_id) \
  SLOT(getarraypointer, host_pointer) \
  SLOT(getdevicearraypointer, device_pointer) \
  SLOT(setarraypointer, set_host_pointer) \
  SLOT(linearsum, linear_sum) \
  SLOT(const, fill) \
  SLOT(prod, product) \
  SLOT(div, quotient) \
  SLOT(scale, scale) \
  SLOT(abs, abs) \
  SLOT(inv, inverse) \
  SLOT(addconst, add_constant) \
  SLOT(dotprod, dot) \
  SLOT(maxnorm, max_norm) \
  SLOT(wrmsnorm, wrms_norm) \
  SLOT(wrmsnormmask, wrms_norm_mask) \
  SLOT(min, min) \
  SLOT(wl2norm, wl2_norm) \
  SLOT(l1norm, l1_norm) \
  SLOT(compare, compare) \
  SLOT(invtest, inv_test) \
  SLOT(constrmask, constraint_mask) \
  SLOT(minquotient, min_quotient) \
  SLOT(linearcombination, linear_combination) \
  SLOT(scaleaddmulti, scale_add_multi) \
  SLOT(dotprodmulti, dot_multi) \
  SLOT(linearsumvectorarray, linear_sum_array) \
  SLOT(scalevectorarray, scale_array) \
  SLOT(constvectorarray, fill_array) \
  SLOT(wrmsnormvectorarray, wrms_norm_array) \
  SLOT(wrmsnormmaskvectorarray, wrms_norm_mask_array) \
  SLOT(scaleaddmultivectorarray, scale_add_multi_array) \
  SLOT(linearcombinationvectorarray, linear_combination_array) \
  SLOT(dotprodlocal, dot) \
  SLOT(maxnormlocal, local_max_norm) \
  SLOT(minlocal, local_min) \
  SLOT(l1normlocal, l1_norm) \
  SLOT(invtestlocal, inv_test) \
  SLOT(constrmasklocal, constraint_mask) \
  SLOT(minquotientlocal, local_min_quotient) \
  SLOT(wsqrsumlocal, square_sum) \
  SLOT(wsqrsummasklocal, square_sum_mask) \
  SLOT(dotprodmultilocal, dot_multi) \
  SLOT(bufpack, pack) \
  SLOT(bufunpack, unpack)

#define DECLARE(field, name) __typeof__(*((N_Vector_Ops)0)->nv##field) warpvec_##name;
RUST_SLOTS(DECLARE)

/* Mirrors `Origin` and `Program` in src/nvector/lifecycle.rs. */
typedef enum {
  NEW, EMPTY, CALLERS_HOST, CPU, DEVICE, MANAGED, PINNED, CALLERS_DEVICE, CALLERS_MANAGED,
  HELPERS_DEVICE, HELPERS_MANAGED
} Origin;
typedef void Job(const void* state, size_t index);
typedef struct {
  size_t index_bytes, threads;
  void (*run_team)(size_t threads, size_t jobs, Job* job, const void* state);
  int in_mpi_job, has_kernels;
} Program;

void* warpvec_new_content(const char* call, Origin origin, int64_t n, void* source, const Program* program);
void* warpvec_clone_content(N_Vector v, sunbooleantype with_memory);
void warpvec_free_content(void* content);
void warpvec_for_each(N_Vector v, void (*visit)(void* state, sunrealtype value), void* state);
int warpvec_refuse(const char* call, const char* reason);
int warpvec_may_use_gpu(N_Vector v);
int warpvec_any_part_has_failed(N_Vector whole, sunrealtype (*l1_norm)(N_Vector));

/* ---- Slots that use SUNDIALS' own types */

/* Takes ownership of `content`. The table is left empty. */
static N_Vector with_content(void* content, SUNContext ctx) {
  N_Vector v = content != NULL ? N_VNewEmpty(ctx) : NULL;
  if (v != NULL) v->content = content;
  else warpvec_free_content(content);
  return v;
}

static N_Vector clone_as(N_Vector v, sunbooleantype with_memory) {
  N_Vector copy = with_content(warpvec_clone_content(v, with_memory), v->sunctx);
  if (copy != NULL) *copy->ops = *v->ops;
  return copy;
}

static N_Vector clone_full(N_Vector v) { return clone_as(v, SUNTRUE); }
static N_Vector clone_empty(N_Vector v) { return clone_as(v, SUNFALSE); }

static void destroy(N_Vector v) {
  if (v == NULL) return;
  warpvec_free_content(v->content);
  N_VFreeEmpty(v);
}

static sunindextype length(N_Vector v) { return NV_LENGTH_S(v); }

static void space(N_Vector v, sunindextype* reals, sunindextype* integers) {
  *reals = length(v);
  *integers = 1;
}

static int buffer_size(N_Vector v, sunindextype* bytes) {
  if (!__builtin_mul_overflow(length(v), sizeof(sunrealtype), bytes)) return 0;
  return warpvec_refuse("N_VBufSize", "the size in bytes does not fit in sunindextype");
}

static void print_value(void* file, sunrealtype value) {
  fprintf(file, "% .*e\n", sizeof(sunrealtype) == sizeof(float) ? 8 : 16, value);
}

static void print_file(N_Vector v, FILE* file) { warpvec_for_each(v, print_value, file); }
static void print(N_Vector v) { print_file(v, stdout); }

#define FILL(field, name) .nv##field = warpvec_##name,
static const struct _generic_N_Vector_Ops table = {
    RUST_SLOTS(FILL)
    .nvclone = clone_full,
    .nvcloneempty = clone_empty,
    .nvdestroy = destroy,
    .nvspace = space,
    .nvgetlength = length,
    .nvgetlocallength = length,
    .nvbufsize = buffer_size,
    .nvprint = print,
    .nvprintfile = print_file,
};

const struct _generic_N_Vector_Ops* N_VGetOps_Warpvec(N_Vector v) {
  return v != NULL && v->ops->nvgetvectorid == warpvec_vector_id ? &table : NULL;
}

/* Makes an N_Vector that owns `content`, or frees it and returns NULL. */
static N_Vector attach(void* content, SUNContext ctx) {
  N_Vector v = with_content(content, ctx);
  if (v == NULL) return NULL;
  *v->ops = table;
  /* Some modules take a filled device slot to mean that the data is on a GPU. */
  if (!warpvec_may_use_gpu(v)) v->ops->nvgetdevicearraypointer = NULL;
#if RELEASE >= 709
  else v->ops->nvsetdevicearraypointer = N_VSetDeviceArrayPointer_Warpvec;
#endif
  return v;
}

sunbooleantype N_VHasFailed_Warpvec(N_Vector v) {
  if (N_VGetOps_Warpvec(v) != NULL) return N_VGetError_Warpvec(v) != NULL;
  if (v == NULL || v->ops->nvgetvectorid == NULL || v->ops->nvl1norm == NULL) return SUNFALSE;
  const N_Vector_ID id = N_VGetVectorID(v);
  return (id == SUNDIALS_NVEC_MANYVECTOR || id == SUNDIALS_NVEC_MPIMANYVECTOR || id == SUNDIALS_NVEC_MPIPLUSX) &&
         warpvec_any_part_has_failed(v, v->ops->nvl1norm);
}

/* ---- The SUNDIALS that is loaded must be the one compiled against; its soname does not ensure that. */

/* The first release with the same table. Nothing is assumed about releases after 7.9. */
static int layout(int release) {
  if (release < 605 || release >= 709) return release;
  return release < 700 ? 605 : 700;
}

/* No query gives the precision or the index width, so two small routines are made to show them. */
static int number_types_match(void) {
  if (SUNRpowerI(3, 2) != 9) return 0;
  sunrealtype entry = 1, *column = &entry;
  sunindextype pivots[2] = {-1, -1};
  SUNDlsMat_denseGETRF(&column, 1, 1, pivots);
  return pivots[0] == 0 && pivots[1] == -1;
}

/* Why the loaded SUNDIALS cannot be used, or NULL. */
static const char* other_sundials(void) {
  static _Thread_local char reason[200];
  int major = 0, minor = 0, patch = 0;
  char label[64];
  SUNDIALSGetVersionNumber(&major, &minor, &patch, label, sizeof label);
  const int same_layout = layout(major * 100 + minor) == layout(RELEASE);
  if (same_layout && number_types_match()) return NULL;
  snprintf(reason, sizeof reason,
           "built for SUNDIALS " SUNDIALS_VERSION ", but the loaded %d.%d.%d has another %s; "
           "rebuild libwarpvec_sundials against it",
           major, minor, patch, same_layout ? "precision or index width" : "N_Vector layout");
  return reason;
}

/* ---- What the program is linked with. Each of these is NULL unless it is. */

#define OPTIONAL extern __attribute__((weak))
OPTIONAL int MPI_Initialized(int* flag);
OPTIONAL int cudaMalloc(void** address, size_t bytes);
OPTIONAL int warpvec_program_has_kernels;
/* GCC's entry to a parallel region. LLVM's and Intel's run-time libraries have it too. */
OPTIONAL void GOMP_parallel(void (*body)(void*), void* state, unsigned threads, unsigned flags);
OPTIONAL int omp_get_max_threads(void);
OPTIONAL int omp_get_num_threads(void);
OPTIONAL int omp_get_thread_num(void);

/* A forked child would wait for ever for its parent's OpenMP threads. */
static int is_forked;
static void note_fork(void) { is_forked = 1; }
__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

typedef struct {
  size_t jobs;
  Job* job;
  const void* state;
} Region;

/* The team may be smaller than asked for, as it is inside a parallel region. */
static void run_own_jobs(void* state) {
  const Region* region = state;
  const size_t team = (size_t)omp_get_num_threads();
  for (size_t index = (size_t)omp_get_thread_num(); index < region->jobs; index += team)
    region->job(region->state, index);
}

static void run_team(size_t threads, size_t jobs, Job* job, const void* state) {
  if (!is_forked) GOMP_parallel(run_own_jobs, &(Region){jobs, job, state}, (unsigned)threads, 0);
  else for (size_t index = 0; index < jobs; index++) job(state, index);
}

static Program describe_program(void) {
  Program program = {.index_bytes = sizeof(sunindextype)};
  const char* setting = getenv("OMP_NUM_THREADS");
  int threads = setting != NULL ? atoi(setting) : 0;
#ifndef WARPVEC_NO_OPENMP
  if (GOMP_parallel != NULL && !is_forked) program.run_team = run_team, threads = omp_get_max_threads();
#else
  (void)run_team;
#endif
  program.threads = (size_t)SUNMIN(SUNMAX(threads, 0), 1024);
  program.has_kernels = &warpvec_program_has_kernels != NULL || cudaMalloc != NULL;
  if (MPI_Initialized != NULL) MPI_Initialized(&program.in_mpi_job);
  return program;
}

/* ---- Constructors */

static N_Vector construct(const char* call, Origin origin, sunindextype n, void* source, SUNContext ctx) {
  const Program program = describe_program();
  const char* refusal = ctx == NULL ? "the SUNContext is NULL" : other_sundials();
  if (refusal != NULL && warpvec_refuse(call, refusal)) return NULL;
  return attach(warpvec_new_content(call, origin, n, source, &program), ctx);
}

#define ALLOCATING(name, origin) \
  N_Vector name(sunindextype n, SUNContext ctx) { return construct(#name, origin, n, NULL, ctx); }
#define WRAPPING(name, origin) \
  N_Vector name(sunindextype n, sunrealtype* data, SUNContext ctx) { \
    return construct(#name, origin, n, data, ctx); \
  }

ALLOCATING(N_VNew_Warpvec, NEW)
ALLOCATING(N_VNewEmpty_Warpvec, EMPTY)
ALLOCATING(N_VNewCpu_Warpvec, CPU)
ALLOCATING(N_VNewCuda_Warpvec, DEVICE)
ALLOCATING(N_VNewManaged_Warpvec, MANAGED)
ALLOCATING(N_VNewPinned_Warpvec, PINNED)
WRAPPING(N_VMake_Warpvec, CALLERS_HOST)
WRAPPING(N_VMakeDevice_Warpvec, CALLERS_DEVICE)
WRAPPING(N_VMakeManaged_Warpvec, CALLERS_MANAGED)

N_Vector N_VNewWithMemHelp_Warpvec(sunindextype n, sunbooleantype managed, SUNMemoryHelper helper,
                                   SUNContext ctx) {
  if (helper != NULL && SUNMemoryHelper_ImplementsRequiredOps(helper))
    return construct(__func__, managed ? HELPERS_MANAGED : HELPERS_DEVICE, n, helper, ctx);
  warpvec_refuse(__func__, "the memory helper is NULL, or lacks an operation");
  return NULL;
}
