// Scores or decodes any number of examples on all threads, `batch_size` at a time on each, with the shards'
// partners as an ensemble. Results are in the examples' own order.
#pragma once

#include "core/search.h"
#include "train/shards.h"

// An ensemble has no loss of its own, and gives its error for that.
bool seq_score_all(SeqShards *shards, SeqBatch all, int32_t batch_size, SeqScore *scores, SeqError *error);

// `found` starts as zeros, and each is the caller's to release, after a failure too.
bool seq_search_all(SeqShards *shards, SeqBatch all, int32_t batch_size, const SeqSearch *search,
                    SeqFound *found, SeqError *error);
