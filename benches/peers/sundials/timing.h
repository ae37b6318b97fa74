// Clocks and statistics.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <vector>

namespace race {

template <class Action>
double seconds_of(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The lower one, for an even count.
inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[(samples.size() - 1) / 2];
}

inline double geometric_mean(const std::vector<double>& ratios) {
  double sum = 0;
  for (const double ratio : ratios) sum += std::log(ratio);
  return std::exp(sum / ratios.size());
}

/// The index of the least time among the peers', of which the first is one.
template <class IsPeer>
size_t fastest_peer(const std::vector<double>& seconds, IsPeer is_peer) {
  size_t best = 0;
  for (size_t i = 1; i < seconds.size(); ++i) {
    if (is_peer(i) && seconds[i] < seconds[best]) best = i;
  }
  return best;
}

struct Budget {
  size_t least_rounds;
  double seconds;
};

/// Samples `count` contestants in turn, so that drift touches all alike, for as many rounds as fit
/// the budget. Returns each one's median of `sample(index)`.
template <class Sample>
std::vector<double> interleaved_medians(size_t count, Budget budget, Sample sample) {
  std::vector<std::vector<double>> samples(count);
  double spent = 0;
  size_t rounds = 0;
  do {
    spent += seconds_of([&] {
      for (size_t turn = 0; turn < count; ++turn) {
        const size_t index = (rounds + turn) % count;
        samples[index].push_back(sample(index));
      }
    });
    ++rounds;
  } while (rounds < budget.least_rounds || spent + spent / rounds <= budget.seconds);

  std::vector<double> medians(count);
  std::transform(samples.begin(), samples.end(), medians.begin(), median);
  return medians;
}

/// Makes this many calls, waits for them, and returns the seconds per call.
using Batch = std::function<double(long calls)>;

template <class Call, class Wait>
Batch batch_of(Call call, Wait wait) {
  return [=](long calls) {
    const double seconds = seconds_of([&] {
      for (long i = 0; i < calls; ++i) call();
      wait();
    });
    return seconds / calls;
  };
}

/// Interleaved medians of batches that are long enough to hide their final wait.
inline std::vector<double> seconds_per_call(const std::vector<Batch>& batches, Budget budget) {
  constexpr double shortest_batch = 0.7e-3;
  std::vector<long> calls;
  for (const Batch& batch : batches) {
    long count = 1;
    while (batch(count) * count < shortest_batch) count *= 2;
    calls.push_back(count);
  }
  return interleaved_medians(batches.size(), budget,
                             [&](size_t index) { return batches[index](calls[index]); });
}

}  // namespace race
