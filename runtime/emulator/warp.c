// What a warp's lanes do together, and the rounding for tensor cores. The layouts of the fragments are those
// of the PTX manual, and of CUTLASS's traits for sm_80.
#include "emulator/emulator.h"

#include <string.h>

static uint32_t bits_of(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static float float_of(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static bool is_nan(uint32_t bits) { return (bits & 0x7fffffff) > 0x7f800000; }

static void exchange(Warp *warp) {
  for (uint32_t lane = 0; lane < SEQ_WARP; lane++)
    warp->lanes[lane].taken[0] = warp->lanes[(lane ^ warp->lanes[lane].given[1]) % SEQ_WARP].given[0];
}

float seq_gpu_shuffle(float value, uint32_t bits) {
  Thread *thread = seq_running.thread;
  thread->given[0] = bits_of(value);
  thread->given[1] = bits;
  seq_meet(exchange);
  return float_of(thread->taken[0]);
}

enum { TF32_DROPPED = (1 << 13) - 1 };

// To nearest, and a tie away from zero.
uint32_t seq_gpu_to_tf32(float value) {
  uint32_t bits = bits_of(value);
  return (is_nan(bits) ? 0x7fffffff : bits + (TF32_DROPPED / 2) + 1) & ~(uint32_t)TF32_DROPPED;
}

// To nearest, and a tie to even.
static uint32_t to_bf16(float value) {
  uint32_t bits = bits_of(value);
  return is_nan(bits) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

uint32_t seq_gpu_to_bf16(float low, float high) { return to_bf16(low) | to_bf16(high) << 16; }

// A lane gives four words of `a`, two of `b` and its four sums. A word has `each` numbers of the depth.
enum { A_WORDS = 0, B_WORDS = 4, SUMS = 6, ROWS = 16, COLUMNS = 8, MOST_DEPTH = 16 };

static inline float number_in(uint32_t word, int each, int which) {
  return float_of(each == 1 ? word & ~(uint32_t)TF32_DROPPED : word >> (16 * which) << 16);
}

static inline void multiply(Warp *warp, int each) {
  float a[ROWS][MOST_DEPTH], b[COLUMNS][MOST_DEPTH];
  for (int lane = 0; lane < SEQ_WARP; lane++) {
    const uint32_t *given = warp->lanes[lane].given;
    for (int word = 0, group = lane / 4, place = lane % 4; word < 4; word++)
      for (int which = 0; which < each; which++) {
        a[group + (word % 2 * 8)][((place + (word / 2 * 4)) * each) + which] =
            number_in(given[A_WORDS + word], each, which);
        if (word < 2)
          b[group][((place + (word * 4)) * each) + which] = number_in(given[B_WORDS + word], each, which);
      }
  }
  for (int lane = 0; lane < SEQ_WARP; lane++)
    for (int i = 0; i < 4; i++) {
      const float *row = a[(lane / 4) + (i / 2 * 8)], *column = b[(lane % 4 * 2) + (i % 2)];
      double sum = float_of(warp->lanes[lane].given[SUMS + i]);
      for (int k = 0; k < 8 * each; k++) sum += (double)row[k] * column[k];
      warp->lanes[lane].taken[i] = bits_of((float)sum);
    }
}

static void multiply_tf32(Warp *warp) { multiply(warp, 1); }
static void multiply_bf16(Warp *warp) { multiply(warp, 2); }

static Quad meet_to_multiply(Meeting *meeting, const uint32_t *operands, Quad sums) {
  Thread *thread = seq_running.thread;
  memcpy(thread->given, operands, SUMS * sizeof *operands);
  memcpy(thread->given + SUMS, &sums, sizeof sums);
  seq_meet(meeting);
  memcpy(&sums, thread->taken, sizeof sums);
  return sums;
}

Quad seq_gpu_mma_tf32(uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0, uint32_t b1, Quad c) {
  return meet_to_multiply(multiply_tf32, (uint32_t[]){a0, a1, a2, a3, b0, b1}, c);
}

Quad seq_gpu_mma_bf16(uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0, uint32_t b1, Quad c) {
  return meet_to_multiply(multiply_bf16, (uint32_t[]){a0, a1, a2, a3, b0, b1}, c);
}
