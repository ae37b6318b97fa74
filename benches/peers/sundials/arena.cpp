#include "arena.h"

namespace race {

void Arena::finish(const Contestant& owner, N_Vector vector) const {
  if (!owner.is_peer()) RACE_CHECK(N_VSynchronize_Warpvec(vector));
  wait();
}

Vector Arena::reference(const Real* values, Index length) const {
  const Contestant& peer = contestants.front();
  Vector vector = peer.create(length);
  copy(values, Output(peer.access, vector.get()).data(), length);
  wait();
  return vector;
}

void Arena::assign(const Contestant& owner, N_Vector to, N_Vector reference) const {
  transfer(contestants.front(), reference, owner, to);
}

double Arena::distance(const Contestant& owner, N_Vector vector, N_Vector reference) const {
  const Vector difference = clone(reference);
  transfer(owner, vector, contestants.front(), difference.get());
  N_VLinearSum(1, difference.get(), -1, reference, difference.get());
  const double gap = N_VL1Norm(difference.get());
  return gap == 0 ? 0 : gap / N_VL1Norm(reference);
}

void Arena::transfer(const Contestant& source, N_Vector from, const Contestant& target,
                     N_Vector to) const {
  const Input input(source.access, from);
  const Output output(target.access, to);
  copy(input.data(), output.data(), N_VGetLength(from));
}

}  // namespace race
