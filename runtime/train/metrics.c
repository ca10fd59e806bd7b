// Sums scores in the data's order, so that no figure depends on the batches.
#include "train/metrics.h"

#include "seq/random.h"
#include "train/inference.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void seq_totals_add(SeqTotals *totals, const SeqModel *model, const SeqExample *example, SeqScore score) {
  int32_t output = seq_output_port(model), count = seq_position_count(model, example, output);
  totals->loss.sum += score.loss;
  totals->loss.terms += seq_loss_terms(model, example);
  totals->positions += count;
  totals->error += score.error;
  totals->hits += score.hits;
  const SeqField *field = &example->fields[output];
  int32_t first = example->window ? example->window->first : 0;
  for (int32_t at = first;
       seq_port_is_text(&model->ports[output]) && at - first < count && at < field->length; at++)
    totals->unknowns += field->tokens[at] == SEQ_UNKNOWN_TOKEN;
}

bool seq_measure(SeqShards *shards, const SeqDataset *data, int32_t batch_size, int32_t window,
                 SeqTotals *totals, SeqError *error) {
  if (seq_is_continuous(data->model) && !shards->partner)
    return seq_measure_in_order(shards, data, window, NULL, totals, error);
  SeqScore *scores = calloc((size_t)data->count + 1, sizeof *scores);
  if (!scores) return seq_out_of_memory(error);
  bool ok = seq_score_all(shards, seq_dataset_batch(data), batch_size, scores, error);
  *totals = (SeqTotals){0};
  for (int32_t i = 0; ok && i < data->count; i++)
    seq_totals_add(totals, data->model, &seq_dataset_examples(data)[i], scores[i]);
  if (shards->partner) totals->loss.terms = totals->positions;
  free(scores);
  return ok;
}

typedef struct {
  SeqShards *shards;
  SeqOptimizer *optimizer;
  SeqTotals *totals;
  uint32_t random_key;
  float *scoring_state, *learning_state; // the two plans need not carry the same values
} Walk;

static bool learn(const Walk *walk, SeqBatch batch, SeqError *error) {
  SeqLoss loss;
  if (!seq_shards_backward(walk->shards, batch, &loss, error)) return false;
  double norm = seq_gather_gradient(walk->shards);
  if (!isfinite(norm))
    return seq_fail(error, SEQ_NOT_FINITE,
                    "dynamic evaluation diverged after %" PRId64 " positions; try a lower --rate or --clip",
                    walk->totals->positions);
  return seq_optimizer_step(walk->optimizer, walk->shards, norm) || seq_out_of_memory(error);
}

static bool visit(Walk *walk, SeqExample example, SeqWindow *window, SeqError *error) {
  example.window = window;
  SeqBatch batch = {&example, 1, walk->random_key};
  SeqScore score;
  if (window) window->state = walk->scoring_state;
  walk->shards->each->failed = !seq_machine_score(walk->shards->each->machine, batch, &score);
  if (!seq_shards_succeeded(walk->shards, 1, error)) return false;
  seq_totals_add(walk->totals, walk->shards->weights->model, &example, score);
  if (window) window->state = walk->learning_state;
  return !walk->optimizer || learn(walk, batch, error);
}

static bool visit_windows(Walk *walk, const SeqExample *example, int32_t window, SeqError *error) {
  const SeqWeights *weights = walk->shards->weights;
  walk->scoring_state = calloc(seq_state_length(weights, SEQ_PLAN_EVAL_WINDOW, example) + 1, sizeof(float));
  walk->learning_state = calloc(seq_state_length(weights, SEQ_PLAN_TRAIN_WINDOW, example) + 1, sizeof(float));
  bool ok = (walk->scoring_state && walk->learning_state) || seq_out_of_memory(error);
  int32_t length = seq_position_count(weights->model, example, seq_output_port(weights->model));
  for (int32_t first = 0, count = 0; ok && first < length; first += count) {
    count = length - first < window ? length - first : window;
    walk->random_key = seq_subkey(0, (uint32_t)first); // or `noise` would repeat in every window
    ok = visit(walk, *example, &(SeqWindow){.first = first, .count = count}, error);
  }
  free(walk->scoring_state);
  free(walk->learning_state);
  return ok;
}

bool seq_measure_in_order(SeqShards *shards, const SeqDataset *data, int32_t window, SeqOptimizer *optimizer,
                          SeqTotals *totals, SeqError *error) {
  *totals = (SeqTotals){0};
  Walk walk = {.shards = shards, .optimizer = optimizer, .totals = totals};
  if (optimizer) {
    shards->plan = window ? SEQ_PLAN_TRAIN_WINDOW : SEQ_PLAN_TRAIN;
    seq_shards_set_mode(shards, false, 0);
  }
  bool ok = true;
  for (int32_t i = 0; ok && i < data->count; i++) {
    const SeqExample *example = &seq_dataset_examples(data)[i];
    ok = window ? visit_windows(&walk, example, window, error) : visit(&walk, *example, NULL, error);
  }
  return ok;
}
