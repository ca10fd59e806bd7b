// From plans to machine code, by way of the loop IR. Only this folder and gpu/ know LLVM and lanes.
#pragma once

#include "base/code.h"
#include "codegen/target.h"
#include "lower/stream.h"

typedef LIST(Code) Objects;

// What to compile. Either of the first two may be NULL. A library has their symbols once for each variant of
// its target, with _0, _1 and so on after their names.
typedef struct {
  Plan *const *plans; // [SEQ_PLAN_COUNT], for the symbol `seq_model`
  Stream *stream;
  Packs *packs;
} Contents;

Tiling tiling_for(const Target *target);
Contents contents_of_plans(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target);

// Adds the model's object files: one, or for a large model several, which are compiled at the same time.
bool generate_objects(Arena *arena, Contents contents, const Target *target, Objects *objects,
                      Diagnostics *diagnostics);
// An object file that defines `seq_image`, hidden and on a cache line.
Code generate_image(Arena *arena, Code bytes, const Target *target, Diagnostics *diagnostics);

// For a system with no SDK: the model's code as bitcode, and one object of all a library's bitcode and its
// image.
Code generate_bitcode(Arena *arena, Contents contents, const Target *target, Diagnostics *diagnostics);
Code merge_bitcode(Arena *arena, Objects parts, Code image, const Target *target, Diagnostics *diagnostics);

typedef enum { CODE_ASSEMBLY, CODE_LLVM } CodeForm;

Code generate_text(Arena *arena, Contents contents, const Target *target, CodeForm form,
                   Diagnostics *diagnostics);
