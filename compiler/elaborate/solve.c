// Works out what every node varies along.
//
// A cell steps along the axis of its inputs, which may themselves be made from its state, so this is a fixed
// point. Until an AXIS has found its axis, whatever needs it counts as varying along nothing. Axes then only
// grow. When nothing changes any more, the earliest AXIS that is still open is closed as having none.
#include "base/heap.h"
#include "elaborate/elaborator.h"
#include "ir/flow.h"

#include <string.h>

Node *axis_of(Site site, const Expr *expr) {
  Elaborator *e = site.e;
  const Slot *named = expr->kind == EXPR_NAME ? find_slot(site, expr->name.text, false) : NULL;
  Graph *graph = graph_at(site_of(site, expr));
  Node *axis = make(graph, NODE(OP_AXIS, INPUTS(NULL), .shape = NUMBER_SHAPE, .use = USE_NAMED)),
       *reader = axis;
  if (named && named->kind == SLOT_INPUT && is_seq_input(named->input) && named->instance->axis) {
    // A `seq` input may change from step to step. Its name still means its own axis, so the stepped one is
    // dropped.
    reader = axis->inputs[0] =
        make(graph, NODE(OP_SUM_OVER, INPUTS(axis), .along = named->instance->axis, .is_input = true));
  }
  PUSH(e->arena, e->deferred, (Deferred){&reader->inputs[0], slot_for_later(site, expr)});
  return axis;
}

Node *axis_of_node(Graph *graph, Node *node) {
  return make(graph, NODE(OP_AXIS, INPUTS(node), .shape = NUMBER_SHAPE, .use = USE_IMPLIED));
}

Node *spread_along(Graph *graph, Node *x, Shape shape, Node *along) {
  return make(graph, NODE(OP_SPREAD, INPUTS(x), .shape = shape, .along = along));
}

Node *spread_over(Graph *graph, Node *x, Node *axis) {
  return make(graph, NODE(OP_SPREAD, INPUTS(x), .shape = x->shape, .along = axis, .is_operand = true));
}

int add_copy_of_axis(Elaborator *e, int axis) {
  Axis original = axis_in(e->signature, axis);
  return add_axis(e->arena, e->signature,
                  (Axis){AXIS_COPY, original.name, original.sequence, .original = axis});
}

typedef struct {
  Elaborator *e;
  Nodes order; // what a node needs comes before it, wherever no cycle prevents that
  bool *seen, *closed;
  int *copies; // for an AXIS that is stepped along, the fresh copy that its `seq` inputs lie along
  int *ranks;  // in `order`
  // Rounds go through the nodes in order, and skip those whose inputs have not changed.
  Heap worklist; // each a round, and below it a rank
  bool *is_due;
} Solver;

static void visit(Solver *solver, Node *node) {
  if (!node || solver->seen[node->id]) return;
  solver->seen[node->id] = true;
  visit(solver, node->along);
  for (int i = node->op == OP_DELAY; i < node->input_count; i++) visit(solver, node->inputs[i]);
  solver->ranks[node->id] = solver->order.count;
  PUSH(solver->e->arena, solver->order, node);
}

static bool is_open(const Solver *solver, const Node *axis) {
  return axis->op == OP_AXIS && axis->axis == NO_AXIS && !solver->closed[axis->id];
}

Axes input_axes(const Node *node) {
  Axes axes = SINGLE_AXES;
  for (int i = 0; i < node->input_count; i++) axes = axes_union(axes, node->inputs[i]->axes);
  return axes;
}

Axes named_axes(const Signature *signature, const Node *axis) {
  Axes axes = input_axes(axis);
  int band = axis->use == USE_NAMED ? find_band(signature, axes) : NO_AXIS;
  return band == NO_AXIS ? axes : axes_without(axes, axis_in(signature, band).band.query);
}

// A cell whose inputs lie within words steps there, even if its caller steps from word to word.
static bool steps_within_words(const Node *axis) {
  return is_nested(input_axes(axis)) && !is_nested(axis->along->axes);
}

bool steps_with_caller(const Node *axis) {
  return axis->along && axis->along->axis != NO_AXIS && !steps_within_words(axis);
}

// A value stands for its sequence, whatever fixed axes it has too. One of those is meant only if it is named.
static Axes solve_axis(const Signature *signature, Node *node) {
  Axes axes = steps_with_caller(node) ? node->along->axes : named_axes(signature, node);
  if (node->axis == NO_AXIS &&
      (axes.ragged_count || (node->use != USE_STEPPED && marks_fixed_axis(node->inputs[0]))))
    node->axis = axes.list[0];
  return node->axis == NO_AXIS ? SINGLE_AXES : axes_with(SINGLE_AXES, node->axis);
}

static int find_namesake(const Signature *signature, Axes axes, int axis) {
  Axis own = axis_in(signature, axis);
  for (int i = axes.ragged_count; i < axes.count && !axes_hold(axes, axis); i++) {
    Axis other = axis_in(signature, axes.list[i]);
    if (other.length == own.length && !strcmp(other.name, own.name)) return axes.list[i];
  }
  return NO_AXIS;
}

