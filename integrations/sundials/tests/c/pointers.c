/* A host pointer never shows a stale value and never loses a write. */
#include "harness.h"

#include <pthread.h>

enum { N = LONG_LENGTH, LAST = N - 1 };

static void cached_pointer_stays_current(void) {
  N_Vector x = new_ramp(N), y = N_VClone(x);
  N_VScale(2, x, y);
  real* data = N_VGetArrayPointer(y);
  CHECK(data[LAST] == 2 * N);
  N_VAddConst(y, 1, y);
  CHECK(data[LAST] == 2 * N + 1);
  data[LAST] = -5;
  CHECK(N_VMin(y) == -5 && N_VGetArrayPointer(y) == data);
  N_VDestroy(x), N_VDestroy(y);
}

static void later_write_does_not_reach_an_earlier_call(void) {
  N_Vector x = new_ramp(N), y = N_VClone(x), z = N_VClone(x);
  N_VScale(1, x, y);
  real* data = N_VGetArrayPointer(x);
  data[LAST] = 7;
  N_VScale(1, x, z);
  data[LAST] = 8;
  CHECK(element(y, LAST) == N && element(z, LAST) == 7);
  N_VDestroy(x), N_VDestroy(y), N_VDestroy(z);
}

static void operation_between_acquire_and_write(void) {
  N_Vector y = new_ramp(N);
  real* data = open_host(ACQUIRE, y, WARPVEC_WRITE);
  N_VConst(3, y);
  data[LAST] += 1;
  N_VScale(2, y, y);
  data[0] += 4;
  N_VRelease_Warpvec(y);
  CHECK(element(y, 0) == 10 && element(y, 1) == 6 && element(y, LAST) == 8);
  N_VDestroy(y);
}

static void acquires_nest(void) {
  N_Vector y = new_ramp(N);
  real* outer = open_host(ACQUIRE, y, WARPVEC_READ_WRITE);
  CHECK(open_host(ACQUIRE, y, WARPVEC_READ) == outer);
  N_VRelease_Warpvec(y);
  N_VConst(2, y);
  CHECK(outer[LAST] == 2);
  outer[0] = 9;
  N_VRelease_Warpvec(y);
  CHECK(N_VMaxNorm(y) == 9);
  N_VDestroy(y);
}

static void release_does_not_end_a_getter(void) {
  N_Vector y = new_ramp(N);
  open_host(ACQUIRE, y, WARPVEC_READ);
  real* data = N_VGetArrayPointer(y);
  N_VRelease_Warpvec(y);
  N_VRelease_Warpvec(y);
  MENTIONS(N_VGetError_Warpvec(NULL), "acquire");
  N_VConst(2, y);
  CHECK(data[LAST] == 2);
  data[0] = 9;
  CHECK(N_VMaxNorm(y) == 9);
  N_VDestroy(y);
}

static void callers_memory_is_used_in_place(void) {
  real* data = calloc(N, sizeof(real));
  N_Vector x = new_ramp(N), wrapped = N_VMake_Warpvec(N, data, sunctx);
  N_VScale(2, x, wrapped);
  CHECK(data[LAST] == 2 * N && N_VGetArrayPointer(wrapped) == data);
  data[0] = -1;
  N_VScale(1, wrapped, x);
  N_VDestroy(wrapped);
  free(data);
  CHECK(N_VMin(x) == -1);
  N_VDestroy(x);
}

/* As KINSOL's difference quotients do: aim a work vector at a matrix column, and then back. */
static void vector_is_repointed_and_restored(void) {
  real column[3] = {0};
  N_Vector x = new_ramp(3), work = new_ramp(3), empty = N_VNewEmpty_Warpvec(3, sunctx);
  real* own = N_VGetArrayPointer(work);
  N_VSetArrayPointer(column, work);
  N_VScale(2, x, work);
  CHECK(column[2] == 6 && own[2] == 3 && NV_Ith_S(work, 2) == 6);
  N_VSetArrayPointer(own, work);
  N_VAddConst(work, 1, work);
  CHECK(column[2] == 6 && own[2] == 4 && NV_Ith_S(work, 2) == 4);

  N_VSetArrayPointer(column, empty);
  CHECK(N_VL1Norm(empty) == 12);
  N_VSetArrayPointer(NULL, empty);
  CHECK(N_VGetArrayPointer(empty) == NULL);
  N_VDestroy(x), N_VDestroy(work), N_VDestroy(empty);
}

