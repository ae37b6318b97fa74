/* The solve as a C program writes it: SUNDIALS' own calls and loop, and acquire/release round the
 * kernel. The settings are those that the Rust solvers choose. */
#include <arkode/arkode_erkstep.h>
#include <cvode/cvode.h>
#include <math.h>
#include <nvector/nvector_warpvec.h>
#include <sunlinsol/sunlinsol_spgmr.h>

/* Mirrors `Task` in c_interface.rs. */
typedef struct {
  int is_stiff;
  double end, tolerance;
  int (*kernel)(const void* state, const double* u, double* du);
  const void* state;
} Task;

typedef struct {
  SUNContext ctx;
  N_Vector start, y;
} Program;

int warpvec_configure_erkstep(void* memory);

static int rhs(sunrealtype t, N_Vector u, N_Vector du, void* data) {
  (void)t;
  const Task* task = data;
  const double* in = N_VAcquire_Warpvec(u, WARPVEC_DEVICE, WARPVEC_READ);
  double* out = N_VAcquire_Warpvec(du, WARPVEC_DEVICE, WARPVEC_WRITE);
  const int flag = in != NULL && out != NULL ? task->kernel(task->state, in, out) : -1;
  N_VRelease_Warpvec(du);
  N_VRelease_Warpvec(u);
  return flag;
}

/* Each returns the steps taken, or -1. */
static long solve_stiff(Program* p, Task* task) {
  long steps = -1;
  sunrealtype t;
  void* memory = CVodeCreate(CV_BDF, p->ctx);
  SUNLinearSolver gmres = SUNLinSol_SPGMR(p->y, SUN_PREC_NONE, 5, p->ctx);
  if (!(CVodeInit(memory, rhs, 0, p->start) || CVodeSetUserData(memory, task) ||
        CVodeSStolerances(memory, task->tolerance, task->tolerance) ||
        CVodeSetLinearSolver(memory, gmres, NULL) || CVodeSetStopTime(memory, task->end)) &&
      CVode(memory, task->end, p->y, &t, CV_NORMAL) >= 0)
    CVodeGetNumSteps(memory, &steps);
  CVodeFree(&memory);
  SUNLinSolFree(gmres);
  return steps;
}

/* The estimate that the Rust solver makes, so that both take the same steps. */
static sunrealtype first_step(Program* p, Task* task) {
  N_Vector* scratch = N_VCloneVectorArray(3, p->y);
  N_Vector weights = scratch[0], rate = scratch[1], change = scratch[2];
  N_VScale(task->tolerance, p->start, weights);
  N_VAbs(weights, weights);
  N_VAddConst(weights, task->tolerance, weights);
  N_VInv(weights, weights);
  rhs(0, p->start, rate, task);
  const sunrealtype size = N_VWrmsNorm(p->start, weights), speed = N_VWrmsNorm(rate, weights);
  const sunrealtype longest = 0.1 * task->end, probe = fmin(0.01 * size / speed, longest);
  N_VLinearSum(1, p->start, probe, rate, p->y);
  rhs(probe, p->y, change, task);
  N_VLinearSum(-1, rate, 1, change, change);
  const sunrealtype acceleration = N_VWrmsNorm(change, weights) / probe;
  N_VDestroyVectorArray(scratch, 3);
  return fmin(fmin(pow(0.01 / fmax(speed, acceleration), 0.2), 100 * probe), longest);
}

static long solve_non_stiff(Program* p, Task* task) {
  long steps = -1;
  sunrealtype t;
  void* memory = ERKStepCreate(rhs, 0, p->start, p->ctx);
  if (!(ERKStepSetUserData(memory, task) || ERKStepSetInitStep(memory, first_step(p, task)) ||
        warpvec_configure_erkstep(memory) || ERKStepSStolerances(memory, task->tolerance, task->tolerance) ||
        ERKStepSetStopTime(memory, task->end)) &&
      ERKStepEvolve(memory, task->end, p->y, &t, ARK_NORMAL) >= 0)
    ERKStepGetNumSteps(memory, &steps);
  ERKStepFree(&memory);
  return steps;
}

long program_solve(Program* p, Task* task) {
  const long steps = task->is_stiff ? solve_stiff(p, task) : solve_non_stiff(p, task);
  return N_VSynchronize_Warpvec(p->y) ? -1 : steps;
}

int program_open(Program* p, int on_gpu, int threads, size_t len, double* start) {
  /* 0 is "no communicator" in every release. */
  if (SUNContext_Create(0, &p->ctx)) return -1;
  p->start = (on_gpu ? N_VNewCuda_Warpvec : N_VNewCpu_Warpvec)((sunindextype)len, p->ctx);
  p->y = p->start != NULL ? N_VClone(p->start) : NULL;
  return p->y == NULL || N_VSetThreads_Warpvec(p->y, threads) || N_VBufUnpack(p->start, start);
}

int program_read(Program* p, double* y) { return N_VBufPack(p->y, y); }
int program_counters(Program* p, WarpvecCounters* counters) { return N_VGetCounters_Warpvec(p->y, counters); }

void program_close(Program* p) {
  N_VDestroy(p->y);
  N_VDestroy(p->start);
  SUNContext_Free(&p->ctx);
}
