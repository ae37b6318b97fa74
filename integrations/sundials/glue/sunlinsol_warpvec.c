/* The operations table of SUNLinSol_Warpvec. The solve itself is in src/linear_solver.rs. */
#include <stddef.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <sunlinsol/sunlinsol_warpvec.h>

/* What src/linear_solver.rs takes for granted; it declares this struct too. */
_Static_assert(SUN_PREC_LEFT == 1 && SUN_PREC_RIGHT == 2 && SUN_PREC_BOTH == 3, "preconditioning sides");
typedef struct {
  /* These four lie where SPGMR has them, since a ported program may still call its setters. */
  int basis, sides, unused_gram_schmidt, unused_restarts;
  void *product_data, *preconditioner_data;
  SUNATimesFn product;
  SUNPSetupFn setup;
  SUNPSolveFn precondition;
  N_Vector weights, residual;
  sunrealtype residual_norm;
  int starts_at_zero, iterations, flag;
  /* Whether the next solve is an integrator's. Those set the weights just before each one, and KINSOL
   * only before it initializes the solver. */
  int is_in_step;
} Content;
#define LIES_AT(own, theirs) (offsetof(Content, own) == offsetof(struct _SUNLinearSolverContent_SPGMR, theirs))
_Static_assert(LIES_AT(sides, pretype) && LIES_AT(unused_gram_schmidt, gstype) &&
               LIES_AT(unused_restarts, max_restarts), "SPGMR's settings");

/* Returns a place in FLAGS. */
int warpvec_gmres(Content* content, N_Vector x, N_Vector b, sunrealtype tolerance);

#if SUNDIALS_VERSION_MAJOR >= 7
#define SUNLS_MEM_FAIL SUN_ERR_MEM_FAIL
#define SUNLS_VECTOROP_ERR SUN_ERR_OP_FAIL
#endif
static const int FLAGS[] = {0,
                            SUNLS_CONV_FAIL,
                            SUNLS_RES_REDUCED,
                            SUNLS_ATIMES_NULL,
                            SUNLS_ATIMES_FAIL_REC,
                            SUNLS_ATIMES_FAIL_UNREC,
                            SUNLS_PSOLVE_FAIL_REC,
                            SUNLS_PSOLVE_FAIL_UNREC,
                            SUNLS_MEM_FAIL,
                            SUNLS_VECTOROP_ERR};

/* What an integrator is told. Each takes a flag that it does not know for success, and CVODE and ARKODE
 * take a reduced residual for one too, which on a stiff problem can turn into a wrong answer. */
static int for_integrator(int flag) {
  if (flag == 0 || flag == SUNLS_PSOLVE_FAIL_REC || flag == SUNLS_PSOLVE_FAIL_UNREC) return flag;
  return flag > 0 ? SUNLS_CONV_FAIL : SUNLS_GS_FAIL;
}

static Content* content(SUNLinearSolver solver) { return solver->content; }

static SUNLinearSolver_Type type(SUNLinearSolver solver) { return (void)solver, SUNLINEARSOLVER_ITERATIVE; }
static int iterations(SUNLinearSolver solver) { return content(solver)->iterations; }
static sunrealtype residual_norm(SUNLinearSolver solver) { return content(solver)->residual_norm; }
static N_Vector residual(SUNLinearSolver solver) { return content(solver)->residual; }
static sunindextype last_flag(SUNLinearSolver solver) { return content(solver)->flag; }

static int set_product(SUNLinearSolver solver, void* data, SUNATimesFn product) {
  content(solver)->product_data = data;
  content(solver)->product = product;
  return 0;
}

static int set_preconditioner(SUNLinearSolver solver, void* data, SUNPSetupFn setup, SUNPSolveFn solve) {
  content(solver)->preconditioner_data = data;
  content(solver)->setup = setup;
  content(solver)->precondition = solve;
  return 0;
}

/* The residual's weights decide convergence, and serve for the solution too. */
static int set_weights(SUNLinearSolver solver, N_Vector of_residual, N_Vector of_solution) {
  (void)of_solution;
  content(solver)->weights = of_residual;
  content(solver)->is_in_step = SUNTRUE;
  return 0;
}

static int initialize(SUNLinearSolver solver) {
  content(solver)->is_in_step = SUNFALSE;
  return 0;
}

static int set_zero_guess(SUNLinearSolver solver, sunbooleantype is_zero) {
  content(solver)->starts_at_zero = is_zero;
  return 0;
}

static int set_up(SUNLinearSolver solver, SUNMatrix matrix) {
  (void)matrix;
  Content* own = content(solver);
  const int flag = own->setup != NULL ? own->setup(own->preconditioner_data) : 0;
  return own->flag = flag == 0 ? 0 : flag > 0 ? SUNLS_PSET_FAIL_REC : SUNLS_PSET_FAIL_UNREC;
}

static int solve(SUNLinearSolver solver, SUNMatrix matrix, N_Vector x, N_Vector b, sunrealtype tolerance) {
  (void)matrix;
  Content* own = content(solver);
  own->flag = FLAGS[warpvec_gmres(own, x, b, tolerance)];
  const int flag = own->is_in_step ? for_integrator(own->flag) : own->flag;
  own->starts_at_zero = own->is_in_step = SUNFALSE;
  return flag;
}

static int destroy(SUNLinearSolver solver) {
  if (content(solver) != NULL) N_VDestroy(content(solver)->residual);
  free(solver->content);
  SUNLinSolFreeEmpty(solver);
  return 0;
}

SUNLinearSolver SUNLinSol_Warpvec(N_Vector y, int pretype, int maxl, SUNContext sunctx) {
  if (y == NULL || sunctx == NULL || pretype < SUN_PREC_NONE || pretype > SUN_PREC_BOTH) return NULL;
  SUNLinearSolver solver = SUNLinSolNewEmpty(sunctx);
  if (solver == NULL) return NULL;
  solver->ops->gettype = type;
  solver->ops->setatimes = set_product;
  solver->ops->setpreconditioner = set_preconditioner;
  solver->ops->setscalingvectors = set_weights;
  solver->ops->setzeroguess = set_zero_guess;
  solver->ops->initialize = initialize;
  solver->ops->setup = set_up;
  solver->ops->solve = solve;
  solver->ops->numiters = iterations;
  solver->ops->resnorm = residual_norm;
  solver->ops->resid = residual;
  solver->ops->lastflag = last_flag;
  solver->ops->free = destroy;

  Content* own = solver->content = malloc(sizeof(Content));
  if (own != NULL) *own = (Content){.residual = N_VClone(y), .sides = pretype, .basis = maxl};
  if (own != NULL && own->residual != NULL) return solver;
  destroy(solver);
  return NULL;
}
