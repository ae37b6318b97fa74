// One contestant's part in one comparison, which can be run again and again.
#pragma once

#include "arena.h"

namespace race {

class Entry {
 public:
  explicit Entry(const Entrant&);
  virtual ~Entry() = default;

  /// The untimed and the timed part of a turn. Both return with nothing pending.
  void prepare(int slot);
  void run(long calls);

  void wait_for_compiler() const;
  Work work() const;
  void copy_result(Real* values) const;
  double distance(const Entry& reference) const;

 protected:
  virtual void reset(int slot) = 0;
  virtual void start(long calls) = 0;
  virtual N_Vector result() const = 0;
  /// Fills in the solver's counts.
  virtual void count(Work&) const {}

  /// One of the contestant's vectors, with these host or device values.
  Vector filled(const Real* values, Index length) const;

  const Entrant entrant;
  const std::unique_ptr<Arena> arena;
  const Contestant contestant;

 private:
  void finish() const;

  /// All warpvec contestants share their counters, so each turn reads them at both ends.
  WarpvecCounters before_{}, after_{};
};

std::unique_ptr<Entry> new_solve(const Entrant&, const Problem&, const Real* initial, Index length);
std::unique_ptr<Entry> new_slots(const Entrant&, const Real* values, Index length);
const char* slot_name(int slot);

}  // namespace race
