// Chooses among a library's sets of kernels, which are for SSE2, AVX2 and AVX-512 in that order.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__

typedef struct {
  uint32_t a, b, c, d;
} SeqCpuid;

// Volatile, or GCC would run it before it looks whether the answer is known.
static inline SeqCpuid seq_cpuid(uint32_t leaf) {
  SeqCpuid got;
  __asm__ volatile("cpuid" : "=a"(got.a), "=b"(got.b), "=c"(got.c), "=d"(got.d) : "a"(leaf), "c"(0));
  return got;
}

static inline bool seq_has_all(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

// The two wider sets are built for the psABI's levels 3 and 4. The system must also save their registers.
static inline int seq_find_variant(bool needs_vnni) {
  const uint32_t v3_basic =
      0x38d83201;                    // SSE3 to SSE4.2, FMA, CMPXCHG16B, MOVBE, POPCNT, OSXSAVE, AVX and F16C
  const uint32_t v3_extended = 0x21; // LAHF and LZCNT
  const uint32_t v3_later = 0x128;   // BMI1, AVX2 and BMI2
  const uint32_t v4_later = 0xd0030000; // AVX-512 F, DQ, CD, BW and VL
  const uint32_t vnni = 0x800, saves_ymm = 0x6, saves_zmm = 0xe6;
  if (seq_cpuid(0).a < 7 || !seq_has_all(seq_cpuid(1).c, v3_basic) ||
      !seq_has_all(seq_cpuid(0x80000001).c, v3_extended))
    return 0;
  uint32_t saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  SeqCpuid later = seq_cpuid(7);
  if (!seq_has_all(saved, saves_ymm) || !seq_has_all(later.b, v3_later)) return 0;
  bool has_v4 = seq_has_all(saved, saves_zmm) && seq_has_all(later.b, v4_later);
  return has_v4 && (!needs_vnni || later.c & vnni) ? 2 : 1;
}

// A virtual machine takes microseconds over `cpuid`. Threads that race here find the same answer.
static inline int seq_choose_variant(bool needs_vnni) {
  static int chosen = -1;
  int variant = __atomic_load_n(&chosen, __ATOMIC_RELAXED);
  if (variant < 0) __atomic_store_n(&chosen, variant = seq_find_variant(needs_vnni), __ATOMIC_RELAXED);
  return variant;
}

#endif
