/* SUNLinSol_Warpvec: its solves meet their tolerance or fail, alone and under CVODE, IDA and KINSOL. */
#include <cvodes/cvodes.h>
#include <idas/idas.h>
#include <kinsol/kinsol.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <sunlinsol/sunlinsol_warpvec.h>

#include "heat.h"

enum { POINTS = 400 };

static int heat(real t, N_Vector u, N_Vector du, void* data) {
  (void)t, (void)data;
  real* values = load(u);
  real slopes[POINTS];
  for (int i = 0; i < POINTS; i++) slopes[i] = heat_slope(values, i, POINTS);
  store(du, slopes);
  free(values);
  return 0;
}

static int heat_residual(real t, N_Vector u, N_Vector du, N_Vector residual, void* data) {
  heat(t, u, residual, data);
  N_VLinearSum(1, du, -1, residual, residual);
  return 0;
}

/* Its root is x (1 - x). */
static int poisson(N_Vector u, N_Vector residual, void* data) {
  heat(0, u, residual, data);
  N_VAddConst(residual, 2, residual);
  return 0;
}

static void check_heat(N_Vector u) {
  real* values = load(u);
  heat_check(values, POINTS);
  free(values);
}

static void start_heat(N_Vector u) {
  real start[POINTS];
  heat_start(start, POINTS);
  store(u, start);
}

static void* cvode_on_heat(N_Vector u, SUNLinearSolver gmres) {
  start_heat(u);
  void* cvode = CVodeCreate(CV_BDF, sunctx);
  OK(CVodeInit(cvode, heat, 0, u));
  OK(CVodeSStolerances(cvode, RTOL, ATOL));
  OK(CVodeSetLinearSolver(cvode, gmres, NULL));
  return cvode;
}

static void* ida_on_heat(N_Vector u, N_Vector du, SUNLinearSolver gmres) {
  start_heat(u);
  heat(0, u, du, NULL);
  void* ida = IDACreate(sunctx);
  OK(IDAInit(ida, heat_residual, 0, u, du));
  OK(IDASStolerances(ida, RTOL, ATOL));
  OK(IDASetLinearSolver(ida, gmres, NULL));
  return ida;
}

static void under_the_solvers(Style style) {
  real t;
  N_Vector u = new_vector(style, POINTS), du = N_VClone(u);
  SUNLinearSolver gmres = SUNLinSol_Warpvec(u, SUN_PREC_NONE, POINTS, sunctx);

  void* cvode = cvode_on_heat(u, gmres);
  OK(CVode(cvode, HEAT_END, u, &t, CV_NORMAL));
  check_heat(u);
  CVodeFree(&cvode);

  void* ida = ida_on_heat(u, du, gmres);
  OK(IDASolve(ida, HEAT_END, &t, u, du, IDA_NORMAL));
  check_heat(u);
  IDAFree(&ida);

  N_VConst(0, u);
  N_VConst(1, du);
  void* kinsol = KINCreate(sunctx);
  OK(KINInit(kinsol, poisson, u));
  OK(KINSetLinearSolver(kinsol, gmres, NULL));
  OK(KINSetMaxNewtonStep(kinsol, 1000));
  OK(KINSol(kinsol, u, KIN_NONE, du, du));
  NEAR(element(u, POINTS / 2), 0.25, 1e-5);
  KINFree(&kinsol);

  SUNLinSolFree(gmres);
  N_VDestroy(u);
  N_VDestroy(du);
}

static int scale_rows(void* diagonal, N_Vector x, N_Vector z) {
  N_VProd(diagonal, x, z);
  return 0;
}

static int exact(void* diagonal, N_Vector r, N_Vector z, real tolerance, int side) {
  (void)tolerance, (void)side;
  N_VDiv(r, diagonal, z);
  return 0;
}

static int singular(void* diagonal, N_Vector r, N_Vector z, real tolerance, int side) {
  (void)tolerance, (void)side;
  N_VCompare(POINTS / 2, diagonal, z);
  N_VProd(z, r, z);
  return 0;
}

static void alone(void) {
  const struct {
    int side;
    SUNPSolveFn precondition;
    int flag, most_iterations;
  } cases[] = {{SUN_PREC_NONE, NULL, 0, 400},
               {SUN_PREC_LEFT, exact, 0, 2},
               {SUN_PREC_RIGHT, exact, 0, 2},
               {SUN_PREC_RIGHT, singular, SUNLS_RES_REDUCED, 1000}};
  const real tolerance = BY_PRECISION(1e-8, 1e-2);
  N_Vector diagonal = new_ramp(POINTS), x = N_VClone(diagonal), b = N_VClone(diagonal);
  for (int k = 0; k < COUNT(cases); k++) {
    describe("case %d", k);
    SUNLinearSolver gmres = SUNLinSol_Warpvec(x, k % 2 ? cases[k].side : SUN_PREC_NONE, 0, sunctx);
    OK(SUNLinSolSetATimes(gmres, diagonal, scale_rows));
    OK(SUNLinSolSetPreconditioner(gmres, diagonal, NULL, cases[k].precondition));
    if (k % 2 == 0) OK(SUNLinSol_SPGMRSetPrecType(gmres, cases[k].side));
    OK(SUNLinSol_SPGMRSetGSType(gmres, SUN_CLASSICAL_GS) + SUNLinSol_SPGMRSetMaxRestarts(gmres, 5));
    N_VConst(3, x);
    N_VScale(2, diagonal, b);
    const WarpvecCounters before = counters(x);
    CHECK(SUNLinSolSolve(gmres, NULL, x, b, tolerance) == cases[k].flag);
    const int iterations = SUNLinSolNumIters(gmres);
    CHECK(iterations <= cases[k].most_iterations);
    CHECK(!on_gpu || counters(x).waits - before.waits <= 2u * iterations + 10);
    N_VAddConst(x, -2, x);
    CHECK(cases[k].flag != 0 || N_VMaxNorm(x) <= tolerance);
    SUNLinSolFree(gmres);
  }
  CHECK(SUNLinSol_Warpvec(x, 7, 0, sunctx) == NULL && SUNLinSol_Warpvec(NULL, 0, 0, sunctx) == NULL);
  N_VDestroy(diagonal);
  N_VDestroy(x);
  N_VDestroy(b);
}

