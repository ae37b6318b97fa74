#include "solvers.h"

#include <arkode/arkode_erkstep.h>
#include <cvode/cvode.h>
#include <ida/ida.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

#include <cstdio>

namespace race {

void System::evaluate(N_Vector state, N_Vector slope, N_Vector out) {
  const Input state_values(contestant.access, state), slope_values(contestant.access, slope);
  const Output out_values(contestant.access, out);
  const Equation equation{problem.reaction, {problem.columns, problem.rows}, problem.diffusion};
  arena.evaluate(equation, state_values.data(), slope_values.data(), out_values.data());
}

namespace {

int residual(Real, N_Vector y, N_Vector yp, N_Vector out, void* system) {
  try {
    static_cast<System*>(system)->evaluate(y, yp, out);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return -1;
  }
}

int right_hand_side(Real time, N_Vector y, N_Vector out, void* system) {
  return residual(time, y, nullptr, out, system);
}

template <void (*free_memory)(void**)>
void free_by_address(void* memory) {
  free_memory(&memory);
}

template <void (*free_memory)(void**)>
using Memory = Owned<void*, free_by_address<free_memory>>;
using LinearSolver = Owned<SUNLinearSolver, SUNLinSolFree>;

LinearSolver gmres(const System& system) {
  LinearSolver solver(
      require(SUNLinSol_SPGMR(system.y.get(), SUN_PREC_NONE, 0, context()), "SPGMR"));
  if (system.entrant.classical) {
    RACE_CHECK(SUNLinSol_SPGMRSetGSType(solver.get(), SUN_CLASSICAL_GS));
  }
  return solver;
}

void set_tolerances(int (*set)(void*, Real, Real), void* memory, const Problem& problem) {
  RACE_CHECK(set(memory, problem.relative_tolerance, problem.absolute_tolerance));
}

long statistic(int (*get)(void*, long*), void* memory) {
  long value = 0;
  RACE_CHECK(get(memory, &value));
  return value;
}

template <int method>
class Cvode final : public Integrator {
 public:
  explicit Cvode(System& system)
      : y_(system.y.get()), memory_(require(CVodeCreate(method, context()), "CVODE")) {
    void* cvode = memory_.get();
    RACE_CHECK(CVodeInit(cvode, right_hand_side, 0, y_));
    RACE_CHECK(CVodeSetUserData(cvode, &system));
    set_tolerances(CVodeSStolerances, cvode, system.problem);
    if (method == CV_BDF) {
      linear_ = gmres(system);
      RACE_CHECK(CVodeSetLinearSolver(cvode, linear_.get(), nullptr));
    } else {
      nonlinear_.reset(require(SUNNonlinSol_FixedPoint(y_, 0, context()), "fixed point"));
      RACE_CHECK(CVodeSetNonlinearSolver(cvode, nonlinear_.get()));
    }
    if (system.entrant.cvode_kernels) {
      RACE_CHECK(CVodeSetUseIntegratorFusedKernels(cvode, SUNTRUE));
    }
  }

  void restart() override { RACE_CHECK(CVodeReInit(memory_.get(), 0, y_)); }
  void advance(Real time) override { RACE_CHECK(CVode(memory_.get(), time, y_, &time, CV_NORMAL)); }
  long steps() const override { return statistic(CVodeGetNumSteps, memory_.get()); }
  long krylov_iterations() const override {
    return linear_ ? statistic(CVodeGetNumLinIters, memory_.get()) : 0;
  }

 private:
  N_Vector y_;
  LinearSolver linear_;
  Owned<SUNNonlinearSolver, SUNNonlinSolFree> nonlinear_;
  Memory<CVodeFree> memory_;
};

class Erk final : public Integrator {
 public:
  explicit Erk(System& system)
      : y_(system.y.get()),
        memory_(require(ERKStepCreate(right_hand_side, 0, y_, context()), "ERKStep")) {
    RACE_CHECK(ARKodeSetUserData(memory_.get(), &system));
    set_tolerances(ARKodeSStolerances, memory_.get(), system.problem);
    if (system.entrant.fifth) RACE_CHECK(ARKodeSetOrder(memory_.get(), 5));
  }

  void restart() override { RACE_CHECK(ERKStepReInit(memory_.get(), right_hand_side, 0, y_)); }
  void advance(Real time) override {
    RACE_CHECK(ARKodeEvolve(memory_.get(), time, y_, &time, ARK_NORMAL));
  }
  long steps() const override { return statistic(ARKodeGetNumSteps, memory_.get()); }

 private:
  N_Vector y_;
  Memory<ARKodeFree> memory_;
};

class Ida final : public Integrator {
 public:
  explicit Ida(System& system)
      : system_(system),
        y_(system.y.get()),
        yp_(clone(y_)),
        linear_(gmres(system)),
        memory_(require(IDACreate(context()), "IDA")) {
    void* ida = memory_.get();
    RACE_CHECK(IDAInit(ida, residual, 0, y_, consistent_slope()));
    RACE_CHECK(IDASetUserData(ida, &system));
    set_tolerances(IDASStolerances, ida, system.problem);
    RACE_CHECK(IDASetLinearSolver(ida, linear_.get(), nullptr));
  }

  void restart() override { RACE_CHECK(IDAReInit(memory_.get(), 0, y_, consistent_slope())); }
  void advance(Real time) override {
    RACE_CHECK(IDASolve(memory_.get(), time, &time, y_, yp_.get(), IDA_NORMAL));
  }
  long steps() const override { return statistic(IDAGetNumSteps, memory_.get()); }
  long krylov_iterations() const override { return statistic(IDAGetNumLinIters, memory_.get()); }

 private:
  N_Vector consistent_slope() {
    system_.evaluate(y_, nullptr, yp_.get());
    return yp_.get();
  }

  System& system_;
  N_Vector y_;
  Vector yp_;
  LinearSolver linear_;
  Memory<IDAFree> memory_;
};

}  // namespace

std::unique_ptr<Integrator> new_integrator(System& system) {
  switch (system.problem.method) {
    case Method::bdf:
      return std::make_unique<Cvode<CV_BDF>>(system);
    case Method::adams:
      return std::make_unique<Cvode<CV_ADAMS>>(system);
    case Method::erk:
      return std::make_unique<Erk>(system);
    default:
      return std::make_unique<Ida>(system);
  }
}

}  // namespace race
