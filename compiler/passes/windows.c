// Makes a model run on one window of the output's axis, as if the windows before it had just been run.
//
// What needs one value from before gets it as a CARRIED one, which is zeros in the first window, and leaves
// the same for the next as an EXPORT:
//   position     the positions so far
//   a state      its last next value
//   cumsum(x)    the total so far
//   first(x)     itself
// `shift` and `past` read a HISTORY, to which the runtime gives rows for the positions before the window. No
// gradient passes to either. Only the loss may look ahead. What it makes of that covers one window, and
// starts afresh in each.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

typedef struct {
  int axis;
  bool *is_local; // by id: depends on a look ahead
  Nodes carried;  // in the new graph: each a CARRIED or a `shift`,
  Nodes left;     // and what each is in the next window. NULL for a state, until the cycles are closed
  Nodes states;   // for each, the DELAY that it starts, or NULL
} Carrier;

static Node *list_carried(Carrier *carrier, Graph *graph, Node *carried) {
  PUSH(graph->arena, carrier->carried, carried);
  PUSH(graph->arena, carrier->left, NULL);
  PUSH(graph->arena, carrier->states, NULL);
  return carried;
}

static Node *carry(Carrier *carrier, Graph *graph, Shape shape, Axes axes) {
  return list_carried(carrier, graph,
                      make(graph, NODE(OP_CARRIED, .export = carrier->carried.count, .shape = shape,
                                       .axes = axes_without(axes, carrier->axis))));
}

static void leave(Carrier *carrier, const Node *carried, Node *value) {
  carrier->left.items[carried->export] = value;
}

static Node *last_of(const Carrier *carrier, Graph *graph, Node *value) {
  return make_along(graph, carrier->axis, NODE(OP_LAST, INPUTS(value)));
}

static Node *positions_so_far(Carrier *carrier, Graph *graph) {
  if (carrier->carried.count) return carrier->carried.items[0];
  Node *count = carry(carrier, graph, NUMBER_SHAPE, EXAMPLE_AXES);
  leave(carrier, count, add(graph, count, make_length(graph, carrier->axis)));
  return count;
}

static Node *read_history(Graph *graph, const Node *reader, Node *value) {
  Node copy = *reader, *history = make_unary(graph, OP_HISTORY, value);
  copy.inputs = &history;
  return make_along(graph, reader->axis, copy);
}

static Node *carry_into(Carrier *carrier, Graph *graph, Node *copy) {
  Node *so_far = positions_so_far(carrier, graph);
  if (copy->op == OP_POSITION) return add(graph, copy, so_far);
  if (copy->op == OP_SHIFT) return list_carried(carrier, graph, read_history(graph, copy, copy->inputs[0]));
  Node *carried = carry(carrier, graph, copy->shape, copy->axes);
  if (copy->op == OP_DELAY) {
    copy->inputs[1] = make_select(graph, so_far, carried, copy->inputs[1]);
    carrier->states.items[carried->export] = copy;
    return copy;
  }
  bool is_first = copy->op == OP_FIRST;
  Node *value = is_first ? make_select(graph, so_far, carried, copy) : add(graph, copy, carried);
  leave(carrier, carried, is_first ? value : last_of(carrier, graph, value));
  return value;
}

Graph *carry_across_windows(const Graph *from) {
  Carrier carrier = {.axis = output_port(from->signature)->axis,
                     .is_local = NEW_ARRAY(from->arena, bool, from->nodes.count)};
  EACH(node, from->nodes) carrier.is_local[node->id] = looks_ahead_of_output(from, node);
  mark_downstream(from, carrier.is_local, NULL);

  Rewriter rewriter = rewriter_new(from, true);
  EACH(node, from->nodes) {
    rewriter_visit(&rewriter, node);
    Node *copy = rewriter_copy(&rewriter, node);
    // The runtime tells a band where the window starts, which it knows from the first thing that is carried.
    if (axis_is_band(from->signature, node->axis)) positions_so_far(&carrier, rewriter.to);
    int axis = node->op == OP_POSITION ? axis_in(from->signature, node->axis).port : node->axis;
    bool looks_back =
        axis == carrier.axis && copy->op == node->op && node->op != OP_RENAME && !carrier.is_local[node->id];
    rewriter.mapped[node->id] = looks_back ? carry_into(&carrier, rewriter.to, copy) : copy;
  }
  Graph *graph = rewriter_close(&rewriter);
  EACH(carried, carrier.carried) {
    const Node *state = carrier.states.items[carried_index];
    if (carried->op == OP_SHIFT) {
      PUSH(graph->arena, graph->exports, carried);
      continue;
    }
    rewriter_visit(&rewriter, carried);
    Node *left = state ? last_of(&carrier, graph, state->inputs[0]) : carrier.left.items[carried_index];
    PUSH(graph->arena, graph->exports, make(graph, NODE(OP_EXPORT, INPUTS(left), .export = carried_index)));
  }
  graph_finish(graph);
  return graph;
}

static Node *keep_past(Rewriter *rewriter, Node *node, void *context) {
  Graph *graph = rewriter->to;
  if (!enters_band(graph->signature, node) || node->axis != output_port(graph->signature)->axis) return NULL;
  Axis band = axis_in(graph->signature, node->to_axis);
  if (!is_past(band) || !band.band.behind) return NULL;
  Node *view = read_history(graph, node, mapped_input(rewriter, node, 0));
  PUSH(graph->arena, *(Nodes *)context, view);
  return view;
}

Graph *carry_pasts(const Graph *graph) {
  Nodes views = {0};
  Graph *carrying = rewrite(graph, keep_past, &views);
  EACH(view, views) PUSH(carrying->arena, carrying->exports, view);
  return carrying;
}
