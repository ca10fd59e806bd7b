// The vocabulary of a `pieces` port, which is learned from the text that it is to cut.
#pragma once

#include "data/dataset.h"

// Appends the pieces of a text. Until they are learned, it appends a stand-in for each byte instead.
// False when memory runs out.
bool seq_subwords_cut(const SeqVocabulary *vocabulary, SeqText text, SeqBytes *tokens);

// Learns the vocabulary of port `owner` from the stand-ins in `data`, and replaces them with pieces.
bool seq_subwords_learn(SeqDataset *data, SeqVocabularies *vocabularies, int32_t owner, const char *source,
                        SeqError *error);
