// Packs a block of a matrix in int8, as SeqPack describes.
#pragma once

#include "core/pack.h"

// All of the block, since a column's scale depends on every entry. The padding must be zero.
void seq_quantise(const SeqPacking *packing, const float *matrix, float *packed);
