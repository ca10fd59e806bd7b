// Reads a file into a corpus, ready for a model to run on.
#pragma once

#include "data/corpus.h"

// Is called when the tokens of port `owner` have been counted. It may give their vocabulary its pieces, or
// add to `offered` the spellings that are to join it.
typedef bool SeqVocabularyHelper(void *context, int32_t owner, SeqVocabulary *offered, SeqError *error);

typedef struct {
  SeqSource source;
  SeqPurpose purpose;
  int32_t limit;      // if above 0, only so many of the first examples are kept, and a stream is not joined
  double share;       // if above 0, so much of the data goes to `held`
  SeqCorpus *held;    // or NULL, for that share to be all that is kept
  SeqCut holding_cut; // by which it is held out, if the source cuts nothing
  bool is_trusted;    // an earlier run has trained on it
  char **summary; // if not NULL, the data is checked, the vocabularies keep its table's facts, and this is
                  // set to how it was read
  bool takes_last_numbers; // any examples with an output of numbers are held out from the end, as in 0.1.0
  SeqVocabularyHelper *helper; // or NULL
  void *helper_context;
} SeqLoading;

// There must be at least one example. Vocabularies and units that are not yet settled are made from the data,
// apart from what is held out. The whole of a stream is one example.
bool seq_corpus_load(SeqCorpus *corpus, SeqLoading loading, SeqVocabularies *vocabularies, SeqError *error);