static Axes solve_rename(Solver *solver, Node *node) {
  if (band_request(solver->e, node)) return solve_band(solver->e, node);
  solve_band_exit(solver->e, node);
  if (axis_is_fixed(node->to_axis) && node->axis == NO_AXIS)
    node->axis = find_namesake(solver->e->signature, node->inputs[0]->axes, node->to_axis);
  const Node *stepped = node->along;
  Axes axes = node->inputs[0]->axes;
  if (stepped && axes_hold(axes, stepped->axis) && (axes.ragged_count == 1 || !node->is_input)) {
    if (!solver->copies[stepped->id])
      solver->copies[stepped->id] = add_copy_of_axis(solver->e, stepped->axis);
    node->axis = stepped->axis;
    node->to_axis = solver->copies[stepped->id];
  }
  return derive_axes(node);
}

// What a band holds differs from one position of its query to the next.
static Axes query_of(const Solver *solver, int axis) {
  const Signature *signature = solver->e->signature;
  return axis_is_band(signature, axis) ? axes_with(EXAMPLE_AXES, axis_in(signature, axis).band.query)
                                       : SINGLE_AXES;
}

// Those of a whole example, or of a whole word.
static Axes axes_with_parent(Axes axes) {
  return is_nested(axes) ? axes_with(EXAMPLE_AXES, parent_of_axes(axes)) : (Axes){.kind = axes.kind};
}

static Axes solve_node(Solver *solver, Node *node) {
  const Node *along = node->along;
  if (along && is_open(solver, along)) return SINGLE_AXES;
  if (node->op == OP_AXIS)
    return solver->closed[node->id] ? SINGLE_AXES : solve_axis(solver->e->signature, node);
  if (node->op == OP_RENAME) return solve_rename(solver, node);
  if (!along) return node->op == OP_SPREAD ? node->inputs[0]->axes : derive_axes(node);
  if (node->op == OP_SPREAD)
    return axes_union(axes_union(node->inputs[0]->axes, along->axes),
                      query_of(solver, node->is_operand ? along->axis : NO_AXIS));
  if (node->op == OP_RANDOM)
    return node->is_locked ? axes_union(axes_with_parent(along->axes), fixed_axes(along->axes)) : along->axes;

  if (op_info(node->op)->payload == PAYLOAD_FRAMING) return solve_framing(solver->e, node);

  node->axis = along->axis;
  if (node->op == OP_POSITION) return along->axes;
  if (node->op == OP_LENGTH)
    return axis_is_fixed(node->axis) ? SINGLE_AXES
                                     : axes_union(axes_with(EXAMPLE_AXES, parent_of_axis(node->axis)),
                                                  query_of(solver, node->axis));
  if (node->op == OP_DELAY)
    return axes_with(axes_union(node->inputs[1]->axes, fixed_axes(node->inputs[0]->axes)), node->axis);
  if (op_form(node->op) == FORM_ACCUMULATED) return axes_reduced(node->inputs[0]->axes, node->axis);
  return derive_axes(node);
}

static void make_due(Solver *solver, const Node *node, int64_t round) {
  if (!solver->is_due[node->id])
    heap_push(solver->e->arena, &solver->worklist, (round << 32) + solver->ranks[node->id]);
  solver->is_due[node->id] = true;
}

static void settle(Solver *solver) {
  while (solver->worklist.count) {
    int64_t turn = heap_pop(&solver->worklist);
    Node *node = solver->order.items[turn & INT32_MAX];
    solver->is_due[node->id] = false;
    Axes axes = axes_union(node->axes, solve_node(solver, node));
    if (axes_equal(axes, node->axes)) continue;
    node->axes = axes;
    EACH(dependant, solver->e->dependants[node->id])
      make_due(solver, dependant, (turn >> 32) + (solver->ranks[dependant->id] <= solver->ranks[node->id]));
  }
}

static void find_dependants(Elaborator *e) {
  e->dependants = find_users(e->graph);
  EACH(node, e->graph->nodes)
    if (node->along) PUSH(e->arena, e->dependants[node->along->id], node);
}

Nodes solve_axes(Elaborator *e) {
  int count = e->graph->nodes.count;
  Solver solver = {e,
                   {0},
                   NEW_ARRAY(e->arena, bool, count),
                   NEW_ARRAY(e->arena, bool, count),
                   NEW_ARRAY(e->arena, int, count),
                   NEW_ARRAY(e->arena, int, count),
                   .is_due = NEW_ARRAY(e->arena, bool, count)};
  find_dependants(e);
  EACH(node, e->graph->nodes) visit(&solver, node);
  // Type rules applied while the graph was being built saw only part of it.
  EACH(node, solver.order)
    if (node->input_count || node->along) node->axes = SINGLE_AXES;

  EACH(node, solver.order) make_due(&solver, node, 0);
  settle(&solver);
  EACH(node, solver.order) {
    if (!is_open(&solver, node)) continue;
    solver.closed[node->id] = true;
    EACH(dependant, e->dependants[node->id]) make_due(&solver, dependant, 0);
    settle(&solver);
  }
  return solver.order;
}
