// Numbers and tokens that the data lacks. Each has a stand-in, so that no equation meets a NaN, and a mark in
// SeqField.missing.
#pragma once

#include "seq/model.h"

#include <math.h>
#include <stdbool.h>

static inline bool seq_is_missing(const SeqPort *port, float number) {
  return isnan(number) || (port->missing && number == port->missing_number);
}

// Marks the missing ones among `count` numbers, and gives each the last of its component that was known.
// `last` is [width], and starts as NaN. Where nothing is known yet, a NaN is left for seq_zero_unfilled.
static inline void seq_fill_missing(const SeqPort *port, float *numbers, size_t count, float *last,
                                    uint8_t *missing) {
  for (size_t at = 0; at < count; at += (size_t)port->width)
    for (size_t i = 0; i < (size_t)port->width; i++) {
      missing[at + i] = seq_is_missing(port, numbers[at + i]);
      numbers[at + i] = last[i] = missing[at + i] ? last[i] : numbers[at + i];
    }
}

// Comes after standardising, where 0 is the training mean.
static inline void seq_zero_unfilled(float *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) numbers[i] = isnan(numbers[i]) ? 0 : numbers[i];
}
