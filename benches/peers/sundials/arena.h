// A piece of hardware, and the code that all contestants on it share.
#pragma once

#include "contestant.h"
#include "equations.h"

namespace race {

class Arena {
 public:
  virtual ~Arena() = default;

  virtual Contestant contestant(const Entrant&) const = 0;
  /// Writes f(y) to `out`, or y' - f(y) unless `yp` is null.
  virtual void evaluate(const Equation&, const Real* y, const Real* yp, Real* out) const = 0;
  /// Either side may also be host memory.
  virtual void copy(const Real* from, Real* to, Index length) const = 0;
  /// Returns when all started work is done.
  virtual void wait() const = 0;
};

std::unique_ptr<Arena> cpu_arena(int threads);
std::unique_ptr<Arena> cuda_arena();

}  // namespace race
