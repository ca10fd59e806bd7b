#include "codegen/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

const char *const device_names[] = {"cpu", "cuda", "cuda-emulated"};
const char *const precision_names[] = {[SEQ_F32] = "f32",
                                       [SEQ_BF16] = "bf16",
                                       [SEQ_BF16_EMULATED] = "bf16-emulated",
                                       [SEQ_TF32] = "tf32",
                                       [SEQ_INT8] = "int8"};

static const VectorUnit avx512 = {"AVX-512", 16, 4, {0, 8, 8, 8, 6, 5}, true};
static const VectorUnit avx2 = {"AVX2", 8, 2, {0, 8, 6}, false};
static const VectorUnit sse2 = {"SSE2", 4, 2, {0, 8, 5}, false};
static const VectorUnit neon = {"NEON", 4, 4, {0, 8, 8, 6, 5}, false};
static const VectorUnit neon32 = {"NEON", 4, 2, {0, 8, 5}, false};
static const VectorUnit scalar = {"scalar", 1, 4, {0, 2, 2, 2, 2}, false};
// An engine keeps some of x86-64's sixteen registers for itself.
static const VectorUnit simd128 = {"SIMD128", 4, 2, {0, 8, 4}, false};

enum {
  V2 = SEQ_SSSE3 | SEQ_SSE4_2,
  V3 = V2 | SEQ_AVX | SEQ_AVX2,
  V4 = V3 | SEQ_AVX512,
  V4_BF16 = V4 | SEQ_AVX512_VNNI | SEQ_AVX512_BF16,
};

typedef struct {
  const char *name;
  int instructions;
} Processor;

// LLVM aborts on a name that it does not know, and its C API can neither list the names nor give their
// features. Each list starts with the baseline.
static const Processor x86_processors[] = {
    {"x86-64", 0},
    {"x86-64-v2", V2},
    {"x86-64-v3", V3},
    {"x86-64-v4", V4},
    {"core2", SEQ_SSSE3},
    {"nehalem", V2},
    {"westmere", V2},
    {"sandybridge", V2 | SEQ_AVX},
    {"ivybridge", V2 | SEQ_AVX},
    {"silvermont", V2},
    {"goldmont", V2},
    {"tremont", V2},
    {"haswell", V3},
    {"broadwell", V3},
    {"skylake", V3},
    {"alderlake", V3 | SEQ_AVX_VNNI},
    {"raptorlake", V3 | SEQ_AVX_VNNI},
    {"meteorlake", V3 | SEQ_AVX_VNNI},
    {"arrowlake", V3 | SEQ_AVX_VNNI},
    {"sierraforest", V3 | SEQ_AVX_VNNI},
    {"znver1", V3},
    {"znver2", V3},
    {"znver3", V3},
    {"znver4", V4_BF16},
    {"znver5", V4_BF16},
    {"skylake-avx512", V4},
    {"cascadelake", V4 | SEQ_AVX512_VNNI},
    {"cooperlake", V4_BF16},
    {"icelake-client", V4 | SEQ_AVX512_VNNI},
    {"icelake-server", V4 | SEQ_AVX512_VNNI},
    {"tigerlake", V4 | SEQ_AVX512_VNNI},
    {"rocketlake", V4 | SEQ_AVX512_VNNI},
    {"sapphirerapids", V4_BF16 | SEQ_AMX},
    {"emeraldrapids", V4_BF16 | SEQ_AMX},
    {"graniterapids", V4_BF16 | SEQ_AMX},
    {0},
};

static const Processor arm_processors[] = {
    {"generic", 0},
    {"cortex-a53", 0},
    {"cortex-a57", 0},
    {"cortex-a72", 0},
    {"cortex-a73", 0},
    {"cortex-a55", SEQ_ARM_DOT_PRODUCT},
    {"cortex-a75", SEQ_ARM_DOT_PRODUCT},
    {"cortex-a76", SEQ_ARM_DOT_PRODUCT},
    {"cortex-a77", SEQ_ARM_DOT_PRODUCT},
    {"cortex-a78", SEQ_ARM_DOT_PRODUCT},
    {"cortex-x1", SEQ_ARM_DOT_PRODUCT},
    {"neoverse-n1", SEQ_ARM_DOT_PRODUCT},
    {"neoverse-n2", SEQ_ARM_DOT_PRODUCT},
    {"neoverse-v1", SEQ_ARM_DOT_PRODUCT},
    {"neoverse-v2", SEQ_ARM_DOT_PRODUCT},
    {"apple-m1", SEQ_ARM_DOT_PRODUCT},
    {"apple-m2", SEQ_ARM_DOT_PRODUCT},
    {0},
};

