/* A SUNDIALS with another table layout is refused. This program's definition of the version query
 * takes the place of the library's. */
#include "harness.h"

#include <sundials/sundials_version.h>

static int loaded_major = SUNDIALS_VERSION_MAJOR, loaded_minor = SUNDIALS_VERSION_MINOR;

int SUNDIALSGetVersionNumber(int* major, int* minor, int* patch, char* label, int length) {
  (void)length;
  *major = loaded_major, *minor = loaded_minor, *patch = 99, *label = '\0';
  return 0;
}

void run_tests(void) {
  const int releases[][2] = {{6, 4}, {6, 5}, {7, 8}, {7, 9}, {8, 0}};
  int accepted = 0;
  for (int k = 0; k < COUNT(releases); k++) {
    loaded_major = releases[k][0], loaded_minor = releases[k][1];
    describe("SUNDIALS %d.%d", loaded_major, loaded_minor);
    N_Vector v = N_VNew_Warpvec(3, sunctx);
    if (v == NULL) MENTIONS(N_VGetError_Warpvec(NULL), SUNDIALS_VERSION);
    accepted += v != NULL;
    N_VDestroy(v);
  }
  /* Each of those releases has a layout of its own. */
  CHECK(accepted <= 1);
}
