// Turns a batch's gradient into a change of the weights.
#pragma once

#include "seq/settings.h"
#include "train/gradients.h"
#include "train/lazy_rows.h"

// On one weight's rate and its weight decay.
typedef struct {
  double rate, decay;
} SeqFactors;

typedef struct {
  SeqOptimizerKind kind;
  double rate;
  double clip; // the largest norm of the gradient, or 0 for no limit
  double momentum, beta1, beta2, epsilon, weight_decay;
  double average_decay; // the share of the average that a step keeps, or 0 for no average
  SeqFactors *factors;  // [weights], on top of the program's own, or NULL
  const bool *frozen;   // the shards', once it is prepared
  int64_t step_count;
  // Laid out as the weights are, where they are used. `first` is the gradient's mean for Adam, the change's
  // square for Adadelta, and otherwise the velocity. `second` is the gradient's square.
  // The parts of frozen weights are left untouched, and so take no memory, but for one copy in the average or
  // in `caught_up`.
  SeqBlock first, second, average;
  SeqLazyRows *tables; // [table_count], by weight. Zeros for one whose rows never rest
  int32_t table_count;
  SeqBlock caught_up; // where rows rest: the whole average, as it was after `caught_up_step`
  int64_t caught_up_step;
  bool is_on_gpu; // the moments have been sent there
} SeqOptimizer;

// With PyTorch's defaults, and no clipping.
SeqOptimizer seq_optimizer(SeqOptimizerKind kind, double rate);

// Multiplies a weight's factors by these, before the first step. False when memory runs out.
bool seq_optimizer_scale(SeqOptimizer *optimizer, const SeqModel *model, int32_t weight, SeqFactors factors);

// Gives memory to the blocks that its settings need. A step does so itself. False when memory runs out.
bool seq_optimizer_prepare(SeqOptimizer *optimizer, SeqShards *shards);
// Gives a row's moments and average the steps that it missed, up to step `last`.
void seq_optimizer_catch_up(const SeqOptimizer *optimizer, const SeqWeights *weights, SeqSlice slice,
                            int64_t missed, int64_t last);
// The average with no row behind, which is good until the next step. NULL if there is none.
float *seq_optimizer_average(SeqOptimizer *optimizer, const SeqWeights *weights);
// The steps for which a row of this table moves after its last gradient, or -1 if it never rests.
int64_t seq_optimizer_coasting(const SeqOptimizer *optimizer, const SeqModel *model, int32_t weight);

static inline bool seq_optimizer_clips(const SeqOptimizer *optimizer, double norm) {
  return optimizer->clip > 0 && norm > optimizer->clip;
}

// Applies the gradient that seq_gather_gradient left, whose norm was `norm`, then zeroes it and repacks the
// weights. False when memory runs out, or a GPU fails.
bool seq_optimizer_step(SeqOptimizer *optimizer, SeqShards *shards, double norm);
// Due before the weights or the moments are read, if steps may have been taken on a GPU. Should that fail, it
// is lost, and seq_check_gpu says so.
void seq_optimizer_fetch(const SeqOptimizer *optimizer, const SeqWeights *weights);
void seq_optimizer_release(SeqOptimizer *optimizer);
