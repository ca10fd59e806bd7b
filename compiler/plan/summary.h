// What has become of each of a model's loops, for people.
#pragma once

#include "plan/plan.h"

typedef struct {
  Strings states; // their paths
  bool is_scan;
  const char *course; // as in "a scan in 2 strips"
  const Node *cause;  // that keeps it from doing better, or NULL
  const char *reason; // why it is no better, or NULL
} LoopSummary;

typedef LIST(LoopSummary) LoopSummaries;

// Of a plan for training, in the order that they run. The gradients' loops are left out.
LoopSummaries summarise_loops(const Plan *plan);
// As in "`rnn.h` (model.seq:4)".
const char *name_equation(Arena *arena, const Node *node);
