// Matrices that differ from row to row, such as a state that is a matrix. Each row is a small product of its
// own, so nothing is packed or tiled. A matrix that all rows share goes through product.c instead.
#include "codegen/kernels.h"

// c[m][n] = the sum over k of a[m][k] * b[k][n]
typedef struct {
  Emitter *e;
  Ptr a, b, c; // `a` and `c` at the row being computed
  Index depth, width;
  Ptr total;
} Matmul;

static void add_dot_terms(void *context, Index column, Flag mask) {
  const Matmul *work = context;
  Emitter *e = work->e;
  Vec a = vec_load(e, ptr_add(e, work->a, column), e->unit->lanes, mask),
      b = vec_load(e, ptr_add(e, work->b, column), e->unit->lanes, mask);
  variable_set(e, work->total, vec_fma(e, a, b, (Vec){variable_get(e, work->total)}).ref);
}

static void combine_rows(void *context, Index column, Flag mask) {
  const Matmul *work = context;
  Emitter *e = work->e;
  int lanes = e->unit->lanes;
  Ptr total = new_variable(e, vec_constant(e, 0, lanes).ref);
  EMIT_FOR(e, k, index_of(e, 0), work->depth, index_of(e, 1)) {
    Vec factor = vec_broadcast(e, ptr_add(e, work->a, k.at), lanes);
    Vec row =
        vec_load(e, ptr_add(e, work->b, index_add(e, index_mul(e, k.at, work->width), column)), lanes, mask);
    variable_set(e, total, vec_fma(e, factor, row, (Vec){variable_get(e, total)}).ref);
  }
  vec_store(e, ptr_add(e, work->c, column), (Vec){variable_get(e, total)}, mask);
}

// A vector on the left is one row and on the right one column. An outer product is a column times a row.
static void emit_matmul(Frame *frame, const Node *node, Ptr a, Ptr b, Ptr c) {
  Emitter *e = frame->e;
  Shape left = node->inputs[0]->shape, right = node->inputs[1]->shape;
  bool outer = node->op == OP_OUTER;
  Size one = fixed_size(1), width = right.sizes[!outer];
  Index height = frame_size(frame, outer || left.rank == 2 ? left.sizes[0] : one);
  Matmul work = {.e = e, .b = b, .depth = frame_size(frame, outer ? one : right.sizes[0])};
  work.width = frame_size(frame, width);
  EMIT_FOR(e, m, index_of(e, 0), height, index_of(e, 1)) {
    work.a = ptr_add(e, a, index_mul(e, m.at, work.depth));
    work.c = ptr_add(e, c, index_mul(e, m.at, work.width));
    if (!size_is(width, 1)) {
      for_each_vector(e, work.width, e->unit->lanes, combine_rows, &work);
      continue;
    }
    work.total = new_variable(e, vec_constant(e, 0, e->unit->lanes).ref);
    for_each_vector(e, work.depth, e->unit->lanes, add_dot_terms, &work);
    vec_store(e, work.c, vec_reduce(e, (Vec){variable_get(e, work.total)}, vec_add), ALL_LANES);
  }
}

static void emit_transpose(Frame *frame, Shape shape, Ptr from, Ptr to) {
  Emitter *e = frame->e;
  Index height = frame_size(frame, shape.sizes[0]), width = frame_size(frame, shape.sizes[1]);
  EMIT_FOR(e, m, index_of(e, 0), height, index_of(e, 1))
    EMIT_FOR(e, n, index_of(e, 0), width, index_of(e, 1)) {
      Vec entry = vec_load(e, ptr_add(e, from, index_add(e, index_mul(e, n.at, height), m.at)), 1, ALL_LANES);
      vec_store(e, ptr_add(e, to, index_add(e, index_mul(e, m.at, width), n.at)), entry, ALL_LANES);
    }
}

static void emit_cumsum(Frame *frame, const Node *node, Ptr from, Ptr to) {
  Emitter *e = frame->e;
  Index length = frame_length(frame, node->shape), last = index_sub(e, length, index_of(e, 1));
  Ptr total = new_variable(e, vec_constant(e, 0, 1).ref);
  EMIT_FOR(e, done, index_of(e, 0), length, index_of(e, 1)) {
    Index at = node->payload > 0 ? done.at : index_sub(e, last, done.at);
    Vec entry = vec_load(e, ptr_add(e, from, at), 1, ALL_LANES);
    Vec sum = vec_add(e, (Vec){variable_get(e, total)}, entry);
    variable_set(e, total, sum.ref);
    vec_store(e, ptr_add(e, to, at), sum, ALL_LANES);
  }
}

void emit_matrix_row(Frame *frame, const Node *node, Index row) {
  Ptr from = locate_rows(frame, node->inputs[0], row, NULL).start,
      to = locate_rows(frame, node, row, NULL).start;
  if (node->op == OP_CUMSUM)
    emit_cumsum(frame, node, from, to);
  else if (node->op == OP_TRANSPOSE)
    emit_transpose(frame, node->shape, from, to);
  else
    emit_matmul(frame, node, from, locate_rows(frame, node->inputs[1], row, NULL).start, to);
}
