// Copies a block of a matrix into the layout that SeqPack describes.
#pragma once

#include "core/weights.h"

// For one member of a stack, and for all of them.
size_t seq_packed_member_length(const SeqWeights *weights, const SeqPack *pack);
size_t seq_packed_length(const SeqWeights *weights, const SeqPack *pack);

// Copies what the block has of some of the matrix's rows, in f32 or bf16. The padding is left as it is, and
// must be zero.
void seq_pack(const SeqWeights *weights, const SeqPack *pack, const float *source, float *packed,
              int64_t first_row, int64_t end_row);
