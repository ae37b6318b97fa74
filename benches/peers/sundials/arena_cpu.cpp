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

N_Vector new_peer(const Entrant& entrant, Index length) {
  const bool serial = entrant.hardware == Hardware::serial;
  N_Vector vector = require(
      serial ? N_VNew_Serial(length, context()) : N_VNew_OpenMP(length, entrant.threads, context()),
      "SUNDIALS' vector");
  const auto enable_fused = serial ? N_VEnableFusedOps_Serial : N_VEnableFusedOps_OpenMP;
  RACE_CHECK(enable_fused(vector, entrant.fused));
  return vector;
}

class CpuArena final : public Arena {
 public:
  explicit CpuArena(int threads) : threads_(threads) {}

  Contestant contestant(const Entrant& entrant) const override {
    const Access standard = getter(N_VGetArrayPointer);
    if (entrant.kind == Kind::sundials) {
      return {true, [=](Index length) { return new_peer(entrant, length); }, standard};
    }
    const auto create = [=](Index length) {
      N_Vector vector = require(N_VNewCpu_Warpvec(length, context()), "a warpvec vector");
      RACE_CHECK(N_VSetThreads_Warpvec(vector, entrant.threads));
      return vector;
    };
    return {false, create,
            entrant.kind == Kind::acquire ? acquire_release<WARPVEC_HOST>() : standard};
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

std::unique_ptr<Arena> cpu_arena(int threads) { return std::make_unique<CpuArena>(threads); }

}  // namespace race
