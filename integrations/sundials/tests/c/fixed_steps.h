/* Fixed-step ARKODE, for the tests of failures that no error test can notice. */
#ifndef WARPVEC_TEST_FIXED_STEPS_H
#define WARPVEC_TEST_FIXED_STEPS_H

#include "harness.h"

#include <arkode/arkode_erkstep.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

typedef struct {
  real after;
  /* Gives the warpvec vector inside the solver's. */
  N_Vector (*local)(N_Vector);
} Sabotage;

static inline int sabotaged_decay(real t, N_Vector y, N_Vector ydot, void* user_data) {
  const Sabotage* sabotage = (const Sabotage*)user_data;
  N_VScale(-1, y, ydot);
  if (t > sabotage->after) N_VAbs(NULL, sabotage->local(ydot));
  return 0;
}

/* Takes eight steps to t = 1, and returns ARKODE's flag. */
static inline int decay_with_fixed_steps(N_Vector y, Sabotage sabotage) {
  void* arkode = ERKStepCreate(sabotaged_decay, 0, y, sunctx);
  real t;
  OK(ERKStepSetUserData(arkode, &sabotage));
  OK(ERKStepSetFixedStep(arkode, 0.125));
  const int flag = ERKStepEvolve(arkode, 1, y, &t, ARK_NORMAL);
  ERKStepFree(&arkode);
  return flag;
}

static inline N_Vector itself(N_Vector v) { return v; }

#endif
