// A spooled temporary file: bytes of any length in bounded memory. Once it is long, all but its end is on
// disk.
#pragma once

#include "common/error.h"
#include "core/bytes.h"

#include "common/span.h"
#include <stdint.h>

enum { SEQ_SPOOL_MEMORY_BYTES = 1 << 24 };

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
} SeqSpool;

static inline int64_t seq_spool_length(const SeqSpool *spool) {
  return spool->file_length + (int64_t)spool->end.length;
}

// Makes an empty spool hold a file or standard input, gzipped or not, which is then only to be read.
bool seq_spool_open(SeqSpool *spool, const char *path, SeqError *error);
void seq_spool_release(SeqSpool *spool);

bool seq_spool_append(SeqSpool *spool, const void *bytes, size_t length, SeqError *error);
// These two are for bytes that the spool has.
bool seq_spool_read(SeqSpool *spool, int64_t offset, void *bytes, size_t length, SeqError *error);
bool seq_spool_write(SeqSpool *spool, int64_t offset, const void *bytes, size_t length, SeqError *error);

// Where the bytes from `offset` are until the spool grows, or NULL if it has a file.
static inline const void *seq_spool_view(const SeqSpool *spool, int64_t offset) {
  return spool->has_file || !spool->end.data ? NULL : (const char *)spool->end.data + offset;
}

typedef bool SeqSpoolVisitor(void *bytes, size_t length, void *context, SeqError *error);

// Shows a span of bytes in pieces, each a multiple of `unit`. With `rewrites`, the visitor's changes are
// kept.
bool seq_spool_visit(SeqSpool *spool, SeqSpan span, size_t unit, bool rewrites, SeqSpoolVisitor *visitor,
                     void *context, SeqError *error);
