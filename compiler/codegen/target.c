#include "codegen/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

static const VectorUnit avx512 = {"AVX-512", "x86-64-v4", 16, 4, {0, 8, 8, 8, 6}, true};
static const VectorUnit avx2 = {"AVX2", "x86-64-v3", 8, 2, {0, 8, 6}, false};
static const VectorUnit sse2 = {"SSE2", "x86-64", 4, 2, {0, 8, 5}, false};

// LLVM aborts on a name that it does not know, and its C API can neither list the names nor give their
// features.
static const struct {
  const char *name;
  const VectorUnit *vectors;
} processors[] = {
    {"x86-64", &sse2},
    {"x86-64-v2", &sse2},
    {"x86-64-v3", &avx2},
    {"x86-64-v4", &avx512},
    {"core2", &sse2},
    {"nehalem", &sse2},
    {"westmere", &sse2},
    {"sandybridge", &sse2},
    {"ivybridge", &sse2},
    {"silvermont", &sse2},
    {"goldmont", &sse2},
    {"tremont", &sse2},
    {"haswell", &avx2},
    {"broadwell", &avx2},
    {"skylake", &avx2},
    {"alderlake", &avx2},
    {"raptorlake", &avx2},
    {"meteorlake", &avx2},
    {"arrowlake", &avx2},
    {"sierraforest", &avx2},
    {"znver1", &avx2},
    {"znver2", &avx2},
    {"znver3", &avx2},
    {"znver4", &avx512},
    {"znver5", &avx512},
    {"skylake-avx512", &avx512},
    {"cascadelake", &avx512},
    {"cooperlake", &avx512},
    {"icelake-client", &avx512},
    {"icelake-server", &avx512},
    {"tigerlake", &avx512},
    {"rocketlake", &avx512},
    {"sapphirerapids", &avx512},
    {"emeraldrapids", &avx512},
    {"graniterapids", &avx512},
};

static const char *take_message(Arena *arena, char *message) {
  const char *copy = arena_format(arena, "%s", message);
  LLVMDisposeMessage(message);
  return copy;
}

static Target this_machine(Arena *arena) {
  Target target = {take_message(arena, LLVMGetHostCPUName()), take_message(arena, LLVMGetHostCPUFeatures()),
                   &sse2, "native", true};
  const char *features = arena_format(arena, "%s,", target.features);
  if (strstr(features, "+avx2,") && strstr(features, "+fma,")) target.vectors = &avx2;
  if (strstr(features, "+avx512f,") && strstr(features, "+avx512vl,")) target.vectors = &avx512;
  return target;
}

bool choose_target(Arena *arena, const char *cpu, Target *target, Diagnostics *diagnostics) {
  if (!cpu || !strcmp(cpu, "native")) {
    *target = this_machine(arena);
    return true;
  }
  Suggestion nearest = {.wanted = cpu};
  for (int i = 0; i < COUNT_OF(processors); i++) {
    *target = (Target){processors[i].name, "", processors[i].vectors, processors[i].vectors->level, true};
    if (!strcmp(cpu, processors[i].name)) return true;
    suggestion_offer(&nearest, processors[i].name);
  }
  Diagnostic *error = error_at(diagnostics, NOWHERE, "--cpu: no processor is named `%s`", cpu);
  add_help(error, "try `native`, `x86-64` (SSE2), `x86-64-v3` (AVX2) or `x86-64-v4` (AVX-512)");
  add_suggestion(error, nearest);
  return false;
}
