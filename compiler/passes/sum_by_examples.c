// Sums over each example by itself, and then over the examples.
//   before:  db = sum_over(dz)
//   after:   db = sum_over(sum_over(dz, keeping the example and the fixed axes))
// A GPU's warps cannot each have a gradient of their own, as threads do, and atomic additions would land in
// no fixed order. So each entry of a sum is one warp's, and this makes enough entries for all of them. The
// tasks of a loop or a region then share nothing.
#include "ir/rewrite.h"
#include "passes/passes.h"

// A table that tokens pick from is too large to have a copy for each example. One that pairs pick from is
// not.
static bool should_split(const Node *node) {
  if (node->op != OP_SUM_OVER && node->op != OP_ROW_SUM) return false;
  Axes work = work_axes(node);
  if (node->axes.kind != SEQ_SPACE_SINGLE || work.kind != SEQ_SPACE_EXAMPLES) return false;
  return node->op == OP_SUM_OVER ? work.ragged_count > 0
                                 : work.ragged_count > 1 && !node->shape.sizes[0].terms;
}

static Node *split_sum(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  if (!should_split(node)) return NULL;
  Node own = *node, *inputs[2];
  for (int i = 0; i < node->input_count; i++) inputs[i] = mapped_input(rewriter, node, i);
  own.inputs = inputs;
  Axes work = work_axes(node), by_example = axes_union(EXAMPLE_AXES, fixed_axes(work));
  own.axes = axes_with(by_example, parent_of_axes(work));
  Node *sums = make(rewriter->to, NODE(OP_SUM_OVER, INPUTS(make(rewriter->to, own)), .axes = by_example));
  return make(rewriter->to, NODE(OP_SUM_OVER, INPUTS(sums), .axes = node->axes));
}

Graph *sum_by_examples(const Graph *graph) { return rewrite(graph, split_sum, NULL); }
