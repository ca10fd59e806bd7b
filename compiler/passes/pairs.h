// Finds the work on pairs of positions that can be done in tiles: that of attention outside any cycle.
#pragma once

#include "ir/graph.h"

// Nodes that pass values for each pair to one another.
typedef struct {
  Region region;
  bool is_in_cycle; // some of it is, and so its numbers for each pair are stored anyway
  bool leaves_c_code;
  int call; // of C code, or -1
} PairGroup;

// By id, the group of each node that a region can compute at its pairs, or else NULL. Of a group in a cycle,
// that is only a WEIGHTED_SUM that waits for the whole loop, or with `keeps_candidates` a sum that may become
// one.
PairGroup **find_pair_groups(const Graph *graph, bool keeps_candidates);

// Whether a node of a group has no value for each pair, since it sums them.
static inline bool sums_pairs(const Node *node) { return node->axes.ragged_count < 2; }
