// Reads a vector's entry where it lies, if each pair of positions picks its own.
//   before:  sum(if iota == i then v else 0)
//   after:   if 0 <= i < size(v) then row(v as a column, i) else 0
// The first form joins a pass that goes over the vector anyway, as a cross-entropy's does. But a table of
// biases by distance would be gone through once for each pair.
#include "ir/rewrite.h"
#include "passes/passes.h"

static Node *look_up(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  if (node->op != OP_SUM || node->axes.ragged_count < 2) return NULL;
  const Node *picked = mapped_input(rewriter, node, 0);
  if (picked->op != OP_SELECT || !is_constant(picked->inputs[2], 0)) return NULL;
  Node *is_picked = picked->inputs[0], *vector = picked->inputs[1];
  if (is_picked->op != OP_EQUAL || is_picked->inputs[0]->op != OP_IOTA || is_picked->inputs[1]->shape.rank ||
      vector->shape.rank != 1 || vector->axes.ragged_count > 1)
    return NULL;
  Graph *graph = rewriter->to;
  Node *index = is_picked->inputs[1], *zero = make_constant(graph, 0);
  Node *whole = make_unary(graph, OP_FLOOR, index),
       *last = subtract(graph, make_size(graph, vector->shape.sizes[0]), make_constant(graph, 1));
  // In this order, NaN becomes 0.
  Node *row = make_binary(graph, OP_MIN, make_binary(graph, OP_MAX, zero, whole), last);
  Node *column =
      make_slice(graph, vector, fixed_size(0), matrix_shape(vector->shape.sizes[0], fixed_size(1)));
  Node *entry = make_slice(graph, make_binary(graph, OP_ROW, column, row), fixed_size(0), NUMBER_SHAPE);
  return make_select(graph, make_binary(graph, OP_EQUAL, row, index), entry, zero);
}

Graph *look_up_entries(const Graph *graph) { return rewrite(graph, look_up, NULL); }
