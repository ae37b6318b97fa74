// The two builds of cuda_program.cu.
#pragma once

#include "contestant.h"

namespace race {

/// Built with SUNDIALS' nvector_cuda.h.
Contestant original_program();
/// Built with warpvec's stand-in for it.
Contestant recompiled_program();

}  // namespace race
