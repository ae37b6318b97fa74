/* Solves the logistic equation y' = y (1 - y) from 100,000 starting values with CVODE, and compares
 * the answers with the exact solution. */
#include <cvode/cvode.h>
#include <math.h>
#include <nvector/nvector_warpvec.h>
#include <stdio.h>
#include <sunlinsol/sunlinsol_spgmr.h>

#if SUNDIALS_VERSION_MAJOR < 7
#define SUN_COMM_NULL NULL
#endif

enum { N = 100000 };

static double exact(int i, double t) { return 1 / (1 + (N / (i + 1.0) - 1) * exp(-t)); }

static int rhs(sunrealtype t, N_Vector y, N_Vector ydot, void* user_data) {
  (void)t, (void)user_data;
  N_VProd(y, y, ydot);
  N_VLinearSum(1, y, -1, ydot, ydot);
  return 0;
}

int main(void) {
  SUNContext ctx;
  if (SUNContext_Create(SUN_COMM_NULL, &ctx) != 0) return 1;
  N_Vector y = N_VNew_Warpvec(N, ctx);
  if (y == NULL) return 1;

  sunrealtype t, *start = N_VAcquire_Warpvec(y, WARPVEC_HOST, WARPVEC_WRITE);
  for (int i = 0; i < N; i++) start[i] = exact(i, 0);
  N_VRelease_Warpvec(y);

  void* cvode = CVodeCreate(CV_BDF, ctx);
  SUNLinearSolver gmres = SUNLinSol_SPGMR(y, SUN_PREC_NONE, 0, ctx);
  if (CVodeInit(cvode, rhs, 0, y) < 0 || CVodeSStolerances(cvode, 1e-5, 1e-8) < 0 ||
      CVodeSetLinearSolver(cvode, gmres, NULL) < 0 || CVode(cvode, 2, y, &t, CV_NORMAL) < 0)
    return 1;

  double error = 0;
  const sunrealtype* end = N_VAcquire_Warpvec(y, WARPVEC_HOST, WARPVEC_READ);
  for (int i = 0; i < N; i++) error += fabs(end[i] - exact(i, t)) / N;
  N_VRelease_Warpvec(y);
  printf("mean error on the %s: %.1e\n", N_VIsOnGpu_Warpvec(y) ? "GPU" : "CPU", error);

  CVodeFree(&cvode);
  SUNLinSolFree(gmres);
  N_VDestroy(y);
  SUNContext_Free(&ctx);
  return error < 1e-3 ? 0 : 1;
}
