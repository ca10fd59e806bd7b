// An example that a report keeps, after its reader has moved on.
#pragma once

#include "core/search.h"
#include "formats/format.h"
#include "train/shards.h"
#include "weights/vocabulary.h"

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
  bool has_output; // the data gives every one
  SeqLoss terms;   // if it does
  double loss;     // the sum of their means
  SeqHypothesis prediction;
  bool is_predicted;
  SeqTime *times; // of its rows and then of its horizon, or NULL
  int64_t time_count;
  char *origin; // its group or its file, or NULL
  int32_t holder_count;
  SeqField fields[];
} SeqKeptExample;

// Copies the fields. It starts with one holder. NULL when memory runs out.
SeqKeptExample *seq_kept_example_new(const SeqModel *model, const SeqField *fields, uint32_t id);
// Frees it once its last holder lets go.
void seq_kept_example_drop(SeqKeptExample *kept);
// On its longest axis.
int32_t seq_kept_example_length(const SeqKeptExample *kept, const SeqModel *model);

// Numbers that the model generates are as many as the data's, if it has any.
SeqSearch seq_subject_search(const SeqSubject *subject, bool has_output);
// Without outputs from the data, the prediction then stands in for those.
bool seq_kept_example_predict(SeqKeptExample *kept, const SeqSubject *subject, SeqError *error);
// The same for series that have been predicted already, which it copies. False when memory runs out.
bool seq_kept_example_keep_series(SeqKeptExample *kept, const SeqModel *model, const SeqHypothesis *series);
