// warpvec's launches, waits and passes in whole solves, with its queue on and off. Nothing is
// timed.
#include <cstdio>
#include <map>

#include "benchmarks.h"
#include "solve.h"
#include "timing.h"

namespace race {
namespace {

/// Long enough for the CPU back end to queue.
constexpr Index default_size = 1 << 18;

Work work_with_queue(Solve& solve, bool on) {
  RACE_CHECK(N_VSetQueueing_Warpvec(solve.state(), on));
  solve.run();
  return solve.work();
}

class TrafficCount {
 public:
  TrafficCount(const Arena& arena, const Options& options)
      : arena_(arena),
        contestants_(line_up(arena, in_solves, options.contestants)),
        cases_(options, {default_size}, {}) {}

  bool run(Csv& csv) {
    std::printf("%-26s %-9s %5s %5s %13s %11s %13s %7s\n", arena_.name.c_str(), "queue off/on",
                "steps", "f", "launches", "waits", "passes", "saving");
    return cases_.all_agree(arena_, [&](const Case& task) { return count(task, csv); });
  }

  void summarize() const {
    for (const auto& [name, savings] : savings_) {
      std::printf("Geometric mean of the saving in passes, %s %s: %.3fx\n", arena_.name.c_str(),
                  name.c_str(), geometric_mean(savings));
    }
  }

 private:
  bool count(const Case& task, Csv& csv) {
    Solve reference(arena_, contestants_.front(), task);
    reference.run();
    bool agreed = true;
    for (const Contestant& contestant : contestants_) {
      if (contestant.is_peer()) continue;
      Solve solve(arena_, contestant, task);
      const Work off = work_with_queue(solve, false);
      agreed &= solve.compare(reference).agrees;
      const Work on = work_with_queue(solve, true);
      agreed &= solve.compare(reference).agrees;

      const double saving = off.passes / on.passes;
      savings_[contestant.name].push_back(saving);
      std::printf("%-26s %-12s %5ld %5ld %6ld/%6ld %5ld/%5ld %6.0f/%6.0f %6.3fx\n",
                  task.title().c_str(), contestant.name.c_str(), on.steps, on.evaluations,
                  off.launches, on.launches, off.waits, on.waits, off.passes, on.passes, saving);
      csv.row(arena_.name, task.problem.name, task.solver.name, task.length, contestant.name,
              on.steps, on.evaluations, off.launches, on.launches, off.waits, on.waits, off.passes,
              on.passes);
    }
    return agreed;
  }

  const Arena& arena_;
  std::vector<Contestant> contestants_;
  Cases cases_;
  std::map<std::string, std::vector<double>> savings_;
};

}  // namespace

bool count_traffic(const Arenas& arenas, const Options& options) {
  return run_in_each<TrafficCount>(
      arenas, options,
      "backend,problem,solver,n,contestant,steps,evaluations,launches_off,launches_on,"
      "waits_off,waits_on,passes_off,passes_on");
}

}  // namespace race
