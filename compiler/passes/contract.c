// Finds the matrix products within sums over pairs, whatever else their terms are multiplied by.
//   before:  s = sum(q * k * g)        o = sum_over(p * r(query) * v(key))
//   after:   s = dots(q * g, k)        o = r * weighted_sum(p, v)
// A sum is a product of matrices if each of its vector factors lacks one of the two axes. It also gives each
// task of a region a sum of its own, and leaves adding those up for afterwards.
#include "ir/rewrite.h"
#include "passes/pairs.h"
#include "passes/passes.h"

enum {
  LEAST_CONTRACTED_WIDTH = 4,
  MOST_CONTRACTED_WIDTH = 4096, // a tile of queries is copied into a kernel's workspace
  MOST_FACTORS = 16,
};

// A product, sorted by what its factors vary along. NULL stands for 1.
typedef struct {
  Graph *graph;
  int sides[2]; // the two axes
  Node *of_side[2], *of_neither, *of_pair;
  int count;
  bool has_pair_vector;
  bool is_guarded; // it is 0 wherever its number for the pair is, even if another factor is not finite
} Factors;

static Node *times(Graph *graph, Node *product, Node *factor) {
  return product && factor ? multiply(graph, product, factor) : product ? product : factor;
}

static bool is_pair(const Node *node) { return node->axes.ragged_count == 2; }

// The differentiator's `if dy == 0 then 0 else dy * x`.
static bool is_guard(const Node *node) {
  if (node->op != OP_SELECT || !node->shape.rank || !is_constant(node->inputs[1], 0)) return false;
  const Node *condition = node->inputs[0], *product = node->inputs[2];
  return condition->op == OP_EQUAL && !condition->shape.rank && is_constant(condition->inputs[1], 0) &&
         product->op == OP_MULTIPLY &&
         (product->inputs[0] == condition->inputs[0] || product->inputs[1] == condition->inputs[0]);
}

static void add_factors(Factors *f, Node *node) {
  if (is_pair(node) && (node->op == OP_SPREAD || is_guard(node))) {
    f->is_guarded |= node->op == OP_SELECT;
    add_factors(f, node->inputs[node->input_count - 1]);
  } else if (is_pair(node) && node->op == OP_MULTIPLY && ++f->count < MOST_FACTORS) {
    add_factors(f, node->inputs[0]);
    add_factors(f, node->inputs[1]);
  } else {
    f->has_pair_vector |= is_pair(node) && node->shape.rank;
    Node **product = is_pair(node)             ? &f->of_pair
                     : node->axes.ragged_count ? &f->of_side[node->axes.list[0] == f->sides[1]]
                                               : &f->of_neither;
    *product = times(f->graph, *product, node);
  }
}

static bool is_worth_contracting(Shape shape) {
  int64_t width = shape.sizes[0].fixed * shape.sizes[1].fixed;
  return !shape.sizes[0].terms && !shape.sizes[1].terms && width >= LEAST_CONTRACTED_WIDTH &&
         width <= MOST_CONTRACTED_WIDTH;
}

static bool is_vector(const Node *node) { return node && node->shape.rank; }

static Node *contract_dots(Graph *graph, Region region, Node *terms) {
  Factors f = {graph, .sides = {region.query, region.key}};
  add_factors(&f, terms);
  if (f.has_pair_vector || f.is_guarded || !is_vector(f.of_side[0]) || !is_vector(f.of_side[1])) return NULL;
  return times(graph, make_binary(graph, OP_DOTS, times(graph, f.of_side[0], f.of_neither), f.of_side[1]),
               f.of_pair);
}

static Node *zero_unless_finite(Graph *graph, Node *x) {
  Node *zero = make_constant(graph, 0);
  return make_select(graph, make_binary(graph, OP_EQUAL, subtract(graph, x, x), zero), x, zero);
}

static Node *contract_sum(Graph *graph, Region region, Node *terms, int kept) {
  int summed = kept == region.query ? region.key : region.query;
  Factors f = {graph, .sides = {kept, summed}};
  add_factors(&f, terms);
  if (f.has_pair_vector || !f.of_pair || !is_vector(f.of_side[1])) return NULL;
  // A query that sees no key may have divided by that nothing, and still shares a tile with those that do.
  Axis key = axis_in(graph->signature, region.key);
  bool may_see_nothing = summed == region.query && key.kind == AXIS_BAND && key.original != region.query;
  Node *vectors = f.is_guarded || may_see_nothing ? zero_unless_finite(graph, f.of_side[1]) : f.of_side[1];
  Node *sum = make_along(graph, summed, NODE(OP_WEIGHTED_SUM, INPUTS(f.of_pair, vectors))),
       *scale = times(graph, f.of_side[0], f.of_neither);
  return scale ? make_select(graph, sum, multiply(graph, sum, scale), sum) : sum;
}

static Node *sum_by_tasks(Rewriter *rewriter, const PairGroup *group, const Node *node) {
  Region region = group->region;
  Graph *graph = rewriter->to;
  Node *terms = mapped_input(rewriter, node, 0), *part = NULL;
  int kept = node->axes.ragged_count ? node->axes.list[0] : region.query;
  Axes own = axes_union(axes_with(node->axes, kept), fixed_axes(terms->axes));
  if (node->op == OP_SUM_OVER && is_worth_contracting(node->shape))
    part = contract_sum(graph, region, terms, kept);
  if (!part && group->is_in_cycle) return NULL;
  part = part ? make_spread(graph, part, node->shape, own)
              : make(graph, NODE(node->op, INPUTS(terms), .axes = own));
  return axes_equal(own, node->axes) ? part : make(graph, NODE(node->op, INPUTS(part), .axes = node->axes));
}

static Node *contract(Rewriter *rewriter, Node *node, void *context) {
  const PairGroup *group = ((PairGroup **)context)[node->id];
  if (!group) return NULL;
  if (sums_pairs(node) && (node->op == OP_SUM_OVER || node->op == OP_MAX_OVER))
    return sum_by_tasks(rewriter, group, node);
  if (node->op != OP_SUM || !is_worth_contracting(node->inputs[0]->shape)) return NULL;
  Node *dots = contract_dots(rewriter->to, group->region, mapped_input(rewriter, node, 0));
  return dots ? make_spread(rewriter->to, dots, node->shape, node->axes) : NULL;
}

Graph *contract_pairs(const Graph *graph) {
  return rewrite(graph, contract, (void *)find_pair_groups(graph, true));
}
