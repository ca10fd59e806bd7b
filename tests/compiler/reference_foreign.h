// How the reference evaluator calls C code: on one row, with numbers of its own.
#pragma once

#include "ir/graph.h"

typedef struct {
  const double *numbers;
  int size, columns;
} ReferenceOperand;

// `operands` are the definition's, then the result and, going backward, its gradient. Sets `out` to the
// result, or if `share` is not negative, to the gradient of that operand. The code must have been loaded
// globally.
void call_c_code(Arena *arena, const Foreign *foreign, const int32_t *vocabulary_sizes,
                 const ReferenceOperand *operands, int share, double *out);
