// The interface through which the harness times C programs on SUNDIALS' vectors and on warpvec's.
// benches/src/sundials.rs declares the same.
#pragma once

#include <cstdint>

namespace race {

class Entry;

enum class Hardware : int { serial, openmp, cuda };

/// Whose vector a program uses, and how its right-hand side reaches the values.
enum class Kind : int { sundials, acquire, getter, recompiled };

/// One vector in one configuration.
struct Entrant {
  Hardware hardware;
  int threads;
  Kind kind;
  /// N_VEnableFusedOps, for SUNDIALS' vectors.
  bool fused;
  /// NVECTOR_CUDA's reductions launch no more blocks than the device holds at once.
  bool bounded;
  /// Nor do its elementwise operations.
  bool strided;
  /// CVodeSetUseIntegratorFusedKernels.
  bool cvode_kernels;
  /// GMRES uses classical Gram-Schmidt.
  bool classical;
  /// ERKStep uses its default method of order 5.
  bool fifth;
};

enum class Method : int { bdf, adams, erk, ida };
enum class Reaction : int { fisher, brusselator, gray_scott };

/// A reaction and diffusion on a periodic grid of unit spacing.
struct Problem {
  Method method;
  Reaction reaction;
  std::int64_t rows, columns;
  double diffusion, end_time, relative_tolerance, absolute_tolerance;
};

/// What the latest run did. Only warpvec counts the last three.
struct Work {
  std::int64_t steps, krylov_iterations, launches, waits, bytes_moved;
};

}  // namespace race

// A function that returns `bool` gives false if it fails, and race_error then says why.
extern "C" {
const char* race_error();

/// `initial` holds one plane for each species.
bool race_new_solve(const race::Entrant*, const race::Problem*, const double* initial,
                    std::int64_t length, race::Entry** entry);
/// `values` holds `length + 16` numbers near 1.
bool race_new_slots(const race::Entrant*, const double* values, std::int64_t length,
                    race::Entry** entry);
void race_free(race::Entry*);

/// The name of a slot of the N_Vector table; null past the last.
const char* race_slot_name(int slot);
/// Resets a solve to its start, or chooses a slot. Returns with nothing pending.
bool race_prepare(race::Entry*, int slot);
/// Solves once, or makes `calls` calls of the slot. Returns with nothing pending.
bool race_run(race::Entry*, std::int64_t calls);
/// Returns when warpvec has compiled the programs that it has seen.
bool race_wait_for_compiler(race::Entry*);

bool race_work(const race::Entry*, race::Work*);
bool race_copy_result(const race::Entry*, double* values);
/// The distance between two results in the 1-norm, relative to that of `reference`.
bool race_distance(const race::Entry*, const race::Entry* reference, double* distance);
}
