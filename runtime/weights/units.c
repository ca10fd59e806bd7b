#include "weights/units.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

bool seq_units_reserve(SeqUnits *units, int32_t width) {
  units->means = calloc((size_t)width, sizeof(float));
  units->deviations = calloc((size_t)width, sizeof(float));
  return units->means && units->deviations;
}

void seq_units_release(SeqUnits *units) {
  free(units->means);
  free(units->deviations);
}

void seq_moments_add(SeqMoments *moments, int32_t width, const float *numbers, const uint8_t *missing,
                     size_t count) {
  for (size_t at = 0; at < count; at += (size_t)width)
    for (size_t i = 0; i < (size_t)width; i++) {
      if (missing && missing[at + i]) continue;
      SeqMoments *own = &moments[i];
      double gap = numbers[at + i] - own->mean;
      own->mean += gap / ++own->count;
      own->squares += gap * (numbers[at + i] - own->mean);
    }
}

void seq_units_set(SeqUnits *units, int32_t width, const SeqMoments *moments, int32_t moment_count) {
  for (int32_t i = 0; i < width; i++) {
    SeqMoments own = moments[i % moment_count];
    float deviation = own.count > 0 ? (float)sqrt(own.squares / own.count) : 0;
    units->means[i] = (float)own.mean;
    units->deviations[i] = deviation >= FLT_MIN ? deviation : 1;
  }
}
