// Gives memory to the values that need it, as little as will do.
//
// A value that is used only in the pass that makes it stays in registers. One that is used only in its own
// sweep takes one task's room, in its own loop a ring of the steps that are looked back over, and in its own
// stage a block of steps. What a scan recomputes takes a chunk, and what a region keeps to itself a tile.
// Buffers that are never live together share a slot.
#include "ir/windows.h"
#include "plan/plan.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  bool wanted;
  bool is_carried; // from a step of its loop to the next,
  bool is_left;    // or from the last to what follows the loop
  bool is_shifted; // it is read by more than a state, which needs only the step before
  SeqKeep keep;
  int reach;
  int first, last; // kernels
} Need;

typedef struct {
  Plan *plan;
  Need *needs;    // by node id
  Section *spans; // by loop
} Allocator;

static void need_at_least(Need *need, SeqKeep keep) {
  static const int size[] = {[SEQ_KEEP_TASK] = 0, [SEQ_KEEP_RING] = 1,  [SEQ_KEEP_CHUNK] = 2,
                             [SEQ_KEEP_TILE] = 2, [SEQ_KEEP_BLOCK] = 3, [SEQ_KEEP_ALL] = 4};
  if (!need->wanted || size[keep] > size[need->keep]) need->keep = keep;
  need->wanted = true;
}

static void live_through(Need *need, int first, int count) {
  if (first < need->first) need->first = first;
  if (first + count - 1 > need->last) need->last = first + count - 1;
}

// How much of a value must outlive its kernel for another one to read it.
static SeqKeep keep_between(const Plan *plan, const Node *reader, Read read) {
  const Placement *from = placement_of(plan, read.source), *to = placement_of(plan, reader);
  if (from->loop == NO_LOOP || from->loop != to->loop) {
    bool keeps_step = from->kind == PLACED_IN_KERNEL && from->stage == to->stage &&
                      plan->stages.items[to->stage].run != SEQ_RUN_ONCE;
    return keeps_step ? SEQ_KEEP_BLOCK : SEQ_KEEP_ALL;
  }
  if (reader->region) return SEQ_KEEP_TILE;
  if (from->is_recomputed && !to->is_recomputed) return SEQ_KEEP_CHUNK;
  return axes_hold(read.source->axes, plan->loops.items[from->loop].axis) ? SEQ_KEEP_RING : SEQ_KEEP_ALL;
}

// An example that has ended keeps its rows of a ring, so its last step is still there.
static bool reads_what_is_left(const Plan *plan, const Node *reader, Read read) {
  const Placement *from = placement_of(plan, read.source);
  const Node *delay = from->loop == NO_LOOP ? NULL : plan->loops.items[from->loop].recurrence.delay;
  return plan->fuses && delay && read.through && reads_last_step(read.through, delay) &&
         !from->is_recomputed && placement_of(plan, reader)->loop != from->loop &&
         is_stepped_by(from->space, delay->axis);
}

static void note_read(const Allocator *allocator, const Node *reader, Read read) {
  const Plan *plan = allocator->plan;
  const Placement *from = placement_of(plan, read.source), *to = placement_of(plan, reader);
  Need *need = &allocator->needs[read.source->id];
  if (from->kernel == to->kernel && !read.through) {
    bool in_register = !read.by_memory && (from->phase == to->phase || shape_is_single(read.source->shape));
    if (!in_register) need_at_least(need, SEQ_KEEP_TASK);
    return;
  }
  bool is_left = reads_what_is_left(plan, reader, read);
  SeqKeep keep = is_left ? SEQ_KEEP_RING : keep_between(plan, reader, read);
  need->is_left |= is_left;
  need_at_least(need, keep);
  if (!read.through) return;
  int reach = reach_of(plan, read.through);
  // A stream's OVERLAP comes late, and so looks back.
  if (read.through->op == OP_OVERLAP && to->moment.hop) reach = count_overlaps(framing_of(read.through));
  if (reach > need->reach) need->reach = reach;
  need->is_shifted |= reach && read.through->op != OP_DELAY;
  need->is_carried |= reach && (keep == SEQ_KEEP_RING || keep == SEQ_KEEP_CHUNK) &&
                      read.through->axis == plan->loops.items[from->loop].axis;
}

// A value that holds more than a step or a tile lasts through all of a loop that touches it, and one that
// holds more than a block, or passes from one block to the next, through all of a stage.
static void live_at(const Allocator *allocator, const Node *node, const Node *toucher, int kernel) {
  const Plan *plan = allocator->plan;
  Need *need = &allocator->needs[node->id];
  const Placement *placement = placement_of(plan, toucher);
  live_through(need, kernel, 1);
  if (need->keep == SEQ_KEEP_TASK || (need->keep == SEQ_KEEP_RING && !need->is_carried && !need->is_left))
    return;
  if (need->keep == SEQ_KEEP_TILE && axes_hold(node->axes, region_of(plan, node)->query)) return;
  if (placement->loop != NO_LOOP)
    live_through(need, allocator->spans[placement->loop].first_kernel,
                 allocator->spans[placement->loop].kernel_count);
  Stage stage = plan->stages.items[placement->stage];
  if (stage.run != SEQ_RUN_ONCE &&
      (need->keep == SEQ_KEEP_ALL || need->is_left || (need->is_carried && need->keep != SEQ_KEEP_CHUNK)))
    live_through(need, stage.first_kernel, stage.kernel_count);
}

