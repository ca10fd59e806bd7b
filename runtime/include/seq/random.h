// Counter-based randomness. A draw is a hash of where it is used, so it needs no storage, comes out the
// same in the backward pass, and does not depend on how a batch is split over threads.
// compiler/codegen/vector_math.c emits seq_mix and seq_uniform for vectors.
#pragma once

#include <stdint.h>

// The multipliers are those of Chris Wellons's public-domain `lowbias32`.
#define SEQ_MIX_FIRST 0x7feb352dU
#define SEQ_MIX_SECOND 0x846ca68bU
#define SEQ_MIX_STEP 0x9e3779b9U // 2^32 over the golden ratio

static inline uint32_t seq_mix(uint32_t bits) {
  bits = (bits ^ (bits >> 16)) * SEQ_MIX_FIRST;
  bits = (bits ^ (bits >> 15)) * SEQ_MIX_SECOND;
  return bits ^ (bits >> 16);
}

// The key of the `index`th thing under `key`.
static inline uint32_t seq_subkey(uint32_t key, uint32_t index) {
  return seq_mix(key + ((index + 1) * SEQ_MIX_STEP));
}

// A float strictly between 0 and 1.
static inline float seq_uniform(uint32_t key) { return ((float)(key >> 9) + 0.5F) * 0x1p-23F; }
