// Lists every value that has a path, and those that a report has figures for, for `inspect`.
#include "elaborate/elaborator.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN_DIAGONAL = 4096 };

typedef struct {
  Elaborator *e;
  int *stepped;         // by node id: 1 + the axis that the node was stepped along, or 0
  int node_count;       // before any were added here
  const bool *is_drawn; // by id, of those nodes
  Map by_path, by_node, parts;
} Lister;

static bool is_positioned(Value value) { return value.kind == VALUE_TENSOR || value.kind == VALUE_TOKEN; }

// A value of several axes keeps the one that its cell or attention stepped along, wherever it is then used.
static void find_stepped_axes(Lister *lister) {
  int *stepped = lister->stepped;
  EACH(slot, lister->e->slots) {
    const Node *axis = slot->equation ? step_axis_of(slot->instance) : NULL;
    if (axis && is_positioned(slot->value) && axes_hold(slot->value.node->axes, axis->axis))
      stepped[slot->value.node->id] = 1 + axis->axis;
  }
  EACH(node, lister->e->graph->nodes)
    for (int i = 0; i < node->input_count && !stepped[node->id]; i++)
      if (node->inputs[i]->axes.ragged_count > 1 && axes_hold(node->axes, stepped[node->inputs[i]->id] - 1))
        stepped[node->id] = stepped[node->inputs[i]->id];
}

static int outermost_axis(const Lister *lister, const Node *node) {
  if (node->axes.ragged_count < 2) return NO_AXIS;
  int band = find_band(lister->e->signature, node->axes);
  if (band != NO_AXIS) return axis_in(lister->e->signature, band).band.query;
  while (node->id >= lister->node_count && (node->op == OP_SLICE || node->op == OP_JOIN))
    node = node->inputs[0];
  if (node->id < lister->node_count && lister->stepped[node->id]) return lister->stepped[node->id] - 1;
  int output = lead_port(lister->e->signature)->axis;
  return axes_hold(node->axes, output) ? output : NO_AXIS;
}

static Named name_value(Lister *lister, const char *path, Value value) {
  Elaborator *e = lister->e;
  void **number = map_place(e->arena, &lister->by_node, &value.node, sizeof value.node);
  if (!*number) {
    *number = NEW(e->arena, int, e->graph->shown.count);
    PUSH(e->arena, e->graph->shown, value.node);
  }
  return (Named){path, *(int *)*number, outermost_axis(lister, value.node),
                 value.kind == VALUE_TOKEN ? value.vocabulary : -1};
}

// What is made of an initialiser's draws has no value while the model runs.
static bool is_drawn(const Lister *lister, const Node *node) {
  while (node->id >= lister->node_count && node->input_count) node = node->inputs[0];
  return node->id < lister->node_count && lister->is_drawn[node->id];
}

// A view has one length for each axis, which the pairs within words do not.
static bool can_be_shown(const Lister *lister, const Node *node) {
  return !is_drawn(lister, node) && !(is_nested(node->axes) && node->axes.ragged_count > 1);
}

// A gate or an attention may only pass on another's value, which is then listed once.
static void add_part(Lister *lister, SeqPartKind kind, const char *path, Value value, int memory) {
  Elaborator *e = lister->e;
  if (value.kind != VALUE_TENSOR || !can_be_shown(lister, value.node)) return;
  int key[] = {(int)kind, value.node->id};
  void **known = map_place(e->arena, &lister->parts, key, sizeof key);
  if (*known) return;
  *known = value.node;
  PUSH(e->arena, e->signature->parts, (ReportPart){kind, name_value(lister, path, value), memory});
}

// The first value to ask for a path gets it.
static void add_value(Lister *lister, const char *path, Value value) {
  Elaborator *e = lister->e;
  if (value.kind == VALUE_WRAPPED) value = tensor_value(value.wrapper->value);
  if (value.kind == VALUE_CONSTANT) value = tensor_value(make_constant(e->graph, value.number));
  if (value.kind == VALUE_SIZE) value = tensor_value(make_size(e->graph, value.size));
  if (value.kind == VALUE_DIAGONAL && !value.node->shape.sizes[0].terms &&
      value.node->shape.sizes[0].fixed <= MOST_SHOWN_DIAGONAL && !is_drawn(lister, value.node))
    value = tensor_value(make_diagonal(e->graph, value));
  if (!is_positioned(value) || !can_be_shown(lister, value.node) || map_find_name(&lister->by_path, path))
    return;
  map_put_name(e->arena, &lister->by_path, path, path);
  PUSH(e->arena, e->signature->named, name_value(lister, path, value));
}

static const char *member_path(Arena *arena, PathNode *owner, const char *name) {
  return path_text(arena, path_named(arena, owner, name));
}

static bool is_result_slot(const Slot *slot) {
  return slot == slot->instance->result || (slot->equation && (slot->equation->kind == EQUATION_RETURN ||
                                                               slot->equation->kind == EQUATION_LOSS));
}

// NULL if it has none. A state's next value has the state's.
static const char *slot_path(Arena *arena, const Slot *slot) {
  if (!slot || !slot->instance || !slot->instance->weight_path) return NULL;
  if (slot->kind == SLOT_INPUT || (slot->kind == SLOT_KNOWN && is_positioned(slot->value)))
    return member_path(arena, slot->instance->path, slot->name.text);
  return slot->equation ? path_text(arena, slot->path) : NULL;
}

