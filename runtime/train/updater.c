// The rate that a schedule gives, and one update: the next batch, its gradient on all threads and ranks, and
// the optimiser's step.
#include "train/updater.h"

#include "common/clock.h"
#include "gpu/gpu.h"
#include "seq/keys.h"

#include <inttypes.h>
#include <math.h>

// Schedules

static double after_warmup(const SeqSchedule *schedule, int64_t done, int64_t epoch) {
  double rate = schedule->rate, least = fmin(schedule->min_rate, rate), warmup = (double)schedule->warmup;
  double progress = fmin(1, fmax(0, (double)done - warmup) / fmax(1, (double)schedule->total - warmup));
  int64_t steps = epoch < schedule->after ? 0 : ((epoch - schedule->after) / schedule->every) + 1;
  switch (schedule->kind) {
  case SEQ_SCHEDULE_CONSTANT: break;
  case SEQ_SCHEDULE_STEP: return fmax(least, rate * pow(schedule->decay, (double)steps));
  case SEQ_SCHEDULE_PLATEAU: return fmax(least, rate * pow(schedule->decay, (double)schedule->plateau_count));
  case SEQ_SCHEDULE_COSINE: return least + ((rate - least) * (1 + cos(M_PI * progress)) / 2);
  case SEQ_SCHEDULE_LINEAR: return least + ((rate - least) * (1 - progress));
  case SEQ_SCHEDULE_INVERSE_SQRT:
    return fmax(least, rate * fmin(1, sqrt(fmax(1, warmup) / (double)(done + 1))));
  }
  return rate;
}

// For the update that follows `done` others, in an epoch counted from 0.
static double schedule_rate(const SeqSchedule *schedule, int64_t done, int64_t epoch) {
  double rise = done < schedule->warmup ? (double)(done + 1) / (double)schedule->warmup : 1;
  return rise *
         (schedule->kind == SEQ_SCHEDULE_CONSTANT ? schedule->rate : after_warmup(schedule, done, epoch));
}

void seq_schedule_notice(SeqSchedule *schedule, int64_t stale_count) {
  schedule->plateau_count += stale_count > 0 && stale_count % schedule->every == 0;
}

// Updates

// The path of the first tensor in which `values` is not finite, or NULL. A weight that the program
// declares infinite is meant to be.
static const char *find_not_finite(const SeqShards *shards, const float *values) {
  const SeqWeights *weights = shards->weights;
  for (int32_t i = 0; i < weights->model->weight_count; i++) {
    const SeqWeight *weight = &weights->model->weights[i];
    if (seq_is_frozen(shards, i)) continue;
    const float *tensor = values + weights->offsets[i];
    for (size_t n = 0, length = seq_weight_length(weights, i); n < length; n++)
      if (!isfinite(tensor[n]) && tensor[n] != weight->init_amount) return weight->path;
  }
  return NULL;
}

#define DIVERGED "training diverged at update %" PRId64 ": "
#define ADVICE "; try a lower --rate or --clip"

bool seq_updater_check_weights(const SeqUpdater *updater, SeqError *error) {
  const SeqWeights *weights = updater->shards->weights;
  seq_optimizer_fetch(&updater->optimizer, weights);
  if (weights->device && seq_gpu_of(weights)->is_lost) return seq_check_gpu(weights, error);
  const char *path = find_not_finite(updater->shards, weights->storage.floats);
  if (!path) return true;
  return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "`%s` is not finite" ADVICE, seq_updates_done(updater),
                  path);
}

static bool check_finite(const SeqUpdater *updater, const SeqUpdate *update, SeqError *error) {
  bool is_finite = isfinite(seq_loss_mean(&update->loss));
  if (is_finite && isfinite(update->norm)) return true;
  if (!seq_check_gpu(updater->shards->weights, error)) return false;
  int64_t number = seq_updates_done(updater) + 1;
  const char *advice = number == 1 ? "; check the equations and the scale of the data" : ADVICE;
  const char *path = find_not_finite(updater->shards, seq_read_gradient(updater->shards));
  if (!path)
    return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "%s is not finite%s", number,
                    is_finite ? "the gradient's norm" : "the loss", advice);
  if (is_finite)
    return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "the gradient of `%s` is not finite%s", number, path,
                    advice);
  return seq_fail(error, SEQ_NOT_FINITE, DIVERGED "the loss is not finite, nor is the gradient of `%s`%s",
                  number, path, advice);
}

// Since it was last asked.
static double lap(double *clock) {
  double before = *clock;
  *clock = seconds_now();
  return *clock - before;
}

