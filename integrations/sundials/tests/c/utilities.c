/* The slots that are not arithmetic, the settings, and the deliberate differences from the serial vector. */
#include "harness.h"

static void shape_is_reported(void) {
  N_Vector v = new_ramp(5), empty = N_VCloneEmpty(v), clone = N_VClone(empty);
  sunindextype reals, integers, bytes;
  CHECK(N_VGetLength(v) == 5 && v->ops->nvgetlocallength(v) == 5 && N_VGetLength(empty) == 5);
  v->ops->nvspace(v, &reals, &integers);
  CHECK(reals == 5 && integers == 1);
  CHECK(N_VBufSize(v, &bytes) == 0 && bytes == 5 * sizeof(real));
  OK(N_VSynchronize_Warpvec(empty));
  CHECK(N_VGetArrayPointer(empty) == NULL && N_VGetError_Warpvec(empty) == NULL);
  CHECK(N_VMaxNorm(clone) == 0);
  CHECK((v->ops->nvgetdevicearraypointer != NULL) == on_gpu);
  CHECK(v->ops->nvgetcommunicator == NULL && v->ops->nvdotprodmultiallreduce == NULL);
  N_VDestroy(v), N_VDestroy(empty), N_VDestroy(clone);
}

static void clones_inherit_the_table(void) {
  N_Vector v = new_ramp(3);
  v->ops->nvlinearcombination = NULL;
  N_Vector clone = N_VClone(v);
  CHECK(clone->ops->nvlinearcombination == NULL && clone->ops->nvdotprodmulti != NULL);
  N_VDestroy(v), N_VDestroy(clone);
}

static void printing_shows_current_values(void) {
  N_Vector v = new_ramp(3);
  FILE* file = tmpfile();
  double printed;
  N_VScale(0.5, v, v);
  N_VPrintFile(v, file);
  rewind(file);
  for (int i = 1; i <= 3; i++) CHECK(fscanf(file, "%lf", &printed) == 1 && printed == 0.5 * i);
  CHECK(fscanf(file, "%lf", &printed) == EOF);
  fclose(file);
  N_VDestroy(v);
}

static void empty_vectors_work(void) {
  N_Vector v = new_vector(ACQUIRE, 0), w = N_VClone(v), made = N_VMake_Warpvec(0, NULL, sunctx);
  N_VLinearSum(1, v, 2, made, w);
  CHECK(N_VDotProd(v, w) == 0 && N_VMaxNorm(v) == 0 && N_VWSqrSumLocal(v, w) == 0);
  CHECK(N_VInvTest(v, w) && N_VMinQuotient(v, w) == SUN_BIG_REAL && N_VMin(v) >= SUN_BIG_REAL);
  N_VGetArrayPointer(v);
  CHECK(N_VGetError_Warpvec(v) == NULL);
  N_VDestroy(v), N_VDestroy(w), N_VDestroy(made);
}

static void nan_reaches_every_norm(void) {
  N_Vector v = new_ramp(1025), w = new_ramp(1025);
  open_host(ACQUIRE, v, WARPVEC_READ_WRITE)[700] = NAN;
  close_host(ACQUIRE, v);
  CHECK(isnan(N_VMaxNorm(v)) && isnan(N_VMin(v)) && isnan(N_VMinQuotient(v, w)));
  CHECK(isnan(N_VWrmsNorm(v, w)) && N_VGetError_Warpvec(v) == NULL);
  N_VDestroy(v), N_VDestroy(w);
}

/* Returns the launches that four updates and a norm take. */
static uint64_t launches_of_a_chain(N_Vector x, N_Vector y, real* norm) {
  OK(N_VSynchronize_Warpvec(x));
  uint64_t before = counters(x).launches;
  N_VScale(0.1, x, y);
  N_VLinearSum(0.3, x, 0.7, y, y);
  N_VAddConst(y, 1, y);
  N_VDiv(x, y, y);
  *norm = N_VL1Norm(y);
  return counters(x).launches - before;
}

static void calls_fuse_until_a_pointer_is_out(void) {
  N_Vector x = new_ramp(LONG_LENGTH), y = N_VClone(x);
  real fused, at_once;
  CHECK(launches_of_a_chain(x, y, &fused) == 1);

  OK(N_VWaitForCompiler_Warpvec(x));
  OK(N_VSetQueueing_Warpvec(x, SUNFALSE));
  CHECK(launches_of_a_chain(x, y, &at_once) == 5 && at_once == fused);
  OK(N_VSetQueueing_Warpvec(x, SUNTRUE));

  CHECK(N_VAcquire_Warpvec(y, WARPVEC_DEVICE, WARPVEC_READ_WRITE) != NULL);
  CHECK(launches_of_a_chain(x, y, &at_once) == 5 && at_once == fused);
  N_VRelease_Warpvec(y);
  CHECK(launches_of_a_chain(x, y, &at_once) == 1);

  CHECK(N_VGetArrayPointer(y) != NULL);
  N_Vector clone = N_VClone(y);
  CHECK(launches_of_a_chain(x, clone, &at_once) == 1 && !N_VIsManagedMemory_Warpvec(clone));

  uint64_t before = counters(x).launches;
  N_VConst(1, clone);
  OK(N_VFlush_Warpvec(x));
  CHECK(counters(x).launches == before + 1);
  N_VDestroy(x), N_VDestroy(y), N_VDestroy(clone);
}

static void threads_do_not_change_the_bits(void) {
  N_Vector x = new_ramp(4 * LONG_LENGTH), y = N_VClone(x);
  real norms[3];
  for (int k = 0; k < COUNT(norms); k++) {
    OK(N_VSetThreads_Warpvec(x, k + 1));
    launches_of_a_chain(x, y, &norms[k]);
    CHECK(norms[k] == norms[0] && norms[k] > 0);
  }
  N_VDestroy(x), N_VDestroy(y);
}

/* Short CPU vectors take lists entry by entry, and longer ones as one call. */
static real after_lists(sunindextype n) {
  real c[] = {0.1, -1, 0.7};
  N_Vector v[] = {new_ramp(n), new_ramp(n), new_ramp(n)};
  OK(N_VScaleVectorArray(3, c, v, v));
  OK(N_VLinearCombination(3, c, v, v[0]));
  OK(N_VScaleAddMulti(2, c + 1, v[0], v + 1, v + 1));
  OK(N_VLinearSumVectorArray(2, 0.3, v + 1, -0.3, v, v + 1));
  const real result = element(v[2], 96);
  for (int j = 0; j < COUNT(v); j++) N_VDestroy(v[j]);
  return result;
}

static void length_does_not_change_the_bits(void) {
  CHECK(after_lists(100) == after_lists(5000) && after_lists(100) == after_lists(LONG_LENGTH));
}

void run_tests(void) {
  RUN(shape_is_reported);
  RUN(clones_inherit_the_table);
  RUN(printing_shows_current_values);
  RUN(empty_vectors_work);
  RUN(nan_reaches_every_norm);
  RUN(calls_fuse_until_a_pointer_is_out);
  RUN(length_does_not_change_the_bits);
  RUN(threads_do_not_change_the_bits);
}
