// With S' = diag(d) @ S + outer(k, v), stack a chunk's vectors as the rows of Q, K and V. Its reads q @ S are
//   (Q * P) @ S + M(Q, K) @ V       and it leaves       diag(all of its d) @ S + transpose(K * F) @ V
// where S is the state at its start, P[t] is the product of the decays before t, F[s] of those after s, and
// M[t, s] is the dot product of Q[t] with K[s], as that has decayed between them, for s < t.
// If v = u + a @ S, as in the delta rule, then V = U + (A * P) @ S + M(A, K) @ V, which is triangular.
//
// Decays are only ever multiplied. With no logarithm and no quotient, they may be tiny, zero or negative.
#include "passes/chunk_form.h"

static Node *matmul(const ChunkForm *c, Node *a, Node *b) {
  return make_matmul(c->graph, a, b, c->keeps_f32);
}
static Node *transpose(Graph *graph, Node *x) { return make_unary(graph, OP_TRANSPOSE, x); }
static Node *equal(Graph *graph, Node *a, Node *b) { return make_binary(graph, OP_EQUAL, a, b); }

static Shape square_shape(void) {
  return matrix_shape(fixed_size(CHUNK_FORM_STEPS), fixed_size(CHUNK_FORM_STEPS));
}

// A vector with an entry for each position, as a square's rows (0) or columns (1) have them.
static Node *in_square(Graph *graph, Node *vector, int dimension) {
  return make_broadcast(graph, vector, dimension, square_shape());
}

static Node *places_in_chunk(Graph *graph) {
  return make(graph, NODE(OP_IOTA, .shape = vector_shape(fixed_size(CHUNK_FORM_STEPS))));
}

static Node *stack_rows(const ChunkForm *c, Node *x, Shape shape, double past_end) {
  return make_chunks(c->graph, make_spread(c->graph, x, shape, axes_union(x->axes, c->rows)), past_end);
}

// Decays

static Node *run_decay(Graph *graph, Node *decay, Node *added, Node *span, int direction, double first) {
  return make(graph, NODE(OP_DECAY, INPUTS(decay, make_spread(graph, added, decay->shape, added->axes), span),
                          .distance = direction, .number = first));
}

// Each row times the decays before it in its span, or with a direction of -1, after it.
static Node *decay_rows(const ChunkForm *c, Node *rows, Node *span, int direction) {
  Graph *graph = c->graph;
  if (!c->decay) return rows;
  Node *products = run_decay(graph, c->decay, make_constant(graph, 0), span, direction, 1);
  return multiply(graph, rows,
                  products->shape.rank == rows->shape.rank ? products
                                                           : make_broadcast(graph, products, 0, rows->shape));
}

static Node *whole_chunk(Graph *graph) { return make_constant(graph, CHUNK_FORM_STEPS); }

// Where each key has a decay of its own, M is no product times a mask. But cut the chunk in halves, and those
// again. Any s and t are parted by one cut, and the decay between them is that from s to the cut times that
// from the cut to t. So it is one masked product for each size of half.
static Node *meet_by_halves(const ChunkForm *c, Node *queries, Node *keys) {
  Graph *graph = c->graph;
  Nodes sizes = {0};
  for (int size = 1; size < CHUNK_FORM_STEPS; size *= 2)
    PUSH(graph->arena, sizes, make_constant(graph, size));
  Node *span = make_along(graph, strip_axis(sizes.count),
                          NODE(OP_SPLIT, INPUTS(make_concat(graph, sizes)), .shape = NUMBER_SHAPE));
  Node *half = make_unary(graph, OP_FLOOR, divide(graph, places_in_chunk(graph), span)),
       *one = make_constant(graph, 1);
  Node *is_second = make_binary(graph, OP_REMAINDER, half, make_constant(graph, 2));
  Node *partner = make_select(graph, is_second, subtract(graph, half, one), make_constant(graph, -1));
  Node *mask =
      make_unary(graph, OP_COPY, equal(graph, in_square(graph, partner, 0), in_square(graph, half, 1)));
  Node *dots = matmul(c, decay_rows(c, queries, span, 1), transpose(graph, decay_rows(c, keys, span, -1)));
  return make(graph, NODE(OP_SUM_OVER, INPUTS(only_where(graph, mask, dots)),
                          .axes = axes_without(dots->axes, span->axis)));
}

