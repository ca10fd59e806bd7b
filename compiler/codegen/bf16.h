// Arithmetic on pairs of bf16, each pair held in a lane of a vector of floats with its first number lowest.
// Emulated, it gives the same numbers as AVX-512's instructions, on any processor.
#pragma once

#include "codegen/builder.h"

// Both round to nearest. One pairs each number with its neighbour, through `first` and then `second`, and the
// other pairs each of `first` with that of `second`.
Vec pair_neighbours(Emitter *e, Vec first, Vec second);
Vec pair_lanes(Emitter *e, Vec first, Vec second);

// sum + the dot product of each lane's two pairs.
Vec add_pair_products(Emitter *e, Vec a, Vec b, Vec sum);
