// One vector implementation in one configuration.
#pragma once

#include <nvector/nvector_warpvec.h>

#include <functional>

#include "support.h"

namespace race {

/// How a program reaches a vector's values.
struct Access {
  Real* (*read)(N_Vector);
  Real* (*write)(N_Vector);
  void (*release)(N_Vector);
};

/// A pointer getter, as programs written for SUNDIALS' own vectors use.
inline Access getter(Real* (*get)(N_Vector)) {
  return {get, get, [](N_Vector) {}};
}

template <WarpvecLocation where>
Access acquire_release() {
  return {[](N_Vector v) { return N_VAcquire_Warpvec(v, where, WARPVEC_READ); },
          [](N_Vector v) { return N_VAcquire_Warpvec(v, where, WARPVEC_WRITE); },
          [](N_Vector v) { N_VRelease_Warpvec(v); }};
}

/// A vector's values, for the length of a scope. A null vector gives a null pointer.
template <class T>
class Values {
 public:
  Values(const Access& access, N_Vector vector) : access_(access), vector_(vector) {
    const auto take = std::is_const_v<T> ? access.read : access.write;
    if (vector) data_ = require(take(vector), "a pointer to a vector's values");
  }
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values() {
    if (vector_) access_.release(vector_);
  }

  T* data() const { return data_; }

 private:
  const Access& access_;
  N_Vector vector_;
  T* data_ = nullptr;
};

using Input = Values<const Real>;
using Output = Values<Real>;

struct Contestant {
  bool is_peer;
  std::function<N_Vector(Index length)> create;
  Access access;

  /// Starts the queued work.
  void flush(N_Vector vector) const {
    if (!is_peer) RACE_CHECK(N_VFlush_Warpvec(vector));
  }

  /// All zeros for a peer.
  WarpvecCounters counters(N_Vector vector) const {
    WarpvecCounters counters{};
    if (!is_peer) RACE_CHECK(N_VGetCounters_Warpvec(vector, &counters));
    return counters;
  }
};

}  // namespace race
