/* Goes between warpvec and the driver, and makes the GPU look full; and if asked, like one under WSL 2,
   or like one with HMM, where page-locked memory then passes for malloc's. */
#include <dlfcn.h>
#include <stddef.h>

#define REAL dlsym(dlopen("libcuda.so.1", RTLD_NOW), __func__)

enum { PAGEABLE_MEMORY_ACCESS = 88, CONCURRENT_MANAGED_ACCESS = 89 };
enum { MEMORY_TYPE = 2, HOST_MEMORY = 1 };

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  int (*real)(int*, int, int) = REAL;
  const int status = real(value, attribute, device);
#ifdef WITHOUT_CONCURRENT_ACCESS
  if (attribute == CONCURRENT_MANAGED_ACCESS) *value = 0;
#elif defined WITH_HMM
  if (attribute == PAGEABLE_MEMORY_ACCESS) *value = 1;
#endif
  return status;
}

#ifdef WITH_HMM
int cuPointerGetAttributes(unsigned count, int* attributes, void** answers, unsigned long long pointer) {
  int (*real)(unsigned, int*, void**, unsigned long long) = REAL;
  const int status = real(count, attributes, answers, pointer);
  for (unsigned k = 0; k < count; k++) {
    unsigned* type = answers[k];
    if (attributes[k] == MEMORY_TYPE && *type == HOST_MEMORY) *type = 0;
  }
  return status;
}
#endif

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  *free = *total = 1 << 20;
  return 0;
}