static void solution_may_be_the_right_hand_side(void) {
  N_Vector diagonal = new_ramp(20), b = N_VClone(diagonal);
  SUNLinearSolver gmres = SUNLinSol_Warpvec(b, SUN_PREC_NONE, 0, sunctx);
  OK(SUNLinSolSetATimes(gmres, diagonal, scale_rows) + SUNLinSolSetZeroGuess(gmres, SUNTRUE));
  N_VScale(2, diagonal, b);
  OK(SUNLinSolSolve(gmres, NULL, b, b, 1e-3));
  NEAR(N_VMin(b), 2, 1e-3);
  SUNLinSolFree(gmres), N_VDestroy(diagonal), N_VDestroy(b);
}

enum { BRATU_POINTS = 200 };

static int bratu(N_Vector u, N_Vector residual, void* data) {
  (void)data;
  real* values = load(u);
  real rows[BRATU_POINTS];
  for (int i = 0; i < BRATU_POINTS; i++) {
    const real around = (i > 0 ? values[i - 1] : 0) + (i + 1 < BRATU_POINTS ? values[i + 1] : 0);
    rows[i] = (around - 2 * values[i]) * (BRATU_POINTS + 1) * (BRATU_POINTS + 1) + exp(values[i]);
  }
  store(residual, rows);
  free(values);
  return 0;
}

/* The basis is too small to converge, and KINSOL has no step to shorten. */
static void kinsol_takes_inexact_steps(void) {
  for (int strategy = KIN_NONE; strategy <= KIN_LINESEARCH; strategy++) {
    for (int basis = 10; basis <= 20; basis += 10) {
      N_Vector u = new_vector(ACQUIRE, BRATU_POINTS), ones = N_VClone(u);
      N_VConst(0, u), N_VConst(1, ones);
      SUNLinearSolver gmres = SUNLinSol_Warpvec(u, SUN_PREC_NONE, basis, sunctx);
      void* kinsol = KINCreate(sunctx);
      OK(KINInit(kinsol, bratu, u));
      OK(KINSetLinearSolver(kinsol, gmres, NULL));
      OK(KINSetMaxNewtonStep(kinsol, 1000) + KINSetEtaForm(kinsol, KIN_ETACONSTANT));
      OK(KINSetEtaConstValue(kinsol, 1e-6));
      OK(KINSol(kinsol, u, strategy, ones, ones));
      NEAR(N_VMaxNorm(u), 0.140539, 1e-4);
      KINFree(&kinsol), SUNLinSolFree(gmres), N_VDestroy(u), N_VDestroy(ones);
    }
  }
}

static int refuse_combination(int count, real* c, N_Vector* xs, N_Vector z) {
  return (void)count, (void)c, (void)xs, (void)z, -1;
}

static int refuse_product(real t, N_Vector u, N_Vector du, N_Vector residual, N_Vector v, N_Vector product,
                          real cj, void* data, N_Vector spare, N_Vector other_spare) {
  (void)t, (void)u, (void)du, (void)residual, (void)v, (void)product, (void)cj, (void)data;
  return (void)spare, (void)other_spare, -1;
}

static void failures_stop_the_integrators(void) {
  real t;
  N_Vector u = new_vector(SERIAL, POINTS), du = N_VClone(u), faulty = N_VClone(u);
  faulty->ops->nvlinearcombination = refuse_combination;
  SUNLinearSolver gmres = SUNLinSol_Warpvec(faulty, SUN_PREC_NONE, POINTS, sunctx);
  void* cvode = cvode_on_heat(u, gmres);
  CHECK(CVode(cvode, HEAT_END, u, &t, CV_NORMAL) == CV_LSOLVE_FAIL);
  CVodeFree(&cvode), SUNLinSolFree(gmres);

  gmres = SUNLinSol_Warpvec(u, SUN_PREC_NONE, POINTS, sunctx);
  void* ida = ida_on_heat(u, du, gmres);
  OK(IDASetJacTimes(ida, NULL, refuse_product));
  CHECK(IDASolve(ida, HEAT_END, &t, u, du, IDA_NORMAL) == IDA_LSOLVE_FAIL);
  CHECK(SUNLinSolLastFlag(gmres) == SUNLS_ATIMES_FAIL_UNREC);
  IDAFree(&ida), SUNLinSolFree(gmres), N_VDestroy(u), N_VDestroy(du), N_VDestroy(faulty);
}

void run_tests(void) {
  RUN(alone);
  RUN(solution_may_be_the_right_hand_side);
  /* In single precision, rounding drowns the differences on a grid this fine. */
  if (BY_PRECISION(1, 0)) {
    describe("serial");
    under_the_solvers(SERIAL);
    describe("warpvec");
    under_the_solvers(ACQUIRE);
    RUN(kinsol_takes_inexact_steps);
    RUN(failures_stop_the_integrators);
  }
}
