// Results as comma-separated values.
#pragma once

#include <fstream>

#include "support.h"

namespace race {

class Csv {
 public:
  /// An empty path discards the rows.
  Csv(const std::string& path, const char* header) : path_(path) {
    if (!path.empty()) file_.open(path);
    row(header);
  }

  template <class First, class... Rest>
  void row(const First& first, const Rest&... rest) {
    if (path_.empty()) return;
    file_ << first;
    ((file_ << ',' << rest), ...);
    if (!(file_ << std::endl)) throw std::runtime_error("could not write " + path_);
  }

 private:
  std::string path_;
  std::ofstream file_;
};

}  // namespace race
