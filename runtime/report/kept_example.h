// An example that a report keeps, after its reader has moved on.
#pragma once

#include "core/search.h"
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

// Copies the fields. It starts with one holder. NULL when memory runs out.
SeqKeptExample *seq_kept_example_new(const SeqModel *model, const SeqField *fields, uint32_t id);
// Frees it once its last holder lets go.
void seq_kept_example_drop(SeqKeptExample *kept);

// Without an output from the data, the prediction then stands in for that.
bool seq_kept_example_predict(SeqKeptExample *kept, const SeqSubject *subject, SeqError *error);
// The same for a prediction that has been made already, which it copies. False when memory runs out.
bool seq_kept_example_keep_prediction(SeqKeptExample *kept, const SeqModel *model, SeqField prediction);
// On its longest axis.
int32_t seq_kept_example_length(const SeqKeptExample *kept, const SeqModel *model);
