// Reads a file or standard input, gzipped or not, as lines of valid UTF-8.
#pragma once

#include "io/location.h"

enum { SEQ_MAX_LINE_BYTES = 1 << 28 };

// What an attempt to read gave, at every level from lines up to examples.
typedef enum {
  SEQ_READ_ONE,
  SEQ_READ_PART,  // some positions of an example. More parts follow, and the last comes as SEQ_READ_ONE
  SEQ_READ_BLANK, // a blank line in a format in which `predict` answers one
  SEQ_READ_LATER, // nothing more has arrived yet, and the caller would not wait
  SEQ_READ_END,
  SEQ_READ_FAILED,
} SeqRead;

typedef struct SeqLines SeqLines;

// Whether iconv knows it.
bool seq_is_encoding(const char *name);

// "-" is standard input, and a NULL `encoding` UTF-8. If `live`, a pipe or terminal gives each line as it
// comes.
SeqLines *seq_lines_open(const char *path, const char *encoding, bool live, SeqError *error);
// So many empty ones, which stand for the rows of a table that is in memory.
SeqLines *seq_lines_open_blank(const char *name, int64_t count, SeqError *error);
// These lines, counted from 1, are passed over unread.
void seq_lines_ignore(SeqLines *lines, int64_t first, int64_t count);
void seq_lines_close(SeqLines *lines);

// The line's text lasts until the next call.
SeqRead seq_lines_next(SeqLines *lines, bool wait, SeqLine *line, SeqError *error);

// Whether they come from a pipe or a terminal, each as it arrives.
bool seq_lines_are_live(const SeqLines *lines);

// Whether the last read failed where no next line can be told apart: in the input itself, or at a NUL.
bool seq_lines_are_lost(const SeqLines *lines);

// Between a call with true and one with false, a line that is about to arrive counts as there, so that a file
// that is piped in is read as it would be by its name.
void seq_lines_be_patient(SeqLines *lines, bool is_patient);

// Whether the line is a file's last, and has no line end.
static inline bool seq_line_is_unended(const SeqLine *line) { return !line->text.start[line->text.length]; }

// For looking ahead: the lines between these two calls are kept, and with `goes_back` are given again. Pairs
// may nest, four deep.
void seq_lines_mark(SeqLines *lines);
void seq_lines_unmark(SeqLines *lines, bool goes_back);

// How far a reader looks ahead: to see how a file is laid out, and for what would settle a doubt.
enum { SEQ_HEAD_BYTES = 1 << 16, SEQ_FAR_BYTES = 1 << 24 };

// Shows the coming lines that have arrived, until `visit` is false or it has seen so many bytes, and stays
// before them.
typedef bool SeqLineVisitor(void *context, const SeqLine *line);
void seq_lines_preview(SeqLines *lines, size_t bytes, SeqLineVisitor *visit, void *context);
