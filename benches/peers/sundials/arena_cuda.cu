#include <nvector/nvector_cuda.h>

#include <algorithm>

#include "arena.h"
#include "cuda_program.h"

namespace race {
namespace {

void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
  }
}

unsigned divide_up(Index count, Index group) { return unsigned((count + group - 1) / group); }

/// Several rows for each thread keep enough loads in flight to fill the memory bus.
constexpr int rows_per_thread = 4;

template <class Cell>
__global__ void sweep(Cell cell, const Real* __restrict__ y, const Real* __restrict__ yp,
                      Real* __restrict__ out) {
  const Grid grid = cell.grid;
  const Index column = Index(blockIdx.x) * blockDim.x + threadIdx.x;
  const Index first = (Index(blockIdx.y) * blockDim.y + threadIdx.y) * rows_per_thread;
  if (column >= grid.width) return;
  const auto visit = [&](Index row) { cell(Stencil::anywhere(grid, row, column), y, yp, out); };
  if (first + rows_per_thread <= grid.height) {
#pragma unroll
    for (int row = 0; row < rows_per_thread; ++row) visit(first + row);
  } else {
    for (Index row = first; row < grid.height; ++row) visit(row);
  }
}

N_Vector new_peer(const Entrant& entrant, Index length) {
  constexpr unsigned block = 256;
  int processors = 0, threads = 0;
  check_cuda(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  check_cuda(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
  const unsigned resident = processors * (threads / block);

  N_Vector vector = require(original_program().create(length), "an NVECTOR_CUDA vector");
  SUNCudaGridStrideExecPolicy elementwise(block, std::min(resident, divide_up(length, block)));
  SUNCudaBlockReduceAtomicExecPolicy reduction(block,
                                               std::min(resident, divide_up(length, 2 * block)));
  // A null policy means the default one.
  RACE_CHECK(N_VSetKernelExecPolicy_Cuda(vector, entrant.strided ? &elementwise : nullptr,
                                         entrant.bounded ? &reduction : nullptr));
  RACE_CHECK(N_VEnableFusedOps_Cuda(vector, entrant.fused));
  return vector;
}

class CudaArena final : public Arena {
 public:
  Contestant contestant(const Entrant& entrant) const override {
    const auto peer = [=](Index length) { return new_peer(entrant, length); };
    const auto ours = [](Index length) { return N_VNewCuda_Warpvec(length, context()); };
    switch (entrant.kind) {
      case Kind::sundials:
        return {true, peer, original_program().access};
      case Kind::acquire:
        return {false, ours, acquire_release<WARPVEC_DEVICE>()};
      case Kind::getter:
        return {false, ours, getter(N_VGetDeviceArrayPointer)};
      default:
        return recompiled_program();
    }
  }

  void evaluate(const Equation& equation, const Real* y, const Real* yp, Real* out) const override {
    const dim3 block(128, 2);
    const dim3 blocks(divide_up(equation.grid.width, block.x),
                      divide_up(equation.grid.height, block.y * rows_per_thread));
    with_formula(equation, yp != nullptr,
                 [&](auto cell) { sweep<<<blocks, block>>>(cell, y, yp, out); });
  }

  void copy(const Real* from, Real* to, Index length) const override {
    check_cuda(cudaMemcpyAsync(to, from, length * sizeof(Real), cudaMemcpyDefault));
  }

  void wait() const override {
    check_cuda(cudaDeviceSynchronize());
    // NVECTOR_CUDA does not look at failed launches, and neither does `evaluate`.
    check_cuda(cudaGetLastError());
  }
};

}  // namespace

std::unique_ptr<Arena> cuda_arena() { return std::make_unique<CudaArena>(); }

}  // namespace race
