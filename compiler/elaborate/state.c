// States and gates.
#include "elaborate/elaborator.h"
#include "ir/patterns.h"

#include <math.h>

Value read_state(Site site, Slot *state) {
  Shape shape;
  if (!may_hold(site, true) || !evaluate_shape(site, state->equation->shape, &shape)) return FAILED;
  Node *delay = make_delay(graph_at(site), NO_AXIS, 1, shape, SINGLE_AXES, NULL);
  delay->along = state->instance->axis;
  return tensor_value(delay);
}

// A number fills any shape.
static Node *read_for_state(const Slot *state, Site *site, Slot *source, const char *what) {
  *site = (Site){site->e, source->written_in, source->expr->span};
  Value value = read_slot(*site, source);
  Node *node = as_tensor(*site, value);
  Shape shape = state->value.node->shape;
  if (!node || !node->shape.rank || shape_equal(node->shape, shape)) return node;
  add_note(error_at(for_mismatch(site->e, node->shape, shape), site_origin(*site),
                    "the state `%s` is %s, but its %s is %s", state->name.text,
                    shape_text(site->e->graph, shape), what, describe(*site, value)),
           state->equation->shape->span, "it is declared here");
  return NULL;
}

// A caller cannot name the axes that this call declares. So its start may lie along their namesakes, and
// solve.c finds which those are.
static Node *onto_own_axes(Site site, const Slot *state, Node *start) {
  const Instance *instance = state->instance;
  if (!state->start || state->start->written_in->instance == instance ||
      !take_steps(site, instance->fixed_axes.count))
    return start;
  EACH(declared, instance->fixed_axes) {
    Value own = read_slot(site, declared);
    if (own.kind == VALUE_AXIS)
      start = make(graph_at(site), NODE(OP_RENAME, INPUTS(start), .to_axis = own.axis));
  }
  return start;
}

void close_state(Elaborator *e, Slot *state) {
  if (state->value.kind == VALUE_FAILED) return;
  Node *delay = state->value.node;
  Site site = {e, state, state->name.span}, start_site = site, next_site = site;
  Node *start = state->start ? read_for_state(state, &start_site, state->start, "start")
                             : make_constant(graph_at(site), 0);
  Node *next = read_for_state(state, &next_site, state->next, "next value");
  if (!start || !next) start = next = unknown_of_shape(site, delay->shape).node;
  start = onto_own_axes(start_site, state, start);
  Node *memory = state->equation->along ? axis_of(site, state->equation->along) : NULL;
  delay->inputs[1] = spread_along(graph_at(start_site), start, start->shape, memory);
  delay->inputs[0] = spread_along(graph_at(next_site), next, delay->shape, delay);
  oblige(site, MUST_BE_STATE, delay, memory, state->name.text);
}

typedef struct {
  double low, high;
} Range;

static Range range_of(Elaborator *e, const Node *node, int depth);

static Range range_of_binary(Op op, Range a, Range b) {
  double corners[] = {op_compute(op, (double[]){a.low, b.low}), op_compute(op, (double[]){a.low, b.high}),
                      op_compute(op, (double[]){a.high, b.low}), op_compute(op, (double[]){a.high, b.high})};
  Range range = {INFINITY, -INFINITY};
  for (int i = 0; i < COUNT_OF(corners); i++)
    if (!isnan(corners[i])) range = (Range){fmin(range.low, corners[i]), fmax(range.high, corners[i])};
  return range;
}

static bool is_probability(const Elaborator *e, const Node *node) {
  return map_find(&e->probabilities, &node, sizeof node);
}

static Range either(Range a, Range b) { return (Range){fmin(a.low, b.low), fmax(a.high, b.high)}; }
static bool is_within_unit(Range range) { return range.low >= 0 && range.high <= 1; }
static Range magnitude(Range range) { return (Range){0, fmax(-range.low, range.high)}; }

// Interval arithmetic, which gives up at some depth.
static Range work_out_range(Elaborator *e, const Node *node, int depth) {
  Range anything = {-INFINITY, INFINITY}, unit = {0, 1};
  Op op = node->op;
  if (op == OP_CONSTANT) return (Range){node->number, node->number};
  if (op_info(op)->range == RANGE_UNIT || op == OP_TRAINING || op == OP_PROGRESS) return unit;
  if (is_probability(e, node) || (op == OP_CUMSUM && is_probability(e, node->inputs[0]))) return unit;
  if (op == OP_UNKNOWN && node->is_input) return (Range){0.5, 0.5}; // the benefit of the doubt
  if (op == OP_SIZE && index_within(e->arena, fixed_size(1), node->offset[0])) return (Range){1, INFINITY};
  bool never_falls = op == OP_EXP || op == OP_TANH || op == OP_ERF || op == OP_FLOOR;
  if (op_info(op)->range == RANGE_SIGNED && !never_falls) return (Range){-1, 1};
  if (!node->input_count || op == OP_DELAY || depth == 0) return anything;
  const Node *parts[3];
  if (is_mixture(node, parts) && is_within_unit(range_of(e, parts[0], depth - 1)))
    return either(range_of(e, parts[1], depth - 1), range_of(e, parts[2], depth - 1));

  Range a = range_of(e, node->inputs[op == OP_SELECT], depth - 1);
  if (op_form(op) == FORM_COPY || op == OP_SLICE || op == OP_REVERSE || op == OP_RENAME || op == OP_SPLIT ||
      op == OP_JOIN)
    return a;
  if (op == OP_NEGATE) return (Range){-a.high, -a.low};
  if (op == OP_ABS) return magnitude(a);
  if (op == OP_SQRT) return (Range){0, sqrt(fmax(a.high, 0))};
  if (never_falls) return (Range){op_compute(op, &a.low), op_compute(op, &a.high)};
  if (!op_is_elementwise(op) || node->input_count < 2) return anything;
  Range b = range_of(e, node->inputs[node->input_count - 1], depth - 1);
  if (op == OP_SELECT) return either(a, b);
  if (op == OP_MULTIPLY && node->inputs[0] == node->inputs[1]) a = b = magnitude(a);
  if (op == OP_POWER && b.low == b.high && fmod(b.low, 2) == 0) a = magnitude(a);
  if (op == OP_REMAINDER) return (Range){fmin(b.low, 0), fmax(b.high, 0)};
  if ((op == OP_DIVIDE && b.low <= 0 && b.high >= 0) || (op == OP_POWER && a.low < 0)) return anything;
  return range_of_binary(op, a, b);
}

// A value that is used twice at each level would otherwise be looked at thousands of times.
static Range range_of(Elaborator *e, const Node *node, int depth) {
  int key[] = {node->id, depth};
  const Range *known = map_find(&e->ranges, key, sizeof key);
  if (known) return *known;
  Range range = work_out_range(e, node, depth);
  *map_place(e->arena, &e->ranges, key, sizeof key) = arena_copy(e->arena, &range, sizeof range);
  return range;
}

void check_gate(Site site, Value gate) {
  Node *node = as_tensor(site, gate);
  if (!node) return;
  if (!is_within_unit(range_of(site.e, node, 12)))
    add_help(warning_at(site.e->certain, site_origin(site), "the gate `%s` may lie outside 0 to 1",
                        site.slot->name.text),
             "wrap it in `sigmoid`, or make it a `let`");
}
