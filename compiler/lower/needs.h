// Which of a plan's ops need which, so that the runtime can leave out those that serve only frozen weights.
#pragma once

#include "plan/plan.h"

// The kernels that an op runs. A persistent loop's are also those of the ops before it.
typedef struct {
  int first, count;
} KernelRange;
typedef LIST(KernelRange) KernelRanges;

// Fills in each op's `needs` and `gives_result`, and the `op` of each list and export.
void describe_needs(Arena *arena, const Plan *plan, KernelRanges ranges, SeqOp *ops, SeqRowList *lists,
                    SeqExport *exports);
