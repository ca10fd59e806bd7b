// Makes a model run on one window of the output's axis, as if the windows before it had just been run.
// A window holds whole frames, so their axes are cut with it, and carry on in the same ways.
//
// What needs one value from before gets it as a CARRIED one, which is zeros in the first window, and leaves
// the same for the next as an EXPORT:
//   position     the positions so far
//   a state      its last next value
//   cumsum(x)    the total so far
//   first(x)     itself
// `shift`, `past` and `frames` that overlap read a HISTORY, to which the runtime gives rows for the positions
// before the window. No gradient passes to either. Only the loss may look ahead. What it makes of that covers
// one window, and starts afresh in each.
#include "ir/windows.h"
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

typedef struct {
  Node **counts;  // by sequence: its positions so far, or NULL
  bool *is_local; // by id: depends on a look ahead
  Nodes carried;  // in the new graph: each a CARRIED or the reader of a HISTORY,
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
  return list_carried(
      carrier, graph,
      make(graph, NODE(OP_CARRIED, .export = carrier->carried.count, .shape = shape, .axes = axes)));
}

static void leave(Carrier *carrier, const Node *carried, Node *value) {
  carrier->left.items[carried->export] = value;
}

static Node *last_of(Graph *graph, int axis, Node *value) {
  return make_along(graph, axis, NODE(OP_LAST, INPUTS(value)));
}

// Frames have a count of their own, which a float holds exactly for longer than the output's.
static Node *positions_so_far(Carrier *carrier, Graph *graph, int axis) {
  Axis about = axis_in(graph->signature, axis);
  if (about.kind == AXIS_COPY || about.kind == AXIS_BAND)
    return positions_so_far(carrier, graph, about.original);
  Node **count = &carrier->counts[about.sequence];
  if (*count) return *count;
  *count = carry(carrier, graph, NUMBER_SHAPE, EXAMPLE_AXES);
  leave(carrier, *count, add(graph, *count, make_length(graph, axis)));
  return *count;
}

// The runtime knows where a window starts from the first thing that is carried, which must be this.
static Node *window_start(Carrier *carrier, Graph *graph) {
  return positions_so_far(carrier, graph, lead_port(graph->signature)->axis);
}

static Node *read_history(Graph *graph, const Node *reader, Node *value) {
  Node copy = *reader, *history = make_unary(graph, OP_HISTORY, value);
  copy.inputs = &history;
  return make_along(graph, reader->axis, copy);
}

static Node *carry_into(Carrier *carrier, Graph *graph, Node *copy) {
  Node *so_far = window_start(carrier, graph);
  if (copy->op == OP_POSITION) return add(graph, copy, positions_so_far(carrier, graph, copy->axis));
  if (copy->op == OP_SHIFT || copy->op == OP_FRAMES)
    return list_carried(carrier, graph, read_history(graph, copy, copy->inputs[0]));
  Node *carried = carry(carrier, graph, copy->shape, axes_without(copy->axes, copy->axis));
  if (copy->op == OP_DELAY) {
    copy->inputs[1] = make_select(graph, so_far, carried, copy->inputs[1]);
    carrier->states.items[carried->export] = copy;
    return copy;
  }
  bool is_first = copy->op == OP_FIRST;
  Node *value = is_first ? make_select(graph, so_far, carried, copy) : add(graph, copy, carried);
  leave(carrier, carried, is_first ? value : last_of(graph, copy->axis, value));
  return value;
}

// Of a node that does not look ahead. A `past` is left for carry_pasts.
static bool looks_back(const Signature *signature, const Node *node) {
  if (node->op == OP_POSITION) return has_windowed_positions(signature, node->axis);
  if (!is_windowed(signature, node->axis) || node->op == OP_RENAME) return false;
  return op_info(node->op)->payload != PAYLOAD_FRAMING || frames_reach_back(node);
}

Graph *carry_across_windows(const Graph *from) {
  Carrier carrier = {.counts = NEW_ARRAY(from->arena, Node *, count_sequences(from->signature)),
                     .is_local = NEW_ARRAY(from->arena, bool, from->nodes.count)};
  EACH(node, from->nodes) carrier.is_local[node->id] = looks_past_window(from->signature, node);
  mark_downstream(from, carrier.is_local, NULL);

  Rewriter rewriter = rewriter_new(from, true);
  EACH(node, from->nodes) {
    rewriter_visit(&rewriter, node);
    Node *copy = rewriter_copy(&rewriter, node);
    // The runtime tells a band where the window starts.
    if (axis_is_band(from->signature, node->axis)) window_start(&carrier, rewriter.to);
    bool carries = copy->op == node->op && !carrier.is_local[node->id] && looks_back(from->signature, node);
    rewriter.mapped[node->id] = carries ? carry_into(&carrier, rewriter.to, copy) : copy;
  }
  Graph *graph = rewriter_close(&rewriter);
  EACH(carried, carrier.carried) {
    const Node *state = carrier.states.items[carried_index];
    if (is_history_export(carried)) {
      PUSH(graph->arena, graph->exports, carried);
      continue;
    }
    rewriter_visit(&rewriter, carried);
    Node *left = state ? last_of(graph, state->axis, state->inputs[0]) : carrier.left.items[carried_index];
    PUSH(graph->arena, graph->exports, make(graph, NODE(OP_EXPORT, INPUTS(left), .export = carried_index)));
  }
  graph_finish(graph);
  return graph;
}

static Node *keep_past(Rewriter *rewriter, Node *node, void *context) {
  Graph *graph = rewriter->to;
  if (!enters_band(graph->signature, node) || !is_windowed(graph->signature, node->axis)) return NULL;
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
