// Goes through the data once, in bounded memory, and keeps the few examples that a report looks at.
#pragma once

#include "formats/format.h"
#include "report/kept_example.h"

// Starts as {0}.
typedef struct {
  SeqBytes list;
  int32_t count;
} SeqKeptExamples;

static inline SeqKeptExample *seq_kept_example_at(const SeqKeptExamples *examples, int32_t index) {
  return ((SeqKeptExample **)examples->list.data)[index];
}

// The caller sets the first three, and the rest start as zeros.
typedef struct {
  const SeqSubject *subject;
  int32_t first_count, batch_size;
  SeqKeptExamples first, worst;
  SeqKeptExamples
      sample; // drawn evenly from all, and as many as can be run in a few seconds. Each has an output
  int64_t example_count, passage_count;
  SeqLoss loss; // these three over the examples that have an output
  int64_t hits;
  double positions;
  SeqTimeStyle time_style;
  char time_name[SEQ_TIME_NAME_BYTES];
} SeqSurvey;

bool seq_survey_data(SeqSurvey *survey, SeqSource source, SeqError *error);
// For a model with no input.
bool seq_survey_samples(SeqSurvey *survey, int32_t count, SeqError *error);
void seq_survey_release(SeqSurvey *survey);
