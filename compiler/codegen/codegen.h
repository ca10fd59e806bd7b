// From plans to machine code. This folder is the only place that knows LLVM and vector widths.
#pragma once

#include "codegen/target.h"
#include "plan/plan.h"

typedef struct {
  const char *bytes; // NULL after an error
  size_t length;
} Code;

typedef LIST(Code) Objects;

// Adds the model's object files: one, or for a large model several, which are compiled at the same time.
bool generate_objects(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target, Objects *objects,
                      Diagnostics *diagnostics);

typedef enum { CODE_ASSEMBLY, CODE_LLVM } CodeForm;

Code generate_text(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target, CodeForm form,
                   Diagnostics *diagnostics);
