/* Which CPU vectors share a queue, and what becomes of its spare memory. */
#include "harness.h"

#include <pthread.h>

static void* make_doubled_ramp(void* unused) {
  (void)unused;
  N_Vector v = new_ramp(LONG_LENGTH);
  N_VScale(2, v, v);
  return v;
}

static void each_thread_has_a_queue(void) {
  N_Vector own = new_ramp(LONG_LENGTH), sibling = new_ramp(LONG_LENGTH);
  const uint64_t before = counters(own).launches;
  pthread_t thread;
  void* made = NULL;
  CHECK(pthread_create(&thread, NULL, make_doubled_ramp, NULL) == 0 && pthread_join(thread, &made) == 0);
  N_Vector foreign = made, clone = N_VClone(foreign);
  N_VScale(2, foreign, clone);
  CHECK(N_VMaxNorm(clone) == 4 * LONG_LENGTH && counters(own).launches == before);
  CHECK(N_VMin(sibling) == 1 && counters(own).launches == before + 1);

  /* Vectors of different queues still work together. */
  N_VLinearSum(1, own, 1, foreign, clone);
  CHECK(element(clone, 9) == 30 && N_VMinQuotient(clone, own) == 3);
  N_VDestroy(own), N_VDestroy(sibling), N_VDestroy(foreign), N_VDestroy(clone);
}

static void spare_memory_can_be_given_back(void) {
  enum { BYTES = 32 << 20 };
  N_Vector kept = new_ramp(3);
  N_VDestroy(new_vector(ACQUIRE, BYTES / sizeof(real)));
  const long before = mapped_bytes();
  OK(N_VTrimMemory_Warpvec(kept));
  CHECK(before - mapped_bytes() >= BYTES && N_VL1Norm(kept) == 6);
  N_VDestroy(kept);
}

void run_tests(void) {
  RUN(each_thread_has_a_queue);
  RUN(spare_memory_can_be_given_back);
}