static const Processor armv7_processors[] = {{"generic", 0},   {"cortex-a7", 0},  {"cortex-a8", 0},
                                             {"cortex-a9", 0}, {"cortex-a15", 0}, {0}};
static const Processor cortex_m_processors[] = {{"cortex-m4", 0}, {"cortex-m7", 0}, {0}};
static const Processor wasm_processors[] = {{"generic", 0}, {0}};

static const struct {
  const Processor *processors;
  const char *features;
  const VectorUnit *vectors;
  const char *c_flag, *advice;
} architectures[ARCH_COUNT] = {
    [ARCH_X86_64] = {x86_processors, "", &sse2, "-march=x86-64",
                     "try `native`, `x86-64` (SSE2), `x86-64-v3` (AVX2) or `x86-64-v4` (AVX-512)"},
    [ARCH_AARCH64] =
        {arm_processors, "+neon", &neon, "-march=armv8-a",
         "try `generic`, `cortex-a72`, or for int8's dot products `cortex-a76` or `neoverse-n1`"},
    [ARCH_ARMV7] = {armv7_processors, "+neon", &neon32, "-march=armv7-a",
                    "try `generic`, `cortex-a7`, `cortex-a8`, `cortex-a9` or `cortex-a15`"},
    // Some Cortex-M7s have no double precision.
    [ARCH_CORTEX_M] = {cortex_m_processors, "-fp64", &scalar, "-mcpu=cortex-m4",
                       "try `cortex-m7`, or `cortex-m4`, whose code also runs on an M33 with an FPU and the "
                       "DSP instructions"},
    [ARCH_WASM32] = {wasm_processors, "+simd128,+nontrapping-fptoint", &simd128, "-msimd128",
                     "leave --cpu out, as WebAssembly has only `generic`"},
};

const char *baseline_cpu(const System *system) {
  return system->oldest_cpu ? system->oldest_cpu : architectures[system->architecture].processors->name;
}

static Target describe(const System *system, const char *cpu, int instructions) {
  Architecture kind = system->architecture;
  Target target = {system,
                   cpu,
                   architectures[kind].features,
                   architectures[kind].vectors,
                   architectures[kind].c_flag,
                   instructions,
                   .optimises = true};
  if (instructions & SEQ_AVX2) {
    target.vectors = instructions & SEQ_AVX512 ? &avx512 : &avx2;
    target.c_flag = instructions & SEQ_AVX512 ? "-march=x86-64-v4" : "-march=x86-64-v3";
  }
  return target;
}

// Without VNNI, AVX-512 would gain int8 little over AVX2.
Targets variants_of(Arena *arena, const Target *target) {
  Targets variants = {0};
  PUSH(arena, variants, *target);
  if (!target->dispatches) return variants;
  PUSH(arena, variants, describe(target->system, "x86-64-v3", V3));
  PUSH(arena, variants, describe(target->system, "x86-64-v4", V4));
  if (target->precision == SEQ_INT8) {
    variants.items[2].features = "+avx512vnni";
    variants.items[2].instructions |= SEQ_AVX512_VNNI;
  }
  for (Target *variant = variants.items + 1; variant < variants.items + variants.count; variant++) {
    variant->optimises = target->optimises;
    variant->is_library = variant->dispatches = true;
    variant->precision = target->precision;
  }
  return variants;
}

static const char *take_message(Arena *arena, char *message) {
  const char *copy = arena_format(arena, "%s", message);
  LLVMDisposeMessage(message);
  return copy;
}

