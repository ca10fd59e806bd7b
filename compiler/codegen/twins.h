// Keeps one copy of each function. A deep model has thousands of kernels, but few that differ.
#pragma once

#include "codegen/builder.h"

// For a finished function that nothing refers to yet. If an earlier one has the same code, this one is
// deleted and that one is returned.
LLVMValueRef merge_with_twin(Emitter *e, LLVMValueRef function);
