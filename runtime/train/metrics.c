// Sums scores in the data's order, so that no figure depends on the batches.
#include "train/metrics.h"

#include "data/corpus.h"
#include "gpu/gpu.h"
#include "seq/random.h"
#include "train/inference.h"
#include "train/series.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  SeqShards *shards;
  int32_t batch_size;
  SeqOptimizer *optimizer;
  SeqMetricSums *totals;
  SeqBytes scoring_state, learning_state; // the two plans need not carry the same values
} Measuring;

static void add_score(const Measuring *measuring, const SeqExample *example, SeqScore score) {
  const SeqModel *model = measuring->shards->weights->model;
  SeqMetricSums *totals = measuring->totals;
  int32_t output = seq_output_port(model);
  totals->loss.sum += score.loss;
  totals->loss.terms += seq_loss_terms(model, example);
  totals->positions += seq_known_positions(model, example);
  totals->error += score.error;
  totals->hits += score.hits;
  const SeqField *field = &example->fields[output];
  for (int32_t at = 0; seq_port_is_text(&model->ports[output]) && at < field->length; at++)
    totals->unknowns += field->tokens[at] == SEQ_UNKNOWN_TOKEN && seq_is_known(field, (size_t)at);
}

static bool score_together(void *context, SeqBatch block, SeqError *error) {
  const Measuring *measuring = context;
  SeqScore *scores = calloc((size_t)block.count, sizeof *scores);
  bool ok = scores ? seq_score_all(measuring->shards, block, measuring->batch_size, scores, error)
                   : seq_out_of_memory(error);
  for (int32_t i = 0; ok && i < block.count; i++) add_score(measuring, &block.examples[i], scores[i]);
  free(scores);
  return ok;
}

static bool learn(const Measuring *measuring, SeqBatch batch, SeqError *error) {
  SeqLoss loss;
  if (!seq_shards_backward(measuring->shards, batch, &loss, error)) return false;
  double norm = seq_gather_gradient(measuring->shards);
  if (!isfinite(norm))
    return seq_check_gpu(measuring->shards->weights, error) &&
           seq_fail(error, SEQ_NOT_FINITE,
                    "dynamic evaluation diverged after %.0f positions; try a lower --rate or --clip",
                    measuring->totals->positions);
  return seq_optimizer_step(measuring->optimizer, measuring->shards, norm) ||
         (seq_check_gpu(measuring->shards->weights, error) && seq_out_of_memory(error));
}

static bool visit(const Measuring *measuring, SeqExample example, SeqWindow *window, uint32_t random_key,
                  SeqError *error) {
  SeqShards *shards = measuring->shards;
  example.window = window;
  SeqBatch batch = {&example, 1, random_key};
  SeqScore score;
  if (window) window->state = measuring->scoring_state.data;
  shards->each->failed = !seq_machine_score(shards->each->machine, batch, &score);
  if (!seq_shards_succeeded(shards, 1, error)) return false;
  add_score(measuring, &example, score);
  if (window) window->state = measuring->learning_state.data;
  return !measuring->optimizer || learn(measuring, batch, error);
}

static bool visit_each(void *measuring, SeqBatch block, SeqError *error) {
  for (int32_t i = 0; i < block.count; i++)
    if (!visit(measuring, block.examples[i], NULL, 0, error)) return false;
  return true;
}

static bool visit_window(void *context, SeqExample part, SeqSpan span, SeqError *error) {
  Measuring *measuring = context;
  const SeqWeights *weights = measuring->shards->weights;
  if (!seq_extend_state(&measuring->scoring_state, weights, SEQ_PLAN_EVAL_WINDOW, &part, span.first,
                        span.count) ||
      (measuring->optimizer && !seq_extend_state(&measuring->learning_state, weights, SEQ_PLAN_TRAIN_WINDOW,
                                                 &part, span.first, span.count)))
    return seq_lacks_memory(weights, &weights->model->plans[SEQ_PLAN_EVAL_WINDOW], SEQ_EXAMPLE_TOO_LARGE,
                            error);
  // The key changes, or `noise` would repeat in every window.
  return visit(measuring, part, &(SeqWindow){.count = (int32_t)span.count},
               seq_subkey(0, (uint32_t)span.first), error);
}

static bool measure(Measuring measuring, SeqCorpus *data, SeqWalk walk, SeqError *error) {
  *measuring.totals = (SeqMetricSums){0};
  walk.take_window = visit_window;
  walk.context = &measuring;
  bool ok = seq_corpus_walk(data, walk, error);
  seq_bytes_release(&measuring.scoring_state);
  seq_bytes_release(&measuring.learning_state);
  return ok;
}

static bool has_same_loss_in_windows(const SeqModel *model) {
  const SeqSpace *space = seq_loss_space(model);
  bool has_term_a_position = false;
  for (int32_t axis = 0; axis < space->rank; axis++)
    has_term_a_position |= model->ports[space->ports[axis]].axis == model->ports[seq_output_port(model)].axis;
  return has_term_a_position && !model->looks_ahead && !model->window_obstacle;
}

