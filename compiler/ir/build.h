// Makes nodes. In a graph that simplifies, what comes back may be another node with the same value, shape
// and axes.
#pragma once

#include "ir/graph.h"

// The start of a node's description, as in NODE(OP_SHIFT, .distance = 1).
#define NODE(...) ((Node){.op = __VA_ARGS__})
#define INPUTS(...) .inputs = (Node *[]){__VA_ARGS__}, .input_count = COUNT_OF(((Node *[]){__VA_ARGS__}))

// Fills in whatever the type rules derive. The inputs are copied.
Node *make(Graph *graph, Node description);
// The same, for an operation along `axis`.
Node *make_along(Graph *graph, int axis, Node description);

Node *make_constant(Graph *graph, double number);
Node *make_size(Graph *graph, Size size);
Node *make_unary(Graph *graph, Op op, Node *x);
Node *make_binary(Graph *graph, Op op, Node *a, Node *b);
Node *make_select(Graph *graph, Node *condition, Node *yes, Node *no);
Node *make_spread(Graph *graph, Node *x, Shape shape, Axes axes);
Node *make_slice(Graph *graph, Node *x, Size offset, Shape shape);
// In both, `dimension` is the one of the matrix that the vector runs along.
Node *make_broadcast(Graph *graph, Node *vector, int dimension, Shape shape);
Node *make_sum_across(Graph *graph, Node *matrix, int dimension);
// More pieces than this are joined in groups first, so that whatever goes through a node's inputs is soon
// done.
enum { MOST_CONCAT_PIECES = 64 };
Node *make_concat(Graph *graph, Nodes pieces);
// Whether the node is a CONCAT whose pieces may each be given work of their own. Many users of one wide value
// would multiply the graph's size, so a pass may do this for only so many pieces in all.
bool may_take_apart(Graph *graph, const Node *node);
// What lies along `from` comes to lie along `to`.
Node *make_rename(Graph *graph, Node *x, int from, int to);
// These complete a FRAMES or an OVERLAP. The first joins each frame into `shape`. The second leaves its parts
// along a strip, if frames overlap.
Node *make_frames(Graph *graph, int from, Node description, Framing framing, Shape shape);
Node *make_overlaps(Graph *graph, int from, Node description, Framing framing);
// From a vector or a number at each position of its one ragged axis, a matrix or a vector for each chunk, and
// back.
Node *make_chunks(Graph *graph, Node *x, double past_end);
Node *make_from_chunks(Graph *graph, Node *chunks, Shape shape);
// 1 at each point of `axes` that has another so many positions back along the axis, and otherwise 0.
Node *make_has_earlier(Graph *graph, Axes axes, int axis, int distance);
Node *make_position(Graph *graph, int axis);
Node *make_length(Graph *graph, int axis);
// Its first input is the caller's to set.
Node *make_delay(Graph *graph, int axis, int direction, Shape shape, Axes axes, Node *start);

static inline Node *add(Graph *graph, Node *a, Node *b) { return make_binary(graph, OP_ADD, a, b); }
static inline Node *subtract(Graph *graph, Node *a, Node *b) { return make_binary(graph, OP_SUBTRACT, a, b); }
static inline Node *multiply(Graph *graph, Node *a, Node *b) { return make_binary(graph, OP_MULTIPLY, a, b); }
static inline Node *divide(Graph *graph, Node *a, Node *b) { return make_binary(graph, OP_DIVIDE, a, b); }

static inline Node *make_matmul(Graph *graph, Node *a, Node *b, bool keeps_f32) {
  return make(graph, NODE(OP_MATMUL, INPUTS(a, b), .keeps_f32 = keeps_f32));
}

static inline Node *only_where(Graph *graph, Node *condition, Node *x) {
  return make_select(graph, condition, x, make_constant(graph, 0));
}
static inline Node *except_where(Graph *graph, Node *condition, Node *x) {
  return make_select(graph, condition, make_constant(graph, 0), x);
}

static inline Node *without_spread(Node *node) { return node->op == OP_SPREAD ? node->inputs[0] : node; }

static inline bool is_constant(const Node *node, double number) {
  return node->op == OP_CONSTANT && node->number == number;
}

// A simpler node with the same value, or NULL. It may have a smaller shape or fewer axes.
Node *simplify(Graph *graph, const Node *node);
