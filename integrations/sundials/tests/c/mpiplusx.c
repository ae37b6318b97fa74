/* warpvec as the local vector of MPIPlusX. With three ranks, the middle one holds nothing. */
#include "fixed_steps.h"
#include "gmres.h"

#include <mpi.h>
#include <nvector/nvector_mpiplusx.h>

enum { N = 23 };

static int rank, ranks, first, count;

static N_Vector new_distributed(const real* whole) {
  N_Vector local = new_vector(ACQUIRE, count);
  store(local, whole + first);
  N_Vector v = N_VMake_MPIPlusX(MPI_COMM_WORLD, local, sunctx);
  CHECK(v != NULL);
  return v;
}

static void destroy_distributed(N_Vector v) {
  N_Vector local = N_VGetLocalVector_MPIPlusX(v);
  N_VDestroy(v), N_VDestroy(local);
}

static void gather(N_Vector v, real* whole) {
  N_Vector local = N_VGetLocalVector_MPIPlusX(v);
  memset(whole, 0, N * sizeof(real));
  CHECK(N_VBufPack(local, whole + first) == 0);
  MPI_Allreduce(MPI_IN_PLACE, whole, N, MPI_SUNREALTYPE, MPI_SUM, MPI_COMM_WORLD);
}

enum { REDUCTIONS = 14 };

static void reduce(N_Vector x, N_Vector w, real* out) {
  N_Vector z = N_VClone(x), both[2] = {x, z};
  N_VLinearSum(2, x, -1, w, z);
  out[0] = N_VDotProd(z, w), out[1] = N_VMaxNorm(z), out[2] = N_VMin(z), out[3] = N_VL1Norm(z);
  out[4] = N_VWrmsNorm(z, w), out[5] = N_VWrmsNormMask(z, w, x), out[6] = N_VWL2Norm(z, w);
  out[7] = N_VMinQuotient(z, w);
  OK(N_VDotProdMulti(2, w, both, out + 8));
  OK(N_VWrmsNormVectorArray(2, both, both, out + 10));
  out[12] = N_VInvTest(x, z), out[13] = N_VConstrMask(w, x, z);
  N_VDestroy(z);
}

static void reductions_match_the_serial_vector(void) {
  real xs[N], ws[N], got[REDUCTIONS], want[REDUCTIONS];
  for (int i = 0; i < N; i++) xs[i] = (N - 3 - i) / 8.0, ws[i] = 1 + i % 3;
  N_Vector x = new_distributed(xs), w = new_distributed(ws);
  N_Vector serial_x = N_VMake_Serial(N, xs, sunctx), serial_w = N_VMake_Serial(N, ws, sunctx);
  CHECK(N_VGetLength(x) == N);
  reduce(x, w, got);
  reduce(serial_x, serial_w, want);
  for (int k = 0; k < REDUCTIONS; k++) NEAR(got[k], want[k], ROUNDING);
  destroy_distributed(x), destroy_distributed(w), N_VDestroy(serial_x), N_VDestroy(serial_w);
}

/* Every rank gathers the whole vector in place of a halo, and goes on even if its part has failed. */
static int heat_rhs(real t, N_Vector u, N_Vector udot, void* wrong_length) {
  N_Vector in = N_VGetLocalVector_MPIPlusX(u), out = N_VGetLocalVector_MPIPlusX(udot);
  real whole[N] = {0};
  if (count > 0) {
    memcpy(whole + first, open_host(ACQUIRE, in, WARPVEC_READ), count * sizeof(real));
    close_host(ACQUIRE, in);
  }
  MPI_Allreduce(MPI_IN_PLACE, whole, N, MPI_SUNREALTYPE, MPI_SUM, MPI_COMM_WORLD);
  if (count > 0) {
    real* slopes = open_host(ACQUIRE, out, WARPVEC_WRITE);
    for (int i = 0; i < count; i++) slopes[i] = heat_slope(whole, first + i, N);
    close_host(ACQUIRE, out);
  }
  if (wrong_length != NULL && t > HEAT_END / 2) N_VScale(1, (N_Vector)wrong_length, out);
  return 0;
}

static void heat_equation_is_solved(void) {
  real whole[N];
  heat_start(whole, N);
  N_Vector u = new_distributed(whole);
  OK(solve_with_gmres(heat_rhs, u, NULL, NULL));
  gather(u, whole);
  heat_check(whole, N);
  destroy_distributed(u);
}

static void failure_on_one_rank_stops_all(void) {
  real whole[N];
  heat_start(whole, N);
  N_Vector u = new_distributed(whole), wrong_length = new_ramp(N + 1);
  CHECK(solve_with_gmres(heat_rhs, u, NULL, rank == ranks - 1 ? wrong_length : NULL) < 0);
  CHECK(isnan(N_VL1Norm(u)) && N_VMaxNorm(u) == INFINITY && N_VMin(u) == -INFINITY);
  CHECK((N_VGetError_Warpvec(N_VGetLocalVector_MPIPlusX(u)) != NULL) == (rank == ranks - 1));
  destroy_distributed(u), N_VDestroy(wrong_length);
}

static void failure_on_one_rank_stops_fixed_steps(void) {
  const real times[] = {0.5, 0.9, 2};
  real whole[N];
  heat_start(whole, N);
  for (int k = 0; k < COUNT(times); k++) {
    N_Vector u = new_distributed(whole);
    const Sabotage sabotage = {rank == ranks - 1 ? times[k] : 2, N_VGetLocalVector_MPIPlusX};
    CHECK((decay_with_fixed_steps(u, sabotage) < 0) == (times[k] < 1));
    destroy_distributed(u);
  }
}

/* It gets error codes as it would without MPI, so the solver stops there and then. */
static void vector_of_one_rank_fails_alone(void) {
  N_Vector y = new_ramp(4);
  real one = 1;
  CHECK((decay_with_fixed_steps(y, (Sabotage){rank == 0 ? 0.5 : 2, itself}) < 0) == (rank == 0));
  CHECK((N_VLinearCombination(1, &one, &y, y) < 0) == (rank == 0));
  N_VDestroy(y);
}

static void ranks_agree_about_a_nan(void) {
  for (int where = 0; where < N; where += N - 1) {
    real whole[N];
    heat_start(whole, N);
    whole[where] = NAN;
    N_Vector u = new_distributed(whole);
    CHECK(N_VMaxNorm(u) == INFINITY && N_VMin(u) == -INFINITY && N_VMinQuotient(u, u) == -INFINITY);
    CHECK(isnan(N_VL1Norm(u)) && !N_VHasFailed_Warpvec(u));
    destroy_distributed(u);
  }
}

void run_tests(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int split = ranks == 1 ? 0 : N / 3;
  first = rank == 0 ? 0 : split;
  count = rank == ranks - 1 ? N - split : rank == 0 ? split : 0;
  RUN(reductions_match_the_serial_vector);
  RUN(heat_equation_is_solved);
  RUN(failure_on_one_rank_stops_all);
  RUN(failure_on_one_rank_stops_fixed_steps);
  RUN(vector_of_one_rank_fails_alone);
  RUN(ranks_agree_about_a_nan);
  MPI_Finalize();
}
