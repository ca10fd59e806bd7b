// Copies a block of a matrix into the layout that SeqPack describes.
#pragma once

#include "seq/model.h"

#include <stdbool.h>
#include <stddef.h>

// A SeqPack whose sizes are known.
typedef struct {
  ptrdiff_t stride, top, left; // of the matrix, and of the block within it
  ptrdiff_t depth, width, panel;
  bool transposed, is_balanced;
  SeqPrecision precision;
} SeqPacking;

// In floats, for one member of a stack.
size_t seq_packed_length(const SeqPacking *packing);

// In f32 or bf16. The padding is left as it is, and must be zero.
void seq_pack(const SeqPacking *packing, const float *matrix, float *packed);
// The same for what the block has of some of the matrix's rows.
void seq_pack_rows(const SeqPacking *packing, const float *matrix, float *packed, int64_t first_row,
                   int64_t end_row);
