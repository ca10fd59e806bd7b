// Takes a dataset through its epochs, one update at a time. When to stop is for the caller to say.
#pragma once

#include "seq/settings.h"
#include "train/batcher.h"
#include "train/optimizer.h"

#include <stdint.h>

// The learning rate over a run.

typedef struct {
  SeqScheduleKind kind;
  double rate, min_rate, decay;
  int64_t warmup, total; // updates
  int64_t every, after;  // epochs, or for a plateau validations
  int64_t plateau_count; // so far
} SeqSchedule;

// Is told after each validation how many in a row have brought no new best.
void seq_schedule_notice(SeqSchedule *schedule, int64_t stale_count);

// An update

typedef struct {
  SeqShards *shards;
  SeqBatcher batcher;
  SeqOptimizer optimizer; // its step count is the count of updates
  SeqSchedule schedule;
  int32_t part_count; // a batch is run in so many parts, one after another
} SeqUpdater;

static inline int64_t seq_updates_done(const SeqUpdater *updater) { return updater->optimizer.step_count; }

typedef struct {
  SeqLoss loss;
  int64_t positions;
  double rate, norm; // the gradient's, before clipping
  bool is_clipped;
  double shard_seconds, gather_seconds, exchange_seconds, step_seconds; // together, the whole update
} SeqUpdate;

// An update is these two in turn. The first changes no weight, and fails if the loss or the gradient is not
// finite.
bool seq_updater_find_gradient(SeqUpdater *updater, SeqUpdate *update, SeqError *error);
bool seq_updater_step(SeqUpdater *updater, SeqUpdate *update, SeqError *error);

// Fails if the last update made a weight overflow, which otherwise only the next one would show.
bool seq_updater_check_weights(const SeqUpdater *updater, SeqError *error);

// The values to save now: the average if there is one, or else the weights.
float *seq_updater_result(SeqUpdater *updater);
// Puts the average, if there is one, in place of the weights, or puts them back.
void seq_updater_swap_average(SeqUpdater *updater);

void seq_updater_release(SeqUpdater *updater);
