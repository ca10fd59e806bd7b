// Local rewrites, applied as each node is made. None of them changes what an infinity or a NaN does:
// x * 0 stays, for one.
#include "ir/build.h"

#include <math.h>

static Node *power_by_squaring(Graph *graph, Node *base, int exponent) {
  if (exponent == 1) return base;
  Node *root = power_by_squaring(graph, base, exponent / 2), *square = multiply(graph, root, root);
  return exponent % 2 ? multiply(graph, square, base) : square;
}

static Node *simplify_power(Graph *graph, Node *base, const Node *exponent) {
  if (exponent->op != OP_CONSTANT) return NULL;
  double size = fabs(exponent->number);
  Node *power = NULL;
  if (size == 0) return make_constant(graph, 1);
  if (size == 0.5)
    power = make_unary(graph, OP_SQRT, base);
  else if (size <= 64 && size == floor(size))
    power = power_by_squaring(graph, base, (int)size);
  return power && exponent->number < 0 ? divide(graph, make_constant(graph, 1), power) : power;
}

// Arithmetic on broadcasts that all run one way is done on their vectors.
static Node *before_broadcast(Graph *graph, const Node *node) {
  Node *in[3] = {0};
  int dimension = -1;
  for (int i = 0; i < node->input_count && i < 3; i++) {
    in[i] = node->inputs[i];
    if (!in[i]->shape.rank) continue;
    if (in[i]->op != OP_BROADCAST || dimension == !in[i]->dimension) return NULL;
    dimension = in[i]->dimension;
    in[i] = in[i]->inputs[0];
  }
  if (dimension < 0) return NULL;
  Node *vector = make(
      graph, NODE(node->op, .inputs = in, .input_count = node->input_count, .is_branch = node->is_branch));
  return make_broadcast(graph, vector, dimension, node->shape);
}

static Node *simplify_elementwise(Graph *graph, const Node *node) {
  Node *in[3] = {node->inputs[0], node->inputs[0], node->inputs[0]};
  double numbers[3] = {0};
  bool all_constant = true, any_spread = false;
  for (int i = 0; i < node->input_count && i < 3; i++) {
    in[i] = without_spread(node->inputs[i]);
    any_spread |= in[i] != node->inputs[i];
    all_constant &= in[i]->op == OP_CONSTANT;
    numbers[i] = in[i]->number;
  }
  if (all_constant) return make_constant(graph, op_compute(node->op, numbers));
  // Work on the smaller value, and spread the result.
  if (any_spread)
    return make(graph,
                NODE(node->op, .inputs = in, .input_count = node->input_count, .is_branch = node->is_branch));

  Node *broadcast = before_broadcast(graph, node);
  if (broadcast) return broadcast;

  Op op = node->op;
  if (op == OP_ADD) return is_constant(in[0], 0) ? in[1] : is_constant(in[1], 0) ? in[0] : NULL;
  if (op == OP_SUBTRACT) return is_constant(in[1], 0) ? in[0] : NULL;
  if (op == OP_MULTIPLY) return is_constant(in[0], 1) ? in[1] : is_constant(in[1], 1) ? in[0] : NULL;
  if (op == OP_DIVIDE) return is_constant(in[1], 1) ? in[0] : NULL;
  if (op == OP_NEGATE) return in[0]->op == OP_NEGATE ? in[0]->inputs[0] : NULL;
  if (op == OP_POWER) return simplify_power(graph, in[0], in[1]);
  if (op == OP_SELECT) return in[0]->op == OP_CONSTANT ? in[in[0]->number != 0 ? 1 : 2] : NULL;
  return NULL;
}

// The piece that holds the whole slice, if one is known to.
static Node *slice_of_concat(Graph *graph, const Node *slice, const Node *concat) {
  Arena *arena = graph->arena;
  Size offset = slice->offset[0], length = shape_length(arena, slice->shape);
  for (int i = 0; i < concat->input_count && !(offset.fixed < 0 && !offset.terms); i++) {
    Node *piece = concat->inputs[i];
    Size piece_length = shape_length(arena, piece->shape);
    Size after = size_plus(arena, size_plus(arena, piece_length, -1, offset), -1, length);
    if (!offset.terms && !after.terms && after.fixed >= 0)
      return make_slice(graph, piece, offset, slice->shape);
    offset = size_plus(arena, offset, -1, piece_length);
  }
  return NULL;
}

