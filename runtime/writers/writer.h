// Writes a model's outputs in a format of data, one answer at a time and in bounded memory.
#pragma once

#include "core/search.h"
#include "data/reader.h"

#include <stdio.h>

// The numbers that are shown of an output: for quantiles, each position has a row for each level.
static inline const float *seq_shown_numbers(const SeqHypothesis *answer) {
  return answer->levels ? answer->levels : answer->output.numbers;
}
static inline size_t seq_shown_width(const SeqPort *port) {
  return (size_t)port->width * (size_t)(port->level_count ? port->level_count : 1);
}

// An example's outputs, or the next part of them.
typedef struct {
  const SeqHypothesis *hypothesis; // with the shown numbers in the data's own units
  const SeqBytes *texts;           // [outputs], for those of tokens
  SeqText origin;                  // these four are the SeqRecord's
  SeqSpan rows;
  const SeqTime *times;
  int64_t time_count;
  bool goes_on; // in another part
} SeqAnswer;

typedef struct SeqOutputFormat SeqOutputFormat;

// Starts with the fields above `example` set, and the rest zero.
typedef struct {
  const SeqOutputFormat *format;
  FILE *stream;
  const char *name;
  const SeqVocabularies *vocabularies;
  SeqSource source;
  const SeqTraits *traits;
  bool shows_scores, shows_probabilities;

  int64_t example;  // those that are done, blank lines among them
  int64_t position; // of the next part in its example
  void *state;      // the format's own, NULL at first
} SeqWriter;

struct SeqOutputFormat {
  const SeqFormat *read_as;
  // Whether the model's outputs fit, before anything is read. May be NULL, as may the last three.
  bool (*check)(const SeqWriter *writer, SeqError *error);
  bool (*add)(SeqWriter *writer, const SeqAnswer *answer, SeqError *error);
  bool (*add_blank)(SeqWriter *writer, SeqError *error);
  bool (*finish)(SeqWriter *writer, SeqError *error);
  void (*free_state)(void *state);
};

extern const SeqOutputFormat seq_csv_output, seq_tsv_output, seq_conllu_output, seq_npy_output,
    seq_wav_output;

#define SEQ_OUTPUT_FORMAT_NAMES "tsv, txt, jsonl, csv, conllu, npy or wav"

// NULL for a format of lines, which the commands print themselves.
const SeqOutputFormat *seq_output_format(const SeqFormat *format);

bool seq_writer_check(const SeqWriter *writer, SeqError *error);
// A NULL `answer` stands for a blank line of the input.
bool seq_writer_add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error);
bool seq_writer_finish(SeqWriter *writer, SeqError *error);
void seq_writer_release(SeqWriter *writer);

// For the formats.

static inline bool seq_lies_along_input(const SeqModel *model, const SeqPort *port) {
  return port->axis >= 0 && port->axis < model->input_count;
}
// For a format that holds one output: fails if there are more, and gives that one.
bool seq_writer_check_one_output(const SeqWriter *writer, SeqError *error);
static inline const SeqPort *seq_only_output(const SeqWriter *writer) {
  return &writer->vocabularies->model->ports[writer->vocabularies->model->input_count];
}
// Sets the error that the file cannot be written, and why, and is false.
#define seq_cannot_write(writer, error, format, ...)                                                         \
  seq_fail(error, SEQ_BAD_FILE, "cannot write %s: " format, (writer)->name __VA_OPT__(, ) __VA_ARGS__)
// For a format whose header is written last.
bool seq_writer_check_seeks(const SeqWriter *writer, SeqError *error);
