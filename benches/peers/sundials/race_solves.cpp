// Whole solves: every contestant on every problem, solver and size.
#include <cstdio>
#include <deque>
#include <map>

#include "benchmarks.h"
#include "solve.h"
#include "timing.h"

namespace race {
namespace {

/// Steps start small, so this share of the interval already uses most of a solver's vectors.
constexpr Real warm_up_share = 1.0 / 16;

/// A warpvec contestant's speed-ups over the peer, one for each solve.
struct Speedups {
  std::vector<double> over_best, over_default;
};

class SolveRace {
 public:
  SolveRace(const Arena& arena, const Options& options)
      : arena_(arena),
        contestants_(line_up(arena, in_solves, options.contestants)),
        cases_(options, arena.defaults.solve_sizes, arena.defaults.problems),
        budget_{options.rounds, options.seconds.value_or(arena.defaults.seconds_per_solve)} {}

  bool run(Csv& csv) {
    std::printf("Against %s\n", arena_.description.c_str());
    return cases_.all_agree(arena_, [&](const Case& task) {
      std::deque<Solve> solves;
      for (const Contestant& contestant : contestants_) {
        if (contestant.cvode_kernels && !task.solver.is_cvode) continue;
        solves.emplace_back(arena_, contestant, task).run(warm_up_share);
      }
      const std::vector<double> seconds = interleaved_medians(
          solves.size(), budget_, [&](size_t index) { return solves[index].run(); });
      return report(task, solves, seconds, csv);
    });
  }

  void summarize() const {
    std::printf("\nGeometric means against %s\n%10s  %-10s %9s %12s\n", arena_.description.c_str(),
                "n", "contestant", "over best", "over default");
    for (const auto& [key, speedups] : speedups_) {
      std::printf("%10ld  %-10s %8.2fx %11.2fx\n", key.first, key.second.c_str(),
                  geometric_mean(speedups.over_best), geometric_mean(speedups.over_default));
    }
  }

 private:
  bool report(const Case& task, const std::deque<Solve>& solves, const std::vector<double>& seconds,
              Csv& csv) {
    const size_t best =
        fastest_peer(seconds, [&](size_t i) { return solves[i].contestant().is_peer(); });
    const Solve& reference = solves.front();
    std::printf("%s: %ld steps, %ld f, %ld Krylov; default %.3f ms, best %.3f ms (%s)\n",
                task.title().c_str(), reference.work().steps, reference.work().evaluations,
                reference.work().krylov_iterations, 1e3 * seconds.front(), 1e3 * seconds[best],
                solves[best].contestant().name.c_str());

    bool agreed = true;
    for (size_t i = 0; i < solves.size(); ++i) {
      const Contestant& contestant = solves[i].contestant();
      const Work& work = solves[i].work();
      const double over_best = seconds[best] / seconds[i];
      const double over_default = seconds.front() / seconds[i];
      const auto [distance, agrees] = solves[i].compare(reference);
      agreed &= agrees;
      csv.row(arena_.name, task.problem.name, task.solver.name, task.length, contestant.side_name(),
              contestant.name, seconds[i], over_best, over_default, work.steps, work.evaluations,
              work.krylov_iterations, work.launches, work.waits, work.passes, distance);
      if (!contestant.is_peer()) {
        std::printf(
            "  %-9s %9.3f ms %5.2fx best %5.2fx default %5ld launches %4ld waits %5.0f passes; "
            "%ld steps, %ld f, off by %.0e\n",
            contestant.name.c_str(), 1e3 * seconds[i], over_best, over_default, work.launches,
            work.waits, work.passes, work.steps, work.evaluations, distance);
        Speedups& speedups = speedups_[{task.length, contestant.name}];
        speedups.over_best.push_back(over_best);
        speedups.over_default.push_back(over_default);
      }
    }
    return agreed;
  }

  const Arena& arena_;
  std::vector<Contestant> contestants_;
  Cases cases_;
  Budget budget_;
  std::map<std::pair<long, std::string>, Speedups> speedups_;
};

}  // namespace

bool race_solves(const Arenas& arenas, const Options& options) {
  return run_in_each<SolveRace>(
      arenas, options,
      "backend,problem,solver,n,side,contestant,seconds,over_best,over_default,"
      "steps,evaluations,krylov_iterations,launches,waits,passes,distance");
}

}  // namespace race
