// One update: the next batch of a shuffled epoch, its gradient on all threads, and the optimiser's step.
#include "train/trainer.h"

#include "train/clock.h"
#include "train/keys.h"

#include <inttypes.h>
#include <math.h>

int64_t seq_trainer_updates_per_epoch(const SeqTrainer *trainer) {
  return ((int64_t)trainer->data->count + trainer->batch_size - 1) / trainer->batch_size;
}

// Fisher and Yates's shuffle, of the data's own order, so that no epoch depends on those before it.
static bool shuffle(SeqTrainer *trainer, int64_t epoch) {
  const SeqDataset *data = trainer->data;
  trainer->shuffled.length = 0;
  if (!seq_bytes_append(&trainer->shuffled, data->examples.data, data->examples.length)) return false;
  SeqExample *examples = trainer->shuffled.data;
  uint32_t key = seq_subkey(seq_seed_key(trainer->seed, SEQ_KEY_ORDER), (uint32_t)epoch);
  for (int32_t i = data->count - 1; i > 0; i--) {
    int32_t other = seq_draw_below(seq_subkey(key, (uint32_t)i), i + 1);
    SeqExample held = examples[i];
    examples[i] = examples[other];
    examples[other] = held;
  }
  return true;
}

static bool next_batch(SeqTrainer *trainer, SeqBatch *batch) {
  int64_t per_epoch = seq_trainer_updates_per_epoch(trainer);
  int64_t first = trainer->update_count % per_epoch * trainer->batch_size;
  if (first == 0 && !shuffle(trainer, trainer->update_count / per_epoch)) return false;
  int64_t left = trainer->data->count - first;
  *batch = (SeqBatch){
      .examples = (const SeqExample *)trainer->shuffled.data + first,
      .count = left < trainer->batch_size ? (int32_t)left : trainer->batch_size,
      .random_key = seq_subkey(seq_seed_key(trainer->seed, SEQ_KEY_UPDATE), (uint32_t)trainer->update_count)};
  return true;
}

static int32_t counted_positions(const SeqModel *model, const SeqExample *example) {
  int32_t output = seq_output_port(model);
  if (model->ports[output].axis >= 0) return seq_position_count(model, example, output);
  int32_t longest = 1;
  for (int32_t port = 0; port < output; port++)
    if (example->fields[port].length > longest) longest = example->fields[port].length;
  return longest;
}

// The path of the first tensor in which `values` is not finite, or NULL. A weight that the program
// declares infinite is meant to be.
static const char *find_not_finite(const SeqWeights *weights, const float *values) {
  for (int32_t i = 0; i < weights->model->weight_count; i++) {
    const SeqWeight *weight = &weights->model->weights[i];
    const float *tensor = values + weights->offsets[i];
    for (size_t n = 0, length = seq_weight_length(weights, i); n < length; n++)
      if (!isfinite(tensor[n]) && tensor[n] != weight->init_amount) return weight->path;
  }
  return NULL;
}

#define DIVERGED "training diverged at update %" PRId64 ": "
#define ADVICE "; try a lower --rate or --clip"

bool seq_trainer_check_weights(const SeqTrainer *trainer, SeqError *error) {
  const SeqWeights *weights = trainer->shards->weights;
  const char *path = find_not_finite(weights, weights->values);
  if (!path) return true;
  return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "`%s` is not finite" ADVICE, trainer->update_count, path);
}

static bool check_finite(const SeqTrainer *trainer, SeqLoss loss, double norm, SeqError *error) {
  if (isfinite(loss.sum) && isfinite(norm)) return true;
  int64_t update = trainer->update_count + 1;
  const char *advice = update == 1 ? "; check the equations and the scale of the data" : ADVICE;
  if (!isfinite(loss.sum))
    return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "the loss is not finite%s", update, advice);
  const char *path = find_not_finite(trainer->shards->weights, seq_gathered_gradient(trainer->shards));
  if (!path)
    return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "the gradient's norm is not finite%s", update, advice);
  return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "the gradient of `%s` is not finite%s", update, path,
                  advice);
}

bool seq_trainer_update(SeqTrainer *trainer, SeqUpdate *update, SeqError *error) {
  double started = seconds_now();
  SeqBatch batch;
  if (!next_batch(trainer, &batch)) return seq_out_of_memory(error);
  *update = (SeqUpdate){0};
  for (int32_t i = 0; i < batch.count; i++)
    update->positions += counted_positions(trainer->data->model, &batch.examples[i]);

  if (!seq_shards_backward(trainer->shards, batch, &update->loss, error)) return false;
  double computed = seconds_now(), norm = seq_gather_gradient(trainer->shards), gathered = seconds_now();
  if (!check_finite(trainer, update->loss, norm, error)) return false;
  if (!seq_optimizer_step(&trainer->optimizer, trainer->shards, norm)) return seq_out_of_memory(error);
  trainer->update_count++;
  update->shard_seconds = computed - started;
  update->gather_seconds = gathered - computed;
  update->step_seconds = seconds_now() - gathered;
  return true;
}

void seq_trainer_release(SeqTrainer *trainer) {
  seq_optimizer_release(&trainer->optimizer);
  seq_bytes_release(&trainer->shuffled);
}
