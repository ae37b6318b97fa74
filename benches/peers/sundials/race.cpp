// Keeps exceptions from crossing the C interface.
#include "entry.h"

using namespace race;

namespace {

std::string last_error;

template <class Action>
bool attempt(Action action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    last_error = error.what();
    return false;
  }
}

}  // namespace

const char* race_error() { return last_error.c_str(); }

bool race_new_solve(const Entrant* entrant, const Problem* problem, const double* initial,
                    std::int64_t length, Entry** entry) {
  return attempt([&] { *entry = new_solve(*entrant, *problem, initial, length).release(); });
}

bool race_new_slots(const Entrant* entrant, const double* values, std::int64_t length,
                    Entry** entry) {
  return attempt([&] { *entry = new_slots(*entrant, values, length).release(); });
}

void race_free(Entry* entry) { delete entry; }

const char* race_slot_name(int slot) { return slot_name(slot); }

bool race_prepare(Entry* entry, int slot) {
  return attempt([&] { entry->prepare(slot); });
}

bool race_run(Entry* entry, std::int64_t calls) {
  return attempt([&] { entry->run(calls); });
}

bool race_wait_for_compiler(Entry* entry) {
  return attempt([&] { entry->wait_for_compiler(); });
}

bool race_work(const Entry* entry, Work* work) {
  return attempt([&] { *work = entry->work(); });
}

bool race_copy_result(const Entry* entry, double* values) {
  return attempt([&] { entry->copy_result(values); });
}

bool race_distance(const Entry* entry, const Entry* reference, double* distance) {
  return attempt([&] { *distance = entry->distance(*reference); });
}
