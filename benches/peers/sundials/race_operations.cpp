// Single operations: every call is launched on its own, so the queue has nothing to fuse.
#include <cstdio>
#include <deque>
#include <limits>

#include "benchmarks.h"
#include "operations.h"
#include "timing.h"

namespace race {
namespace {

constexpr double default_seconds = 0.025;
constexpr size_t least_rounds = 3, gaps_listed = 12;

/// NVECTOR_CUDA's multi-reductions use one block for each vector. On long vectors they cannot be
/// the peer's best, and would take most of the run, so a first call this far behind is the last.
constexpr double hopeless_factor = 10, hopeless_seconds = 0.02;

struct Row {
  std::string operation;
  long length;
  double seconds, peer_seconds;
  std::string peer;
  double gigabytes_per_second, share_of_copy;

  double speedup() const { return peer_seconds / seconds; }

  static void print_header() {
    std::printf("%-28s %9s %10s %10s %8s %6s %7s  %s\n", "operation", "n", "warpvec us", "peer us",
                "speed-up", "GB/s", "of copy", "peer's best");
  }
  void print() const {
    std::printf("%-28s %9ld %10.3f %10.3f %7.2fx %6.0f %6.0f%%  %s\n", operation.c_str(), length,
                1e6 * seconds, 1e6 * peer_seconds, speedup(), gigabytes_per_second,
                100 * share_of_copy, peer.c_str());
  }
};

class OperationRace {
 public:
  OperationRace(const Arena& arena, const Options& options)
      : arena_(arena),
        contestants_(line_up(arena, in_operations, options.contestants)),
        operations_(pick(all_operations(), options.operations)),
        sizes_(or_default(options.sizes, arena.defaults.operation_sizes)),
        budget_{std::max(options.rounds, least_rounds), options.seconds.value_or(default_seconds)} {
  }

  bool run(Csv& csv) {
    bool agreed = true;
    for (const Index length : sizes_) {
      std::deque<Operands> field;
      const Operands& reference = field.emplace_back(arena_, length);
      for (size_t i = 1; i < contestants_.size(); ++i) {
        field.emplace_back(arena_, contestants_[i], reference);
      }
      const double copy_rate = copy_gigabytes_per_second(reference);
      std::printf("\nAgainst %s, f%zu; a copy moves %.0f GB/s\n", arena_.description.c_str(),
                  8 * sizeof(Real), copy_rate);
      Row::print_header();
      for (const Operation& operation : operations_) {
        const std::vector<Operands*> entrants = warm_up(operation, field);
        for (const Operands* entrant : entrants) {
          if (!entrant->contestant.is_peer()) agreed &= agrees(operation, *entrant, reference);
        }
        measure(operation, entrants, copy_rate, csv);
      }
    }
    return agreed;
  }

  void summarize() const {
    const long longest = *std::max_element(sizes_.begin(), sizes_.end());
    list_lowest("share of copy bandwidth", [=](const Row& row) {
      return std::pair(row.length == longest, row.share_of_copy);
    });
    list_lowest("speed-up", [](const Row& row) { return std::pair(true, row.speedup()); });
  }

 private:
  /// Whether a call leaves its work on the queue.
  static bool is_deferred(const Operation& operation, Operands& operands) {
    const auto launches = [&] { return operands.contestant.counters(operands.z[0]).launches; };
    operation.call(operands);
    const auto before_flush = launches();
    operands.contestant.flush(operands.z[0]);
    return launches() != before_flush;
  }

  Batch batch(const Operation& operation, Operands& operands, bool flush_each) const {
    return batch_of(
        [&operation, &operands, flush_each] {
          operation.call(operands);
          if (flush_each) operands.contestant.flush(operands.z[0]);
        },
        [this, &operands] { arena_.finish(operands.contestant, operands.z[0]); });
  }

  double copy_gigabytes_per_second(const Operands& reference) const {
    const Index length = N_VGetLength(reference.mask);
    const Input from(reference.contestant.access, reference.x[0]);
    const Output to(reference.contestant.access, reference.z[0]);
    const Batch copies =
        batch_of([&] { arena_.copy(from.data(), to.data(), length); }, [&] { arena_.wait(); });
    return gigabytes(2, length) / seconds_per_call({copies}, budget_).front();
  }

