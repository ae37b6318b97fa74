/* What the C tests share. Each test program defines run_tests(); harness.c has main(). */
#ifndef WARPVEC_TEST_HARNESS_H
#define WARPVEC_TEST_HARNESS_H

#include <math.h>
#include <nvector/nvector_warpvec.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef sunrealtype real;

#ifdef SUNDIALS_SINGLE_PRECISION
#define BY_PRECISION(in_double, in_single) (in_single)
#else
#define BY_PRECISION(in_double, in_single) (in_double)
#endif
#define ROUNDING BY_PRECISION(1e-13, 1e-5)
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Long enough that the CPU back end queues and uses its threads; not a whole number of tiles. */
enum { LONG_LENGTH = 70001 };

extern SUNContext sunctx;
extern int on_gpu;

void run_tests(void);

/* Names the case that a later failure message belongs to. */
void describe(const char* format, ...);
void fail(const char* file, int line, const char* what);
void check_near(const char* file, int line, const char* what, double got, double want, double tolerance);

#define RUN(test) (describe(#test), test())
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) >= 0)
/* The tolerance is relative above 1 and absolute below. */
#define NEAR(got, want, tolerance) check_near(__FILE__, __LINE__, #got, got, want, tolerance)
#define MENTIONS(message, word) CHECK((message) != NULL && strstr(message, word) != NULL)

/* How a program makes its vectors and reaches their data. */
typedef enum { SERIAL, GETTERS, ACQUIRE } Style;

N_Vector new_vector(Style style, sunindextype n);
real* open_host(Style style, N_Vector v, WarpvecAccess how);
void close_host(Style style, N_Vector v);

/* These copy, so they leave no pointer out. */
void store(N_Vector v, const real* values);
real* load(N_Vector v); /* the caller frees it */
real element(N_Vector v, sunindextype i);

/* A warpvec vector holding 1, 2, ..., n. */
N_Vector new_ramp(sunindextype n);
WarpvecCounters counters(N_Vector v);
/* The size of the process's address space. */
long mapped_bytes(void);

#ifdef __cplusplus
}
#endif

#endif
