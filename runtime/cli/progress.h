// Shows how training is going, on standard error: a bar on a terminal, and otherwise a line now and then.
#pragma once

#include "train/trainer.h"

typedef struct {
  int64_t update_total, updates_per_epoch;
  bool has_bar, bar_is_drawn;
  double started, shown, listed; // when it began, last showed its state and last listed an epoch
  int64_t update_count, positions;
  double update_seconds; // without validation and saving
  SeqLoss recent;        // since the loss was last shown
} Progress;

Progress progress_start(int64_t update_total, int64_t updates_per_epoch);
void progress_add(Progress *progress, SeqUpdate update, double seconds);

// Positions a second so far.
double progress_speed(const Progress *progress);

// Leaves a line for an epoch that has ended. `valid_loss` is NAN without validation.
void progress_epoch(Progress *progress, double loss, double valid_loss, bool is_best);
// Removes the bar, so that other text can follow.
void progress_clear(Progress *progress);
