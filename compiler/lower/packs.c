#include "lower/packs.h"

enum {
  LEAST_INT8_DEPTH = 16,     // with fewer, rounding errors do not average out, and little is saved
  MOST_INT8_DEPTH = 1 << 16, // so that a sum fits in 32 bits
};

SeqPrecision block_precision(const Tiling *tiling, const Node *block) {
  bool is_weight = block->inputs[0]->op == OP_WEIGHT;
  if (tiling->precision != SEQ_INT8) return is_weight || !tiling->is_library ? tiling->precision : SEQ_F32;
  Size depth = block->shape.sizes[0];
  return is_weight && !block->is_uneven && !depth.terms && depth.fixed >= LEAST_INT8_DEPTH &&
                 depth.fixed <= MOST_INT8_DEPTH
             ? SEQ_INT8
             : SEQ_F32;
}

// An output layer's rows have much in common, as most tokens are rare. A model can then keep huge numbers
// where that cancels in the softmax, and beside those the rest of its input would round to nothing.
bool is_balanced(const Tiling *tiling, const Node *block) {
  return block_precision(tiling, block) == SEQ_INT8 && block->shape.sizes[1].terms &&
         !has_fixed_axes(block->axes);
}

// Two of the widest vectors keep those busy, and are few enough for the narrowest to take in strips.
int block_panel_width(const Tiling *tiling, const Node *block) {
  Size columns = block->shape.sizes[1];
  if (!tiling->shared_width) return tiling->panel_width(tiling, columns);
  return tiling->shared_width * (!columns.terms && columns.fixed <= tiling->shared_width ? 1 : 2);
}

// A kernel packs in whole tiles, so it writes past both the last row and the last column.
Shape stored_shape(const Tiling *tiling, const Node *node) {
  Shape shape = node->shape;
  if (node->op != OP_BLOCK) return shape;
  shape.sizes[0].fixed += tiling->shared_width ? tiling->shared_width : tiling->width;
  shape.sizes[1].fixed += block_panel_width(tiling, node);
  return shape;
}

SeqSize runtime_size(Arena *arena, const Signature *signature, Size size) {
  int32_t *scales = size.terms ? NEW_ARRAY(arena, int32_t, signature->ports.count) : NULL;
  for (const SizeTerm *term = size.terms; term; term = term->next) scales[term->port] = (int32_t)term->scale;
  return (SeqSize){size.fixed, scales};
}

SeqWeight runtime_weight(Arena *arena, const Signature *signature, const Weight *weight) {
  Size rows = size_plus(arena, fixed_size(0), weight->stack ? weight->stack : 1, weight->shape.sizes[0]);
  return (SeqWeight){
      weight->path,
      weight->shape.rank,
      weight->stack,
      {runtime_size(arena, signature, rows), runtime_size(arena, signature, weight->shape.sizes[1])},
      weight->init,
      (float)weight->init_amount,
      weight->is_computed,
      (float)weight->rate_factor,
      (float)weight->decay_factor};
}

static SeqPack describe_pack(const Packs *packs, const Plan *plan, const Node *block) {
  const Signature *signature = plan->graph->signature;
  return (SeqPack){.weight = block->inputs[0]->weight,
                   .transposed = block->is_transposed,
                   .is_balanced = is_balanced(&packs->tiling, block),
                   .panel = block_panel_width(&packs->tiling, block),
                   .only_trains = true,
                   .precision = block_precision(&packs->tiling, block),
                   .row = runtime_size(packs->arena, signature, block->offset[0]),
                   .column = runtime_size(packs->arena, signature, block->offset[1]),
                   .depth = runtime_size(packs->arena, signature, block->shape.sizes[0]),
                   .width = runtime_size(packs->arena, signature, block->shape.sizes[1])};
}

static const char *identify(const Packs *packs, const Graph *graph, const Node *block) {
  return arena_format(packs->arena, "%d %d %d %s, %s %s", block->inputs[0]->weight, block->is_transposed,
                      (int)block_precision(&packs->tiling, block), size_text(graph, block->offset[0]),
                      size_text(graph, block->offset[1]), shape_text(graph, block->shape));
}

int pack_number(const Packs *packs, const Plan *plan, const Node *block) {
  const int *number = map_find_name(&packs->numbers, identify(packs, plan->graph, block));
  return number ? *number : -1;
}

// Packs lie in memory in the order of their use, so a product that fetches ahead runs on into the next one's.
void add_packs(Packs *packs, const Plan *plan, bool trains) {
  EACH(kernel, plan->kernels) {
    if (kernel.kind != KERNEL_PRODUCT) continue;
    const Node *block = placement_of(plan, kernel.nodes.items[0])->product->inputs[1];
    if (placement_of(plan, block)->kind != PLACED_BY_RUNTIME) continue;
    int number = pack_number(packs, plan, block);
    if (number < 0) {
      number = packs->list.count;
      map_put_name(packs->arena, &packs->numbers, identify(packs, plan->graph, block),
                   NEW(packs->arena, int, number));
      PUSH(packs->arena, packs->list, describe_pack(packs, plan, block));
    }
    packs->list.items[number].only_trains &= trains;
  }
}

Packs *pack_plans(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], Tiling tiling) {
  Packs *packs = NEW(arena, Packs, .arena = arena, .tiling = tiling);
  for (SeqPlanKind kind = 0; kind < SEQ_PLAN_COUNT; kind++)
    add_packs(packs, plans[kind], seq_plan_trains(kind) || kind == SEQ_PLAN_TRACE);
  return packs;
}
