// Gives memory to the values that need it, as little as will do.
//
// A value that is used only in the pass that makes it stays in registers. One that is used only in its own
// sweep takes one row, and one that is used only in its own loop takes a step or two. Buffers that are never
// live together share a slot.
#include "plan/plan.h"

#include <string.h>

typedef struct {
  bool wanted;
  SeqKeep keep;
  int first, last; // kernels
} Need;

typedef struct {
  Plan *plan;
  Need *needs;    // by node id
  Section *spans; // by loop
} Allocator;

static void need_at_least(Need *need, SeqKeep keep) {
  static const int size[] = {
      [SEQ_KEEP_ROW] = 0, [SEQ_KEEP_STEP] = 1, [SEQ_KEEP_TWO_STEPS] = 2, [SEQ_KEEP_ALL] = 3};
  if (!need->wanted || size[keep] > size[need->keep]) need->keep = keep;
  need->wanted = true;
}

// How much of a value outlives its kernel, at the least.
static SeqKeep keep_between_kernels(const Plan *plan, const Node *node) {
  int loop = home_of(plan, node)->loop;
  return loop != NO_LOOP && axes_hold(node->axes, plan->loops.items[loop].axis) ? SEQ_KEEP_STEP
                                                                                : SEQ_KEEP_ALL;
}

static void live_through(Need *need, int first, int last) {
  if (first < need->first) need->first = first;
  if (last > need->last) need->last = last;
}

static void live_through_loop(const Allocator *allocator, Need *need, int loop) {
  if (loop == NO_LOOP) return;
  Section span = allocator->spans[loop];
  live_through(need, span.first_kernel, span.first_kernel + span.kernel_count - 1);
}

static void note_read(const Allocator *allocator, const Node *reader, Read read) {
  const Plan *plan = allocator->plan;
  const Home *from = home_of(plan, read.source), *to = home_of(plan, reader);
  Need *need = &allocator->needs[read.source->id];
  live_through(need, to->kernel, to->kernel);
  if (from->kernel == to->kernel && !read.through) {
    bool in_register = !read.by_memory && (from->phase == to->phase || shape_is_single(read.source->shape));
    if (!in_register) need_at_least(need, SEQ_KEEP_ROW);
  } else if (from->loop != to->loop) {
    need_at_least(need, SEQ_KEEP_ALL);
    live_through_loop(allocator, need, to->loop);
  } else {
    need_at_least(need, is_carried(plan, reader, read) ? SEQ_KEEP_TWO_STEPS
                                                       : keep_between_kernels(plan, read.source));
  }
}

static void find_needs(Allocator *allocator) {
  const Plan *plan = allocator->plan;
  EACH(node, plan->graph->nodes) allocator->needs[node->id] = (Need){.first = plan->kernels.count};
  EACH(section, plan->sections)
    if (section.run != SEQ_RUN_ONCE)
      allocator->spans[home_of(plan, plan->kernels.items[section.first_kernel].nodes.items[0])->loop] =
          section;
  EACH(kernel, plan->kernels)
    EACH(node, kernel.nodes) {
      Need *need = &allocator->needs[node->id];
      live_through(need, kernel_index, kernel_index);
      if (op_form(node->op) == FORM_ASSEMBLED || node->op == OP_FOREIGN_BACKWARD)
        need_at_least(need, SEQ_KEEP_ROW);
      if (node->op == OP_SHOW) need_at_least(need, SEQ_KEEP_ALL);
      if (node->op == OP_CUMSUM_OVER) need_at_least(need, keep_between_kernels(plan, node));
      EACH(read, home_of(plan, node)->reads) note_read(allocator, node, read);
    }
  for (int i = 0; i < SEQ_RESULT_COUNT; i++) {
    const Node *result = plan->graph->results[i];
    if (!result) continue;
    Need *need = &allocator->needs[result->id];
    need_at_least(need, result->axes.kind == SEQ_SPACE_HYPOTHESES ? SEQ_KEEP_STEP : SEQ_KEEP_ALL);
    need->last = plan->kernels.count;
  }
}

static Buffer describe_buffer(const Plan *plan, Node *node, SeqKeep keep) {
  if (node->op == OP_SHOW) return (Buffer){SEQ_BUFFER_SHOWN, node->index, keep, node};
  if (home_of(plan, node)->kind == HOME_KERNEL) return (Buffer){SEQ_BUFFER_WORK, -1, keep, node};
  if (node->op == OP_PREVIOUS) return (Buffer){SEQ_BUFFER_PREVIOUS, 0, keep, node};
  SeqBufferRole role = node->op == OP_WEIGHT ? SEQ_BUFFER_WEIGHT
                       : node->op == OP_PORT ? SEQ_BUFFER_PORT
                                             : SEQ_BUFFER_PACKED;
  return (Buffer){role, node->index, SEQ_KEEP_ALL, node};
}

