// Products of matrices that lie in global memory, in any layout.
//   for each tile of the result, by a block or by one warp
//     for each slab of 16 in depth
//       begin to copy the next slab of both operands to shared memory
//       add this one's products to the sums, which are in registers
// The sums lie as tensor cores have them in every precision, with the result's columns on their long side. In
// shared memory each line of an operand, which is a row of `a` or a column of `b`, has its depth side by
// side.
#include "gpu/kernel.h"

enum {
  SLAB = 16,
  QUAD = 4,
  LINE_STRIDE = SLAB + QUAD, // so that eight lines' quads lie in different banks
  LONG_SIDE = 16,
  SHORT_SIDE = 8,
  MOST_LONG = 2, // fragments, for one warp
  MOST_SHORT = 8,
};

enum { ROWS, COLUMNS };

// By ROWS and COLUMNS.
typedef struct {
  int warps[2], fragments[2];
  SeqPrecision precision;
} TileShape;

static int warp_lines(TileShape shape, int side) {
  return shape.fragments[side] * (side == ROWS ? SHORT_SIDE : LONG_SIDE);
}
static int tile_lines(TileShape shape, int side) { return shape.warps[side] * warp_lines(shape, side); }
static int count_warps(TileShape shape) { return shape.warps[ROWS] * shape.warps[COLUMNS]; }
static int slab_floats(TileShape shape) {
  return (tile_lines(shape, ROWS) + tile_lines(shape, COLUMNS)) * LINE_STRIDE;
}

static Index plus_times(Emitter *e, Index a, Index b, int64_t factor) {
  return index_add(e, a, times_constant(e, b, factor));
}

Ptr strided_entry(Emitter *e, Strided matrix, Index row, Index column) {
  Index above = index_mul(e, row, matrix.strides[ROWS]);
  return ptr_add(e, matrix.start, index_add(e, above, index_mul(e, column, matrix.strides[COLUMNS])));
}

// Tensor cores

static Vec as_float(Emitter *e, LLVMValueRef word) {
  return (Vec){splat(e, LLVMBuildBitCast(e->ir, word, e->f32, ""), 1)};
}
static LLVMValueRef word_of(Emitter *e, Vec words, int i) {
  return LLVMBuildBitCast(e->ir, lane_of(e, words.ref, i), e->i32, "");
}

Vec narrow_quad(Emitter *e, Vec quad, SeqPrecision precision) {
  if (precision == SEQ_F32) return quad;
  int each = precision == SEQ_BF16 ? 2 : 1;
  Vec words = vec_constant(e, 0, QUAD / each);
  for (int i = 0; i < QUAD / each; i++) {
    LLVMValueRef floats[] = {lane_of(e, quad.ref, i * each), lane_of(e, quad.ref, (i * each) + each - 1)};
    words =
        with_lane(e, words, i, as_float(e, call_primitive(e, each == 2 ? GPU_TO_BF16 : GPU_TO_TF32, floats)));
  }
  return words;
}

// The instructions number the depth otherwise, but alike in both operands, so the sum is the same.
Vec multiply_fragments(Emitter *e, SeqPrecision precision, const Vec *long_side, Vec short_side, Vec sums) {
  for (int i = 0; i < lanes_of(short_side.ref); i += 2) {
    LLVMValueRef arguments[] = {word_of(e, long_side[0], i),
                                word_of(e, long_side[1], i),
                                word_of(e, long_side[0], i + 1),
                                word_of(e, long_side[1], i + 1),
                                word_of(e, short_side, i),
                                word_of(e, short_side, i + 1),
                                sums.ref};
    sums.ref = call_primitive(e, precision == SEQ_BF16 ? GPU_MMA_BF16 : GPU_MMA_TF32, arguments);
  }
  return sums;
}

// One tile

typedef struct {
  Emitter *e;
  TileShape shape;
  Strided operands[2]; // by ROWS and COLUMNS, each as lines by depth
  Strided start, result;
  Index depth;
  Ptr stage;          // two slabs
  Index thread;       // among those that share the tile
  Index group, place; // of the lane: 4 * group + place
  Index firsts[2];    // the warp's first row and column
  Ptr sums[MOST_LONG][MOST_SHORT];
} Tile;

