// Goes through a corpus in order and in bounded memory: short examples many at a time, and long ones in
// windows.
#pragma once

#include "data/corpus.h"

// An example that is longer than the first is worth no place in a batch, and is best taken so.
enum { SEQ_LONGEST_WHOLE = 1 << 20, SEQ_LONG_WINDOW = 1 << 12 };

typedef struct {
  int64_t longest_whole; // of the output's positions
  int32_t window;
  bool (*take_block)(void *context, SeqBatch block, SeqError *error);
  // `part` has only the positions of `span` on the ports along the output.
  bool (*take_window)(void *context, SeqExample part, SeqSpan span, SeqError *error);
  void *context;
} SeqWalk;

bool seq_corpus_walk(SeqCorpus *corpus, SeqWalk walk, SeqError *error);
