// The three benchmarks. Each returns whether all contestants' results agreed.
#pragma once

#include "csv.h"
#include "options.h"

namespace race {

using Arenas = std::vector<std::unique_ptr<Arena>>;

bool race_solves(const Arenas&, const Options&);
bool race_operations(const Arenas&, const Options&);
bool count_traffic(const Arenas&, const Options&);

/// The constructors check the options, so a mistake costs neither time nor an earlier CSV file.
template <class Benchmark>
bool run_in_each(const Arenas& arenas, const Options& options, const char* csv_header) {
  std::vector<Benchmark> benchmarks;
  for (const auto& arena : arenas) benchmarks.emplace_back(*arena, options);
  Csv csv(options.csv, csv_header);
  bool agreed = true;
  for (Benchmark& benchmark : benchmarks) agreed &= benchmark.run(csv);
  for (const Benchmark& benchmark : benchmarks) benchmark.summarize();
  return agreed;
}

}  // namespace race
