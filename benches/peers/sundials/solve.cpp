// A whole solve.
#include "entry.h"
#include "solvers.h"

namespace race {
namespace {

/// Every run uses the same solver: NVECTOR_CUDA allocates scratch at a vector's first reduction,
/// and a new solver would charge it for that each time.
class Solve final : public Entry {
 public:
  Solve(const Entrant& who, const Problem& problem, const Real* initial, Index length)
      : Entry(who),
        initial_(filled(initial, length)),
        system_{*arena, contestant, entrant, problem, clone(initial_.get())} {
    N_VScale(1, initial_.get(), system_.y.get());
    integrator_ = new_integrator(system_);
  }

 private:
  void reset(int) override {
    N_VScale(1, initial_.get(), system_.y.get());
    integrator_->restart();
  }
  void start(long) override { integrator_->advance(system_.problem.end_time); }
  N_Vector result() const override { return system_.y.get(); }
  void count(Work& work) const override {
    work.steps = integrator_->steps();
    work.krylov_iterations = integrator_->krylov_iterations();
  }

  Vector initial_;
  System system_;
  std::unique_ptr<Integrator> integrator_;
};

}  // namespace

std::unique_ptr<Entry> new_solve(const Entrant& entrant, const Problem& problem,
                                 const Real* initial, Index length) {
  return std::make_unique<Solve>(entrant, problem, initial, length);
}

}  // namespace race