static Ptr staged_line(const Tile *t, Ptr slab, int side, Index line) {
  Emitter *e = t->e;
  return ptr_add(e, slab,
                 index_mul(e, plus_constant(e, line, side == ROWS ? 0 : tile_lines(t->shape, ROWS)),
                           index_of(e, LINE_STRIDE)));
}

static void begin_copy(const Tile *t, Ptr slab, int side, Index line, Index first, Index within, int floats) {
  Emitter *e = t->e;
  Strided operand = t->operands[side];
  Index depth = index_add(e, first, within), zero = index_of(e, 0);
  Index left = index_max(e, index_min(e, index_sub(e, t->depth, depth), index_of(e, floats)), zero);
  Ptr from = ptr_select(e, index_less(e, zero, left), strided_entry(e, operand, line, depth), operand.start);
  LLVMValueRef arguments[] = {ptr_add(e, staged_line(t, slab, side, line), within).ref, from.ref,
                              as_i32(e, index_mul(e, left, index_of(e, sizeof(float))))};
  call_primitive(e, floats == QUAD ? GPU_COPY_QUAD : GPU_COPY_WORD, arguments);
}

// Lines past the last keep whatever they have, which reaches only sums that are not stored.
static void copy_slab(const Tile *t, Ptr slab, int side, Index first) {
  Emitter *e = t->e;
  Strided operand = t->operands[side];
  Index step = index_of(e, (int64_t)count_warps(t->shape) * SHORT_SIDE), eight = index_of(e, SHORT_SIDE);
  LLVMValueRef bits = LLVMBuildOr(e->ir, LLVMBuildPtrToInt(e->ir, operand.start.ref, e->i64, ""),
                                  index_mul(e, operand.strides[0], index_of(e, sizeof(float))).ref, "");
  bits = LLVMBuildAnd(e->ir, bits, index_of(e, (QUAD * sizeof(float)) - 1).ref, "");
  bits = LLVMBuildOr(e->ir, bits, plus_constant(e, operand.strides[1], -1).ref, "");
  EMIT_IF(e, (Flag){LLVMBuildIsNull(e->ir, bits, "")})
    EMIT_FOR(e, line, short_quotient(e, t->thread, index_of(e, QUAD)), operand.sizes[0], step) {
      line.stays_rolled = true;
      begin_copy(t, slab, side, line.at, first, index_mul(e, t->place, index_of(e, QUAD)), QUAD);
    }
  // Eight lines by four in depth are whole sectors if the lines lie side by side, and meet in no bank.
  Index warp = short_quotient(e, t->thread, index_of(e, SEQ_WARP));
  Index deep = short_remainder(e, short_quotient(e, t->thread, eight), index_of(e, QUAD));
  EMIT_IF(e, (Flag){LLVMBuildIsNotNull(e->ir, bits, "")})
    EMIT_FOR(e, line, plus_times(e, short_remainder(e, t->thread, eight), warp, SHORT_SIDE), operand.sizes[0],
             step) {
      line.stays_rolled = true;
      for (int at = 0; at < SLAB; at += QUAD)
        begin_copy(t, slab, side, line.at, first, plus_constant(e, deep, at), 1);
    }
}

// The lane's sum number `i` of a fragment is for this column, and for this row.
static Index column_of(const Tile *t, int fragment, int i) {
  return plus_constant(t->e, index_add(t->e, t->firsts[COLUMNS], t->group),
                       (fragment * LONG_SIDE) + (i / 2 * SHORT_SIDE));
}
static Index row_of(const Tile *t, int fragment, int i) {
  return plus_constant(t->e, plus_times(t->e, t->firsts[ROWS], t->place, 2),
                       (fragment * SHORT_SIDE) + (i % 2));
}

