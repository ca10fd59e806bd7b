// The vocabulary of a `pieces` port, which is learned from the text that it is to cut.
#pragma once

#include "data/corpus.h"

// Appends the pieces of a text. Until they are learned, it appends a stand-in for each byte instead.
// False when memory runs out.
bool seq_subwords_cut(const SeqVocabulary *vocabulary, SeqText text, SeqBytes *tokens);

// The same for one word, which gets at least one piece. It appends their marks too, as SeqField.is_later.
bool seq_subwords_cut_word(const SeqVocabulary *vocabulary, SeqText word, SeqBytes *tokens,
                           SeqBytes *is_later);

// Learns the vocabulary of port `owner` from the stand-ins in a corpus, unless it has been given its pieces.
bool seq_subwords_learn(SeqCorpus *corpus, SeqVocabularies *vocabularies, int32_t owner, const char *source,
                        SeqError *error);
// Replaces the stand-ins with pieces.
bool seq_subwords_recut(SeqCorpus *corpus, const SeqVocabularies *vocabularies, int32_t owner,
                        SeqError *error);
