#include "problem.h"

enum { HEAT_POINTS = 15 };

Style style;

void compare_styles(const char* name, Problem* problem, Method method) {
  real* serial = NULL;
  for (style = SERIAL; style <= ACQUIRE; style++) {
    describe("%s, style %d", name, style);
    N_Vector solution = problem(method);
    real* values = load(solution);
    if (style == SERIAL) {
      serial = values;
    } else {
      CHECK(N_VGetError_Warpvec(solution) == NULL);
      for (sunindextype i = 0; i < N_VGetLength(solution); i++) NEAR(values[i], serial[i], 10 * RTOL);
      free(values);
    }
    N_VDestroy(solution);
  }
  free(serial);
}

N_Vector vector_of(int n, const real* values) {
  N_Vector v = new_vector(style, n);
  store(v, values);
  return v;
}

Linear new_linear(Method method, N_Vector y) {
  const sunindextype n = N_VGetLength(y);
  Linear linear = {NULL, NULL};
  if (method == DENSE) {
    linear.matrix = SUNDenseMatrix(n, n, sunctx);
    linear.solver = SUNLinSol_Dense(y, linear.matrix, sunctx);
  } else if (method == BAND) {
    linear.matrix = SUNBandMatrix(n, 1, 1, sunctx);
    linear.solver = SUNLinSol_Band(y, linear.matrix, sunctx);
  } else {
    linear.solver = SUNLinSol_SPGMR(y, SUN_PREC_NONE, HEAT_POINTS, sunctx);
  }
  CHECK(linear.solver != NULL);
  return linear;
}

void free_linear(Linear linear) {
  SUNLinSolFree(linear.solver);
  SUNMatDestroy(linear.matrix);
}

N_Vector new_heat(void) {
  real start[HEAT_POINTS];
  heat_start(start, HEAT_POINTS);
  return vector_of(HEAT_POINTS, start);
}

int heat_rhs(real t, N_Vector u, N_Vector udot, void* unused) {
  const real* in = open_host(style, u, WARPVEC_READ);
  real* out = open_host(style, udot, WARPVEC_WRITE);
  (void)t, (void)unused;
  for (int i = 0; i < HEAT_POINTS; i++) out[i] = heat_slope(in, i, HEAT_POINTS);
  close_host(style, u), close_host(style, udot);
  return 0;
}

void check_heat(N_Vector u) {
  real* values = load(u);
  heat_check(values, HEAT_POINTS);
  free(values);
}

void robertson_slope(const real* y, real* ydot) {
  ydot[0] = -0.04 * y[0] + 1e4 * y[1] * y[2];
  ydot[2] = 3e7 * y[1] * y[1];
  ydot[1] = -ydot[0] - ydot[2];
}

void check_robertson(N_Vector y) {
  NEAR(element(y, 0), 0.7158270687, ACCURACY);
  NEAR(element(y, 1) * 1e5, 0.9185534765, 10 * ACCURACY);
  NEAR(element(y, 2), 0.2841637457, ACCURACY);
}
