// A piece of hardware, the contestants that run on it, and the code that they share.
#pragma once

#include <vector>

#include "contestant.h"
#include "equations.h"

namespace race {

/// What runs where the command line says nothing.
struct Defaults {
  std::vector<Index> solve_sizes, operation_sizes;
  /// Empty for all of them.
  std::vector<std::string> problems;
  double seconds_per_solve;
};

class Arena {
 public:
  virtual ~Arena() = default;

  std::string name, description;
  Defaults defaults;
  /// The first is the peer as it comes, whose results the others must match.
  std::vector<Contestant> contestants;

  /// Writes f(y) to `out`, or y' - f(y) unless `yp` is null.
  virtual void evaluate(const Equation&, const Real* y, const Real* yp, Real* out) const = 0;
  /// `from` may also be host memory.
  virtual void copy(const Real* from, Real* to, Index length) const = 0;
  /// Returns when all started work is done.
  virtual void wait() const = 0;

  /// Returns when all work is done, the queued work included.
  void finish(const Contestant& owner, N_Vector vector) const;
  /// A vector of the first contestant's that holds these host values.
  Vector reference(const Real* values, Index length) const;
  void assign(const Contestant& owner, N_Vector to, N_Vector reference) const;
  /// The distance from `reference` in the 1-norm, relative to its norm; NaN if either has one.
  double distance(const Contestant& owner, N_Vector vector, N_Vector reference) const;

 private:
  void transfer(const Contestant& source, N_Vector from, const Contestant& target,
                N_Vector to) const;
};

std::unique_ptr<Arena> serial_arena();
std::unique_ptr<Arena> openmp_arena(int threads);
std::unique_ptr<Arena> cuda_arena();

}  // namespace race
