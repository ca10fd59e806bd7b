// Where all of a run's randomness comes from. Nothing here has state, so any draw can be made again.
#pragma once

#include "seq/random.h"

typedef enum {
  SEQ_KEY_WEIGHTS,
  SEQ_KEY_ORDER,  // of the examples, with a subkey for each epoch
  SEQ_KEY_UPDATE, // for dropout and noise, with a subkey for each update
  SEQ_KEY_SAMPLES,
  SEQ_KEY_DATA,
  SEQ_KEY_DIRECTIONS,
} SeqKeyUse;

static inline uint32_t seq_seed_key(int64_t seed, SeqKeyUse use) {
  uint64_t bits = (uint64_t)seed;
  return seq_subkey(seq_subkey(seq_mix((uint32_t)bits), (uint32_t)(bits >> 32)), use);
}

// A whole number from 0 to `bound` - 1.
static inline int32_t seq_draw_below(uint32_t key, int32_t bound) {
  return (int32_t)(((uint64_t)key * (uint64_t)bound) >> 32);
}

// A float strictly between -1 and 1.
static inline float seq_draw_signed(uint32_t key) { return 2 * seq_uniform(key) - 1; }
