// Stops training on data that was most likely read otherwise than it is meant, whatever its format.
#pragma once

#include "data/corpus.h"

// For a corpus as it was read: its sequences are not yet cut, nor its tokens renumbered.
bool seq_check_reading(SeqCorpus *corpus, const SeqVocabularies *vocabularies, const SeqSource *source,
                       const SeqTraits *traits, SeqError *error);

// Fails if vocabularies that were just made from `file` lack a token that the program names.
bool seq_check_spellings(const SeqVocabularies *vocabularies, const char *file, SeqError *error);
