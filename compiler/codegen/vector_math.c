// exp, tanh, sigmoid, log, erf and logaddexp(x, 0) are within a relative 5e-7 of the truth, down to where
// results are flushed to zero; sin and cos are within 3e-7 absolutely, for arguments up to 1e8.
// tests/compiler/vector_math_test.c holds them to that. Infinities and NaN come out as from libm.
#include "codegen/vector_math.h"

#include "seq/random.h"

#include <math.h>
#include <string.h>

static LLVMValueRef ints_like(Emitter *e, LLVMValueRef other, uint32_t value) {
  return splat(e, LLVMConstInt(e->i32, value, false), lanes_of(other));
}
static LLVMValueRef bits_of(Emitter *e, Vec x) {
  return LLVMBuildBitCast(e->ir, x.ref, LLVMVectorType(e->i32, (unsigned)lanes_of(x.ref)), "");
}
static LLVMTypeRef floats_like(Emitter *e, LLVMValueRef other) {
  return LLVMVectorType(e->f32, (unsigned)lanes_of(other));
}
static Vec from_bits(Emitter *e, LLVMValueRef bits) {
  return (Vec){LLVMBuildBitCast(e->ir, bits, floats_like(e, bits), "")};
}
static Vec negate(Emitter *e, Vec x) { return (Vec){LLVMBuildFNeg(e->ir, x.ref, "")}; }
static Vec clamp(Emitter *e, Vec x, double low, double high) {
  return vec_min(e, vec_max(e, x, vec_like(e, x, low)), vec_like(e, x, high));
}
static Flag compare(Emitter *e, LLVMRealPredicate predicate, Vec x, double with) {
  return vec_compare(e, predicate, x, vec_like(e, x, with));
}

// coefficients[0] + coefficients[1] * x + ...
static Vec polynomial(Emitter *e, Vec x, const double *coefficients, int count) {
  Vec sum = vec_like(e, x, coefficients[count - 1]);
  for (int i = count - 2; i >= 0; i--) sum = vec_fma(e, sum, x, vec_like(e, x, coefficients[i]));
  return sum;
}

// exp(x) = 2^n * (1 + r + r^2 * tail)
typedef struct {
  Vec power; // 2^(n + bias)
  Vec r, square, tail;
} Exponential;

// Of `scale` times x, where that is 1, -1 or 2. A recurrence waits for each activation, so the chain is kept
// short.
static Exponential split_exponential(Emitter *e, Vec x, int scale, int bias) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits, ready to shift into an
  // exponent.
  double rounder = 0x1.8p23 + 127 + bias;
  Vec rounded = vec_fma(e, x, vec_like(e, x, scale * M_LOG2E), vec_like(e, x, rounder));
  Vec n = vec_sub(e, rounded, vec_like(e, x, rounder));
  if (scale != 1) x = scale == 2 ? vec_add(e, x, x) : negate(e, x);
  // The first part of ln 2 is short enough for its product with n to be exact without a fused multiply-add.
  const double ln2_head = 0x1.63p-1;
  Vec r = vec_fma(e, n, vec_like(e, x, ln2_head - M_LN2), vec_fma(e, n, vec_like(e, x, -ln2_head), x));
  // Fitted to the relative error of exp(r) - 1 for |r| <= ln(2) / 2, which is 1.4e-8.
  static const double low[] = {0.499999982, 0.166665436},
                      high[] = {0.0416671998, 0.00836652202, 0.00138825268};
  Vec square = vec_mul(e, r, r);
  return (Exponential){
      from_bits(e, LLVMBuildShl(e->ir, bits_of(e, rounded), ints_like(e, x.ref, 23), "")), r, square,
      vec_fma(e, square, polynomial(e, r, high, COUNT_OF(high)), polynomial(e, r, low, COUNT_OF(low)))};
}

static Vec excess_of(Emitter *e, Exponential parts) { return vec_fma(e, parts.square, parts.tail, parts.r); }

