// SUNDIALS' integrators behind one interface.
#pragma once

#include "arena.h"

namespace race {

/// An equation and its state, on one contestant's vectors.
struct System {
  const Arena& arena;
  const Contestant& contestant;
  const Entrant& entrant;
  Problem problem;
  Vector y;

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

std::unique_ptr<Integrator> new_integrator(System&);

}  // namespace race
