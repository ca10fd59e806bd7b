#include "codegen/operands.h"

#include "codegen/bf16.h"

Ptr take_workspace(Emitter *e, int floats) {
  if (floats > e->workspace_floats) e->workspace_floats = floats;
  return e->workspace;
}

Index count_words(Emitter *e, Index depth) {
  if (e->precision == SEQ_F32) return depth;
  return index_div_up(e, depth, index_of(e, e->precision == SEQ_INT8 ? 4 : 2));
}

// The one or two rows that make word `k` of the depth. Past the end they are the last row again.
typedef struct {
  Ptr first, second;
  Flag has_second;
} WordRow;

static WordRow find_word_row(Emitter *e, Matrix from, Index k) {
  Index one = index_of(e, 1), last = index_sub(e, from.rows, one);
  Index first = e->precision == SEQ_F32 ? k : index_add(e, k, k), second = index_add(e, first, one);
  return (WordRow){ptr_add(e, from.start, index_mul(e, index_min(e, first, last), from.stride)),
                   ptr_add(e, from.start, index_mul(e, index_min(e, second, last), from.stride)),
                   index_less(e, second, from.rows)};
}

static Vec load_words(Emitter *e, WordRow row, Index column, Flag mask) {
  int lanes = e->unit->lanes;
  Vec first = vec_load(e, ptr_add(e, row.first, column), lanes, mask);
  if (e->precision == SEQ_F32) return first;
  Vec second = vec_load(e, ptr_add(e, row.second, column), lanes, mask);
  return pair_lanes(e, first, vec_select(e, row.has_second, second, vec_constant(e, 0, lanes)));
}

void call_copier(Emitter *e, const char *name, Copier *copier, Matrix from, Ptr to, Index to_stride) {
  LLVMValueRef p[6];
  SHARED_FUNCTION(e, function, arena_format(e->scratch, "%s_%d", name, (int)e->precision), "pxxxpx", p)
  copier(e, (Matrix){{p[0]}, {p[1]}, {p[2]}, {p[3]}}, (Ptr){p[4]}, (Index){p[5]});
  call_function(e, function.ref,
                (LLVMValueRef[]){from.start.ref, from.stride.ref, from.rows.ref, from.columns.ref, to.ref,
                                 to_stride.ref});
}

static void emit_narrowing(Emitter *e, Matrix from, Ptr to, Index to_stride) {
  int lanes = e->unit->lanes;
  Index zero = index_of(e, 0), step = index_of(e, lanes);
  EMIT_FOR(e, row, zero, from.rows, index_of(e, 1))
    EMIT_FOR(e, k, zero, count_words(e, from.columns), step) {
      Vec halves[2];
      Index column = index_add(e, k.at, k.at);
      for (int i = 0; i < 2; i++, column = index_add(e, column, step))
        halves[i] =
            vec_load(e, ptr_add(e, from.start, index_add(e, index_mul(e, row.at, from.stride), column)),
                     lanes, lanes_before(e, column, from.columns, lanes));
      vec_store(e, ptr_add(e, to, index_add(e, index_mul(e, row.at, to_stride), k.at)),
                pair_neighbours(e, halves[0], halves[1]), ALL_LANES);
    }
}

void narrow_rows(Emitter *e, Matrix from, Ptr to, Index to_stride) {
  call_copier(e, "narrow_rows", emit_narrowing, from, to, to_stride);
}

// Each round swaps the quarters off the diagonal, of ever smaller squares.
static void transpose_square(Emitter *e, Vec *rows) {
  int lanes = e->unit->lanes, upper[MAX_LANES], lower[MAX_LANES];
  for (int half = lanes / 2; half > 0; half /= 2) {
    for (int i = 0; i < lanes; i++) {
      upper[i] = i & half ? lanes + i - half : i;
      lower[i] = upper[i] + half;
    }
    for (int r = 0; r < lanes; r++) {
      if (r & half) continue;
      Vec a = rows[r], b = rows[r + half];
      rows[r].ref = shuffle(e, a.ref, b.ref, upper, lanes);
      rows[r + half].ref = shuffle(e, a.ref, b.ref, lower, lanes);
    }
  }
}

static void emit_transposition(Emitter *e, Matrix from, Ptr to, Index to_stride) {
  int lanes = e->unit->lanes;
  Index zero = index_of(e, 0), step = index_of(e, lanes);
  EMIT_FOR(e, k, zero, count_words(e, from.rows), step) {
    WordRow rows[MAX_LANES];
    for (int i = 0; i < lanes; i++) rows[i] = find_word_row(e, from, index_add(e, k.at, index_of(e, i)));
    EMIT_FOR(e, column, zero, from.columns, step) {
      Vec square[MAX_LANES] = {0};
      Flag mask = lanes_before(e, column.at, from.columns, lanes);
      for (int i = 0; i < lanes; i++) square[i] = load_words(e, rows[i], column.at, mask);
      transpose_square(e, square);
      Ptr target = ptr_add(e, to, index_add(e, index_mul(e, column.at, to_stride), k.at));
      for (int i = 0; i < lanes; i++, target = ptr_add(e, target, to_stride))
        vec_store(e, target, square[i], ALL_LANES);
    }
  }
}

void transpose_rows(Emitter *e, Matrix from, Ptr to, Index to_stride) {
  call_copier(e, "transpose_rows", emit_transposition, from, to, to_stride);
}

static void emit_panel(Emitter *e, Matrix from, Ptr to, int vectors, int whole_vectors) {
  int lanes = e->unit->lanes;
  Flag masks[MAX_PANEL_VECTORS] = {{0}};
  for (int v = whole_vectors; v < vectors; v++)
    masks[v] = lanes_before(e, index_of(e, (int64_t)v * lanes), from.columns, lanes);
  EMIT_FOR(e, k, index_of(e, 0), count_words(e, from.rows), index_of(e, 1)) {
    WordRow row = find_word_row(e, from, k.at);
    Ptr target = ptr_add(e, to, index_mul(e, k.at, index_of(e, (int64_t)vectors * lanes)));
    for (int v = 0; v < vectors; v++) {
      Index column = index_of(e, (int64_t)v * lanes);
      vec_store(e, ptr_add(e, target, column), load_words(e, row, column, masks[v]), ALL_LANES);
    }
  }
}

void pack_panel(Emitter *e, int vectors, int whole_vectors, Matrix from, Ptr to) {
  LLVMValueRef p[5];
  SHARED_FUNCTION(e, function,
                  arena_format(e->scratch, "pack_panel_%d_%d_%d", (int)e->precision, vectors, whole_vectors),
                  "pxxxp", p)
  emit_panel(e, (Matrix){{p[0]}, {p[1]}, {p[2]}, {p[3]}}, (Ptr){p[4]}, vectors, whole_vectors);
  call_function(e, function.ref,
                (LLVMValueRef[]){from.start.ref, from.stride.ref, from.rows.ref, from.columns.ref, to.ref});
}
