// Makes a layer go on from where its last call ended. All that it looks back to becomes a tensor that it is
// given, and a result for the next call, so gradients pass from call to call like any others.
//   a state      its start, and its last next value
//   position     the positions so far
//   cumsum(x)    the total so far
//   first(x)     itself
//   shift(x, k)  the last k positions of x, which fill its first k
//   past(x)      the earlier positions of x, along an axis of their own. The work on its pairs is done
//                again on those, and each sum or maximum takes in both
// What depends on a look ahead starts afresh, but for its states.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "ir/windows.h"
#include "passes/layer.h"

#include <math.h>

// The draws for pairs with earlier positions come from other streams.
enum { EARLIER_STREAMS = 1 << 28 };

typedef struct {
  Rewriter rewriter;
  Graph *graph;
  LayerSignature *layer;
  int time;       // the axis
  bool *is_local; // by id: depends on a look ahead
  Node **earlier; // by id: for a value along a past, the same along the earlier positions
  Node *count;    // of the positions so far, or NULL
  Nodes left;     // by state: its result. For a DELAY that node, until the cycles are closed
  Map histories, paths, earlier_axes;
} Carrier;

// Returns its number.
static int add_state(Carrier *c, const char *path, const char *name, int reach, Node *left) {
  Arena *arena = c->graph->arena;
  const char *wanted =
                 arena_format(arena, "%s%s%s", path ? path : "", path && *path && *name ? "." : "", name),
             *free = wanted;
  for (int number = 2; map_find_name(&c->paths, free); number++)
    free = arena_format(arena, "%s.%d", wanted, number);
  map_put_name(arena, &c->paths, free, free);
  PUSH(arena, c->layer->states, (LayerState){free, reach});
  PUSH(arena, c->left, left);
  return c->left.count - 1;
}

static Node *given_state(Carrier *c, int state, Shape shape, Axes axes) {
  return add_given(c->graph, (Given){GIVEN_STATE, state, .shape = shape, axes});
}

static Node *unless_empty(const Carrier *c, Node *value, Node *otherwise) {
  return make_select(c->graph, make_length(c->graph, c->time), value, otherwise);
}

static Node *last_of(const Carrier *c, Node *value) {
  return make_along(c->graph, c->time, NODE(OP_LAST, INPUTS(value)));
}

// Single values

static Node *positions_so_far(Carrier *c) {
  if (c->count) return c->count;
  int state = add_state(c, NULL, "position", 0, NULL);
  c->count = make_unary(c->graph, OP_DETACH, given_state(c, state, NUMBER_SHAPE, EXAMPLE_AXES));
  c->left.items[state] = add(c->graph, c->count, make_length(c->graph, c->time));
  return c->count;
}

static Node *carry_delay(Carrier *c, const Node *node, Node *delay) {
  int state = add_state(c, node->path, "", 0, delay);
  Node *given = given_state(c, state, delay->shape, axes_without(delay->axes, c->time)),
       *own = delay->inputs[1];
  if (!is_constant(without_spread(own), 0)) {
    Node *flag = add_given(c->graph, (Given){GIVEN_FLAG, state, .shape = NUMBER_SHAPE, EXAMPLE_AXES});
    given = make_select(c->graph, flag, given, own);
  }
  delay->inputs[1] = given;
  return delay;
}

static Node *carry_running(Carrier *c, const Node *node, Node *copy) {
  bool is_first = copy->op == OP_FIRST;
  Node *count = is_first ? positions_so_far(c) : NULL;
  int state = add_state(c, node->path, is_first ? "first" : "total", 0, NULL);
  Node *given = given_state(c, state, copy->shape, axes_without(copy->axes, c->time));
  Node *value = is_first ? make_select(c->graph, count, given, copy) : add(c->graph, copy, given);
  c->left.items[state] = is_first ? value : unless_empty(c, last_of(c, value), given);
  return value;
}

// Histories

