// Products in int8. A word holds the numbers at depths 4k to 4k + 3, and sums are exact, in 32 bits. Each row
// of `x` and each column of `w` has a scale, so a product is the same whatever instructions make it.
#pragma once

#include "codegen/operands.h"

// Writes each row's words, its scale, and an offset for its results. `to` needs room for a vector more than
// the words. `balance` is as in Contraction.
void quantise_rows(Emitter *e, Matrix from, Ptr to, Index to_stride, Ptr balance);

// Whether one instruction does all of add_quad_products. Otherwise it needs registers of its own.
bool has_quad_products(const Emitter *e);
// sum + the dot product of each lane's four numbers.
Vec add_quad_products(Emitter *e, Vec x, Vec w, Vec sum);
// The floats that a finished sum stands for. `x_end` and `w_end` point just past the words that it was made
// of, and `w_stride` leads from one row of `w` to the next.
Vec scale_sums(Emitter *e, Vec sum, Ptr x_end, Ptr w_end, Index w_stride);