// With half the power, the lower clamp gives an exponent field of 0 and so exactly 0, and the upper one
// infinity.
static Vec emit_exp(Emitter *e, Vec x) {
  Exponential parts = split_exponential(e, clamp(e, x, -87.4, 89.5), 1, -1);
  Vec two = vec_like(e, x, 2);
  return vec_mul(e, parts.power, vec_fma(e, excess_of(e, parts), two, two));
}

// The lower clamp gives an infinite power, and so exactly 0.
static Vec emit_sigmoid(Emitter *e, Vec x) {
  Exponential parts = split_exponential(e, clamp(e, x, -89, 80), -1, 0);
  Vec one = vec_like(e, x, 1), fraction = vec_fma(e, parts.square, parts.tail, vec_add(e, parts.r, one));
  return vec_div(e, one, vec_fma(e, parts.power, fraction, one));
}

// q / (q + 2) with q = exp(2x) - 1, which keeps its relative accuracy near 0.
static Vec emit_tanh(Emitter *e, Vec x) {
  Exponential parts = split_exponential(e, clamp(e, x, -10, 10), 2, 0);
  Vec q = vec_fma(e, parts.power, excess_of(e, parts), vec_sub(e, parts.power, vec_like(e, x, 1)));
  return vec_div(e, q, vec_add(e, q, vec_like(e, x, 2)));
}

// x = 2^n * m with m within sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)) by its series.
static Vec emit_log(Emitter *e, Vec x) {
  const uint32_t root_half_bits = 0x3f3504f3;
  LLVMValueRef bits = bits_of(e, x), twenty_three = ints_like(e, bits, 23);
  LLVMValueRef n = LLVMBuildAShr(e->ir, LLVMBuildSub(e->ir, bits, ints_like(e, bits, root_half_bits), ""),
                                 twenty_three, "");
  Vec m = from_bits(e, LLVMBuildSub(e->ir, bits, LLVMBuildShl(e->ir, n, twenty_three, ""), "")),
      one = vec_like(e, x, 1);
  Vec s = vec_div(e, vec_sub(e, m, one), vec_add(e, m, one));
  static const double series[] = {2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9};
  Vec log = vec_fma(e, (Vec){LLVMBuildSIToFP(e->ir, n, floats_like(e, n), "")}, vec_like(e, x, M_LN2),
                    vec_mul(e, s, polynomial(e, vec_mul(e, s, s), series, COUNT_OF(series))));
  log = vec_select(e, compare(e, LLVMRealOLT, x, INFINITY), log, x);
  log = vec_select(e, compare(e, LLVMRealOLT, x, 0), vec_like(e, x, NAN), log);
  return vec_select(e, compare(e, LLVMRealOEQ, x, 0), vec_like(e, x, -INFINITY), log);
}

static void mark_unlikely(Emitter *e, LLVMValueRef branch) {
  LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->context, "branch_weights", strlen("branch_weights")),
                               LLVMValueAsMetadata(LLVMConstInt(e->i32, 1, false)),
                               LLVMValueAsMetadata(LLVMConstInt(e->i32, 1 << 20, false))};
  LLVMSetMetadata(
      branch, LLVMGetMDKindIDInContext(e->context, "prof", strlen("prof")),
      LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, weights, COUNT_OF(weights))));
}

static Vec term_of(Emitter *e, Vec x) {
  Vec far = vec_select(e, compare(e, LLVMRealOLT, x, -1), negate(e, x), vec_div(e, vec_like(e, x, 1), x));
  return vec_select(e, compare(e, LLVMRealOGT, x, 0), vec_mul(e, emit_log(e, x), vec_like(e, x, 0.5)), far);
}

