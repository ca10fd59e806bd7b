// Y = addend + X @ W, over many rows, with W packed; and the packing of a W that the program computes.
#include "codegen/contract.h"
#include "codegen/int8.h"
#include "codegen/panels.h"
#include "codegen/tile.h"

// A block of X and two panels of W fit in half of a 1 MiB L2 cache.
enum { BLOCK_ROWS = 384, BLOCK_WORDS = 256 };

typedef struct {
  Emitter *e;
  Strip strip;       // for the first panel of this block
  Index words;       // the rows of a panel of W
  Index after;       // from its `w` to the words of W that the next block starts with
  int shallow_depth; // or 0
  bool has_start;
} Product;

// So few weights stay in registers, and setting up a tile would take longer than its work.
enum { MOST_SHALLOW_DEPTH = 2 };

static void multiply_shallow(Emitter *e, int vectors, int whole_vectors, Strip strip, int depth,
                             bool has_start) {
  int lanes = e->unit->lanes;
  Vec w[MOST_SHALLOW_DEPTH][MAX_TILE_VECTORS];
  for (int k = 0; k < depth; k++)
    for (int v = 0; v < vectors; v++)
      w[k][v] = vec_load(e,
                         ptr_add(e, strip.w,
                                 index_add(e, index_mul(e, strip.w_stride, index_of(e, k)),
                                           index_of(e, (int64_t)v * lanes))),
                         lanes, ALL_LANES);
  EMIT_DO(e, row, index_of(e, 0), strip.rows, index_of(e, 1))
  for (int v = 0; v < vectors; v++) {
    Index column = index_of(e, (int64_t)v * lanes);
    Flag mask = v < whole_vectors ? ALL_LANES : lanes_before(e, column, strip.columns, lanes);
    Vec sum =
        has_start
            ? vec_load(e,
                       matrix_entry(e, (Matrix){strip.start, .stride = strip.start_stride}, row.at, column),
                       lanes, mask)
            : vec_constant(e, 0, lanes);
    for (int k = 0; k < depth; k++)
      sum = vec_fma(
          e,
          vec_broadcast(
              e, matrix_entry(e, (Matrix){strip.x, .stride = strip.x_stride}, row.at, index_of(e, k)), lanes),
          w[k][v], sum);
    vec_store(e, matrix_entry(e, (Matrix){strip.y, .stride = strip.y_stride}, row.at, column), sum, mask);
  }
}

static Strip moved_across(Emitter *e, Strip strip, Index columns, Index words) {
  strip.w = ptr_add(e, strip.w, words);
  strip.start = ptr_select(e, ptr_exists(e, strip.start), ptr_add(e, strip.start, columns), strip.start);
  strip.y = ptr_add(e, strip.y, columns);
  strip.columns = index_sub(e, strip.columns, columns);
  return strip;
}

static int clamp(int value, int most) { return value < 0 ? 0 : value > most ? most : value; }

// A panel that is laid out for wider vectors too takes several strips, of which the first fetches the next
// panel.
static void multiply_panel(void *context, Index column, int vectors, int whole_vectors) {
  const Product *product = context;
  Emitter *e = product->e;
  Index passed = index_mul(e, column, product->words);
  Strip strip = moved_across(e, product->strip, column, passed);
  strip.next_w =
      index_select(e, index_less(e, strip.w_stride, strip.columns),
                   index_mul(e, strip.w_stride, product->words), index_sub(e, product->after, passed));
  int most = vectors <= MAX_TILE_VECTORS && e->unit->tile_rows[vectors] ? vectors : e->unit->tile_vectors;
  for (int done = 0; done < vectors; done += most) {
    int count = clamp(vectors - done, most), whole = clamp(whole_vectors - done, count);
    if (product->shallow_depth)
      multiply_shallow(e, count, whole, strip, product->shallow_depth, product->has_start);
    else
      emit_strip(e, count, whole, strip);
    Index width = index_of(e, (int64_t)count * e->unit->lanes);
    if (done + most < vectors) strip = moved_across(e, strip, width, width);
    strip.next_w = index_of(e, 0);
  }
}

// With room for int8's scale and offset.
static int stride_of_copy(const Emitter *e, int64_t depth) {
  return copy_stride((int)seq_packed_depth(e->precision, depth));
}

Matrix take_words(Emitter *e, Matrix a, int most_rows, int64_t most_depth, Ptr balance) {
  if (e->precision == SEQ_F32) return a;
  int stride = stride_of_copy(e, most_depth);
  Matrix words = {take_workspace(e, most_rows * stride), index_of(e, stride), a.rows,
                  count_words(e, a.columns)};
  if (e->precision == SEQ_INT8)
    quantise_rows(e, a, words.start, words.stride, balance);
  else
    narrow_rows(e, a, words.start, words.stride);
  return words;
}

typedef struct {
  int rows;
  int64_t depth;
  bool is_whole; // in depth
} Blocking;

// A row's scale in int8 is for all of its depth. A stream has few rows, and adds up as a row product does.
static Blocking choose_blocking(const Emitter *e, Index depth, int stream_rows) {
  Blocking blocking = {BLOCK_ROWS, e->precision == SEQ_F32 ? BLOCK_WORDS : 2 * BLOCK_WORDS, false};
  if (!stream_rows && e->precision != SEQ_INT8) return blocking;
  blocking.is_whole = index_is_constant(depth, &blocking.depth);
  if (stream_rows)
    blocking.rows = stream_rows;
  else if (stride_of_copy(e, blocking.depth) > BLOCK_WORDS)
    blocking.rows =
        MAX_TILE_ROWS * (1 + (BLOCK_ROWS * BLOCK_WORDS / MAX_TILE_ROWS / stride_of_copy(e, blocking.depth)));
  return blocking;
}

