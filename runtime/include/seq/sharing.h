// Which ports read the same columns of the data, as a forecast's past and its output do.
#pragma once

#include "seq/model.h"

#include <strings.h>

// How many of the first port's columns the second reads too.
static inline int32_t seq_count_shared_columns(const SeqPort *port, const SeqPort *other) {
  int32_t count = 0;
  for (int32_t i = 0; i < seq_column_count(port); i++) {
    int is_shared = 0;
    for (int32_t j = 0; !is_shared && j < seq_column_count(other); j++)
      is_shared = strcasecmp(seq_column_name(port, i), seq_column_name(other, j)) == 0;
    count += is_shared;
  }
  return count;
}

// The first input that is a sequence and reads a column of this output, or -1.
static inline int32_t seq_past_of_output(const SeqPort *ports, int32_t input_count, int32_t output) {
  for (int32_t i = 0; i < input_count; i++)
    if (ports[i].axis >= 0 && seq_count_shared_columns(&ports[output], &ports[i])) return i;
  return -1;
}