static Target this_machine(Arena *arena, const System *system) {
  static const struct {
    SeqInstructions set;
    const char *features[4];
  } sets[] = {
      {SEQ_SSSE3, {"+ssse3,"}},
      {SEQ_SSE4_2, {"+sse4.2,"}},
      {SEQ_AVX, {"+avx,"}},
      {SEQ_AVX2, {"+avx2,", "+fma,"}},
      {SEQ_AVX512, {"+avx512f,", "+avx512vl,", "+avx512bw,", "+avx512dq,"}},
      {SEQ_AVX_VNNI, {"+avxvnni,"}},
      {SEQ_AVX512_VNNI, {"+avx512vl,", "+avx512vnni,"}},
      {SEQ_AVX512_BF16, {"+avx512vl,", "+avx512bf16,"}},
      {SEQ_AMX, {"+avx512bf16,", "+amx-bf16,"}},
  };
  const char *features = take_message(arena, LLVMGetHostCPUFeatures()),
             *ended = arena_format(arena, "%s,", features);
  int instructions = 0;
  for (int i = 0; i < COUNT_OF(sets); i++) {
    bool has_all = true;
    for (int f = 0; f < COUNT_OF(sets->features) && sets[i].features[f]; f++)
      has_all &= strstr(ended, sets[i].features[f]) != NULL;
    if (has_all) instructions |= (int)sets[i].set;
  }
  Target target = describe(system, take_message(arena, LLVMGetHostCPUName()), instructions);
  target.features = features;
  target.c_flag = "-march=native";
  return target;
}

static const Processor *find_processor(const System *system, const char *cpu, Suggestion *nearest) {
  for (const Processor *known = architectures[system->architecture].processors; known->name; known++) {
    if (!strcmp(cpu, known->name)) return known;
    suggestion_offer(nearest, known->name);
  }
  return NULL;
}

bool choose_target(Arena *arena, const System *system, const char *cpu, Target *target,
                   Diagnostics *diagnostics) {
  if (!cpu) cpu = "native";
  if (system->architecture == ARCH_X86_64 && !strcmp(cpu, "native")) {
    *target = this_machine(arena, system);
    return true;
  }
  Suggestion nearest = {.wanted = cpu};
  const Processor *known = find_processor(system, cpu, &nearest);
  if (known) {
    *target = describe(system, known->name, known->instructions);
    return true;
  }
  Diagnostic *error =
      error_at(diagnostics, NOWHERE, "--cpu: no processor%s is named `%s`",
               system == HOST_SYSTEM ? "" : arena_format(arena, " of %s", system_name(system)), cpu);
  add_help(error, "%s", architectures[system->architecture].advice);
  add_suggestion(error, nearest);
  const System *other = systems;
  while (other->triple && !find_processor(other, cpu, &nearest)) other++;
  if (other->triple && other != HOST_SYSTEM && other != WASM_SYSTEM)
    add_help(error, "that is an ARM processor; add --target %s", system_name(other));
  return false;
}

bool choose_precision(Target *target, SeqPrecision precision, Diagnostics *diagnostics) {
  target->precision = precision;
  if (target->device) {
    if (precision != SEQ_INT8 && precision != SEQ_BF16_EMULATED) return true;
    add_help(error_at(diagnostics, NOWHERE, "--precision %s is only for processors",
                      precision == SEQ_INT8 ? "int8" : "bf16-emulated"),
             "on a GPU it may be f32, tf32 or bf16");
    return false;
  }
  if (precision == SEQ_TF32) {
    add_help(error_at(diagnostics, NOWHERE, "--precision tf32 is only for GPUs"),
             "add --device cuda, or try bf16");
    return false;
  }
  if (precision != SEQ_BF16 || target->instructions & SEQ_AVX512_BF16) return true;
  if (architecture_of(target) != ARCH_X86_64) {
    add_help(error_at(diagnostics, NOWHERE, "--precision bf16 is only for x86-64"),
             "leave the flag out for f32, or try int8");
    return false;
  }
  bool is_native = !strcmp(target->c_flag, "-march=native");
  add_help(error_at(diagnostics, NOWHERE,
                    "--precision bf16 needs the AVX512_BF16 instructions, which %s (%s) lacks",
                    is_native ? "this processor" : "the chosen processor", target->cpu),
           "leave the flag out for f32, or build for another machine with a --cpu such as znver4 or "
           "sapphirerapids; "
           "`bf16-emulated` gives the same numbers anywhere, slowly");
  return false;
}

int needed_instructions(const Target *target) {
  int used = V4;
  if (target->device) return target->device == DEVICE_CUDA ? 0 : target->instructions & used;
  if (target->precision == SEQ_INT8)
    used |= SEQ_ARM_DOT_PRODUCT | (target->instructions & SEQ_AVX512 ? SEQ_AVX512_VNNI : SEQ_AVX_VNNI);
  // AMX takes a system call to claim, which is not a library's to make.
  if (target->precision == SEQ_BF16) used |= SEQ_AVX512_BF16 | (target->is_library ? 0 : SEQ_AMX);
  return target->instructions & used;
}
