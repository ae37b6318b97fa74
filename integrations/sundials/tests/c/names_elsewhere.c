/* A file of the program that knows nothing of warpvec. */
#include <nvector/nvector_openmp.h>
#include <nvector/nvector_serial.h>

sunrealtype first_by_each_macro(N_Vector v, int macro) {
  switch (macro) {
  case 0: return NV_CONTENT_S(v)->data[0];
  case 1: return NV_DATA_S(v)[0];
  case 2: return NV_Ith_S(v, 0);
  case 3: return NV_CONTENT_OMP(v)->data[0];
  case 4: return NV_DATA_OMP(v)[0];
  default: return NV_Ith_OMP(v, 0);
  }
}

void assign_data(N_Vector v, sunrealtype* data) { NV_DATA_S(v) = data; }
