// The sets of instructions that generated code may need, beyond its architecture's baseline.
#pragma once

typedef enum {
  SEQ_SSSE3 = 1 << 0,
  SEQ_SSE4_2 = 1 << 1,
  SEQ_AVX = 1 << 2,
  SEQ_AVX2 = 1 << 3,   // with FMA
  SEQ_AVX512 = 1 << 4, // F, VL, BW and DQ
  SEQ_AVX_VNNI = 1 << 5,
  SEQ_AVX512_VNNI = 1 << 6,
  SEQ_AVX512_BF16 = 1 << 7,
  SEQ_AMX = 1 << 8,
  SEQ_ARM_DOT_PRODUCT = 1 << 9,
} SeqInstructions;

// The name of the last set among `instructions`, of which there is at least one.
static inline const char *seq_instructions_name(int instructions) {
  static const char *const names[] = {"SSSE3",    "SSE4.2",      "AVX",         "AVX2", "AVX-512",
                                      "AVX-VNNI", "AVX512_VNNI", "AVX512_BF16", "AMX",  "dot product"};
  return names[31 - __builtin_clz((unsigned)instructions)];
}
