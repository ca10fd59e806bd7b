// Moves each RENAME down to the first operation on pairs.
//   before:  keys = W @ rename(x)
//   after:   keys = rename(W @ x)
// A memory is then only a view of values along the sequence itself. So the projected keys are what decoding,
// windows and streams keep, and each is computed once, when its position is reached.
#include "ir/rewrite.h"
#include "passes/passes.h"

static bool is_copy(const Signature *signature, int axis) {
  AxisKind kind = axis_in(signature, axis).kind;
  return kind == AXIS_COPY || kind == AXIS_BAND;
}

static bool is_view_along(const Node *node, int copy) {
  return node->op == OP_RENAME && node->to_axis == copy && node->axes.ragged_count == 1;
}

static Axes moved_axes(Axes axes, int from, int to) { return axes_with(axes_without(axes, from), to); }

// The same value along `original`, or NULL if it would take a RENAME to have that.
static Node *before_rename(Graph *graph, Node *node, int copy, int original) {
  if (!axes_hold(node->axes, copy)) return node;
  if (is_view_along(node, copy)) return node->axis == original ? node->inputs[0] : NULL;
  if (node->op != OP_POSITION) return NULL;
  return make_along(graph, original,
                    NODE(OP_POSITION, .shape = NUMBER_SHAPE, .axes = moved_axes(node->axes, copy, original)));
}

// NULL if the node must stay along the copy.
static Node *sink_below(Rewriter *rewriter, const Node *node, int copy) {
  Graph *graph = rewriter->to;
  int original = axis_in(graph->signature, copy).original;
  Node moved = *node;
  moved.axes = moved_axes(node->axes, copy, original);
  moved.inputs = NEW_ARRAY(graph->arena, Node *, node->input_count);
  for (int i = 0; i < node->input_count; i++)
    if (!(moved.inputs[i] = before_rename(graph, mapped_input(rewriter, node, i), copy, original)))
      return NULL;
  return make_rename(graph, make_along(graph, node->axis, moved), original, copy);
}

// A position costs nothing to work out for each pair, unless it is wanted in memory.
static Node *with_positions_stored(Rewriter *rewriter, const Node *node) {
  Graph *graph = rewriter->to;
  Node copy = *node;
  copy.inputs = NEW_ARRAY(graph->arena, Node *, node->input_count);
  for (int i = 0; i < node->input_count; i++) {
    Node *input = copy.inputs[i] = mapped_input(rewriter, node, i);
    if (input->op != OP_POSITION || !axis_is_band(graph->signature, input->axis)) continue;
    int original = axis_in(graph->signature, input->axis).original;
    copy.inputs[i] =
        make_rename(graph, before_rename(graph, input, input->axis, original), original, input->axis);
  }
  return make_along(graph, node->axis, copy);
}

static Node *sink(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  Graph *graph = rewriter->to;
  if (op_form(node->op) == FORM_FOREIGN && node->axes.ragged_count > 1)
    return with_positions_stored(rewriter, node);
  if (node->axes.ragged_count != 1 || !is_copy(graph->signature, node->axes.list[0])) return NULL;
  int copy = node->axes.list[0];
  if (is_view_along(node, copy)) {
    Node *viewed = mapped_input(rewriter, node, 0);
    Node *first = before_rename(graph, viewed, node->axis, axis_in(graph->signature, copy).original);
    return first ? make_rename(graph, first, axis_in(graph->signature, copy).original, copy) : NULL;
  }
  bool works_along = node->axis != NO_AXIS && !axis_is_fixed(node->axis) && node->op != OP_RANDOM;
  for (int i = 0; i < node->input_count; i++) works_along |= node->inputs[i]->axes.ragged_count > 1;
  return works_along || op_is_stored_copy(node->op) ? NULL : sink_below(rewriter, node, copy);
}

Graph *sink_renames(const Graph *graph) { return rewrite(graph, sink, NULL); }

static Node *widen(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  Graph *graph = rewriter->to;
  if (node->op != OP_SHOW && node->op != OP_EXPORT) return NULL;
  Node copy = *node, *value = mapped_input(rewriter, node, 0);
  for (int band; (band = find_band(graph->signature, value->axes)) != NO_AXIS;) {
    int whole = axis_in(graph->signature, band).band.whole;
    if (axes_hold(value->axes, whole)) break;
    value = make_rename(graph, value, band, whole);
  }
  copy.inputs = &value;
  return make_along(graph, node->axis, copy);
}

Graph *show_whole_bands(const Graph *graph) { return rewrite(graph, widen, NULL); }
