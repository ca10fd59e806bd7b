// Reverse-mode differentiation of the loss, as more nodes in the same graph. The backward pass is then
// scheduled, fused and vectorised like everything else.
//
// The gradient of a state is a state that runs the other way: what reaches h at one position reaches h' at
// the position before.
#include "ir/recurrences.h"
#include "ir/rewrite.h"
#include "passes/derivatives.h"
#include "passes/passes.h"

#include <math.h>
#include <stdlib.h>

typedef LIST(Contribution) Contributions;

// Arrays are by the id of a node of the forward graph.
typedef struct {
  Graph *graph;
  int forward_count;
  const bool *learns; // depends on a weight
  const int *loops;   // instead, where no gradient is to leave the component that it is in
  bool *guarded;
  Contributions *contributions;
  Node **carries;   // for a delay, its mirror
  Node **of_givens; // by a layer's numbers for those, their gradients
} Differentiator;

// The side of an `if` that is not taken may be NaN, and 0 * NaN must not reach the weights. Only what feeds
// an `if`, and may not be finite, pays for the guard.
static bool *find_guarded(const Graph *graph) {
  bool *chosen = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  bool *wild = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(node, graph->nodes) {
    Op op = node->op;
    if (op == OP_SELECT && node->is_branch) chosen[node->inputs[1]->id] = chosen[node->inputs[2]->id] = true;
    wild[node->id] = op == OP_DIVIDE || op == OP_REMAINDER || op == OP_POWER || op == OP_SQRT ||
                     op == OP_EXP || op == OP_LOG || op == OP_FOREIGN ||
                     (op == OP_CONSTANT && !isfinite(node->number));
  }
  mark_upstream(graph, chosen, passes_gradient);
  mark_downstream(graph, wild, NULL);
  EACH(node, graph->nodes) chosen[node->id] &= wild[node->id];
  return chosen;
}

// Sums away whatever the receiver was spread over. A broadcast passes each term on at once, as it is cheaper
// to add up vectors. So does a band, along which nothing but sums can be kept.
static void give(Differentiator *d, const Node *receiver, Contribution contribution) {
  Graph *graph = d->graph;
  if (!contribution.is_part && receiver->op == OP_BROADCAST) {
    contribution.value = make_sum_across(graph, contribution.value, receiver->dimension);
    receiver = receiver->inputs[0];
  }
  if (!contribution.is_part && receiver->shape.rank == 0 && contribution.value->shape.rank > 0)
    contribution.value = make_unary(graph, OP_SUM, contribution.value);
  if (!axes_equal(contribution.value->axes, receiver->axes))
    contribution.value = make(graph, NODE(OP_SUM_OVER, INPUTS(contribution.value), .axes = receiver->axes));
  if (contribution.is_part && shape_same_length(graph->arena, contribution.value->shape, receiver->shape))
    contribution =
        (Contribution){.value = make_slice(graph, contribution.value, contribution.offset, receiver->shape)};
  if (enters_band(graph->signature, receiver)) {
    contribution.value = make_rename(graph, contribution.value, receiver->to_axis, receiver->axis);
    receiver = receiver->inputs[0];
  }
  PUSH(graph->arena, d->contributions[receiver->id], contribution);
}

static Node *accumulate(Graph *graph, Node *sum, Node *term) { return sum ? add(graph, sum, term) : term; }

static void pad(Graph *graph, Nodes *pieces, Size length) {
  if (!size_is(length, 0))
    PUSH(graph->arena, *pieces,
         make_spread(graph, make_constant(graph, 0), vector_shape(length), SINGLE_AXES));
}

static int compare_offsets(const void *left, const void *right) {
  const Contribution *a = left, *b = right;
  if (a->offset.fixed != b->offset.fixed) return a->offset.fixed < b->offset.fixed ? -1 : 1;
  return a->value->id - b->value->id;
}

// Parts that do not overlap, in order.
typedef struct {
  Contributions parts;
  Size end;
} Layer;

typedef LIST(Layer) Layers;

// Trying every layer for every part would take long where thousands overlap.
enum { MOST_LAYERS_TRIED = 256 };

