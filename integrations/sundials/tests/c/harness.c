#define _POSIX_C_SOURCE 200809L
#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77 };

SUNContext sunctx;
int on_gpu;
static char current_case[200];

void describe(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(current_case, sizeof current_case, format, arguments);
  va_end(arguments);
}

void fail(const char* file, int line, const char* what) {
  fprintf(stderr, "%s:%d: %s: failed: %s\n", file, line, current_case, what);
  exit(EXIT_FAILURE);
}

void check_near(const char* file, int line, const char* what, double got, double want, double tolerance) {
  if (got == want || fabs(got - want) <= tolerance * fmax(1, fabs(want))) return;
  fprintf(stderr, "got %.17g, want %.17g within %g\n", got, want, tolerance);
  fail(file, line, what);
}

N_Vector new_vector(Style style, sunindextype n) {
  N_Vector v = style == SERIAL ? N_VNew_Serial(n, sunctx) : N_VNew_Warpvec(n, sunctx);
  CHECK(v != NULL);
  return v;
}

real* open_host(Style style, N_Vector v, WarpvecAccess how) {
  real* data = style == ACQUIRE ? N_VAcquire_Warpvec(v, WARPVEC_HOST, how) : N_VGetArrayPointer(v);
  CHECK(data != NULL);
  return data;
}

void close_host(Style style, N_Vector v) {
  if (style == ACQUIRE) N_VRelease_Warpvec(v);
}

void store(N_Vector v, const real* values) { CHECK(N_VBufUnpack(v, (void*)values) == 0); }

real* load(N_Vector v) {
  real* values = malloc((N_VGetLength(v) + 1) * sizeof(real));
  CHECK(values != NULL && N_VBufPack(v, values) == 0);
  return values;
}

real element(N_Vector v, sunindextype i) {
  real* values = load(v);
  real value = values[i];
  free(values);
  return value;
}

N_Vector new_ramp(sunindextype n) {
  N_Vector v = new_vector(ACQUIRE, n);
  real* data = open_host(ACQUIRE, v, WARPVEC_WRITE);
  for (sunindextype i = 0; i < n; i++) data[i] = i + 1;
  close_host(ACQUIRE, v);
  return v;
}

WarpvecCounters counters(N_Vector v) {
  WarpvecCounters now;
  CHECK(N_VGetCounters_Warpvec(v, &now) == 0);
  return now;
}

long mapped_bytes(void) {
  long pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(file != NULL && fscanf(file, "%ld", &pages) == 1);
  fclose(file);
  return pages * sysconf(_SC_PAGESIZE);
}

/* Asks in a child, so that the test starts with CUDA untouched. A broken GPU counts, and fails it. */
static int has_gpu(void) {
  const pid_t child = fork();
  if (child == 0) {
    if (N_VNewCuda_Warpvec(1, sunctx) != NULL) _exit(EXIT_SUCCESS);
    const char* reason = N_VGetError_Warpvec(NULL);
    _exit(strstr(reason, "no NVIDIA driver") || strstr(reason, "no CUDA device") ? SKIPPED : EXIT_SUCCESS);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  return WEXITSTATUS(status) != SKIPPED;
}

int main(void) {
#if SUNDIALS_VERSION_MAJOR < 7
  OK(SUNContext_Create(NULL, &sunctx));
#else
  OK(SUNContext_Create(SUN_COMM_NULL, &sunctx));
#endif
  /* With an empty WARPVEC_BACKEND, the test is of the default constructor on a machine with a GPU. */
  const char *backend = getenv("WARPVEC_BACKEND"), *required = getenv("WARPVEC_REQUIRE_GPU");
  const int is_required = required != NULL && strcmp(required, "1") == 0;
  if (backend != NULL && strcmp(backend, "cpu") != 0 && !is_required && !has_gpu()) return SKIPPED;
  on_gpu = backend != NULL && strncmp(backend, "cuda", 4) == 0;
  if (is_required && backend != NULL && *backend == 0) CHECK(has_gpu());
  run_tests();
  SUNContext_Free(&sunctx);
  return EXIT_SUCCESS;
}
