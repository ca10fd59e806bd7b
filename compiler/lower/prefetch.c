// Asks for what a scan's next step will touch, or a region's next copies. A task reads and writes a short run
// in each of many rows, which the processor's own prefetcher cannot follow, and which another core may have
// last held.
#include "lower/lowering.h"

typedef struct {
  Lowering *l;
  Point point;
  Map seen;
} Prefetcher;

enum { MOST_PREFETCHED_FLOATS = 256 };

static void prefetch_run(Lowering *l, Ref start, int64_t floats, bool to_write) {
  for (int64_t at = 0; at < floats && floats <= MOST_PREFETCHED_FLOATS; at += LINE_FLOATS)
    build(l->b, DO(PREFETCH, ON(offset(l->b, start, integer(l->b, at))), .integer = to_write));
}

// Each step of a chunk asks for its share of the next one's.
static void prefetch_checkpoint(Prefetcher *p, const Node *node, int64_t length, bool to_write) {
  Lowering *l = p->l;
  LoopBuilder *b = l->b;
  Point point = p->point;
  Ref chunk = integer(b, SEQ_CHUNK_STEPS),
      last = minus(b, axis_length_at(l, &point, l->scan->axis), integer(b, 1));
  point.at[0] = l->scan->run == SEQ_RUN_BACKWARD ? minus(b, l->step, least(b, l->step, chunk))
                                                 : least(b, plus(b, l->step, chunk), last);
  Ref place = place_in_ring(l, l->step, SEQ_CHUNK_STEPS);
  int64_t share = length / SEQ_CHUNK_STEPS;
  prefetch_run(l, offset(b, address_at(l, &point, node, NULL).start, times(b, place, integer(b, share))),
               share, to_write);
}

// What an address is taken from. In a region, a memory is one more view.
static const Node *stored_under(const Lowering *l, const Node *node) {
  node = under_views(node);
  bool is_memory = l->tile && node->op == OP_RENAME && placement_of(l->plan, node)->kind == PLACED_INLINE;
  return is_memory ? under_views(node->inputs[0]) : node;
}

static void prefetch_value(Prefetcher *p, const Node *node, bool to_write) {
  Lowering *l = p->l;
  int number = placement_of(l->plan, stored_under(l, node))->buffer;
  if (number == NO_BUFFER || !axes_within(node->axes, l->space) || !node->axes.ragged_count) return;
  SeqKeep keep = l->plan->buffers.items[number].keep;
  Ref length = length_of(l, node->shape);
  if (keep == SEQ_KEEP_CHECKPOINTS && length->kind == DO_INTEGER)
    prefetch_checkpoint(p, node, length->integer, to_write);
  if ((keep == SEQ_KEEP_ALL || keep == SEQ_KEEP_BLOCK) && length->kind == DO_INTEGER)
    prefetch_run(l, address_at(l, &p->point, node, NULL).start, length->integer, to_write);
}

// What `node` writes, if `is_computed`, and what it and all that is inlined into it read.
static void prefetch_for(Prefetcher *p, const Node *node, bool is_computed) {
  void **seen = map_place(p->l->b->scratch, &p->seen, &node, sizeof node);
  if (*seen && !is_computed) return;
  bool is_inlined = placement_of(p->l->plan, node)->kind == PLACED_INLINE;
  bool is_in_memory = placement_of(p->l->plan, stored_under(p->l, node))->kind != PLACED_INLINE;
  if (is_in_memory && !*seen) prefetch_value(p, node, is_computed);
  *seen = p;
  if (!is_computed && (is_in_memory || !is_inlined || (node->axis != NO_AXIS && !is_resumed(node)))) return;
  for (int i = is_resumed(node); i < node->input_count; i++) prefetch_for(p, node->inputs[i], false);
}

void prefetch_step(Lowering *l, Section section, Ref member, Ref step, bool recomputed) {
  l->space = scan_space(l->plan, section);
  l->step = step;
  Prefetcher p = {
      l, {plus(l->b, step_first(l, l->space, step), member), .member = member_in_order(l, member)}, {0}};
  for (int i = 0; i < l->scan->task_axes.count; i++) p.point.at[i + 1] = l->task_at[i];
  for (int k = section.first_kernel; k < section.first_kernel + section.kernel_count; k++)
    EACH(node, l->plan->kernels.items[k].nodes)
      if (placement_of(l->plan, node)->is_recomputed == recomputed) prefetch_for(&p, node, true);
}

void prefetch_copies(Lowering *l, const Kernel *kernel, Point point) {
  enum { KEYS_AHEAD = 8 };
  LoopBuilder *b = l->b;
  int axis = l->space.list[0], ahead = axis == l->tile->region->query ? l->tiling->query_tile : KEYS_AHEAD;
  Ref last = minus(b, axis_length_at(l, &point, axis), integer(b, 1));
  point.at[0] = least(b, plus(b, point.at[0], integer(b, ahead)), last);
  Prefetcher p = {l, point, {0}};
  EACH(node, kernel->nodes) prefetch_for(&p, node, true);
}