// All shifts of a value share one, which has a `key` of 0.
static int history_of(Carrier *c, Node *value, int key, int reach) {
  void **state = map_place(c->graph->arena, &c->histories, (int[]){value->id, key}, 2 * sizeof(int));
  const char *path =
      value->op == OP_GIVEN ? c->graph->signature->ports.items[value->given].name : value->path;
  if (!*state)
    *state = NEW(
        c->graph->arena, int,
        add_state(c, path, "past", reach, make_along(c->graph, c->time, NODE(OP_REVERSE, INPUTS(value)))));
  LayerState *history = &c->layer->states.items[*(int *)*state];
  if (reach > history->reach) history->reach = reach;
  return *(int *)*state;
}

static Node *carry_shift(Carrier *c, Node *shift) {
  int state = history_of(c, shift->inputs[0], 0, shift->distance);
  return add(c->graph, shift,
             add_given(c->graph, (Given){GIVEN_SHIFTED, state, shift->distance, shift->shape, shift->axes}));
}

// It has the last `reach` positions of earlier calls, or as many as there were, and the latest first.
static int earlier_axis(Carrier *c, int reach) {
  Arena *arena = c->graph->arena;
  void **axis = map_place(arena, &c->earlier_axes, &reach, sizeof reach);
  if (*axis) return *(int *)*axis;
  Signature *signature = (Signature *)c->graph->signature;
  PUSH(arena, c->layer->earlier, reach);
  PUSH(arena, signature->framings, (SeqFraming){c->time, 1});
  *axis = NEW(
      arena, int,
      add_axis(arena, signature, (Axis){AXIS_PORT, "earlier", .sequence = count_sequences(signature) - 1}));
  return *(int *)*axis;
}

// The past among these axes that reaches into earlier calls, or NO_AXIS.
static int find_past(const Carrier *c, Axes axes) {
  for (int i = 0; i < axes.ragged_count; i++) {
    Axis axis = axis_in(c->graph->signature, axes.list[i]);
    if (is_past(axis) && axis.band.query == c->time && axis.band.behind) return axes.list[i];
  }
  return NO_AXIS;
}

static int reach_of_past(const Carrier *c, int past) {
  return axis_in(c->graph->signature, past).band.behind;
}

// How many positions before this call's first an earlier one lies.
static Node *distance_back(Carrier *c, int past) {
  return add(c->graph, make_position(c->graph, earlier_axis(c, reach_of_past(c, past))),
             make_constant(c->graph, 1));
}

static Node *lag_of_earlier(Carrier *c, int past) {
  return add(c->graph, make_position(c->graph, c->time), distance_back(c, past));
}

static Node *along_earlier(Carrier *c, const Node *node, int past) {
  Graph *graph = c->graph;
  Node *count = positions_so_far(c);
  int reach = reach_of_past(c, past), axis = earlier_axis(c, reach);
  Axes axes = axes_with(axes_without(node->axes, past), axis);
  if (node->op == OP_POSITION)
    return make_spread(graph, subtract(graph, count, distance_back(c, past)), node->shape, axes);
  if (node->op == OP_LAG) return lag_of_earlier(c, past);
  if (node->op == OP_RENAME && node->to_axis == past) {
    int state = history_of(c, mapped_input(&c->rewriter, node, 0), reach, reach);
    return given_state(c, state, node->shape, axes);
  }
  Node twin = *node;
  twin.axes = axes;
  twin.inputs = NEW_ARRAY(graph->arena, Node *, node->input_count);
  for (int i = 0; i < node->input_count; i++)
    twin.inputs[i] = c->earlier[node->inputs[i]->id] ? c->earlier[node->inputs[i]->id]
                                                     : mapped_input(&c->rewriter, node, i);
  if (node->op == OP_RANDOM) twin.stream += EARLIER_STREAMS;
  return make_along(graph, node->axis == past ? axis : node->axis, twin);
}

static Node *reduce_both(Carrier *c, const Node *node, Node *copy, int past) {
  Graph *graph = c->graph;
  bool sums = node->op == OP_SUM_OVER;
  Node *terms = c->earlier[node->inputs[0]->id];
  if (reach_of_past(c, past) < SEQ_UNBOUNDED) {
    Node *is_seen = make_binary(graph, OP_LESS_EQUAL, lag_of_earlier(c, past),
                                make_constant(graph, reach_of_past(c, past)));
    terms = make(graph, NODE(OP_SELECT, INPUTS(is_seen, terms, make_constant(graph, sums ? 0 : -INFINITY)),
                             .is_branch = true));
  }
  return make_binary(graph, sums ? OP_ADD : OP_MAX, copy,
                     make(graph, NODE(node->op, INPUTS(terms), .axes = node->axes)));
}

