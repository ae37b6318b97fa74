// The two builds of cuda_program.cu.
#pragma once

#include "contestant.h"

namespace race {

struct CudaProgram {
  N_Vector (*create)(Index length);
  Access access;
};

/// Built with SUNDIALS' nvector_cuda.h.
CudaProgram original_program();
/// Built with warpvec's stand-in for it.
CudaProgram recompiled_program();

}  // namespace race
