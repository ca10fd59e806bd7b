// Goes through the data once, in bounded memory, and keeps the few examples that a report looks at.
#pragma once

#include "report/kept.h"
#include "train/classes.h"

// Starts as {0}.
typedef struct {
  SeqBytes list;
  int32_t count;
} SeqKeptExamples;

static inline SeqKeptExample *seq_kept_example_at(const SeqKeptExamples *examples, int32_t index) {
  return ((SeqKeptExample **)examples->list.data)[index];
}

// Sums for one output, over the examples that have it.
typedef struct {
  SeqClassCounts classes; // stays empty unless it has labels, and the model an input
  int64_t hits;           // of plain tokens
  int64_t edits;          // from the text of `ctc` to the data's
  double positions;
} SeqSurveyedOutput;

// The caller sets the first three, and the rest start as zeros.
typedef struct {
  const SeqSubject *subject;
  int32_t first_count, batch_size;
  SeqKeptExamples first, worst;
  SeqKeptExamples
      sample; // drawn evenly from all, and as many as can be run in a few seconds. Each has an output
  int64_t example_count, passage_count;
  SeqLoss loss;
  SeqSurveyedOutput outputs[SEQ_MAX_LOSSES]; // in the order of their ports
  bool names_files;                          // an example's origin is its file
  SeqTimeStyle time_style;
  char time_name[SEQ_TIME_NAME_BYTES];
} SeqSurvey;

bool seq_survey_data(SeqSurvey *survey, SeqSource source, SeqError *error);
// For a model with no input.
bool seq_survey_samples(SeqSurvey *survey, int32_t count, SeqError *error);
void seq_survey_release(SeqSurvey *survey);
