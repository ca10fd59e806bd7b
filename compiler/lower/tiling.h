// All that lowering knows of a target.
#pragma once

#include "ir/shape.h"
#include "seq/model.h"

typedef struct Tiling {
  int width;         // of the usual tile
  int costly_width;  // of one for long chains of arithmetic, in the loops that take most of the time
  int cached_floats; // how many a task can come back to cheaply
  // The columns in a panel of a packed matrix that has so many in all.
  int (*panel_width)(const struct Tiling *tiling, Size columns);
  const void *details; // for that function
  SeqPrecision precision;
  bool is_library;
  int query_tile;       // how many queries a region takes at a time: a multiple of `width`
  bool keeps_denormals; // it cannot be told to flush them
  // If not 0, kernels of several widths read the same packed matrices, and this is the widest one's `width`.
  int shared_width;
  int line_floats; // to a multiple of which a library's weights and rings are aligned
  int stream_rows; // the most positions that a stream takes at a time
} Tiling;
