// What the command line asks for. An empty list means the default selection.
#pragma once

#include <algorithm>
#include <optional>

#include "arena.h"

namespace race {

using Names = std::vector<std::string>;

struct Options {
  std::vector<Index> sizes;
  Names contestants, problems, solvers, operations;
  std::optional<double> seconds;
  size_t rounds = 1;
  std::string csv;
};

template <class T>
std::vector<T> or_default(const std::vector<T>& given, const std::vector<T>& fallback) {
  return given.empty() ? fallback : given;
}

/// Keeps the items that are named, or all of them if none is.
template <class Item>
std::vector<Item> pick(const std::vector<Item>& items, const Names& names) {
  Names known;
  std::vector<Item> picked;
  for (const Item& item : items) {
    known.push_back(item.name);
    if (names.empty() || std::count(names.begin(), names.end(), item.name)) {
      picked.push_back(item);
    }
  }
  for (const std::string& name : names) {
    if (std::count(known.begin(), known.end(), name)) continue;
    std::string message = name + " is not one of:";
    for (const std::string& choice : known) message += " " + choice;
    throw std::runtime_error(message);
  }
  return picked;
}

/// The contestants in an event. The arena's first always runs, and the peers come before warpvec.
inline std::vector<Contestant> line_up(const Arena& arena, Events event, Names names) {
  if (names.empty()) {
    for (const Contestant& contestant : arena.contestants) {
      if (contestant.events & event) names.push_back(contestant.name);
    }
  }
  names.push_back(arena.contestants.front().name);
  return pick(arena.contestants, names);
}

}  // namespace race
