// Lays a model's numbers out as its kernels read them. seqc does so for weights that it builds in, and a
// loadable library for its caller's.
#pragma once

#include "core/float_mode.h"
#include "core/pack.h"

#include <string.h>

// Offsets count floats.
typedef struct {
  size_t from, to;
  size_t count; // to copy as they are, if there is no `pack`
  void (*pack)(const SeqPacking *packing, const float *matrix, float *packed);
  SeqPacking packing;
  bool divides; // the copied numbers are divisors
} SeqLoadStep;

// Declared again, under the model's name, by compiler/library/loading.c.
typedef enum { SEQ_LOADED, SEQ_WRONG_COUNT, SEQ_BAD_NUMBER } SeqLoadStatus;

// By their bits, so that no mode or flag of the caller's matters.
static inline bool seq_has_exponent(const float *numbers, size_t count, uint32_t exponent) {
  typedef uint32_t Bits __attribute__((may_alias));
  bool found = false;
  for (size_t i = 0; i < count; i++) found |= (((const Bits *)numbers)[i] >> 23 & 0xff) == exponent;
  return found;
}

static inline bool seq_are_loadable(const SeqLoadStep *steps, size_t step_count, const float *numbers,
                                    size_t count) {
  for (size_t i = 0; i < step_count; i++)
    if (steps[i].divides && seq_has_exponent(numbers + steps[i].from, steps[i].count, 0)) return false;
  return !seq_has_exponent(numbers, count, 0xff);
}

// `weights` must be zeros.
static inline void seq_load(const SeqLoadStep *steps, size_t step_count, const float *numbers,
                            float *weights) {
  SeqFloatMode mode = seq_enter_float_mode();
  for (const SeqLoadStep *step = steps; step < steps + step_count; step++)
    if (step->pack)
      step->pack(&step->packing, numbers + step->from, weights + step->to);
    else
      memcpy(weights + step->to, numbers + step->from, step->count * sizeof(float));
  seq_leave_float_mode(mode);
}
