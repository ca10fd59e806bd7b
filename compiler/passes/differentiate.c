// Reverse-mode differentiation of the loss, as more nodes in the same graph. The backward pass is then
// scheduled, fused and vectorised like everything else.
//
// The gradient of a state is a state that runs the other way: what reaches h at one position reaches h' at
// the position before.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/derivatives.h"
#include "passes/passes.h"

#include <math.h>
#include <stdlib.h>

typedef LIST(Share) Shares;

// Arrays are by the id of a node of the forward graph.
typedef struct {
  Graph *graph;
  int forward_count;
  const bool *learns; // depends on a weight
  const int *loops;   // instead, where no gradient is to leave the component that it is in
  bool *guarded;
  Shares *shares;
  Node **carries; // for a delay, its mirror
} Tape;

// The side of an `if` that is not taken may be NaN, and 0 * NaN must not reach the weights. Only what feeds
// an `if`, and may not be finite, pays for the guard.
static bool *find_guarded(const Graph *graph) {
  bool *chosen = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  bool *wild = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(node, graph->nodes) {
    Op op = node->op;
    if (op == OP_SELECT && node->index) chosen[node->inputs[1]->id] = chosen[node->inputs[2]->id] = true;
    wild[node->id] = op == OP_DIVIDE || op == OP_REMAINDER || op == OP_POWER || op == OP_SQRT ||
                     op == OP_EXP || op == OP_LOG || op == OP_FOREIGN ||
                     (op == OP_CONSTANT && !isfinite(node->number));
  }
  mark_upstream(graph, chosen, passes_gradient);
  mark_downstream(graph, wild, NULL);
  EACH(node, graph->nodes) chosen[node->id] &= wild[node->id];
  return chosen;
}

// Sums away whatever the receiver was spread over.
static void give(Tape *tape, const Node *receiver, Share share) {
  Graph *graph = tape->graph;
  if (!share.is_part && receiver->shape.rank == 0 && share.value->shape.rank > 0)
    share.value = make_unary(graph, OP_SUM, share.value);
  if (!axes_equal(share.value->axes, receiver->axes))
    share.value = make(graph, NODE(OP_SUM_OVER, INPUTS(share.value), .axes = receiver->axes));
  if (share.is_part && shape_same_length(graph->arena, share.value->shape, receiver->shape))
    share = (Share){.value = make_slice(graph, share.value, share.offset, receiver->shape)};
  PUSH(graph->arena, tape->shares[receiver->id], share);
}

static Node *accumulate(Graph *graph, Node *sum, Node *term) { return sum ? add(graph, sum, term) : term; }

static void pad(Graph *graph, Nodes *pieces, Size length) {
  if (!size_is(length, 0))
    PUSH(graph->arena, *pieces,
         make_spread(graph, make_constant(graph, 0), vector_shape(length), SINGLE_AXES));
}

static int compare_offsets(const void *left, const void *right) {
  const Share *a = left, *b = right;
  if (a->offset.fixed != b->offset.fixed) return a->offset.fixed < b->offset.fixed ? -1 : 1;
  return a->value->id - b->value->id;
}

// Parts that do not overlap, in order.
typedef struct {
  Shares parts;
  Size end;
} Layer;

typedef LIST(Layer) Layers;

// Trying every layer for every part would take long where thousands overlap.
enum { MOST_LAYERS_TRIED = 256 };

static Layers sort_into_layers(Arena *arena, Shares parts) {
  Layers layers = {0};
  if (parts.count) qsort(parts.items, (size_t)parts.count, sizeof(Share), compare_offsets);
  EACH(part, parts) {
    int at = layers.count > MOST_LAYERS_TRIED ? layers.count - MOST_LAYERS_TRIED : 0;
    for (; at < layers.count; at++) {
      Size end = layers.items[at].end;
      if (end.fixed <= part.offset.fixed && size_equal((Size){0, end.terms}, (Size){0, part.offset.terms}))
        break;
    }
    if (at == layers.count) PUSH(arena, layers, (Layer){0});
    PUSH(arena, layers.items[at].parts, part);
    layers.items[at].end = size_plus(arena, part.offset, 1, shape_length(arena, part.value->shape));
  }
  return layers;
}

// Lays them side by side, with zeros between.
static Node *join_parts(Graph *graph, const Node *whole, Shares parts) {
  Arena *arena = graph->arena;
  Nodes pieces = {0};
  Size end = fixed_size(0);
  EACH(part, parts) {
    pad(graph, &pieces, size_plus(arena, part.offset, -1, end));
    PUSH(arena, pieces, part.value);
    end = size_plus(arena, part.offset, 1, shape_length(arena, part.value->shape));
  }
  pad(graph, &pieces, size_plus(arena, shape_length(arena, whole->shape), -1, end));
  return make_slice(graph, make_concat(graph, pieces), fixed_size(0), whole->shape);
}

// The terms whose sum is the node's gradient.
static Nodes gather_terms(Tape *tape, const Node *node) {
  Arena *arena = tape->graph->arena;
  Nodes terms = {0};
  Shares parts = {0};
  EACH(share, tape->shares[node->id]) {
    if (share.is_part)
      PUSH(arena, parts, share);
    else
      PUSH(arena, terms, share.value);
  }
  Layers layers = sort_into_layers(arena, parts);
  EACH(layer, layers) PUSH(arena, terms, join_parts(tape->graph, node, layer.parts));
  return terms;
}

