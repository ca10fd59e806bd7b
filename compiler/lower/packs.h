// The packed copies of weights that products read. All of a model's plans share one copy of each block.
#pragma once

#include "lower/tiling.h"
#include "plan/plan.h"

typedef struct {
  Arena *arena;
  Tiling tiling;
  LIST(SeqPack) list;
  Map numbers;
} Packs;

Packs *pack_plans(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], Tiling tiling);
void add_packs(Packs *packs, const Plan *plan, bool trains);
// For a BLOCK of a weight, in a plan that has been added.
int pack_number(const Packs *packs, const Plan *plan, const Node *block);

// Of the products with a BLOCK. Not all are worth narrowing.
SeqPrecision block_precision(const Tiling *tiling, const Node *block);
// As in SeqPack.
bool is_balanced(const Tiling *tiling, const Node *block);
int block_panel_width(const Tiling *tiling, const Node *block);
// What a buffer holds at each point: its node's shape, with room for the padding of one that is packed.
Shape stored_shape(const Tiling *tiling, const Node *node);

SeqSize runtime_size(Arena *arena, const Signature *signature, Size size);
// As the runtime sees it.
SeqWeight runtime_weight(Arena *arena, const Signature *signature, const Weight *weight);
