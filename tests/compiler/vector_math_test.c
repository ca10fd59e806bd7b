// The inlined functions against libm in double precision, on each instruction set.
#include "compiler/trial.h"
#include "support/shell.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>

TestSuite(vector_math, .init = scratch_enter, .fini = scratch_leave);

enum { WIDTH = 19, SAMPLES = WIDTH * 8000 };

// Odd samples are evenly spread over the range where these functions bend, and even ones over all exponents.
static float *make_samples(Arena *arena) {
  static const float special[] = {0,   -0.0F,   1,        -1,      INFINITY, -INFINITY,
                                  NAN, FLT_MAX, -FLT_MAX, FLT_MIN, 88.7F,    88.8F};
  float *samples = NEW_ARRAY(arena, float, SAMPLES);
  for (int i = 0; i < SAMPLES; i++) {
    double share = (double)i / SAMPLES;
    samples[i] = (float)(i % 2 ? 200 * pow(2 * share - 1, 3) : (i % 4 ? -1 : 1) * exp2(250 * share - 125));
    if (i < COUNT_OF(special)) samples[i] = special[i];
  }
  return samples;
}

typedef struct {
  const char *formula;
  double (*truth)(double);
  double relative, absolute;
  double largest_argument; // beyond which only infinities and NaN are checked
} MathFunction;

static bool is_close(MathFunction function, float x, float found) {
  double wanted = function.truth(x);
  if (isnan(wanted) || isinf((float)wanted)) return isnan(wanted) ? isnan(found) : found == (float)wanted;
  if (fabsf(x) > function.largest_argument) return true;
  return fabs(found - wanted) <= function.relative * fabs(wanted) + function.absolute;
}

static void expect_accurate(MathFunction function) {
  char program[128];
  snprintf(program, sizeof program, "model Apply(x: series[%d]) -> y: series[%d] along x = %s", WIDTH, WIDTH,
           function.formula);
  write_file("apply.seq", program);
  Trial *trial = trial_open("apply.seq", "");
  const float *samples = make_samples(trial->arena);
  SeqField fields[2] = {{.numbers = samples, .length = SAMPLES / WIDTH}};
  PUSH(trial->arena, trial->examples, (SeqExample){fields, 0, NULL});
  for (int set = 0; set < COUNT_OF(instruction_sets); set++) {
    if (!machine_runs(instruction_sets[set])) continue;
    trial_compile(trial, instruction_sets[set]);
    const float *found = compiled_predictions(trial, 0)->numbers;
    int i = 0;
    while (i < SAMPLES - 1 && is_close(function, samples[i], found[i])) i++;
    cr_expect(is_close(function, samples[i], found[i]), "on %s, %s at %.9g is %.9g, not %.9g",
              instruction_sets[set], function.formula, samples[i], found[i], function.truth(samples[i]));
  }
  trial_close(trial);
}

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

// Results this small may be flushed to zero.
#define TINY (2 * FLT_MIN)

Test(vector_math, exp) { expect_accurate((MathFunction){"exp(x)", exp, 5e-7, TINY, INFINITY}); }
Test(vector_math, tanh) { expect_accurate((MathFunction){"tanh(x)", tanh, 5e-7, TINY, INFINITY}); }
Test(vector_math, sigmoid) { expect_accurate((MathFunction){"sigmoid(x)", sigmoid, 5e-7, TINY, INFINITY}); }
Test(vector_math, log) { expect_accurate((MathFunction){"log(x)", log, 5e-7, 0, INFINITY}); }
Test(vector_math, erf) { expect_accurate((MathFunction){"erf(x)", erf, 5e-7, TINY, INFINITY}); }
Test(vector_math, sin) { expect_accurate((MathFunction){"sin(x)", sin, 0, 3e-7, 1e8}); }
Test(vector_math, cos) { expect_accurate((MathFunction){"cos(x)", cos, 0, 3e-7, 1e8}); }

static double softplus(double x) { return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x)); }
static double plus_log_two(double x) { return x + M_LN2; }

Test(vector_math, logaddexp) {
  expect_accurate((MathFunction){"logaddexp(x, 0)", softplus, 5e-7, TINY, INFINITY});
  expect_accurate((MathFunction){"logaddexp(x, x)", plus_log_two, 2e-7, 1e-7, INFINITY});
}

static double rest_of_tenths(double x) {
  double rest = fmod(x, 0.1F);
  return rest < 0 ? rest + 0.1F : rest;
}

static double rest_of_minus_three(double x) {
  double rest = fmod(x, 3);
  return (float)(rest > 0 ? rest - 3 : rest);
}
static double of_seven(double x) {
  double rest = fmod(7, x); // of which a denormal counts as 0, as everywhere
  return (float)(rest >= FLT_MIN && x < 0 ? rest + x : rest);
}

Test(vector_math, floor) { expect_accurate((MathFunction){"floor(x)", floor, 0, 0, INFINITY}); }

Test(vector_math, remainder) {
  expect_accurate((MathFunction){"x % -3", rest_of_minus_three, 0, 0, INFINITY});
  expect_accurate((MathFunction){"7 % x", of_seven, 0, TINY, INFINITY});
  expect_accurate((MathFunction){"x % 0.1", rest_of_tenths, 1e-7, 0, INFINITY});
}
