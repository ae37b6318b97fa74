// CVODE on NVECTOR_CUDA with cuSolverSp's batched QR: batched_qr robertson CELLS END
#include <nvector/nvector_cuda.h>
#include <sunlinsol/sunlinsol_cusolversp_batchqr.h>
#include <sunmatrix/sunmatrix_cusparse.h>

#include "common.h"

namespace {

constexpr int BLOCK = 256;
int cells;
N_Vector speeds;

__global__ void rates_kernel(int cells, const double* speeds, const double* y, double* dy) {
  const int j = blockIdx.x * BLOCK + threadIdx.x;
  if (j < cells) robertson(speeds[j], y + 3 * j, dy + 3 * j);
}

__global__ void jacobian_kernel(int cells, const double* speeds, const double* y, double* entries) {
  const int j = blockIdx.x * BLOCK + threadIdx.x;
  if (j < cells) robertson_jacobian(speeds[j], y + 3 * j, entries + 9 * j);
}

double* on_device(N_Vector v) { return N_VGetDeviceArrayPointer_Cuda(v); }

int rates(double, N_Vector y, N_Vector dy, void*) {
  rates_kernel<<<(cells + BLOCK - 1) / BLOCK, BLOCK>>>(cells, on_device(speeds), on_device(y), on_device(dy));
  return 0;
}

int jacobian(double, N_Vector y, N_Vector, SUNMatrix matrix, void*, N_Vector, N_Vector, N_Vector) {
  jacobian_kernel<<<(cells + BLOCK - 1) / BLOCK, BLOCK>>>(cells, on_device(speeds), on_device(y),
                                                          SUNMatrix_cuSparse_Data(matrix));
  return 0;
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) return EXIT_FAILURE;
  cells = std::atoi(words[2]);
  SUNContext context;
  check(SUNContext_Create(SUN_COMM_NULL, &context));
  speeds = N_VNew_Cuda(cells, context);
  for (int j = 0; j < cells; j++) N_VGetHostArrayPointer_Cuda(speeds)[j] = speed_of(j, cells);
  N_VCopyToDevice_Cuda(speeds);

  N_Vector y = N_VNew_Cuda(3 * cells, context);
  check(N_VEnableFusedOps_Cuda(y, SUNTRUE));
  double* host = N_VGetHostArrayPointer_Cuda(y);
  const auto reset = [&] {
    for (int i = 0; i < 3 * cells; i++) host[i] = i % 3 == 0;
    N_VCopyToDevice_Cuda(y);
  };
  reset();

  cusparseHandle_t sparse;
  cusolverSpHandle_t solver;
  if (cusparseCreate(&sparse) != 0 || cusolverSpCreate(&solver) != 0) return EXIT_FAILURE;
  SUNMatrix matrix = SUNMatrix_cuSparse_NewBlockCSR(cells, 3, 3, 9, sparse, context);
  int row_starts[] = {0, 3, 6, 9}, columns[] = {0, 1, 2, 0, 1, 2, 0, 1, 2};
  check(SUNMatrix_cuSparse_SetFixedPattern(matrix, SUNTRUE));
  check(SUNMatrix_cuSparse_CopyToDevice(matrix, nullptr, row_starts, columns));
  void* cvode = new_cvode(rates, y, SUNLinSol_cuSolverSp_batchQR(y, matrix, solver, context), matrix, jacobian);
  serve(cvode, y, std::atof(words[3]), reset, [&] { return N_VCopyFromDevice_Cuda(y), host[0]; });
}
