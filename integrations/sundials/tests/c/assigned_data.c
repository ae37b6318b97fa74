/* Must not compile: the vector's operations would go on using its old memory. */
#include <nvector/nvector_warpvec.h>

void aim(N_Vector v, sunrealtype* data) { NV_DATA_S(v) = data; }
