// Checks that an output with `ctc` can be spelt by its frames. That takes the final tokens, since two rare
// words may become one `<unk>` twice, which needs a blank between.
#pragma once

#include "data/corpus.h"

bool seq_has_ctc(const SeqModel *model);

// For a whole example with its outputs.
bool seq_check_targets(const SeqModel *model, const SeqRecord *record, SeqError *error);
// For a corpus whose reader is still open.
bool seq_check_corpus_targets(SeqCorpus *corpus, SeqError *error);
