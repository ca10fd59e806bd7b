#include "codegen/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

static const VectorUnit avx512 = {"AVX-512", "x86-64-v4", 16, 4, {0, 8, 8, 8, 6, 5}, true};
static const VectorUnit avx2 = {"AVX2", "x86-64-v3", 8, 2, {0, 8, 6}, false};
static const VectorUnit sse2 = {"SSE2", "x86-64", 4, 2, {0, 8, 5}, false};

// LLVM aborts on a name that it does not know, and its C API can neither list the names nor give their
// features.
static const struct {
  const char *name;
  const VectorUnit *vectors;
  enum { NO_BF16, VECTOR_BF16, MATRIX_BF16 } bf16;
} processors[] = {
    {"x86-64", &sse2, NO_BF16},
    {"x86-64-v2", &sse2, NO_BF16},
    {"x86-64-v3", &avx2, NO_BF16},
    {"x86-64-v4", &avx512, NO_BF16},
    {"core2", &sse2, NO_BF16},
    {"nehalem", &sse2, NO_BF16},
    {"westmere", &sse2, NO_BF16},
    {"sandybridge", &sse2, NO_BF16},
    {"ivybridge", &sse2, NO_BF16},
    {"silvermont", &sse2, NO_BF16},
    {"goldmont", &sse2, NO_BF16},
    {"tremont", &sse2, NO_BF16},
    {"haswell", &avx2, NO_BF16},
    {"broadwell", &avx2, NO_BF16},
    {"skylake", &avx2, NO_BF16},
    {"alderlake", &avx2, NO_BF16},
    {"raptorlake", &avx2, NO_BF16},
    {"meteorlake", &avx2, NO_BF16},
    {"arrowlake", &avx2, NO_BF16},
    {"sierraforest", &avx2, NO_BF16},
    {"znver1", &avx2, NO_BF16},
    {"znver2", &avx2, NO_BF16},
    {"znver3", &avx2, NO_BF16},
    {"znver4", &avx512, VECTOR_BF16},
    {"znver5", &avx512, VECTOR_BF16},
    {"skylake-avx512", &avx512, NO_BF16},
    {"cascadelake", &avx512, NO_BF16},
    {"cooperlake", &avx512, VECTOR_BF16},
    {"icelake-client", &avx512, NO_BF16},
    {"icelake-server", &avx512, NO_BF16},
    {"tigerlake", &avx512, NO_BF16},
    {"rocketlake", &avx512, NO_BF16},
    {"sapphirerapids", &avx512, MATRIX_BF16},
    {"emeraldrapids", &avx512, MATRIX_BF16},
    {"graniterapids", &avx512, MATRIX_BF16},
};

static const char *take_message(Arena *arena, char *message) {
  const char *copy = arena_format(arena, "%s", message);
  LLVMDisposeMessage(message);
  return copy;
}

static Target this_machine(Arena *arena) {
  Target target = {take_message(arena, LLVMGetHostCPUName()), take_message(arena, LLVMGetHostCPUFeatures()),
                   &sse2, "native", .optimises = true};
  const char *features = arena_format(arena, "%s,", target.features);
  if (strstr(features, "+avx2,") && strstr(features, "+fma,")) target.vectors = &avx2;
  if (strstr(features, "+avx512f,") && strstr(features, "+avx512vl,")) target.vectors = &avx512;
  target.has_bf16 = target.vectors == &avx512 && strstr(features, "+avx512bf16,");
  target.has_amx = target.has_bf16 && strstr(features, "+amx-bf16,");
  return target;
}

bool choose_target(Arena *arena, const char *cpu, Target *target, Diagnostics *diagnostics) {
  if (!cpu || !strcmp(cpu, "native")) {
    *target = this_machine(arena);
    return true;
  }
  Suggestion nearest = {.wanted = cpu};
  for (int i = 0; i < COUNT_OF(processors); i++) {
    *target = (Target){processors[i].name,
                       "",
                       processors[i].vectors,
                       processors[i].vectors->level,
                       .has_bf16 = processors[i].bf16 != NO_BF16,
                       .has_amx = processors[i].bf16 == MATRIX_BF16,
                       .optimises = true};
    if (!strcmp(cpu, processors[i].name)) return true;
    suggestion_offer(&nearest, processors[i].name);
  }
  Diagnostic *error = error_at(diagnostics, NOWHERE, "--cpu: no processor is named `%s`", cpu);
  add_help(error, "try `native`, `x86-64` (SSE2), `x86-64-v3` (AVX2) or `x86-64-v4` (AVX-512)");
  add_suggestion(error, nearest);
  return false;
}

bool choose_precision(Target *target, SeqPrecision precision, Diagnostics *diagnostics) {
  target->precision = precision;
  if (precision != SEQ_BF16 || target->has_bf16) return true;
  bool is_native = !strcmp(target->c_architecture, "native");
  add_help(error_at(diagnostics, NOWHERE,
                    "--precision bf16 needs the AVX512_BF16 instructions, which %s (%s) lacks",
                    is_native ? "this processor" : "the chosen processor", target->cpu),
           "leave the flag out for f32, or build for another machine with a --cpu such as znver4 or "
           "sapphirerapids; "
           "`bf16-emulated` gives the same numbers anywhere, slowly");
  return false;
}
