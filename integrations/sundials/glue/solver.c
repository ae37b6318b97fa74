/* What src/solver needs that differs between releases and builds of SUNDIALS. */
#include <arkode/arkode_arkstep.h>
#include <cvode/cvode.h>
#include <ida/ida.h>

/* What src/solver takes for granted. */
_Static_assert(ARK_ONE_STEP == 2 && ARK_INTERP_LAGRANGE == 1 && SUN_NLS_CONV_RECVR == 902, "constants");
#define SAME_FLAG(name) (ARK_##name == CV_##name)
_Static_assert(SAME_FLAG(TOO_MUCH_ACC) && SAME_FLAG(ERR_FAILURE) && SAME_FLAG(CONV_FAILURE), "ARKODE's flags");
_Static_assert(IDA_TOO_MUCH_ACC == CV_TOO_MUCH_ACC && IDA_ERR_FAIL == CV_ERR_FAILURE &&
               IDA_CONV_FAIL == CV_CONV_FAILURE, "IDA's flags");

enum package { CVODE, ARKSTEP, IDA };

/* Defined in Rust. */
void warpvec_keep_message(const char* message);

#if SUNDIALS_VERSION_MAJOR >= 7
#define NO_COMMUNICATOR SUN_COMM_NULL
static void keep(int line, const char* function, const char* file, const char* message, SUNErrCode code,
                 void* data, SUNContext ctx) {
  (void)line, (void)function, (void)file, (void)code, (void)data, (void)ctx;
  warpvec_keep_message(message);
}
#else
#define NO_COMMUNICATOR NULL
static void keep(int code, const char* module, const char* function, char* message, void* data) {
  (void)code, (void)module, (void)function, (void)data;
  warpvec_keep_message(message);
}
#endif

SUNContext warpvec_new_context(void) {
  SUNContext ctx = NULL;
  return SUNContext_Create(NO_COMMUNICATOR, &ctx) == 0 ? ctx : NULL;
}

/* Sends the error messages of one integrator, which is alone on `ctx`, to Rust and not to stderr. */
int warpvec_capture_messages(SUNContext ctx, void* memory, enum package package) {
#if SUNDIALS_VERSION_MAJOR >= 7
  (void)memory, (void)package;
  SUNContext_ClearErrHandlers(ctx);
  return SUNContext_PushErrHandler(ctx, keep, NULL);
#else
  (void)ctx;
  return package == CVODE ? CVodeSetErrHandlerFn(memory, keep, NULL)
         : package == IDA ? IDASetErrHandlerFn(memory, keep, NULL)
                          : ARKStepSetErrHandlerFn(memory, keep, NULL);
#endif
}

/* With our weights and our nonlinear solver, this is the integrators' only reduction. */
void warpvec_set_norm(N_Vector v, sunrealtype (*norm)(N_Vector, N_Vector)) {
  v->ops->nvwrmsnorm = norm;
  v->ops->nvwrmsnormvectorarray = NULL;
}

static SUNNonlinearSolver_Type finds_roots(SUNNonlinearSolver solver) {
  (void)solver;
  return SUNNONLINEARSOLVER_ROOTFIND;
}

/* The corrector forms the equation itself, from the integrator's data. */
static int ignore_residual(SUNNonlinearSolver solver, SUNNonlinSolSysFn residual) {
  (void)solver, (void)residual;
  return 0;
}

SUNNonlinearSolver warpvec_new_corrector(
    int (*solve)(SUNNonlinearSolver, N_Vector, N_Vector, N_Vector, sunrealtype, sunbooleantype, void*),
    SUNContext ctx) {
  SUNNonlinearSolver solver = SUNNonlinSolNewEmpty(ctx);
  if (solver == NULL) return NULL;
  solver->ops->gettype = finds_roots;
  solver->ops->setsysfn = ignore_residual;
  solver->ops->solve = solve;
  return solver;
}
