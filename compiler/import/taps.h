// Reads from the graph which tap and channel each number that a filter multiplies is.
#pragma once

#include "ir/graph.h"

// An entry of a value, some positions back.
typedef struct {
  const Node *source;
  int64_t entry; // counted through the source's fixed axes too
  int64_t lag;
} Tap;

typedef struct {
  const Graph *graph;
  const int32_t *vocabulary_sizes;
} Tracer;

int64_t count_node_entries(const Tracer *tracer, const Node *node);

// Follows an entry of `node` back through all that only moves numbers. It starts at `position` of the fixed
// axis `axis`, which may be NO_AXIS.
Tap trace_entry(const Tracer *tracer, const Node *node, int64_t entry, int axis, int position);

// Gives the places in `taps` by tap, the earliest first, and then by channel. NULL unless they are the same
// channels at evenly spaced positions.
const int64_t *order_taps(Arena *arena, const Tap *taps, int64_t tap_count, int64_t channel_count);
