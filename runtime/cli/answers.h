// The frame of `predict`, `score` and `inspect`, which print a line for each example, in order.
#pragma once

#include "cli/command.h"
#include "cli/outputs.h"
#include "writers/writer.h"

#include <jansson.h>
#include <stdio.h>

// What was read for one answer, beside its values.
typedef struct {
  bool is_blank, has_output;
  bool follows, goes_on; // as a part of an example
  SeqText origin;
  SeqSpan rows;
  const SeqTime *times; // as in SeqRecord, or NULL
  int64_t time_count;
} AnswerContext;

// Some examples that are answered together.
typedef struct {
  const Options *options;
  const SeqInstance *instance;
  SeqBatch batch;
  const SeqDataset *data; // the same examples
  void *results;          // [batch.count], of the answerer's own type, and zeros at first
  bool is_part;           // it is one example's next positions
  FILE *stream;
  SeqWriter *writer; // NULL where answers are lines
  void *context;
  const SeqTraits *traits;
  OutputNumbers *outputs; // the host's, if they are to take the numbers
} AnswerBatch;

typedef struct {
  SeqPurpose purpose;
  size_t result_bytes;
  bool (*solve)(const AnswerBatch *block, SeqError *error); // these two may be NULL
  void (*release)(void *result);
  bool (*print)(const AnswerBatch *block, int32_t index, const AnswerContext *question, SeqError *error);
  // Runs once the weights are loaded, if not NULL.
  bool (*begin)(const Options *options, const SeqInstance *instance, void *context, SeqError *error);
  bool takes_parts, takes_writer;
  bool answers_errors; // with --json, where a line of a pipe is bad
} Answerer;

// Answers --data. To predict with a model that has no input, it answers --count empty examples instead.
bool answer_all(const Options *options, const Answerer *answerer, void *context, SeqError *error);

// The suffix of --output stands for --output-format, and JSON Lines for --json.
bool follow_output_suffix(Options *options, SeqError *error);

// In JSON, an answer to a sound of a folder names its file. The second is as `with_key`.
Key key_of_file(const SeqModel *model);
json_t *with_file(json_t *object, const AnswerBatch *block, const AnswerContext *question);

// A string, or a number where the times are plain numbers. Null if it is not known.
json_t *json_time(SeqTime time, SeqTimeStyle style);

// NULL where answers are lines.
const SeqOutputFormat *chosen_writer(const Options *options);

#define ANSWER_FLAGS                                                                                         \
  FLAG(data, DATA, "-", "the examples; - is standard input. Or PORT=FILE, for each port"),                   \
      FLAG(output, FILE, NULL, "write here instead of to standard output"),                                  \
      FLAG(overwrite, SWITCH, NULL, "do not keep a file at --output that may be data as FILE.old"),          \
      FORMAT_FLAGS, CUT_FLAGS
