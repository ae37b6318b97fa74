#include "operands.h"

#include <cstdint>

namespace race {
namespace {

/// Multiples of the golden ratio, modulo 1, spread evenly and do not repeat.
Real scattered(std::uint64_t position) {
  return Real(double((position * 0x9e3779b97f4a7c15u) >> 11) * 0x1p-53);
}

Real input_value(int input, Index position) {
  if (input == Operands::inputs) return position % 8 == 7 ? 0 : 1;
  const Real magnitude = Real(0.5) + scattered(std::uint64_t(position + 1) * (input + 1));
  return input == Operands::inputs - 1 && position % 4 == 1 ? -magnitude : magnitude;
}

std::function<Vector(int)> new_inputs(const Arena& arena, Index length) {
  const std::shared_ptr<Real[]> values(new Real[length]);
  return [&arena, length, values](int input) {
#pragma omp parallel for
    for (Index i = 0; i < length; ++i) values[i] = input_value(input, i);
    return arena.reference(values.get(), length);
  };
}

}  // namespace

Operands::Operands(const Arena& arena, Index length)
    : Operands(arena.contestants.front(), new_inputs(arena, length)) {}

Operands::Operands(const Arena& arena, const Contestant& owner, const Operands& reference)
    : Operands(owner, [&](int input) {
        N_Vector original = reference.owned_[input].get();
        Vector copy = owner.create(N_VGetLength(original));
        arena.assign(owner, copy.get(), original);
        return copy;
      }) {}

Operands::Operands(const Contestant& owner, const std::function<Vector(int)>& input)
    : contestant(owner) {
  for (int i = 0; i < inputs; ++i) x[i] = owned_.emplace_back(input(i)).get();
  mixed = x[inputs - 1];
  mask = owned_.emplace_back(input(inputs)).get();
  for (N_Vector& output : z) {
    output = owned_.emplace_back(clone(mask)).get();
    N_VConst(1, output);
  }
}

}  // namespace race
