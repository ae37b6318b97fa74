// One contestant's vectors for the benchmark of single operations.
#pragma once

#include "arena.h"

namespace race {

struct Operands {
  static constexpr int inputs = 6, outputs = 4;

  /// The first contestant's, with new values.
  Operands(const Arena&, Index length);
  /// Any contestant's, with the same values as `reference`.
  Operands(const Arena&, const Contestant&, const Operands& reference);

  const Contestant& contestant;
  /// Magnitudes from 0.5 to 1.5. Only `mixed`, which is the last of `x`, has negative values.
  N_Vector x[inputs], mixed;
  /// Ones, with some zeros. As constraints it asks for no negative values.
  N_Vector mask;
  N_Vector z[outputs];
  /// Coefficients that no implementation treats specially, and room for the values of reductions.
  Real c[outputs] = {Real(0.75), Real(-1.25), Real(0.375), Real(1.5)};
  Real results[outputs] = {};

 private:
  /// `input(i)` creates `x[i]`, and last the mask.
  Operands(const Contestant&, const std::function<Vector(int)>& input);

  std::vector<Vector> owned_;
};

}  // namespace race