static void keep_for_runtime(const Allocator *allocator, const Node *node) {
  Need *need = &allocator->needs[node->id];
  need_at_least(need, node->axes.kind == SEQ_SPACE_HYPOTHESES ? SEQ_KEEP_RING : SEQ_KEEP_ALL);
  need->last = allocator->plan->kernels.count;
}

static void find_needs(Allocator *allocator) {
  const Plan *plan = allocator->plan;
  EACH(node, plan->graph->nodes) allocator->needs[node->id] = (Need){.first = plan->kernels.count};
  EACH(section, plan->sections)
    if (section.loop != NO_LOOP) allocator->spans[section.loop] = section;
  EACH(kernel, plan->kernels)
    EACH(node, kernel.nodes) {
      Need *need = &allocator->needs[node->id];
      if (op_form(node->op) == FORM_ASSEMBLED || node->op == OP_FOREIGN_BACKWARD)
        need_at_least(need, SEQ_KEEP_TASK);
      if (op_is_read_outside(node->op)) keep_for_runtime(allocator, node);
      if (node->op == OP_HISTORY) need->first = 0;
      if (node->op == OP_CUMSUM_OVER) note_read(allocator, node, (Read){node, node, true});
      EACH(read, placement_of(plan, node)->reads) note_read(allocator, node, read);
    }
  EACH(export, plan->graph->exports)
    if (is_history_export(export) && reach_of(plan, export) > allocator->needs[export->inputs[0]->id].reach)
      allocator->needs[export->inputs[0]->id].reach = reach_of(plan, export);
  EACH(result, plan->graph->results)
    if (result) keep_for_runtime(allocator, result);
  // A block's rows are written over by the next, and where one kernel runs the loop, by other examples before
  // their time.
  EACH(node, plan->graph->nodes) {
    Need *need = &allocator->needs[node->id];
    const TimeLoop *loop = loop_of(plan, node);
    bool outlasts_block = need->is_left || need->is_shifted ||
                          (need->is_carried && loop && (loop->is_scan || loop->is_persistent));
    if (need->wanted && (node->op == OP_CHECKPOINT || (need->keep == SEQ_KEEP_BLOCK && outlasts_block)))
      need->keep = SEQ_KEEP_ALL;
  }
  EACH(kernel, plan->kernels)
    EACH(node, kernel.nodes) {
      live_at(allocator, node, node, kernel_index);
      if (kernel.kind == KERNEL_FILL) continue;
      EACH(read, placement_of(plan, node)->reads) live_at(allocator, read.source, node, kernel_index);
    }
}

// What is added to the gradient of a position before the window goes into one step that nothing reads.
static int history_for(const Plan *plan, const Node *node, const Need *need) {
  const Signature *signature = plan->graph->signature;
  if (node->op == OP_HISTORY) return need->reach;
  bool is_tile = need->keep == SEQ_KEEP_TILE;
  if (!plan->is_of_window || !(is_tile || (node->axes.ragged_count == 1 && need->keep == SEQ_KEEP_ALL)))
    return 0;
  Axis axis = axis_in(signature, is_tile ? region_of(plan, node)->key : node->axes.list[0]);
  if (!is_past(axis) || !is_windowed(signature, axis.band.query)) return 0;
  return is_tile ? axis.band.behind : 1;
}

static Buffer describe_buffer(const Plan *plan, Node *node, const Need *need) {
  static const SeqBufferRole given[OP_COUNT] = {
      [OP_WEIGHT] = SEQ_BUFFER_WEIGHT,   [OP_PORT] = SEQ_BUFFER_PORT,   [OP_KNOWN] = SEQ_BUFFER_KNOWN,
      [OP_CARRIED] = SEQ_BUFFER_CARRIED, [OP_GIVEN] = SEQ_BUFFER_GIVEN, [OP_BLOCK] = SEQ_BUFFER_PACKED};
  // Within a ring, only a look along the loop's own axis needs another step.
  int reach = need->keep == SEQ_KEEP_RING && !need->is_carried ? 0 : need->reach;
  if (need->keep == SEQ_KEEP_RING && is_updated_in_place(plan, node)) reach = 0;
  if (node->op == OP_CHECKPOINT) return (Buffer){SEQ_BUFFER_WORK, -1, SEQ_KEEP_CHECKPOINTS, .node = node};
  if (node->op == OP_SHOW) return (Buffer){SEQ_BUFFER_SHOWN, node->shown, need->keep, reach, .node = node};
  if (placement_of(plan, node)->kind == PLACED_IN_KERNEL)
    return (Buffer){SEQ_BUFFER_WORK, -1, need->keep, reach, node, history_for(plan, node, need)};
  if (node->op == OP_PREVIOUS) return (Buffer){SEQ_BUFFER_PREVIOUS, 0, need->keep, reach, .node = node};
  return (Buffer){given[node->op], node->payload, SEQ_KEEP_ALL, reach, .node = node};
}

