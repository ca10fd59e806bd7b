// Cuts the sequences of a corpus into segments, which changes only its index.
#pragma once

#include "data/load.h"

// Whether the corpus keeps a SeqSequence for each, so that forecasts can be compared with baselines.
static inline bool seq_lists_sequences(const SeqLoading *asked) {
  return asked->source.cut.horizon && asked->purpose == SEQ_FOR_EVALUATION;
}

// The corpus has the row model, and `model` is the declared one.
bool seq_cut_corpus(SeqCorpus *corpus, const SeqLoading *asked, const SeqModel *model, SeqError *error);
