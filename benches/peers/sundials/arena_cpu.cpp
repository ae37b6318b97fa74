#include <nvector/nvector_openmp.h>
#include <nvector/nvector_serial.h>

#include <algorithm>

#include "arena.h"

namespace race {
namespace {

template <class Cell>
void sweep_row(Cell cell, Index row, const Real* y, const Real* yp, Real* out) {
  const Grid grid = cell.grid;
  cell(Stencil::anywhere(grid, row, 0), y, yp, out);
#pragma GCC ivdep
  for (Index column = 1; column < grid.width - 1; ++column) {
    cell(Stencil::inside(grid, row, column), y, yp, out);
  }
  cell(Stencil::anywhere(grid, row, grid.width - 1), y, yp, out);
}

class CpuArena final : public Arena {
 public:
  /// `peer` creates SUNDIALS' vector, and `enable_fused` is its N_VEnableFusedOps.
  CpuArena(int threads, std::function<N_Vector(Index)> peer,
           SUNErrCode (*enable_fused)(N_Vector, sunbooleantype))
      : threads_(threads) {
    const auto fused = [=](Index length) {
      N_Vector vector = peer(length);
      if (vector) RACE_CHECK(enable_fused(vector, SUNTRUE));
      return vector;
    };
    const auto ours = [=](Index length) {
      N_Vector vector = N_VNewCpu_Warpvec(length, context());
      if (vector) RACE_CHECK(N_VSetThreads_Warpvec(vector, threads));
      return vector;
    };
    const Access standard = getter(N_VGetArrayPointer);
    contestants = {
        {"default", Side::peer, in_both, peer, standard},
        {"fused", Side::peer, in_both, fused, standard},
        {"acquire", Side::warpvec, in_both, ours, acquire_release<WARPVEC_HOST>()},
        {"getter", Side::warpvec, in_solves, ours, standard},
    };
    defaults.operation_sizes = {100, 10007, 1 << 17, 1 << 22};
  }

  void evaluate(const Equation& equation, const Real* y, const Real* yp, Real* out) const override {
    with_formula(equation, yp != nullptr, [&](auto cell) {
      share(cell.grid.height, [&](Index first, Index end) {
        for (Index row = first; row < end; ++row) sweep_row(cell, row, y, yp, out);
      });
    });
  }

  void copy(const Real* from, Real* to, Index length) const override {
    share(length, [&](Index first, Index end) { std::copy(from + first, from + end, to + first); });
  }

  void wait() const override {}

 private:
  /// Gives each thread one range of `count` items. A serial program never enters OpenMP.
  template <class Work>
  void share(Index count, Work work) const {
    if (threads_ == 1) return work(0, count);
#pragma omp parallel for schedule(static) num_threads(threads_)
    for (int part = 0; part < threads_; ++part) {
      work(count * part / threads_, count * (part + 1) / threads_);
    }
  }

  int threads_;
};

}  // namespace

std::unique_ptr<Arena> serial_arena() {
  const auto peer = [](Index length) { return N_VNew_Serial(length, context()); };
  auto arena = std::make_unique<CpuArena>(1, peer, N_VEnableFusedOps_Serial);
  arena->name = "serial";
  arena->description = "NVECTOR_SERIAL, one thread on both sides";
  arena->defaults.solve_sizes = {100, 1000, 10000, 100000};
  arena->defaults.seconds_per_solve = 0.08;
  return arena;
}

std::unique_ptr<Arena> openmp_arena(int threads) {
  const auto peer = [=](Index length) { return N_VNew_OpenMP(length, threads, context()); };
  auto arena = std::make_unique<CpuArena>(threads, peer, N_VEnableFusedOps_OpenMP);
  arena->name = "openmp";
  arena->description = "NVECTOR_OPENMP, " + std::to_string(threads) + " threads on both sides";
  arena->defaults.solve_sizes = {1 << 20, 1 << 22};
  arena->defaults.problems = {"fisher"};
  arena->defaults.seconds_per_solve = 0.8;
  return arena;
}

}  // namespace race
