/* GMRES that waits for the GPU once or twice an iteration, and never passes off an unconverged solve. */
#ifndef SUNLINSOL_WARPVEC_H
#define SUNLINSOL_WARPVEC_H

#include <sundials/sundials_iterative.h>
#include <sundials/sundials_linearsolver.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Takes the arguments of SUNLinSol_SPGMR, and any kind of N_Vector. Free it with SUNLinSolFree.
 *
 * The basis grows as it is needed, up to `maxl` vectors (40 if that is not positive), and then GMRES
 * restarts. A solve that stagnates, or takes 1000 iterations, gives an integrator SUNLS_CONV_FAIL, so
 * that it shortens its step; KINSOL gets SUNLS_RES_REDUCED if there was progress. A right preconditioner
 * may differ from call to call. Returns NULL if an argument is illegal or memory runs out. */
SUNLinearSolver SUNLinSol_Warpvec(N_Vector y, int pretype, int maxl, SUNContext sunctx);

#ifdef __cplusplus
}
#endif

#endif
