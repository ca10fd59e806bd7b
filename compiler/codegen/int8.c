#include "codegen/int8.h"

// VNNI wants one operand without a sign. So there each of `x` is 128 too large, and a pack says what that
// adds to each column's sum.
static bool is_offset(const Emitter *e) { return e->instructions & (SEQ_AVX_VNNI | SEQ_AVX512_VNNI); }

bool has_quad_products(const Emitter *e) { return is_offset(e) || e->instructions & SEQ_ARM_DOT_PRODUCT; }

// The same bits, as integers of so many bits each.
static LLVMValueRef as_integers(Emitter *e, LLVMValueRef vector, unsigned bits) {
  return LLVMBuildBitCast(
      e->ir, vector,
      LLVMVectorType(LLVMIntTypeInContext(e->context, bits), (unsigned)e->unit->lanes * 32 / bits), "");
}

static Vec as_words(Emitter *e, LLVMValueRef vector) {
  return (Vec){LLVMBuildBitCast(e->ir, vector, LLVMVectorType(e->f32, (unsigned)e->unit->lanes), "")};
}

static LLVMValueRef integers_like(Emitter *e, LLVMValueRef other, uint64_t value) {
  return splat(e, LLVMConstInt(LLVMGetElementType(LLVMTypeOf(other)), value, false), lanes_of(other));
}

// As integers, sizes have the order that they have as floats, and a NaN is the largest of all.
static Vec larger_size(Emitter *e, Vec a, Vec b) {
  LLVMTypeRef type = LLVMVectorType(e->i32, (unsigned)lanes_of(a.ref));
  LLVMValueRef larger = call_intrinsic(
      e, "llvm.smax", &type, 1,
      (LLVMValueRef[]){LLVMBuildBitCast(e->ir, a.ref, type, ""), LLVMBuildBitCast(e->ir, b.ref, type, "")});
  return (Vec){LLVMBuildBitCast(e->ir, larger, LLVMTypeOf(a.ref), "")};
}

typedef struct {
  Emitter *e;
  Ptr from, to, largest;
  Ptr deviations, means, offset; // with a NULL `ref` unless the weights are balanced
  Vec factor;
} Quantiser;

static Vec load_columns(const Quantiser *row, Ptr start, Index column, Flag mask) {
  return vec_load(row->e, ptr_add(row->e, start, column), row->e->unit->lanes, mask);
}

static Vec load_balanced(const Quantiser *row, Index column, Flag mask) {
  Vec x = load_columns(row, row->from, column, mask);
  return row->deviations.ref ? vec_mul(row->e, x, load_columns(row, row->deviations, column, mask)) : x;
}

static void measure_columns(void *context, Index column, Flag mask) {
  const Quantiser *row = context;
  Emitter *e = row->e;
  Vec size = vec_intrinsic(e, "llvm.fabs", load_balanced(row, column, mask));
  variable_set(e, row->largest, larger_size(e, (Vec){variable_get(e, row->largest)}, size).ref);
  if (row->means.ref)
    variable_set(e, row->offset,
                 vec_fma(e, load_columns(row, row->from, column, mask),
                         load_columns(row, row->means, column, mask), (Vec){variable_get(e, row->offset)})
                     .ref);
}

// Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
static void round_columns(void *context, Index column, Flag mask) {
  const Quantiser *row = context;
  Emitter *e = row->e;
  Vec x = load_balanced(row, column, mask);
  Vec rounded = vec_fma(e, x, row->factor, vec_like(e, x, 0x1.8p23 + (is_offset(e) ? 128 : 0)));
  LLVMTypeRef byte = LLVMInt8TypeInContext(e->context);
  LLVMValueRef bytes = LLVMBuildTrunc(e->ir, as_integers(e, rounded.ref, 32),
                                      LLVMVectorType(byte, (unsigned)e->unit->lanes), "");
  LLVMSetAlignment(LLVMBuildStore(e->ir, bytes, LLVMBuildGEP2(e->ir, byte, row->to.ref, &column.ref, 1, "")),
                   4);
}

