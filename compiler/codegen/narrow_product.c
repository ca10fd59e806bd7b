// y = addend + x @ W for a block of a stream's rows, where W has a few dozen rows and columns at most.
//
// A general strip would take longer to set up than to run. Here every size is a constant of the code, and
// vectors are no wider than the columns. Each sum has the terms of a row product, in its order.
#include "codegen/contract.h"
#include "codegen/tile.h"

#include <inttypes.h>

enum {
  MOST_NARROW_DEPTH = 32,
  TILE_VECTORS = 8, // of sums, as in a row product's bundle
  UNROLLED_DEPTH = 4,
};

typedef struct {
  int64_t depth, columns, panel;
  int64_t x_stride, start_stride, y_stride;
  bool has_start;
  int lanes, vectors;
} NarrowShape;

typedef struct {
  Ptr x, w, start, y;
} NarrowOperands;

static bool find_shape(const Emitter *e, Matrix x, ContractPart part, NarrowShape *shape) {
  *shape = (NarrowShape){.has_start = has_start(part), .lanes = e->unit->lanes};
  if (e->precision != SEQ_F32 || !index_is_constant(x.columns, &shape->depth) ||
      !index_is_constant(part.c.columns, &shape->columns) ||
      !index_is_constant(part.b.stride, &shape->panel) || !index_is_constant(x.stride, &shape->x_stride) ||
      !index_is_constant(part.c.stride, &shape->y_stride) ||
      !index_is_constant(part.start.stride, &shape->start_stride))
    return false;
  while (shape->lanes > 4 && shape->lanes / 2 >= shape->columns) shape->lanes /= 2;
  shape->vectors = (int)((shape->columns + shape->lanes - 1) / shape->lanes);
  return shape->depth <= MOST_NARROW_DEPTH && shape->vectors <= TILE_VECTORS / 2;
}

static Ptr past(Emitter *e, Ptr start, int64_t floats) { return ptr_add(e, start, index_of(e, floats)); }

static void add_terms(Emitter *e, const NarrowShape *shape, NarrowOperands at, Index first, int count,
                      int rows, const Ptr *sums) {
  Ptr x = ptr_add(e, at.x, first), w = ptr_add(e, at.w, index_mul(e, first, index_of(e, shape->panel)));
  for (int k = 0; k < count; k++) {
    Vec weights[TILE_VECTORS];
    for (int v = 0; v < shape->vectors; v++) {
      int64_t column = (int64_t)v * shape->lanes, within = column % shape->panel;
      weights[v] = vec_load(e, past(e, w, ((column - within) * shape->depth) + (k * shape->panel) + within),
                            shape->lanes, ALL_LANES);
    }
    for (int r = 0; r < rows; r++) {
      Vec entry = vec_broadcast(e, past(e, x, (r * shape->x_stride) + k), shape->lanes);
      for (int v = 0; v < shape->vectors; v++) {
        Ptr sum = sums[(r * shape->vectors) + v];
        variable_set(e, sum, vec_fma(e, entry, weights[v], (Vec){variable_get(e, sum)}).ref);
      }
    }
  }
}

static void emit_tile(Emitter *e, const NarrowShape *shape, NarrowOperands at, Index row, int rows) {
  at.x = ptr_add(e, at.x, index_mul(e, row, index_of(e, shape->x_stride)));
  at.start = ptr_add(e, at.start, index_mul(e, row, index_of(e, shape->start_stride)));
  at.y = ptr_add(e, at.y, index_mul(e, row, index_of(e, shape->y_stride)));
  Ptr sums[TILE_VECTORS];
  for (int i = 0; i < rows * shape->vectors; i++)
    sums[i] = new_variable(e, vec_constant(e, 0, shape->lanes).ref);
  int64_t rolled = shape->depth / UNROLLED_DEPTH * UNROLLED_DEPTH;
  if (rolled) EMIT_DO(e, k, index_of(e, 0), index_of(e, rolled), index_of(e, UNROLLED_DEPTH))
  add_terms(e, shape, at, k.at, UNROLLED_DEPTH, rows, sums);
  add_terms(e, shape, at, index_of(e, rolled), (int)(shape->depth - rolled), rows, sums);
  for (int i = 0; i < rows * shape->vectors; i++) {
    int64_t r = i / shape->vectors, column = (int64_t)(i % shape->vectors) * shape->lanes;
    Flag mask = column + shape->lanes > shape->columns
                    ? lanes_before(e, index_of(e, column), index_of(e, shape->columns), shape->lanes)
                    : ALL_LANES;
    Vec sum = {variable_get(e, sums[i])};
    if (shape->has_start)
      sum = add_start(
          e, vec_load(e, past(e, at.start, (r * shape->start_stride) + column), shape->lanes, mask), sum);
    vec_store(e, past(e, at.y, (r * shape->y_stride) + column), sum, mask);
  }
}

static void emit_part(Emitter *e, Matrix x, ContractPart part) {
  NarrowShape shape;
  find_shape(e, x, part, &shape);
  LLVMValueRef p[5];
  SHARED_FUNCTION(e, function,
                  arena_format(e->scratch,
                               "narrow_%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64
                               "_%d",
                               shape.depth, shape.columns, shape.panel, shape.x_stride, shape.start_stride,
                               shape.y_stride, shape.has_start),
                  "ppppx", p) {
    NarrowOperands operands = {{p[0]}, {p[1]}, {p[2]}, {p[3]}};
    Index done = index_of(e, 0), rows = {p[4]};
    // Whole tiles, then lower ones, and then single rows.
    for (int height = TILE_VECTORS / shape.vectors; height; height = height > 4 ? 4 : height > 1) {
      Index step = index_of(e, height);
      Index end = index_add(e, done, index_mul(e, index_div(e, index_sub(e, rows, done), step), step));
      EMIT_FOR(e, row, done, end, step) emit_tile(e, &shape, operands, row.at, height);
      done = end;
    }
  }
  call_function(
      e, function.ref,
      (LLVMValueRef[]){x.start.ref, part.b.start.ref, part.start.start.ref, part.c.start.ref, x.rows.ref});
}

bool emit_narrow_product(Emitter *e, const Contraction *product) {
  EACH(part, product->parts)
    if (!find_shape(e, product->a, part, &(NarrowShape){0})) return false;
  EACH(part, product->parts) emit_part(e, product->a, part);
  return true;
}
