// Narrows a model to what one plan computes. Where the output is given, `previous` is that output delayed.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/derivatives.h"
#include "passes/passes.h"

// A band's length and its ends differ from query to query, so they are found among its pairs.
static Node *measure_band(Rewriter *rewriter, const Node *node) {
  Graph *graph = rewriter->to;
  Axes pairs = axes_with(node->axes, node->axis);
  Node *term =
      node->op == OP_LENGTH
          ? make_spread(graph, make_constant(graph, 1), NUMBER_SHAPE, pairs)
          : make_select(graph, make_has_earlier(graph, pairs, node->axis, node->op == OP_FIRST ? 1 : -1),
                        make_constant(graph, 0), mapped_input(rewriter, node, 0));
  return make_along(graph, node->axis, NODE(OP_SUM_OVER, INPUTS(term), .axes = node->axes));
}

// A stream's positions outgrow a float, but the distance between two of them need not.
static Node *find_lag(Rewriter *rewriter, const Node *difference) {
  Graph *graph = rewriter->to;
  for (int i = 0; i < 2; i++) {
    const Node *key = mapped_input(rewriter, difference, i), *query = mapped_input(rewriter, difference, !i);
    if (key->op != OP_POSITION || query->op != OP_POSITION) return NULL;
    Axis past = axis_in(graph->signature, key->axis);
    if (!is_past(past) || past.band.query != query->axis) continue;
    Node *lag = make_along(graph, key->axis, NODE(OP_LAG, .shape = NUMBER_SHAPE, .axes = difference->axes));
    return i ? lag : subtract(graph, make_constant(graph, 0), lag);
  }
  return NULL;
}

static Node *settle(Rewriter *rewriter, Node *node, void *context) {
  SeqPlanKind plan = *(const SeqPlanKind *)context;
  Graph *graph = rewriter->to;
  if ((node->op == OP_LENGTH || node->op == OP_FIRST || node->op == OP_LAST) &&
      axis_is_band(graph->signature, node->axis))
    return measure_band(rewriter, node);
  if (node->op == OP_SUBTRACT) return find_lag(rewriter, node);
  // The plan for training also serves to learn from a test text, without dropout, so it keeps the choice.
  if ((node->op == OP_TRAINING || node->op == OP_SMOOTHING) && plan != SEQ_PLAN_TRAIN)
    return make_constant(graph, 0);
  if (node->op == OP_PROGRESS && plan != SEQ_PLAN_TRAIN) return make_constant(graph, 1);
  if (node->op != OP_PREVIOUS || plan == SEQ_PLAN_PREDICT) return NULL;

  const SeqPort *port = &graph->signature->ports.items[node->port];
  Node *start = make_constant(graph, seq_first_previous(port));
  Node *delay = make_delay(graph, port->axis, 1, node->shape, node->axes, start);
  delay->inputs[0] = make(graph, NODE(OP_PORT, .shape = node->shape, .axes = node->axes, .port = node->port));
  return delay;
}

// Sets of results, with a bit for each SeqResult and one for the loss.
enum {
  LOSSES = 1 << SEQ_RESULT_COUNT,
  SCORES = LOSSES | 1 << SEQ_RESULT_ERROR | 1 << SEQ_RESULT_HIT,
  CHOICES = 1 << SEQ_RESULT_OUTPUT | 1 << SEQ_RESULT_LOG_TOTAL,
  DETAILS = 1 << SEQ_RESULT_DETAIL,
};

// The first set is for the lead and the loss, and the second for the other outputs.
static Graph *specialize(const Graph *graph, SeqPlanKind plan, int of_lead, int of_others) {
  const Signature *signature = graph->signature;
  Graph narrowed = *graph;
  if (plan != SEQ_PLAN_INSPECT) narrowed.shown = (Nodes){0};
  if (plan != SEQ_PLAN_PREDICT) narrowed.exports = (Nodes){0};
  narrowed.results = (Nodes){0};
  EACH(result, graph->results) {
    int port = signature->input_count + (result_index / SEQ_RESULT_COUNT);
    int kept = port >= signature->ports.count ? of_lead & LOSSES
                                              : (port == signature->lead ? of_lead : of_others) &
                                                    (1 << (result_index % SEQ_RESULT_COUNT));
    PUSH(graph->arena, narrowed.results, kept ? result : NULL);
  }
  return rewrite(&narrowed, settle, &plan);
}

