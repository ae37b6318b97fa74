// The execution policies of NVECTOR_CUDA, for installations of SUNDIALS that were built without CUDA.
#ifndef WARPVEC_CUDA_POLICIES_HPP
#define WARPVEC_CUDA_POLICIES_HPP

#include <cuda_runtime.h>

// SUNDIALS' own classes win where they exist: its compiled CUDA modules depend on their layout.
#if __has_include_next(<sundials/sundials_cuda_policies.hpp>)
#pragma GCC system_header
#include_next <sundials/sundials_cuda_policies.hpp>
#else

#include <cstddef>
#include <stdexcept>
#include <sundials/sundials_types.h>

namespace sundials {
namespace cuda {
// Keeps these symbols apart from those of a real NVECTOR_CUDA in the same process.
inline namespace warpvec_policies {

constexpr sunindextype WARP_SIZE = 32;
constexpr sunindextype MAX_BLOCK_SIZE = 1024;
constexpr sunindextype MAX_WARPS = MAX_BLOCK_SIZE / WARP_SIZE;

class ExecPolicy {
public:
  ExecPolicy(cudaStream_t stream = 0) : stream_(stream) {}
  virtual ~ExecPolicy() = default;

  virtual size_t gridSize(size_t length = 0, size_t block = 0) const = 0;
  virtual size_t blockSize(size_t length = 0, size_t grid = 0) const = 0;
  virtual ExecPolicy* clone() const = 0;
  virtual const cudaStream_t* stream() const { return &stream_; }
  virtual bool atomic() const { return false; }

  ExecPolicy* clone_new_stream(cudaStream_t stream) const {
    ExecPolicy* copy = clone();
    copy->stream_ = stream;
    return copy;
  }

protected:
  cudaStream_t stream_;
};

// A fixed block size. A grid of 0 grows with the length, at `PerThread` elements a thread.
template <class Policy, size_t PerThread>
class ShapedPolicy : public ExecPolicy {
public:
  size_t blockSize(size_t = 0, size_t = 0) const override { return block_; }
  size_t gridSize(size_t length = 0, size_t = 0) const override {
    const size_t per_block = PerThread * block_;
    return grid_ != 0 ? grid_ : (length + per_block - 1) / per_block;
  }
  ExecPolicy* clone() const override { return new Policy(static_cast<const Policy&>(*this)); }

protected:
  ShapedPolicy(size_t block, size_t grid, cudaStream_t stream)
      : ExecPolicy(stream), block_(block), grid_(grid) {}

  static size_t whole_warps(size_t block) {
    if (block == 0 || block % WARP_SIZE != 0)
      throw std::invalid_argument("a reduction needs blocks of whole warps");
    return block;
  }

private:
  size_t block_, grid_;
};

struct ThreadDirectExecPolicy : ShapedPolicy<ThreadDirectExecPolicy, 1> {
  ThreadDirectExecPolicy(size_t block, cudaStream_t stream = 0) : ShapedPolicy(block, 0, stream) {}
};

struct GridStrideExecPolicy : ShapedPolicy<GridStrideExecPolicy, 1> {
  GridStrideExecPolicy(size_t block, size_t grid, cudaStream_t stream = 0)
      : ShapedPolicy(block, grid, stream) {}
};

struct BlockReduceExecPolicy : ShapedPolicy<BlockReduceExecPolicy, 2> {
  BlockReduceExecPolicy(size_t block, size_t grid = 0, cudaStream_t stream = 0)
      : ShapedPolicy(whole_warps(block), grid, stream) {}
};

struct BlockReduceAtomicExecPolicy : ShapedPolicy<BlockReduceAtomicExecPolicy, 2> {
  BlockReduceAtomicExecPolicy(size_t block, size_t grid = 0, cudaStream_t stream = 0)
      : ShapedPolicy(whole_warps(block), grid, stream) {}
  bool atomic() const override { return true; }
};

} // namespace warpvec_policies
} // namespace cuda
} // namespace sundials

using SUNCudaExecPolicy = sundials::cuda::ExecPolicy;
using SUNCudaThreadDirectExecPolicy = sundials::cuda::ThreadDirectExecPolicy;
using SUNCudaGridStrideExecPolicy = sundials::cuda::GridStrideExecPolicy;
using SUNCudaBlockReduceExecPolicy = sundials::cuda::BlockReduceExecPolicy;
using SUNCudaBlockReduceAtomicExecPolicy = sundials::cuda::BlockReduceAtomicExecPolicy;

#endif
#endif
