#include "codegen/amx.h"

enum { SIDE = 16, REGISTER_WORDS = SIDE * SIDE };

// A square is up to two registers high and two wide. Its sums take the first four, in rows.
enum { X_REGISTERS = 4, W_REGISTERS = 6, REGISTER_COUNT = 8 };

typedef struct {
  Emitter *e;
  const Strip *strip;
  Index whole_depth; // what fills whole registers
  Ptr last_w;        // the rest of `w`, with zeros after it
  Ptr sums;          // a square, on its way from the registers to `y`
} Squares;

static LLVMValueRef byte(Emitter *e, int value) {
  return LLVMConstInt(LLVMInt8TypeInContext(e->context), (unsigned)value, false);
}

static Ptr entry(Emitter *e, Ptr base, Index stride, Index row, Index column) {
  return ptr_add(e, base, index_add(e, index_mul(e, row, stride), column));
}

static Ptr new_buffer(Emitter *e, int words) {
  LLVMValueRef buffer = LLVMBuildAlloca(e->ir, LLVMArrayType2(e->f32, (uint64_t)words), "");
  LLVMSetAlignment(buffer, LINE_FLOATS * sizeof(float));
  return (Ptr){buffer};
}

// Every register gets its full size. Loading this for each strip costs little, and leaves threads no state.
static void configure(Emitter *e) {
  enum { PALETTE = 0, ROW_BYTES = 16, ROWS = 48, LENGTH = 64 };
  char layout[LENGTH] = {[PALETTE] = 1};
  for (int i = 0; i < REGISTER_COUNT; i++) {
    layout[ROW_BYTES + (2 * i)] = SIDE * sizeof(float);
    layout[ROWS + i] = SIDE;
  }
  LLVMValueRef table = LLVMAddGlobal(e->module, LLVMArrayType2(LLVMTypeOf(byte(e, 0)), LENGTH), "");
  LLVMSetInitializer(table, LLVMConstStringInContext2(e->context, layout, LENGTH, true));
  LLVMSetGlobalConstant(table, true);
  LLVMSetLinkage(table, LLVMPrivateLinkage);
  call_intrinsic(e, "llvm.x86.ldtilecfg", NULL, 0, &table);
}

static void move(Emitter *e, const char *intrinsic, int number, Ptr start, Index stride) {
  call_intrinsic(
      e, intrinsic, NULL, 0,
      (LLVMValueRef[]){byte(e, number), start.ref, index_mul(e, stride, index_of(e, sizeof(float))).ref});
}

static void copy_last_w(const Squares *squares, int vectors) {
  Emitter *e = squares->e;
  const Strip *strip = squares->strip;
  Index left = index_sub(e, strip->depth, squares->whole_depth), zero = index_of(e, 0);
  EMIT_IF(e, index_less(e, zero, left)) EMIT_DO(e, k, zero, index_of(e, SIDE), index_of(e, 1)) {
      Flag exists = {splat(e, index_less(e, k.at, left).ref, SIDE)};
      for (int v = 0; v < vectors; v++) {
        Index column = index_of(e, (int64_t)v * SIDE);
        Ptr from = entry(e, strip->w, strip->w_stride, index_add(e, squares->whole_depth, k.at), column);
        vec_store(e, entry(e, squares->last_w, strip->w_stride, k.at, column),
                  vec_load(e, from, SIDE, exists), ALL_LANES);
      }
    }
}