// C code always adds to the gradients of its weights, so those must be there.
static bool wants_share(const Tape *tape, const Node *node, const Node *input) {
  if (tape->learns) return tape->learns[input->id];
  return tape->loops[input->id] == tape->loops[node->id] ||
         (node->op == OP_FOREIGN && input->op == OP_WEIGHT);
}

static void pass_back(Tape *tape, Node *node) {
  Graph *graph = tape->graph;
  Nodes terms = gather_terms(tape, node);
  Node *gradient = NULL;
  EACH(term, terms) {
    if (node->op != OP_WEIGHT)
      gradient = accumulate(graph, gradient, term);
    else
      PUSH(graph->arena, graph->gradients,
           make(graph, NODE(OP_GRADIENT, INPUTS(term), .index = node->index)));
  }
  if (tape->carries[node->id])
    tape->carries[node->id]->inputs[0] =
        gradient ? gradient : make_spread(graph, make_constant(graph, 0), node->shape, node->axes);
  if (!gradient) return;

  Backward backward = {graph, node, gradient, tape->guarded[node->id]};
  for (int i = node->op == OP_DELAY; i < node->input_count; i++)
    if (wants_share(tape, node, node->inputs[i]) && passes_gradient(graph, node, i))
      give(tape, share_receiver(node, i), derive_share(&backward, i));
}

static void visit_backward(Graph *graph, const Node *node) {
  graph->origin = node->origin;
  graph->path = node->path;
  graph->is_backward = true;
}

// On a copy of the graph.
static Tape start_tape(const Graph *from) {
  Rewriter rewriter = rewriter_new(from, from->simplifies);
  EACH(node, from->nodes) {
    rewriter_visit(&rewriter, node);
    rewriter.mapped[node->id] = rewriter_copy(&rewriter, node);
  }
  Graph *graph = rewriter_close(&rewriter);
  int count = graph->nodes.count;
  return (Tape){graph, count, .guarded = find_guarded(graph),
                .shares = NEW_ARRAY(graph->arena, Shares, count),
                .carries = NEW_ARRAY(graph->arena, Node *, count)};
}

static void mirror_state(Tape *tape, const Node *state) {
  Graph *graph = tape->graph;
  visit_backward(graph, state);
  Node *carry = tape->carries[state->id] =
      make_delay(graph, state->axis, -state->index, state->shape, state->axes, make_constant(graph, 0));
  if (wants_share(tape, state, state->inputs[0])) give(tape, state->inputs[0], (Share){.value = carry});
}

static void unwind(Tape *tape) {
  for (int id = tape->forward_count - 1; id >= 0; id--) {
    visit_backward(tape->graph, tape->graph->nodes.items[id]);
    pass_back(tape, tape->graph->nodes.items[id]);
  }
}

Graph *differentiate(const Graph *from) {
  Tape tape = start_tape(from);
  Graph *graph = tape.graph;
  tape.learns = find_learning(graph);
  const bool *matters = find_mattering(graph);
  for (int id = 0; id < tape.forward_count; id++) {
    const Node *node = graph->nodes.items[id];
    if (node->op == OP_DELAY && matters[id] && tape.learns[node->inputs[0]->id]) mirror_state(&tape, node);
  }
  Node *loss = graph->results[SEQ_RESULT_LOSS];
  visit_backward(graph, loss);
  Node *scale = make(graph, NODE(OP_LOSS_SCALE, .shape = NUMBER_SHAPE));
  give(&tape, loss, (Share){.value = make_spread(graph, scale, loss->shape, loss->axes)});
  unwind(&tape);
  graph_finish(graph);
  return graph;
}

// Random signs at the anchor's position, and zeros elsewhere.
static Node *make_impulse(Graph *graph, const Node *state, int stream) {
  Node *one = make_constant(graph, 1), *anchor = make(graph, NODE(OP_ANCHOR, .shape = NUMBER_SHAPE));
  Node *length = make_along(graph, state->axis, NODE(OP_LENGTH, .shape = NUMBER_SHAPE, .axes = EXAMPLE_AXES));
  Node *where = make_unary(graph, OP_FLOOR, multiply(graph, anchor, subtract(graph, length, one)));
  Node *draw = make(graph, NODE(OP_RANDOM, .shape = state->shape, .axes = state->axes, .index = stream));
  Node *is_low = make_binary(graph, OP_LESS, draw, make_constant(graph, 0.5));
  Node *sign = make_select(graph, is_low, make_constant(graph, -1), one);
  Node *is_there = make_binary(graph, OP_EQUAL, make_position(graph, state->axis), where);
  return make_select(graph, is_there, sign, make_constant(graph, 0));
}

// Gives each shown state an impulse for a gradient, and shows what becomes of that instead. As none leaves
// its loop, one pass measures every loop apart from the others.
Graph *trace_states(const Graph *from) {
  Tape tape = start_tape(from);
  Graph *graph = tape.graph;
  tape.loops = find_components(graph).of;
  EACH(show, graph->shown) {
    const Node *state = show->inputs[0];
    mirror_state(&tape, state);
    give(&tape, state, (Share){.value = make_impulse(graph, state, INT32_MAX - show->index)});
  }
  unwind(&tape);
  EACH(show, graph->shown) {
    visit_backward(graph, show);
    Node *gradient = tape.carries[show->inputs[0]->id]->inputs[0];
    graph->shown.items[show_index] =
        make_along(graph, show->axis, NODE(OP_SHOW, INPUTS(gradient), .index = show->index));
  }
  graph_finish(graph);
  return graph;
}
