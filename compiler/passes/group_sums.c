// Reorders sums of products so that each addition happens as seldom as it can.
//   before:  (W_x @ x + W_h @ h) + b            (query_term + key_term) + b
//   after:   (b + W_x @ x) + W_h @ h            (b + key_term) + query_term
// Terms outside the time loop come first, then terms are grouped by their axes, and in a group the products
// come last. Each product then adds itself to what came before, inside its own kernel.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Node *node; // in the new graph
  bool in_loop;
  int order;
} Term;

typedef LIST(Term) Terms;

typedef struct {
  Nodes *users;
  Components components;
} Grouper;

static bool is_inner_sum(const Rewriter *rewriter, const Grouper *grouper, const Node *node) {
  Nodes users = grouper->users[node->id];
  return node->op == OP_ADD && users.count == 1 && users.items[0]->op == OP_ADD &&
         !is_result(rewriter->from, node);
}

static void collect(const Rewriter *rewriter, const Grouper *grouper, const Node *sum, int loop,
                    Terms *terms) {
  for (int i = 0; i < 2; i++) {
    Node *input = sum->inputs[i];
    if (is_inner_sum(rewriter, grouper, input))
      collect(rewriter, grouper, input, loop, terms);
    else
      PUSH(rewriter->to->arena, *terms,
           (Term){rewriter->mapped[input->id], grouper->components.of[input->id] == loop, terms->count});
  }
}

static int compare_groups(const Term *a, const Term *b) {
  if (a->in_loop != b->in_loop) return a->in_loop - b->in_loop;
  Axes left = a->node->axes, right = b->node->axes;
  if (left.kind != right.kind) return (int)left.kind - (int)right.kind;
  return left.count != right.count ? left.count - right.count
                                   : memcmp(left.list, right.list, sizeof left.list);
}

static int compare_terms(const void *left, const void *right) {
  const Term *a = left, *b = right;
  int by_group = compare_groups(a, b), by_kind = (a->node->op == OP_PRODUCT) - (b->node->op == OP_PRODUCT);
  return by_group ? by_group : by_kind ? by_kind : a->order - b->order;
}

static Node *regroup(Rewriter *rewriter, Node *node, void *context) {
  const Grouper *grouper = context;
  if (node->op != OP_ADD || is_inner_sum(rewriter, grouper, node)) return NULL;
  Terms terms = {0};
  collect(rewriter, grouper, node, grouper->components.of[node->id], &terms);
  bool any_product = false;
  EACH(term, terms) any_product |= term.node->op == OP_PRODUCT;
  if (!any_product) return NULL; // a sum as the user wrote it rounds as the user expects
  qsort(terms.items, (size_t)terms.count, sizeof(Term), compare_terms);

  Graph *graph = rewriter->to;
  Node *zero = make_constant(graph, 0), *earlier = zero, *group = zero;
  EACH(term, terms) {
    // A group goes on from the sum so far if that is no wider than its own terms, and is otherwise added up
    // apart.
    if (term_index && compare_groups(&terms.items[term_index - 1], &term)) {
      earlier = add(graph, earlier, group);
      group = axes_within(earlier->axes, term.node->axes) ? earlier : zero;
      if (group == earlier) earlier = zero;
    }
    group = add(graph, group, term.node);
  }
  return add(graph, earlier, group);
}

Graph *group_sums(const Graph *graph) {
  Grouper grouper = {find_users(graph), find_components(graph)};
  return rewrite(graph, regroup, &grouper);
}
