// Scores or decodes any number of examples on all threads, `batch_size` at a time on each.
#pragma once

#include "train/shards.h"

// Results are in the examples' own order.
bool seq_score_all(SeqShards *shards, SeqBatch all, int32_t batch_size, SeqScore *scores, SeqError *error);

// `outputs` starts as zeros, and each is the caller's to pass to seq_output_free, after a failure too.
bool seq_predict_all(SeqShards *shards, SeqBatch all, int32_t batch_size, SeqSearch search, SeqField *outputs,
                     SeqError *error);
