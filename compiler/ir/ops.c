#include "ir/ops.h"

#include <math.h>

#define AS_NAME(id, name, ...) name,
#define AS_INPUT_COUNT(id, name, inputs, ...) inputs,
#define AS_FORM(id, name, inputs, form, ...) FORM_##form,

static const char *const names[] = {OPS(AS_NAME)};
static const int input_counts[] = {OPS(AS_INPUT_COUNT)};
static const OpForm forms[] = {OPS(AS_FORM)};

const char *op_name(Op op) { return names[op]; }
int op_input_count(Op op) { return input_counts[op]; }
OpForm op_form(Op op) { return forms[op]; }

static double floored_remainder(double x, double divisor) {
  double rest = fmod(x, divisor);
  return rest == 0 ? 0 : (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

double op_compute(Op op, const double *inputs) {
  double x = inputs[0];
  switch (op) {
  case OP_NEGATE: return -x;
  case OP_ABS: return fabs(x);
  case OP_ADD: return x + inputs[1];
  case OP_SUBTRACT: return x - inputs[1];
  case OP_MULTIPLY: return x * inputs[1];
  case OP_MIN: return inputs[1] < x ? inputs[1] : x;
  case OP_MAX: return x < inputs[1] ? inputs[1] : x;
  case OP_LESS: return x < inputs[1];
  case OP_LESS_EQUAL: return x <= inputs[1];
  case OP_EQUAL: return x == inputs[1];
  case OP_SELECT: return x != 0 ? inputs[1] : inputs[2];
  case OP_FLOOR: return floor(x);
  case OP_DIVIDE: return x / inputs[1];
  case OP_REMAINDER: return floored_remainder(x, inputs[1]);
  case OP_POWER: return pow(x, inputs[1]);
  case OP_SQRT: return sqrt(x);
  case OP_EXP: return exp(x);
  case OP_LOG: return log(x);
  case OP_TANH: return tanh(x);
  case OP_SIGMOID: return 1 / (1 + exp(-x));
  case OP_SIN: return sin(x);
  case OP_COS: return cos(x);
  case OP_ERF: return erf(x);
  default: return x;
  }
}
