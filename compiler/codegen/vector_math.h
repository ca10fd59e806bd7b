// The elementwise operations as inline vector code.
#pragma once

#include "codegen/builder.h"
#include "ir/ops.h"

Vec emit_arithmetic(Emitter *e, Op op, const Vec inputs[3]);

// seq_subkey and seq_uniform of seq/random.h, on vectors of i32.
LLVMValueRef emit_subkey(Emitter *e, LLVMValueRef key, LLVMValueRef index);
Vec emit_uniform(Emitter *e, LLVMValueRef key);
