#include "problems.h"

#include <algorithm>
#include <cmath>

namespace race {
namespace {

/// A periodic profile that repeats about every 32 points. It has many harmonics:
/// GMRES would be done with a plain sine in one iteration.
std::vector<Real> wave(Index points, double phase) {
  const double periods = std::max(1.0, std::round(points / 32.0));
  std::vector<Real> profile(points);
  for (Index i = 0; i < points; ++i) {
    profile[i] = Real(std::tanh(std::sin(2 * M_PI * periods * i / points + phase)));
  }
  return profile;
}

}  // namespace

std::vector<Problem> all_problems() {
  return {
      {"fisher", Reaction::fisher, {0.3}, 1},
      {"brusselator", Reaction::brusselator, {1, 2}, 0.6},
  };
}

Grid Problem::grid(Index length) const {
  const Index species = Index(levels.size());
  if (length % species != 0) {
    throw std::runtime_error(name + " needs sizes that are multiples of " +
                             std::to_string(species));
  }
  const Index cells = length / species;
  Index height = Index(std::sqrt(double(cells)));
  while (cells % height != 0) --height;
  return {cells / height, height};
}

std::vector<Real> Problem::initial_values(Index length) const {
  const Grid shape = grid(length);
  std::vector<Real> values;
  values.reserve(length);
  for (const Real level : levels) {
    const std::vector<Real> across = wave(shape.width, level);
    for (const Real down : wave(shape.height, 2 * level)) {
      for (const Real along : across) values.push_back(level * (1 + down * along / 2));
    }
  }
  return values;
}

}  // namespace race
