// Makes a model run one output position at a time.
//
// Whatever waits on the model's own choices comes to vary by hypothesis, not by example. That is all that
// reads `previous`, and, when the model chooses the output's length, all that lies along the output. Such a
// value keeps only its latest positions, so two ways of looking back to the very start are rewritten:
//   cumsum(x)    ->  total = delay(total) + x
//   first(x)     ->  x worked out for position 0 alone, where `previous` is known beforehand
// Elaboration has already refused whatever looks ahead.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

#include <math.h>

typedef struct {
  int axis;
  bool *waits;
  Node **at_start;
} Decoder;

static Axes by_hypothesis(Axes axes) {
  axes.kind = SEQ_SPACE_HYPOTHESES;
  return axes;
}

// At the start there is no axis left to step along, and its past is that one position too.
static bool is_gone(const Graph *graph, const Decoder *decoder, int axis) {
  if (axis == NO_AXIS) return false;
  Axis about = axis_in(graph->signature, axis);
  return axis == decoder->axis || (is_past(about) && about.band.query == decoder->axis);
}

static Axes axes_at_start(const Graph *graph, const Decoder *decoder, Axes axes) {
  for (int i = axes.ragged_count - 1; i >= 0; i--)
    if (is_gone(graph, decoder, axes.list[i])) axes = axes_without(axes, axes.list[i]);
  return axes;
}

// Without its query a band has every position, so what works along one is kept to those that the start sees.
static Node *within_first_band(Graph *graph, const Node *node, Node *value) {
  Node *ahead = make_constant(graph, axis_in(graph->signature, node->axis).band.ahead);
  return make_select(graph, make_binary(graph, OP_LESS_EQUAL, make_position(graph, node->axis), ahead), value,
                     make_constant(graph, node->op == OP_MAX_OVER ? -INFINITY : 0));
}

static Node *at_start(Rewriter *rewriter, Decoder *decoder, Node *node);

static Node *compute_at_start(Rewriter *rewriter, Decoder *decoder, Node *node) {
  Graph *graph = rewriter->to;
  Axes axes = axes_at_start(graph, decoder, node->axes);
  if (axes_equal(axes, node->axes) && !decoder->waits[node->id]) return rewriter->mapped[node->id];
  if (!decoder->waits[node->id] && axes_equal(axes, axes_without(node->axes, decoder->axis)))
    return make_along(graph, decoder->axis, NODE(OP_FIRST, INPUTS(rewriter->mapped[node->id])));
  if (enters_band(graph->signature, node) && is_gone(graph, decoder, node->to_axis)) {
    Node *value = at_start(rewriter, decoder, node->inputs[0]);
    return axes_hold(value->axes, node->axis) ? make_along(graph, node->axis, NODE(OP_FIRST, INPUTS(value)))
                                              : value;
  }
  if (node->op == OP_RENAME && node->axis == decoder->axis)
    return decoder->waits[node->id] ? at_start(rewriter, decoder, node->inputs[0])
                                    : rewriter->mapped[node->id];
  if (node->op == OP_PREVIOUS) return make_constant(graph, seq_first_previous(lead_port(graph->signature)));
  if (node->op == OP_SHIFT || node->op == OP_POSITION || node->op == OP_LAG) {
    if (is_gone(graph, decoder, node->axis)) return make_constant(graph, 0);
  } else if (is_gone(graph, decoder, node->axis)) {
    return at_start(rewriter, decoder, node->inputs[node->op == OP_DELAY]);
  }
  Node copy = *node;
  copy.axes = axes;
  copy.inputs = NEW_ARRAY(graph->arena, Node *, node->input_count);
  for (int i = 0; i < node->input_count; i++) copy.inputs[i] = at_start(rewriter, decoder, node->inputs[i]);
  if (node->input_count && is_bounded_in(graph->signature, node->inputs[0]->axes, node->axis))
    copy.inputs[0] = within_first_band(graph, node, copy.inputs[0]);
  return make_along(graph, node->op == OP_RANDOM ? decoder->axis : node->axis, copy);
}

static Node *at_start(Rewriter *rewriter, Decoder *decoder, Node *node) {
  if (!decoder->at_start[node->id])
    decoder->at_start[node->id] = make_spread(rewriter->to, compute_at_start(rewriter, decoder, node),
                                              node->shape, axes_at_start(rewriter->to, decoder, node->axes));
  return decoder->at_start[node->id];
}

static Node *step(Rewriter *rewriter, Node *node, void *context) {
  Decoder *decoder = context;
  Graph *graph = rewriter->to;
  bool looks_back = node->axis == decoder->axis && node->input_count && decoder->waits[node->inputs[0]->id];
  if (looks_back && node->op == OP_FIRST) return at_start(rewriter, decoder, node->inputs[0]);
  if (!decoder->waits[node->id]) return NULL;

  if (looks_back && node->op == OP_CUMSUM_OVER) {
    Node *term = mapped_input(rewriter, node, 0),
         *before = make_delay(graph, decoder->axis, 1, term->shape, term->axes, make_constant(graph, 0));
    return before->inputs[0] = add(graph, before, term);
  }
  Node *moved = arena_copy(graph->arena, node, sizeof *node);
  moved->axes = by_hypothesis(node->axes);
  return rewriter_copy(rewriter, moved);
}

Graph *decode_by_steps(const Graph *graph) {
  Decoder decoder = {lead_port(graph->signature)->axis, find_waiting(graph),
                     NEW_ARRAY(graph->arena, Node *, graph->nodes.count)};
  return rewrite(graph, step, &decoder);
}
