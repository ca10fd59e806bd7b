// What tests need of libm on a board that has none, by series in double precision.
#include "../../runtime/library/libc.h"

#include <stdint.h>

enum { TERMS = 20 };

double exp(double x) {
  if (x < -700) return 0;
  if (x > 700) return INFINITY;
  int halvings = 0;
  for (; x > 1 || x < -1; halvings++) x /= 2;
  double sum = 1;
  for (int n = TERMS; n > 0; n--) sum = 1 + sum * x / n;
  while (halvings--) sum *= sum;
  return sum;
}

// As 2 atanh((x - 1) / (x + 1)), once x is near 1.
double log(double x) {
  if (!(x > 0) || isinf(x)) return x == 0 ? -INFINITY : x < 0 ? NAN : x;
  int power = 0;
  for (; x > 2; power++) x /= 2;
  for (; x < 1; power--) x *= 2;
  double ratio = (x - 1) / (x + 1), sum = 0;
  for (int n = TERMS; n >= 0; n--) sum = 1.0 / (2 * n + 1) + sum * ratio * ratio;
  return (2 * ratio * sum) + (power * M_LN2);
}

double sin(double x) {
  x -= 2 * M_PI * (int)(x / (2 * M_PI));
  double sum = 1;
  for (int n = 2 * TERMS; n > 0; n -= 2) sum = 1 - sum * x * x / (n * (n + 1));
  return x * sum;
}

double log1p(double x) { return log(1 + x); }
double pow(double x, double y) { return y == 0 ? 1 : exp(y * log(x)); }
double fmax(double x, double y) { return x > y || isnan(y) ? x : y; }
double fmin(double x, double y) { return x < y || isnan(y) ? x : y; }
float expf(float x) { return (float)exp((double)x); }
float logf(float x) { return (float)log((double)x); }
float cosf(float x) { return (float)sin(x + (M_PI / 2)); }
float tanhf(float x) { return (float)(1 - (2 / (exp(2.0 * x) + 1))); }
float fmaxf(float x, float y) { return x > y || isnan(y) ? x : y; }
float fminf(float x, float y) { return x < y || isnan(y) ? x : y; }

float nextafterf(float x, float toward) {
  if (x == toward) return toward;
  if (x == 0) return toward > 0 ? 0x1p-149F : -0x1p-149F;
  int32_t bits = 0;
  memcpy(&bits, &x, sizeof x);
  bits += (toward > x) == (x > 0) ? 1 : -1;
  memcpy(&x, &bits, sizeof x);
  return x;
}
