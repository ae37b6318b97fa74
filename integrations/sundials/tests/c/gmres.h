/* One CVODE solve with GMRES, for the tests whose subject is the vector or the right-hand side. */
#ifndef WARPVEC_TEST_GMRES_H
#define WARPVEC_TEST_GMRES_H

#include "heat.h"

#include <cvodes/cvodes.h>
#include <sunlinsol/sunlinsol_spgmr.h>

/* Advances y to HEAT_END and returns CVODE's flag. `atol` may be NULL. */
static inline int solve_with_gmres(CVRhsFn rhs, N_Vector y, N_Vector atol, void* user_data) {
  void* cvode = CVodeCreate(CV_BDF, sunctx);
  SUNLinearSolver gmres = SUNLinSol_SPGMR(y, SUN_PREC_NONE, 0, sunctx);
  real t;
  OK(CVodeInit(cvode, rhs, 0, y));
  OK(atol ? CVodeSVtolerances(cvode, RTOL, atol) : CVodeSStolerances(cvode, RTOL, ATOL));
  OK(CVodeSetUserData(cvode, user_data));
  OK(CVodeSetLinearSolver(cvode, gmres, NULL));
  const int flag = CVode(cvode, HEAT_END, y, &t, CV_NORMAL);
  CVodeFree(&cvode);
  SUNLinSolFree(gmres);
  return flag;
}

#endif