  static double gigabytes(int passes, Index length) {
    return 1e-9 * passes * length * sizeof(Real);
  }

  /// Makes one call for each contestant, from the same state. Returns those worth timing.
  std::vector<Operands*> warm_up(const Operation& operation, std::deque<Operands>& field) const {
    std::vector<Operands*> entrants;
    double fastest = std::numeric_limits<double>::infinity();
    for (Operands& operands : field) {
      RACE_CHECK(N_VConstVectorArray(std::max(operation.writes, 1), 2, operands.z));
      arena_.finish(operands.contestant, operands.z[0]);
      const double seconds = batch(operation, operands, false)(1);
      const bool hopeless = seconds > std::max(hopeless_seconds, hopeless_factor * fastest);
      if (!hopeless || !operands.contestant.is_peer()) entrants.push_back(&operands);
      fastest = std::min(fastest, seconds);
    }
    return entrants;
  }

  bool agrees(const Operation& operation, const Operands& ours, const Operands& reference) const {
    // The serial vector adds from left to right, so its error may grow with the length.
    const double rounding = 16 * std::numeric_limits<Real>::epsilon();
    const double summation = rounding * (1 + N_VGetLength(ours.mask) / 32.0);
    bool same = true;
    for (int i = 0; i < operation.writes; ++i) {
      same &= arena_.distance(ours.contestant, ours.z[i], reference.z[i]) <= rounding;
    }
    for (int i = 0; i < operation.results; ++i) {
      const double expected = reference.results[i];
      same &= std::abs(ours.results[i] - expected) <= std::min(summation, 0.1) * std::abs(expected);
    }
    if (!same) std::printf("DISAGREES: %s\n", operation.name.c_str());
    return same;
  }

  void measure(const Operation& operation, const std::vector<Operands*>& entrants, double copy_rate,
               Csv& csv) {
    std::vector<Batch> batches;
    for (Operands* operands : entrants) {
      batches.push_back(batch(operation, *operands, is_deferred(operation, *operands)));
    }
    const std::vector<double> seconds = seconds_per_call(batches, budget_);
    const size_t best =
        fastest_peer(seconds, [&](size_t i) { return entrants[i]->contestant.is_peer(); });

    const Index length = N_VGetLength(entrants.front()->mask);
    for (size_t i = 0; i < entrants.size(); ++i) {
      const Contestant& contestant = entrants[i]->contestant;
      const double rate = gigabytes(operation.reads + operation.writes, length) / seconds[i];
      const Row row{
          operation.name,  length, seconds[i], seconds[best], entrants[best]->contestant.name, rate,
          rate / copy_rate};
      csv.row(arena_.name, 8 * sizeof(Real), operation.name, length, contestant.side_name(),
              contestant.name, row.seconds, row.speedup(), rate, row.share_of_copy);
      if (!contestant.is_peer()) rows_.emplace_back(row).print();
    }
  }

  /// `rank(row)` gives whether the row counts, and its figure.
  template <class Rank>
  void list_lowest(const char* what, Rank rank) const {
    std::vector<Row> rows;
    std::copy_if(rows_.begin(), rows_.end(), std::back_inserter(rows),
                 [&](const Row& row) { return rank(row).first; });
    std::sort(rows.begin(), rows.end(),
              [&](const Row& a, const Row& b) { return rank(a) < rank(b); });
    rows.resize(std::min(rows.size(), gaps_listed));
    std::printf("\nLowest %s against %s\n", what, arena_.description.c_str());
    Row::print_header();
    for (const Row& row : rows) row.print();
  }

  const Arena& arena_;
  std::vector<Contestant> contestants_;
  std::vector<Operation> operations_;
  std::vector<Index> sizes_;
  Budget budget_;
  std::vector<Row> rows_;
};

}  // namespace

bool race_operations(const Arenas& arenas, const Options& options) {
  return run_in_each<OperationRace>(arenas, options,
                                    "backend,bits,operation,n,side,contestant,seconds,over_best,"
                                    "gigabytes_per_second,share_of_copy");
}

}  // namespace race
