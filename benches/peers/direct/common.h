// What CVODE with a direct solver shares between the CPU and the GPU.
#pragma once

#include <cvode/cvode.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

inline void check(int flag) {
  if (flag < 0) std::exit(EXIT_FAILURE);
}

/// Robertson's kinetics in one cell, whose three species are contiguous.
__host__ __device__ inline void robertson(double speed, const double* y, double* dy) {
  const double slow = speed * (0.04 * y[0] - 1e4 * y[1] * y[2]), fast = speed * 3e7 * y[1] * y[1];
  dy[0] = -slow, dy[1] = slow - fast, dy[2] = fast;
}

/// Its Jacobian, by rows.
__host__ __device__ inline void robertson_jacobian(double speed, const double* y, double* entries) {
  const double slow[3] = {0.04, -1e4 * y[2], -1e4 * y[1]}, fast[3] = {0, 6e7 * y[1], 0};
  for (int k = 0; k < 3; k++) {
    entries[k] = -speed * slow[k];
    entries[3 + k] = speed * (slow[k] - fast[k]);
    entries[6 + k] = speed * fast[k];
  }
}

inline double speed_of(long cell, long cells) { return std::pow(100.0, -double(cell) / cells); }

/// CVODE's BDF from `y`, with the tolerances that are warpvec's defaults.
inline void* new_cvode(CVRhsFn rates, N_Vector y, SUNLinearSolver solver, SUNMatrix matrix, CVLsJacFn jacobian) {
  void* cvode = CVodeCreate(CV_BDF, y->sunctx);
  check(CVodeInit(cvode, rates, 0, y));
  check(CVodeSStolerances(cvode, 1e-6, 1e-9));
  check(CVodeSetMaxNumSteps(cvode, 100000));
  check(CVodeSetLinearSolver(cvode, solver, matrix));
  check(CVodeSetJacFn(cvode, jacobian));
  return cvode;
}

/// For each line of the input, solves again and prints the seconds, the steps and `read()`.
/// Only the integration is timed.
template <class Reset, class Read>
void serve(void* cvode, N_Vector y, double end, Reset reset, Read read) {
  for (std::string line; std::getline(std::cin, line);) {
    reset();
    check(CVodeReInit(cvode, 0, y));
    check(CVodeSetStopTime(cvode, end));
    double reached;
    const auto start = std::chrono::steady_clock::now();
    check(CVode(cvode, end, y, &reached, CV_NORMAL));
    N_VMaxNorm(y);  // Waits for the device.
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    long steps;
    check(CVodeGetNumSteps(cvode, &steps));
    std::printf("%.9g %ld %.17g\n", time.count(), steps, read());
    std::fflush(stdout);
  }
}
