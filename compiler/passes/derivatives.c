#include "passes/derivatives.h"

#include "ir/flow.h"

#include <math.h>

// In each rule, `y` is the node, `dy` its gradient, and `x` the input whose contribution is wanted.
#define RULE(name)                                                                                           \
  static Node *grad_##name(__attribute__((unused)) Graph *g, __attribute__((unused)) Node *y,                \
                           __attribute__((unused)) Node *dy, __attribute__((unused)) Node *x,                \
                           __attribute__((unused)) int input)

static Node *number(Graph *g, double value) { return make_constant(g, value); }
static Node *negate(Graph *g, Node *x) { return make_unary(g, OP_NEGATE, x); }
static Node *less(Graph *g, Node *a, Node *b) { return make_binary(g, OP_LESS, a, b); }
static Node *equal(Graph *g, Node *a, Node *b) { return make_binary(g, OP_EQUAL, a, b); }
static Node *matmul(Graph *g, Node *a, Node *b) { return make_binary(g, OP_MATMUL, a, b); }
static Node *transpose(Graph *g, Node *x) { return make_unary(g, OP_TRANSPOSE, x); }
static Node *along_all_of(Graph *g, Node *x, const Node *other) {
  return make_spread(g, x, x->shape, other->axes);
}

RULE(none) { return NULL; }
RULE(identity) { return dy; }
RULE(add) { return dy; }
RULE(negate) { return negate(g, dy); }
RULE(subtract) { return input ? negate(g, dy) : dy; }
RULE(multiply) { return multiply(g, dy, y->inputs[!input]); }
RULE(exp) { return multiply(g, dy, y); }
RULE(log) { return divide(g, dy, x); }
RULE(sqrt) { return divide(g, dy, multiply(g, number(g, 2), y)); }
RULE(tanh) { return multiply(g, dy, subtract(g, number(g, 1), multiply(g, y, y))); }
RULE(sigmoid) { return multiply(g, dy, multiply(g, y, subtract(g, number(g, 1), y))); }
RULE(sin) { return multiply(g, dy, make_unary(g, OP_COS, x)); }
RULE(cos) { return negate(g, multiply(g, dy, make_unary(g, OP_SIN, x))); }
RULE(abs) { return multiply(g, dy, subtract(g, less(g, number(g, 0), x), less(g, x, number(g, 0)))); }
RULE(select) { return (input == 1 ? only_where : except_where)(g, y->inputs[0], dy); }

// These have no slope, so the differentiator does not look behind them.
#define grad_less grad_none
#define grad_less_equal grad_none
#define grad_equal grad_none
#define grad_floor grad_none
#define grad_tanh_of_sum grad_none // it is made only afterwards

// A tie goes to the second input, so relu has no slope at 0.
RULE(min) { return (input ? except_where : only_where)(g, less(g, y->inputs[0], y->inputs[1]), dy); }
RULE(max) { return (input ? except_where : only_where)(g, less(g, y->inputs[1], y->inputs[0]), dy); }

// A term of -inf has no slope, even beside another.
RULE(logaddexp) {
  Node *other = y->inputs[!input], *share = multiply(g, dy, make_unary(g, OP_SIGMOID, subtract(g, x, other)));
  return other->op == OP_CONSTANT && isfinite(other->number)
             ? share
             : except_where(g, equal(g, x, number(g, -INFINITY)), share);
}

RULE(erf) {
  Node *bell = make_unary(g, OP_EXP, negate(g, multiply(g, x, x)));
  return multiply(g, dy, multiply(g, number(g, M_2_SQRTPI), bell));
}

RULE(divide) {
  Node *scaled = divide(g, dy, y->inputs[1]);
  return input ? negate(g, multiply(g, scaled, y)) : scaled;
}

RULE(remainder) {
  if (!input) return dy;
  Node *times = divide(g, subtract(g, y->inputs[0], y), x);
  return negate(g, multiply(g, dy, times));
}

RULE(power) {
  Node *base = y->inputs[0], *exponent = y->inputs[1], *zero = number(g, 0);
  if (input)
    return except_where(g, equal(g, base, zero),
                        multiply(g, dy, multiply(g, y, make_unary(g, OP_LOG, base))));
  Node *lower = make_binary(g, OP_POWER, base, subtract(g, exponent, number(g, 1)));
  return except_where(g, equal(g, exponent, zero), multiply(g, dy, multiply(g, exponent, lower)));
}

RULE(sum) { return make_spread(g, dy, x->shape, y->axes); }
RULE(spread) { return along_all_of(g, dy, x); }

// The entries that tie for the largest share the gradient.
RULE(largest) {
  Node *wins = equal(g, x, y);
  return only_where(g, wins, divide(g, dy, make_unary(g, OP_SUM, wins)));
}