// The pass

static int past_reduced_by(const Carrier *c, const Node *node) {
  return is_accumulated(node) ? find_past(c, axes_beyond(node->inputs[0]->axes, node->axes)) : NO_AXIS;
}

// What the node does that no state could carry on, or NULL.
static const char *find_obstacle(const Carrier *c, const Node *node) {
  const Signature *signature = c->graph->signature;
  if (op_info(node->op)->payload == PAYLOAD_FRAMING && node->axis == c->time)
    return "cuts the sequence into frames";
  if (node->op == OP_DELAY && node->axis == c->time && find_band(signature, node->axes) != NO_AXIS)
    return "keeps a state along a `past` or a `near`";
  Axes work = work_axes(node);
  int band = find_band(signature, work);
  if (band != NO_AXIS && axis_in(signature, band).band.query == c->time &&
      !has_windowed_positions(signature, band))
    return "takes `near` of another sequence";
  int past = find_past(c, work);
  bool is_moved = node->axis != NO_AXIS && find_past(c, axes_with(EXAMPLE_AXES, node->axis)) != NO_AXIS &&
                  op_form(node->op) != FORM_GENERATED && !is_accumulated(node);
  bool is_shifted = past != NO_AXIS && node->axis == c->time && node->op != OP_RENAME &&
                    op_info(node->op)->sees != SEES_HERE;
  if (is_moved || is_shifted) return "goes through a `past` in order";
  return past != NO_AXIS && find_past(c, axes_without(work, past)) != NO_AXIS ? "pairs two `past`s" : NULL;
}

static Node *carry(Carrier *c, const Node *node, Node *copy) {
  const Signature *signature = c->graph->signature;
  if (node->op == OP_DELAY) return node->axis == c->time ? carry_delay(c, node, copy) : copy;
  int past = find_past(c, node->axes), reduced = past_reduced_by(c, node);
  if (past != NO_AXIS) c->earlier[node->id] = along_earlier(c, node, past);
  if (reduced != NO_AXIS) return reduce_both(c, node, copy, reduced);
  if (c->is_local[node->id] || copy->op != node->op) return copy;
  if (node->op == OP_POSITION && has_windowed_positions(signature, node->axis))
    return add(c->graph, copy, positions_so_far(c));
  if (node->axis != c->time) return copy;
  if (node->op == OP_SHIFT) return carry_shift(c, copy);
  return node->op == OP_FIRST || node->op == OP_CUMSUM_OVER ? carry_running(c, node, copy) : copy;
}

Graph *carry_states(const Graph *from, Diagnostics *diagnostics) {
  Arena *arena = from->arena;
  const Signature *signature = from->signature;
  Carrier c = {rewriter_new(from, true), .layer = signature->layer, .time = lead_port(signature)->axis,
               .is_local = NEW_ARRAY(arena, bool, from->nodes.count),
               .earlier = NEW_ARRAY(arena, Node *, from->nodes.count)};
  Graph *graph = c.graph = c.rewriter.to;
  EACH(node, from->nodes) c.is_local[node->id] = looks_past_window(signature, node);
  mark_downstream(from, c.is_local, NULL);
  EACH(node, from->nodes) {
    const char *obstacle = c.time == NO_AXIS ? NULL : find_obstacle(&c, node);
    if (obstacle) {
      add_help(
          error_at(diagnostics, node->origin, "this layer cannot take or return a state, as it %s", obstacle),
          "give it whole sequences");
      return NULL;
    }
    rewriter_visit(&c.rewriter, node);
    Node *copy = rewriter_copy(&c.rewriter, node);
    c.rewriter.mapped[node->id] = c.time == NO_AXIS ? copy : carry(&c, node, copy);
  }
  rewriter_close(&c.rewriter);
  EACH(left, c.left) {
    graph->origin = left->origin;
    graph->path = left->path;
    PUSH(arena, graph->results,
         left->op == OP_DELAY ? unless_empty(&c, last_of(&c, left->inputs[0]), left->inputs[1]) : left);
  }
  graph_finish(graph);
  return graph;
}