// Within 4e-7 of the truth, absolutely. A negative operand stands for a term that is too large for `exp`.
static Vec emit_tanh_of_sum(Emitter *e, Vec x, Vec y) {
  Vec one = vec_like(e, x, 1);
  Ptr result = new_variable(e, vec_sub(e, one, vec_div(e, vec_like(e, x, 2), vec_fma(e, x, y, one))).ref);
  LLVMValueRef signs = LLVMBuildOr(e->ir, bits_of(e, x), bits_of(e, y), "");
  LLVMValueRef lanes =
      LLVMBuildBitCast(e->ir, LLVMBuildICmp(e->ir, LLVMIntSLT, signs, ints_like(e, signs, 0), ""),
                       LLVMIntTypeInContext(e->context, (unsigned)lanes_of(x.ref)), "");
  LLVMValueRef is_far = LLVMBuildIsNotNull(e->ir, lanes, "");
  LLVMBasicBlockRef far = new_block(e, "far"), after = new_block(e, "near");
  LLVMValueRef branch = LLVMBuildCondBr(e->ir, is_far, far, after);
  mark_unlikely(e, branch);
  resume(e, far);
  // The other lanes keep their results, so that none depends on its neighbours.
  Flag is_own = {LLVMBuildICmp(e->ir, LLVMIntSLT, signs, ints_like(e, signs, 0), "")};
  Vec exact = emit_tanh(e, vec_add(e, term_of(e, x), term_of(e, y)));
  variable_set(e, result, vec_select(e, is_own, exact, (Vec){variable_get(e, result)}).ref);
  LLVMBuildBr(e->ir, after);
  resume(e, after);
  return (Vec){variable_get(e, result)};
}

// The larger, plus log(1 + q) = 2 atanh(q / (2 + q)) by its series, where q is the smaller term's share.
static Vec emit_logaddexp(Emitter *e, Vec x, Vec y) {
  Vec gap = vec_select(e, vec_compare(e, LLVMRealOEQ, x, y), vec_like(e, x, 0), vec_sub(e, x, y));
  Vec q = emit_exp(e, negate(e, vec_intrinsic(e, "llvm.fabs", gap))),
      inverse = vec_div(e, vec_like(e, x, 2), vec_add(e, q, vec_like(e, x, 2)));
  // Of twice the argument, so that a tiny q is not flushed to zero on the way.
  static const double series[] = {1, 1.0 / 12, 1.0 / 80, 1.0 / 448, 1.0 / 2304, 1.0 / 11264, 1.0 / 53248};
  Vec s = vec_mul(e, q, inverse);
  return vec_fma(e, s, polynomial(e, vec_mul(e, s, s), series, COUNT_OF(series)), vec_max(e, x, y));
}

// sin(x + pi * half_turns). Whole half turns are taken off in double precision, so a large x loses nothing.
static Vec emit_sine(Emitter *e, Vec x, double half_turns) {
  int lanes = lanes_of(x.ref);
  LLVMTypeRef f64 = LLVMDoubleTypeInContext(e->context);
  Vec wide = {LLVMBuildFPExt(e->ir, x.ref, LLVMVectorType(f64, (unsigned)lanes), "")};
  Vec rounder = {splat(e, LLVMConstReal(f64, 0x1.8p52), lanes)};
  Vec turns = vec_fma(e, wide, (Vec){splat(e, LLVMConstReal(f64, M_1_PI), lanes)},
                      (Vec){splat(e, LLVMConstReal(f64, half_turns), lanes)});
  Vec rounded = vec_add(e, turns, rounder);
  Vec angle = vec_mul(e, vec_sub(e, turns, vec_sub(e, rounded, rounder)),
                      (Vec){splat(e, LLVMConstReal(f64, M_PI), lanes)});
  Vec r = {LLVMBuildFPTrunc(e->ir, angle.ref, floats_like(e, x.ref), "")};

  static const double series[] = {
      1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800};
  Vec sine = vec_mul(e, r, polynomial(e, vec_mul(e, r, r), series, COUNT_OF(series)));
  LLVMValueRef count = LLVMBuildBitCast(e->ir, rounded.ref, LLVMVectorType(e->i64, (unsigned)lanes), "");
  Flag odd = {
      LLVMBuildTrunc(e->ir, count, LLVMVectorType(LLVMInt1TypeInContext(e->context), (unsigned)lanes), "")};
  return vec_select(e, odd, negate(e, sine), sine);
}

