// Owning handles and error checks for SUNDIALS' C interface.
#pragma once

#include <sundials/sundials_nvector.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "race.h"

#define RACE_CHECK(call) ::race::check(call, #call)

namespace race {

using Real = sunrealtype;
using Index = sunindextype;

inline void check(int flag, const char* call) {
  if (flag < 0) throw std::runtime_error(call + (" returned " + std::to_string(flag)));
}

template <class T>
T* require(T* created, const std::string& what) {
  if (!created) throw std::runtime_error("could not create " + what);
  return created;
}

template <auto destroy>
struct Destroy {
  template <class T>
  void operator()(T* object) const {
    destroy(object);
  }
};

/// Owns a SUNDIALS handle, which is a pointer type.
template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

using Vector = Owned<N_Vector, N_VDestroy>;

inline Vector clone(N_Vector original) { return Vector(require(N_VClone(original), "a clone")); }

/// The one context that all contestants share.
inline SUNContext context() {
  static const SUNContext shared = [] {
    SUNContext created = nullptr;
    RACE_CHECK(SUNContext_Create(SUN_COMM_NULL, &created));
    return created;
  }();
  return shared;
}

}  // namespace race
