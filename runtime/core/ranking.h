// Ranks a search's outputs as texts, since several runs of tokens may spell the same one.
#pragma once

#include "core/search.h"

// Appends to `bytes`.
typedef bool SeqTranscriber(void *context, SeqField output, SeqBytes *bytes);

// What an executable and a library each do in their own way. A failure of either function ends the ranking.
typedef struct {
  const SeqModel *model;
  bool shows_scores;
  void *context;
  // As seq_search, for a batch of any size.
  bool (*search)(void *context, SeqBatch batch, const SeqSearch *settings, SeqFound *found);
  // Gives the tokens that the lead's text would be read as.
  SeqTranscriber *read_back;
  bool only_compares; // it gives other bytes, which are equal where those tokens would be
} SeqRanking;

// As seq_search. Of the runs that spell one text, only the first is kept. Generated text has the score of the
// run that it is read as. `ctc` shows that of all the paths that spell the run which was found.
bool seq_search_texts(const SeqRanking *ranking, SeqBatch batch, const SeqSearch *settings, SeqFound *found);

// Drops each hypothesis whose lead is transcribed as an earlier one's is.
bool seq_drop_repeats(SeqFound *found, SeqTranscriber *transcribe, void *context);
