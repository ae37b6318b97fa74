/* IDAS and KINSOL on problems with known answers. */
#include "problem.h"

#include <idas/idas.h>
#include <kinsol/kinsol.h>

/* Solves from consistent initial values, and destroys ydot. `differential` may be NULL. */
static void solve_dae(IDAResFn residual, N_Vector y, N_Vector ydot, N_Vector differential, real end,
                      Method method) {
  void* ida = IDACreate(sunctx);
  Linear linear = new_linear(method, y);
  real t;
  OK(IDAInit(ida, residual, 0, y, ydot));
  OK(IDASStolerances(ida, RTOL, ATOL));
  OK(IDASetLinearSolver(ida, linear.solver, linear.matrix));
  if (differential != NULL) {
    OK(IDASetId(ida, differential));
    OK(IDASetSuppressAlg(ida, SUNTRUE));
  }
  OK(IDASolve(ida, end, &t, y, ydot, IDA_NORMAL));
  IDAFree(&ida);
  free_linear(linear);
  N_VDestroy(ydot);
}

/* y0' = y1 on the unit circle: y = (sin, cos)(t + 1/2). */
static int circle_residual(real t, N_Vector y, N_Vector ydot, N_Vector r, void* unused) {
  const real *at = open_host(style, y, WARPVEC_READ), *slope = open_host(style, ydot, WARPVEC_READ);
  real* out = open_host(style, r, WARPVEC_WRITE);
  (void)t, (void)unused;
  out[0] = slope[0] - at[1];
  out[1] = at[0] * at[0] + at[1] * at[1] - 1;
  close_host(style, y), close_host(style, ydot), close_host(style, r);
  return 0;
}

static N_Vector circle(Method method) {
  N_Vector y = vector_of(2, (real[]){sin(0.5), cos(0.5)}), differential = vector_of(2, (real[]){1, 0});
  solve_dae(circle_residual, y, vector_of(2, (real[]){cos(0.5), -sin(0.5)}), differential, 0.5, method);
  NEAR(element(y, 0), sin(1), ACCURACY);
  NEAR(element(y, 1), cos(1), ACCURACY);
  N_VDestroy(differential);
  return y;
}

static int heat_residual(real t, N_Vector u, N_Vector udot, N_Vector r, void* unused) {
  heat_rhs(t, u, r, unused);
  N_VLinearSum(1, udot, -1, r, r);
  return 0;
}

static N_Vector heat_as_dae(Method method) {
  N_Vector u = new_heat(), udot = N_VClone(u);
  heat_rhs(0, u, udot, NULL);
  solve_dae(heat_residual, u, udot, NULL, HEAT_END, method);
  check_heat(u);
  return u;
}

/* Two states with y' = -p y, and the integral of the first. */
static int decay_residual(real t, N_Vector y, N_Vector ydot, N_Vector r, void* rate) {
  (void)t;
  N_VLinearSum(*(real*)rate, y, 1, ydot, r);
  return 0;
}

static int first_state(real t, N_Vector y, N_Vector ydot, N_Vector integrand, void* unused) {
  (void)t, (void)ydot, (void)unused;
  open_host(style, integrand, WARPVEC_WRITE)[0] = element(y, 0);
  close_host(style, integrand);
  return 0;
}

