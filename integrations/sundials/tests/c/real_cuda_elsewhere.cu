// A file of the program that is compiled without the stand-in.
#include <nvector/nvector_cuda.h>

N_Vector new_real_vector(sunindextype n, SUNContext ctx) { return N_VNew_Cuda(n, ctx); }
