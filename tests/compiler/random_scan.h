// Random cells that share no weights within their cycles, and so become scans.
#pragma once

#include "base/arena.h"

#include <stdint.h>

// Its states are matrices, of sizes that are cut into strips and of sizes that fit no tile.
const char *random_scan(Arena *arena, uint32_t seed);
// The same, with one state that the cell is linear in.
const char *random_linear_cell(Arena *arena, uint32_t seed);
