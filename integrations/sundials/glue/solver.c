/* What src/solver needs that differs between releases of SUNDIALS. */
#include <arkode/arkode_erkstep.h>
#include <cvode/cvode.h>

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

/* Tsitouras' 5(4) pair, which older releases lack. Its last stage is at the new state, so a step
 * ends only where the right-hand side is content. */
static int set_tsitouras_table(void* memory) {
  enum { STAGES = 7 };
  sunrealtype times[STAGES] = {0, 0.161, 0.327, 0.9, 0.9800255409045097, 1, 1};
  sunrealtype weights[STAGES][STAGES] = {
      {0},
      {0.161},
      {-0.008480655492356989, 0.335480655492357},
      {2.8971530571054935, -6.359448489975075, 4.3622954328695815},
      {5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525},
      {5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401, -0.028269050394068383},
      {0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081, 2.324710524099774}};
  sunrealtype embedded[STAGES] = {0.09468075576583945, 0.009183565540343254, 0.4877705284247616, 1.234297566930479,
                                  -2.7077123499835256, 1.866628418170587,    1.0 / 66};
  ARKodeButcherTable table =
      ARKodeButcherTable_Create(STAGES, 5, 4, times, (sunrealtype*)weights, weights[STAGES - 1], embedded);
  const int flag = ERKStepSetTable(memory, table);
  ARKodeButcherTable_Free(table);
  return flag;
}

/* Steps end on the output times, so ERKStep need not spend passes on dense output. */
static int drop_interpolant(void* memory) {
#if SUNDIALS_VERSION_MAJOR * 100 + SUNDIALS_VERSION_MINOR >= 701
  return ARKodeSetInterpolantType(memory, ARK_INTERP_NONE);
#else
  return ERKStepSetInterpolantDegree(memory, 1);
#endif
}

int warpvec_configure_erkstep(void* memory) {
  const int flag = set_tsitouras_table(memory);
  return flag != 0 ? flag : drop_interpolant(memory);
}