typedef struct {
  SeqInterlude interlude;
  SeqBatcher *batcher;
  bool is_whole; // the batch is run in one part
} Lookahead;

static void look_ahead(SeqInterlude *interlude, SeqMachine *machine) {
  const Lookahead *ahead = (const Lookahead *)interlude;
  const SeqLocalBatch *next = seq_batcher_look_ahead(ahead->batcher);
  if (next && ahead->is_whole)
    seq_machine_load_ahead(machine, (SeqBatch){.examples = next->examples, .count = next->count});
}

// While a GPU works on the last part of a batch, the processor readies the next.
static bool run_part(SeqUpdater *updater, SeqBatch part, bool is_last, SeqLoss *loss, SeqError *error) {
  SeqMachine *machine = updater->shards->each->machine;
  Lookahead ahead = {{look_ahead}, &updater->batcher, updater->part_count <= 1};
  if (is_last && updater->shards->weights->device) seq_machine_set_interlude(machine, &ahead.interlude);
  bool ok = seq_shards_backward_part(updater->shards, part, loss, error);
  seq_machine_set_interlude(machine, NULL);
  return ok;
}

static bool sum_gradient(SeqUpdater *updater, SeqLocalBatch local, SeqUpdate *update, double *clock,
                         SeqError *error) {
  uint32_t key =
      seq_subkey(seq_seed_key(updater->batcher.seed, SEQ_KEY_UPDATE), (uint32_t)seq_updates_done(updater));
  int64_t parts = updater->part_count < local.count ? updater->part_count : local.count;
  if (parts < 1) parts = 1;
  for (int64_t part = 0; part < parts; part++) {
    int64_t first = part * local.count / parts, end = (part + 1) * local.count / parts;
    if (!run_part(updater, (SeqBatch){local.examples + first, (int32_t)(end - first), key}, part + 1 == parts,
                  &update->loss, error))
      return false;
    update->shard_seconds += lap(clock);
    update->norm = seq_gather_gradient(updater->shards);
    update->gather_seconds += lap(clock);
  }
  const SeqRanks *ranks = &updater->batcher.ranks;
  if (!ranks->others) return true;
  seq_ranks_combine(ranks, update->loss.sums, (size_t)updater->shards->weights->model->loss_count,
                    SEQ_SUM_OF_DOUBLES);
  update->shard_seconds += lap(clock); // waiting for the slowest
  update->norm = seq_gather_from_ranks(updater->shards, ranks);
  update->exchange_seconds = lap(clock);
  return true;
}

bool seq_updater_find_gradient(SeqUpdater *updater, SeqUpdate *update, SeqError *error) {
  double clock = seconds_now();
  SeqOptimizer *optimizer = &updater->optimizer;
  optimizer->rate = schedule_rate(&updater->schedule, seq_updates_done(updater), updater->batcher.next.epoch);
  int64_t done = seq_updates_done(updater), total = updater->schedule.total;
  seq_shards_set_progress(updater->shards, done < total ? (float)((double)done / (double)total) : 1);
  SeqLocalBatch local;
  if (!seq_batcher_next(&updater->batcher, &local, error)) return false;
  *update = (SeqUpdate){.loss = local.loss, .positions = local.positions, .rate = optimizer->rate};
  return sum_gradient(updater, local, update, &clock, error) && check_finite(updater, update, error);
}

bool seq_updater_step(SeqUpdater *updater, SeqUpdate *update, SeqError *error) {
  double clock = seconds_now();
  SeqOptimizer *optimizer = &updater->optimizer;
  update->is_clipped = seq_optimizer_clips(optimizer, update->norm);
  if (!seq_optimizer_step(optimizer, updater->shards, update->norm))
    return seq_check_gpu(updater->shards->weights, error) && seq_out_of_memory(error);
  update->step_seconds = lap(&clock);
  return true;
}

float *seq_updater_result(SeqUpdater *updater) {
  const SeqWeights *weights = updater->shards->weights;
  seq_optimizer_fetch(&updater->optimizer, weights);
  float *average = seq_optimizer_average(&updater->optimizer, weights);
  return average ? average : weights->storage.floats;
}

void seq_updater_swap_average(SeqUpdater *updater) {
  SeqWeights *weights = updater->shards->weights;
  if (!updater->optimizer.average.floats) return;
  weights->values =
      weights->values == weights->storage.floats ? seq_updater_result(updater) : weights->storage.floats;
  seq_shards_pack(updater->shards);
}

void seq_updater_release(SeqUpdater *updater) {
  seq_optimizer_release(&updater->optimizer);
  seq_batcher_release(&updater->batcher);
}
