// Reads a file or standard input, gzipped or not, as lines of valid UTF-8.
#pragma once

#include "data/error.h"
#include "data/text.h"

enum { SEQ_MAX_LINE_BYTES = 1 << 28 };

// What an attempt to read gave, at every level from lines up to examples.
typedef enum {
  SEQ_READ_ONE,
  SEQ_READ_BLANK, // a blank line in a format in which `predict` answers one
  SEQ_READ_LATER, // nothing more has arrived yet, and the caller would not wait
  SEQ_READ_END,
  SEQ_READ_FAILED,
} SeqRead;

typedef struct {
  const char *file;
  int64_t number;
  SeqText text; // without a byte-order mark or the line end; a NUL follows it
} SeqLine;

typedef struct SeqLines SeqLines;

// "-" is standard input. If `live`, a pipe or terminal gives each line as it comes, and so cannot be gzipped.
SeqLines *seq_lines_open(const char *path, bool live, SeqError *error);
void seq_lines_close(SeqLines *lines);

// The line's text lasts until the next call.
SeqRead seq_lines_next(SeqLines *lines, bool wait, SeqLine *line, SeqError *error);

// What messages call the file at `path`.
const char *seq_file_name(const char *path);

// Sets an error of bad data on a line. `at` points into the line's text, or is NULL to give no column.
void seq_line_error(SeqError *error, const SeqLine *line, const char *at, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define seq_fail_at(...) (seq_line_error(__VA_ARGS__), false)
