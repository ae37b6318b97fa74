// What a program written for NVECTOR_CUDA asks of its vector. The build compiles this file twice,
// and only the include path decides which vector it gets.
#include "cuda_program.h"

#include <nvector/nvector_cuda.h>

race::Contestant race::RACE_PROGRAM() {
  return {RACE_IS_PEER, [](Index length) { return N_VNew_Cuda(length, context()); },
          getter(N_VGetDeviceArrayPointer_Cuda)};
}