// erf(x) = tanh(x * P(x^2)), with P fitted for |x| <= 4, beyond which erf rounds to 1.
static Vec emit_erf(Emitter *e, Vec x) {
  static const double fit[] = {1.12837927,    0.102769056,    -1.91830619e-4, -6.19784804e-4,
                               8.76373774e-5, -5.66848314e-6, 1.41852622e-7};
  x = clamp(e, x, -4.5, 4.5);
  return emit_tanh(e, vec_mul(e, x, polynomial(e, vec_mul(e, x, x), fit, COUNT_OF(fit))));
}

static Vec with_sign_of(Emitter *e, Vec size, Vec other) {
  return (Vec){call_intrinsic(e, "llvm.copysign", (LLVMTypeRef[]){LLVMTypeOf(size.ref)}, 1,
                              (LLVMValueRef[]){size.ref, other.ref})};
}

// Without an instruction for it, LLVM would call floorf. Adding 2^23 rounds a smaller size to a whole number.
static Vec emit_floor(Emitter *e, Vec x) {
  bool is_sse2 = architecture_of(e->target) == ARCH_X86_64 && !(e->instructions & SEQ_SSE4_2);
  if (e->target->device || !(is_sse2 || is_32_bit_arm(e))) return vec_intrinsic(e, "llvm.floor", x);
  Vec size = vec_intrinsic(e, "llvm.fabs", x), rounder = vec_like(e, x, 0x1p23);
  Vec nearest =
      with_sign_of(e, vec_sub(e, (Vec){LLVMBuildFAdd(e->ir, size.ref, rounder.ref, "")}, rounder), x);
  Vec below =
      vec_select(e, vec_compare(e, LLVMRealOGT, nearest, x), vec_sub(e, nearest, vec_like(e, x, 1)), nearest);
  return vec_select(e, vec_compare(e, LLVMRealOLT, size, rounder), below, x);
}

static Flag is_whole(Emitter *e, Vec x) { return vec_compare(e, LLVMRealOEQ, emit_floor(e, x), x); }

// A negative base has a power only for a whole exponent.
static Vec emit_power(Emitter *e, Vec base, Vec exponent) {
  Vec size = emit_exp(e, vec_mul(e, exponent, emit_log(e, vec_intrinsic(e, "llvm.fabs", base))));
  Vec of_negative =
      vec_select(e, is_whole(e, vec_mul(e, exponent, vec_like(e, base, 0.5))), size, negate(e, size));
  of_negative = vec_select(e, is_whole(e, exponent), of_negative, vec_like(e, base, NAN));
  Vec power = vec_select(e, compare(e, LLVMRealOLT, base, 0), of_negative, size);
  return vec_select(e, compare(e, LLVMRealOEQ, exponent, 0), vec_like(e, base, 1), power);
}

// As fmodf, which NVPTX's `frem` is not. In doubles it is exact while the quotient has at most 29 bits, so it
// takes off ever smaller multiples of the divisor.
static Vec reduce_in_doubles(Emitter *e, Vec x, Vec divisor) {
  enum { QUOTIENT_BITS = 28, EXPONENT_RANGE = 9 * QUOTIENT_BITS };
  LLVMTypeRef f64 = LLVMDoubleTypeInContext(e->context),
              type = LLVMVectorType(f64, (unsigned)lanes_of(x.ref));
  Vec rest = {LLVMBuildFPExt(e->ir, x.ref, type, "")}, unit = {LLVMBuildFPExt(e->ir, divisor.ref, type, "")};
  for (int power = EXPONENT_RANGE; power >= 0; power -= QUOTIENT_BITS) {
    Vec multiple = vec_mul(e, unit, (Vec){splat(e, LLVMConstReal(f64, ldexp(1, power)), lanes_of(x.ref))});
    Vec times = vec_intrinsic(e, "llvm.trunc", vec_div(e, rest, multiple));
    Flag is_smaller = vec_compare(e, LLVMRealOEQ, times, (Vec){LLVMConstNull(type)});
    rest = vec_select(e, is_smaller, rest, vec_fma(e, negate(e, times), multiple, rest));
  }
  return (Vec){LLVMBuildFPTrunc(e->ir, rest.ref, LLVMTypeOf(x.ref), "")};
}

