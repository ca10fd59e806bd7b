#include "ir/ops.h"

#include <math.h>
#include <stddef.h>

enum { ANY = ANY_COUNT };

#define AS_STRUCTURAL(id, name, inputs, form, reads, sees, payload, ...)                                     \
  {name, inputs, FORM_##form, READS_##reads, SEES_##sees, PAYLOAD_##payload, RANGE_ANY, NULL},
#define AS_ARITHMETIC(id, name, inputs, form, range, value, about)                                           \
  {#name, inputs, FORM_##form, READS_VALUES, SEES_HERE, PAYLOAD_NONE, RANGE_##range, about},

const OpInfo *op_info(Op op) {
  static const OpInfo infos[OP_COUNT] = {STRUCTURAL_OPS(AS_STRUCTURAL) ARITHMETIC_OPS(AS_ARITHMETIC)};
  return &infos[op];
}

// With the sign of the divisor.
static double floored_remainder(double x, double divisor) {
  double rest = fmod(x, divisor);
  return rest == 0 ? 0 : (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

static double log_add_exp(double x, double y) {
  return (x < y ? y : x) + log1p(exp(x == y ? 0 : -fabs(x - y)));
}

// Undoes what passes/split_tanh.c makes of a term.
static double term_of(double x) { return !signbit(x) ? log(x) / 2 : x < -1 ? -x : 1 / x; }

#define AS_FUNCTION(id, name, inputs, form, range, value, ...)                                               \
  static double compute_##name(double x, double y, double z) { return (void)y, (void)z, (value); }
ARITHMETIC_OPS(AS_FUNCTION)

#define AS_ENTRY(id, name, ...) [OP_##id] = compute_##name,

double op_compute(Op op, const double *inputs) {
  static double (*const functions[OP_COUNT])(double, double, double) = {ARITHMETIC_OPS(AS_ENTRY)};
  if (op_form(op) == FORM_COPY) return inputs[0];
  int count = op_info(op)->input_count;
  return functions[op](inputs[0], count > 1 ? inputs[1] : 0, count > 2 ? inputs[2] : 0);
}
