/* Who frees an array, and what a program may write into the serial vector's content. */
#include "harness.h"

#include <malloc.h>

static sunindextype n;

/* Freed memory would be reused by these. */
static void churn(void) {
  N_Vector others[4];
  for (int k = 0; k < COUNT(others); k++) {
    others[k] = new_vector(GETTERS, n);
    N_VGetArrayPointer(others[k]);
    N_VConst(-7, others[k]);
  }
  for (int k = 0; k < COUNT(others); k++) N_VDestroy(others[k]);
}

static size_t heap_bytes(void) {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

static real* new_array(real value) {
  real* array = malloc(n * sizeof(real));
  for (sunindextype i = 0; i < n; i++) array[i] = value;
  return array;
}

static void swap_by_setter(N_Vector a, N_Vector b) {
  real *of_a = N_VGetArrayPointer(a), *of_b = N_VGetArrayPointer(b);
  N_VSetArrayPointer(of_b, a), N_VSetArrayPointer(of_a, b);
}

static void swap_by_macro(N_Vector a, N_Vector b) {
  real* of_a = NV_DATA_S(a);
  NV_DATA_S(a) = NV_DATA_S(b);
  NV_DATA_S(b) = of_a;
}

static void swapped_array_outlives_its_first_vector(void) {
  for (int by_macro = 0; by_macro < 2; by_macro++) {
    N_Vector a = new_ramp(n), b = N_VClone(a);
    (by_macro ? swap_by_macro : swap_by_setter)(a, b);
    CHECK(N_VMaxNorm(a) == 0);
    N_VDestroy(a);
    churn();
    CHECK(N_VMin(b) == 1 && N_VMaxNorm(b) == n && NV_Ith_S(b, n - 1) == n);
    N_VDestroy(b);
  }
}

static void program_keeps_an_array(void) {
  N_Vector v = new_ramp(n);
  real* data = NV_DATA_S(v);
  CHECK(NV_OWN_DATA_S(v));
  NV_OWN_DATA_S(v) = SUNFALSE;
  N_VDestroy(v);
  churn();
  CHECK(data[0] == 1 && data[n - 1] == n);
  if (on_gpu) MENTIONS(N_VGetError_Warpvec(NULL), "must not be passed to free");
  else free(data);
}

static void program_hands_over_an_array(void) {
  N_Vector v = N_VMake_Warpvec(n, new_array(2), sunctx);
  CHECK(!NV_OWN_DATA_S(v));
  NV_OWN_DATA_S(v) = SUNTRUE;
  CHECK(N_VMaxNorm(v) == 2);
  N_VDestroy(v);
}

static void program_replaces_an_array(void) {
  N_Vector v = new_ramp(n), clone = N_VClone(v);
  if (!on_gpu) free(NV_DATA_S(v));
  NV_DATA_S(v) = new_array(3);
  N_VScale(2, v, clone);
  N_VAddConst(v, 1, v);
  CHECK(N_VMin(clone) == 6 && NV_Ith_S(v, n - 1) == 4);
  N_VDestroy(v), N_VDestroy(clone);
}

static void program_lends_an_array_for_a_while(void) {
  N_Vector v = new_ramp(n);
  real *own = NV_DATA_S(v), *lent = new_array(5);
  NV_DATA_S(v) = lent;
  N_VScale(2, v, v);
  NV_DATA_S(v) = own;
  CHECK(N_VMaxNorm(v) == n && lent[n - 1] == 10);
  N_VDestroy(v);
  free(lent);
}

static void setter_hands_over_an_array(void) {
  N_Vector v = new_ramp(n);
  real* array = new_array(5);
  if (!on_gpu) free(N_VGetArrayPointer(v));
  N_VSetArrayPointer(array, v);
  churn();
  CHECK(N_VMin(v) == 5);
  N_VDestroy(v);
}

static void setter_lends_an_array_if_the_flag_is_cleared(void) {
  N_Vector v = new_ramp(n);
  real *own = N_VGetArrayPointer(v), *lent = new_array(5);
  NV_OWN_DATA_S(v) = SUNFALSE;
  N_VSetArrayPointer(lent, v);
  N_VDestroy(v);
  churn();
  CHECK(lent[0] == 5 && own[n - 1] == n);
  free(lent);
  if (!on_gpu) free(own);
}

static void setter_may_take_the_array_away(void) {
  if (on_gpu) return;
  for (int gives_it_back = 0; gives_it_back < 2; gives_it_back++) {
    N_Vector v = new_ramp(n);
    real* data = N_VGetArrayPointer(v);
    N_VSetArrayPointer(NULL, v);
    if (gives_it_back) N_VSetArrayPointer(data, v);
    N_VDestroy(v);
    churn();
    if (!gives_it_back) CHECK(data[0] == 1 && data[n - 1] == n), free(data);
  }
}

static void made_vector_may_get_its_array_later(void) {
  N_Vector v = N_VMake_Warpvec(n, NULL, sunctx);
  real* array = new_array(5);
  CHECK(v != NULL && NV_DATA_S(v) == NULL);
  N_VSetArrayPointer(array, v);
  CHECK(N_VMin(v) == 5);
  N_VDestroy(v), free(array);
}

static void array_may_grow_after_its_length(void) {
  if (on_gpu) return;
  N_Vector v = new_ramp(n);
  NV_LENGTH_S(v) = n + 50;
  NV_DATA_S(v) = realloc(NV_DATA_S(v), (n + 50) * sizeof(real));
  N_VConst(1, v);
  CHECK(N_VL1Norm(v) == n + 50);
  N_VDestroy(v);
}

static void length_can_be_set(void) {
  N_Vector v = new_ramp(n);
  NV_LENGTH_S(v) = 4;
  N_Vector clone = N_VClone(v);
  N_VScale(2, v, clone);
  CHECK(N_VL1Norm(v) == 10 && N_VGetLength(clone) == 4 && N_VL1Norm(clone) == 20);
  N_VConst(0, v);
  NV_LENGTH_S(v) = n;
  CHECK(NV_Ith_S(v, 3) == 0 && NV_Ith_S(v, 4) == 5 && N_VMaxNorm(v) == n);

  NV_LENGTH_S(v) = 3 * n;
  CHECK(isnan(N_VMaxNorm(v)));
  MENTIONS(N_VGetError_Warpvec(v), "NV_LENGTH_S");
  N_VDestroy(v), N_VDestroy(clone);

  N_Vector grown = new_vector(GETTERS, 1);
  real* array = new_array(2);
  NV_LENGTH_S(grown) = n;
  if (!on_gpu) free(NV_DATA_S(grown));
  NV_DATA_S(grown) = array;
  CHECK(N_VL1Norm(grown) == 2 * n);
  N_VDestroy(grown);
}

static void windows_may_overlap(void) {
  real* array = malloc((n + 1) * sizeof(real));
  for (sunindextype i = 0; i <= n; i++) array[i] = i;
  N_Vector a = N_VMake_Warpvec(n, array, sunctx), b = N_VMake_Warpvec(n, array + 1, sunctx);
  OK(N_VSetThreads_Warpvec(a, 4));
  N_VScale(1, b, a);
  for (sunindextype i = 0; i < n; i++) CHECK(array[i] == i + 1);
  CHECK(N_VMinQuotient(b, a) == 1);

  /* This way round, the serial vector would copy the first element all the way along. */
  N_VScale(1, a, b);
  MENTIONS(N_VGetError_Warpvec(b), "overlap");
  CHECK(array[1] == 2);
  N_VDestroy(a), N_VDestroy(b);
  free(array);
}

static void run_all(void) {
  RUN(swapped_array_outlives_its_first_vector);
  RUN(program_keeps_an_array);
  RUN(program_hands_over_an_array);
  RUN(program_replaces_an_array);
  RUN(program_lends_an_array_for_a_while);
  RUN(setter_hands_over_an_array);
  RUN(setter_lends_an_array_if_the_flag_is_cleared);
  RUN(setter_may_take_the_array_away);
  RUN(made_vector_may_get_its_array_later);
  RUN(array_may_grow_after_its_length);
  RUN(length_can_be_set);
  RUN(windows_may_overlap);
}

void run_tests(void) {
  for (n = 1000; n <= 100000; n *= 100) {
    run_all();
    run_all();
    /* By now the pool is full, so anything more is a leak. */
    const size_t before = heap_bytes();
    for (int round = 0; round < 4; round++) run_all();
    describe("leaks");
    CHECK(on_gpu || heap_bytes() < before + 3 * n * sizeof(real));
  }
}
