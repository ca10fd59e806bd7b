// A range of bytes, rows or lines.
#pragma once

#include <stdint.h>

typedef struct {
  int64_t first, count;
} SeqSpan;
