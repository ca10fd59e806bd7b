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

typedef struct {
  int axis;
  bool *waits;
  Node **at_start;
} Decoder;

static Axes by_hypothesis(Axes axes) {
  axes.kind = SEQ_SPACE_HYPOTHESES;
  return axes;
}

static Node *at_start(Rewriter *rewriter, Decoder *decoder, Node *node);

static Node *compute_at_start(Rewriter *rewriter, Decoder *decoder, Node *node) {
  Graph *graph = rewriter->to;
  if (!decoder->waits[node->id]) {
    Node *whole = rewriter->mapped[node->id];
    return axes_hold(node->axes, decoder->axis)
               ? make_along(graph, decoder->axis, NODE(OP_FIRST, INPUTS(whole)))
               : whole;
  }
  if (node->op == OP_PREVIOUS) return make_constant(graph, seq_first_previous(output_port(graph->signature)));
  if (node->axis == decoder->axis) {
    if (node->op == OP_DELAY) return at_start(rewriter, decoder, node->inputs[1]);
    if (node->op == OP_CUMSUM_OVER) return at_start(rewriter, decoder, node->inputs[0]);
    return make_constant(graph, 0); // a shift or the position
  }
  Node copy = *node;
  copy.axes = axes_without(node->axes, decoder->axis);
  copy.inputs = NEW_ARRAY(graph->arena, Node *, node->input_count);
  for (int i = 0; i < node->input_count; i++) copy.inputs[i] = at_start(rewriter, decoder, node->inputs[i]);
  return make_along(graph, node->op == OP_RANDOM ? decoder->axis : node->axis, copy);
}

static Node *at_start(Rewriter *rewriter, Decoder *decoder, Node *node) {
  if (!decoder->at_start[node->id])
    decoder->at_start[node->id] = make_spread(rewriter->to, compute_at_start(rewriter, decoder, node),
                                              node->shape, axes_without(node->axes, decoder->axis));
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
  Decoder decoder = {output_port(graph->signature)->axis, find_waiting(graph),
                     NEW_ARRAY(graph->arena, Node *, graph->nodes.count)};
  return rewrite(graph, step, &decoder);
}
