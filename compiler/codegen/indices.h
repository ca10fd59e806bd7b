// The loop IR's arithmetic on indices, flags and addresses, which is the same on every target.
#pragma once

#include "codegen/builder.h"
#include "loops/loops.h"

// clang-format off
#define CASES_OF_INDICES \
  case DO_INTEGER: case DO_ADD: case DO_SUBTRACT: case DO_MULTIPLY: case DO_DIVIDE: case DO_MASK: case DO_MIN: \
  case DO_MAX: case DO_SUBKEY: case DO_CHOOSE: case DO_TRUNCATE: case DO_LESS: case DO_NONZERO: case DO_EITHER: \
  case DO_OFFSET
// clang-format on

// For one of those. `values` are by id.
LLVMValueRef emit_index_work(Emitter *e, const Instruction *at, const LLVMValueRef *values);
