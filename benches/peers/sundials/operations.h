// Every arithmetic slot of the N_Vector table, as a call on `Operands`.
#pragma once

#include "operands.h"

namespace race {

struct Operation {
  std::string name;
  /// The fewest vectors that it can read and write. It writes the first `writes` of `z`.
  int reads, writes;
  /// How many of `results` it sets.
  int results;
  void (*call)(Operands&);
};

std::vector<Operation> all_operations();

}  // namespace race
