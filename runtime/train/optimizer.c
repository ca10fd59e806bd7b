// Clipping, the step and the average, by PyTorch's formulas, in one pass over the weights on all threads,
// which also packs them.
#include "train/optimizer.h"

#include "train/loops.h"

#include <math.h>

SeqOptimizer seq_optimizer(SeqOptimizerKind kind, double rate) {
  SeqOptimizer optimizer = {.kind = kind, .rate = rate, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8};
  if (kind == SEQ_OPTIMIZER_ADAMW) optimizer.weight_decay = 0.01;
  if (kind == SEQ_OPTIMIZER_RMSPROP) optimizer.beta2 = 0.99;
  if (kind == SEQ_OPTIMIZER_ADADELTA) {
    optimizer.beta2 = 0.9;
    optimizer.epsilon = 1e-6;
  }
  return optimizer;
}

typedef struct {
  const SeqOptimizer *optimizer;
  const SeqShards *shards;
  SeqStepSizes sizes;
  float average_share;
} Step;

static bool is_adam(const SeqOptimizer *optimizer) {
  return optimizer->kind == SEQ_OPTIMIZER_ADAM || optimizer->kind == SEQ_OPTIMIZER_ADAMW;
}

static SeqStepSizes step_sizes(const SeqOptimizer *optimizer, double gradient_scale) {
  double count = (double)optimizer->step_count;
  return (SeqStepSizes){
      .gradient_scale = (float)gradient_scale,
      .mean_rate = (float)(1 - optimizer->beta1),
      .square_rate = (float)(1 - optimizer->beta2),
      .rate = (float)(optimizer->rate / (is_adam(optimizer) ? 1 - pow(optimizer->beta1, count) : 1)),
      .root_scale = (float)(1 / sqrt(1 - pow(optimizer->beta2, count))),
      .epsilon = (float)optimizer->epsilon,
      .momentum = (float)optimizer->momentum};
}

static float *part_of(SeqBlock block, SeqRange range) {
  return block.floats ? block.floats + range.first : NULL;
}

static void step_rows(const Step *step, SeqSlice slice, bool has_gradient) {
  const SeqOptimizer *optimizer = step->optimizer;
  SeqRange range = seq_slice_range(step->shards->weights, slice);
  size_t count = range.count;
  float *weights = step->shards->weights->values + range.first;
  float *gradient = seq_gathered_gradient(step->shards) + range.first;
  if (seq_is_frozen(step->shards, slice.weight)) {
    if (has_gradient) memset(gradient, 0, count * sizeof *gradient);
    return;
  }
  SeqStepSizes sizes = step->sizes;
  if (optimizer->weight_decay > 0 && optimizer->kind == SEQ_OPTIMIZER_ADAMW) {
    seq_scale(weights, count, (float)(1 - (optimizer->rate * optimizer->weight_decay)));
  } else if (optimizer->weight_decay > 0) {
    seq_blend(gradient, sizes.gradient_scale, weights, (float)optimizer->weight_decay, count);
    sizes.gradient_scale = 1;
    has_gradient = true;
  }
  float *first = part_of(optimizer->first, range), *second = part_of(optimizer->second, range);
  switch (optimizer->kind) {
  case SEQ_OPTIMIZER_ADAM:
  case SEQ_OPTIMIZER_ADAMW:
    if (has_gradient)
      seq_step_adam(weights, gradient, first, second, count, sizes);
    else
      seq_coast_adam(weights, first, second, count, sizes);
    break;
  case SEQ_OPTIMIZER_SGD:
    if (first)
      seq_step_momentum(weights, gradient, first, count, sizes);
    else if (has_gradient)
      seq_step_sgd(weights, gradient, count, sizes.rate * sizes.gradient_scale);
    break;
  case SEQ_OPTIMIZER_ADADELTA: seq_step_adadelta(weights, gradient, first, second, count, sizes); break;
  case SEQ_OPTIMIZER_RMSPROP: seq_step_rmsprop(weights, gradient, first, second, count, sizes); break;
  }
  if (optimizer->average.floats)
    seq_approach(part_of(optimizer->average, range), weights, count, step->average_share);
}

// In runs of rows that all have a gradient, or none.
static void step_table(const Step *step, SeqSlice slice, uint8_t *touched) {
  for (int64_t first = slice.first_row, end = first; first < slice.end_row; first = end) {
    bool has_gradient = touched[first];
    for (; end < slice.end_row && (bool)touched[end] == has_gradient; end++) touched[end] = 0;
    step_rows(step, (SeqSlice){slice.weight, first, end}, has_gradient);
  }
}

static void step_slice(void *context, int32_t thread, SeqSlice slice) {
  (void)thread;
  const Step *step = context;
  uint8_t *touched = step->shards->touched[slice.weight];
  if (touched)
    step_table(step, slice, touched);
  else
    step_rows(step, slice, true);
  if (!seq_is_frozen(step->shards, slice.weight)) seq_weights_pack(step->shards->weights, slice, true);
}

static bool provide(SeqBlock *block, bool is_needed, size_t length) {
  return !is_needed || block->floats || seq_block_of_zeros(block, length);
}

bool seq_optimizer_prepare(SeqOptimizer *optimizer, const SeqWeights *weights) {
  bool is_sgd = optimizer->kind == SEQ_OPTIMIZER_SGD,
       starts_average = optimizer->average_decay > 0 && !optimizer->average.floats;
  if (!provide(&optimizer->first, !is_sgd || optimizer->momentum > 0, weights->length) ||
      !provide(&optimizer->second, !is_sgd, weights->length) ||
      !provide(&optimizer->average, starts_average, weights->length))
    return false;
  if (starts_average) memcpy(optimizer->average.floats, weights->values, weights->length * sizeof(float));
  return true;
}

bool seq_optimizer_step(SeqOptimizer *optimizer, SeqShards *shards, double norm) {
  if (!seq_optimizer_prepare(optimizer, shards->weights)) return false;
  optimizer->step_count++;
  double scale = optimizer->clip > 0 ? fmin(1, optimizer->clip / (norm + 1e-6)) : 1;
  // Corrected as Adam's moments are, so that the first weights have no part in it.
  double kept = optimizer->average_decay, share = (1 - kept) / (1 - pow(kept, (double)optimizer->step_count));
  seq_shards_for_slices(shards, step_slice,
                        &(Step){optimizer, shards, step_sizes(optimizer, scale), (float)share});
  return true;
}

void seq_optimizer_release(SeqOptimizer *optimizer) {
  seq_block_release(&optimizer->first);
  seq_block_release(&optimizer->second);
  seq_block_release(&optimizer->average);
}
