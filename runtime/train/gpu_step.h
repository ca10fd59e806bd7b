// The parts of an update that go over all the weights, on a GPU. The weights, the gradient and the moments
// stay there, and the processor's copies are brought up to date only when they are needed.
#pragma once

#include "gpu/gpu.h"

// Of all but the frozen weights, which may be NULL. NaN if the GPU fails.
double seq_gpu_gradient_norm(const SeqWeights *weights, const bool *frozen);

// `values` is laid out as the weights are. Both wait, and are false if the GPU fails.
bool seq_gpu_send(const SeqWeights *weights, SeqStepBuffer which, const float *values);
bool seq_gpu_fetch(const SeqWeights *weights, SeqStepBuffer which, float *values);

// Room for each weight's, to be filled in before a step. NULL if the GPU fails.
SeqStepSettings *seq_gpu_step_settings(const SeqWeights *weights);
// Only begins it.
bool seq_gpu_step(const SeqWeights *weights);
