// A plan for prediction, run on a sequence that never ends.
//
// The kernels are those of the whole sequence, and rows are numbered from its start. But a value along the
// axis keeps only its latest rows, in a ring at a constant place in the caller's state. The rows come a block
// at a time, and no block passes a multiple of `block_rows`, so it never wraps around.
//
// A frame gets its row once it is complete. An answer also computes the row of an unfinished one, which
// disturbs nothing, as no other row is written and that one will be written again.
#pragma once

#include "loops/loops.h"
#include "lower/packs.h"

// The constant numbers that a library is built with. Offsets count floats from the start of its image.
typedef struct {
  const int32_t *vocabulary_sizes; // [ports]
  const Packs *packs;
  const size_t *weight_offsets, *pack_offsets;
  uint32_t random_key;
  bool is_loaded; // it is the caller's memory, and not the library's
} ImageIndex;

// A state starts with a SeqStreamHead. These count floats.
enum { HEAD_FLOATS = 4, HEAD_WEIGHTS_OFFSET = 2 };

typedef struct {
  int64_t offset, stride; // in floats
  int64_t rows;           // a power of two,
  int64_t step_rows;      // times this: 1, or a band's width
  bool is_in_image;
} Ring;

typedef struct {
  const Plan *plan;
  const ImageIndex *image;
  int block_rows;         // 1 if the model reads its own output
  Ring *rings;            // by buffer
  int64_t ring_floats;    // of the state, with its head
  int64_t scratch_floats; // after those, once a back end has compiled the functions
} Stream;

// Whether an output depends on where the sequence ends, and so is given when an answer is asked for.
static inline bool is_answered(const SeqPort *output) {
  return output->axis == NO_AXIS || output->form == SEQ_FORM_CTC;
}

Stream *lay_out_stream(const Plan *plan, const ImageIndex *image);
// The frames that a block completes never pass a multiple of this.
int block_rows_at(const Stream *stream, int hop);
// Such kernels may be lowered as one, if they follow each other.
bool multiply_one_vector(const Plan *plan, int one, int other);

// Each after those that it invokes. The last three are `seq_stream_finish`, `seq_stream_start` and
// `seq_stream_run`.
Functions lower_stream(Arena *arena, const Stream *stream, const Tiling *tiling);
