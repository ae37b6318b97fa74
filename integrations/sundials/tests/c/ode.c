/* CVODES and ARKODE on problems with known answers. */
#include "problem.h"

#include <arkode/arkode_erkstep.h>
#include <cvodes/cvodes.h>

#if SUNDIALS_VERSION_MAJOR * 100 + SUNDIALS_VERSION_MINOR < 701
#define ARKodeSStolerances ERKStepSStolerances
#define ARKodeEvolve ERKStepEvolve
#define ARKodeFree ERKStepFree
#endif

typedef struct {
  void* memory;
  Linear linear;
} Bdf;

static Bdf new_bdf(CVRhsFn rhs, N_Vector y, Method method) {
  Bdf bdf = {CVodeCreate(CV_BDF, sunctx), {NULL, NULL}};
  OK(CVodeInit(bdf.memory, rhs, 0, y));
  OK(CVodeSStolerances(bdf.memory, RTOL, ATOL));
  bdf.linear = new_linear(method, y);
  OK(CVodeSetLinearSolver(bdf.memory, bdf.linear.solver, bdf.linear.matrix));
  return bdf;
}

static void advance(Bdf bdf, N_Vector y, real end) {
  real t;
  OK(CVode(bdf.memory, end, y, &t, CV_NORMAL));
}

static void free_bdf(Bdf bdf) {
  CVodeFree(&bdf.memory);
  free_linear(bdf.linear);
}

/* Written as serial programs are, with the macros. */
static int robertson_rhs(real t, N_Vector y, N_Vector ydot, void* unused) {
  (void)t, (void)unused;
  robertson_slope(NV_DATA_S(y), NV_DATA_S(ydot));
  return 0;
}

static N_Vector robertson(Method method) {
  N_Vector y = vector_of(3, (real[]){1, 0, 0}), atol = vector_of(3, (real[]){ATOL, ATOL / 1e3, ATOL});
  Bdf bdf = new_bdf(robertson_rhs, y, method);
  OK(CVodeSVtolerances(bdf.memory, RTOL, atol));
  advance(bdf, y, ROBERTSON_END);
  check_robertson(y);
  free_bdf(bdf);
  N_VDestroy(atol);
  return y;
}

static N_Vector implicit_heat(Method method) {
  N_Vector u = new_heat();
  Bdf bdf = new_bdf(heat_rhs, u, method);
  advance(bdf, u, HEAT_END);
  check_heat(u);
  free_bdf(bdf);
  return u;
}

static N_Vector explicit_heat(Method unused) {
  N_Vector u = new_heat();
  void* erk = ERKStepCreate(heat_rhs, 0, u, sunctx);
  real t;
  (void)unused;
  OK(ARKodeSStolerances(erk, RTOL, ATOL));
  OK(ARKodeEvolve(erk, HEAT_END, u, &t, ARK_NORMAL));
  check_heat(u);
  ARKodeFree(&erk);
  return u;
}

static const real rate = 1;

/* y' = -rate y, in vector operations alone. */
static int decay_rhs(real t, N_Vector y, N_Vector ydot, void* unused) {
  (void)t, (void)unused;
  N_VScale(-rate, y, ydot);
  return 0;
}

/* With so loose a tolerance, the decay overshoots zero unless it is constrained. */
static real least_value_of_decay(Method method, int constrained) {
  N_Vector y = vector_of(2, (real[]){1, 2}), non_negative = vector_of(2, (real[]){1, 1});
  Bdf bdf = new_bdf(decay_rhs, y, method);
  real t = 0, least = 1;
  OK(CVodeSStolerances(bdf.memory, 1e-2, 1e-2));
  if (constrained) OK(CVodeSetConstraints(bdf.memory, non_negative));
  while (t < 20) {
    OK(CVode(bdf.memory, 20, y, &t, CV_ONE_STEP));
    least = fmin(least, N_VMin(y));
  }
  NEAR(N_VMaxNorm(y), 0, 1e-2);
  free_bdf(bdf);
  N_VDestroy(y), N_VDestroy(non_negative);
  return least;
}

static N_Vector constrained_decay(Method method) {
  real least[2] = {least_value_of_decay(method, 0), least_value_of_decay(method, 1)};
  CHECK(least[0] < 0 && least[1] >= 0);
  return vector_of(2, least);
}

static int decay_sensitivity_rhs(int count, real t, N_Vector y, N_Vector ydot, N_Vector* s,
                                 N_Vector* sdot, void* unused, N_Vector work1, N_Vector work2) {
  (void)count, (void)t, (void)ydot, (void)unused, (void)work1, (void)work2;
  N_VLinearSum(-rate, s[0], -1, y, sdot[0]);
  N_VScale(-rate, s[1], sdot[1]);
  return 0;
}

/* The derivatives of y0 exp(-rate t) by the rate, and by a common factor of y0. */
static N_Vector sensitivities(Method method) {
  N_Vector y = new_vector(style, BY_PRECISION(LONG_LENGTH, 1000)), *s = N_VCloneVectorArray(2, y);
  const sunindextype n = N_VGetLength(y);
  real t, *start = open_host(style, y, WARPVEC_WRITE);
  for (sunindextype i = 0; i < n; i++) start[i] = 1 + i % 7;
  close_host(style, y);
  N_VConst(0, s[0]);
  N_VScale(1, y, s[1]);

  Bdf bdf = new_bdf(decay_rhs, y, method);
  OK(CVodeSensInit(bdf.memory, 2, CV_SIMULTANEOUS, decay_sensitivity_rhs, s));
  OK(CVodeSensEEtolerances(bdf.memory));
  OK(CVodeSetSensErrCon(bdf.memory, SUNTRUE));
  advance(bdf, y, 0.5);
  OK(CVodeGetSens(bdf.memory, &t, s));
  for (sunindextype i = n - 7; i < n; i++) {
    const double exact = (1 + i % 7) * exp(-rate * t);
    NEAR(element(y, i), exact, ACCURACY);
    NEAR(element(s[0], i), -t * exact, ACCURACY);
    NEAR(element(s[1], i), exact, ACCURACY);
  }
  N_VScale(1, s[0], y);
  free_bdf(bdf);
  N_VDestroyVectorArray(s, 2);
  return y;
}

void run_tests(void) {
  SOLVE(robertson, DENSE);
  SOLVE(implicit_heat, BAND);
  SOLVE(implicit_heat, GMRES);
  compare_styles("explicit_heat", explicit_heat, GMRES);
  SOLVE(constrained_decay, DENSE);
  SOLVE(sensitivities, GMRES);
}
