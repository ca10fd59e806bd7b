// Gives what is made of a whole sequence a form that a stream can keep up to date.
//   before:  total = sum_over(x)               top = max_over(x)
//   after:   total = last(cumsum_over(x))      top = last(m), where m = max(delay(m), x)
// A `last` reads only the latest row. The logits of `ctc` become the tokens of their best path.
#include "ir/flow.h"
#include "ir/rewrite.h"
#include "ir/waits.h"
#include "passes/passes.h"

#include <float.h>
#include <math.h>

static Node *last_of(Graph *graph, Node *x) {
  return make_along(graph, x->axes.list[0], NODE(OP_LAST, INPUTS(x)));
}

static Node *if_empty(Graph *graph, int axis, double number, Node *otherwise) {
  return make_select(graph, make_length(graph, axis), otherwise, make_constant(graph, number));
}

static Node *state_like(Graph *graph, const Node *x, double start) {
  return make_delay(graph, x->axes.list[0], 1, x->shape, x->axes, make_constant(graph, start));
}

// Returns the state, whose first input is the largest so far.
static Node *keep_largest(Graph *graph, Node *x, double start) {
  Node *state = state_like(graph, x, start);
  state->inputs[0] = make_binary(graph, OP_MAX, state, x);
  return state;
}

static Node *power_of(Graph *graph, Node *x, Node *less) {
  return make_unary(graph, OP_EXP, subtract(graph, x, less));
}

// A term of a sum, as outer * inner * exp(exponent - less). Only `outer` and `less` need the whole sequence,
// and they are the same at each position. So are the terms of `logsumexp`, and of a softmax's weighted sum.
typedef struct {
  Rewriter *rewriter;
  const bool *waits;
  Node *outer, *inner, *exponent, *less;
} Factors;

static bool add_factor(Factors *f, Node *node, int depth) {
  Graph *graph = f->rewriter->to;
  Node *const *mapped = f->rewriter->mapped;
  node = without_spread(node);
  if (!f->waits[node->id] || !node->axes.ragged_count) {
    Node **product = f->waits[node->id] ? &f->outer : &f->inner;
    *product = multiply(graph, *product, mapped[node->id]);
    return true;
  }
  if (!depth) return false;
  if (node->op == OP_MULTIPLY)
    return add_factor(f, node->inputs[0], depth - 1) && add_factor(f, node->inputs[1], depth - 1);
  if (node->op == OP_DIVIDE && !node->inputs[1]->axes.ragged_count) {
    f->outer = divide(graph, f->outer, mapped_input(f->rewriter, node, 1));
    return add_factor(f, node->inputs[0], depth - 1);
  }
  if (node->op != OP_EXP || f->exponent) return false;
  const Node *gap = node->inputs[0];
  if (gap->op != OP_SUBTRACT || f->waits[gap->inputs[0]->id] || gap->inputs[1]->axes.ragged_count)
    return false;
  f->exponent = mapped_input(f->rewriter, gap, 0);
  f->less = mapped_input(f->rewriter, gap, 1);
  return true;
}

static Node *total_of(Graph *graph, Node *x) {
  return last_of(graph, make_along(graph, x->axes.list[0], NODE(OP_CUMSUM_OVER, INPUTS(x), .distance = 1)));
}

// The total is kept in units of the largest power so far, so nothing overflows. That starts finite, so that
// an exponent of -inf adds 0.
static Node *total_of_powers(Graph *graph, const Factors *f, Node *inner) {
  Node *before = keep_largest(graph, f->exponent, -FLT_MAX), *largest = before->inputs[0];
  Node *total = state_like(graph, inner, 0);
  total->inputs[0] = add(graph, multiply(graph, total, power_of(graph, before, largest)),
                         multiply(graph, inner, power_of(graph, f->exponent, largest)));
  return multiply(graph, last_of(graph, total->inputs[0]), power_of(graph, last_of(graph, largest), f->less));
}

static Node *keep_running(Rewriter *rewriter, Node *node, void *waits) {
  enum { DEEPEST = 6 }; // keeps shared factors from taking exponential time
  Graph *graph = rewriter->to;
  if (!is_summary(node) || !is_accumulated(node)) return NULL;
  Node *x = mapped_input(rewriter, node, 0), *one = make_constant(graph, 1);
  int axis = x->axes.list[0];
  if (node->op == OP_MAX_OVER)
    return if_empty(graph, axis, -INFINITY, last_of(graph, keep_largest(graph, x, -INFINITY)->inputs[0]));
  Factors f = {rewriter, waits, one, one, NULL, NULL};
  if (!f.waits[node->inputs[0]->id] || !add_factor(&f, node->inputs[0], DEEPEST)) return total_of(graph, x);
  Node *inner = make_spread(graph, f.inner, x->shape, x->axes);
  Node *total = f.exponent ? total_of_powers(graph, &f, inner) : total_of(graph, inner);
  return if_empty(graph, axis, 0, multiply(graph, f.outer, total));
}

// For each frame, the token that it adds to the text, or else the blank.
static Node *follow_best_path(Graph *graph, Node *logits) {
  Node *blank = make_constant(graph, SEQ_END_TOKEN), *one = make_constant(graph, 1);
  Node *size = make_size(graph, logits->shape.sizes[0]);
  // Counted from the end, so that the earliest wins a tie, and no token has the 0 that `shift` starts with.
  Node *ranks = subtract(graph, size, make(graph, NODE(OP_IOTA, .shape = logits->shape)));
  Node *wins = make_binary(graph, OP_EQUAL, logits, make_unary(graph, OP_LARGEST, logits));
  Node *rank = make_unary(graph, OP_LARGEST, only_where(graph, wins, ranks));
  Node *before = make_along(graph, logits->axes.list[0], NODE(OP_SHIFT, INPUTS(rank), .distance = 1));
  Node *token =
      make_select(graph, make_binary(graph, OP_LESS, rank, one), blank, subtract(graph, size, rank));
  return make_select(graph, make_binary(graph, OP_EQUAL, rank, before), blank, token);
}

Graph *form_running(const Graph *from) {
  bool *waits = NEW_ARRAY(from->arena, bool, from->nodes.count);
  EACH(node, from->nodes) waits[node->id] = is_summary(node);
  mark_downstream(from, waits, NULL);
  Graph *graph = rewrite(from, keep_running, waits);
  EACH(port, graph->signature->ports) {
    if (port.form != SEQ_FORM_CTC) continue;
    Node **output = result_of(graph, port_index, SEQ_RESULT_OUTPUT);
    graph->origin = (*output)->origin;
    graph->path = (*output)->path;
    *output = follow_best_path(graph, *output);
    *result_of(graph, port_index, SEQ_RESULT_LOG_TOTAL) = NULL;
  }
  graph_finish(graph);
  return graph;
}
