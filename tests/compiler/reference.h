// The reference evaluator: runs an unoptimised graph in double precision, one example and one position at a
// time, in the plainest code. The compiled kernels are tested against it, and it against PyTorch and against
// finite differences.
#pragma once

#include "core/machine.h"
#include "ir/graph.h"

typedef struct {
  const int32_t *vocabulary_sizes; // [ports]
  double *const *weights;          // [weights], row-major
  bool training;
  uint32_t random_key;
  const double *loss_scales; // [terms]
  double smoothing;
  double anchor;
} Conditions;

typedef struct Evaluation Evaluation;

// The output is taken from the example wherever the graph reads `previous`.
Evaluation *evaluation_new(Arena *arena, const Graph *graph, Conditions conditions, SeqExample example);

typedef struct {
  const double *numbers; // [points][width], the last axis innermost
  int points, width;
} Values;

// `outermost` is an axis to put first, or NO_AXIS.
Values evaluate_everywhere(Evaluation *v, const Node *node, int outermost);
// What the example adds to the count that a term of the loss is divided by, if no value is missing.
int count_loss_rows(const Evaluation *v, int term, Axes axes);
