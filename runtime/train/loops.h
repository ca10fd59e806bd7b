// The loops that an update runs over every weight.
#pragma once

#include "seq/gpu.h"

#include <stddef.h>

void seq_add(float *restrict total, const float *restrict part, size_t count);
// total += part, and part = 0.
void seq_drain(float *restrict total, float *restrict part, size_t count);
// Summed in single precision, so meant for a few thousand numbers at a time.
float seq_sum_of_squares(const float *values, size_t count);

void seq_scale(float *values, size_t count, float factor);
// total = kept * total + added * part.
void seq_blend(float *restrict total, float kept, const float *restrict part, float added, size_t count);
// Moves an average a share of the way to the weights.
void seq_approach(float *restrict average, const float *restrict weights, size_t count, float share);

// The steps leave the gradient at zero, ready for the next batch.
void seq_step_sgd(float *restrict weights, float *restrict gradient, size_t count, float rate);

void seq_step_adam(float *restrict weights, float *restrict gradient, float *restrict mean,
                   float *restrict square, size_t count, SeqStepSizes step);
// The same for a gradient of zero, which still moves a weight that has had another.
void seq_coast_adam(float *restrict weights, float *restrict mean, float *restrict square, size_t count,
                    SeqStepSizes step);
void seq_step_momentum(float *restrict weights, float *restrict gradient, float *restrict velocity,
                       size_t count, SeqStepSizes step);
void seq_step_rmsprop(float *restrict weights, float *restrict gradient, float *restrict velocity,
                      float *restrict square, size_t count, SeqStepSizes step);
void seq_step_adadelta(float *restrict weights, float *restrict gradient, float *restrict change_square,
                       float *restrict square, size_t count, SeqStepSizes step);
