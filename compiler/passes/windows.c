// Makes a model run on one window of the output's axis, as if the windows before it had just been run.
//
// Each way of looking back gets what it needs of the past as a CARRIED value, which is zeros in the first
// window, and leaves the same for the next as an EXPORT. No gradient passes through either.
//   position     the positions so far
//   a state      its last next value
//   cumsum(x)    the total so far
//   first(x)     itself
//   shift(x, k)  the last k values, as the rows of a ring
// Only the loss may look ahead. What it makes of that covers one window, and starts afresh in each.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

typedef struct {
  int axis;
  bool *is_local; // by id: depends on a look ahead
  Nodes carried;  // in the new graph,
  Nodes left;     // and what each is in the next window. NULL for a state, until the cycles are closed
  Nodes states;   // for each, the DELAY that it starts, or NULL
} Carrier;

static Node *carry(Carrier *carrier, Graph *graph, Shape shape, Axes axes) {
  Node *carried = make(graph, NODE(OP_CARRIED, .export = carrier->carried.count, .shape = shape,
                                   .axes = axes_without(axes, carrier->axis)));
  PUSH(graph->arena, carrier->carried, carried);
  PUSH(graph->arena, carrier->left, NULL);
  PUSH(graph->arena, carrier->states, NULL);
  return carried;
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

// Position p of the whole sequence has row p % k of the ring, so a window writes only the rows that it
// changes.
static Node *shift_through_ring(Carrier *carrier, Graph *graph, Node *shifted) {
  Node *x = shifted->inputs[0], *k = make_constant(graph, shifted->distance), *zero = make_constant(graph, 0);
  Shape flat = vector_shape(shape_length(graph->arena, x->shape));
  Node *ring = carry(carrier, graph, matrix_shape(fixed_size(shifted->distance), flat.sizes[0]), x->axes);
  // Counted apart from the positions so far, which a float holds exactly only up to 2^24.
  Node *turn = carry(carrier, graph, NUMBER_SHAPE, EXAMPLE_AXES), *length = make_length(graph, carrier->axis);
  leave(carrier, turn, make_binary(graph, OP_REMAINDER, add(graph, turn, length), k));

  Node *position = make_position(graph, carrier->axis);
  Node *row = make_binary(graph, OP_REMAINDER, add(graph, turn, position), k);
  Node *is_recent = make_binary(graph, OP_LESS_EQUAL, length, add(graph, position, k));
  Node *recent = make_select(graph, is_recent, make_slice(graph, x, fixed_size(0), flat), zero);
  Node *written =
      make(graph, NODE(OP_ROW_SUM, INPUTS(recent, row), .shape = ring->shape, .axes = ring->axes));
  Node *is_written = make(graph, NODE(OP_ROW_SUM, INPUTS(make_spread(graph, is_recent, flat, x->axes), row),
                                      .shape = ring->shape, .axes = ring->axes));
  leave(carrier, ring, make_select(graph, is_written, written, ring));

  Node *earlier = make_slice(graph, make_binary(graph, OP_ROW, ring, row), fixed_size(0), x->shape);
  return make_select(graph, make_binary(graph, OP_LESS, position, k), earlier, shifted);
}

static Node *carry_into(Carrier *carrier, Graph *graph, Node *copy) {
  Node *so_far = positions_so_far(carrier, graph);
  if (copy->op == OP_POSITION) return add(graph, copy, so_far);
  if (copy->op == OP_SHIFT) return shift_through_ring(carrier, graph, copy);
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
    bool looks_back = node->axis == carrier.axis && copy->op == node->op && !carrier.is_local[node->id];
    rewriter.mapped[node->id] = looks_back ? carry_into(&carrier, rewriter.to, copy) : copy;
  }
  Graph *graph = rewriter_close(&rewriter);
  EACH(carried, carrier.carried) {
    const Node *state = carrier.states.items[carried_index];
    rewriter_visit(&rewriter, carried);
    Node *left = state ? last_of(&carrier, graph, state->inputs[0]) : carrier.left.items[carried_index];
    PUSH(graph->arena, graph->exports, make(graph, NODE(OP_EXPORT, INPUTS(left), .export = carried_index)));
  }
  graph_finish(graph);
  return graph;
}
