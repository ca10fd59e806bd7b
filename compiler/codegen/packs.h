// The packed copies of weights that products read. All of a model's plans share one copy of each block.
#pragma once

#include "codegen/target.h"
#include "plan/plan.h"

// Starts as {.arena = ..., .target = ...}.
typedef struct {
  Arena *arena;
  const Target *target;
  LIST(SeqPack) list;
  Map numbers;
} Packs;

void add_packs(Packs *packs, const Plan *plan, bool trains);
// For a BLOCK of a weight, in a plan that has been added.
int pack_number(const Packs *packs, const Plan *plan, const Node *block);

// `source` is as in SeqPack.
SeqPack describe_pack(const Packs *packs, const Plan *plan, const Node *block, int source);
// Of the products with a BLOCK. Not all are worth narrowing.
SeqPrecision block_precision(const Target *target, const Node *block);

SeqSize runtime_size(Arena *arena, const Signature *signature, Size size);