static void sum_square(const Squares *squares, Index row, Index column, int high, int wide) {
  Emitter *e = squares->e;
  const Strip *strip = squares->strip;
  Index zero = index_of(e, 0), side = index_of(e, SIDE);
  for (int r = 0; r < high; r++)
    for (int c = 0; c < wide; c++)
      call_intrinsic(e, "llvm.x86.tilezero", NULL, 0, (LLVMValueRef[]){byte(e, (2 * r) + c)});
  EMIT_DO(e, k, zero, strip->depth, side) {
    Ptr w =
        ptr_select(e, index_less(e, k.at, squares->whole_depth),
                   entry(e, strip->w, strip->w_stride, k.at, column), ptr_add(e, squares->last_w, column));
    for (int r = 0; r < high; r++) {
      Ptr x = entry(e, strip->x, strip->x_stride, r ? index_add(e, row, side) : row, k.at);
      move(e, "llvm.x86.tileloadd64", X_REGISTERS + r, x, strip->x_stride);
      for (int c = 0; c < wide; c++) {
        if (r == 0)
          move(e, "llvm.x86.tileloadd64", W_REGISTERS + c, c ? ptr_add(e, w, side) : w, strip->w_stride);
        call_intrinsic(
            e, "llvm.x86.tdpbf16ps", NULL, 0,
            (LLVMValueRef[]){byte(e, (2 * r) + c), byte(e, X_REGISTERS + r), byte(e, W_REGISTERS + c)});
      }
    }
  }
  Index stride = index_of(e, (int64_t)2 * SIDE);
  for (int r = 0; r < high; r++)
    for (int c = 0; c < wide; c++)
      move(e, "llvm.x86.tilestored64", (2 * r) + c,
           entry(e, squares->sums, stride, r ? side : zero, c ? side : zero), stride);
}

// Only here do the true counts of rows and columns matter.
static void write_square(const Squares *squares, Index row, Index rows, Index column, int wide) {
  Emitter *e = squares->e;
  const Strip *strip = squares->strip;
  // A load at a null address is slow even with every lane masked off.
  Flag exists = ptr_exists(e, strip->start), has_start = {splat(e, exists.ref, SIDE)};
  Ptr starts = ptr_select(e, exists, strip->start, strip->y);
  Index start_stride = index_select(e, exists, strip->start_stride, strip->y_stride);
  EMIT_DO(e, r, index_of(e, 0), rows, index_of(e, 1))
  for (int c = 0; c < wide; c++) {
    Index across = index_of(e, (int64_t)c * SIDE), y_row = index_add(e, row, r.at);
    Index y_column = index_add(e, column, across);
    Flag mask = lanes_before(e, y_column, strip->columns, SIDE);
    Vec start = vec_load(e, entry(e, starts, start_stride, y_row, y_column), SIDE,
                         (Flag){LLVMBuildAnd(e->ir, mask.ref, has_start.ref, "")});
    Vec sum =
        vec_load(e, entry(e, squares->sums, index_of(e, (int64_t)2 * SIDE), r.at, across), SIDE, ALL_LANES);
    vec_store(e, entry(e, strip->y, strip->y_stride, y_row, y_column), vec_add(e, start, sum), mask);
  }
}

void emit_amx_strip(Emitter *e, int vectors, const Strip *strip) {
  Index side = index_of(e, SIDE);
  Squares squares = {e, strip, index_mul(e, index_div(e, strip->depth, side), side),
                     new_buffer(e, MAX_TILE_VECTORS * REGISTER_WORDS), new_buffer(e, 4 * REGISTER_WORDS)};
  configure(e);
  copy_last_w(&squares, vectors);
  EMIT_FOR(e, row, index_of(e, 0), strip->rows, index_add(e, side, side)) {
    Index rows = index_min(e, row.step, index_sub(e, strip->rows, row.at));
    for (int v = 0; v < vectors; v += 2) {
      Index column = index_of(e, (int64_t)v * SIDE);
      int wide = v + 1 < vectors ? 2 : 1;
      EMIT_IF(e, index_less(e, side, rows)) sum_square(&squares, row.at, column, 2, wide);
      EMIT_IF(e, index_less(e, rows, index_of(e, SIDE + 1))) sum_square(&squares, row.at, column, 1, wide);
      write_square(&squares, row.at, rows, column, wide);
    }
  }
}