RULE(max_over) {
  Node *wins = equal(g, x, y);
  return only_where(g, wins, divide(g, dy, make(g, NODE(OP_SUM_OVER, INPUTS(wins), .axes = y->axes))));
}

RULE(slice) { return dy; }
RULE(row) { return make(g, NODE(OP_ROW_SUM, INPUTS(dy, y->inputs[1]), .shape = x->shape, .axes = x->axes)); }
RULE(transpose) { return transpose(g, dy); }
RULE(broadcast) { return make_sum_across(g, dy, y->dimension); }
RULE(sum_across) { return make_broadcast(g, dy, y->dimension, x->shape); }
RULE(outer) { return input ? matmul(g, y->inputs[0], dy) : matmul(g, dy, y->inputs[1]); }

RULE(concat) {
  Size offset = fixed_size(0);
  for (int i = 0; i < input; i++)
    offset = size_plus(g->arena, offset, 1, shape_length(g->arena, y->inputs[i]->shape));
  return make_slice(g, dy, offset, x->shape);
}

RULE(matmul) {
  Node *other = y->inputs[!input];
  if (other->shape.rank == 1)
    return input ? make_binary(g, OP_OUTER, other, dy) : make_binary(g, OP_OUTER, dy, other);
  if (x->shape.rank == 1) return input ? matmul(g, dy, other) : matmul(g, other, dy);
  return input ? make_matmul(g, transpose(g, other), dy, y->keeps_f32)
               : make_matmul(g, dy, transpose(g, other), y->keeps_f32);
}

RULE(product) {
  const Node *block = y->inputs[1];
  Node *matrix = block->inputs[0], *vector = y->inputs[0];
  if (input)
    return make(g, NODE(OP_OUTER_SUM,
                        INPUTS(block->is_transposed ? dy : vector, block->is_transposed ? vector : dy),
                        .shape = matrix->shape, .axes = matrix->axes,
                        .offset = {block->offset[0], block->offset[1]}));
  Node *turned = make(
      g, NODE(OP_BLOCK, INPUTS(matrix), .shape = matrix_shape(block->shape.sizes[1], block->shape.sizes[0]),
              .offset = {block->offset[0], block->offset[1]}, .is_transposed = !block->is_transposed));
  return make_binary(g, OP_PRODUCT, dy, turned);
}

RULE(cumsum) { return make_along(g, y->axis, NODE(y->op, INPUTS(dy), .distance = -y->distance)); }
RULE(reverse) { return make_along(g, y->axis, NODE(OP_REVERSE, INPUTS(dy))); }

// A factor that is the same at every position stays outside, so a filter's taps all shift one stored
// gradient.
RULE(shift) {
  for (int i = 0; dy->op == OP_MULTIPLY && i < 2; i++)
    if (dy->inputs[i]->axes.kind == SEQ_SPACE_SINGLE && !axes_hold(dy->inputs[i]->axes, y->axis) &&
        dy->inputs[i]->op != OP_CONSTANT)
      return multiply(g, grad_shift(g, y, dy->inputs[!i], x, input), dy->inputs[i]);
  return make_along(g, y->axis, NODE(OP_SHIFT, INPUTS(dy), .distance = -y->distance));
}

RULE(split) { return make_along(g, y->axis, NODE(OP_JOIN, INPUTS(dy), .shape = x->shape)); }
RULE(join) { return make_along(g, y->axis, NODE(OP_SPLIT, INPUTS(dy), .shape = x->shape)); }

// The differentiator sums over the strip, where frames overlap.
RULE(frames) {
  Framing framing = framing_of(y);
  Shape shape = matrix_shape(fixed_size(framing.size), shape_length(g->arena, x->shape));
  Node *whole = make_along(g, strip_axis(framing.size), NODE(OP_JOIN, INPUTS(dy), .shape = shape));
  return make_overlaps(g, y->to_axis, NODE(OP_OVERLAP, INPUTS(whole), .shape = x->shape, .to_axis = y->axis),
                       framing);
}

// Its parts are only ever summed, so each has the gradient of the first.
RULE(overlap) {
  int strip = strip_axis(count_overlaps(framing_of(y)));
  Node *each = axes_hold(dy->axes, strip) ? make_along(g, strip, NODE(OP_FIRST, INPUTS(dy))) : dy;
  return make_frames(g, y->to_axis, NODE(OP_FRAMES, INPUTS(each), .to_axis = y->axis), framing_of(y),
                     x->shape);
}

RULE(decay) {
  Node *back = make(g, NODE(OP_DECAY, INPUTS(y->inputs[0], dy, y->inputs[2]), .distance = -y->distance));
  return input ? back : multiply(g, back, y);
}

RULE(resolvent) { return make_matmul(g, transpose(g, y), make_matmul(g, dy, transpose(g, y), true), true); }

RULE(rename) { return y->axis == NO_AXIS ? dy : make_rename(g, dy, y->to_axis, y->axis); }

