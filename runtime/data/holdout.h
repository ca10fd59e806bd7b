// Moves a share of a corpus into another, to validate on.
#pragma once

#include "data/corpus.h"

// Whether sequences are parted, rather than examples moved whole. Their texts are then of no use.
bool seq_holds_out_positions(const SeqModel *row_model, SeqCut cut, int32_t example_count);

// How many of such a sequence's first positions are not held out.
int64_t seq_count_kept(int64_t length, double share);

// `held` is open and empty, with the same tracks. `takes_last_numbers` is as in SeqLoading.
bool seq_hold_out(SeqCorpus *corpus, SeqCorpus *held, double share, SeqCut cut, bool takes_last_numbers,
                  SeqError *error);
