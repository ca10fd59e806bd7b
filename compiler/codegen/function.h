// From the loop IR to LLVM's.
#pragma once

#include "codegen/builder.h"
#include "loops/loops.h"

// Whatever it invokes must have been emitted before.
LLVMValueRef emit_function(Emitter *e, const Function *function);
// Declares it on first use.
LLVMValueRef foreign_function(Emitter *e, const char *symbol);
