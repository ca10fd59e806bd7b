// Products between a tile of queries and many keys. The keys are read where they lie, a block at a time, so
// that each panel of columns finds the block still in the first-level cache.
#include "codegen/contract.h"
#include "codegen/panels.h"
#include "codegen/tile.h"

enum { BLOCK_KEYS = 96 };

typedef struct {
  Emitter *e;
  Strip strip; // for the first panel
} PairProduct;

static void multiply_panel(void *context, Index column, int vectors, int whole_vectors) {
  const PairProduct *product = context;
  Emitter *e = product->e;
  Strip strip = product->strip;
  strip.w = ptr_add(e, strip.w, column);
  strip.y = ptr_add(e, strip.y, column);
  if (!LLVMIsNull(strip.start.ref)) strip.start = ptr_add(e, strip.start, column);
  strip.columns = index_sub(e, strip.columns, column);
  emit_strip(e, vectors, whole_vectors, strip);
}

static Matrix turn_into_workspace(Emitter *e, Matrix b, int most_rows) {
  int64_t depth = 0;
  index_is_constant(b.columns, &depth);
  int stride = (most_rows + MAX_LANES - 1) / MAX_LANES * MAX_LANES;
  Matrix turned = {take_workspace(e, ((int)depth + MAX_LANES) * stride), index_of(e, stride), b.columns,
                   b.rows};
  transpose_rows(e, b, turned.start, turned.stride);
  return turned;
}

void emit_pair_product(Emitter *e, Matrix a, bool transposes_a, ContractPart part, int most_turned) {
  Matrix b = most_turned ? turn_into_workspace(e, part.b, most_turned) : part.b, c = part.c;
  int64_t columns = most_turned;
  if (!most_turned) index_is_constant(c.columns, &columns);
  Index zero = index_of(e, 0);
  EMIT_FOR(e, key, zero, a.rows, index_of(e, BLOCK_KEYS)) {
    Index keys = block_at(e, &key), row = transposes_a ? zero : key.at;
    Strip strip = {.x = matrix_entry(e, a, key.at, zero),
                   .w = transposes_a ? matrix_entry(e, b, key.at, zero) : b.start,
                   .start = has_start(part) ? matrix_entry(e, part.start, row, zero) : ptr_null(e),
                   .y = matrix_entry(e, c, row, zero),
                   .x_stride = a.stride,
                   .w_stride = b.stride,
                   .start_stride = part.start.stride,
                   .y_stride = c.stride,
                   .rows = transposes_a ? a.columns : keys,
                   .depth = transposes_a ? keys : a.columns,
                   .columns = c.columns,
                   .next_w = zero,
                   .is_x_transposed = transposes_a};
    for_each_panel(e, panel_width(e->unit, columns), c.columns, zero, c.columns, multiply_panel,
                   &(PairProduct){e, strip});
  }
}
