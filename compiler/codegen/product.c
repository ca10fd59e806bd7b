// Products and outer products over many rows: the loops that keep a tile's operands in cache.
#include "codegen/kernels.h"
#include "codegen/tile.h"

// A block of X and one panel of W fit in half of a 1 MiB L2 cache.
enum { PRODUCT_ROWS = 192, PRODUCT_DEPTH = 512 };
// A block of the left operand stays in L2 while the right's panels pass by.
enum { OUTER_ROWS = 128, OUTER_HEIGHT = 768 };

static int count_vectors(const VectorUnit *unit, int64_t columns) {
  return (int)((columns + unit->lanes - 1) / unit->lanes);
}

int panel_width(const VectorUnit *unit, Size width) {
  int vectors = width.terms ? unit->tile_vectors : count_vectors(unit, width.fixed);
  return (vectors < unit->tile_vectors ? vectors : unit->tile_vectors) * unit->lanes;
}

// The size of the fewest equal blocks that are no larger than `largest`.
static Index even_block(Emitter *e, Index total, int largest) {
  return index_div_up(e, total, index_div_up(e, total, index_of(e, largest)));
}

// `w_per_column` is how far `w` moves on for each column passed.
static void emit_panel(Emitter *e, StripKind kind, Strip strip, Index column, Index w_per_column) {
  Flag has_start = {LLVMBuildIsNotNull(e->ir, strip.start.ref, "")};
  strip.w = ptr_add(e, strip.w, index_mul(e, column, w_per_column));
  strip.start = ptr_select(e, has_start, ptr_add(e, strip.start, column), strip.start);
  strip.y = ptr_add(e, strip.y, column);
  strip.columns = index_sub(e, strip.columns, column);
  emit_strip(e, kind, strip);
}

static void emit_panels(Emitter *e, bool outer, Size width, Strip strip, Index w_per_column) {
  int lanes = e->unit->lanes, panel = panel_width(e->unit, width), vectors = panel / lanes;
  Index step = index_of(e, panel), whole = index_mul(e, index_div(e, strip.columns, step), step);
  if (width.terms || width.fixed >= panel)
    EMIT_FOR(e, column, index_of(e, 0), whole, step)
      emit_panel(e, (StripKind){outer, vectors, vectors}, strip, column.at, w_per_column);
  int rest = (int)(width.fixed % panel);
  if (width.terms)
    EMIT_IF(e, index_less(e, whole, strip.columns))
      emit_panel(e, (StripKind){outer, vectors, 0}, strip, whole, w_per_column);
  else if (rest)
    emit_panel(e, (StripKind){outer, count_vectors(e->unit, rest), rest / lanes}, strip, whole, w_per_column);
}

void emit_product(Frame *frame, const Node *node) {
  Emitter *e = frame->e;
  const Home *home = home_of(frame->plan, node);
  const Node *block = home->product->inputs[1];
  Size width = block->shape.sizes[1];
  Index zero = index_of(e, 0), panel = index_of(e, panel_width(e->unit, width)),
        depth = frame_size(frame, block->shape.sizes[0]);
  Index row_block = even_block(e, index_sub(e, frame->end_row, frame->first_row), PRODUCT_ROWS),
        depth_block = even_block(e, depth, PRODUCT_DEPTH);
  Ptr packed = locate_rows(frame, block, zero, NULL).start;

  EMIT_FOR(e, row, frame->first_row, frame->end_row, row_block) {
    Rows x = locate_rows(frame, home->product->inputs[0], row.at, NULL),
         y = locate_rows(frame, node, row.at, NULL);
    Rows addend = {.start = {LLVMConstNull(e->ptr)}, .stride = zero};
    if (home->addend) addend = locate_rows(frame, home->addend, row.at, NULL);
    EMIT_FOR(e, k, zero, depth, depth_block) {
      Flag goes_on = index_less(e, zero, k.at);
      Strip strip = {.x_stride = x.stride, .w_stride = panel, .y = y.start, .y_stride = y.stride};
      strip.x = ptr_add(e, x.start, k.at);
      strip.w = ptr_add(e, packed, index_mul(e, k.at, panel));
      strip.start = ptr_select(e, goes_on, y.start, addend.start);
      strip.start_stride = index_select(e, goes_on, y.stride, addend.stride);
      strip.rows = index_min(e, row_block, index_sub(e, frame->end_row, row.at));
      strip.depth = index_min(e, depth_block, index_sub(e, depth, k.at));
      strip.columns = frame_size(frame, width);
      emit_panels(e, false, width, strip, depth);
    }
  }
}

void emit_outer(Frame *frame, const Node *node) {
  Emitter *e = frame->e;
  Size width = node->inputs[1]->shape.sizes[0];
  Index zero = index_of(e, 0), height = frame_size(frame, node->inputs[0]->shape.sizes[0]),
        stride = frame_size(frame, node->shape.sizes[1]);
  Index row_block = even_block(e, index_sub(e, frame->end_row, frame->first_row), OUTER_ROWS),
        height_block = even_block(e, height, OUTER_HEIGHT);
  Index above = index_mul(e, frame_size(frame, node->offset[0]), stride),
        corner = index_add(e, above, frame_size(frame, node->offset[1]));
  Ptr matrix = ptr_add(e, locate_rows(frame, node, zero, NULL).start, corner);

  EMIT_FOR(e, m, zero, height, height_block)
    EMIT_FOR(e, row, frame->first_row, frame->end_row, row_block) {
      Rows left = locate_rows(frame, node->inputs[0], row.at, NULL),
           right = locate_rows(frame, node->inputs[1], row.at, NULL);
      Strip strip = {.x_stride = left.stride,
                     .w = right.start,
                     .w_stride = right.stride,
                     .start_stride = stride,
                     .y_stride = stride};
      strip.x = ptr_add(e, left.start, m.at);
      strip.start = strip.y = ptr_add(e, matrix, index_mul(e, m.at, stride));
      strip.rows = index_min(e, height_block, index_sub(e, height, m.at));
      strip.depth = index_min(e, row_block, index_sub(e, frame->end_row, row.at));
      strip.columns = frame_size(frame, width);
      emit_panels(e, true, width, strip, index_of(e, 1));
    }
}
