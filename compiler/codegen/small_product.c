// Products of matrices that differ from row to row, such as a state that is a matrix.
#include "codegen/contract.h"

typedef struct {
  Emitter *e;
  Ptr a, c; // at the row being computed
  Matrix b;
  Ptr total;
} SmallProduct;

static void add_dot_terms(void *context, Index column, Flag mask) {
  const SmallProduct *work = context;
  Emitter *e = work->e;
  Vec a = vec_load(e, ptr_add(e, work->a, column), e->unit->lanes, mask),
      b = vec_load(e, ptr_add(e, work->b.start, column), e->unit->lanes, mask);
  variable_set(e, work->total, vec_fma(e, a, b, (Vec){variable_get(e, work->total)}).ref);
}

static void combine_rows(void *context, Index column, Flag mask) {
  const SmallProduct *work = context;
  Emitter *e = work->e;
  int lanes = e->unit->lanes;
  Ptr total = new_variable(e, vec_constant(e, 0, lanes).ref);
  EMIT_FOR(e, k, index_of(e, 0), work->b.rows, index_of(e, 1)) {
    Vec factor = vec_broadcast(e, ptr_add(e, work->a, k.at), lanes);
    Vec row = vec_load(e, matrix_entry(e, work->b, k.at, column), lanes, mask);
    variable_set(e, total, vec_fma(e, factor, row, (Vec){variable_get(e, total)}).ref);
  }
  vec_store(e, ptr_add(e, work->c, column), (Vec){variable_get(e, total)}, mask);
}

void emit_small_product(Emitter *e, Matrix a, ContractPart part) {
  Index zero = index_of(e, 0);
  // With one column whose entries lie side by side, the vectors run along the depth instead.
  bool is_dot = index_is(part.b.columns, 1) && index_is(part.b.stride, 1);
  EMIT_FOR(e, m, zero, a.rows, index_of(e, 1)) {
    SmallProduct work = {e, matrix_entry(e, a, m.at, zero), matrix_entry(e, part.c, m.at, zero), .b = part.b};
    if (!is_dot) {
      for_each_vector(e, part.b.columns, e->unit->lanes, combine_rows, &work);
      continue;
    }
    work.total = new_variable(e, vec_constant(e, 0, e->unit->lanes).ref);
    for_each_vector(e, part.b.rows, e->unit->lanes, add_dot_terms, &work);
    vec_store(e, work.c, vec_reduce(e, (Vec){variable_get(e, work.total)}, vec_add), ALL_LANES);
  }
}
