#include "codegen/indices.h"

#include "codegen/vector_math.h"

static Index emit_index_subkey(Emitter *e, Index key, Index index) {
  LLVMValueRef keys = splat(e, as_i32(e, key), 1);
  return index_from_i32(e, lane_of(e, emit_subkey(e, keys, splat(e, as_i32(e, index), 1)), 0));
}

LLVMValueRef emit_index_work(Emitter *e, const Instruction *at, const LLVMValueRef *values) {
  LLVMValueRef in[3] = {0};
  for (int i = 0; i < at->operand_count && i < COUNT_OF(in); i++) in[i] = values[at->operands[i]->id];
  Index x = {in[0]}, y = {in[1]};
  switch ((int)at->kind) {
  case DO_ADD: return index_add(e, x, y).ref;
  case DO_SUBTRACT: return index_sub(e, x, y).ref;
  case DO_MULTIPLY: return index_mul(e, x, y).ref;
  case DO_DIVIDE: return index_div(e, x, y).ref;
  case DO_MASK: return LLVMBuildAnd(e->ir, x.ref, y.ref, "");
  case DO_MIN: return index_min(e, x, y).ref;
  case DO_MAX: return index_max(e, x, y).ref;
  case DO_SUBKEY: return emit_index_subkey(e, x, y).ref;
  case DO_CHOOSE:
  case DO_EITHER: return LLVMBuildSelect(e->ir, in[0], in[1], in[2], "");
  case DO_TRUNCATE: // it numbers a row, and 32-bit ARM would call a function to make 64 bits
    return LLVMBuildSExtOrBitCast(
        e->ir, LLVMBuildFPToSI(e->ir, lane_of(e, in[0], 0), is_32_bit_arm(e) ? e->i32 : e->i64, ""), e->i64,
        "");
  case DO_LESS: return index_less(e, x, y).ref;
  case DO_NONZERO: return LLVMBuildFCmp(e->ir, LLVMRealUNE, lane_of(e, in[0], 0), LLVMConstNull(e->f32), "");
  case DO_OFFSET: return ptr_add(e, (Ptr){in[0]}, y).ref;
  default: return index_of(e, at->integer).ref;
  }
}
