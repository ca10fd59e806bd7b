// What a port's numbers were in the training data.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Starts as {0}.
typedef struct {
  float *means, *deviations; // [the port's width], or NULL unless it is standardised
  int32_t sample_rate;       // 0 unless it was audio
} SeqUnits;

// False when memory runs out.
bool seq_units_reserve(SeqUnits *units, int32_t width);
void seq_units_release(SeqUnits *units);

#if defined(__ARM_FP) && !(__ARM_FP & 8) // doubles would be done in software, at every sample
typedef float SeqWide;
#else
typedef double SeqWide;
#endif

// For `count` numbers in positions of `width`. Without means, they do nothing.
static inline void seq_standardise(const SeqUnits *units, int32_t width, float *numbers, size_t count) {
  for (size_t at = 0; units->means && at < count; at += (size_t)width)
    for (size_t i = 0; i < (size_t)width; i++)
      numbers[at + i] = (float)(((SeqWide)numbers[at + i] - units->means[i]) / units->deviations[i]);
}

static inline void seq_restore_units(const SeqUnits *units, int32_t width, float *numbers, size_t count) {
  for (size_t at = 0; units->means && at < count; at += (size_t)width)
    for (size_t i = 0; i < (size_t)width; i++)
      numbers[at + i] = (float)(((SeqWide)numbers[at + i] * units->deviations[i]) + units->means[i]);
}

// Welford's running mean and sum of squared differences, for one component.
typedef struct {
  double count, mean, squares;
} SeqMoments;

void seq_moments_add(SeqMoments *moments /* [width] */, int32_t width, const float *numbers,
                     const uint8_t *missing /* may be NULL */, size_t count);
// A port that holds several rows of the data repeats their moments. A component that never varies keeps its
// scale.
void seq_units_set(SeqUnits *units, int32_t width, const SeqMoments *moments, int32_t moment_count);
