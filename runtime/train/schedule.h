// The learning rate over a run.
#pragma once

#include "seq/settings.h"

#include <stdint.h>

typedef struct {
  SeqScheduleKind kind;
  double rate, min_rate, decay;
  int64_t warmup, total; // updates
  int64_t every, after;  // epochs, or for a plateau validations
  int64_t plateau_count; // so far
} SeqSchedule;

// For the update that follows `done` others, in an epoch counted from 0.
double seq_schedule_rate(const SeqSchedule *schedule, int64_t done, int64_t epoch);
// Is told after each validation how many in a row have brought no new best.
void seq_schedule_notice(SeqSchedule *schedule, int64_t stale_count);