static void serial_accessors_work(void) {
  N_Vector x = new_ramp(N), y = N_VClone_Serial(x);
  N_VScale(2, x, y);
  CHECK(NV_LENGTH_S(y) == N && NV_OWN_DATA_S(y) && NV_Ith_S(y, LAST) == 2 * N);
  NV_Ith_S(y, 0) = -1;
  CHECK(N_VMin(y) == -1);

  /* Code that was compiled without our flags, and trusts the ID. */
  CHECK(N_VGetVectorID(x) == SUNDIALS_NVEC_SERIAL);
  N_VConst(5, x);
  CHECK(((N_VectorContent_Serial)x->content)->data[LAST] == 5);
  N_VDestroy_Serial(x), N_VDestroy_Serial(y);
}

static void threads_may_race_for_the_first_pointer(void) {
  N_Vector x = new_ramp(N);
  N_VScale(2, x, x);
#ifdef _OPENMP
#pragma omp parallel for num_threads(4)
#endif
  for (int i = 0; i < N; i++) NV_Ith_S(x, i) -= 2 * i;
  CHECK(N_VMin(x) == 2 && N_VMaxNorm(x) == 2);
  N_VDestroy(x);
}

static void* take_norms(void* v) {
  for (int k = 0; k < 20; k++) CHECK(N_VMaxNorm(v) == N && N_VMin(v) == 1);
  return NULL;
}

/* That getter moves the vector to other memory, and the new vectors would reuse what it had. */
static void first_getter_may_run_beside_a_reader(void) {
  for (int round = 0; round < 50; round++) {
    N_Vector x = new_ramp(N), other = N_VClone(x);
    pthread_t reader;
    CHECK(pthread_create(&reader, NULL, take_norms, x) == 0);
    for (int k = 0; k < round % 8; k++) N_VMin(other);
    CHECK(N_VGetArrayPointer(x)[LAST] == N);
    N_Vector next = N_VClone(other);
    N_VConst(-1, next);
    CHECK(N_VMin(next) == -1 && pthread_join(reader, NULL) == 0);
    N_VDestroy(x), N_VDestroy(other), N_VDestroy(next);
  }
}

static void explicit_copies_keep_two_arrays(void) {
  real callers[3] = {7, 8, 9};
  N_Vector x = new_ramp(3);
  OK(N_VUseExplicitCopies_Warpvec(x));
  N_Vector y = N_VClone(x);
  real* host = N_VGetArrayPointer(y);
  N_VScale(2, x, y);
  CHECK(host[2] == 0 && N_VGetVectorID(y) == SUNDIALS_NVEC_CUSTOM);
  OK(N_VCopyFromDevice_Warpvec(y));
  CHECK(host[2] == 6);
  host[0] = 20;
  CHECK(N_VMaxNorm(y) == 6);
  OK(N_VCopyToDevice_Warpvec(y));
  CHECK(N_VMaxNorm(y) == 20);
  N_VSetArrayPointer(callers, y);
  OK(N_VCopyToDevice_Warpvec(y));
  CHECK(N_VL1Norm(y) == 24 && N_VGetArrayPointer(y) == callers);
  N_VDestroy(x), N_VDestroy(y);
}

void run_tests(void) {
  RUN(cached_pointer_stays_current);
  RUN(later_write_does_not_reach_an_earlier_call);
  RUN(operation_between_acquire_and_write);
  RUN(acquires_nest);
  RUN(release_does_not_end_a_getter);
  RUN(callers_memory_is_used_in_place);
  RUN(vector_is_repointed_and_restored);
  RUN(serial_accessors_work);
  RUN(threads_may_race_for_the_first_pointer);
  RUN(first_getter_may_run_beside_a_reader);
  RUN(explicit_copies_keep_two_arrays);
}
