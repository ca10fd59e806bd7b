#include "codegen/tile.h"

enum { LINE_FLOATS = 16, PREFETCH_FLOATS = 512 };

static Ptr tile_entry(Emitter *e, Ptr base, Index stride, int row, int vector) {
  return ptr_add(
      e, base,
      index_add(e, index_mul(e, stride, index_of(e, row)), index_of(e, (int64_t)vector * e->unit->lanes)));
}

static void emit_tile(Emitter *e, StripKind kind, const Strip *tile, int rows, const Flag *masks,
                      Flag has_start) {
  int lanes = e->unit->lanes;
  Ptr sums[MAX_TILE_ROWS][MAX_TILE_VECTORS];
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < kind.vectors; v++) {
      sums[r][v] = new_variable(e, vec_constant(e, 0, lanes).ref);
      // The start is added last, so that it has the whole tile's time to arrive.
      if (v * lanes % LINE_FLOATS == 0) prefetch(e, tile_entry(e, tile->start, tile->start_stride, r, v));
    }

  EMIT_FOR(e, k, index_of(e, 0), tile->depth, index_of(e, 1)) {
    Ptr w_row = ptr_add(e, tile->w, index_mul(e, k.at, tile->w_stride));
    Ptr x_column = ptr_add(e, tile->x, kind.outer ? index_mul(e, k.at, tile->x_stride) : k.at);
    Vec w[MAX_TILE_VECTORS];
    for (int v = 0; v < kind.vectors; v++) {
      w[v] = vec_load(e, ptr_add(e, w_row, index_of(e, (int64_t)v * lanes)), lanes,
                      kind.outer ? masks[v] : ALL_LANES);
      if (!kind.outer && v * lanes % LINE_FLOATS == 0)
        prefetch(e, ptr_add(e, w_row, index_of(e, PREFETCH_FLOATS + (v * lanes))));
    }
    for (int r = 0; r < rows; r++) {
      Vec x = vec_broadcast(e, tile_entry(e, x_column, kind.outer ? index_of(e, 1) : tile->x_stride, r, 0),
                            lanes);
      for (int v = 0; v < kind.vectors; v++)
        variable_set(e, sums[r][v], vec_fma(e, x, w[v], (Vec){variable_get(e, sums[r][v])}).ref);
    }
  }

  EMIT_IF(e, has_start)
    for (int r = 0; r < rows; r++)
      for (int v = 0; v < kind.vectors; v++) {
        Vec start = vec_load(e, tile_entry(e, tile->start, tile->start_stride, r, v), lanes, masks[v]);
        variable_set(e, sums[r][v], vec_add(e, start, (Vec){variable_get(e, sums[r][v])}).ref);
      }
  for (int r = 0; r < rows; r++)
    for (int v = 0; v < kind.vectors; v++)
      vec_store(e, tile_entry(e, tile->y, tile->y_stride, r, v), (Vec){variable_get(e, sums[r][v])},
                masks[v]);
}

// Splits the rows evenly, 16 into 6 + 5 + 5, since a low tile cannot hide the latency of its sums.
static void emit_tiles(Emitter *e, StripKind kind, const Strip *strip) {
  int tallest = e->unit->tile_rows[kind.vectors];
  Flag masks[MAX_TILE_VECTORS] = {{0}}, has_start = {LLVMBuildIsNotNull(e->ir, strip->start.ref, "")};
  for (int v = kind.whole_vectors; v < kind.vectors; v++)
    masks[v] = lanes_before(e, index_of(e, (int64_t)v * e->unit->lanes), strip->columns);
  Index count = index_div_up(e, strip->rows, index_of(e, tallest)), low = index_div(e, strip->rows, count);
  Index higher_count = index_sub(e, strip->rows, index_mul(e, low, count));

  EMIT_FOR(e, done, index_of(e, 0), count, index_of(e, 1)) {
    Index row = index_add(e, index_mul(e, done.at, low), index_min(e, done.at, higher_count));
    Index height =
        index_select(e, index_less(e, done.at, higher_count), index_add(e, low, index_of(e, 1)), low);
    Strip tile = *strip;
    tile.x = ptr_add(e, strip->x, kind.outer ? row : index_mul(e, row, strip->x_stride));
    tile.start = ptr_add(e, strip->start, index_mul(e, row, strip->start_stride));
    tile.y = ptr_add(e, strip->y, index_mul(e, row, strip->y_stride));

    LLVMBasicBlockRef after = new_block(e, "tiled");
    LLVMValueRef choice = LLVMBuildSwitch(e->ir, height.ref, after, (unsigned)tallest);
    for (int rows = 1; rows <= tallest; rows++) {
      LLVMBasicBlockRef block = new_block(e, "tile");
      LLVMAddCase(choice, index_of(e, rows).ref, block);
      resume(e, block);
      emit_tile(e, kind, &tile, rows, masks, has_start);
      LLVMBuildBr(e->ir, after);
    }
    resume(e, after);
  }
}

static LLVMValueRef strip_function(Emitter *e, StripKind kind) {
  const char *name = arena_format(e->arena, "%s_strip_%d_%d", kind.outer ? "outer" : "product", kind.vectors,
                                  kind.whole_vectors);
  LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
  if (function) return function;
  LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->ir);
  function = begin_function(e, name, "ppppxxxxxxx");
  LLVMValueRef p[11];
  LLVMGetParams(function, p);
  emit_tiles(
      e, kind,
      &(Strip){{p[0]}, {p[1]}, {p[2]}, {p[3]}, {p[4]}, {p[5]}, {p[6]}, {p[7]}, {p[8]}, {p[9]}, {p[10]}});
  LLVMBuildRetVoid(e->ir);
  resume(e, caller);
  return function;
}

void emit_strip(Emitter *e, StripKind kind, Strip strip) {
  call_function(e, strip_function(e, kind),
                (LLVMValueRef[]){strip.x.ref, strip.w.ref, strip.start.ref, strip.y.ref, strip.x_stride.ref,
                                 strip.w_stride.ref, strip.start_stride.ref, strip.y_stride.ref,
                                 strip.rows.ref, strip.depth.ref, strip.columns.ref});
}
