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

/// The ways to speed NVECTOR_CUDA up.
enum Tuning {
  /// N_VEnableFusedOps_Cuda.
  fused = 1,
  /// Reductions launch no more blocks than the device holds at once.
  bounded = 2,
  /// Nor do elementwise operations.
  strided = 4,
  /// CVodeSetUseIntegratorFusedKernels.
  cvode = 8,
};

Contestant peer(const char* name, Events events, int tuning, const cudaDeviceProp& device) {
  constexpr unsigned block = 256;
  const unsigned resident =
      device.multiProcessorCount * (device.maxThreadsPerMultiProcessor / block);
  const CudaProgram program = original_program();
  const auto create = [=](Index length) {
    N_Vector vector = require(program.create(length), "an NVECTOR_CUDA vector");
    SUNCudaGridStrideExecPolicy elementwise(block, std::min(resident, divide_up(length, block)));
    SUNCudaBlockReduceAtomicExecPolicy reduction(block,
                                                 std::min(resident, divide_up(length, 2 * block)));
    // A null policy means the default one.
    RACE_CHECK(N_VSetKernelExecPolicy_Cuda(vector, tuning & strided ? &elementwise : nullptr,
                                           tuning & bounded ? &reduction : nullptr));
    if (tuning & fused) RACE_CHECK(N_VEnableFusedOps_Cuda(vector, SUNTRUE));
    return vector;
  };
  return {name, Side::peer, events, create, program.access, (tuning & cvode) != 0};
}

class CudaArena final : public Arena {
 public:
  CudaArena() {
    cudaDeviceProp device;
    check_cuda(cudaGetDeviceProperties(&device, 0));
    name = "cuda";
    description = std::string("NVECTOR_CUDA, ") + device.name;
    defaults.solve_sizes = {1 << 12, 1 << 16, 1 << 20, 1 << 24};
    defaults.operation_sizes = {1 << 10, 30011, 1 << 17, 1 << 26};
    defaults.seconds_per_solve = 0.4;

    const auto ours = [](Index length) { return N_VNewCuda_Warpvec(length, context()); };
    const CudaProgram unchanged = recompiled_program();
    contestants = {
        peer("default", in_both, 0, device),
        peer("fused", in_both, fused, device),
        peer("bounded", in_operations, bounded, device),
        peer("fused+bounded", in_solves, fused | bounded, device),
        peer("fused+bounded+strided", in_both, fused | bounded | strided, device),
        peer("bounded+cvode", in_solves, bounded | cvode, device),
        peer("fused+bounded+cvode", in_solves, fused | bounded | cvode, device),
        {"acquire", Side::warpvec, in_both, ours, acquire_release<WARPVEC_DEVICE>()},
        {"getter", Side::warpvec, in_solves, ours, getter(N_VGetDeviceArrayPointer)},
        {"unchanged", Side::warpvec, in_solves, unchanged.create, unchanged.access},
    };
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
