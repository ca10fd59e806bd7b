// Shows how training is going: a bar if the host has room for one, and otherwise a line now and then.
#pragma once

#include "cli/host.h"
#include "trainer/log.h"

typedef struct {
  Host *host;
  const SeqUpdater *updater;
  int64_t epoch_total;
  int64_t first_update; // the count at which this process took over
  bool speaks, has_bar, bar_is_drawn;
  double started, shown, listed; // when it began, last showed its state and last left a line
  double judged;                 // and last left one with a validation
  int64_t positions;
  double update_seconds; // without validation and saving
  SeqLoss recent;        // since the loss was last shown
} Progress;

Progress progress_start(Host *host, const SeqUpdater *updater, int64_t most_epochs, bool speaks);
void progress_add(Progress *progress, const SeqUpdate *update, double seconds);

// Positions a second so far.
double progress_speed(const Progress *progress);

// Leaves a line for the end of an epoch or a run, or for a validation. `verdict` may be NULL.
void progress_list(Progress *progress, double loss, const SeqValidation *validation, bool is_last);
// Removes the bar, so that other text can follow.
void progress_clear(Progress *progress);
