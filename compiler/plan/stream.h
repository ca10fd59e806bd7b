// A plan for prediction, run on a sequence that never ends.
//
// The kernels are those of the whole sequence, and rows are numbered from its start. But a value along the
// axis keeps only its latest rows, in a ring. The rows come a block at a time, and no block passes a multiple
// of `block_rows`, so it never wraps around.
#pragma once

#include "plan/plan.h"

typedef enum {
  WHEN_RESET,  // it reads nothing along the axis
  WHEN_FIRST,  // it reads the first position, and runs with the block that holds it
  WHEN_ALWAYS, // it lies along the axis
} When;

typedef struct {
  const Plan *plan;
  int block_rows;     // 1 if the model reads its own output
  int64_t *ring_rows; // by buffer: a power of two
  When *when;         // by kernel
} Stream;

Stream *make_stream(const Plan *plan);
