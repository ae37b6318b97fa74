/* The vector and the process around it: forks, traps, limits and threads. It is built twice, as a
 * program with OpenMP and as one without. */
#define _GNU_SOURCE
#include "harness.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1 << 20 };

static N_Vector new_cpu(sunindextype n) {
  N_Vector v = N_VNewCpu_Warpvec(n, sunctx);
  CHECK(v != NULL && N_VSetThreads_Warpvec(v, 4) == 0);
  return v;
}

static void compute(N_Vector v) {
  for (int round = 1; round <= 20; round++) N_VConst(round, v), CHECK(N_VMaxNorm(v) == round);
}

static void in_child(void (*test)(N_Vector), N_Vector v) {
  const pid_t child = fork();
  if (child == 0) alarm(60), test(v), _exit(EXIT_SUCCESS);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void compute_with_old_and_new(N_Vector inherited) {
  N_Vector made = new_cpu(N);
  compute(inherited), compute(made);
  N_VDestroy(inherited), N_VDestroy(made);
}

static void forked_child_computes(void) {
  N_Vector v = new_cpu(N);
#ifdef _OPENMP
  real* data = N_VGetArrayPointer(v);
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < N; i++) data[i] = 1;
#endif
  compute(v);
  in_child(compute_with_old_and_new, v);
  compute(v);
  N_VDestroy(v);
}

static atomic_int is_forking;

static void* keep_busy(void* v) {
  while (is_forking) {
    N_Vector clone = N_VClone(v);
    N_VScale(2, v, clone), N_VMaxNorm(clone), N_VGetArrayPointer(clone);
    N_VDestroy(clone);
  }
  return NULL;
}

static void fork_may_come_during_another_threads_call(void) {
  N_Vector v = new_cpu(N / 16);
  pthread_t others[2];
  is_forking = 1;
  for (int k = 0; k < COUNT(others); k++) CHECK(pthread_create(&others[k], NULL, keep_busy, v) == 0);
  for (int round = 0; round < 20; round++) usleep(500), in_child(compute_with_old_and_new, v);
  is_forking = 0;
  for (int k = 0; k < COUNT(others); k++) pthread_join(others[k], NULL);
  N_VDestroy(v);
}

/* OpenMP's threads wait for each other, which takes very long once two programs share the cores. */
static void only_an_openmp_program_gets_openmp(void) {
#ifdef _OPENMP
  CHECK(dlsym(RTLD_DEFAULT, "GOMP_parallel") != NULL);
#else
  CHECK(dlsym(RTLD_DEFAULT, "GOMP_parallel") == NULL);
#endif
}

static void meet_zeros_under_traps(N_Vector unused) {
  (void)unused;
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  const sunindextype lengths[] = {3, 21, 1000, N + 3};
  for (int k = 0; k < COUNT(lengths); k++) {
    N_Vector x = new_cpu(lengths[k]), z = N_VClone(x), w = N_VClone(x);
    N_VConst(2, x), N_VConst(5, z), N_VConst(0, w);
    CHECK(N_VMinQuotient(w, w) == SUN_BIG_REAL && N_VWrmsNorm(w, w) == 0 && N_VWL2Norm(w, x) == 0);
    NV_Ith_S(x, 1) = 0;
    CHECK(!N_VInvTest(x, z) && element(z, 0) == 0.5 && element(z, 1) == 5);
    CHECK(N_VMinQuotient(z, x) == 0.25 && N_VConstrMask(w, x, z) && N_VMin(x) == 0);
    N_VDestroy(x), N_VDestroy(z), N_VDestroy(w);
  }
}

static void zeros_raise_no_trap(void) { in_child(meet_zeros_under_traps, NULL); }

static void allocate_after_destroy(N_Vector unused) {
  enum { BYTES = 200 << 20 };
  (void)unused;
  const rlim_t cap = (rlim_t)mapped_bytes() + BYTES * 3 / 2;
  CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}) == 0);
  N_Vector v = new_cpu(BYTES / sizeof(real));
  CHECK(N_VMaxNorm(v) == 0 && N_VGetArrayPointer(v) != NULL);
  N_VDestroy(v);
  void* volatile own = malloc(BYTES);
  CHECK(own != NULL);
  free(own);

  /* A new vector's getter moves it, and leaves nothing behind. */
  v = new_cpu(BYTES / 2 / sizeof(real));
  CHECK(N_VGetArrayPointer(v) != NULL && (own = malloc(BYTES / 4 * 3)) != NULL);
  free(own), N_VDestroy(v);
}

static void destroyed_vector_makes_way_under_a_cap(void) { in_child(allocate_after_destroy, NULL); }

enum { THREADS = 8, CALLS = 20000 };

static void* add_ones(void* v) {
  for (int k = 0; k < CALLS; k++) N_VAddConst(v, 1, v);
  return NULL;
}

static void threads_solve_with_vectors_from_another(void) {
  N_Vector vectors[THREADS];
  pthread_t threads[THREADS];
  for (int k = 0; k < THREADS; k++) vectors[k] = new_cpu(16);
  const uint64_t before = counters(vectors[0]).launches;
  for (int k = 0; k < THREADS; k++) CHECK(pthread_create(&threads[k], NULL, add_ones, vectors[k]) == 0);
  for (int k = 0; k < THREADS; k++) CHECK(pthread_join(threads[k], NULL) == 0);
  CHECK(counters(vectors[0]).launches - before == THREADS * CALLS);
  for (int k = 0; k < THREADS; k++) CHECK(N_VMin(vectors[k]) == CALLS), N_VDestroy(vectors[k]);
}

void run_tests(void) {
  RUN(forked_child_computes);
  RUN(fork_may_come_during_another_threads_call);
  RUN(only_an_openmp_program_gets_openmp);
  RUN(zeros_raise_no_trap);
  RUN(destroyed_vector_makes_way_under_a_cap);
  RUN(threads_solve_with_vectors_from_another);
}