// M
static Node *meet(const ChunkForm *c, Node *queries, Node *keys) {
  Graph *graph = c->graph;
  if (c->decay && c->decay->shape.rank == 2) return meet_by_halves(c, queries, keys);
  Node *dots = matmul(c, queries, transpose(graph, keys));
  Node *t = in_square(graph, places_in_chunk(graph), 0), *s = in_square(graph, places_in_chunk(graph), 1);
  if (!c->decay) return only_where(graph, make_binary(graph, OP_LESS, s, t), dots);
  return multiply(
      graph, dots,
      run_decay(graph, in_square(graph, c->decay, 0), equal(graph, s, t), whole_chunk(graph), 1, 0));
}

// Reads and writes

// What the chunk's own writes give the queries. One whose values are not yet known is left out.
static Node *read_writes(const ChunkForm *c, Node *queries) {
  Node *sum = NULL;
  for (int i = 0; i < c->write_count; i++)
    if (c->values[i]) sum = add_if_any(c->graph, sum, matmul(c, meet(c, queries, c->keys[i]), c->values[i]));
  return sum;
}

Node *read_by_chunks(const ChunkForm *c, AffineVector read) {
  Graph *graph = c->graph;
  if (!read.query) return read.given;
  Node *queries = stack_rows(c, read.query, c->key_shape, 0);
  Node *rows = add_if_any(graph, matmul(c, decay_rows(c, queries, whole_chunk(graph), 1), c->state),
                          read_writes(c, queries));
  return add_if_any(graph, read.given, make_from_chunks(graph, rows, c->value_shape));
}

// All but one product is the same whatever the state, and so is made for all chunks at once.
static Node *solve_values(const ChunkForm *c, Node *keys, AffineVector value) {
  Graph *graph = c->graph;
  Node *queries = stack_rows(c, value.query, c->key_shape, 0);
  Node *inverse = make_unary(graph, OP_RESOLVENT, meet(c, queries, keys));
  Node *known = add_if_any(graph, value.given ? stack_rows(c, value.given, c->value_shape, 0) : NULL,
                           read_writes(c, queries));
  Node *readers = matmul(c, inverse, decay_rows(c, queries, whole_chunk(graph), 1));
  return add_if_any(graph, known ? matmul(c, inverse, known) : NULL, matmul(c, readers, c->state));
}

static Node *decay_state(const ChunkForm *c) {
  Graph *graph = c->graph;
  if (!c->decay) return c->state;
  bool is_by_key = c->decay->shape.rank == 2;
  Node *all = make_slice(graph, decay_rows(c, c->decay, whole_chunk(graph), -1), fixed_size(0),
                         is_by_key ? c->key_shape : NUMBER_SHAPE);
  return multiply(graph, is_by_key ? make_broadcast(graph, all, 0, c->state->shape) : all, c->state);
}

// Past the end of an example nothing decays and nothing is written, so its last chunk leaves its last state.
ChunkForm make_chunk_form(Graph *graph, const LinearForm *step, Shape shape, Axes axes, Node *start) {
  int axis = axes.list[0];
  ChunkForm c = {graph, ragged_axes(axes), vector_shape(shape.sizes[0]), vector_shape(shape.sizes[1]),
                 .write_count = step->write_count};
  c.state = make_delay(graph, chunk_axis(axis), 1, shape,
                       axes_with(axes_without(axes, axis), chunk_axis(axis)), start);
  Node *decay = step->decay ? without_spread(step->decay) : make_constant(graph, 0);
  if (!is_constant(decay, 1)) c.decay = stack_rows(&c, decay, decay->shape, 1);
  for (int i = 0; i < c.write_count; i++) {
    Write write = step->writes[i];
    c.keeps_f32 |= write.value.query != NULL;
    c.keys[i] = stack_rows(&c, write.key, c.key_shape, 0);
    if (write.value.given && !write.value.query)
      c.values[i] = stack_rows(&c, write.value.given, c.value_shape, 0);
  }
  for (int i = 0; i < c.write_count; i++)
    if (step->writes[i].value.query) c.values[i] = solve_values(&c, c.keys[i], step->writes[i].value);
  c.next = decay_state(&c);
  for (int i = 0; i < c.write_count; i++)
    c.next =
        add(graph, c.next,
            matmul(&c, transpose(graph, decay_rows(&c, c.keys[i], whole_chunk(graph), -1)), c.values[i]));
  c.state->inputs[0] = c.next;
  c.keeps_f32 = false;
  return c;
}