static void emit_quantising(Emitter *e, Matrix from, Ptr to, Index to_stride, Ptr balance) {
  int lanes = e->unit->lanes;
  EMIT_FOR(e, at, index_of(e, 0), from.rows, index_of(e, 1)) {
    Quantiser row = {e,
                     ptr_add(e, from.start, index_mul(e, at.at, from.stride)),
                     ptr_add(e, to, index_mul(e, at.at, to_stride)),
                     .largest = new_variable(e, vec_constant(e, 0x1p-100, lanes).ref),
                     .offset = new_variable(e, vec_constant(e, 0, lanes).ref),
                     .deviations = balance};
    if (balance.ref) row.means = ptr_add(e, balance, from.columns);
    for_each_vector(e, from.columns, lanes, measure_columns, &row);
    Vec largest = vec_reduce(e, (Vec){variable_get(e, row.largest)}, larger_size),
        most = vec_constant(e, 127, 1);
    row.factor.ref = splat(e, vec_div(e, most, largest).ref, lanes);
    for_each_vector(e, from.columns, lanes, round_columns, &row);
    Ptr end = ptr_add(e, row.to, count_words(e, from.columns));
    vec_store(e, end, vec_div(e, largest, most), ALL_LANES);
    vec_store(e, ptr_add(e, end, index_of(e, 1)),
              balance.ref ? vec_reduce(e, (Vec){variable_get(e, row.offset)}, vec_add)
                          : vec_constant(e, 0, 1),
              ALL_LANES);
  }
}

void quantise_rows(Emitter *e, Matrix from, Ptr to, Index to_stride, Ptr balance) {
  LLVMValueRef p[7];
  SHARED_FUNCTION(e, function, balance.ref ? "quantise_balanced_rows" : "quantise_rows", "pxxxpxp", p)
  emit_quantising(e, (Matrix){{p[0]}, {p[1]}, {p[2]}, {p[3]}}, (Ptr){p[4]}, (Index){p[5]},
                  (Ptr){balance.ref ? p[6] : NULL});
  call_function(e, function.ref,
                (LLVMValueRef[]){from.start.ref, from.stride.ref, from.rows.ref, from.columns.ref, to.ref,
                                 to_stride.ref, balance.ref ? balance.ref : ptr_null(e).ref});
}

static LLVMValueRef call_by_width(Emitter *e, const char *const names[3], LLVMValueRef *arguments) {
  return call_intrinsic(e, names[e->unit->lanes / 8], NULL, 0, arguments);
}

static LLVMValueRef extend_bytes(Emitter *e, Vec words, bool are_odd) {
  LLVMValueRef pairs = as_integers(e, words.ref, 16), eight = integers_like(e, pairs, 8);
  return LLVMBuildAShr(e->ir, are_odd ? pairs : LLVMBuildShl(e->ir, pairs, eight, ""), eight, "");
}

// The sum of each two neighbouring products, which fits in 16 bits as no number is -128.
static LLVMValueRef multiply_pairs(Emitter *e, Vec x, Vec w) {
  if (!(e->instructions & SEQ_SSSE3))
    return LLVMBuildAdd(e->ir, LLVMBuildMul(e->ir, extend_bytes(e, x, false), extend_bytes(e, w, false), ""),
                        LLVMBuildMul(e->ir, extend_bytes(e, x, true), extend_bytes(e, w, true), ""), "");
  // PMADDUBSW too wants an operand without a sign, but would overflow on an offset one. So `w` takes x's
  // signs.
  LLVMValueRef bytes = as_integers(e, x.ref, 8), weights = as_integers(e, w.ref, 8);
  LLVMValueRef sizes =
      call_intrinsic(e, "llvm.abs", (LLVMTypeRef[]){LLVMTypeOf(bytes)}, 1,
                     (LLVMValueRef[]){bytes, LLVMConstNull(LLVMInt1TypeInContext(e->context))});
  if (e->instructions & SEQ_AVX512)
    weights =
        LLVMBuildSelect(e->ir, LLVMBuildICmp(e->ir, LLVMIntSLT, bytes, LLVMConstNull(LLVMTypeOf(bytes)), ""),
                        LLVMBuildNeg(e->ir, weights, ""), weights, "");
  else
    weights = call_by_width(e, (const char *[3]){"llvm.x86.ssse3.psign.b.128", "llvm.x86.avx2.psign.b"},
                            (LLVMValueRef[]){weights, bytes});
  return call_by_width(e,
                       (const char *[]){"llvm.x86.ssse3.pmadd.ub.sw.128", "llvm.x86.avx2.pmadd.ub.sw",
                                        "llvm.x86.avx512.pmaddubs.w.512"},
                       (LLVMValueRef[]){sizes, weights});
}

