// SUNDIALS' integrators behind one interface.
#pragma once

#include <vector>

#include "arena.h"

namespace race {

/// An equation and its state, on one contestant's vectors.
struct System {
  const Arena& arena;
  const Contestant& contestant;
  Equation equation;
  Vector y;
  long evaluations = 0;

  /// Writes f(state) to `out`, or the residual unless `slope` is null.
  void evaluate(N_Vector state, N_Vector slope, N_Vector out);
};

class Integrator {
 public:
  virtual ~Integrator() = default;

  /// Starts again at time 0 from the system's state, and keeps all allocations.
  virtual void restart() = 0;
  virtual void advance(Real time) = 0;
  virtual long steps() const = 0;
  virtual long krylov_iterations() const { return 0; }
};

struct Solver {
  std::string name;
  /// A stiffness that suits the method, and an interval that takes it some 30 steps. The implicit
  /// methods then need two or three Krylov iterations for each Newton iteration.
  Real diffusion, interval;
  bool is_cvode;
  std::unique_ptr<Integrator> (*create)(System&);
};

constexpr Real relative_tolerance = 1e-5;

std::vector<Solver> all_solvers();

}  // namespace race
