// --log: a JSON object a line, each for the updates since the line before.
//
// Each line has a digest of the weights as they would then be saved, and one that names the run. So
// `inspect` can tell whether a log is that of some weights, and a run that is repeated has the same digests.
#pragma once

#include "cli/progress.h"
#include "weights/digest.h"

#include <jansson.h>
#include <stdio.h>

// Starts as {0}, which counts but writes nothing.
typedef struct {
  FILE *stream;
  const char *path;
  bool is_file;
  int64_t length;    // of the file, in bytes
  uint32_t checksum; // of its last lines
  SeqDigest run;     // of the weights after the first update
  SeqDigest latest;  // in the last line, or `run` before there is one
  int64_t updates, clipped;
  SeqLoss loss;
  double rate, norm_sum, largest_norm;
  int64_t positions; // these two only since this process began
  double seconds;
} TrainingLog;

// Keeps the first `length` bytes of the file, so that a resumed run repeats no line. Another run's log is
// kept whole.
bool log_open(TrainingLog *log, const char *path, SeqError *error);
void log_close(TrainingLog *log);

void log_add(TrainingLog *log, SeqTrainer *trainer, const SeqUpdate *update, double seconds);
// `verdict` is NULL unless there has just been a validation.
bool log_write(TrainingLog *log, SeqTrainer *trainer, const Verdict *verdict, SeqError *error);

// What a checkpoint keeps of it. The first is NULL when memory runs out, and the second false for a bad note.
json_t *log_note(const TrainingLog *log);
bool log_recall(TrainingLog *log, json_t *note);
