/* What src/solver needs that differs between releases of SUNDIALS. */
#include <arkode/arkode_erkstep.h>
#include <cvode/cvode.h>

#if SUNDIALS_VERSION_MAJOR * 100 + SUNDIALS_VERSION_MINOR >= 701
#define HAS_NO_INTERPOLANT
#endif

/* What src/solver takes for granted. */
_Static_assert(SUN_PREC_NONE == 0 && SUN_PREC_RIGHT == 2, "preconditioning sides");
_Static_assert(ARK_ONE_STEP == CV_ONE_STEP && ARK_TOO_MUCH_ACC == CV_TOO_MUCH_ACC &&
               ARK_ERR_FAILURE == CV_ERR_FAILURE && ARK_RHSFUNC_FAIL == CV_RHSFUNC_FAIL &&
               ARK_UNREC_RHSFUNC_ERR == CV_UNREC_RHSFUNC_ERR && ARK_ILL_INPUT == CV_ILL_INPUT, "flags");

/* Defined in Rust. */
void warpvec_keep_message(void* sink, const char* message);

#if SUNDIALS_VERSION_MAJOR >= 7
static void keep(int line, const char* function, const char* file, const char* message, SUNErrCode code,
                 void* sink, SUNContext ctx) {
  (void)line, (void)function, (void)file, (void)code, (void)ctx;
  warpvec_keep_message(sink, message);
}
#else
static void keep(int code, const char* module, const char* function, char* message, void* sink) {
  (void)code, (void)module, (void)function;
  warpvec_keep_message(sink, message);
}
#endif

/* Sends the error messages of one integrator, which is alone on `ctx`, to `sink` and not to stderr. */
int warpvec_capture_messages(SUNContext ctx, void* memory, int is_cvode, void* sink) {
#if SUNDIALS_VERSION_MAJOR >= 7
  (void)memory, (void)is_cvode;
  SUNContext_ClearErrHandlers(ctx);
  return SUNContext_PushErrHandler(ctx, keep, sink);
#else
  (void)ctx;
  return is_cvode ? CVodeSetErrHandlerFn(memory, keep, sink) : ERKStepSetErrHandlerFn(memory, keep, sink);
#endif
}

/* Steps end on the output times, so ERKStep need not spend passes on dense output. */
int warpvec_drop_interpolant(void* memory) {
#ifdef HAS_NO_INTERPOLANT
  return ARKodeSetInterpolantType(memory, ARK_INTERP_NONE);
#else
  return ERKStepSetInterpolantDegree(memory, 1);
#endif
}
