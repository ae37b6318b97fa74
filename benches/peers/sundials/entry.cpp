#include "entry.h"

namespace race {
namespace {

std::unique_ptr<Arena> arena_of(const Entrant& entrant) {
  if (entrant.hardware != Hardware::cuda) return cpu_arena(entrant.threads);
#ifdef RACE_CUDA
  return cuda_arena();
#else
  throw std::runtime_error("the contestants were built without nvcc");
#endif
}

}  // namespace

Entry::Entry(const Entrant& who)
    : entrant(who), arena(arena_of(who)), contestant(arena->contestant(who)) {}

void Entry::prepare(int slot) {
  reset(slot);
  finish();
  before_ = contestant.counters(result());
}

void Entry::run(long calls) {
  start(calls);
  finish();
  after_ = contestant.counters(result());
}

void Entry::finish() const {
  if (!contestant.is_peer) RACE_CHECK(N_VSynchronize_Warpvec(result()));
  arena->wait();
}

void Entry::wait_for_compiler() const {
  if (!contestant.is_peer) RACE_CHECK(N_VWaitForCompiler_Warpvec(result()));
}

Work Entry::work() const {
  Work work{0, 0, long(after_.launches - before_.launches), long(after_.waits - before_.waits),
            long(after_.bytes_moved - before_.bytes_moved)};
  count(work);
  return work;
}

void Entry::copy_result(Real* values) const {
  arena->copy(Input(contestant.access, result()).data(), values, N_VGetLength(result()));
  arena->wait();
}

double Entry::distance(const Entry& reference) const {
  const Vector difference =
      reference.filled(Input(contestant.access, result()).data(), N_VGetLength(result()));
  N_VLinearSum(1, difference.get(), -1, reference.result(), difference.get());
  const double gap = N_VL1Norm(difference.get());
  return gap == 0 ? 0 : gap / N_VL1Norm(reference.result());
}

Vector Entry::filled(const Real* values, Index length) const {
  Vector vector(require(contestant.create(length), "a vector"));
  arena->copy(values, Output(contestant.access, vector.get()).data(), length);
  arena->wait();
  return vector;
}

}  // namespace race
