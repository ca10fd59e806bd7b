// The loops that an update runs over every weight. Each `count` is a multiple of SEQ_LANES.
#pragma once

#include <stddef.h>

enum { SEQ_LANES = 16 };

// total += part, and part = 0.
void seq_drain(float *restrict total, float *restrict part, size_t count);
// Summed in single precision, so meant for a few thousand numbers at a time.
float seq_sum_of_squares(const float *values, size_t count);

// The two steps leave the gradient at zero, ready for the next batch.
void seq_step_sgd(float *restrict weights, float *restrict gradient, size_t count, float rate);

typedef struct {
  float gradient_scale;            // from clipping
  float mean_rate, square_rate;    // 1 - beta1 and 1 - beta2
  float rate, root_scale, epsilon; // the first two hold the corrections for bias
} SeqAdamStep;

void seq_step_adam(float *restrict weights, float *restrict gradient, float *restrict mean,
                   float *restrict square, size_t count, SeqAdamStep step);
