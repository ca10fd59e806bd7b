// Where a stream's kernels find their values: at constant places in the caller's state and in the library's
// image, with no table between.
#pragma once

#include "codegen/packs.h"
#include "plan/stream.h"

// The constant numbers that a library is built with. Offsets count floats from the symbol `seq_image`.
typedef struct {
  const int32_t *vocabulary_sizes; // [ports]
  const Packs *packs;
  const size_t *weight_offsets, *pack_offsets;
  uint32_t random_key;
} ImageIndex;

typedef struct {
  int64_t offset, stride; // in floats
  int64_t rows;
  bool is_in_image;
} Ring;

typedef struct {
  const Stream *stream;
  const ImageIndex *image;
  Ring *rings;            // by buffer
  int64_t ring_floats;    // of the state. Its first line is the runtime's
  int64_t scratch_floats; // after those, once the kernels are emitted
} StreamLayout;

StreamLayout *lay_out_stream(const Stream *stream, const ImageIndex *image);