bool seq_measure(SeqShards *shards, SeqCorpus *data, int32_t batch_size, int32_t window,
                 SeqMetricSums *totals, SeqError *error) {
  bool is_stream = seq_is_continuous(data->model);
  SeqWalk walk = {.longest_whole = shards->partner                         ? INT64_MAX
                                   : is_stream                             ? 0
                                   : has_same_loss_in_windows(data->model) ? SEQ_LONGEST_WHOLE
                                                                           : INT64_MAX,
                  .window = is_stream ? window : SEQ_LONG_WINDOW,
                  .take_block = score_together};
  if (!measure((Measuring){shards, batch_size, .totals = totals}, data, walk, error)) return false;
  if (shards->partner) totals->loss.terms = totals->positions;
  return true;
}

bool seq_measure_dynamically(SeqShards *shards, SeqCorpus *data, int32_t window, SeqOptimizer *optimizer,
                             SeqMetricSums *totals, SeqError *error) {
  shards->plan = window ? SEQ_PLAN_TRAIN_WINDOW : SEQ_PLAN_TRAIN;
  seq_shards_set_mode(shards, false, 0);
  SeqWalk walk = {.longest_whole = window ? 0 : INT64_MAX, .window = window, .take_block = visit_each};
  return measure((Measuring){shards, .optimizer = optimizer, .totals = totals}, data, walk, error);
}

// Residuals

typedef struct {
  SeqShards *shards;
  int32_t batch_size;
  const SeqUnits *units;
  SeqSeriesRun run;
  SeqResiduals sums;
  double count;
  SeqForecastComparison *forecasts;
} Comparing;

static void compare(Comparing *comparing, const SeqExample *example, SeqField found) {
  const SeqModel *model = comparing->shards->weights->model;
  const SeqUnits *units = comparing->units;
  const SeqField *field = &example->fields[seq_output_port(model)];
  const float *wanted = field->numbers;
  size_t width = (size_t)model->ports[seq_output_port(model)].width;
  for (size_t at = 0; at < (size_t)found.length * width; at++) {
    if (!seq_is_known(field, at)) continue;
    double gap = (double)found.numbers[at] - wanted[at],
           scale = units->means ? units->deviations[at % width] : 1;
    double reference = (wanted[at] * scale) + (units->means ? units->means[at % width] : 0);
    comparing->sums.standardised += gap * gap;
    comparing->sums.squared += gap * scale * gap * scale;
    comparing->sums.absolute += fabs(gap * scale);
    comparing->sums.signal += reference * reference;
    comparing->count++;
  }
}

static bool compare_block(void *context, SeqBatch block, SeqError *error) {
  Comparing *comparing = context;
  SeqFound *found = calloc((size_t)block.count, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  block.random_key = comparing->run.random_key;
  bool ok = seq_search_all(comparing->shards, block, comparing->batch_size,
                           &(SeqSearch){.takes_length = true}, found, error);
  for (int32_t i = 0; i < block.count; i++) {
    if (ok) compare(comparing, &block.examples[i], found[i].each->output);
    ok = ok && (!comparing->forecasts || seq_compare_forecast(comparing->forecasts, &block.examples[i],
                                                              found[i].each->output.numbers, error));
    seq_found_release(&found[i]);
  }
  free(found);
  return ok;
}

static bool compare_window(void *context, SeqExample part, SeqSpan span, SeqError *error) {
  Comparing *comparing = context;
  SeqField found;
  comparing->run.position = span.first;
  if (!seq_series_predict(&comparing->run, &part, &found, error)) return false;
  compare(comparing, &part, found);
  return true;
}

bool seq_measure_residuals(SeqShards *shards, SeqCorpus *data, int32_t batch_size, uint32_t random_key,
                           SeqResiduals *residuals, SeqForecastComparison *forecasts, SeqError *error) {
  const SeqModel *model = data->model;
  Comparing comparing = {shards, batch_size, &data->vocabularies->units[seq_output_port(model)],
                         .run = {.shards = shards, .random_key = random_key}, .forecasts = forecasts};
  bool is_forced = !model->window_obstacle && (seq_is_continuous(model) || !seq_has_input(model));
  int64_t longest_whole = is_forced                                    ? 0
                          : seq_predicts_in_parts(model) && !forecasts ? SEQ_LONGEST_WHOLE
                                                                       : INT64_MAX;
  bool ok = seq_corpus_walk(
      data, (SeqWalk){longest_whole, SEQ_LONG_WINDOW, compare_block, compare_window, &comparing}, error);
  seq_series_release(&comparing.run);
  SeqResiduals sums = comparing.sums;
  double count = comparing.count > 0 ? comparing.count : NAN;
  *residuals = (SeqResiduals){sums.squared / count, sums.absolute / count, sums.standardised / count,
                              sums.signal / count};
  return ok;
}
