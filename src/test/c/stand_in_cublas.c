/* A strict, column-major stand-in for libcublas.so.12.
 * STAND_IN_TF32_FROM=N forces TF32 on non-pedantic float32 calls whose sizes are all at least N.
 * NVIDIA_TF32_OVERRIDE=0 turns TF32 off, as in the real library. */
#include "stand_in.h"

#include <math.h>
#include <stdint.h>

enum { NOT_INITIALIZED = 1, ALLOC_FAILED = 3, INVALID_VALUE = 7, EXECUTION_FAILED = 13, NOT_SUPPORTED = 15 };
enum { F32 = 0, F64 = 1, F16 = 2, BF16 = 14 };
enum { COMPUTE_16F = 64, COMPUTE_32F = 68, COMPUTE_64F = 70, FAST_TF32 = 77, EMULATED_16BFX9 = 78 };
enum { PEDANTIC_MATH = 2, TF32_MATH = 3, NO_REDUCED_REDUCTION = 16 };

/* A real handle has a workspace, so there is no room for one per product of a batch. */
enum { MOST_HANDLES = 32 };

typedef struct { void *context; int math; } Handle;
typedef struct { const void *data; int type, leading, transposed; } Operand;

static int version(void) { return setting("STAND_IN_CUBLAS_VERSION", 120604); }

static size_t bytes(int type) { return type == F64 ? 8 : type == F32 ? 4 : 2; }

static double narrow(double x, int bits, int lowest_exponent) {
  if (x == 0 || !isfinite(x)) return x;
  int last = (ilogb(x) > lowest_exponent ? ilogb(x) : lowest_exponent) - bits + 1;
  return ldexp(nearbyint(ldexp(x, -last)), last);
}

static double to_half(double x) {
  double rounded = narrow(x, 11, -14);
  return fabs(rounded) > 65504 ? copysign(INFINITY, x) : rounded;
}

static double load(const void *data, int type, size_t i) {
  if (type == F64) return ((const double *)data)[i];
  if (type == F32) return ((const float *)data)[i];
  uint16_t bits = ((const uint16_t *)data)[i];
  int width = type == F16 ? 10 : 7, top = type == F16 ? 31 : 255;
  int exponent = (bits >> width) & top, fraction = bits & ((1 << width) - 1);
  double size = exponent == top ? (fraction ? NAN : INFINITY)
                                : ldexp(fraction + (exponent ? 1 << width : 0), (exponent ? exponent : 1) - top / 2 - width);
  return bits >> 15 ? -size : size;
}

static void store(void *data, int type, size_t i, double x) {
  if (type == F64) { ((double *)data)[i] = x; return; }
  if (type == F32) { ((float *)data)[i] = x; return; }
  float rounded = type == F16 ? to_half(x) : narrow(x, 8, -126);
  uint32_t bits;
  memcpy(&bits, &rounded, 4);
  float size = fabsf(rounded);
  uint16_t half = isnan(size) ? 0x7e00 : isinf(size) ? 0x7c00 : size < 0x1p-14f ? (int)(size * 0x1p24f) : (int)((bits & 0x7fffffff) >> 13) - (112 << 10);
  ((uint16_t *)data)[i] = type == BF16 ? bits >> 16 : (bits >> 16 & 0x8000) | half;
}

static int is_valid(Operand x, int rows, int columns) {
  int stored_rows = x.transposed ? columns : rows, stored_columns = x.transposed ? rows : columns;
  size_t extent = rows && columns ? (size_t)(stored_columns - 1) * x.leading + stored_rows : 0;
  return x.transposed >= 0 && x.transposed <= 2 && x.leading >= 1 && x.leading >= stored_rows && stand_in_holds(x.data, extent * bytes(x.type));
}

static double *unpack(Operand x, int rows, int columns, int tf32) {
  double *values = malloc(sizeof *values * rows * columns + 1);
  for (size_t j = 0; j < (size_t)columns; j++)
    for (size_t i = 0; i < (size_t)rows; i++) {
      double value = load(x.data, x.type, x.transposed ? j + i * x.leading : i + j * x.leading);
      values[i + j * rows] = tf32 && value != 0 ? narrow(value, 11, -126) : value;
    }
  return values;
}

static void add_column(double *restrict sums, const double *restrict a, double b, int m, int compute) {
  if (compute == COMPUTE_64F) for (int i = 0; i < m; i++) sums[i] += a[i] * b;
  else if (compute == COMPUTE_16F) for (int i = 0; i < m; i++) sums[i] = to_half(sums[i] + a[i] * b);
  else for (int i = 0; i < m; i++) sums[i] = (float)(sums[i] + a[i] * b);
}

