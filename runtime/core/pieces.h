// Ports that lie along the words of `pieces`. Data and answers have a value for each word, and the model has
// a position for each piece.
#pragma once

#include "core/search.h"

int32_t seq_count_words(const SeqField *pieces);

// Starts as {0}, and can be used again.
typedef struct {
  SeqBytes values, missing;
} SeqSpread;

// Changes a port's field from a value for each word to the same for each of that word's pieces. An output is
// missing at all but the first. The field then points into `room`. False when memory runs out.
bool seq_spread_over_pieces(const SeqModel *model, int32_t port, const SeqField *pieces, SeqField *field,
                            SeqSpread *room);
void seq_spread_release(SeqSpread *room);

// Leaves each output along pieces with what it has at the first piece of each word.
void seq_keep_first_pieces(const SeqWeights *weights, const SeqExample *example, SeqHypothesis *hypothesis);