static Node *simplify_slice(Graph *graph, const Node *node) {
  Node *whole = node->inputs[0];
  if (shape_equal(whole->shape, node->shape)) return whole;
  if (whole->op == OP_CONSTANT) return whole;
  if (whole->op == OP_SPREAD) {
    Node *source = whole->inputs[0];
    return source->shape.rank ? make_slice(graph, source, node->offset[0], node->shape) : source;
  }
  if (whole->op == OP_SLICE)
    return make_slice(graph, whole->inputs[0], size_plus(graph->arena, whole->offset[0], 1, node->offset[0]),
                      node->shape);
  return whole->op == OP_CONCAT ? slice_of_concat(graph, node, whole) : NULL;
}

static Node *simplify_concat(Graph *graph, const Node *node) {
  if (node->input_count == 1) return make_slice(graph, node->inputs[0], fixed_size(0), node->shape);
  int count = 0;
  for (int i = 0; i < node->input_count; i++)
    count += node->inputs[i]->op == OP_CONCAT ? node->inputs[i]->input_count : 1;
  if (count == node->input_count || count > MOST_CONCAT_PIECES) return NULL;
  Nodes pieces = {0};
  for (int i = 0; i < node->input_count; i++) {
    Node *piece = node->inputs[i];
    if (!may_take_apart(graph, piece))
      PUSH(graph->arena, pieces, piece);
    else
      for (int j = 0; j < piece->input_count; j++) PUSH(graph->arena, pieces, piece->inputs[j]);
  }
  return pieces.count > node->input_count ? make_concat(graph, pieces) : NULL;
}

// What is left of these two has more than one row and more than one column.
static Node *simplify_broadcast(Graph *graph, const Node *node) {
  Node *vector = without_spread(node->inputs[0]);
  if (shape_is_single(vector->shape)) return make_slice(graph, vector, fixed_size(0), NUMBER_SHAPE);
  if (size_is(node->shape.sizes[!node->dimension], 1))
    return make_slice(graph, vector, fixed_size(0), node->shape);
  return vector == node->inputs[0] ? NULL : make_broadcast(graph, vector, node->dimension, node->shape);
}

static Node *simplify_across(Graph *graph, const Node *node) {
  Node *matrix = node->inputs[0];
  if (shape_is_single(node->shape))
    return make_unary(graph, node->op == OP_SUM_ACROSS ? OP_SUM : OP_LARGEST, matrix);
  return size_is(matrix->shape.sizes[!node->dimension], 1)
             ? make_slice(graph, matrix, fixed_size(0), node->shape)
             : NULL;
}

// The value that an operation undoes the making of, if it does.
static Node *undone(const Node *node) {
  static const Op inverses[][2] = {
      {OP_TRANSPOSE, OP_TRANSPOSE}, {OP_REVERSE, OP_REVERSE}, {OP_SPLIT, OP_JOIN}, {OP_JOIN, OP_SPLIT}};
  const Node *input = node->inputs[0];
  for (int i = 0; i < COUNT_OF(inverses); i++)
    if (node->op == inverses[i][0] && input->op == inverses[i][1] && input->axis == node->axis)
      return input->inputs[0];
  return NULL;
}

static bool changes_nothing(const Node *node) {
  const Node *input = node->inputs[0];
  if (node->op == OP_SHIFT) return node->distance == 0;
  if (node->op == OP_CUMSUM) return shape_is_single(node->shape);
  if (node->op == OP_RENAME) return node->axis == NO_AXIS;
  return (node->op == OP_SPREAD || node->op == OP_SUM_OVER) && shape_equal(input->shape, node->shape) &&
         axes_equal(input->axes, node->axes);
}

Node *simplify(Graph *graph, const Node *node) {
  Op op = node->op;
  if (node->input_count == 0 || op_is_stored_copy(op)) return NULL;
  Node *first = node->inputs[0];
  if (op == OP_SPREAD && first->op == OP_SPREAD) return first->inputs[0];
  if (op == OP_FIRST && axis_is_strip(node->axis) && first->op == OP_SPREAD &&
      !axes_hold(first->inputs[0]->axes, node->axis))
    return first->inputs[0];
  if (changes_nothing(node)) return first;
  if (undone(node)) return make_slice(graph, undone(node), fixed_size(0), node->shape);
  if (op == OP_SLICE) return simplify_slice(graph, node);
  if (op == OP_CONCAT) return simplify_concat(graph, node);
  if (op == OP_BROADCAST) return simplify_broadcast(graph, node);
  if (op_reduces_across(op)) return simplify_across(graph, node);
  if (op == OP_OUTER) {
    Node *column = make_broadcast(graph, first, 0, node->shape);
    return multiply(graph, column, make_broadcast(graph, node->inputs[1], 1, node->shape));
  }
  if (op_form(op) == FORM_REDUCTION && shape_is_single(first->shape))
    return make_slice(graph, first, fixed_size(0), NUMBER_SHAPE);
  return op_is_elementwise(op) && op != OP_SPREAD ? simplify_elementwise(graph, node) : NULL;
}
