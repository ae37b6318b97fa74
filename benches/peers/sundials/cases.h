// The combinations of size, problem and solver that the command line selects.
#pragma once

#include "options.h"
#include "problems.h"
#include "solvers.h"

namespace race {

struct Case {
  const Problem& problem;
  const Solver& solver;
  Index length;
  /// A reference vector of the arena.
  N_Vector initial;

  std::string title() const {
    return problem.name + " " + solver.name + " n=" + std::to_string(length);
  }
};

class Cases {
 public:
  /// Refuses a bad selection before anything runs.
  Cases(const Options& options, const std::vector<Index>& default_sizes,
        const Names& default_problems)
      : sizes_(or_default(options.sizes, default_sizes)),
        problems_(pick(all_problems(), or_default(options.problems, default_problems))),
        solvers_(pick(all_solvers(), options.solvers)) {
    if (!std::is_same_v<Real, double>) throw std::runtime_error("solves need double precision");
    for (const Problem& problem : problems_) {
      for (const Index length : sizes_) problem.grid(length);
    }
  }

  /// Runs every case, and returns whether `agrees` held for each.
  bool all_agree(const Arena& arena, const std::function<bool(const Case&)>& agrees) const {
    bool agreed = true;
    for (const Index length : sizes_) {
      for (const Problem& problem : problems_) {
        const Vector initial = arena.reference(problem.initial_values(length).data(), length);
        for (const Solver& solver : solvers_) {
          agreed &= agrees({problem, solver, length, initial.get()});
        }
      }
    }
    return agreed;
  }

 private:
  std::vector<Index> sizes_;
  std::vector<Problem> problems_;
  std::vector<Solver> solvers_;
};

}  // namespace race
