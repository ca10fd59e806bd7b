// Clipping, Adam and SGD, by PyTorch's formulas and defaults, in one pass over the weights on all threads.
#include "train/optimizer.h"

#include "train/loops.h"

#include <math.h>
#include <string.h>

static const double adam_beta1 = 0.9, adam_beta2 = 0.999, adam_epsilon = 1e-8;

typedef struct {
  const SeqOptimizer *optimizer;
  const SeqShards *shards;
  double gradient_scale;
} Step;

static SeqAdamStep adam_step(const Step *step) {
  double count = (double)step->optimizer->step_count;
  return (SeqAdamStep){.gradient_scale = (float)step->gradient_scale,
                       .mean_rate = (float)(1 - adam_beta1),
                       .square_rate = (float)(1 - adam_beta2),
                       .rate = (float)(step->optimizer->rate / (1 - pow(adam_beta1, count))),
                       .root_scale = (float)(1 / sqrt(1 - pow(adam_beta2, count))),
                       .epsilon = (float)adam_epsilon};
}

static void step_slice(void *context, int32_t index) {
  const Step *step = context;
  const SeqOptimizer *optimizer = step->optimizer;
  SeqSlice slice = seq_shards_slice(step->shards, index);
  float *weights = step->shards->weights->values + slice.first;
  float *gradient = seq_shards_gradient(step->shards) + slice.first;
  switch (optimizer->kind) {
  case SEQ_OPTIMIZER_ADAM:
    seq_step_adam(weights, gradient, optimizer->mean.floats + slice.first,
                  optimizer->square.floats + slice.first, slice.count, adam_step(step));
    break;
  case SEQ_OPTIMIZER_SGD:
    seq_step_sgd(weights, gradient, slice.count, (float)(optimizer->rate * step->gradient_scale));
    break;
  }
}

static bool make_moment(SeqBlock *moment, size_t length) {
  if (!seq_block_reserve(moment, length)) return false;
  memset(moment->floats, 0, length * sizeof(float));
  return true;
}

bool seq_optimizer_step(SeqOptimizer *optimizer, SeqShards *shards, double norm) {
  size_t length = shards->weights->length;
  if (optimizer->kind == SEQ_OPTIMIZER_ADAM && optimizer->step_count == 0 &&
      !(make_moment(&optimizer->mean, length) && make_moment(&optimizer->square, length)))
    return false;
  optimizer->step_count++;
  Step step = {optimizer, shards, optimizer->clip > 0 ? fmin(1, optimizer->clip / (norm + 1e-6)) : 1};
  seq_pool_run(shards->pool, seq_shards_slice_count(shards), step_slice, &step);
  seq_shards_pack(shards);
  return true;
}

void seq_optimizer_release(SeqOptimizer *optimizer) {
  seq_block_release(&optimizer->mean);
  seq_block_release(&optimizer->square);
}
