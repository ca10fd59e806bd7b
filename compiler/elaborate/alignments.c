// Finds the attention weights that decoding reads: those that `return` depends on, and that step with the
// output.
#include "elaborate/elaborator.h"
#include "ir/flow.h"

typedef struct {
  Elaborator *e;
  int axis;
  bool *wanted;  // by id
  Map softmaxes; // from an attention's Instance to its Nodes
} Finder;

static bool is_attention(const Instance *instance) {
  const Definition *definition = instance->closure->definition;
  return definition && definition->kind == DEFINITION_ATTENTION;
}

// One that a `fn` or `layer` takes belongs to the attention that called it.
static void sort_softmaxes(Finder *finder) {
  Arena *arena = finder->e->arena;
  EACH(softmax, finder->e->softmaxes) {
    const Instance *owner = softmax.instance;
    while (owner && !is_attention(owner)) owner = owner->caller ? owner->caller->instance : NULL;
    if (!owner || softmax.axis->axis == finder->axis) continue;
    void **list = map_place(arena, &finder->softmaxes, &owner, sizeof owner);
    if (!*list) *list = NEW(arena, Nodes, 0);
    PUSH(arena, *(Nodes *)*list, softmax.weights);
  }
}

static void offer(Finder *finder, Value value, const char *path) {
  if (value.kind != VALUE_TENSOR) return;
  Node *node = value.node;
  if (!finder->wanted[node->id] || !shape_is_single(node->shape) || node->axes.count != 2 ||
      !axes_hold(node->axes, finder->axis))
    return;
  finder->wanted[node->id] = false; // an attention may pass another's weights on as its own
  Graph *graph = finder->e->graph;
  graph->origin = node->origin;
  graph->path = node->path;
  PUSH(graph->arena, graph->exports,
       make_along(graph, finder->axis, NODE(OP_EXPORT, INPUTS(node), .index = graph->exports.count)));
  PUSH(graph->arena, finder->e->signature->alignments, path);
}

static void offer_attention(Finder *finder, const Instance *attention) {
  Arena *arena = finder->e->arena;
  const Slot *weights = map_find_name(&attention->names, "weights");
  if (weights && weights->equation && weights->kind == SLOT_FAMILY) {
    EACH(head, weights->members) offer(finder, head->value, place_path(arena, head->place));
  } else if (weights && weights->equation) {
    offer(finder, weights->value, place_path(arena, weights->place));
  } else {
    const Nodes *softmaxes = map_find(&finder->softmaxes, &attention, sizeof attention);
    if (softmaxes && softmaxes->count == 1)
      offer(finder, tensor_value(softmaxes->items[0]), softmaxes->items[0]->path);
  }
}

void export_alignments(Elaborator *e) {
  Finder finder = {e, output_port(e->signature)->axis, NEW_ARRAY(e->arena, bool, e->graph->nodes.count), {0}};
  if (finder.axis == NO_AXIS) return;
  finder.wanted[e->graph->results[SEQ_RESULT_OUTPUT]->id] = true;
  mark_upstream(e->graph, finder.wanted, NULL);
  sort_softmaxes(&finder);
  EACH(slot, e->slots)
    if (slot->instance && slot == slot->instance->result && is_attention(slot->instance))
      offer_attention(&finder, slot->instance);
}
