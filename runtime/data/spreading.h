// Until a corpus is loaded, a port along `pieces` has a value for each word, since the pieces may be yet to
// be learned.
#pragma once

#include "data/corpus.h"

// The position at which a word begins, among the pieces in `corpus->spans`. After the last, it is their
// count.
bool seq_corpus_find_word(SeqCorpus *corpus, int32_t port, int64_t word, int64_t *position, SeqError *error);

// Gives each such port a value for each piece, as seq_spread_over_pieces does.
bool seq_corpus_spread(SeqCorpus *corpus, SeqError *error);