/* IDAS' own difference quotients put a scratch vector of the states' length beside the integral's. */
static N_Vector integral_sensitivity(Method method) {
  real rate = 1, t;
  N_Vector y = vector_of(2, (real[]){1, 2}), ydot = vector_of(2, (real[]){-1, -2});
  N_Vector dy = vector_of(2, (real[]){0, 0}), dydot = vector_of(2, (real[]){-1, -2});
  N_Vector integral = vector_of(1, (real[]){0}), result = vector_of(1, (real[]){0});
  void* ida = IDACreate(sunctx);
  Linear linear = new_linear(method, y);
  OK(IDAInit(ida, decay_residual, 0, y, ydot));
  OK(IDASetUserData(ida, &rate));
  OK(IDASStolerances(ida, RTOL, ATOL));
  OK(IDASetLinearSolver(ida, linear.solver, linear.matrix));
  OK(IDAQuadInit(ida, first_state, integral));
  OK(IDASensInit(ida, 1, IDA_STAGGERED, NULL, &dy, &dydot));
  OK(IDASensEEtolerances(ida));
  OK(IDASetSensParams(ida, &rate, NULL, NULL));
  OK(IDAQuadSensInit(ida, NULL, &result));
  OK(IDASolve(ida, 1, &t, y, ydot, IDA_NORMAL));
  OK(IDAGetQuadSens(ida, &t, &result));
  NEAR(element(result, 0), 2 * exp(-1) - 1, 10 * ACCURACY);
  IDAFree(&ida);
  free_linear(linear);
  N_VDestroy(y), N_VDestroy(ydot), N_VDestroy(dy), N_VDestroy(dydot), N_VDestroy(integral);
  return result;
}

enum { UNKNOWNS = 6 };

/* x_i^2 = i + 1, coupled so that the root stays x_i = sqrt(i + 1). */
static int roots_residual(N_Vector x, N_Vector f, void* unused) {
  const real* in = open_host(style, x, WARPVEC_READ);
  real* out = open_host(style, f, WARPVEC_WRITE);
  (void)unused;
  for (int i = 0; i < UNKNOWNS; i++)
    out[i] = in[i] * in[i] - (i + 1) + (i > 0 ? 0.25 * (in[i - 1] - sqrt(i)) : 0);
  close_host(style, x), close_host(style, f);
  return 0;
}

/* Runs KINSOL from x = 1, and frees it. */
static void find_root(void** kinsol, N_Vector x, int strategy) {
  N_Vector ones = N_VClone(x);
  N_VConst(1, ones), N_VConst(1, x);
  OK(KINSetFuncNormTol(*kinsol, RTOL));
  OK(KINSol(*kinsol, x, strategy, ones, ones));
  KINFree(kinsol);
  N_VDestroy(ones);
}

static N_Vector square_roots(Method method) {
  N_Vector x = new_vector(style, UNKNOWNS);
  void* kinsol = KINCreate(sunctx);
  Linear linear = new_linear(method, x);
  OK(KINInit(kinsol, roots_residual, x));
  OK(KINSetLinearSolver(kinsol, linear.solver, linear.matrix));
  OK(KINSetMaxSetupCalls(kinsol, 1));
  find_root(&kinsol, x, KIN_LINESEARCH);
  for (int i = 0; i < UNKNOWNS; i++) NEAR(element(x, i), sqrt(i + 1), ACCURACY);
  free_linear(linear);
  return x;
}

/* x = 1 / (x + k), elementwise. */
static int continued_fraction(N_Vector x, N_Vector next, void* k) {
  N_VLinearSum(1, x, 1, (N_Vector)k, next);
  N_VInv(next, next);
  return 0;
}

static N_Vector anderson(Method unused) {
  N_Vector k = vector_of(UNKNOWNS, (real[]){1, 2, 3, 4, 5, 6}), x = N_VClone(k);
  void* kinsol = KINCreate(sunctx);
  (void)unused;
  OK(KINSetMAA(kinsol, 3));
  OK(KINSetOrthAA(kinsol, KIN_ORTH_DCGS2));
  OK(KINInit(kinsol, continued_fraction, x));
  OK(KINSetUserData(kinsol, k));
  find_root(&kinsol, x, KIN_FP);
  for (int i = 1; i <= UNKNOWNS; i++) NEAR(element(x, i - 1), (sqrt(i * i + 4) - i) / 2, ACCURACY);
  N_VDestroy(k);
  return x;
}

void run_tests(void) {
  SOLVE(circle, DENSE);
  SOLVE(heat_as_dae, BAND);
  SOLVE(heat_as_dae, GMRES);
  SOLVE(integral_sensitivity, DENSE);
  SOLVE(square_roots, DENSE);
  SOLVE(square_roots, BAND);
  SOLVE(square_roots, GMRES);
  compare_styles("anderson", anderson, GMRES);
}
