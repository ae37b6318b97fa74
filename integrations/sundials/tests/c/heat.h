/* u_t = u_xx on (0, 1) with u = 0 at both ends, on n inner points. Its lowest mode, sin(pi x), decays
 * at a rate that is known exactly for the discrete problem. */
#ifndef WARPVEC_TEST_HEAT_H
#define WARPVEC_TEST_HEAT_H

#include "harness.h"

#ifdef __CUDACC__
#define HEAT_ANYWHERE __host__ __device__
#else
#define HEAT_ANYWHERE
#endif

#define HEAT_END 0.05
#define HEAT_PI 3.14159265358979323846
#define RTOL BY_PRECISION(1e-6, 1e-4)
#define ATOL BY_PRECISION(1e-9, 1e-6)
/* How near the exact answer a solve at those tolerances must end. */
#define ACCURACY (30 * RTOL)

static inline double heat_exact(double t, int i, int n) {
  const double h = 1.0 / (n + 1), half_sine = sin(HEAT_PI * h / 2);
  return exp(-4 * half_sine * half_sine / (h * h) * t) * sin(HEAT_PI * h * (i + 1));
}

HEAT_ANYWHERE static inline real heat_slope(const real* u, int i, int n) {
  const real left = i > 0 ? u[i - 1] : 0, right = i + 1 < n ? u[i + 1] : 0;
  return (left - 2 * u[i] + right) * (n + 1) * (n + 1);
}

static inline void heat_start(real* u, int n) {
  for (int i = 0; i < n; i++) u[i] = heat_exact(0, i, n);
}

static inline void heat_check(const real* u, int n) {
  for (int i = 0; i < n; i++) NEAR(u[i], heat_exact(HEAT_END, i, n), ACCURACY);
}

#endif
