// CVODE on NVECTOR_SERIAL with the band solver: band heat|robertson SIZE END
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_band.h>

#include <vector>

#include "common.h"

namespace {

std::vector<double> speeds;

int heat(double, N_Vector state, N_Vector rate, void*) {
  const long last = NV_LENGTH_S(state) - 1;
  const double *u = NV_DATA_S(state), conductance = double(last) * last;
  double* du = NV_DATA_S(rate);
  du[0] = du[last] = 0;
  for (long i = 1; i < last; i++) du[i] = (u[i - 1] + u[i + 1] - 2 * u[i]) * conductance;
  return 0;
}

int heat_jacobian(double, N_Vector state, N_Vector, SUNMatrix matrix, void*, N_Vector, N_Vector, N_Vector) {
  const long last = NV_LENGTH_S(state) - 1;
  for (long i = 1; i < last; i++) {
    for (long j = i - 1; j <= i + 1; j++) SM_ELEMENT_B(matrix, i, j) = (i == j ? -2.0 : 1.0) * last * last;
  }
  return 0;
}

int cells(double, N_Vector y, N_Vector dy, void*) {
  for (size_t j = 0; j < speeds.size(); j++) robertson(speeds[j], NV_DATA_S(y) + 3 * j, NV_DATA_S(dy) + 3 * j);
  return 0;
}

int cells_jacobian(double, N_Vector y, N_Vector, SUNMatrix matrix, void*, N_Vector, N_Vector, N_Vector) {
  for (long first = 0; first < NV_LENGTH_S(y); first += 3) {
    double entries[9];
    robertson_jacobian(speeds[first / 3], NV_DATA_S(y) + first, entries);
    for (int k = 0; k < 9; k++) SM_ELEMENT_B(matrix, first + k / 3, first + k % 3) = entries[k];
  }
  return 0;
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return EXIT_FAILURE;
  const bool is_heat = std::string(words[1]) == "heat";
  const long size = std::atol(words[2]), len = is_heat ? size : 3 * size, width = is_heat ? 1 : 2;
  for (long j = 0; j < size; j++) speeds.push_back(speed_of(j, size));

  SUNContext context;
  check(SUNContext_Create(SUN_COMM_NULL, &context));
  N_Vector y = N_VNew_Serial(len, context);
  const auto reset = [&] {
    for (long i = 0; i < len; i++) NV_Ith_S(y, i) = is_heat ? std::sin(M_PI * i / (len - 1)) : i % 3 == 0;
  };
  reset();
  SUNMatrix matrix = SUNBandMatrix(len, width, width, context);
  void* cvode = new_cvode(is_heat ? heat : cells, y, SUNLinSol_Band(y, matrix, context), matrix,
                          is_heat ? heat_jacobian : cells_jacobian);
  serve(cvode, y, std::atof(words[3]), reset, [&] { return NV_Ith_S(y, is_heat ? len / 2 : 0); });
}