static Layers sort_into_layers(Arena *arena, Contributions parts) {
  Layers layers = {0};
  if (parts.count) qsort(parts.items, (size_t)parts.count, sizeof(Contribution), compare_offsets);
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
static Node *join_parts(Graph *graph, const Node *whole, Contributions parts) {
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
static Nodes gather_terms(Differentiator *d, const Node *node) {
  Arena *arena = d->graph->arena;
  Nodes terms = {0};
  Contributions parts = {0};
  EACH(contribution, d->contributions[node->id]) {
    if (contribution.is_part)
      PUSH(arena, parts, contribution);
    else
      PUSH(arena, terms, contribution.value);
  }
  Layers layers = sort_into_layers(arena, parts);
  EACH(layer, layers) PUSH(arena, terms, join_parts(d->graph, node, layer.parts));
  return terms;
}

// C code always adds to the gradients of its weights, so those must be there.
static bool wants_gradient(const Differentiator *d, const Node *node, const Node *input) {
  if (d->learns) return d->learns[input->id];
  return d->loops[input->id] == d->loops[node->id] || (node->op == OP_FOREIGN && input->op == OP_WEIGHT);
}

static void pass_back(Differentiator *d, Node *node) {
  Graph *graph = d->graph;
  Nodes terms = gather_terms(d, node);
  Node *gradient = NULL;
  EACH(term, terms) {
    if (node->op != OP_WEIGHT)
      gradient = accumulate(graph, gradient, term);
    else
      PUSH(graph->arena, graph->gradients,
           make(graph, NODE(OP_GRADIENT, INPUTS(term), .axes = node->axes, .weight = node->weight)));
  }
  if (d->carries[node->id])
    d->carries[node->id]->inputs[0] =
        gradient ? gradient : make_spread(graph, make_constant(graph, 0), node->shape, node->axes);
  if (!gradient) return;
  if (node->op == OP_GIVEN) d->of_givens[node->given] = gradient;

  Backward backward = {graph, node, gradient, d->guarded[node->id]};
  for (int i = node->op == OP_DELAY; i < node->input_count; i++)
    if (wants_gradient(d, node, node->inputs[i]) && passes_gradient(graph, node, i))
      give(d, gradient_receiver(node, i), derive_contribution(&backward, i));
}

static void visit_backward(Graph *graph, const Node *node) {
  graph->origin = node->origin;
  graph->path = node->path;
  graph->is_backward = true;
}

// On a copy of the graph.
static Differentiator start_differentiator(const Graph *from) {
  Rewriter rewriter = rewriter_new(from, from->simplifies);
  EACH(node, from->nodes) {
    rewriter_visit(&rewriter, node);
    rewriter.mapped[node->id] = rewriter_copy(&rewriter, node);
  }
  Graph *graph = rewriter_close(&rewriter);
  int count = graph->nodes.count;
  const LayerSignature *layer = graph->signature->layer;
  return (Differentiator){graph,
                          count,
                          .guarded = find_guarded(graph),
                          .contributions = NEW_ARRAY(graph->arena, Contributions, count),
                          .carries = NEW_ARRAY(graph->arena, Node *, count),
                          .of_givens = NEW_ARRAY(graph->arena, Node *, layer ? layer->givens.count : 0)};
}

static void mirror_state(Differentiator *d, const Node *state) {
  Graph *graph = d->graph;
  visit_backward(graph, state);
  Node *carry = d->carries[state->id] =
      make_delay(graph, state->axis, -state->distance, state->shape, state->axes, make_constant(graph, 0));
  if (wants_gradient(d, state, state->inputs[0])) give(d, state->inputs[0], (Contribution){.value = carry});
}

static void unwind(Differentiator *d) {
  for (int id = d->forward_count - 1; id >= 0; id--) {
    visit_backward(d->graph, d->graph->nodes.items[id]);
    pass_back(d, d->graph->nodes.items[id]);
  }
}

// A layer's caller has the loss, and gives each result's gradient.
static Node *gradient_of_result(Graph *graph, const Node *result, int number) {
  const LayerSignature *layer = graph->signature->layer;
  if (layer)
    return make(graph, NODE(OP_GIVEN, .shape = result->shape, .axes = result->axes,
                            .given = layer->givens.count + number));
  Node *scale = make(graph, NODE(OP_LOSS_SCALE, .shape = NUMBER_SHAPE, .term = number));
  return make_spread(graph, scale, result->shape, result->axes);
}

static void export_gradients(const Differentiator *d, const LayerSignature *layer) {
  Graph *graph = d->graph;
  EACH(given, layer->givens) {
    Node *gradient = d->of_givens[given_index];
    if (!gradient) gradient = make_spread(graph, make_constant(graph, 0), given.shape, given.axes);
    PUSH(graph->arena, graph->exports, make(graph, NODE(OP_EXPORT, INPUTS(gradient), .export = given_index)));
  }
}

Graph *differentiate(const Graph *from) {
  Differentiator d = start_differentiator(from);
  Graph *graph = d.graph;
  const LayerSignature *layer = graph->signature->layer;
  d.learns = find_learning(graph);
  const bool *matters = find_mattering(graph);
  for (int id = 0; id < d.forward_count; id++) {
    const Node *node = graph->nodes.items[id];
    if (node->op == OP_DELAY && matters[id] && d.learns[node->inputs[0]->id]) mirror_state(&d, node);
  }
  Nodes losses = losses_of(graph);
  EACH(loss, losses) {
    visit_backward(graph, loss);
    give(&d, loss, (Contribution){.value = gradient_of_result(graph, loss, loss_index)});
  }
  unwind(&d);
  if (layer) export_gradients(&d, layer);
  graph_finish(graph);
  return graph;
}

// Random signs at the anchor's position, and zeros elsewhere.
static Node *make_impulse(Graph *graph, const Node *state, int stream) {
  Node *one = make_constant(graph, 1), *anchor = make(graph, NODE(OP_ANCHOR, .shape = NUMBER_SHAPE));
  Node *length = make_length(graph, state->axis);
  Node *where = make_unary(graph, OP_FLOOR, multiply(graph, anchor, subtract(graph, length, one)));
  Node *draw = make(graph, NODE(OP_RANDOM, .shape = state->shape, .axes = state->axes, .stream = stream));
  Node *is_low = make_binary(graph, OP_LESS, draw, make_constant(graph, 0.5));
  Node *sign = make_select(graph, is_low, make_constant(graph, -1), one);
  Node *is_there = make_binary(graph, OP_EQUAL, make_position(graph, state->axis), where);
  return make_select(graph, is_there, sign, make_constant(graph, 0));
}

// Scaled on the way, as the squares may lie beyond a float's range.
static Node *make_norm(Graph *graph, Node *x) {
  Node *largest = make_unary(graph, OP_LARGEST, make_unary(graph, OP_ABS, x));
  Node *scaled = divide(graph, x, make_select(graph, largest, largest, make_constant(graph, 1)));
  return multiply(graph, largest,
                  make_unary(graph, OP_SQRT, make_unary(graph, OP_SUM, multiply(graph, scaled, scaled))));
}

// Gives each shown state an impulse for a gradient, and shows what becomes of that instead. As none leaves
// its loop, one pass measures every loop apart from the others. Of a large matrix it shows only the norm.
Graph *trace_states(const Graph *from) {
  Differentiator d = start_differentiator(from);
  Graph *graph = d.graph;
  d.loops = find_components(graph).of;
  EACH(show, graph->shown) {
    const Node *state = show->inputs[0];
    mirror_state(&d, state);
    give(&d, state, (Contribution){.value = make_impulse(graph, state, INT32_MAX - show->shown)});
  }
  unwind(&d);
  EACH(show, graph->shown) {
    visit_backward(graph, show);
    Node *gradient = d.carries[show->inputs[0]->id]->inputs[0];
    if (is_large_matrix(show->inputs[0])) gradient = make_norm(graph, gradient);
    graph->shown.items[show_index] =
        make_along(graph, show->axis, NODE(OP_SHOW, INPUTS(gradient), .shown = show->shown));
  }
  graph_finish(graph);
  return graph;
}
