// Initial value problems. A longer vector is a larger domain with the same pattern on it, so the
// stiffness and the number of steps hardly depend on the length.
#pragma once

#include <vector>

#include "equations.h"

namespace race {

struct Problem {
  std::string name;
  Reaction reaction;
  /// Each species starts as a wave around its level.
  std::vector<Real> levels;
  /// Shortens the interval of a problem with fast reactions.
  Real time_scale;

  /// The squarest grid with `length` unknowns.
  Grid grid(Index length) const;
  std::vector<Real> initial_values(Index length) const;
};

std::vector<Problem> all_problems();

}  // namespace race