static Flag both(Emitter *e, Flag a, Flag b) { return (Flag){LLVMBuildAnd(e->ir, a.ref, b.ref, "")}; }

// As fmodf, by long division: each turn takes off the largest power of two times the divisor that fits, which
// is exact. A phase that has just wrapped needs one turn.
static Vec reduce_by_subtracting(Emitter *e, Vec x, Vec divisor) {
  const uint32_t fraction_bits = 0x7fffff;
  Vec size = vec_intrinsic(e, "llvm.fabs", x), unit = vec_intrinsic(e, "llvm.fabs", divisor);
  Flag is_defined = both(e, compare(e, LLVMRealOLT, size, INFINITY), compare(e, LLVMRealOGE, unit, 0x1p-126));
  LLVMValueRef fraction = LLVMBuildAnd(e->ir, bits_of(e, unit), ints_like(e, x.ref, fraction_bits), "");
  Ptr rest = new_variable(e, vec_select(e, is_defined, size, vec_like(e, x, NAN)).ref);
  LLVMBasicBlockRef turn = new_block(e, "divide"), after = new_block(e, "divided");
  LLVMBuildBr(e->ir, turn);
  resume(e, turn);
  Vec left = {variable_get(e, rest)};
  // The difference of the bits borrows from the exponent just where the divisor's fraction is the larger.
  LLVMValueRef exponent = LLVMBuildAnd(e->ir, LLVMBuildSub(e->ir, bits_of(e, left), fraction, ""),
                                       ints_like(e, x.ref, ~fraction_bits), "");
  Vec less = vec_sub(e, left, from_bits(e, LLVMBuildOr(e->ir, exponent, fraction, "")));
  left = vec_select(e, vec_compare(e, LLVMRealOGE, left, unit), less, left);
  variable_set(e, rest, left.ref);
  LLVMValueRef lanes = LLVMBuildBitCast(e->ir, vec_compare(e, LLVMRealOGE, left, unit).ref,
                                        LLVMIntTypeInContext(e->context, (unsigned)lanes_of(x.ref)), "");
  LLVMBuildCondBr(e->ir, LLVMBuildIsNotNull(e->ir, lanes, ""), turn, after);
  resume(e, after);
  return with_sign_of(e, left, x);
}

// x - divisor * floor(x / divisor) would round to the wrong sign, and differently with and without FMA.
static Vec emit_remainder(Emitter *e, Vec x, Vec divisor) {
  Vec rest = (e->target->device ? reduce_in_doubles : reduce_by_subtracting)(e, x, divisor);
  Vec zero = vec_like(e, x, 0);
  Flag opposed = {
      LLVMBuildXor(e->ir, compare(e, LLVMRealOLT, rest, 0).ref, compare(e, LLVMRealOLT, divisor, 0).ref, "")};
  return vec_select(e, compare(e, LLVMRealOEQ, rest, 0), zero,
                    vec_select(e, opposed, vec_add(e, rest, divisor), rest));
}

static Vec one_if(Emitter *e, LLVMRealPredicate predicate, Vec x, Vec y) {
  return vec_select(e, vec_compare(e, predicate, x, y), vec_like(e, x, 1), vec_like(e, x, 0));
}

