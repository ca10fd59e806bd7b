// How far back a stream's outputs can see.
#pragma once

#include "ir/graph.h"

typedef struct {
  int64_t positions; // of the inputs, along the longest path that goes round no cycle
  bool is_unbounded; // a state, a running sum or `first` carries them further
} Reach;

// For a model that can stream. Its latency is not counted.
Reach find_reach(const Graph *model);
