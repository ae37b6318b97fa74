/* The names of the serial and OpenMP vectors work on warpvec's, and on real ones as they did. */
#include "harness.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

real first_by_each_macro(N_Vector v, int macro);
void assign_data(N_Vector v, real* data);

enum { N = LONG_LENGTH, MAX_RESULTS = 60 };

static void macros_work_in_any_file(void) {
  for (int macro = 0; macro < 6; macro++) {
    N_Vector v = new_ramp(N);
    N_VScale(3, v, v);
    CHECK(first_by_each_macro(v, macro) == 3);
    N_VDestroy(v);
  }
  real array[] = {4, 5};
  N_Vector ours = N_VNewEmpty_Warpvec(2, sunctx), serial = N_VNewEmpty_Serial(2, sunctx);
  CHECK(NV_DATA_S(ours) == NULL && NV_DATA_S(serial) == NULL);
  assign_data(ours, array), assign_data(serial, array);
  CHECK(N_VL1Norm(ours) == 9 && N_VL1Norm(serial) == 9);
  N_VDestroy(ours), N_VDestroy(serial);
}

static void thread_count_is_shown_and_set(void) {
  N_Vector v = new_ramp(N);
  CHECK(NV_NUM_THREADS_OMP(v) >= 1 && NV_LENGTH_OMP(v) == N && NV_OWN_DATA_OMP(v));
  OK(N_VSetThreads_Warpvec(v, 3));
  CHECK(NV_NUM_THREADS_OMP(v) == 3);
  NV_NUM_THREADS_OMP(v) = 2;
  N_Vector clone = N_VClone(v);
  CHECK(NV_NUM_THREADS_OMP(clone) == 2 && N_VMaxNorm(v) == N);
  N_VDestroy(v), N_VDestroy(clone);
}

