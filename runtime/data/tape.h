// A run of bytes of any length, in bounded memory: once it is long, all but its end lies in a temporary file.
#pragma once

#include "core/bytes.h"
#include "data/error.h"

#include <stdint.h>

enum { SEQ_TAPE_MEMORY_BYTES = 1 << 24 };

// Starts as {0}.
typedef struct {
  bool stays_in_memory;
  bool has_file;
  int descriptor;
  const char *name; // of a file that was opened, or else the temporary one's folder
  int64_t file_length;
  SeqBytes end;   // what follows the file
  SeqBytes ahead; // a copy of the file from `ahead_start`, while it is being read in order
  int64_t ahead_start, last_read;
} SeqTape;

typedef struct {
  int64_t first, count;
} SeqSpan;

static inline int64_t seq_tape_length(const SeqTape *tape) {
  return tape->file_length + (int64_t)tape->end.length;
}

// Makes an empty tape hold a file or standard input, gzipped or not, which is then only to be read.
bool seq_tape_open(SeqTape *tape, const char *path, SeqError *error);
void seq_tape_release(SeqTape *tape);

bool seq_tape_append(SeqTape *tape, const void *bytes, size_t length, SeqError *error);
// These two are for bytes that the tape has.
bool seq_tape_read(SeqTape *tape, int64_t offset, void *bytes, size_t length, SeqError *error);
bool seq_tape_write(SeqTape *tape, int64_t offset, const void *bytes, size_t length, SeqError *error);

// Where the bytes from `offset` are until the tape grows, or NULL if it has a file.
static inline const void *seq_tape_view(const SeqTape *tape, int64_t offset) {
  return tape->has_file || !tape->end.data ? NULL : (const char *)tape->end.data + offset;
}

typedef bool SeqTapeVisitor(void *bytes, size_t length, void *context, SeqError *error);

// Shows a span of bytes in pieces, each a multiple of `unit`. With `rewrites`, the visitor's changes are
// kept.
bool seq_tape_visit(SeqTape *tape, SeqSpan span, size_t unit, bool rewrites, SeqTapeVisitor *visitor,
                    void *context, SeqError *error);
