// Turns the gradient of a large table, of which a batch reads only some rows, into a list of those rows.
//   before:  gradient(row_sum(dy, token))       adds into a whole table, on each thread
//   after:   row_list(concat(dy, token))        keeps a row for each position
// The runtime then sums and clips only what was touched.
#include "ir/rewrite.h"
#include "passes/passes.h"

// A table of fewer rows stays in cache, and is less to go through than a batch's positions.
enum { LEAST_LISTED_ROWS = 256 };

// A list for every pair of positions could be far larger than the table.
static bool can_be_listed(const Node *gradient) {
  const Node *sum = gradient->inputs[0];
  Size rows = gradient->shape.sizes[0];
  return sum->op == OP_ROW_SUM && sum->inputs[0]->axes.count <= 1 && !has_fixed_axes(sum->inputs[0]->axes) &&
         (rows.terms || rows.fixed >= LEAST_LISTED_ROWS);
}

static Node *list_gradient(Rewriter *rewriter, Node *node, void *context) {
  const bool *is_dense = context;
  if (node->op != OP_GRADIENT || is_dense[node->weight]) return NULL;
  Node *sum = node->inputs[0], *pieces[] = {mapped_input(rewriter, sum, 0), mapped_input(rewriter, sum, 1)};
  Node *row = make_concat(rewriter->to, (Nodes){pieces, COUNT_OF(pieces), 0});
  return make(rewriter->to, NODE(OP_ROW_LIST, INPUTS(row), .weight = node->weight));
}

Graph *list_rows(const Graph *graph) {
  // A table that is also multiplied, as when the logits are tied to it, has a gradient in every row.
  // A layer's caller takes every row in any case.
  bool *is_dense = NEW_ARRAY(graph->arena, bool, graph->signature->weights.count);
  EACH(gradient, graph->gradients)
    is_dense[gradient->weight] |= graph->signature->layer || !can_be_listed(gradient);
  return rewrite(graph, list_gradient, is_dense);
}
