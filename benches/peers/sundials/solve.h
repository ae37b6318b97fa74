// One contestant's solver for one problem, which can be run again and again.
#pragma once

#include "cases.h"

namespace race {

/// What one integration did. Only warpvec counts launches, waits and passes.
struct Work {
  long steps, evaluations, krylov_iterations, launches, waits;
  /// Reads and writes of a whole vector, not counting the right-hand side's.
  double passes;
};

struct Verdict {
  double distance;
  bool agrees;
};

/// Every run uses the same solver: NVECTOR_CUDA allocates scratch at a vector's first reduction,
/// and a new solver would charge it for that each time.
class Solve {
 public:
  Solve(const Arena&, const Contestant&, const Case&);

  /// Integrates over `share` of the interval. Returns the seconds from the solver's call, with
  /// nothing pending, until nothing is pending again.
  double run(Real share = 1);

  /// Compares the latest runs, and prints any disagreement.
  Verdict compare(const Solve& reference) const;

  const Contestant& contestant() const { return system_.contestant; }
  N_Vector state() const { return system_.y.get(); }
  /// Of the latest run.
  const Work& work() const { return work_; }

 private:
  Real end_time_;
  N_Vector initial_;
  System system_;
  std::unique_ptr<Integrator> integrator_;
  Work work_{};
};

}  // namespace race
