// Races warpvec against SUNDIALS' own vectors, in one process.
#include <omp.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "benchmarks.h"

namespace race {
namespace {

struct Backend {
  std::string name;
  std::unique_ptr<Arena> (*open)(int threads);
};

const std::vector<Backend> backends = {
#ifdef RACE_CUDA
    {"cuda", [](int) { return cuda_arena(); }},
#endif
    {"serial", [](int) { return serial_arena(); }},
    {"openmp", openmp_arena},
};

Names default_backends() {
  return backends.front().name == "cuda" ? Names{"cuda"} : Names{"serial", "openmp"};
}

template <class T>
CLI::Option* add_list(CLI::App* command, const char* flag, std::vector<T>& items,
                      const char* help) {
  return command->add_option(flag, items, help)->delimiter(',');
}

int run(int argc, char** argv) {
  Options options;
  Names chosen = default_backends();
  int threads = omp_get_max_threads();

  CLI::App app("Races warpvec against SUNDIALS' own vectors. Fails if their results disagree.");
  app.require_subcommand(1);
  CLI::App* solves = app.add_subcommand("solves", "Time whole solves");
  CLI::App* operations = app.add_subcommand("operations", "Time each N_V* operation on its own");
  CLI::App* traffic = app.add_subcommand("traffic", "Count launches and passes, queue on and off");
  for (CLI::App* command : {solves, operations, traffic}) {
    add_list(command, "--backends", chosen, "Any of cuda, serial, openmp")->capture_default_str();
    add_list(command, "--sizes", options.sizes, "Vector lengths; 4k is 2^12 and 16M is 2^24")
        ->transform(CLI::AsSizeValue(false).description(""))
        ->check(CLI::Range(Index(1), Index(1) << 32).description(""));
    add_list(command, "--contestants", options.contestants, "Besides the peer's default");
    command->add_option("--threads", threads, "For the openmp back end")
        ->check(CLI::Range(1, 4096))
        ->capture_default_str();
    command->add_option("--csv", options.csv, "Also write the results to this file");
  }
  for (CLI::App* command : {solves, traffic}) {
    add_list(command, "--problems", options.problems, "Any of fisher, brusselator");
    add_list(command, "--solvers", options.solvers, "Any of bdf, adams, erk, ida");
  }
  for (CLI::App* command : {solves, operations}) {
    command->add_option("--seconds", options.seconds, "Time to spend on each comparison")
        ->check(CLI::Range(0.0, 3600.0));
    command->add_option("--rounds", options.rounds, "Fewest samples of each contestant")
        ->check(CLI::Range(1, 100000));
  }
  add_list(operations, "--operations", options.operations, "Such as DotProd,LinearSum");
  CLI11_PARSE(app, argc, argv);

  Arenas arenas;
  for (const Backend& backend : pick(backends, chosen)) arenas.push_back(backend.open(threads));
  const auto benchmark = *solves ? race_solves : *operations ? race_operations : count_traffic;
  if (!benchmark(arenas, options)) throw std::runtime_error("the results disagree");
  return 0;
}

}  // namespace
}  // namespace race

int main(int argc, char** argv) {
  // A run that is cut short keeps what it has printed.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return race::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "race: %s\n", error.what());
    return 1;
  }
}
