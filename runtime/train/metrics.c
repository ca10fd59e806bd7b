// Sums scores in the data's order, so that no figure depends on the batches.
#include "train/metrics.h"

#include "common/json.h"
#include "data/corpus.h"
#include "gpu/gpu.h"
#include "seq/random.h"
#include "train/classes.h"
#include "train/inference.h"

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
  seq_add_loss(&measuring->totals->loss, &score.loss);
  for (int32_t port = model->input_count, output = 0; port < model->port_count; port++, output++) {
    SeqOutputSums *sums = &measuring->totals->outputs[output];
    sums->positions += seq_known_positions(model, example, port);
    sums->error += score.outputs[output].error;
    sums->hits += score.outputs[output].hits;
    const SeqField *field = &example->fields[port];
    sums->new_labels += seq_count_new_labels(field);
    for (int32_t at = 0; seq_port_is_text(&model->ports[port]) && at < field->length; at++)
      sums->unknowns += field->tokens[at] == SEQ_UNKNOWN_TOKEN && seq_is_known(field, (size_t)at);
  }
}

double seq_accuracy(const SeqOutputSums *sums) {
  double count = sums->positions + (double)sums->new_labels;
  return count > 0 ? (double)sums->hits / count : NAN;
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
  const SeqModel *model = measuring->shards->weights->model;
  SeqLoss loss;
  if (!seq_shards_backward(measuring->shards, batch, &loss, error)) return false;
  double norm = seq_gather_gradient(measuring->shards);
  if (!isfinite(norm))
    return seq_check_gpu(measuring->shards->weights, error) &&
           seq_fail(error, SEQ_NOT_FINITE,
                    "dynamic evaluation diverged after %.0f positions; try a lower --rate or --clip",
                    measuring->totals->outputs[model->lead - model->input_count].positions);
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
  for (int32_t term = 0; term < model->loss_count; term++) {
    const SeqSpace *space = seq_loss_space(model, term);
    bool has_row_a_position = false;
    for (int32_t axis = 0; axis < space->rank; axis++)
      has_row_a_position |= space->sequences[axis] == model->ports[model->lead].axis;
    if (!has_row_a_position) return false;
  }
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (model->ports[port].axis != model->ports[model->lead].axis) return false;
  return !model->looks_ahead && !model->window_obstacle;
}

bool seq_measure(SeqShards *shards, SeqCorpus *data, int32_t batch_size, int32_t window,
                 SeqMetricSums *totals, SeqError *error) {
  bool is_stream = seq_is_continuous(data->model);
  SeqWalk walk = {.longest_whole = shards->partner                         ? INT64_MAX
                                   : is_stream                             ? 0
                                   : has_same_loss_in_windows(data->model) ? SEQ_LONGEST_WHOLE
                                                                           : INT64_MAX,
                  .window = is_stream ? window : seq_round_window(data->model, SEQ_LONG_WINDOW),
                  .take_block = score_together};
  return measure((Measuring){shards, batch_size, .totals = totals}, data, walk, error);
}

bool seq_measure_dynamically(SeqShards *shards, SeqCorpus *data, int32_t window, SeqOptimizer *optimizer,
                             SeqMetricSums *totals, SeqError *error) {
  shards->plan = window ? SEQ_PLAN_TRAIN_WINDOW : SEQ_PLAN_TRAIN;
  seq_shards_set_mode(shards, false, 0);
  SeqWalk walk = {.longest_whole = window ? 0 : INT64_MAX, .window = window, .take_block = visit_each};
  return measure((Measuring){shards, .optimizer = optimizer, .totals = totals}, data, walk, error);
}

bool seq_put_loss_terms(json_t *object, const char *prefix, const SeqModel *model, const SeqLoss *loss,
                        bool is_ensemble) {
  int32_t count = is_ensemble ? seq_output_count(model) : model->loss_count;
  if (count == 1 &&
      (is_ensemble || model->losses->kind == SEQ_LOSS_DEFAULT || strcmp(model->losses->name, "loss") == 0))
    return true;
  bool ok = true;
  for (int32_t term = 0; ok && term < count; term++) {
    json_t *key =
        json_sprintf("%s.%s", prefix,
                     is_ensemble ? model->ports[model->input_count + term].name : model->losses[term].name);
    ok = json_object_set_new(object, json_string_value(key),
                             json_finite(seq_term_has_rows(loss, term) ? seq_term_mean(loss, term) : NAN)) ==
         0;
    json_decref(key);
  }
  return ok;
}
