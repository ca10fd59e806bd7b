// What keeps a GPU's warps from racing, where one function has many kernels.
#include "lower/lowering.h"

// Buffers that share a slot count as one.
static bool is_in_memory_of(const Plan *plan, const Node *node, const Buffer *buffer) {
  int number = placement_of(plan, node)->buffer;
  if (number == NO_BUFFER) return false;
  const Buffer *own = &plan->buffers.items[number];
  return own->role == buffer->role && own->index == buffer->index && own->keep != SEQ_KEEP_TASK;
}

static bool writes(const Plan *plan, const Kernel *kernel, const Buffer *buffer) {
  EACH(node, kernel->nodes)
    if (is_in_memory_of(plan, node, buffer)) return true;
  return false;
}

static bool writes_memory_of(const Plan *plan, const Kernel *kernel, const Node *node) {
  int number = placement_of(plan, node)->buffer;
  return number != NO_BUFFER && writes(plan, kernel, &plan->buffers.items[number]);
}

// Whether it writes what the other reads or writes.
static bool disturbs(const Plan *plan, const Kernel *kernel, const Kernel *other) {
  EACH(node, other->nodes) {
    if (writes_memory_of(plan, kernel, node)) return true;
    EACH(read, placement_of(plan, node)->reads)
      if (other->kind != KERNEL_FILL && writes_memory_of(plan, kernel, read.source)) return true;
  }
  return false;
}

void add_barrier(Lowering *l) {
  if (!l->plan->is_for_gpu || l->is_one_warp) return;
  Instructions before = l->b->block->instructions;
  if (!before.count || before.items[before.count - 1]->kind != DO_BARRIER) build(l->b, DO(BARRIER));
  l->unfinished.count = 0;
}

void wait_for_operands(Lowering *l, const Kernel *kernel) {
  if (!l->plan->is_for_gpu || l->is_one_warp) return;
  EACH(earlier, l->unfinished)
    if (disturbs(l->plan, &earlier, kernel) || disturbs(l->plan, kernel, &earlier)) add_barrier(l);
  PUSH(l->b->scratch, l->unfinished, *kernel);
}

Access access_to(const Lowering *l, const Buffer *buffer) {
  if (!l->plan->is_for_gpu) return ACCESS_ANY;
  if (buffer->keep == SEQ_KEEP_TASK || buffer->keep == SEQ_KEEP_CHUNK) return ACCESS_WARP;
  if (buffer->keep == SEQ_KEEP_TILE) return ACCESS_BLOCK;
  EACH(kernel, l->kernels)
    if (writes(l->plan, &kernel, buffer)) return ACCESS_ANY;
  return ACCESS_NONE;
}
