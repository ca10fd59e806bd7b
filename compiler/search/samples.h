// The data of the built-in tasks, which is the same in every search.
#pragma once

#include "search/rng.h"

#include <stdio.h>

// Of an example's output. Where only some positions are to be scored, the others hold `_`.
typedef struct {
  int64_t all, scored;
} Positions;

// Each writes one line.
typedef Positions Sampler(FILE *out, Rng *rng);
Sampler sample_memory, sample_arithmetic, sample_xml;
