// From plans to machine code. This folder is the only place that knows LLVM and vector widths.
#pragma once

#include "codegen/target.h"
#include "plan/plan.h"

typedef enum { CODE_OBJECT, CODE_ASSEMBLY, CODE_LLVM } CodeForm;

typedef struct {
  const char *bytes; // NULL after an error
  size_t length;
} Code;

Code generate_code(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target, CodeForm form,
                   Diagnostics *diagnostics);
