// Scores or decodes any number of examples on all threads, `batch_size` at a time on each, with the shards'
// partners as an ensemble. Results are in the examples' own order.
#pragma once

#include "core/search.h"
#include "train/shards.h"

// A level of the number `at` of an output, from SeqHypothesis.levels.
static inline float seq_quantile_at(const SeqPort *port, const float *levels, size_t at, int32_t level) {
  size_t width = (size_t)port->width;
  return levels[((((at / width) * (size_t)port->level_count) + (size_t)level) * width) + (at % width)];
}

static inline double seq_pinball(double level, double found, double wanted) {
  return (wanted - found) * (wanted < found ? level - 1 : level);
}

// An ensemble has no loss of its own, and gives a term for each output's default.
bool seq_score_all(SeqShards *shards, SeqBatch all, int32_t batch_size, SeqScore *scores, SeqError *error);

// `found` starts as zeros, and each is the caller's to release, after a failure too.
bool seq_search_all(SeqShards *shards, SeqBatch all, int32_t batch_size, const SeqSearch *search,
                    SeqFound *found, SeqError *error);
