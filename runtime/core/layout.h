// Where the rows of each space lie for one batch.
//
// Rows are ordered by their position along the space's first axis. Within a position, the examples that
// are longest on that axis come first, so those still running are always a prefix, a step is one range of
// rows, and nothing is padded. An example's rows within a step are contiguous, the last axis innermost.
#pragma once

#include "seq/model.h"

#include <stdbool.h>

// A growing array that forgets its contents as it grows. Starts as {0}.
typedef struct {
  int32_t *items;
  size_t capacity;
} SeqInts;

bool seq_ints_reserve(SeqInts *ints, size_t count);

// How many examples and hypotheses a batch has, and how long they are. Or else the same for its words.
typedef struct {
  int32_t example_count;
  int32_t first_sequence, sequence_count; // those that it has lengths for
  SeqInts lengths;                        // [examples][sequences]
  SeqInts ids;                            // [examples]
  SeqInts starts;                         // [examples][sequences], as in SeqBatchArray. Words have none
  int32_t latest_start;                   // the largest of those
  // While decoding:
  int32_t position, hypothesis_count;
  SeqInts example_of; // [hypotheses]
  SeqInts parent_of;  // [hypotheses], among those of the position before
} SeqBatchShape;

static inline int32_t *seq_length_in(const SeqBatchShape *shape, int32_t example, int32_t sequence) {
  return &shape->lengths.items[((size_t)example * (size_t)shape->sequence_count) +
                               (size_t)(sequence - shape->first_sequence)];
}

static inline int32_t seq_start_in(const SeqBatchShape *shape, int32_t example, int32_t sequence) {
  if (!shape->latest_start) return 0;
  return shape->starts.items[((size_t)example * (size_t)shape->sequence_count) + (size_t)sequence];
}

// The lists are as in SeqSpaceArray.
typedef struct {
  const SeqSpace *space;
  const SeqBatchShape *shape; // that it was built for
  int32_t row_count, step_count, checkpoint_rows;
  SeqInts step_first, chunk_first, offsets, order, positions;
  SeqInts ancestors, spare_ancestors;
  int32_t most[SEQ_MOST_COUNT];
  int32_t longest; // no position reaches this
} SeqLayout;

// Whether a step along the sequence is a range of the space's rows.
static inline bool seq_is_stepped_by(const SeqSpace *space, int32_t sequence) {
  return space->kind == SEQ_SPACE_EXAMPLES && space->rank && space->sequences[0] == sequence && !space->chunk;
}

typedef struct {
  int32_t steps;
  int64_t rows_a_step;
} SeqExtent;

SeqExtent seq_example_extent(const SeqSpace *space, const SeqBatchShape *shape, int32_t example);

bool seq_layout_build(SeqLayout *layout, const SeqSpace *space, const SeqBatchShape *shape);
// Moves a space of hypotheses on to the shape's position. They are no more than it was built with.
bool seq_layout_advance(SeqLayout *layout, const SeqBatchShape *shape);
void seq_layout_release(SeqLayout *layout);
// How long one of its lists is.
size_t seq_layout_entries(const SeqLayout *layout, SeqSpaceArray array);
// How many examples or hypotheses have this step.
int32_t seq_count_running(const SeqLayout *layout, int32_t step);

// A sequence's steps, cut into runs of about `block_rows` rows. None has a single
// step unless that is all there is, so a block's first step never overwrites the step before it. Each
// starts at a multiple of `alignment`.
typedef struct {
  int32_t count;
  SeqInts first_step; // [count + 1]
} SeqBlocks;

bool seq_blocks_build(SeqBlocks *blocks, const SeqLayout *layout, int32_t block_rows, int32_t alignment);

// Visits the rows of a space of examples, by example and then by position.
typedef struct {
  const SeqLayout *layout;
  const SeqBatchShape *shape;
  int32_t example, row;
  SeqExtent extent;
  int32_t step, within;
} SeqCursor;

SeqCursor seq_cursor(const SeqLayout *layout, const SeqBatchShape *shape);
bool seq_cursor_next(SeqCursor *cursor);
