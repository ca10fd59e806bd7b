// Writes well-typed programs at random: cells, scorers, attention with state, families, operations along
// axes, matrices, C code and odd sizes, in combinations that nobody would think to write.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

const char *random_program(Arena *arena, uint32_t seed);
// The same for programs that can stream.
const char *random_stream(Arena *arena, uint32_t seed);
// Attention over `past`, `near` and whole memories. With `streams`, only what a stream can have.
const char *random_attention(Arena *arena, uint32_t seed, bool streams);
// Characters within words, frames and several outputs.
const char *random_task(Arena *arena, uint32_t seed);
