// Y = addend + X @ W, over many rows, with W packed.
#include "codegen/int8.h"
#include "codegen/kernels.h"
#include "codegen/panels.h"
#include "codegen/tile.h"

// A block of X and two panels of W fit in half of a 1 MiB L2 cache.
enum { BLOCK_ROWS = 384, BLOCK_WORDS = 256 };

typedef struct {
  Emitter *e;
  Strip strip; // for the first panel of this block
  Index words; // the rows of a panel of W
  Index after; // from its `w` to the words of W that the next block starts with
} Product;

static void multiply_panel(void *context, Index column, int vectors, int whole_vectors) {
  const Product *product = context;
  Emitter *e = product->e;
  Strip strip = product->strip;
  Index passed = index_mul(e, column, product->words);
  strip.w = ptr_add(e, strip.w, passed);
  strip.start = ptr_select(e, ptr_exists(e, strip.start), ptr_add(e, strip.start, column), strip.start);
  strip.y = ptr_add(e, strip.y, column);
  strip.columns = index_sub(e, strip.columns, column);
  strip.next_w =
      index_select(e, index_less(e, strip.w_stride, strip.columns),
                   index_mul(e, strip.w_stride, product->words), index_sub(e, product->after, passed));
  emit_strip(e, vectors, whole_vectors, strip);
}

// With room for int8's scale.
static int stride_of_copy(const Emitter *e, int64_t depth) {
  return copy_stride((int)seq_packed_depth(e->precision, depth));
}

Block take_words(Frame *frame, Block x, int most_rows, int64_t most_depth) {
  Emitter *e = frame->e;
  if (e->precision == SEQ_F32) return x;
  int stride = stride_of_copy(e, most_depth);
  Block words = {frame_scratch(frame, most_rows * stride), index_of(e, stride), x.rows,
                 count_words(e, x.columns)};
  (e->precision == SEQ_INT8 ? quantise_rows : narrow_rows)(e, x, words.start, words.stride);
  return words;
}

typedef struct {
  int rows;
  int64_t depth;
  bool is_whole; // in depth
} Blocking;

// A row's scale in int8 is for all of its depth. A stream has few rows, and adds up as a row product does.
static Blocking choose_blocking(const Frame *frame, Index depth) {
  const Emitter *e = frame->e;
  Blocking blocking = {BLOCK_ROWS, e->precision == SEQ_F32 ? BLOCK_WORDS : 2 * BLOCK_WORDS, false};
  if (!frame->stream && e->precision != SEQ_INT8) return blocking;
  blocking.is_whole = index_is_constant(depth, &blocking.depth);
  if (frame->stream)
    blocking.rows = frame->stream->stream->block_rows;
  else if (stride_of_copy(e, blocking.depth) > BLOCK_WORDS)
    blocking.rows =
        MAX_TILE_ROWS * (1 + (BLOCK_ROWS * BLOCK_WORDS / MAX_TILE_ROWS / stride_of_copy(e, blocking.depth)));
  return blocking;
}

void emit_product(Frame *frame, const Node *node) {
  Emitter *e = frame->e;
  const Placement *placement = placement_of(frame->plan, node);
  const Node *block = placement->product->inputs[1];
  e->precision = block_precision(e->target, block);
  Size width = block->shape.sizes[1];
  Index zero = index_of(e, 0), panel = index_of(e, panel_width(e->unit, width)),
        columns = frame_size(frame, width);
  Index depth = frame_size(frame, block->shape.sizes[0]),
        words = index_add(e, count_words(e, depth),
                          index_of(e, e->precision == SEQ_INT8 ? SEQ_INT8_EXTRA_ROWS : 0));
  Blocking most = choose_blocking(frame, depth);
  Index row_block = even_block(e, index_sub(e, frame->end_row, frame->first_row), most.rows),
        depth_block = most.is_whole ? depth : even_block(e, depth, (int)most.depth);
  Ptr packed = locate_rows(frame, block, zero, NULL).start;
  Index all_words = index_mul(e, words, index_mul(e, index_div_up(e, columns, panel), panel));

  EMIT_DO(e, row, frame->first_row, frame->end_row, row_block) {
    Rows x = locate_rows(frame, placement->product->inputs[0], row.at, NULL),
         y = locate_rows(frame, node, row.at, NULL);
    Rows addend = {.start = ptr_null(e), .stride = zero};
    if (placement->addend) addend = locate_rows(frame, placement->addend, row.at, NULL);
    EMIT_FOR(e, k, zero, depth, depth_block) {
      Flag goes_on = index_less(e, zero, k.at);
      Block taken =
          take_words(frame, (Block){ptr_add(e, x.start, k.at), x.stride, block_at(e, &row), block_at(e, &k)},
                     most.rows, most.depth);
      Strip strip = {.x = taken.start,
                     .w = ptr_add(e, packed, index_mul(e, count_words(e, k.at), panel)),
                     .start = ptr_select(e, goes_on, y.start, addend.start),
                     .y = y.start,
                     .x_stride = taken.stride,
                     .w_stride = panel,
                     .start_stride = index_select(e, goes_on, y.stride, addend.stride),
                     .y_stride = y.stride,
                     .rows = taken.rows,
                     .depth = taken.columns,
                     .columns = columns};
      // After its last block comes the next matrix, as they lie in the order of their use.
      Index after = index_select(e, index_less(e, index_add(e, k.at, depth_block), depth),
                                 index_mul(e, strip.depth, panel),
                                 index_sub(e, all_words, index_mul(e, count_words(e, k.at), panel)));
      for_each_panel(e, width, columns, multiply_panel, &(Product){e, strip, words, after});
    }
  }
}
