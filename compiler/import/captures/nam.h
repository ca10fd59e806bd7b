// What the architectures of a .nam file share.
#pragma once

#include "import/captures/reader.h"

// The file has all its weights in one array, in the order of the layers.
typedef struct {
  Numbers all;
  int64_t taken; // goes on past the end, so that the count that was needed is known
} Supply;

// Its values are NULL if too few are left.
Numbers take_numbers(Supply *supply, int64_t count);

void read_wavenet(Field config, Supply *supply);
