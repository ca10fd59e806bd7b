// The floating-point mode that kernels run in, whatever their caller's: rounding to nearest, no traps, and
// denormals flushed to zero. Those take a hundred times as long, and a fading state is full of them.
//
// Leaving brings back the caller's flags as well as its mode.
#pragma once

#include <stdint.h>

#if defined(__x86_64__)

typedef uint32_t SeqFloatMode; // MXCSR

static inline void seq_leave_float_mode(SeqFloatMode mode) {
  __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

static inline SeqFloatMode seq_enter_float_mode(void) {
  enum { FLUSH_TO_ZERO = 0x8000, NO_TRAPS = 0x1f80, DENORMALS_ARE_ZERO = 0x40, FLAGS = 0x3f };
  SeqFloatMode mode = 0;
  __asm__ volatile("stmxcsr %0" : "=m"(mode) : : "memory");
  seq_leave_float_mode((mode & FLAGS) | FLUSH_TO_ZERO | NO_TRAPS | DENORMALS_ARE_ZERO);
  return mode;
}

#elif defined(__aarch64__)

typedef struct {
  uint64_t control, status;
} SeqFloatMode;

static inline void seq_leave_float_mode(SeqFloatMode mode) {
  __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(mode.control), "r"(mode.status) : "memory");
}

static inline SeqFloatMode seq_enter_float_mode(void) {
  const uint64_t flush_to_zero = 1 << 24;
  SeqFloatMode mode;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(mode.control), "=r"(mode.status) : : "memory");
  __asm__ volatile("msr fpcr, %0" : : "r"(flush_to_zero) : "memory");
  return mode;
}

#elif defined(__arm__)

typedef uint32_t SeqFloatMode; // FPSCR

static inline void seq_leave_float_mode(SeqFloatMode mode) {
  __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory");
}

static inline SeqFloatMode seq_enter_float_mode(void) {
  enum { FLUSH_TO_ZERO = 1 << 24, ROUNDING = 3 << 22, TRAPS = 0x9f00 };
  SeqFloatMode mode;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(mode) : : "memory");
  seq_leave_float_mode((mode & ~(SeqFloatMode)(ROUNDING | TRAPS)) | FLUSH_TO_ZERO);
  return mode;
}

#else

// WebAssembly has one mode. Its kernels flush their states themselves.
typedef int SeqFloatMode;

static inline void seq_leave_float_mode(SeqFloatMode mode) { (void)mode; }
static inline SeqFloatMode seq_enter_float_mode(void) { return 0; }

#endif