// Buffers share a slot only with their like, so that no slot is larger than what is in it.
static Ints *free_slots_for(const Plan *plan, Map *free_slots, const Buffer *buffer) {
  const Graph *graph = plan->graph;
  const char *kind = arena_format(graph->arena, "%d %d %s %s", buffer->keep, buffer->node->op == OP_BLOCK,
                                  axes_text(graph, home_of(plan, buffer->node)->space),
                                  shape_text(graph, buffer->node->shape));
  void **slots = map_place(graph->arena, free_slots, kind, strlen(kind));
  if (!*slots) *slots = NEW(graph->arena, Ints, 0);
  return *slots;
}

// A product may write over its addend, entry by entry, if nothing else is still to read that.
static Buffer *overwritable_addend(const Allocator *allocator, const Buffer *buffer, int kernel) {
  const Plan *plan = allocator->plan;
  const Home *home = home_of(plan, buffer->node);
  if (!home->addend || home->kernel != kernel || home_of(plan, home->addend)->buffer == NO_BUFFER)
    return NULL;
  Buffer *addend = &plan->buffers.items[home_of(plan, home->addend)->buffer];
  int reads = 0;
  EACH(read, home->reads) reads += read.source == home->addend;
  bool alike = addend->role == SEQ_BUFFER_WORK && addend->keep == buffer->keep &&
               axes_equal(home->addend->axes, buffer->node->axes);
  return alike && reads == 1 && home_of(plan, home->addend)->loop == home->loop &&
                 buffer->keep != SEQ_KEEP_TWO_STEPS &&
                 (home->loop == NO_LOOP || buffer->keep == SEQ_KEEP_STEP) &&
                 allocator->needs[home->addend->id].last == kernel
             ? addend
             : NULL;
}

static void assign_slots(const Allocator *allocator) {
  Plan *plan = allocator->plan;
  Arena *arena = plan->graph->arena;
  Ints *born = NEW_ARRAY(arena, Ints, plan->kernels.count + 1),
       *dead = NEW_ARRAY(arena, Ints, plan->kernels.count + 1);
  bool *handed_on = NEW_ARRAY(arena, bool, plan->buffers.count);
  EACH(buffer, plan->buffers) {
    if (buffer.role != SEQ_BUFFER_WORK) continue;
    PUSH(arena, born[allocator->needs[buffer.node->id].first], buffer_index);
    PUSH(arena, dead[allocator->needs[buffer.node->id].last], buffer_index);
  }
  Map free_slots = {0};
  for (int kernel = 0; kernel < plan->kernels.count; kernel++) {
    EACH(index, born[kernel]) {
      Buffer *buffer = &plan->buffers.items[index], *addend = overwritable_addend(allocator, buffer, kernel);
      Ints *slots = free_slots_for(plan, &free_slots, buffer);
      if (addend) handed_on[addend - plan->buffers.items] = true;
      buffer->index = addend         ? addend->index
                      : slots->count ? slots->items[--slots->count]
                                     : plan->slot_count++;
    }
    EACH(index, dead[kernel]) {
      Ints *slots = free_slots_for(plan, &free_slots, &plan->buffers.items[index]);
      if (!handed_on[index]) PUSH(arena, *slots, plan->buffers.items[index].index);
    }
  }
}

void assign_buffers(Plan *plan) {
  const Graph *graph = plan->graph;
  Allocator allocator = {plan, NEW_ARRAY(graph->arena, Need, graph->nodes.count),
                         NEW_ARRAY(graph->arena, Section, plan->loops.count)};
  find_needs(&allocator);
  EACH(node, graph->nodes) {
    Home *home = home_of(plan, node);
    Need *need = &allocator.needs[node->id];
    if (!need->wanted || home->buffer != NO_BUFFER) continue;
    if (need->keep == SEQ_KEEP_ALL || need->keep == SEQ_KEEP_TWO_STEPS)
      live_through_loop(&allocator, need, home->loop);
    home->buffer = plan->buffers.count;
    PUSH(graph->arena, plan->buffers, describe_buffer(plan, node, need->keep));
  }
  assign_slots(&allocator);
}
