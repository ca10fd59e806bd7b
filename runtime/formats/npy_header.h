// The header of NumPy's .npy files. https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html
#pragma once

#include "io/spool.h"

enum { SEQ_NPY_MAX_RANK = 3, SEQ_NPY_MAX_HEADER_BYTES = 1 << 16, SEQ_NPY_WRITTEN_HEADER_BYTES = 128 };

typedef struct {
  char kind; // 'f', 'i', 'u' or 'b'
  int32_t item_bytes;
  bool is_big_endian, is_column_major;
  int32_t rank;
  int64_t shape[SEQ_NPY_MAX_RANK];
  int64_t data_start;
} SeqNpyHeader;

// Fails unless the file holds all the numbers that its header promises.
bool seq_npy_read_header(SeqSpool *file, const char *name, SeqNpyHeader *header, SeqError *error);

// As Python prints a tuple.
typedef struct {
  char text[80];
} SeqNpyShape;
SeqNpyShape seq_npy_spell_shape(const SeqNpyHeader *header);

// For row-major 32-bit floats of the header's shape.
void seq_npy_format_header(const SeqNpyHeader *header, char bytes[SEQ_NPY_WRITTEN_HEADER_BYTES]);
