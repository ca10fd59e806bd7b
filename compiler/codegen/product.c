// Y = addend + X @ W, over many rows, with W packed.
#include "codegen/kernels.h"
#include "codegen/operands.h"
#include "codegen/panels.h"
#include "codegen/tile.h"

// A block of X and two panels of W fit in half of a 1 MiB L2 cache.
enum { BLOCK_ROWS = 384, BLOCK_WORDS = 256 };

typedef struct {
  Emitter *e;
  Strip strip; // for the first panel of this block
  Index words; // of depth in all of W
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

// Gives the strip its `x`, which in bf16 is a copy.
static void take_rows(Frame *frame, Block x, Strip *strip) {
  Emitter *e = frame->e;
  strip->rows = x.rows;
  strip->depth = count_words(e, x.columns);
  strip->x = x.start;
  strip->x_stride = x.stride;
  if (e->precision == SEQ_F32) return;
  strip->x = frame_scratch(frame, BLOCK_ROWS * copy_stride(BLOCK_WORDS));
  strip->x_stride = index_of(e, copy_stride(BLOCK_WORDS));
  narrow_rows(e, x, strip->x, strip->x_stride);
}

void emit_product(Frame *frame, const Node *node) {
  Emitter *e = frame->e;
  const Home *home = home_of(frame->plan, node);
  const Node *block = home->product->inputs[1];
  Size width = block->shape.sizes[1];
  Index zero = index_of(e, 0), panel = index_of(e, panel_width(e->unit, width)),
        columns = frame_size(frame, width);
  Index depth = frame_size(frame, block->shape.sizes[0]), words = count_words(e, depth);
  Index row_block = even_block(e, index_sub(e, frame->end_row, frame->first_row), BLOCK_ROWS),
        depth_block = even_block(e, depth, e->precision == SEQ_F32 ? BLOCK_WORDS : 2 * BLOCK_WORDS);
  Ptr packed = locate_rows(frame, block, zero, NULL).start;
  Index all_words = index_mul(e, words, index_mul(e, index_div_up(e, columns, panel), panel));

  EMIT_DO(e, row, frame->first_row, frame->end_row, row_block) {
    Rows x = locate_rows(frame, home->product->inputs[0], row.at, NULL),
         y = locate_rows(frame, node, row.at, NULL);
    Rows addend = {.start = ptr_null(e), .stride = zero};
    if (home->addend) addend = locate_rows(frame, home->addend, row.at, NULL);
    EMIT_FOR(e, k, zero, depth, depth_block) {
      Flag goes_on = index_less(e, zero, k.at);
      Strip strip = {.w = ptr_add(e, packed, index_mul(e, count_words(e, k.at), panel)),
                     .start = ptr_select(e, goes_on, y.start, addend.start),
                     .y = y.start,
                     .w_stride = panel,
                     .start_stride = index_select(e, goes_on, y.stride, addend.stride),
                     .y_stride = y.stride,
                     .columns = columns};
      take_rows(frame, (Block){ptr_add(e, x.start, k.at), x.stride, block_at(e, &row), block_at(e, &k)},
                &strip);
      // After its last block comes the next matrix, as they lie in the order of their use.
      Index after = index_select(e, index_less(e, index_add(e, k.at, depth_block), depth),
                                 index_mul(e, strip.depth, panel),
                                 index_sub(e, all_words, index_mul(e, count_words(e, k.at), panel)));
      for_each_panel(e, width, columns, multiply_panel, &(Product){e, strip, words, after});
    }
  }
}
