/* Goes between warpvec and the driver, and makes the GPU look full; and if asked, like one under WSL 2. */
#include <dlfcn.h>
#include <stddef.h>

enum { CONCURRENT_MANAGED_ACCESS = 89 };

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  int (*real)(int*, int, int) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), __func__);
  const int status = real(value, attribute, device);
#ifdef WITHOUT_CONCURRENT_ACCESS
  if (attribute == CONCURRENT_MANAGED_ACCESS) *value = 0;
#endif
  return status;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  *free = *total = 1 << 20;
  return 0;
}
