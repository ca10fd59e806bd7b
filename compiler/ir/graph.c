#include "ir/graph.h"

Graph *graph_new(Arena *arena, const Signature *signature, bool simplifies) {
  return NEW(arena, Graph, .arena = arena, .signature = signature, .simplifies = simplifies);
}

int add_axis(Arena *arena, Signature *signature, Axis axis) {
  PUSH(arena, signature->axes, axis);
  int index = signature->axes.count - 1;
  if (axis.kind == AXIS_FIXED) return index | FIXED_AXIS_BIT;
  int parent = axis.kind == AXIS_PORT ? NO_AXIS : parent_of_axis(axis.original);
  return parent == NO_AXIS ? index : nested_axis(parent, index);
}

int64_t count_fixed_points(const Signature *signature, Axes axes) {
  int64_t points = 1;
  for (int i = axes.ragged_count; i < axes.count; i++) points *= axis_in(signature, axes.list[i]).length;
  return points;
}

Axes work_axes(const Node *node) {
  Axes work = node->axes;
  for (int i = 0; works_at_inputs(node) && i < node->input_count; i++)
    work = axes_union(work, node->inputs[i]->axes);
  return work;
}

int find_band(const Signature *signature, Axes axes) {
  for (int i = 0; i < axes.ragged_count; i++)
    if (is_bounded_in(signature, axes, axes.list[i])) return axes.list[i];
  return NO_AXIS;
}

bool fits_layer_tensor(const Signature *signature, Axes axes) {
  return axes.ragged_count < 2 || (axes.ragged_count == 2 && axis_in(signature, axes.list[0]).sequence !=
                                                                 axis_in(signature, axes.list[1]).sequence);
}

bool enters_band(const Signature *signature, const Node *node) {
  return node->op == OP_RENAME && node->axis != NO_AXIS && axis_is_band(signature, node->to_axis) &&
         node->axes.ragged_count == 1;
}

typedef struct {
  Arena *arena;
  bool *seen;
  Nodes sorted, roots;
} Sorter;

static void visit(Sorter *sorter, Node *node) {
  if (sorter->seen[node->id]) return;
  sorter->seen[node->id] = true;
  if (node->op == OP_DELAY) PUSH(sorter->arena, sorter->roots, node->inputs[0]);
  for (int i = node->op == OP_DELAY; i < node->input_count; i++) visit(sorter, node->inputs[i]);
  PUSH(sorter->arena, sorter->sorted, node);
}

void graph_finish(Graph *graph) {
  Sorter sorter = {.arena = graph->arena, .seen = NEW_ARRAY(graph->arena, bool, graph->nodes.count)};
  Nodes losses = losses_of(graph);
  EACH(loss, losses)
    if (loss) PUSH(graph->arena, sorter.roots, loss);
  EACH(result, graph->results)
    if (result) PUSH(graph->arena, sorter.roots, result);
  EACH(root, sorter.roots) visit(&sorter, root);
  sorter.roots = (Nodes){0};
  EACH(gradient, graph->gradients) PUSH(graph->arena, sorter.roots, gradient);
  EACH(export, graph->exports) PUSH(graph->arena, sorter.roots, export);
  EACH(shown, graph->shown) PUSH(graph->arena, sorter.roots, shown);
  EACH(root, sorter.roots) visit(&sorter, root);

  graph->nodes = sorter.sorted;
  graph->shared = (Map){0};
  EACH(node, graph->nodes) node->id = node_index;
}

static Size copy_size(Arena *arena, Size size) { return size_plus(arena, fixed_size(0), 1, size); }

static Nodes copies_of(const Graph *copy, Nodes originals) {
  Nodes copies = {0};
  EACH(node, originals) PUSH(copy->arena, copies, node ? copy->nodes.items[node->id] : NULL);
  return copies;
}

Graph *graph_copy(Arena *arena, const Graph *graph) {
  Graph *copy = graph_new(arena, graph->signature, graph->simplifies);
  EACH(node, graph->nodes) PUSH(arena, copy->nodes, arena_copy(arena, node, sizeof *node));
  EACH(node, copy->nodes) {
    node->inputs = arena_copy(arena, node->inputs, (size_t)node->input_count * sizeof(Node *));
    for (int i = 0; i < node->input_count; i++) node->inputs[i] = copy->nodes.items[node->inputs[i]->id];
    for (int i = 0; i < 2; i++) {
      node->shape.sizes[i] = copy_size(arena, node->shape.sizes[i]);
      node->offset[i] = copy_size(arena, node->offset[i]);
    }
  }
  copy->results = copies_of(copy, graph->results);
  EACH(region, graph->regions) PUSH(arena, copy->regions, region);
  copy->gradients = copies_of(copy, graph->gradients);
  copy->exports = copies_of(copy, graph->exports);
  copy->shown = copies_of(copy, graph->shown);
  return copy;
}
