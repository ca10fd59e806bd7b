// A counter-based random number generator, whose draws follow from a key alone.
#pragma once

#include "seq/keys.h"

#include <math.h>

// Starts as {key}.
typedef struct {
  uint32_t key, count;
} Rng;

static inline uint32_t draw_bits(Rng *rng) { return seq_subkey(rng->key, rng->count++); }
static inline int draw_below(Rng *rng, int bound) { return seq_draw_below(draw_bits(rng), bound); }
static inline double draw_uniform(Rng *rng) { return seq_uniform(draw_bits(rng)); }

// Each doubling between the two is as likely as any other.
static inline double draw_log_uniform(Rng *rng, double low, double high) {
  return low * pow(high / low, draw_uniform(rng));
}
