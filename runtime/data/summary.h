// Says how a file was read, so that a mistake shows before any time is spent on training.
#pragma once

#include "data/corpus.h"

// Lines of text, to be freed: where each port's values lie, with its part of the first example, and what
// orders the rows. `missing_counts` is [ports]. NULL on failure.
char *seq_summarise_reading(SeqCorpus *corpus, const SeqTraits *traits, const int64_t *missing_counts,
                            SeqError *error);
