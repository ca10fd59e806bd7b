// Takes the exponential of a `tanh` once for each position, where its operand is a sum of a term for each.
//   before:  tanh(a(query) + b(key))
//   after:   1 - 2 / (exp(2 * a) * exp(2 * b) + 1)
// A pair then costs one division, and no polynomial. A term whose exponential would leave the floats is kept
// as a negative number instead, -a or 1 / a, and TANH_OF_SUM takes the long way where it meets one.
#include "ir/rewrite.h"
#include "passes/passes.h"

enum { LARGEST_NEAR_TERM = 20, MOST_TERMS = 16 };

typedef struct {
  Graph *graph;
  const Node *tanh;
  Node *sides[2]; // the sums of the terms along each axis. Those along neither are with the first
  int count;
} Terms;

static Node *beside(const Terms *terms, Node description) {
  description.region = terms->tanh->region;
  return make(terms->graph, description);
}

// False if some term varies along both axes.
static bool add_terms(Terms *terms, Node *node) {
  if (node->axes.ragged_count > 1)
    return node->op == OP_ADD && ++terms->count < MOST_TERMS && add_terms(terms, node->inputs[0]) &&
           add_terms(terms, node->inputs[1]);
  Node **side = &terms->sides[axes_hold(node->axes, terms->tanh->axes.list[1])];
  *side = !*side ? node
          : node->axes.ragged_count || (*side)->axes.ragged_count
              ? beside(terms, NODE(OP_ADD, INPUTS(*side, node)))
              : add(terms->graph, *side, node);
  return true;
}

static Node *make_factor(const Terms *terms, Node *x) {
  Graph *graph = terms->graph;
  Node *size = beside(terms, NODE(OP_ABS, INPUTS(x))), *twice = beside(terms, NODE(OP_ADD, INPUTS(x, x)));
  Node *is_near = beside(terms, NODE(OP_LESS, INPUTS(size, make_constant(graph, LARGEST_NEAR_TERM))));
  Node *is_low = beside(terms, NODE(OP_LESS, INPUTS(x, make_constant(graph, 0))));
  Node *inverse = beside(terms, NODE(OP_DIVIDE, INPUTS(make_constant(graph, 1), x)));
  Node *negated = beside(terms, NODE(OP_NEGATE, INPUTS(x)));
  Node *far = beside(terms, NODE(OP_SELECT, INPUTS(is_low, inverse, negated)));
  Node *near = beside(terms, NODE(OP_EXP, INPUTS(twice)));
  return beside(terms, NODE(OP_SELECT, INPUTS(is_near, near, far)));
}

static Node *split(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  if (node->op != OP_TANH || node->axes.ragged_count != 2 || shape_is_single(node->shape)) return NULL;
  // Outside a region, what lies along a past is only a view, and nothing more can be kept there.
  if (!node->region && is_past(axis_in(rewriter->to->signature, node->axes.list[1]))) return NULL;
  Terms terms = {rewriter->to, .tanh = node};
  if (!add_terms(&terms, mapped_input(rewriter, node, 0)) || !terms.sides[0] || !terms.sides[1]) return NULL;
  Node *first = make_factor(&terms, terms.sides[0]), *second = make_factor(&terms, terms.sides[1]);
  return beside(&terms, NODE(OP_TANH_OF_SUM, INPUTS(first, second)));
}

Graph *split_tanh(const Graph *graph) { return rewrite(graph, split, NULL); }
