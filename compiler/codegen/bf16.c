#include "codegen/bf16.h"

static LLVMValueRef recast(Emitter *e, LLVMValueRef vector, LLVMTypeRef item, int count) {
  return LLVMBuildBitCast(e->ir, vector, LLVMVectorType(item, (unsigned)count), "");
}

static LLVMValueRef bits(Emitter *e, uint32_t value, int lanes) {
  return splat(e, LLVMConstInt(e->i32, value, false), lanes);
}

// Ties go to even, and a NaN stays one.
static LLVMValueRef round_to_halves(Emitter *e, Vec x) {
  int lanes = lanes_of(x.ref);
  LLVMValueRef whole = recast(e, x.ref, e->i32, lanes), sixteen = bits(e, 16, lanes);
  LLVMValueRef odd = LLVMBuildAnd(e->ir, LLVMBuildLShr(e->ir, whole, sixteen, ""), bits(e, 1, lanes), "");
  LLVMValueRef rounded = LLVMBuildAdd(e->ir, LLVMBuildAdd(e->ir, whole, bits(e, 0x7fff, lanes), ""), odd, "");
  rounded = LLVMBuildSelect(e->ir, vec_compare(e, LLVMRealUNO, x, x).ref,
                            LLVMBuildOr(e->ir, whole, bits(e, 0x400000, lanes), ""), rounded, "");
  return LLVMBuildTrunc(e->ir, LLVMBuildLShr(e->ir, rounded, sixteen, ""),
                        LLVMVectorType(LLVMInt16TypeInContext(e->context), (unsigned)lanes), "");
}

// The halves of `first`, then those of `second`.
static LLVMValueRef narrow_both(Emitter *e, Vec first, Vec second) {
  int lanes = lanes_of(first.ref), picks[MAX_LANES];
  if (e->precision == SEQ_BF16)
    return recast(e,
                  call_intrinsic(e, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", NULL, 0,
                                 (LLVMValueRef[]){second.ref, first.ref}),
                  LLVMInt16TypeInContext(e->context), 2 * lanes);
  for (int i = 0; i < 2 * lanes; i++) picks[i] = i;
  return shuffle(e, round_to_halves(e, first), round_to_halves(e, second), picks, 2 * lanes);
}

Vec pair_neighbours(Emitter *e, Vec first, Vec second) {
  return (Vec){recast(e, narrow_both(e, first, second), e->f32, lanes_of(first.ref))};
}

Vec pair_lanes(Emitter *e, Vec first, Vec second) {
  int lanes = lanes_of(first.ref), picks[MAX_LANES];
  for (int i = 0; i < 2 * lanes; i++) picks[i] = (i / 2) + (i % 2 * lanes);
  LLVMValueRef halves = narrow_both(e, first, second);
  return (Vec){recast(e, shuffle(e, halves, halves, picks, 2 * lanes), e->f32, lanes)};
}

static Vec widen(Emitter *e, Vec pairs, bool second) {
  int lanes = lanes_of(pairs.ref);
  LLVMValueRef whole = recast(e, pairs.ref, e->i32, lanes);
  whole = second ? LLVMBuildAnd(e->ir, whole, bits(e, 0xffff0000, lanes), "")
                 : LLVMBuildShl(e->ir, whole, bits(e, 16, lanes), "");
  return (Vec){recast(e, whole, e->f32, lanes)};
}

// VDPBF16PS adds the second product first, and rounds after each. A product of two bf16 is exact in a float.
Vec add_pair_products(Emitter *e, Vec a, Vec b, Vec sum) {
  if (e->precision == SEQ_BF16) {
    LLVMTypeRef half = LLVMBFloatTypeInContext(e->context);
    int count = 2 * lanes_of(a.ref);
    return (Vec){call_intrinsic(
        e, "llvm.x86.avx512bf16.dpbf16ps.512", NULL, 0,
        (LLVMValueRef[]){sum.ref, recast(e, a.ref, half, count), recast(e, b.ref, half, count)})};
  }
  sum = vec_fma(e, widen(e, a, true), widen(e, b, true), sum);
  return vec_fma(e, widen(e, a, false), widen(e, b, false), sum);
}
