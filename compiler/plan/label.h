// Says of a kernel what a profile and `seqc explain` show: whose equations it computes, and at what cost.
#pragma once

#include "plan/plan.h"

// As SeqWork. A multiplication and an addition are two operations, and `tanh` is one.
typedef struct {
  int64_t count;
  Size sizes[3];
} Work;

typedef LIST(Work) Works;

typedef struct {
  Strings paths;    // the costliest first
  const char *file; // of that one, or of the call that led from the program into the prelude
  int line;
  bool is_backward;
  Works work; // for each row
} Label;

Label label_kernel(const Plan *plan, const Kernel *kernel);

// As SeqOp.cost. It only has to tell a kernel that is worth sharing out from one that is not.
Size estimate_row_cost(const Plan *plan, const Kernel *kernel);

// Merges it with a like term, once its fixed sizes are multiplied out.
void add_work(Arena *arena, Works *works, Work work);
