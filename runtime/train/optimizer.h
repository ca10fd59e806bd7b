// Turns a batch's gradient into a change of the weights.
#pragma once

#include "seq/settings.h"
#include "train/gradients.h"

#define SEQ_AS_OPTIMIZER_KIND(id, name) SEQ_OPTIMIZER_##id,
typedef enum { SEQ_OPTIMIZERS(SEQ_AS_OPTIMIZER_KIND) } SeqOptimizerKind;

// Starts with its first three fields set and the rest zero.
typedef struct {
  SeqOptimizerKind kind;
  double rate;
  double clip; // the largest norm of the gradient, or 0 for no limit
  int64_t step_count;
  SeqBlock mean, square; // Adam's moments, laid out as the weights are
} SeqOptimizer;

// Applies the gradient that seq_gather_gradient left, whose norm was `norm`, then zeroes it and repacks the
// weights. False when memory runs out.
bool seq_optimizer_step(SeqOptimizer *optimizer, SeqShards *shards, double norm);
void seq_optimizer_release(SeqOptimizer *optimizer);