/* Calls every function of one kind on x, which it destroys, and writes down what each gave. */
#define CALL_ALL(K) \
  static int call_all_##K(N_Vector x, real* out) { \
    real *next = out, c[] = {2, -1}, *packed = malloc(N * sizeof(real)); \
    sunindextype reals, integers; \
    OK(N_VEnableFusedOps_##K(x, SUNFALSE) + N_VEnableLinearCombination_##K(x, SUNTRUE) + \
       N_VEnableScaleAddMulti_##K(x, SUNTRUE) + N_VEnableDotProdMulti_##K(x, SUNTRUE) + \
       N_VEnableLinearSumVectorArray_##K(x, SUNTRUE) + N_VEnableScaleVectorArray_##K(x, SUNTRUE) + \
       N_VEnableConstVectorArray_##K(x, SUNTRUE) + N_VEnableWrmsNormVectorArray_##K(x, SUNTRUE) + \
       N_VEnableWrmsNormMaskVectorArray_##K(x, SUNTRUE) + \
       N_VEnableScaleAddMultiVectorArray_##K(x, SUNTRUE) + \
       N_VEnableLinearCombinationVectorArray_##K(x, SUNTRUE)); \
    for (int i = 0; i < N; i++) packed[i] = 1 + i % 4; \
    OK(N_VBufUnpack_##K(x, packed)); \
    N_Vector y = N_VClone_##K(x), z = N_VClone_##K(x), w = N_VClone_##K(x), empty = N_VCloneEmpty_##K(x); \
    N_Vector in[] = {x, y}, to[] = {z, w}, *ins[] = {in, in + 1}, *tos[] = {to, to + 1}; \
    N_VConst_##K(2, y), NOTE(y), N_VLinearSum_##K(3, x, 2, y, z), NOTE(z); \
    N_VProd_##K(x, y, z), NOTE(z), N_VDiv_##K(x, y, z), NOTE(z), N_VScale_##K(-2, x, z), NOTE(z); \
    N_VAbs_##K(z, w), NOTE(w), N_VInv_##K(y, z), NOTE(z), N_VAddConst_##K(x, 5, z), NOTE(z); \
    N_VCompare_##K(2, x, z), NOTE(z); \
    *next++ = N_VDotProd_##K(x, y), *next++ = N_VMaxNorm_##K(x), *next++ = N_VWrmsNorm_##K(x, y); \
    *next++ = N_VWrmsNormMask_##K(x, y, z), *next++ = N_VMin_##K(x), *next++ = N_VWL2Norm_##K(x, y); \
    *next++ = N_VL1Norm_##K(x), *next++ = N_VMinQuotient_##K(x, y), *next++ = N_VWSqrSumLocal_##K(x, y); \
    *next++ = N_VWSqrSumMaskLocal_##K(x, y, z), *next++ = N_VInvTest_##K(y, z), NOTE(z); \
    *next++ = N_VConstrMask_##K(y, x, z), NOTE(z); \
    OK(N_VLinearCombination_##K(2, c, in, z)), NOTE(z); \
    OK(N_VScaleAddMulti_##K(2, c, x, in, to)), NOTE(w); \
    OK(N_VDotProdMulti_##K(2, x, in, next)), next += 2; \
    OK(N_VLinearSumVectorArray_##K(2, 3, in, 2, in, to)), NOTE(w); \
    OK(N_VScaleVectorArray_##K(2, c, in, to)), NOTE(w); \
    OK(N_VConstVectorArray_##K(2, 7, to)), NOTE(w); \
    OK(N_VWrmsNormVectorArray_##K(2, in, in, next)), next += 2; \
    OK(N_VWrmsNormMaskVectorArray_##K(2, in, in, y, next)), next += 2; \
    OK(N_VScaleAddMultiVectorArray_##K(1, 2, c, in, ins, tos)), NOTE(w); \
    OK(N_VLinearCombinationVectorArray_##K(1, 2, c, ins, to)), NOTE(z); \
    N_VSpace_##K(x, &reals, &integers), *next++ = reals, *next++ = N_VGetLength_##K(x); \
    OK(N_VBufSize_##K(x, &reals)), *next++ = reals; \
    OK(N_VBufPack_##K(z, packed)), *next++ = packed[N - 2]; \
    N_VSetArrayPointer_##K(packed, empty), NOTE(empty), *next++ = N_VGetArrayPointer_##K(w)[N - 2]; \
    FILE* file = tmpfile(); \
    double printed; \
    N_VPrintFile_##K(y, file), rewind(file); \
    CHECK(fscanf(file, "%lf", &printed) == 1), fclose(file), *next++ = printed; \
    N_VDestroy_##K(x), N_VDestroy_##K(y), N_VDestroy_##K(z), N_VDestroy_##K(w), N_VDestroy_##K(empty); \
    free(packed); \
    return (int)(next - out); \
  }
#define NOTE(v) (*next++ = N_VMin(v) + 100 * N_VMaxNorm(v))
CALL_ALL(Serial)
CALL_ALL(OpenMP)

static void compare(int (*call_all)(N_Vector, real*), N_Vector real_one) {
  real want[MAX_RESULTS], got[MAX_RESULTS];
  const int count = call_all(real_one, want);
  CHECK(count > 40 && count <= MAX_RESULTS && call_all(new_vector(GETTERS, N), got) == count);
  for (int k = 0; k < count; k++) describe("result %d", k), NEAR(got[k], want[k], 100 * ROUNDING);
}

static void functions_work_on_both_kinds(void) {
  compare(call_all_Serial, N_VNew_Serial(N, sunctx));
  compare(call_all_OpenMP, N_VNew_OpenMP(N, 2, sunctx));
#if SUNDIALS_VERSION_MAJOR < 7
  N_Vector v = new_ramp(N), *clones = N_VCloneVectorArray_Serial(2, v);
  N_Vector* empties = N_VCloneVectorArrayEmpty_OpenMP(2, v);
  N_VScale(2, v, clones[1]);
  CHECK(N_VMin(clones[1]) == 2 && N_VGetArrayPointer(empties[1]) == NULL);
  N_VDestroyVectorArray_Serial(clones, 2), N_VDestroyVectorArray_OpenMP(empties, 2), N_VDestroy(v);
#endif
}

static void direct_call_mixes_the_kinds(void) {
  N_Vector ours = new_ramp(N), serial = new_vector(SERIAL, N);
  N_VScale_Serial(2, ours, serial);
  N_VAddConst_Serial(serial, 1, ours);
  CHECK(N_VMin(serial) == 2 && N_VMin(ours) == 3);

  N_Vector list[] = {new_ramp(N), serial}, table[] = {new_ramp(N)}, *tables[] = {table};
  real c[] = {3, 1};
  OK(N_VLinearCombination_Serial(2, c, list, ours));
  OK(N_VLinearCombinationVectorArray_Serial(1, 1, c, tables, &serial));
  CHECK(N_VMin(ours) == 5 && N_VMaxNorm(serial) == 3 * N);
  N_VDestroy(ours), N_VDestroy(serial), N_VDestroy(list[0]), N_VDestroy(table[0]);
}

static int scalings;

static void counting_scale(real c, N_Vector x, N_Vector z) { scalings++, N_VScale_Serial(c, x, z); }

static void direct_call_can_be_put_in_a_table(void) {
  N_Vector vectors[] = {new_vector(GETTERS, 3), new_vector(SERIAL, 3)};
  for (int k = 0; k < COUNT(vectors); k++) {
    vectors[k]->ops->nvscale = counting_scale, vectors[k]->ops->nvconst = N_VConst_Serial;
    N_VConst(2, vectors[k]), N_VScale(3, vectors[k], vectors[k]);
    CHECK(N_VMin(vectors[k]) == 6 && scalings == k + 1);
    N_VDestroy(vectors[k]);
  }
}

static void real_vectors_keep_their_switches(void) {
  N_Vector serial = new_vector(SERIAL, 3);
  OK(N_VEnableFusedOps_Serial(serial, SUNTRUE));
  CHECK(serial->ops->nvlinearcombination != NULL);
  OK(N_VEnableLinearCombination_Serial(serial, SUNFALSE));
  CHECK(serial->ops->nvlinearcombination == NULL);
  N_VDestroy(serial);
}

static void longer_operands_are_cut_to_the_first(void) {
  N_Vector x = new_ramp(3), longer = new_ramp(N);
  CHECK(N_VDotProd(x, longer) == 14);
  N_VLinearSum(2, x, 3, longer, x);
  N_VScale(-1, x, longer);
  CHECK(N_VL1Norm(x) == 30 && element(longer, 2) == -15 && element(longer, 3) == 4);
  N_VDestroy(x), N_VDestroy(longer);
}

void run_tests(void) {
  RUN(macros_work_in_any_file);
  RUN(thread_count_is_shown_and_set);
  RUN(functions_work_on_both_kinds);
  RUN(direct_call_mixes_the_kinds);
  RUN(direct_call_can_be_put_in_a_table);
  RUN(real_vectors_keep_their_switches);
  RUN(longer_operands_are_cut_to_the_first);
}
