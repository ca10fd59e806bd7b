// Plain loops that the C compiler vectorises. The runtime is built once for every model, so on x86-64 each
// loop is compiled three times and the loader picks one for the processor. No sum is reordered and no
// product fused, so all three give the same bits.
#include "train/loops.h"

#include <math.h>

// ThreadSanitizer is not yet running when the loader makes its choice.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

enum { LANES = 16 };

FOR_EACH_PROCESSOR static void add(float *restrict total, const float *restrict part, size_t count) {
  for (size_t i = 0; i < count; i++) total[i] += part[i];
}

FOR_EACH_PROCESSOR static void drain(float *restrict total, float *restrict part, size_t count) {
  for (size_t i = 0; i < count; i++) {
    total[i] += part[i];
    part[i] = 0;
  }
}

FOR_EACH_PROCESSOR static float sum_of_squares(const float *values, size_t count) {
  float sums[LANES] = {0};
  size_t whole = count / LANES * LANES;
  for (size_t i = 0; i < whole; i += LANES) {
#pragma GCC unroll 1 // as a loop, this becomes whole vectors; unrolled, it becomes shuffles
    for (size_t lane = 0; lane < LANES; lane++) sums[lane] += values[i + lane] * values[i + lane];
  }
  float sum = 0;
  for (int lane = 0; lane < LANES; lane++) sum += sums[lane];
  for (size_t i = whole; i < count; i++) sum += values[i] * values[i];
  return sum;
}

FOR_EACH_PROCESSOR static void step_sgd(float *restrict weights, float *restrict gradient, size_t count,
                                        float rate) {
  for (size_t i = 0; i < count; i++) {
    weights[i] -= rate * gradient[i];
    gradient[i] = 0;
  }
}

static inline void step_one(float *weight, float g, float *mean, float *square, SeqStepSizes step) {
  *mean += step.mean_rate * (g - *mean);
  *square += step.square_rate * (g * g - *square);
  *weight -= step.rate * *mean / (step.root_scale * sqrtf(*square) + step.epsilon);
}

FOR_EACH_PROCESSOR static void step_adam(float *restrict weights, float *restrict gradient,
                                         float *restrict mean, float *restrict square, size_t count,
                                         SeqStepSizes step) {
  for (size_t i = 0; i < count; i++) {
    step_one(&weights[i], step.gradient_scale * gradient[i], &mean[i], &square[i], step);
    gradient[i] = 0;
  }
}

FOR_EACH_PROCESSOR static void coast_adam(float *restrict weights, float *restrict mean,
                                          float *restrict square, size_t count, SeqStepSizes step) {
  for (size_t i = 0; i < count; i++) step_one(&weights[i], 0, &mean[i], &square[i], step);
}

FOR_EACH_PROCESSOR static void step_momentum(float *restrict weights, float *restrict gradient,
                                             float *restrict velocity, size_t count, SeqStepSizes step) {
  for (size_t i = 0; i < count; i++) {
    velocity[i] = step.momentum * velocity[i] + step.gradient_scale * gradient[i];
    weights[i] -= step.rate * velocity[i];
    gradient[i] = 0;
  }
}

FOR_EACH_PROCESSOR static void step_rmsprop(float *restrict weights, float *restrict gradient,
                                            float *restrict velocity, float *restrict square, size_t count,
                                            SeqStepSizes step) {
  for (size_t i = 0; i < count; i++) {
    float g = step.gradient_scale * gradient[i];
    square[i] += step.square_rate * (g * g - square[i]);
    velocity[i] = step.momentum * velocity[i] + g / (sqrtf(square[i]) + step.epsilon);
    weights[i] -= step.rate * velocity[i];
    gradient[i] = 0;
  }
}

FOR_EACH_PROCESSOR static void step_adadelta(float *restrict weights, float *restrict gradient,
                                             float *restrict change_square, float *restrict square,
                                             size_t count, SeqStepSizes step) {
  for (size_t i = 0; i < count; i++) {
    float g = step.gradient_scale * gradient[i];
    square[i] += step.square_rate * (g * g - square[i]);
    float change = sqrtf(change_square[i] + step.epsilon) / sqrtf(square[i] + step.epsilon) * g;
    change_square[i] += step.square_rate * (change * change - change_square[i]);
    weights[i] -= step.rate * change;
    gradient[i] = 0;
  }
}

FOR_EACH_PROCESSOR static void blend(float *restrict total, float kept, const float *restrict part,
                                     float added, size_t count) {
  for (size_t i = 0; i < count; i++) total[i] = kept * total[i] + added * part[i];
}

// A weight that is declared infinite stays so.
FOR_EACH_PROCESSOR static void approach(float *restrict average, const float *restrict weights, size_t count,
                                        float share) {
  for (size_t i = 0; i < count; i++)
    average[i] += average[i] == weights[i] ? 0 : share * (weights[i] - average[i]);
}

FOR_EACH_PROCESSOR static void scale(float *values, size_t count, float factor) {
  for (size_t i = 0; i < count; i++) values[i] *= factor;
}

// The clones are static because gcc and clang disagree on how another file should declare them.

void seq_add(float *restrict total, const float *restrict part, size_t count) { add(total, part, count); }

void seq_drain(float *restrict total, float *restrict part, size_t count) { drain(total, part, count); }

float seq_sum_of_squares(const float *values, size_t count) { return sum_of_squares(values, count); }

void seq_step_sgd(float *restrict weights, float *restrict gradient, size_t count, float rate) {
  step_sgd(weights, gradient, count, rate);
}

void seq_step_adam(float *restrict weights, float *restrict gradient, float *restrict mean,
                   float *restrict square, size_t count, SeqStepSizes step) {
  step_adam(weights, gradient, mean, square, count, step);
}

void seq_coast_adam(float *restrict weights, float *restrict mean, float *restrict square, size_t count,
                    SeqStepSizes step) {
  coast_adam(weights, mean, square, count, step);
}

void seq_step_momentum(float *restrict weights, float *restrict gradient, float *restrict velocity,
                       size_t count, SeqStepSizes step) {
  step_momentum(weights, gradient, velocity, count, step);
}

void seq_step_rmsprop(float *restrict weights, float *restrict gradient, float *restrict velocity,
                      float *restrict square, size_t count, SeqStepSizes step) {
  step_rmsprop(weights, gradient, velocity, square, count, step);
}

void seq_step_adadelta(float *restrict weights, float *restrict gradient, float *restrict change_square,
                       float *restrict square, size_t count, SeqStepSizes step) {
  step_adadelta(weights, gradient, change_square, square, count, step);
}

void seq_blend(float *restrict total, float kept, const float *restrict part, float added, size_t count) {
  blend(total, kept, part, added, count);
}

void seq_approach(float *restrict average, const float *restrict weights, size_t count, float share) {
  approach(average, weights, count, share);
}

void seq_scale(float *values, size_t count, float factor) { scale(values, count, factor); }
