/* Every arithmetic slot against the serial vector, with each aliasing and each kind of storage. */
#include "harness.h"

enum { VECTORS = 8, RESULTS = 40 };

/* A case works on the vectors v, picks three of them as x, y and z, and puts any scalars in out. */
typedef void Case(N_Vector* v, N_Vector x, N_Vector y, N_Vector z, real* out);
#define CASE(name, ...) \
  static void name(N_Vector* v, N_Vector x, N_Vector y, N_Vector z, real* out) { \
    (void)v, (void)x, (void)y, (void)z, (void)out; \
    __VA_ARGS__; \
  }
#define LIST(...) ((N_Vector[]){__VA_ARGS__})
#define LISTS(...) ((N_Vector*[]){__VA_ARGS__})

static real c[] = {0.5, -1.25, 2, 0.75};

CASE(linear_sum, N_VLinearSum(2, x, -3, y, z))
CASE(unit_sums, N_VLinearSum(1, x, 1, y, z), N_VLinearSum(1, x, -1, y, z), N_VLinearSum(3, x, 1, y, z))
CASE(product, N_VProd(x, y, z))
CASE(quotient, N_VDiv(x, y, z))
CASE(scale_and_copy, N_VScale(-1.5, x, y), N_VScale(1, y, z))
CASE(abs_and_inverse, N_VInv(x, y), N_VAbs(y, z))
CASE(constants, N_VAddConst(x, 0.25, y), N_VConst(4, z))
CASE(compare, N_VCompare(1, x, z))
CASE(inv_test, out[0] = N_VInvTest(x, y), N_VCompare(1, v[3], v[3]), out[1] = N_VInvTestLocal(v[3], z))
CASE(constraints, out[0] = N_VConstrMask(x, y, z), N_VConst(0, v[3]),
     out[1] = N_VConstrMaskLocal(v[3], x, v[4]))

CASE(reductions, N_VLinearSum(1, x, 2, y, z), out[0] = N_VDotProd(x, z), out[1] = N_VMaxNorm(z),
     out[2] = N_VWrmsNorm(z, y), out[3] = N_VWrmsNormMask(z, y, v[3]), out[4] = N_VMin(z),
     out[5] = N_VWL2Norm(z, y), out[6] = N_VL1Norm(z), out[7] = N_VMinQuotient(z, y))
CASE(local_reductions, out[0] = N_VDotProdLocal(x, x), out[1] = N_VMaxNormLocal(x),
     out[2] = N_VWSqrSumLocal(x, y), out[3] = N_VWSqrSumMaskLocal(x, y, z), out[4] = N_VMinLocal(x),
     out[5] = N_VL1NormLocal(x), out[6] = N_VMinQuotientLocal(x, y),
     OK(N_VDotProdMultiLocal(1, x, &x, out + 7)))
CASE(no_quotient, N_VConst(0, y), out[0] = N_VMinQuotient(x, y))
CASE(combination, OK(N_VLinearCombination(4, c, v, v[4])), OK(N_VLinearCombination(3, c, v, v[0])),
     OK(N_VLinearCombination(1, c, v + 5, v[6])))
CASE(scale_add_multi, OK(N_VScaleAddMulti(3, c, v[0], v + 1, v + 4)),
     OK(N_VScaleAddMulti(4, c, v[7], v, v)))
CASE(dot_multi, N_VAbs(x, x), N_VAbs(y, y), OK(N_VDotProdMulti(3, x, LIST(y, x, y), out)))
CASE(sum_array, OK(N_VLinearSumVectorArray(2, 2, v, -1, v + 2, v + 4)),
     OK(N_VLinearSumVectorArray(2, 2, v, 3, v + 6, v + 6)))
/* IDA's history update: each entry reads the result of the one before. */
CASE(chained_sum_array, OK(N_VLinearSumVectorArray(VECTORS - 1, 1, v + 1, 1, v, v + 1)))
CASE(scale_array, OK(N_VScaleVectorArray(4, c, v, v + 4)), OK(N_VScaleVectorArray(3, c, v, v)))
CASE(const_array, OK(N_VConstVectorArray(3, -2, v + 1)))
CASE(norm_arrays, OK(N_VWrmsNormVectorArray(3, v, v + 2, out)),
     OK(N_VWrmsNormMaskVectorArray(3, v, v + 3, v[7], out + 3)))
CASE(scale_add_multi_array,
     OK(N_VScaleAddMultiVectorArray(2, 3, c, v, LISTS(v + 2, v + 4, v + 6), LISTS(v + 2, v + 4, v + 6))),
     OK(N_VScaleAddMultiVectorArray(1, 2, c, v, LISTS(v + 2, v + 3), LISTS(v + 4, v + 5))))
CASE(combination_array, OK(N_VLinearCombinationVectorArray(2, 3, c, LISTS(v, v + 2, v + 4), v + 6)),
     OK(N_VLinearCombinationVectorArray(2, 3, c, LISTS(v, v + 2, v + 4), v)))

