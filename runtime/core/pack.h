// Copies a block of a matrix into the layout that SeqPack describes.
#pragma once

#include "core/weights.h"

size_t seq_packed_length(const SeqWeights *weights, const SeqPack *pack);

// Writes one of `part_count` runs of panels.
void seq_pack(const SeqWeights *weights, const SeqPack *pack, const float *source, float *packed,
              int32_t part, int32_t part_count);
