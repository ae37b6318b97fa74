/* A program with host callbacks. Usage: program TASK VECTOR LENGTH COUNT. It prints one number. */
#include <cvode/cvode.h>
#include <nvector/nvector_warpvec.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <time.h>

#if SUNDIALS_VERSION_MAJOR < 7
#define SUN_COMM_NULL NULL
#endif
#define REQUIRE(condition) ((condition) ? (void)0 : (fputs("failed: " #condition "\n", stderr), exit(1)))

static SUNContext ctx;
static N_Vector (*construct)(sunindextype, SUNContext);
static sunindextype n;

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

static double seconds(void) { return seconds_on(CLOCK_MONOTONIC); }

static N_Vector new_ones(void) {
  N_Vector v = construct(n, ctx);
  REQUIRE(v != NULL);
  N_VConst(1, v);
  return v;
}

/* Fisher-KPP on a ring. */
static int fisher(sunrealtype t, N_Vector u, N_Vector udot, void* unused) {
  const sunrealtype* in = N_VGetArrayPointer(u);
  sunrealtype* out = N_VGetArrayPointer(udot);
  (void)t, (void)unused;
  for (sunindextype i = 1; i < n - 1; i++) out[i] = in[i - 1] + in[i + 1] - in[i] * (1 + in[i]);
  out[0] = in[n - 1] + in[1] - in[0] * (1 + in[0]);
  out[n - 1] = in[n - 2] + in[0] - in[n - 1] * (1 + in[n - 1]);
  return 0;
}

static void solve(void) {
  N_Vector u = construct(n, ctx);
  REQUIRE(u != NULL);
  sunrealtype t, *data = N_VGetArrayPointer(u);
  for (sunindextype i = 0; i < n; i++) data[i] = 0.25 + 0.0625 * (i % 8);
  void* cvode = CVodeCreate(CV_BDF, ctx);
  SUNLinearSolver gmres = SUNLinSol_SPGMR(u, SUN_PREC_NONE, 0, ctx);
  REQUIRE(CVodeInit(cvode, fisher, 0, u) == 0 && CVodeSStolerances(cvode, 1e-3, 1e-6) == 0);
  REQUIRE(CVodeSetLinearSolver(cvode, gmres, NULL) == 0 && CVode(cvode, 1, u, &t, CV_NORMAL) == 0);
  REQUIRE(data[0] > 0.5 && data[0] < 0.8);
  CVodeFree(&cvode), SUNLinSolFree(gmres), N_VDestroy(u);
}

/* The seconds of one solve, from its constructor to its last destructor. */
static double time_solves(int count) {
  const double start = seconds();
  for (int k = 0; k < count; k++) solve();
  return (seconds() - start) / count;
}

/* The cores that a sum every 300 microseconds keeps busy, after a spell of sums back to back. */
static double cores_for_sparse_sums(int count) {
  N_Vector x = new_ones();
  for (int k = 0; k < 1000; k++) REQUIRE(N_VL1Norm(x) == n);
  const double start = seconds(), busy = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  for (int k = 1; k <= count; k++) {
    REQUIRE(N_VL1Norm(x) == n);
    const double rest = start + k * 300e-6 - seconds();
    if (rest > 0) nanosleep(&(struct timespec){0, (long)(rest * 1e9)}, NULL);
  }
  return (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - busy) / (seconds() - start);
}

enum { CALLS = 4000000, MAX_THREADS = 256 };

static void* make_calls(void* vectors) {
  N_Vector* v = vectors;
  for (int k = 0; k < CALLS; k++) N_VLinearSum(0.5, v[0], 0.25, v[1], v[2]);
  return NULL;
}

/* The seconds of one call, while `count` threads make them on vectors that this one constructed. */
static double time_calls(int count) {
  static N_Vector vectors[MAX_THREADS][3];
  pthread_t threads[MAX_THREADS];
  REQUIRE(count <= MAX_THREADS);
  for (int k = 0; k < 3 * count; k++) vectors[k / 3][k % 3] = new_ones();
  const double start = seconds();
  for (int k = 0; k < count; k++) REQUIRE(pthread_create(&threads[k], NULL, make_calls, vectors[k]) == 0);
  for (int k = 0; k < count; k++) pthread_join(threads[k], NULL);
  return (seconds() - start) / CALLS;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 5 && SUNContext_Create(SUN_COMM_NULL, &ctx) == 0);
  const char *task = argv[1], *vector = argv[2];
  const int count = atoi(argv[4]);
  n = atoi(argv[3]);
  construct = !strcmp(vector, "serial") ? N_VNew_Serial : !strcmp(vector, "cpu") ? N_VNewCpu_Warpvec : N_VNew_Warpvec;
  REQUIRE(n >= 3 && count >= 1);
  if (!strcmp(task, "warm-solves")) solve();
  printf("%g\n", !strcmp(task, "sparse-sums") ? cores_for_sparse_sums(count)
                 : !strcmp(task, "calls")     ? time_calls(count)
                                              : time_solves(count));
  return 0;
}
