/* Runs a problem with a known answer in each style, and compares warpvec's answer with the serial one. */
#ifndef WARPVEC_TEST_PROBLEM_H
#define WARPVEC_TEST_PROBLEM_H

#include "heat.h"

#include <sunlinsol/sunlinsol_band.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunlinsol/sunlinsol_spgmr.h>

typedef enum { DENSE, BAND, GMRES } Method;

typedef struct {
  SUNMatrix matrix;
  SUNLinearSolver solver;
} Linear;

/* The style of the run in progress. */
extern Style style;

/* A problem checks its solution against the known answer, and returns it. */
typedef N_Vector Problem(Method method);
void compare_styles(const char* name, Problem* problem, Method method);
#define SOLVE(problem, method) compare_styles(#problem " with " #method, problem, method)

N_Vector vector_of(int n, const real* values);
Linear new_linear(Method method, N_Vector y);
void free_linear(Linear linear);

N_Vector new_heat(void);
int heat_rhs(real t, N_Vector u, N_Vector udot, void* unused);
void check_heat(N_Vector u);

/* Robertson's kinetics, against the published values at t = 40. */
#define ROBERTSON_END 40
void robertson_slope(const real* y, real* ydot);
void check_robertson(N_Vector y);

#endif