// Buffers share a slot only with their like, so that no slot is larger than what is in it.
static Ints *free_slots_for(const Plan *plan, Map *free_slots, const Buffer *buffer) {
  const Graph *graph = plan->graph;
  Axes space = placement_of(plan, buffer->node)->space;
  const char *kind =
      arena_format(graph->arena, "%d %d %d %d %" PRId64 " %s", buffer->keep,
                   buffer->keep == SEQ_KEEP_RING ? buffer->reach : 0, buffer->node->op == OP_BLOCK,
                   space.kind, count_fixed_points(graph->signature, axes_in_row(plan, buffer)),
                   shape_text(graph, buffer->node->shape));
  // Each layer has copies of its own of an axis, and they are all as long.
  for (int i = 0; i < space.ragged_count; i++) {
    Axis axis = axis_in(graph->signature, space.list[i]);
    kind = arena_format(graph->arena, "%s %d %d %d %d", kind, axis.sequence, axis.kind == AXIS_CHUNKS,
                        band_width(axis.band),
                        buffer->keep == SEQ_KEEP_TILE && space.list[i] == region_of(plan, buffer->node)->key);
  }
  void **slots = map_place(graph->arena, free_slots, kind, strlen(kind));
  if (!*slots) *slots = NEW(graph->arena, Ints, 0);
  return *slots;
}

// Whether a kernel has read each entry of `old` for the last time when it writes that entry of `node`.
static bool has_done_with(const Plan *plan, const Kernel *kernel, const Node *node, const Node *old) {
  int phase = placement_of(plan, node)->phase, reads = 0;
  bool feeds_node = false, is_read_alongside = false;
  EACH(reader, kernel->nodes)
    EACH(read, placement_of(plan, reader)->reads) {
      if (read.source != old) continue;
      int when = placement_of(plan, reader)->phase;
      if (!is_row_local(plan, reader, read) || when > phase) return false;
      if (when == phase && read.by_memory && kernel->kind == KERNEL_SWEEP) return false;
      reads++;
      is_read_alongside |= when == phase;
      feeds_node |= reader == node; // a pass loads an entry once, so then all have it before it is replaced
    }
  if (kernel->kind == KERNEL_PRODUCT) return reads == 1 && placement_of(plan, node)->addend == old;
  return feeds_node || !is_read_alongside;
}

// A buffer whose last reader is the kernel that writes `buffer`, and may write over it.
static Buffer *find_overwritable(const Allocator *allocator, const Buffer *buffer, Ints dying,
                                 const bool *handed_on) {
  const Plan *plan = allocator->plan;
  const Node *node = buffer->node;
  const Placement *placement = placement_of(plan, node);
  const Need *need = &allocator->needs[node->id];
  if (!plan->fuses || need->first != placement->kernel || need->is_carried || need->is_left ||
      buffer->keep == SEQ_KEEP_TASK || buffer->keep == SEQ_KEEP_CHECKPOINTS || !op_is_elementwise(node->op) ||
      shape_is_single(node->shape))
    return NULL;
  EACH(index, dying) {
    Buffer *old = &plan->buffers.items[index];
    const Placement *old_placement = placement_of(plan, old->node);
    if (!handed_on[index] && old->keep == buffer->keep && old_placement->kernel < placement->kernel &&
        !allocator->needs[old->node->id].is_carried && !allocator->needs[old->node->id].is_left &&
        axes_equal(old_placement->space, placement->space) && shape_equal(old->node->shape, node->shape) &&
        has_done_with(plan, &plan->kernels.items[placement->kernel], node, old->node))
      return old;
  }
  return NULL;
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
      Buffer *buffer = &plan->buffers.items[index],
             *old = find_overwritable(allocator, buffer, dead[kernel], handed_on);
      Ints *slots = free_slots_for(plan, &free_slots, buffer);
      if (old) handed_on[old - plan->buffers.items] = true;
      buffer->index = old ? old->index : slots->count ? slots->items[--slots->count] : plan->slot_count++;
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
    Placement *placement = placement_of(plan, node);
    const Need *need = &allocator.needs[node->id];
    if (!need->wanted || placement->buffer != NO_BUFFER) continue;
    placement->buffer = plan->buffers.count;
    PUSH(graph->arena, plan->buffers, describe_buffer(plan, node, need));
  }
  assign_slots(&allocator);
}
