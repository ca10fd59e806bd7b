// The training log: a JSON object a line, each for the updates since the line before.
//
// Each line has a digest of the weights as they would then be saved, and one that names the run. So
// `inspect` can tell whether a log is that of some weights, and a run that is repeated has the same digests.
#pragma once

#include "train/updater.h"
#include "weights/weights_file.h"

#include <jansson.h>
#include <stdio.h>

// What a validation found.
typedef struct {
  SeqMetric metric;
  double loss, figure;
  SeqLoss terms;
  bool is_best;
  int32_t cut_count; // of outputs that did not end by themselves
} SeqValidation;

// Starts as {0}, which counts but writes nothing.
typedef struct {
  FILE *stream;
  const char *path;
  bool is_file, is_borrowed;
  int64_t length;    // of the file, in bytes
  uint32_t checksum; // of its last lines
  SeqDigest run;     // of the weights after the first update
  SeqDigest latest;  // in the last line, or `run` before there is one
  int64_t updates, clipped;
  SeqLoss loss;
  double rate, norm_sum, largest_norm;
  int64_t positions; // these two only since this process began
  double seconds;
} SeqTrainingLog;

// Keeps the first `length` bytes of the file, so that a resumed run repeats no line. Another run's log is
// kept whole, and sets `is_foreign`. A `stream` that is not NULL is borrowed in place of the file.
bool seq_log_open(SeqTrainingLog *log, const char *path, FILE *stream, bool *is_foreign, SeqError *error);
void seq_log_close(SeqTrainingLog *log);

void seq_log_add(SeqTrainingLog *log, SeqUpdater *updater, const SeqUpdate *update, double seconds);
// `verdict` is NULL unless there has just been a validation.
bool seq_log_write(SeqTrainingLog *log, SeqUpdater *updater, const SeqValidation *validation,
                   SeqError *error);

// What a checkpoint keeps of it. The first is NULL when memory runs out, and the second false for a bad note.
json_t *seq_log_note(const SeqTrainingLog *log);
bool seq_log_recall(SeqTrainingLog *log, json_t *note);