static int panel_of(Matrix packed) {
  int64_t panel = 0;
  index_is_constant(packed.stride, &panel);
  return (int)panel;
}

static Index count_panel_rows(Emitter *e, Index depth) {
  return index_add(e, count_words(e, depth), index_of(e, e->precision == SEQ_INT8 ? SEQ_INT8_EXTRA_ROWS : 0));
}

static Index count_packed_words(Emitter *e, Matrix packed) {
  return index_mul(e, count_panel_rows(e, packed.rows),
                   index_mul(e, index_div_up(e, packed.columns, packed.stride), packed.stride));
}

Ptr end_of_panels(Emitter *e, Matrix packed) {
  return ptr_add(e, packed.start, count_packed_words(e, packed));
}

static void multiply_in_tiles(Emitter *e, const Contraction *product, ContractPart part) {
  Matrix x = product->a, y = part.c;
  Index zero = index_of(e, 0), panel = part.b.stride, columns = y.columns, depth = x.columns;
  Index words = count_panel_rows(e, depth);
  Blocking most = choose_blocking(e, depth, product->stream_rows);
  int64_t known_depth = 0;
  bool is_shallow =
      e->precision == SEQ_F32 && index_is_constant(depth, &known_depth) && known_depth <= MOST_SHALLOW_DEPTH;
  Index row_block = even_block(e, x.rows, most.rows),
        depth_block = most.is_whole ? depth : even_block(e, depth, (int)most.depth);
  Index all_words = count_packed_words(e, part.b);

  EMIT_DO(e, row, zero, x.rows, row_block) {
    Ptr result = matrix_entry(e, y, row.at, zero),
        addend = has_start(part) ? matrix_entry(e, part.start, row.at, zero) : ptr_null(e);
    EMIT_FOR(e, k, zero, depth, depth_block) {
      Flag goes_on = index_less(e, zero, k.at);
      Matrix taken = take_words(
          e, (Matrix){matrix_entry(e, x, row.at, k.at), x.stride, block_at(e, &row), block_at(e, &k)},
          most.rows, most.depth, product->balance);
      Strip strip = {.x = taken.start,
                     .w = ptr_add(e, part.b.start, index_mul(e, count_words(e, k.at), panel)),
                     .start = ptr_select(e, goes_on, result, addend),
                     .y = result,
                     .x_stride = taken.stride,
                     .w_stride = panel,
                     .start_stride = index_select(e, goes_on, y.stride, part.start.stride),
                     .y_stride = y.stride,
                     .rows = taken.rows,
                     .depth = taken.columns,
                     .columns = columns};
      // After its last block comes the next matrix, as they lie in the order of their use.
      Index after = index_select(e, index_less(e, index_add(e, k.at, depth_block), depth),
                                 index_mul(e, strip.depth, panel),
                                 index_sub(e, all_words, index_mul(e, count_words(e, k.at), panel)));
      for_each_panel(e, panel_of(part.b), columns, product->first_column, product->end_column, multiply_panel,
                     &(Product){e, strip, words, after, is_shallow ? (int)known_depth : 0, has_start(part)});
    }
  }
}

// A stream's three ways add up the same terms in the same order, so its results do not depend on how a signal
// is split.
void emit_packed_product(Emitter *e, const Contraction *product) {
  enum { LEAST_TILED_DEPTH = 16 }; // shallower weights stay in cache, and are done before a tile is set up
  Index zero = index_of(e, 0), one = index_of(e, 1), rows = product->a.rows;
  int64_t depth = 0;
  index_is_constant(product->a.columns, &depth);
  if (!product->stream_rows) {
    EACH(part, product->parts) multiply_in_tiles(e, product, part);
  } else if (index_is(rows, 1)) {
    emit_row_product(e, product, zero);
  } else if (emit_narrow_product(e, product)) {
    return;
  } else if (depth < LEAST_TILED_DEPTH) {
    EMIT_DO(e, row, zero, rows, one) emit_row_product(e, product, row.at);
  } else {
    EMIT_IF(e, index_less(e, rows, index_of(e, 2))) emit_row_product(e, product, zero);
    EMIT_IF(e, index_less(e, one, rows))
      EACH(part, product->parts) multiply_in_tiles(e, product, part);
  }
}

// Once its rows are words, they are turned as floats would be.
static void pack_transposed(Emitter *e, Matrix rows, Ptr panel, int width) {
  SeqPrecision precision = e->precision;
  EMIT_DO(e, k, index_of(e, 0), rows.columns, index_of(e, BLOCK_WORDS)) {
    Ptr to = ptr_add(e, panel, index_mul(e, count_words(e, k.at), index_of(e, width)));
    Matrix words =
        take_words(e, (Matrix){ptr_add(e, rows.start, k.at), rows.stride, rows.rows, block_at(e, &k)}, width,
                   BLOCK_WORDS, (Ptr){NULL});
    e->precision = SEQ_F32;
    transpose_rows(e, words, to, index_of(e, width));
    e->precision = precision;
  }
}

void emit_packing(Emitter *e, Matrix from, bool transposes, Matrix to) {
  Index zero = index_of(e, 0);
  EMIT_DO(e, column, zero, to.columns, to.stride) {
    Ptr panel = ptr_add(e, to.start, index_mul(e, column.at, count_words(e, to.rows)));
    if (transposes)
      pack_transposed(
          e,
          (Matrix){matrix_entry(e, from, column.at, zero), from.stride, block_at(e, &column), from.columns},
          panel, panel_of(to));
    else
      pack_panel(e, panel_of(to) / e->unit->lanes, 0,
                 (Matrix){ptr_add(e, from.start, column.at), from.stride, from.rows, block_at(e, &column)},
                 panel);
  }
}
