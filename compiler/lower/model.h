// A model as the runtime will see it: the structs of seq/model.h, and each op's kernel in the loop IR.
#pragma once

#include "loops/loops.h"
#include "lower/packs.h"

typedef struct {
  SeqModel model;      // with no kernels and no C functions yet, and nothing that only a back end knows
  Functions functions; // each once, as like kernels share one
  const int *function_of[SEQ_PLAN_COUNT]; // by op
} LoweredModel;

LoweredModel *lower_model(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Packs *packs);

// Whether training calls the backward function of this C code.
bool foreign_learns(const SeqForeign *foreign);

// Each of a plan's kernels, for `--emit loops`.
void print_loops(FILE *out, const Plan *plan, const Tiling *tiling);
