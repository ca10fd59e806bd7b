// Finds each attention's weights. A report shows them all. Decoding reads those that `return` depends on, and
// that step with the output and look at anything but its own past.
#include "elaborate/elaborator.h"
#include "ir/flow.h"

typedef struct {
  Elaborator *e;
  Map softmaxes; // from an attention's Instance to its Nodes
  Alignments found;
} Finder;

static bool is_attention(const Instance *instance) {
  const Definition *definition = instance->closure->definition;
  return definition && definition->kind == DEFINITION_ATTENTION;
}

// A softmax that a `fn` or `layer` takes belongs to the attention that called it. One that no attention has
// is attention all the same, written out.
static void sort_softmaxes(Finder *finder) {
  Arena *arena = finder->e->arena;
  EACH(softmax, finder->e->softmaxes) {
    if (axis_is_fixed(softmax.axis->axis)) continue;
    const Instance *owner = softmax.instance;
    while (owner && !is_attention(owner)) owner = owner->caller ? owner->caller->instance : NULL;
    if (!owner && softmax.weights->path)
      PUSH(arena, finder->found,
           (Alignment){softmax.weights, softmax.weights->path, softmax.axis->axis, false});
    if (!owner || softmax.axis->axis == owner->axis->axis) continue;
    void **list = map_place(arena, &finder->softmaxes, &owner, sizeof owner);
    if (!*list) *list = NEW(arena, Nodes, 0);
    PUSH(arena, *(Nodes *)*list, softmax.weights);
  }
}

static void offer(Finder *finder, const Instance *attention, Value value, const char *path) {
  if (value.kind != VALUE_TENSOR) return;
  Axes unstepped = axes_without(value.node->axes, attention->axis->axis);
  int band = find_band(finder->e->signature, unstepped);
  if (band != NO_AXIS) unstepped = axes_with(EXAMPLE_AXES, band);
  if (unstepped.ragged_count)
    PUSH(finder->e->arena, finder->found, (Alignment){value.node, path, unstepped.list[0], true});
}

static void offer_attention(Finder *finder, const Instance *attention) {
  Arena *arena = finder->e->arena;
  const Slot *weights = map_find_name(&attention->names, "weights");
  if (weights && weights->equation && weights->kind == SLOT_FAMILY) {
    EACH(head, weights->members) offer(finder, attention, head->value, path_text(arena, head->path));
  } else if (weights && weights->equation) {
    offer(finder, attention, weights->value, path_text(arena, weights->path));
  } else {
    const Nodes *softmaxes = map_find(&finder->softmaxes, &attention, sizeof attention);
    if (softmaxes && softmaxes->count == 1)
      offer(finder, attention, tensor_value(softmaxes->items[0]), softmaxes->items[0]->path);
  }
}

Alignments find_alignments(Elaborator *e) {
  Finder finder = {.e = e};
  sort_softmaxes(&finder);
  EACH(slot, e->slots)
    if (slot->instance && slot == slot->instance->result && is_attention(slot->instance))
      offer_attention(&finder, slot->instance);
  return finder.found;
}

// One head may be only a view of weights that lie along a fixed axis.
static const Node *whole_of(const Node *head) {
  const Node *joined = head->op == OP_SLICE ? head->inputs[0] : head;
  return joined->op == OP_JOIN ? joined->inputs[0]->inputs[0] : head;
}

void export_alignments(Elaborator *e, Alignments alignments) {
  Graph *graph = e->graph;
  int axis = lead_port(e->signature)->axis;
  if (axis == NO_AXIS) return;
  const bool *wanted = find_predicting(graph, e->signature->lead);
  bool *is_exported = NEW_ARRAY(e->arena, bool, graph->nodes.count);
  EACH(alignment, alignments) {
    Node *node = alignment.weights;
    if (!alignment.is_declared || !wanted[whole_of(node)->id] || is_exported[node->id] ||
        !shape_is_single(node->shape) || node->axes.ragged_count != 2 || !axes_hold(node->axes, axis) ||
        is_past(axis_in(e->signature, alignment.memory)))
      continue;
    is_exported[node->id] = true; // an attention may pass another's weights on as its own
    graph->origin = node->origin;
    graph->path = node->path;
    PUSH(graph->arena, graph->exports,
         make_along(graph, axis, NODE(OP_EXPORT, INPUTS(node), .export = graph->exports.count)));
    PUSH(graph->arena, e->signature->alignments, alignment.path);
  }
}
