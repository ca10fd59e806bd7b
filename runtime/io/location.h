// Places in a data file, for messages.
#pragma once

#include "common/error.h"
#include "common/text.h"

// A line, or the several lines of one row.
typedef struct {
  const char *file;
  int64_t number;    // of the first, or 0 in a file that has no lines
  SeqText text;      // without a byte-order mark or the last line end. That end or a NUL follows it
  bool is_in_memory; // so it is one row whatever its text holds, and has no columns to count
} SeqLine;

// What messages call the file at `path`.
const char *seq_file_name(const char *path);

// Sets an error of bad data. It has a column if `at` points into the line's text.
void seq_line_error(SeqError *error, const SeqLine *line, const char *at, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define seq_fail_at(...) (seq_line_error(__VA_ARGS__), false)
// The same for what could be read in two ways.
#define seq_doubt_at(error, ...)                                                                             \
  (seq_line_error(error, __VA_ARGS__), (error)->status = SEQ_DOUBTFUL_DATA, false)
