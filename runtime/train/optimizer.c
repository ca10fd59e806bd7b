// Clipping, Adam and SGD, by PyTorch's formulas and defaults, in one pass over the weights on all threads,
// which also packs them.
#include "train/optimizer.h"

#include "train/loops.h"

#include <math.h>

static const double adam_beta1 = 0.9, adam_beta2 = 0.999, adam_epsilon = 1e-8;

typedef struct {
  const SeqOptimizer *optimizer;
  const SeqShards *shards;
  double gradient_scale;
  SeqAdamStep adam;
} Step;

static SeqAdamStep adam_step(const SeqOptimizer *optimizer, double gradient_scale) {
  double count = (double)optimizer->step_count;
  return (SeqAdamStep){.gradient_scale = (float)gradient_scale,
                       .mean_rate = (float)(1 - adam_beta1),
                       .square_rate = (float)(1 - adam_beta2),
                       .rate = (float)(optimizer->rate / (1 - pow(adam_beta1, count))),
                       .root_scale = (float)(1 / sqrt(1 - pow(adam_beta2, count))),
                       .epsilon = (float)adam_epsilon};
}

static void step_rows(const Step *step, SeqSlice slice, bool has_gradient) {
  const SeqOptimizer *optimizer = step->optimizer;
  SeqRange range = seq_slice_range(step->shards->weights, slice);
  float *weights = step->shards->weights->values + range.first;
  float *gradient = seq_gathered_gradient(step->shards) + range.first;
  switch (optimizer->kind) {
  case SEQ_OPTIMIZER_ADAM: {
    float *mean = optimizer->mean.floats + range.first, *square = optimizer->square.floats + range.first;
    if (has_gradient)
      seq_step_adam(weights, gradient, mean, square, range.count, step->adam);
    else
      seq_coast_adam(weights, mean, square, range.count, step->adam);
    break;
  }
  case SEQ_OPTIMIZER_SGD:
    if (has_gradient)
      seq_step_sgd(weights, gradient, range.count, (float)(optimizer->rate * step->gradient_scale));
    break;
  }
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
  seq_weights_pack(step->shards->weights, slice, true);
}

bool seq_optimizer_step(SeqOptimizer *optimizer, SeqShards *shards, double norm) {
  size_t length = shards->weights->length;
  if (optimizer->kind == SEQ_OPTIMIZER_ADAM && optimizer->step_count == 0 &&
      !(seq_block_of_zeros(&optimizer->mean, length) && seq_block_of_zeros(&optimizer->square, length)))
    return false;
  optimizer->step_count++;
  double scale = optimizer->clip > 0 ? fmin(1, optimizer->clip / (norm + 1e-6)) : 1;
  seq_shards_for_slices(shards, step_slice, &(Step){optimizer, shards, scale, adam_step(optimizer, scale)});
  return true;
}

void seq_optimizer_release(SeqOptimizer *optimizer) {
  seq_block_release(&optimizer->mean);
  seq_block_release(&optimizer->square);
}
