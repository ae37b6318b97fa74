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
  SOLVE(square_roots, DENSE);
  SOLVE(square_roots, BAND);
  SOLVE(square_roots, GMRES);
  compare_styles("anderson", anderson, GMRES);
}
