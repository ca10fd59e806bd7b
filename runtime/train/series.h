// Predicts a series a part at a time, with the state carried on, so that it may have any length.
#pragma once

#include "core/search.h"
#include "train/shards.h"

// Starts with the first two set, and the rest zero.
typedef struct {
  SeqShards *shards;
  uint32_t random_key;
  int64_t position;     // of the next part. The caller sets it to 0 for a new example
  SeqBytes states;      // a SeqBytes for each member of an ensemble
  SeqHypothesis answer; // the last part of each output of numbers, which the run owns
  SeqBytes fields, answers, numbers, zeros;
} SeqSeriesRun;

bool seq_reads_previous(const SeqModel *model);
// Whether parts of the inputs alone give what `predict` gives for the whole.
bool seq_predicts_in_parts(const SeqModel *model);

// `part` has the next positions of the ports along the lead. `previous` is the lead that it has, if any.
// Each part but an example's last is a multiple of seq_window_multiple.
// The outputs are in `run->answer`, until the next call.
bool seq_series_predict(SeqSeriesRun *run, const SeqExample *part, SeqError *error);
void seq_series_release(SeqSeriesRun *run);