static Vec staged_quad(const Tile *t, Ptr slab, int side, Index line, Index quad) {
  Emitter *e = t->e;
  return load_floats(e, ptr_add(e, staged_line(t, slab, side, line), index_mul(e, quad, index_of(e, QUAD))),
                     QUAD);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_FRAGMENT(t, across, down)                                                                       \
  for (int across = 0; (across) < (t)->shape.fragments[COLUMNS]; (across)++)                                 \
    for (int down = 0; (down) < (t)->shape.fragments[ROWS]; (down)++)
// NOLINTEND(bugprone-macro-parentheses)

static void multiply_floats(const Tile *t, Ptr slab) {
  Emitter *e = t->e;
  EMIT_DO(e, quad, index_of(e, 0), index_of(e, SLAB / QUAD), index_of(e, 1)) {
    quad.stays_rolled = true;
    Vec columns[MOST_LONG][QUAD] = {{{0}}};
    for (int across = 0; across < t->shape.fragments[COLUMNS]; across++) {
      Vec near = staged_quad(t, slab, COLUMNS, column_of(t, across, 0), quad.at),
          far = staged_quad(t, slab, COLUMNS, column_of(t, across, 2), quad.at);
      for (int d = 0; d < QUAD; d++)
        columns[across][d].ref = shuffle(e, near.ref, far.ref, (int[]){d, d, QUAD + d, QUAD + d}, QUAD);
    }
    for (int down = 0; down < t->shape.fragments[ROWS]; down++) {
      Vec even = staged_quad(t, slab, ROWS, row_of(t, down, 0), quad.at),
          odd = staged_quad(t, slab, ROWS, row_of(t, down, 1), quad.at);
      for (int d = 0; d < QUAD; d++) {
        Vec rows = {shuffle(e, even.ref, odd.ref, (int[]){d, QUAD + d, d, QUAD + d}, QUAD)};
        for (int across = 0; across < t->shape.fragments[COLUMNS]; across++) {
          Ptr sums = t->sums[across][down];
          variable_set(e, sums, vec_fma(e, columns[across][d], rows, (Vec){variable_get(e, sums)}).ref);
        }
      }
    }
  }
}

static void multiply_on_tensor_cores(const Tile *t, Ptr slab) {
  Emitter *e = t->e;
  SeqPrecision precision = t->shape.precision;
  Vec columns[MOST_LONG][2] = {{{0}}};
  for (int across = 0; across < t->shape.fragments[COLUMNS]; across++)
    for (int half = 0; half < 2; half++)
      columns[across][half] =
          narrow_quad(e, staged_quad(t, slab, COLUMNS, column_of(t, across, 2 * half), t->place), precision);
  for (int down = 0; down < t->shape.fragments[ROWS]; down++) {
    Index row = plus_constant(e, index_add(e, t->firsts[ROWS], t->group), (int64_t)down * SHORT_SIDE);
    Vec rows = narrow_quad(e, staged_quad(t, slab, ROWS, row, t->place), precision);
    for (int across = 0; across < t->shape.fragments[COLUMNS]; across++) {
      Ptr sums = t->sums[across][down];
      variable_set(e, sums,
                   multiply_fragments(e, precision, columns[across], rows, (Vec){variable_get(e, sums)}).ref);
    }
  }
}

static Flag is_in_result(const Tile *t, Index row, Index column) {
  Emitter *e = t->e;
  Flag has_row = index_less(e, row, t->result.sizes[ROWS]);
  return both(e, has_row, index_less(e, column, t->result.sizes[COLUMNS]));
}

// A lane that is past the end takes the last entry, so that all the loads can go out at once.
static void load_start(const Tile *t) {
  Emitter *e = t->e;
  Index last_row = plus_constant(e, t->result.sizes[ROWS], -1),
        last_column = plus_constant(e, t->result.sizes[COLUMNS], -1);
  EACH_FRAGMENT(t, across, down) {
    Vec sums = vec_constant(e, 0, QUAD);
    for (int i = 0; i < QUAD; i++) {
      Index row = index_min(e, row_of(t, down, i), last_row);
      Ptr entry = strided_entry(e, t->start, row, index_min(e, column_of(t, across, i), last_column));
      sums = with_lane(e, sums, i, load_floats(e, entry, 1));
    }
    variable_set(e, t->sums[across][down], sums.ref);
  }
}

static void store_sums(const Tile *t) {
  Emitter *e = t->e;
  EACH_FRAGMENT(t, across, down)
  for (int i = 0; i < QUAD; i++) {
    Index row = row_of(t, down, i), column = column_of(t, across, i);
    EMIT_IF(e, is_in_result(t, row, column))
      store_floats(e, strided_entry(e, t->result, row, column),
                   one_lane(e, (Vec){variable_get(e, t->sums[across][down])}, i));
  }
}

// One barrier a slab does for both: this slab's copies have landed, and the one before is no longer being
// read.
static void emit_tile(Tile *t) {
  Emitter *e = t->e;
  Index slab_size = index_of(e, slab_floats(t->shape)), zero = index_of(e, 0);
  Flag has_work = is_in_result(t, t->firsts[ROWS], t->firsts[COLUMNS]);
  EACH_FRAGMENT(t, across, down) t->sums[across][down] = new_variable(e, vec_constant(e, 0, QUAD).ref);
  EMIT_IF(e, both(e, has_work, index_less(e, index_of(e, -1), t->start.strides[ROWS]))) load_start(t);
  EMIT_DO(e, next, zero, plus_constant(e, t->depth, SLAB), index_of(e, SLAB)) {
    next.stays_rolled = true;
    call_primitive(e, GPU_WAIT_COPIES, NULL);
    call_primitive(e, count_warps(t->shape) > 1 ? GPU_SYNC_BLOCK : GPU_SYNC_WARP, NULL);
    Index own =
        index_mul(e, short_remainder(e, short_quotient(e, next.at, next.step), index_of(e, 2)), slab_size);
    EMIT_IF(e, index_less(e, next.at, t->depth))
      for (int side = ROWS; side <= COLUMNS; side++) copy_slab(t, ptr_add(e, t->stage, own), side, next.at);
    EMIT_IF(e, both(e, has_work, index_less(e, zero, next.at)))
      (t->shape.precision == SEQ_F32 ? multiply_floats : multiply_on_tensor_cores)(
          t, ptr_add(e, t->stage, index_sub(e, slab_size, own)));
  }
  EMIT_IF(e, has_work) store_sums(t);
}

static LLVMValueRef in_space(Emitter *e, unsigned space, Ptr pointer) {
  return LLVMBuildAddrSpaceCast(e->ir, pointer.ref, LLVMPointerTypeInContext(e->context, space), "");
}

static Ptr generic(Emitter *e, LLVMValueRef pointer) {
  return (Ptr){LLVMBuildAddrSpaceCast(e->ir, pointer, e->ptr, "")};
}

// All of a model's products share one function for each shape of tile.
static void call_tile(Emitter *e, TileShape shape, Product p, Ptr stage) {
  const char *name = arena_format(e->scratch, "tile_%d_%dx%d_%d", count_warps(shape), tile_lines(shape, ROWS),
                                  tile_lines(shape, COLUMNS), (int)shape.precision);
  // Null is no address in global memory, so a negative stride says that there is no start.
  if (LLVMIsNull(p.start.start.ref)) p.start = (Strided){p.c.start, .strides = {index_of(e, -1)}};
  LLVMValueRef in[14];
  SHARED_FUNCTION(e, function, name, "1xx1xx1x1xxxx3", in) {
    Index one = index_of(e, 1), rows = {in[10]}, columns = {in[11]}, lanes = index_of(e, SEQ_WARP);
    Index thread = {LLVMBuildZExt(e->ir, call_primitive(e, GPU_THREAD, NULL), e->i64, "")};
    Tile t = {e, shape, .depth = {in[12]}, .stage = generic(e, in[13])};
    t.operands[ROWS] = (Strided){generic(e, in[0]), {{in[1]}, {in[2]}}, {rows, t.depth}};
    t.operands[COLUMNS] = (Strided){generic(e, in[3]), {{in[4]}, {in[5]}}, {columns, t.depth}};
    t.start = (Strided){generic(e, in[6]), {{in[7]}, one}, {rows, columns}};
    t.result = (Strided){generic(e, in[8]), {{in[9]}, one}, {rows, columns}};
    t.thread = short_remainder(e, thread, index_of(e, (int64_t)count_warps(shape) * SEQ_WARP));
    t.group = short_quotient(e, short_remainder(e, thread, lanes), index_of(e, QUAD));
    t.place = short_remainder(e, thread, index_of(e, QUAD));
    Index warp = short_quotient(e, t.thread, lanes), across = index_of(e, shape.warps[COLUMNS]);
    t.firsts[ROWS] = index_mul(e, short_quotient(e, warp, across), index_of(e, warp_lines(shape, ROWS)));
    t.firsts[COLUMNS] =
        index_mul(e, short_remainder(e, warp, across), index_of(e, warp_lines(shape, COLUMNS)));
    emit_tile(&t);
  }
  call_function(
      e, function.ref,
      (LLVMValueRef[]){in_space(e, GLOBAL_SPACE, p.a.start), p.a.strides[ROWS].ref, p.a.strides[COLUMNS].ref,
                       in_space(e, GLOBAL_SPACE, p.b.start), p.b.strides[COLUMNS].ref, p.b.strides[ROWS].ref,
                       in_space(e, GLOBAL_SPACE, p.start.start), p.start.strides[ROWS].ref,
                       in_space(e, GLOBAL_SPACE, p.c.start), p.c.strides[ROWS].ref, p.c.sizes[ROWS].ref,
                       p.c.sizes[COLUMNS].ref, p.a.sizes[COLUMNS].ref, in_space(e, SHARED_SPACE, stage)});
}

// Whole products

static Product part_of_product(Emitter *e, Product p, TileShape shape, const Index firsts[2]) {
  Index zero = index_of(e, 0);
  p.a.start = strided_entry(e, p.a, firsts[ROWS], zero);
  p.b.start = strided_entry(e, p.b, zero, firsts[COLUMNS]);
  if (!LLVMIsNull(p.start.start.ref))
    p.start.start = strided_entry(e, p.start, firsts[ROWS], firsts[COLUMNS]);
  p.c.start = strided_entry(e, p.c, firsts[ROWS], firsts[COLUMNS]);
  for (int side = ROWS; side <= COLUMNS; side++)
    p.c.sizes[side] =
        index_min(e, index_sub(e, p.c.sizes[side], firsts[side]), index_of(e, tile_lines(shape, side)));
  return p;
}

void emit_group_product(KernelEmitter *k, Product product) {
  Emitter *e = k->e;
  int across = k->source->warps / 2;
  TileShape shape = {{2, across}, {k->source->warps, MOST_LONG}, product.precision};
  if (k->block_stage < 0) k->block_stage = take_shared(k, 2 * slab_floats(shape));
  Index height = index_of(e, tile_lines(shape, ROWS)), width = index_of(e, tile_lines(shape, COLUMNS));
  Index in_row = index_div_up(e, product.c.sizes[COLUMNS], width);
  Index count = index_mul(e, index_div_up(e, product.c.sizes[ROWS], height), in_row),
        dealt = {variable_get(e, k->dealt)};
  EMIT_FOR(e, tile, turns_after(e, k->blocks, dealt), count, k->blocks.count) {
    Index firsts[2];
    firsts[ROWS] = index_mul(e, short_quotient(e, tile.at, in_row), height);
    firsts[COLUMNS] = index_mul(e, short_remainder(e, tile.at, in_row), width);
    call_tile(e, shape, part_of_product(e, product, shape, firsts),
              ptr_add(e, k->shared, index_of(e, k->block_stage)));
  }
  variable_set(e, k->dealt, short_remainder(e, index_add(e, dealt, count), k->blocks.count).ref);
}

void emit_warp_product(KernelEmitter *k, Product product, const int64_t most[2]) {
  Emitter *e = k->e;
  TileShape shape = {{1, 1}, {SEQ_WARP / SHORT_SIDE, SEQ_WARP / LONG_SIDE}, product.precision};
  int floats = 2 * slab_floats(shape);
  if (k->warp_stage < 0) k->warp_stage = take_shared(k, floats * k->source->warps);
  for (int side = ROWS; side <= COLUMNS; side++)
    if (most[side] && most[side] <= SEQ_WARP / 2) shape.fragments[side] /= 2;
  call_tile(e, shape, product,
            ptr_add(e, k->shared, plus_times(e, index_of(e, k->warp_stage), k->warp, floats)));
}
