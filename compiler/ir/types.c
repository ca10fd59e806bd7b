// Each operation's shape and axes, and the check that a graph keeps to them.
#include "ir/graph.h"

static Shape shape_given(Arena *arena, const Node *node) {
  (void)arena;
  return node->shape;
}

static Shape shape_number(Arena *arena, const Node *node) {
  (void)arena, (void)node;
  return NUMBER_SHAPE;
}

static Shape shape_first(Arena *arena, const Node *node) { return shape_given(arena, node->inputs[0]); }

static Shape shape_elementwise(Arena *arena, const Node *node) {
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i]->shape.rank) return node->inputs[i]->shape;
  return shape_number(arena, node);
}

static Shape shape_row(Arena *arena, const Node *node) {
  return vector_shape(shape_first(arena, node).sizes[1]);
}

static Shape shape_across(Arena *arena, const Node *node) {
  return vector_shape(shape_first(arena, node).sizes[node->dimension]);
}

static Shape shape_concat(Arena *arena, const Node *node) {
  Size total = fixed_size(0);
  for (int i = 0; i < node->input_count; i++)
    total = size_plus(arena, total, 1, shape_length(arena, node->inputs[i]->shape));
  return vector_shape(total);
}

static Shape shape_matmul(Arena *arena, const Node *node) {
  Shape left = shape_first(arena, node), right = node->inputs[1]->shape;
  if (left.rank == 1) return vector_shape(right.sizes[1]);
  return right.rank == 1 ? vector_shape(left.sizes[0]) : matrix_shape(left.sizes[0], right.sizes[1]);
}

static Shape shape_outer(Arena *arena, const Node *node) {
  return matrix_shape(shape_first(arena, node).sizes[0], node->inputs[1]->shape.sizes[0]);
}

static Shape shape_transpose(Arena *arena, const Node *node) {
  Shape shape = shape_first(arena, node);
  return matrix_shape(shape.sizes[1], shape.sizes[0]);
}

static Axes axes_given(const Node *node) { return node->axes; }

static Axes axes_joined(const Node *node) {
  Axes axes = SINGLE_AXES;
  for (int i = 0; i < node->input_count; i++) axes = axes_union(axes, node->inputs[i]->axes);
  return axes;
}

static Axes axes_dropped(const Node *node) { return axes_reduced(node->inputs[0]->axes, node->axis); }

static Axes axes_summed(const Node *node) { return axes_without(axes_joined(node), node->axis); }

static Axes axes_renamed(const Node *node) {
  return node->axis == NO_AXIS ? node->inputs[0]->axes : axes_with(axes_dropped(node), node->to_axis);
}

static Axes axes_framed(const Node *node) {
  return axes_with(axes_renamed(node), strip_axis(framing_of(node).size));
}

static Axes axes_overlapped(const Node *node) {
  int count = count_overlaps(framing_of(node));
  return count > 1 ? axes_with(axes_renamed(node), strip_axis(count)) : axes_renamed(node);
}

static Axes axes_added(const Node *node) { return axes_with(node->inputs[0]->axes, node->axis); }

#define AS_SHAPE_RULE(id, name, inputs, form, reads, sees, payload, shape, ...) shape_##shape,
#define AS_AXES_RULE(id, name, inputs, form, reads, sees, payload, shape, axes, ...) axes_##axes,

Shape derive_shape(Arena *arena, const Node *node) {
  static Shape (*const rules[])(Arena *, const Node *) = {STRUCTURAL_OPS(AS_SHAPE_RULE)};
  return (op_is_arithmetic(node->op) ? shape_elementwise : rules[node->op])(arena, node);
}

Axes derive_axes(const Node *node) {
  static Axes (*const rules[])(const Node *) = {STRUCTURAL_OPS(AS_AXES_RULE)};
  return (op_is_arithmetic(node->op) ? axes_joined : rules[node->op])(node);
}

// Whether the whole is a run for each position of the axis, and does not itself vary along that.
static bool is_cut_into(const Graph *graph, const Node *whole, const Node *run, int axis) {
  Size runs = size_plus(graph->arena, fixed_size(0), axis_in(graph->signature, axis).length,
                        shape_length(graph->arena, run->shape));
  return axis_is_fixed(axis) && axes_hold(run->axes, axis) && !axes_hold(whole->axes, axis) &&
         size_equal(runs, shape_length(graph->arena, whole->shape));
}

static bool inputs_fit(const Graph *graph, const Node *node) {
  Node *const *in = node->inputs;
  Op op = node->op;
  for (int i = 0; op_is_elementwise(op) && i < node->input_count; i++)
    if ((in[i]->shape.rank && !shape_equal(in[i]->shape, node->shape)) ||
        !axes_within(in[i]->axes, node->axes))
      return false;
  if (op == OP_MATMUL || op == OP_PRODUCT)
    return size_equal(in[0]->shape.sizes[in[0]->shape.rank - 1], in[1]->shape.sizes[0]);
  if (op == OP_DELAY)
    return shape_equal(in[0]->shape, node->shape) && axes_equal(in[0]->axes, node->axes) &&
           axes_hold(ragged_axes(node->axes), node->axis) &&
           axes_within(in[1]->axes, is_resumed(node) ? node->axes : axes_reduced(node->axes, node->axis));
  if (op == OP_BROADCAST) return shape_equal(in[0]->shape, vector_shape(node->shape.sizes[node->dimension]));
  if (op == OP_SPLIT) return is_cut_into(graph, in[0], node, node->axis);
  if (op == OP_JOIN) return is_cut_into(graph, node, in[0], node->axis);
  if (op == OP_DOTS) return shape_equal(in[0]->shape, in[1]->shape) && node->axes.ragged_count == 2;
  if (op == OP_WEIGHTED_SUM)
    return !in[0]->shape.rank && in[0]->axes.ragged_count == 2 && in[1]->axes.ragged_count == 1 &&
           axes_hold(in[1]->axes, node->axis);
  if (op == OP_OUTER_SUM) return same_rows(in[0]->axes, in[1]->axes);
  if (op == OP_BLOCK || op == OP_GRADIENT) return in[0]->axes.kind == SEQ_SPACE_SINGLE;
  if (op_form(op) == FORM_ACCUMULATED) return axes_within(node->axes, in[0]->axes);
  bool moves = node->axis != NO_AXIS && (op_form(op) == FORM_VIEW || op == OP_CUMSUM_OVER);
  return !moves || axes_hold(in[0]->axes, node->axis);
}

static const char *find_flaw(const Graph *graph, const Node *node) {
  int wanted = op_info(node->op)->input_count;
  if (wanted != ANY_COUNT && node->input_count != wanted) return "has the wrong number of inputs";
  for (int i = 0; i < node->input_count; i++) {
    const Node *input = node->inputs[i];
    if (!input || input->id >= graph->nodes.count || graph->nodes.items[input->id] != input)
      return "has an input from outside the graph";
    if (input->id >= node->id && (node->op != OP_DELAY || i > 0)) return "is in a cycle with no delay";
  }
  if (!shape_equal(node->shape, derive_shape(graph->arena, node))) return "has the wrong shape";
  if (!axes_equal(node->axes, derive_axes(node))) return "has the wrong axes";
  return inputs_fit(graph, node) ? NULL : "has inputs that do not fit it";
}

const char *graph_verify(const Graph *graph) {
  EACH(node, graph->nodes) {
    const char *flaw = find_flaw(graph, node);
    if (flaw)
      return arena_format(graph->arena, "%%%d (%s, in %s) %s", node->id, op_name(node->op),
                          node->path ? node->path : "no equation", flaw);
  }
  return NULL;
}
