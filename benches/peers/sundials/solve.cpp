#include "solve.h"

#include <cstdio>

#include "timing.h"

namespace race {

Solve::Solve(const Arena& arena, const Contestant& contestant, const Case& task)
    : end_time_(task.solver.interval * task.problem.time_scale),
      initial_(task.initial),
      system_{arena,
              contestant,
              {task.problem.reaction, task.problem.grid(task.length), task.solver.diffusion},
              contestant.create(task.length)} {
  arena.assign(contestant, state(), initial_);
  integrator_ = task.solver.create(system_);
}

double Solve::run(Real share) {
  const Arena& arena = system_.arena;
  arena.assign(contestant(), state(), initial_);
  integrator_->restart();
  arena.finish(contestant(), state());
  system_.evaluations = 0;

  const WarpvecCounters before = contestant().counters(state());
  const double seconds = seconds_of([&] {
    integrator_->advance(share * end_time_);
    arena.finish(contestant(), state());
  });
  const WarpvecCounters after = contestant().counters(state());

  const double vector_bytes = double(N_VGetLength(state())) * sizeof(Real);
  work_ = {integrator_->steps(),
           system_.evaluations,
           integrator_->krylov_iterations(),
           long(after.launches - before.launches),
           long(after.waits - before.waits),
           (after.bytes_moved - before.bytes_moved) / vector_bytes};
  return seconds;
}

Verdict Solve::compare(const Solve& reference) const {
  // Sums in another order round differently, which can tip a decision of the step-size control.
  constexpr long step_allowance = 2;
  const double distance = system_.arena.distance(contestant(), state(), reference.state());
  const bool agrees = std::abs(work_.steps - reference.work_.steps) <= step_allowance &&
                      distance < relative_tolerance;
  if (!agrees) {
    std::printf("  DISAGREES: %s took %ld steps against %ld, and is off by %.1e\n",
                contestant().name.c_str(), work_.steps, reference.work_.steps, distance);
  }
  return {distance, agrees};
}

}  // namespace race
