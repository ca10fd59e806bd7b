// The search for outputs of tokens. Greedy search, sampling and forcing are a beam of one.
#pragma once

#include "core/stepper.h"

// `lengths` has the positions that each output may have, an end token's among them.
bool seq_search_tokens(SeqEnsemble ensemble, SeqBatch batch, const SeqSearch *settings,
                       const int32_t *lengths, SeqFound *found);
