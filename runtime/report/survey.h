// Goes through the data once, in bounded memory, and keeps the few examples that a report looks at.
#pragma once

#include "core/search.h"
#include "formats/format.h"
#include "train/shards.h"
#include "weights/vocabulary.h"

// An example that a report keeps, after its reader has moved on.

// The model that is reported on.
typedef struct {
  SeqShards *shards;
  SeqVocabularies *vocabularies;
  SeqSearch search;
  uint32_t random_key;
  int64_t parameter_count;
  int32_t horizon; // the rows of the data that a forecast holds, or 0
} SeqSubject;

typedef struct {
  SeqExample example;
  int64_t number;  // of its example in the data, from 1
  int64_t start;   // its first position there if it is a passage of a longer one, and otherwise -1
  bool has_output; // from the data
  double loss;     // the mean of its terms, if it has that
  SeqField prediction;
  bool is_predicted;
  SeqTime *times; // of its rows and then of its horizon, or NULL
  int64_t time_count;
  char *group; // or NULL
  int32_t holder_count;
  SeqField fields[];
} SeqKeptExample;

// Without an output from the data, the prediction then stands in for that.
bool seq_kept_example_predict(SeqKeptExample *kept, const SeqSubject *subject, SeqError *error);

// The survey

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