static int gemm(Handle *handle, int m, int n, int k, const void *alpha, Operand a, Operand b, const void *beta, Operand c, int compute) {
  if (!handle || handle->context != stand_in_context()) return NOT_INITIALIZED;
  if (m < 0 || n < 0 || k < 0 || !alpha || !beta || !is_valid(a, m, k) || !is_valid(b, k, n) || !is_valid(c, m, n)) return INVALID_VALUE;
  if (stand_in_fails("gemm")) return EXECUTION_FAILED;
  int scalar = compute == COMPUTE_64F ? F64 : compute == COMPUTE_16F ? F16 : F32;
  double scale = load(alpha, scalar, 0), keep = load(beta, scalar, 0);
  int from = setting("STAND_IN_TF32_FROM", INT32_MAX);
  int forced = handle->math != PEDANTIC_MATH && m >= from && n >= from && k >= from;
  int tf32 = a.type == F32 && (compute == FAST_TF32 || handle->math == TF32_MATH || forced) && setting("NVIDIA_TF32_OVERRIDE", 1);
  double *left = unpack(a, m, k, tf32), *right = unpack(b, k, n, tf32), *sums = malloc(sizeof *sums * m + 1);
  /* Probes are mostly zeros, which can be skipped unless they meet a NaN or an infinity. */
  int finite = 1, *first = calloc(2 * k + 1, sizeof *first), *end = first + k;
  for (size_t i = 0; i < (size_t)m * k; i++) finite &= isfinite(left[i]) != 0;
  for (size_t p = 0; p < (size_t)k; p++) {
    for (end[p] = m; end[p] > 0 && left[end[p] - 1 + p * m] == 0;) end[p]--;
    while (first[p] < end[p] && left[first[p] + p * m] == 0) first[p]++;
  }
  for (size_t j = 0; j < (size_t)n; j++) {
    memset(sums, 0, sizeof *sums * m);
    for (size_t p = 0; p < (size_t)k && scale != 0; p++) {
      double factor = right[p + j * k];
      if (!finite || !isfinite(factor)) add_column(sums, left + p * m, factor, m, compute);
      else if (factor != 0) add_column(sums + first[p], left + p * m + first[p], factor, end[p] - first[p], compute);
    }
    for (size_t i = 0; i < (size_t)m; i++)
      store((void *)c.data, c.type, i + j * c.leading, scale * sums[i] + (keep == 0 ? 0 : keep * load(c.data, c.type, i + j * c.leading)));
  }
  free(first);
  free(left);
  free(right);
  free(sums);
  return 0;
}

int cublasSgemm_v2(Handle *handle, int ta, int tb, int m, int n, int k, const void *alpha, const void *a, int lda, const void *b, int ldb, const void *beta, void *c, int ldc) {
  return gemm(handle, m, n, k, alpha, (Operand){a, F32, lda, ta}, (Operand){b, F32, ldb, tb}, beta, (Operand){c, F32, ldc, 0}, COMPUTE_32F);
}

int cublasDgemm_v2(Handle *handle, int ta, int tb, int m, int n, int k, const void *alpha, const void *a, int lda, const void *b, int ldb, const void *beta, void *c, int ldc) {
  return gemm(handle, m, n, k, alpha, (Operand){a, F64, lda, ta}, (Operand){b, F64, ldb, tb}, beta, (Operand){c, F64, ldc, 0}, COMPUTE_64F);
}

int cublasGemmEx(Handle *handle, int ta, int tb, int m, int n, int k, const void *alpha, const void *a, int a_type, int lda, const void *b, int b_type, int ldb,
                 const void *beta, void *c, int c_type, int ldc, int compute, int algorithm) {
  int sixteen = a_type == F16 || a_type == BF16;
  int supported = compute == COMPUTE_16F ? a_type == F16 && c_type == F16
                : compute == COMPUTE_64F ? a_type == F64 && c_type == F64
                : compute == EMULATED_16BFX9 ? a_type == F32 && c_type == F32 && version() >= 120900
                : compute == FAST_TF32   ? a_type == F32 && c_type == F32
                : compute == COMPUTE_32F && (sixteen || a_type == F32) && (c_type == a_type || c_type == F32);
  if (!supported || a_type != b_type || algorithm != -1) return NOT_SUPPORTED;
  return gemm(handle, m, n, k, alpha, (Operand){a, a_type, lda, ta}, (Operand){b, b_type, ldb, tb}, beta, (Operand){c, c_type, ldc, 0}, compute);
}

int cublasCreate_v2(Handle **handle) {
  /* Like the real library, a failure leaves garbage behind. */
  *handle = (Handle *)0xbad;
  if (!stand_in_context()) return NOT_INITIALIZED;
  if (stand_in_handles == MOST_HANDLES || stand_in_fails("cublasCreate")) return ALLOC_FAILED;
  *handle = calloc(1, sizeof **handle);
  (*handle)->context = stand_in_context();
  stand_in_handles++;
  return 0;
}

int cublasDestroy_v2(Handle *handle) {
  if (handle->context != stand_in_context()) return NOT_INITIALIZED;
  free(handle);
  stand_in_handles--;
  return 0;
}

int cublasSetMathMode(Handle *handle, int mode) {
  if (mode < 0 || (mode & ~NO_REDUCED_REDUCTION) > TF32_MATH || stand_in_fails("cublasSetMathMode")) return INVALID_VALUE;
  handle->math = mode & ~NO_REDUCED_REDUCTION;
  return 0;
}

int cublasGetMathMode(Handle *handle, int *mode) { *mode = handle->math; return 0; }
int cublasGetVersion_v2(Handle *handle, int *value) { *value = version(); return handle ? 0 : NOT_INITIALIZED; }
int cublasGetProperty(int part, int *value) { *value = part == 0 ? version() / 10000 : part == 1 ? version() / 100 % 100 : version() % 100; return 0; }
int cublasGetPointerMode_v2(Handle *handle, int *mode) { *mode = 0; return handle ? 0 : NOT_INITIALIZED; }
int cublasGetStream_v2(Handle *handle, void **stream) { *stream = NULL; return handle ? 0 : NOT_INITIALIZED; }
