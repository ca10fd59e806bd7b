// Writes well-typed programs at random: cells, attention with state, families, operations along axes,
// matrices and odd sizes, in combinations that nobody would think to write.
#pragma once

#include "base/arena.h"

#include <stdint.h>

const char *random_program(Arena *arena, uint32_t seed);