static void add_member(Lister *lister, const Slot *slot) {
  Arena *arena = lister->e->arena;
  const char *path = slot_path(arena, slot);
  if (!path || is_result_slot(slot) || (slot->equation && slot->equation->kind == EQUATION_NEXT)) return;
  add_value(lister, path, slot->value);
  if (slot->value.kind == VALUE_WRAPPED && slot->value.wrapper->loss)
    add_value(lister, arena_format(arena, "%s.loss", path), slot->value.wrapper->loss->value);
  if (slot->equation && slot->equation->kind == EQUATION_GATE)
    add_part(lister, SEQ_PART_GATE, path, slot->value, NO_AXIS);
  if (slot->kind != SLOT_STATE) return;
  add_part(lister, SEQ_PART_STATE, path, slot->value, NO_AXIS);
  const Node *delay = slot->value.node;
  add_value(lister, arena_format(arena, "%s'", path), tensor_value(delay->inputs[0]));
  Node *start = make_spread(lister->e->graph, delay->inputs[1], delay->shape, delay->inputs[1]->axes);
  add_value(lister, member_path(arena, slot->path, "start"), tensor_value(start));
}

// An output's own name is the path of its reference.
static void add_result(Lister *lister, const Slot *slot) {
  Arena *arena = lister->e->arena;
  bool is_output = slot->equation->kind == EQUATION_RETURN && slot->equation->is_named;
  add_value(lister, is_output ? member_path(arena, slot->path, "result") : path_text(arena, slot->path),
            slot->value);
}

static void add_alias(Elaborator *e, Slot *slot) {
  const char *path = slot_path(e->arena, slot);
  if (!path) return;
  Instance *call = NULL;
  const char *target = slot_path(e->arena, aliased_by(e, slot, &call));
  if (call) target = path_text(e->arena, call->path);
  if (target && strcmp(path, target) != 0) PUSH(e->arena, e->signature->aliases, (SeqAlias){path, target});
}

// A report draws one along a fixed axis as so many, numbered as a family's members would be.
static void add_alignment(Lister *lister, Alignment alignment) {
  enum { MOST_DRAWN = 64 };
  Graph *graph = lister->e->graph;
  if (!has_fixed_axes(alignment.weights->axes) || !shape_has_length(alignment.weights->shape)) {
    add_part(lister, SEQ_PART_ALIGNMENT, alignment.path, tensor_value(alignment.weights), alignment.memory);
    return;
  }
  graph->origin = alignment.weights->origin;
  Nodes heads = pick_fixed_points(graph, alignment.weights, MOST_DRAWN);
  EACH(head, heads)
    add_part(lister, SEQ_PART_ALIGNMENT, arena_format(graph->arena, "%s.%d", alignment.path, head_index + 1),
             tensor_value(head), alignment.memory);
}

static int compare_paths(const void *left, const void *right) {
  return strverscmp(((const Named *)left)->path, ((const Named *)right)->path);
}

static int compare_parts(const void *left, const void *right) {
  return compare_paths(&((const ReportPart *)left)->value, &((const ReportPart *)right)->value);
}

void list_named_values(Elaborator *e, Alignments alignments) {
  Lister lister = {.e = e,
                   .stepped = NEW_ARRAY(e->arena, int, e->graph->nodes.count),
                   .node_count = e->graph->nodes.count,
                   .is_drawn = find_drawn(e->graph)};
  find_stepped_axes(&lister);
  Slots slots = {0};
  EACH(slot, e->slots)
    if (slot->instance && slot->instance->weight_path && !slot->instance->is_unnamed)
      PUSH(e->arena, slots, slot);

  // An equation hides a `return` that has its path, and either hides a call that took its name.
  EACH(slot, slots) add_member(&lister, slot);
  EACH(slot, slots)
    if (slot->equation && is_result_slot(slot)) add_result(&lister, slot);
  EACH(slot, slots)
    if (slot == slot->instance->result && slot->instance->call)
      add_value(&lister, path_text(e->arena, slot->instance->path), slot->value);
  Nodes losses = losses_of(e->graph);
  EACH(loss, losses) {
    const char *path = losses.count > 1
                           ? arena_format(e->arena, "loss.%s", e->signature->losses.items[loss_index].name)
                           : "loss";
    add_value(&lister, path, tensor_value(loss));
    add_part(&lister, SEQ_PART_LOSS, path, tensor_value(loss), NO_AXIS);
  }
  EACH(slot, slots) add_alias(e, slot);
  EACH(alignment, alignments) add_alignment(&lister, alignment);
  EACH(node, e->graph->nodes)
    if (node->op == OP_WEIGHT)
      add_value(&lister, e->signature->weights.items[node->weight].path, tensor_value(node));
  qsort(e->signature->named.items, (size_t)e->signature->named.count, sizeof(Named), compare_paths);
  if (e->signature->parts.count)
    qsort(e->signature->parts.items, (size_t)e->signature->parts.count, sizeof(ReportPart), compare_parts);
}
