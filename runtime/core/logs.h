// Arithmetic on probabilities that are too small to be anything but logarithms.
#pragma once

#include <math.h>

// log(exp(a) + exp(b))
static inline double seq_add_logs(double a, double b) {
  double larger = a > b ? a : b;
  return larger == -INFINITY ? larger : larger + log1p(exp(-fabs(a - b)));
}
