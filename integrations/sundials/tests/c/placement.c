/* Where the default constructor's vectors compute, in a program with no CUDA code of its own. */
#define _GNU_SOURCE
#include "gmres.h"

#include <dlfcn.h>

enum { HEAT_POINTS = 31, N = LONG_LENGTH };

static int has_started_cuda(void) { return dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL; }

static int host_rhs(real t, N_Vector u, N_Vector udot, void* unused) {
  (void)t, (void)unused;
  for (int i = 0; i < HEAT_POINTS; i++) NV_Ith_S(udot, i) = heat_slope(NV_DATA_S(u), i, HEAT_POINTS);
  return 0;
}

static void host_callbacks_do_not_start_cuda(void) {
  N_Vector u = new_vector(GETTERS, HEAT_POINTS);
  heat_start(NV_DATA_S(u), HEAT_POINTS);
  OK(solve_with_gmres(host_rhs, u, NULL, NULL));
  heat_check(NV_DATA_S(u), HEAT_POINTS);
  CHECK(!N_VIsOnGpu_Warpvec(u) && !has_started_cuda());
  N_VDestroy(u);
}

/* Ginkgo's host executor does this, whenever the table has a device getter. */
static void host_may_use_the_device_getter(void) {
  N_Vector busy = N_VNewCuda_Warpvec(1 << 26, sunctx), v = N_VClone(busy), x = new_ramp(N);
  N_VDestroy(v);
  CHECK(x->ops->nvgetdevicearraypointer != NULL);
  for (int round = 0; round < 20; round++) {
    for (int k = 0; k < 4; k++) N_VAddConst(busy, 1, busy), OK(N_VFlush_Warpvec(busy));
    N_VAddConst(x, 1, x);
    CHECK(N_VGetDeviceArrayPointer(x)[N - 1]++ == N + 2 * round + 1);
  }
  N_VDestroy(busy), N_VDestroy(x);
}

static void program_without_pointers_moves_to_the_gpu(void) {
  N_Vector gpu = N_VNewCuda_Warpvec(1, sunctx), y = new_ramp(N), clone = N_VClone(y);
  real* data = N_VGetArrayPointer(y);
  const uint64_t before = counters(gpu).launches;
  for (int round = 1; round <= 100; round++) {
    N_VAddConst(y, 1, clone);
    CHECK(N_VMin(clone) == round + 1);
    N_VScale(1, clone, y);
    CHECK(data[0] == round + 1);
  }
  CHECK(counters(gpu).launches > before + 50);
  N_VDestroy(gpu), N_VDestroy(y), N_VDestroy(clone);
}

void run_tests(void) {
  RUN(host_callbacks_do_not_start_cuda);
  RUN(program_without_pointers_moves_to_the_gpu);
  RUN(host_may_use_the_device_getter);
}