#define AS_ROW(id, name, ...) row_of_##name,
enum { ARITHMETIC_OPS(AS_ROW) };

// The code of each row of ARITHMETIC_OPS, whose inputs are x, y and z. Code without a row does not compile.
#define CODE(name)                                                                                           \
  _Static_assert(row_of_##name >= 0, "");                                                                    \
  static Vec code_##name(Emitter *e, Vec x, __attribute__((unused)) Vec y, __attribute__((unused)) Vec z)

CODE(negate) { return negate(e, x); }
CODE(abs) { return vec_intrinsic(e, "llvm.fabs", x); }
CODE(add) { return vec_add(e, x, y); }
CODE(subtract) { return vec_sub(e, x, y); }
CODE(multiply) { return vec_mul(e, x, y); }
CODE(min) { return vec_min(e, x, y); }
CODE(max) { return vec_max(e, x, y); }
CODE(less) { return one_if(e, LLVMRealOLT, x, y); }
CODE(less_equal) { return one_if(e, LLVMRealOLE, x, y); }
CODE(equal) { return one_if(e, LLVMRealOEQ, x, y); }
CODE(select) { return vec_select(e, compare(e, LLVMRealUNE, x, 0), y, z); }
CODE(floor) { return emit_floor(e, x); }
CODE(divide) { return vec_div(e, x, y); }
CODE(remainder) { return emit_remainder(e, x, y); }
CODE(power) { return emit_power(e, x, y); }
CODE(sqrt) { return vec_intrinsic(e, "llvm.sqrt", x); }
CODE(exp) { return emit_exp(e, x); }
CODE(log) { return emit_log(e, x); }
CODE(logaddexp) { return emit_logaddexp(e, x, y); }
CODE(tanh) { return emit_tanh(e, x); }
CODE(tanh_of_sum) { return emit_tanh_of_sum(e, x, y); }
CODE(sigmoid) { return emit_sigmoid(e, x); }
CODE(sin) { return emit_sine(e, x, 0); }
CODE(cos) { return emit_sine(e, x, 0.5); }
CODE(erf) { return emit_erf(e, x); }

#define AS_ENTRY(id, name, ...) [OP_##id] = code_##name,

Vec emit_arithmetic(Emitter *e, Op op, const Vec inputs[3]) {
  static Vec (*const codes[OP_COUNT])(Emitter *, Vec, Vec, Vec) = {ARITHMETIC_OPS(AS_ENTRY)};
  return codes[op](e, inputs[0], inputs[1], inputs[2]);
}

static LLVMValueRef fold_down(Emitter *e, LLVMValueRef bits, uint32_t distance) {
  return LLVMBuildXor(e->ir, bits, LLVMBuildLShr(e->ir, bits, ints_like(e, bits, distance), ""), "");
}

LLVMValueRef emit_subkey(Emitter *e, LLVMValueRef key, LLVMValueRef index) {
  LLVMValueRef step = LLVMBuildMul(e->ir, LLVMBuildAdd(e->ir, index, ints_like(e, key, 1), ""),
                                   ints_like(e, key, SEQ_MIX_STEP), "");
  LLVMValueRef bits = LLVMBuildAdd(e->ir, key, step, "");
  bits = LLVMBuildMul(e->ir, fold_down(e, bits, 16), ints_like(e, key, SEQ_MIX_FIRST), "");
  bits = LLVMBuildMul(e->ir, fold_down(e, bits, 15), ints_like(e, key, SEQ_MIX_SECOND), "");
  return fold_down(e, bits, 16);
}

Vec emit_uniform(Emitter *e, LLVMValueRef key) {
  Vec whole = {
      LLVMBuildSIToFP(e->ir, LLVMBuildLShr(e->ir, key, ints_like(e, key, 9), ""), floats_like(e, key), "")};
  return vec_fma(e, whole, vec_like(e, whole, 0x1p-23), vec_like(e, whole, 0x1p-24));
}