static LLVMValueRef add_neighbours(Emitter *e, LLVMValueRef halves) {
  LLVMTypeRef types[] = {LLVMVectorType(e->i32, (unsigned)e->unit->lanes), LLVMTypeOf(halves)};
  if (architecture_of(e->target) == ARCH_AARCH64)
    return call_intrinsic(e, "llvm.aarch64.neon.saddlp", types, 2, &halves);
  if (architecture_of(e->target) == ARCH_ARMV7)
    return call_intrinsic(e, "llvm.arm.neon.vpaddls", types, 2, &halves);
  if (architecture_of(e->target) == ARCH_WASM32)
    return call_intrinsic(e, "llvm.wasm.extadd.pairwise.signed", types, 1, &halves);
  return call_by_width(
      e, (const char *[]){"llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd", "llvm.x86.avx512.pmaddw.d.512"},
      (LLVMValueRef[]){halves, integers_like(e, halves, 1)});
}

// A Cortex-M widens a word's even bytes in one instruction, and multiplies and adds both pairs in another.
static LLVMValueRef add_word_by_halves(Emitter *e, Vec x, Vec w, LLVMValueRef sum) {
  LLVMValueRef words[] = {lane_of(e, as_integers(e, x.ref, 32), 0), lane_of(e, as_integers(e, w.ref, 32), 0)},
               operands[] = {NULL, NULL, lane_of(e, sum, 0)};
  for (unsigned shift = 0; shift <= 8; shift += 8) {
    for (int i = 0; i < COUNT_OF(words); i++) {
      LLVMValueRef turned =
          call_intrinsic(e, "llvm.fshr", &e->i32, 1,
                         (LLVMValueRef[]){words[i], words[i], LLVMConstInt(e->i32, shift, false)});
      operands[i] = call_intrinsic(e, "llvm.arm.sxtb16", NULL, 0, &turned);
    }
    operands[2] = call_intrinsic(e, "llvm.arm.smlad", NULL, 0, operands);
  }
  return splat(e, operands[2], 1);
}

Vec add_quad_products(Emitter *e, Vec x, Vec w, Vec sum) {
  LLVMValueRef total = as_integers(e, sum.ref, 32);
  if (architecture_of(e->target) == ARCH_CORTEX_M) return as_words(e, add_word_by_halves(e, x, w, total));
  if (is_offset(e))
    return as_words(
        e, call_by_width(
               e, (const char *[]){NULL, "llvm.x86.avx512.vpdpbusd.256", "llvm.x86.avx512.vpdpbusd.512"},
               (LLVMValueRef[]){total, as_integers(e, x.ref, 32), as_integers(e, w.ref, 32)}));
  if (!has_quad_products(e))
    return as_words(e, LLVMBuildAdd(e->ir, total, add_neighbours(e, multiply_pairs(e, x, w)), ""));
  LLVMValueRef operands[] = {total, as_integers(e, w.ref, 8), as_integers(e, x.ref, 8)};
  return as_words(e,
                  call_intrinsic(e, "llvm.aarch64.neon.sdot",
                                 (LLVMTypeRef[]){LLVMTypeOf(total), LLVMTypeOf(operands[1])}, 2, operands));
}

Vec scale_sums(Emitter *e, Vec sum, Ptr x_end, Ptr w_end, Index w_stride) {
  int lanes = e->unit->lanes;
  LLVMValueRef total = as_integers(e, sum.ref, 32);
  if (is_offset(e))
    total = LLVMBuildSub(
        e->ir, total, as_integers(e, vec_load(e, ptr_add(e, w_end, w_stride), lanes, ALL_LANES).ref, 32), "");
  LLVMValueRef scale =
      LLVMBuildFMul(e->ir, vec_broadcast(e, x_end, lanes).ref, vec_load(e, w_end, lanes, ALL_LANES).ref, "");
  LLVMValueRef scaled = LLVMBuildFMul(e->ir, LLVMBuildSIToFP(e->ir, total, LLVMTypeOf(scale), ""), scale, "");
  return (Vec){
      LLVMBuildFAdd(e->ir, scaled, vec_broadcast(e, ptr_add(e, x_end, index_of(e, 1)), lanes).ref, "")};
}