/* More terms than one kernel launch holds. */
static void long_lists(N_Vector* v, N_Vector x, N_Vector y, N_Vector z, real* out) {
  N_Vector terms[RESULTS];
  real weights[RESULTS];
  (void)y, (void)z;
  for (int j = 0; j < RESULTS; j++) {
    terms[j] = v[1 + j % (VECTORS - 1)];
    weights[j] = c[j % COUNT(c)] / 8;
  }
  OK(N_VLinearCombination(RESULTS, weights, terms, x));
  OK(N_VWrmsNormVectorArray(RESULTS, terms, terms, out));
}

typedef struct {
  const char* name;
  Case* run;
} Named;
#define NAMED(name) {#name, name}

static const Named aliased_cases[] = {
    NAMED(linear_sum), NAMED(unit_sums), NAMED(product),  NAMED(quotient),    NAMED(scale_and_copy),
    NAMED(constants),  NAMED(compare),   NAMED(inv_test), NAMED(abs_and_inverse)};
static const Named plain_cases[] = {
    NAMED(constraints), NAMED(reductions),      NAMED(local_reductions),      NAMED(no_quotient),
    NAMED(combination), NAMED(scale_add_multi), NAMED(chained_sum_array),     NAMED(dot_multi),
    NAMED(sum_array),   NAMED(scale_array),     NAMED(scale_add_multi_array), NAMED(const_array),
    NAMED(norm_arrays), NAMED(long_lists),      NAMED(combination_array)};
static const int aliasings[][3] = {{0, 1, 2}, {0, 1, 0}, {0, 1, 1}, {0, 0, 1}, {0, 0, 0}};

typedef enum { OWNED, EXPOSED, WRAPPED, MIXED, STORAGE_KINDS } Storage;

typedef struct {
  sunindextype n;
  Storage storage;
  N_Vector ours[VECTORS], serial[VECTORS];
  real *initial[VECTORS], *wrapped[VECTORS];
} Operands;

static N_Vector new_operand(Operands* set, int j) {
  /* On a GPU, MIXED also puts some operands on the CPU. */
  Storage storage = set->storage == MIXED ? (Storage)(j % STORAGE_KINDS) : set->storage;
  if (storage == MIXED) return N_VNewCpu_Warpvec(set->n, sunctx);
  if (storage == WRAPPED) return N_VMake_Warpvec(set->n, set->wrapped[j], sunctx);
  N_Vector v = j == 0 ? new_vector(ACQUIRE, set->n) : N_VClone(set->ours[0]);
  if (storage == EXPOSED) CHECK(N_VGetArrayPointer(v) != NULL);
  return v;
}

static void check_case(Operands* set, Named named, const int* pick) {
  real got[RESULTS] = {0}, want[RESULTS] = {0};
  describe("%s, n = %ld, storage %d, operands %d %d %d", named.name, (long)set->n, set->storage,
           pick[0], pick[1], pick[2]);
  for (int j = 0; j < VECTORS; j++) {
    store(set->ours[j], set->initial[j]);
    store(set->serial[j], set->initial[j]);
  }
  named.run(set->ours, set->ours[pick[0]], set->ours[pick[1]], set->ours[pick[2]], got);
  named.run(set->serial, set->serial[pick[0]], set->serial[pick[1]], set->serial[pick[2]], want);
  /* The serial vector's left-to-right sums lose accuracy with the length. */
  for (int k = 0; k < RESULTS; k++) NEAR(got[k], want[k], ROUNDING * sqrt(set->n));
  for (int j = 0; j < VECTORS; j++) {
    real *values = load(set->ours[j]), *expected = N_VGetArrayPointer(set->serial[j]);
    for (sunindextype i = 0; i < set->n; i++)
      if (values[i] != expected[i]) NEAR(values[i], expected[i], ROUNDING);
    free(values);
  }
}

static void check_all_cases(sunindextype n, Storage storage) {
  Operands set = {.n = n, .storage = storage};
  for (int j = 0; j < VECTORS; j++) {
    set.initial[j] = malloc(n * sizeof(real));
    set.wrapped[j] = calloc(n, sizeof(real));
    /* Both signs, away from zero, and on either side of the thresholds 0.5, 1 and 1.5. */
    for (sunindextype i = 0; i < n; i++)
      set.initial[j][i] = (0.3 + (i * 37 + j * 53) % 101 / 50.0) * ((i + j) % (j + 2) ? 1 : -1);
    set.serial[j] = new_vector(SERIAL, n);
    CHECK((set.ours[j] = new_operand(&set, j)) != NULL);
  }
  for (int k = 0; k < COUNT(aliased_cases); k++)
    for (int a = 0; a < COUNT(aliasings); a++) check_case(&set, aliased_cases[k], aliasings[a]);
  for (int k = 0; k < COUNT(plain_cases); k++) check_case(&set, plain_cases[k], aliasings[0]);
  for (int j = 0; j < VECTORS; j++) {
    N_VDestroy(set.ours[j]);
    N_VDestroy(set.serial[j]);
    free(set.initial[j]);
    free(set.wrapped[j]);
  }
}

void run_tests(void) {
  check_all_cases(1, OWNED);
  check_all_cases(101, MIXED);
  check_all_cases(LONG_LENGTH, OWNED);
  for (Storage storage = OWNED; storage < STORAGE_KINDS; storage++) check_all_cases(2051, storage);
}
