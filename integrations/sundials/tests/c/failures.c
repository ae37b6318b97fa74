/* Failures stick and stop the solver; refused calls change nothing. */
#define _POSIX_C_SOURCE 200809L
#include "harness.h"

#include <cvodes/cvodes.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>
#include <unistd.h>

static void failure_sticks_to_the_family(void) {
  N_Vector x = new_ramp(4), clone = N_VClone(x), longer = new_ramp(5), unrelated = new_ramp(4);
  real results[2], weights[2] = {1, 1};
  N_Vector both[2] = {x, clone};
  N_VScale(2, longer, x);
  MENTIONS(N_VGetError_Warpvec(clone), "length");
  CHECK(isnan(N_VDotProd(x, x)) && isnan(N_VMaxNorm(clone)) && isnan(N_VMinQuotient(x, x)));
  CHECK(!N_VInvTest(x, clone) && N_VLinearCombination(2, weights, both, x) < 0);
  CHECK(N_VDotProdMulti(2, x, both, results) < 0 && isnan(results[0]) && isnan(results[1]));
  CHECK(N_VSynchronize_Warpvec(x) < 0);
  CHECK(N_VL1Norm(unrelated) == 10 && N_VGetError_Warpvec(unrelated) == NULL);

  /* What is computed from a failed vector has failed too. */
  N_VScale(1, x, unrelated);
  MENTIONS(N_VGetError_Warpvec(unrelated), "length");

  N_VClearError_Warpvec(x);
  CHECK(N_VGetError_Warpvec(clone) == NULL && N_VL1Norm(x) == 10);
  N_VDestroy(x), N_VDestroy(clone), N_VDestroy(longer), N_VDestroy(unrelated);
}

static void failure_is_printed_once(void) {
  N_Vector x = new_ramp(4), longer = new_ramp(5), other = new_ramp(4);
  FILE* log = tmpfile();
  char line[300];
  int console = dup(STDERR_FILENO);
  dup2(fileno(log), STDERR_FILENO);
  for (int k = 0; k < 3; k++) N_VProd(x, longer, x), N_VDotProd(other, x);
  dup2(console, STDERR_FILENO);
  close(console);
  rewind(log);
  CHECK(fgets(line, sizeof line, log) != NULL && strstr(line, "N_VProd") && strstr(line, "length"));
  CHECK(fgets(line, sizeof line, log) == NULL);
  fclose(log);
  N_VDestroy(x), N_VDestroy(longer), N_VDestroy(other);
}

static void unusable_operands_are_named(void) {
  N_Vector x = new_ramp(4), empty = N_VCloneEmpty(x), serial = new_vector(SERIAL, 4);
  N_VScale(1, empty, x);
  MENTIONS(N_VGetError_Warpvec(x), "no memory");
  N_VClearError_Warpvec(x);
  N_VScale(1, serial, x);
  MENTIONS(N_VGetError_Warpvec(x), "not a warpvec vector");
  N_VClearError_Warpvec(x);
  CHECK(N_VConstVectorArray(2, 0, (N_Vector[]){x, NULL}) < 0);
  MENTIONS(N_VGetError_Warpvec(x), "not a warpvec vector");
  N_VClearError_Warpvec(x);
  CHECK(N_VL1Norm(x) == 10);
  N_VDestroy(x), N_VDestroy(empty), N_VDestroy(serial);
}

static void bad_calls_are_refused(void) {
  N_Vector x = new_ramp(4), serial = new_vector(SERIAL, 4), cpu = N_VNewCpu_Warpvec(4, sunctx);
  CHECK(N_VNew_Warpvec(-1, sunctx) == NULL);
  MENTIONS(N_VGetError_Warpvec(NULL), "negative");
  CHECK(N_VNew_Warpvec(4, NULL) == NULL);
  MENTIONS(N_VGetError_Warpvec(NULL), "SUNContext");
  CHECK(N_VMake_Warpvec(4, NULL, sunctx) == NULL);
#ifdef SUNDIALS_INT64_T
  CHECK(N_VNew_Warpvec(((sunindextype)1 << 62) + 1, sunctx) == NULL);
#endif
  CHECK(N_VAcquire_Warpvec(serial, WARPVEC_HOST, WARPVEC_READ) == NULL);
  CHECK(N_VAcquire_Warpvec(x, (WarpvecLocation)2, WARPVEC_READ) == NULL);
  CHECK(N_VAcquire_Warpvec(x, WARPVEC_HOST, (WarpvecAccess)3) == NULL);
  CHECK(N_VFlush_Warpvec(NULL) < 0 && N_VGetCounters_Warpvec(x, NULL) < 0);
  CHECK(N_VSetThreads_Warpvec(x, -1) < 0 && N_VSetPartitioning_Warpvec(x, 2048, 0, 0, 0) < 0);
  CHECK(N_VSetStream_Warpvec(cpu, NULL) < 0);
  CHECK(N_VGetError_Warpvec(x) == NULL && N_VL1Norm(x) == 10);
  N_VDestroy(x), N_VDestroy(serial), N_VDestroy(cpu);
}

static int faulty_rhs(real t, N_Vector y, N_Vector ydot, void* wrong_length) {
  N_VScale(-1, t < 0.5 ? y : (N_Vector)wrong_length, ydot);
  return 0;
}

static void failure_stops_the_solver(void) {
  N_Vector y = new_ramp(4), wrong_length = new_ramp(5);
  SUNNonlinearSolver iteration = SUNNonlinSol_FixedPoint(y, 0, sunctx);
  void* cvode = CVodeCreate(CV_ADAMS, sunctx);
  real t;
  OK(CVodeInit(cvode, faulty_rhs, 0, y));
  OK(CVodeSetUserData(cvode, wrong_length));
  OK(CVodeSStolerances(cvode, 1e-4, 1e-6));
  OK(CVodeSetNonlinearSolver(cvode, iteration));
  CHECK(CVode(cvode, 1, y, &t, CV_NORMAL) < 0 && t < 0.5);
  MENTIONS(N_VGetError_Warpvec(y), "length");
  CVodeFree(&cvode);
  SUNNonlinSolFree(iteration);
  N_VDestroy(y), N_VDestroy(wrong_length);
}

static void unknown_backend_is_refused(void) {
  setenv("WARPVEC_BACKEND", "abacus", 1);
  CHECK(N_VNew_Warpvec(4, sunctx) == NULL);
  MENTIONS(N_VGetError_Warpvec(NULL), "abacus");
}

void run_tests(void) {
  RUN(failure_sticks_to_the_family);
  RUN(failure_is_printed_once);
  RUN(unusable_operands_are_named);
  RUN(bad_calls_are_refused);
  RUN(failure_stops_the_solver);
  RUN(unknown_backend_is_refused);
}