RULE(end) {
  if (axis_is_band(g->signature, y->axis))
    return except_where(g, make_has_earlier(g, x->axes, y->axis, y->op == OP_FIRST ? 1 : -1), dy);
  Node *where = number(g, 0);
  if (y->op == OP_LAST) where = subtract(g, make_length(g, y->axis), number(g, 1));
  return only_where(g, equal(g, make_position(g, y->axis), where), dy);
}

// One backward call serves all operands, as equal nodes are shared. It skips the rows whose gradient is zero,
// so it needs no guard. Its own value is room for the gradient of any input that has no contribution.
RULE(foreign) {
  Nodes inputs = {0};
  Size room = fixed_size(0);
  for (int i = 0; i < y->input_count; i++) {
    PUSH(g->arena, inputs, y->inputs[i]);
    if (i < g->signature->foreigns.items[y->call].input_count)
      room = size_plus(g->arena, room, 1, shape_length(g->arena, y->inputs[i]->shape));
  }
  PUSH(g->arena, inputs, y);
  PUSH(g->arena, inputs, dy);
  PUSH(g->arena, inputs, make_unary(g, OP_SUM, make_unary(g, OP_ABS, dy)));
  Node *call =
      make(g, NODE(OP_FOREIGN_BACKWARD, .inputs = inputs.items, .input_count = inputs.count,
                   .shape = vector_shape(size_plus(g->arena, room, 1, fixed_size(1))), .call = y->call));
  return make(g,
              NODE(OP_FOREIGN_GRADIENT, INPUTS(call), .shape = x->shape, .axes = x->axes, .operand = input));
}

// For the start. The differentiator closes the cycle itself. A position of a band starts when it enters that.
RULE(delay) {
  if (find_band(g->signature, y->axes) == NO_AXIS) return make_along(g, y->axis, NODE(OP_FIRST, INPUTS(dy)));
  return except_where(g, make_has_earlier(g, y->axes, y->axis, y->distance), dy);
}

typedef Node *Rule(Graph *g, Node *y, Node *dy, Node *x, int input);

#define AS_STRUCTURAL_RULE(id, name, inputs, form, reads, sees, payload, shape, axes, work, derivative)      \
  grad_##derivative,
#define AS_ARITHMETIC_RULE(id, name, ...) grad_##name,
static Rule *const rules[OP_COUNT] = {STRUCTURAL_OPS(AS_STRUCTURAL_RULE) ARITHMETIC_OPS(AS_ARITHMETIC_RULE)};

bool passes_gradient(const Graph *graph, const Node *user, int input) {
  (void)graph;
  if (user->op == OP_SELECT) return input > 0;
  if (user->op == OP_ROW) return input == 0;
  return user->op == OP_BLOCK || rules[user->op] != grad_none;
}

bool *find_learning(const Graph *graph) {
  bool *learns = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(node, graph->nodes) learns[node->id] = node->op == OP_WEIGHT || node->op == OP_GIVEN;
  mark_downstream(graph, learns, passes_gradient);
  return learns;
}

bool *find_mattering(const Graph *graph) {
  bool *matters = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  Nodes losses = losses_of(graph);
  EACH(loss, losses) matters[loss->id] = true;
  mark_upstream(graph, matters, passes_gradient);
  return matters;
}

// A product's contribution for its block goes straight to the matrix, so no block needs a gradient of its
// own.
Node *gradient_receiver(const Node *node, int input) {
  return node->op == OP_PRODUCT && input ? node->inputs[1]->inputs[0] : node->inputs[input];
}

// A matrix's contribution is an outer product with the other input, which is zeroed wherever the whole
// gradient is.
static Node *with_quiet_operand(const Backward *backward, int input) {
  Graph *g = backward->graph;
  Node *copy = arena_copy(g->arena, backward->node, sizeof(Node));
  Node *silent = equal(g, make_unary(g, OP_LARGEST, make_unary(g, OP_ABS, backward->gradient)), number(g, 0));
  copy->inputs = arena_copy(g->arena, copy->inputs, 2 * sizeof(Node *));
  copy->inputs[!input] = except_where(g, silent, copy->inputs[!input]);
  return copy;
}

Contribution derive_contribution(const Backward *backward, int input) {
  Graph *g = backward->graph;
  Node *y = backward->node, *dy = backward->gradient;
  bool multiplies = y->op == OP_MATMUL || y->op == OP_OUTER || (y->op == OP_PRODUCT && input);
  if (backward->guarded && multiplies) y = with_quiet_operand(backward, input);
  Node *value = rules[y->op](g, y, dy, y->inputs[input], input);
  bool scales = op_is_elementwise(y->op) && value != dy && y->op != OP_SELECT;
  if (backward->guarded && scales) value = except_where(g, equal(g, dy, number(g, 0)), value);
  return (Contribution){value, y->op == OP_SLICE, y->offset[0]};
}
