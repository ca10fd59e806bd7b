// Clipping, the step and the average, by PyTorch's formulas, in one pass over the weights on all threads,
// which also packs them.
#include "train/optimizer.h"

#include "train/gpu_step.h"
#include "train/loops.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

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

bool seq_optimizer_scale(SeqOptimizer *optimizer, const SeqModel *model, int32_t weight, SeqFactors factors) {
  if (!optimizer->factors) {
    if (!(optimizer->factors = calloc((size_t)model->weight_count, sizeof(SeqFactors)))) return false;
    for (int32_t i = 0; i < model->weight_count; i++) optimizer->factors[i] = (SeqFactors){1, 1};
  }
  optimizer->factors[weight].rate *= factors.rate;
  optimizer->factors[weight].decay *= factors.decay;
  return true;
}

static SeqFactors factors_of(const SeqOptimizer *optimizer, const SeqModel *model, int32_t weight) {
  SeqFactors outer = optimizer->factors ? optimizer->factors[weight] : (SeqFactors){1, 1};
  return (SeqFactors){outer.rate * model->weights[weight].rate_factor,
                      outer.decay * model->weights[weight].decay_factor};
}

typedef struct {
  const SeqOptimizer *optimizer;
  const SeqShards *shards;
  SeqStepSizes sizes;
  float average_share;
  int64_t coasting; // of a row that rests at all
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

static SeqStepRule rule_of(const SeqOptimizer *optimizer) {
  switch (optimizer->kind) {
  case SEQ_OPTIMIZER_ADAM:
  case SEQ_OPTIMIZER_ADAMW: return SEQ_RULE_ADAM;
  case SEQ_OPTIMIZER_ADADELTA: return SEQ_RULE_ADADELTA;
  case SEQ_OPTIMIZER_RMSPROP: return SEQ_RULE_RMSPROP;
  case SEQ_OPTIMIZER_SGD: break;
  }
  return optimizer->first.floats ? SEQ_RULE_MOMENTUM : SEQ_RULE_SGD;
}

static SeqStepSettings settings_for(const Step *step, int32_t weight) {
  const SeqOptimizer *optimizer = step->optimizer;
  SeqFactors factors = factors_of(optimizer, step->shards->weights->model, weight);
  double decay = optimizer->weight_decay * factors.decay;
  bool decouples = optimizer->kind == SEQ_OPTIMIZER_ADAMW;
  SeqStepSettings settings = {
      (float)(seq_is_frozen(step->shards, weight) ? SEQ_RULE_FROZEN : rule_of(optimizer)), step->sizes,
      decouples ? (float)(1 - (optimizer->rate * factors.rate * decay)) : 1, decouples ? 0 : (float)decay,
      optimizer->average.floats ? step->average_share : 0};
  settings.sizes.rate *= (float)factors.rate;
  return settings;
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
  SeqStepSettings settings = settings_for(step, slice.weight);
  SeqStepSizes sizes = settings.sizes;
  if (settings.kept != 1) seq_scale(weights, count, settings.kept);
  if (settings.decay > 0) {
    seq_blend(gradient, sizes.gradient_scale, weights, settings.decay, count);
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
  seq_weights_pack(step->shards->weights, slice, true);
}

static void step_slice(void *context, int32_t thread, SeqSlice slice) {
  (void)thread;
  step_rows(context, slice, true);
}

// Tables, of which a batch reads few rows

// Until what shrinks by this factor at each step is lost in a float's rounding.
static double steps_to_fade(double factor) {
  return factor <= 0 ? 0 : factor < 1 ? ceil(log(FLT_EPSILON / 2.0) / log(factor)) : INFINITY;
}

static int64_t coasting_without_decay(const SeqOptimizer *optimizer) {
  double factor = is_adam(optimizer)                          ? optimizer->beta1 / sqrt(optimizer->beta2)
                  : optimizer->kind == SEQ_OPTIMIZER_ADADELTA ? 0
                                                              : optimizer->momentum;
  double steps = steps_to_fade(factor);
  bool outlasts_count = steps + steps_to_fade(optimizer->average_decay) > SEQ_MOST_IDLE_STEPS;
  return outlasts_count ? -1 : (int64_t)steps;
}

int64_t seq_optimizer_coasting(const SeqOptimizer *optimizer, const SeqModel *model, int32_t weight) {
  return optimizer->weight_decay * factors_of(optimizer, model, weight).decay > 0
             ? -1
             : coasting_without_decay(optimizer);
}

// The share of the way to unchanging weights that the average goes in the `count` steps up to `last`. It is
// corrected as Adam's moments are, so that the first weights have no part in it.
static float average_share(const SeqOptimizer *optimizer, int64_t count, int64_t last) {
  double kept = optimizer->average_decay;
  return (float)((1 - pow(kept, (double)count)) / (1 - pow(kept, (double)last)));
}

void seq_optimizer_catch_up(const SeqOptimizer *optimizer, const SeqWeights *weights, SeqSlice slice,
                            int64_t missed, int64_t last) {
  SeqRange row = seq_slice_range(weights, slice);
  double kept = is_adam(optimizer)                          ? optimizer->beta1
                : optimizer->kind == SEQ_OPTIMIZER_ADADELTA ? optimizer->beta2
                                                            : optimizer->momentum;
  if (optimizer->first.floats)
    seq_scale(part_of(optimizer->first, row), row.count, (float)pow(kept, (double)missed));
  if (optimizer->second.floats)
    seq_scale(part_of(optimizer->second, row), row.count, (float)pow(optimizer->beta2, (double)missed));
  if (optimizer->average.floats)
    seq_approach(part_of(optimizer->average, row), part_of(weights->storage, row), row.count,
                 average_share(optimizer, missed, last));
}

static void copy_unfrozen(const SeqOptimizer *optimizer, const SeqWeights *weights, float *to,
                          const float *from) {
  for (int32_t i = 0; i < weights->model->weight_count; i++)
    if (!optimizer->frozen || !optimizer->frozen[i])
      memcpy(to + weights->offsets[i], from + weights->offsets[i],
             seq_weight_length(weights, i) * sizeof(float));
}

// In a copy, or else a run's rounding would depend on when it was saved.
float *seq_optimizer_average(SeqOptimizer *optimizer, const SeqWeights *weights) {
  SeqBlock copy = optimizer->caught_up;
  int64_t step = optimizer->step_count;
  if (!copy.floats) return optimizer->average.floats;
  if (optimizer->caught_up_step == step) return copy.floats;
  copy_unfrozen(optimizer, weights, copy.floats, optimizer->average.floats);
  for (int32_t i = 0; i < optimizer->table_count; i++)
    for (int64_t row = 0; row < optimizer->tables[i].rows; row++) {
      int64_t missed = seq_lazy_rows_missed(&optimizer->tables[i], row, step);
      SeqRange range = seq_slice_range(weights, (SeqSlice){i, row, row + 1});
      if (missed > 0)
        seq_approach(part_of(copy, range), part_of(weights->storage, range), range.count,
                     average_share(optimizer, missed, step));
    }
  optimizer->caught_up_step = step;
  return copy.floats;
}

static void wake_rows(const Step *step, int32_t weight, int64_t word, SeqMarks marks) {
  const SeqOptimizer *optimizer = step->optimizer;
  for (SeqRowRun run; seq_take_run(&marks, word, &run);)
    for (int64_t row = run.first; row < run.end; row++) {
      int64_t missed =
          seq_lazy_rows_wake(&optimizer->tables[weight], row, optimizer->step_count, step->coasting);
      if (missed)
        seq_optimizer_catch_up(optimizer, step->shards->weights, (SeqSlice){weight, row, row + 1}, missed,
                               optimizer->step_count - 1);
    }
}

static void step_marked(const Step *step, int32_t weight, int64_t word, SeqMarks marks, bool has_gradient) {
  for (SeqRowRun run; seq_take_run(&marks, word, &run);)
    step_rows(step, (SeqSlice){weight, run.first, run.end}, has_gradient);
}

static void step_table(void *context, int32_t thread, int32_t weight) {
  const Step *step = context;
  SeqLazyRows *table = &step->optimizer->tables[weight];
  SeqMarks *touched = step->shards->touched[weight];
  bool all_move = !table->moving && !seq_is_frozen(step->shards, weight);
  int64_t rows = seq_row_count(step->shards->weights, weight);
  for (int64_t word = thread; word < seq_mark_words(rows); word += step->shards->slicer_count) {
    SeqMarks moving = table->moving ? table->moving[word] : 0;
    if (all_move) moving = word < rows / SEQ_ROWS_A_WORD ? ~(SeqMarks)0 : seq_mark_of(rows) - 1;
    if (!moving && !touched[word]) continue;
    if (table->moving) wake_rows(step, weight, word, touched[word]);
    step_marked(step, weight, word, touched[word], true);
    step_marked(step, weight, word, moving & ~touched[word], false);
    if (table->moving) seq_lazy_rows_retire(table, word, step->optimizer->step_count);
    touched[word] = 0;
  }
}

// Whole steps

static bool provide(SeqBlock *block, bool is_needed, size_t length) {
  return !is_needed || block->floats || seq_block_of_zeros(block, length);
}

static bool provide_tables(SeqOptimizer *optimizer, SeqShards *shards) {
  int32_t count = shards->weights->model->weight_count;
  optimizer->tables = calloc((size_t)count + 1, sizeof *optimizer->tables);
  if (!optimizer->tables || !seq_shards_prepare_training(shards)) return false;
  optimizer->table_count = count;
  for (int32_t i = 0; i < count; i++)
    if (shards->touched[i] && !seq_is_frozen(shards, i) &&
        seq_optimizer_coasting(optimizer, shards->weights->model, i) >= 0 &&
        !(seq_lazy_rows_start(&optimizer->tables[i], seq_row_count(shards->weights, i)) &&
          provide(&optimizer->caught_up, optimizer->average_decay > 0, shards->weights->length)))
      return false;
  return true;
}

bool seq_optimizer_prepare(SeqOptimizer *optimizer, SeqShards *shards) {
  const SeqWeights *weights = shards->weights;
  bool is_sgd = optimizer->kind == SEQ_OPTIMIZER_SGD,
       starts_average = optimizer->average_decay > 0 && !optimizer->average.floats;
  if (!provide(&optimizer->first, !is_sgd || optimizer->momentum > 0, weights->length) ||
      !provide(&optimizer->second, !is_sgd, weights->length) ||
      !provide(&optimizer->average, starts_average, weights->length))
    return false;
  optimizer->frozen = shards->frozen;
  if (!optimizer->tables && !provide_tables(optimizer, shards)) return false;
  if (!starts_average) return true;
  SeqBlock whole = optimizer->caught_up.floats ? optimizer->caught_up : optimizer->average;
  memcpy(whole.floats, weights->values, weights->length * sizeof(float));
  if (optimizer->caught_up.floats)
    copy_unfrozen(optimizer, weights, optimizer->average.floats, weights->values);
  return true;
}

// On a GPU

typedef struct {
  SeqStepBuffer buffer;
  float *values; // or NULL
} Tensors;

enum { MOMENT_COUNT = 3 };

static Tensors moment(const SeqOptimizer *optimizer, int which) {
  return (Tensors[MOMENT_COUNT]){{SEQ_STEP_FIRST, optimizer->first.floats},
                                 {SEQ_STEP_SECOND, optimizer->second.floats},
                                 {SEQ_STEP_AVERAGE, optimizer->average.floats}}[which];
}

static bool send_moments(SeqOptimizer *optimizer, const SeqWeights *weights) {
  for (int i = 0; i < MOMENT_COUNT && !optimizer->is_on_gpu; i++)
    if (moment(optimizer, i).values &&
        !seq_gpu_send(weights, moment(optimizer, i).buffer, moment(optimizer, i).values))
      return false;
  return optimizer->is_on_gpu = true;
}

static bool step_on_gpu(const Step *step) {
  const SeqWeights *weights = step->shards->weights;
  SeqStepSettings *settings = seq_gpu_step_settings(weights);
  for (int32_t i = 0; settings && i < weights->model->weight_count; i++) settings[i] = settings_for(step, i);
  return settings && seq_gpu_step(weights);
}

void seq_optimizer_fetch(const SeqOptimizer *optimizer, const SeqWeights *weights) {
  SeqGpu *gpu = seq_gpu_of(weights);
  if (!gpu || !gpu->is_ahead) return;
  gpu->is_ahead = false;
  seq_gpu_fetch(weights, SEQ_STEP_WEIGHTS, weights->storage.floats);
  for (int i = 0; i < MOMENT_COUNT; i++)
    if (moment(optimizer, i).values)
      seq_gpu_fetch(weights, moment(optimizer, i).buffer, moment(optimizer, i).values);
}

bool seq_optimizer_step(SeqOptimizer *optimizer, SeqShards *shards, double norm) {
  bool is_on_gpu = shards->weights->device;
  if (!seq_optimizer_prepare(optimizer, shards) || (is_on_gpu && !send_moments(optimizer, shards->weights)))
    return false;
  optimizer->step_count++;
  double scale = optimizer->clip > 0 ? fmin(1, optimizer->clip / (norm + 1e-6)) : 1;
  Step step = {optimizer, shards, step_sizes(optimizer, scale),
               average_share(optimizer, 1, optimizer->step_count), coasting_without_decay(optimizer)};
  if (!is_on_gpu) {
    seq_shards_for_gradient(shards, step_slice, step_table, &step);
    return true;
  }
  bool ok = step_on_gpu(&step);
  optimizer->step_count -= !ok;
  return ok;
}

void seq_optimizer_release(SeqOptimizer *optimizer) {
  seq_block_release(&optimizer->first);
  seq_block_release(&optimizer->second);
  seq_block_release(&optimizer->average);
  seq_block_release(&optimizer->caught_up);
  for (int32_t i = 0; i < optimizer->table_count; i++) seq_lazy_rows_release(&optimizer->tables[i]);
  free(optimizer->tables);
  free(optimizer->factors);
}