Graph *for_first_values(const Graph *graph) {
  Graph initialisers = *graph->signature->first_values;
  initialisers.arena = graph->arena;
  return rewrite(&initialisers, settle, &(SeqPlanKind){SEQ_PLAN_FIRST_VALUES});
}

Graph *for_training(const Graph *graph) { return specialize(graph, SEQ_PLAN_TRAIN, LOSSES, 0); }

Graph *for_evaluation(const Graph *graph) { return specialize(graph, SEQ_PLAN_EVAL, SCORES, SCORES); }

// Series are predicted by windows too, as they may be too long to hold.
Graph *for_evaluation_in_windows(const Graph *graph) {
  int results = lead_port(graph->signature)->kind == SEQ_PORT_SERIES ? SCORES | CHOICES | DETAILS : SCORES;
  return specialize(graph, SEQ_PLAN_EVAL, results, results);
}

Graph *for_prediction(const Graph *graph) {
  return is_decoded_by_steps(graph)
             ? specialize(graph, SEQ_PLAN_PREDICT, CHOICES, 0)
             : specialize(graph, SEQ_PLAN_PREDICT, CHOICES | DETAILS, CHOICES | DETAILS);
}

Graph *for_following(const Graph *graph) {
  return is_decoded_by_steps(graph) ? specialize(graph, SEQ_PLAN_FOLLOW, DETAILS, CHOICES | DETAILS)
                                    : specialize(graph, SEQ_PLAN_FOLLOW, 0, 0);
}

static Node *hold_first(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  return node->op == OP_FIRST ? make_unary(rewriter->to, OP_COPY, rewriter_copy(rewriter, node)) : NULL;
}

// A stream forgets its first position, so what `first` shows of it needs memory of its own.
Graph *for_streaming(const Graph *graph) {
  Graph unaligned = *graph;
  unaligned.exports = (Nodes){0};
  return rewrite(specialize(&unaligned, SEQ_PLAN_PREDICT, CHOICES | DETAILS, CHOICES | DETAILS), hold_first,
                 NULL);
}

static void show(Graph *graph, Node **shown, Named named) {
  graph->path = named.path;
  if ((*shown)->op != OP_SHOW)
    *shown = make_along(graph, named.outermost, NODE(OP_SHOW, INPUTS(*shown), .shown = named.shown));
}

// Each value is copied out by a kernel of its own, which runs only if the value is asked for. So the model
// is planned as usual, and a wide value of two axes takes memory only when someone wants to see it.
Graph *for_inspection(const Graph *graph) {
  Graph *settled = specialize(graph, SEQ_PLAN_INSPECT, 0, 0);
  EACH(named, graph->signature->named) show(settled, &settled->shown.items[named.shown], named);
  EACH(part, graph->signature->parts) show(settled, &settled->shown.items[part.value.shown], part.value);
  graph_finish(settled);
  return settled;
}

// By component. C code need have no backward function unless training calls it.
static bool *find_untraceable(const Graph *graph, Components components) {
  bool *untraceable = NEW_ARRAY(graph->arena, bool, components.count);
  const bool *learns = find_learning(graph), *matters = find_mattering(graph);
  EACH(node, graph->nodes)
    untraceable[components.of[node->id]] |=
        node->op == OP_FOREIGN && !(learns[node->id] && matters[node->id]);
  return untraceable;
}

// Shows just the states, for trace_states to put their gradients in their place.
Graph *for_tracing(const Graph *graph) {
  Components components = find_components(graph);
  const bool *untraceable = find_untraceable(graph, components);
  Graph narrowed = *graph;
  narrowed.shown = (Nodes){0};
  LIST(Named) states = {0};
  EACH(part, graph->signature->parts) {
    Node *state = graph->shown.items[part.value.shown];
    if (part.kind != SEQ_PART_STATE || untraceable[components.of[state->id]]) continue;
    PUSH(graph->arena, narrowed.shown, state);
    PUSH(graph->arena, states, part.value);
  }
  Graph *settled = specialize(&narrowed, SEQ_PLAN_INSPECT, 0, 0);
  EACH(state, states) show(settled, &settled->shown.items[state_index], state);
  graph_finish(settled);
  return settled;
}
