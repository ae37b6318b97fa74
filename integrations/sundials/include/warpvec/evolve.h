/* With fixed steps, ARKODE looks at no norm, and at few error codes; under MPI it is given none. So
 * it could report success after a vector has failed. This asks the vector, on all ranks together. */
#ifndef WARPVEC_EVOLVE_H
#define WARPVEC_EVOLVE_H

#include <nvector/nvector_warpvec.h>

static __inline__ int warpvec_evolve(int (*evolve)(void*, sunrealtype, N_Vector, sunrealtype*, int),
                                 void* memory, sunrealtype until, N_Vector y, sunrealtype* reached,
                                 int task) {
  const int flag = evolve(memory, until, y, reached, task);
  return flag >= 0 && N_VHasFailed_Warpvec(y) ? ARK_VECTOROP_ERR : flag;
}

#endif
