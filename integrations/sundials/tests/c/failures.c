/* Failures stick and stop the solver; refused calls change nothing. */
#define _POSIX_C_SOURCE 200809L
#include "fixed_steps.h"

#include <cvodes/cvodes.h>
#include <idas/idas.h>
#include <kinsol/kinsol.h>
#include <nvector/nvector_manyvector.h>
#include <sunlinsol/sunlinsol_spgmr.h>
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
  for (int k = 0; k < 3; k++) N_VProd(longer, x, x), N_VDotProd(other, x);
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
  CHECK(N_VMakeManaged_Warpvec(4, NULL, sunctx) == NULL);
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

static N_Vector last_part(N_Vector whole) { return N_VGetSubvector_ManyVector(whole, 1); }

/* The later failure is in the last step, after the last norm. */
static void failure_stops_fixed_steps(void) {
  const real times[] = {0.5, 0.9, 2};
  for (int k = 0; k < COUNT(times); k++) {
    N_Vector y = new_ramp(4), parts[] = {new_ramp(2), new_ramp(3)};
    N_Vector whole = N_VNew_ManyVector(2, parts, sunctx);
    CHECK((decay_with_fixed_steps(y, (Sabotage){times[k], itself}) < 0) == (times[k] < 1));
    CHECK((decay_with_fixed_steps(whole, (Sabotage){times[k], last_part}) < 0) == (times[k] < 1));
    if (times[k] > 1) NEAR(N_VMin(whole), exp(-1), 1e-4);
    N_VDestroy(y), N_VDestroy(whole), N_VDestroy(parts[0]), N_VDestroy(parts[1]);
  }
}

static int faulty_residual(real t, N_Vector y, N_Vector yp, N_Vector r, void* unused) {
  (void)unused;
  N_VLinearSum(1, t < 0.5 ? y : NULL, 1, yp, r);
  return 0;
}

static int faulty_system(N_Vector u, N_Vector f, void* calls) {
  N_VProd(u, ++*(int*)calls < 4 ? u : NULL, f);
  N_VAddConst(f, -100, f);
  return 0;
}

static void failure_stops_the_algebraic_solvers(void) {
  N_Vector y = new_ramp(4), yp = N_VClone(y), u = new_ramp(4), ones = N_VClone(u);
  SUNLinearSolver for_ida = SUNLinSol_SPGMR(y, SUN_PREC_NONE, 0, sunctx);
  SUNLinearSolver for_kinsol = SUNLinSol_SPGMR(u, SUN_PREC_NONE, 0, sunctx);
  void *ida = IDACreate(sunctx), *kinsol = KINCreate(sunctx);
  int calls = 0;
  real t;
  N_VScale(-1, y, yp), N_VConst(1, ones);
  OK(IDAInit(ida, faulty_residual, 0, y, yp));
  OK(IDASStolerances(ida, 1e-4, 1e-6));
  OK(IDASetLinearSolver(ida, for_ida, NULL));
  CHECK(IDASolve(ida, 1, &t, y, yp, IDA_NORMAL) < 0 && t < 0.5);
  OK(KINInit(kinsol, faulty_system, u));
  OK(KINSetUserData(kinsol, &calls));
  OK(KINSetLinearSolver(kinsol, for_kinsol, NULL));
  CHECK(KINSol(kinsol, u, KIN_NONE, ones, ones) < 0);
  IDAFree(&ida), KINFree(&kinsol), SUNLinSolFree(for_ida), SUNLinSolFree(for_kinsol);
  N_VDestroy(y), N_VDestroy(yp), N_VDestroy(u), N_VDestroy(ones);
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
  RUN(failure_stops_fixed_steps);
  RUN(failure_stops_the_algebraic_solvers);
  RUN(unknown_backend_is_refused);
}
