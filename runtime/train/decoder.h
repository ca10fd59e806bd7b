// From examples to text: a search, and what has to be done about its tokens before they are words.
#pragma once

#include "data/dataset.h"
#include "train/inference.h"

typedef struct {
  SeqShards *shards;
  const SeqVocabularies *vocabularies;
  int32_t batch_size;
  SeqSearch search;
  bool shows_scores;
  bool replaces_unknown; // by the most attended token of the input, which needs `search.attentions`
} SeqDecoder;

// As seq_search_all. Where several runs of tokens spell one text, only one is kept, with the score of the run
// that the text is read as.
bool seq_decode(const SeqDecoder *decoder, SeqBatch batch, SeqFound *found, SeqError *error);

// The position of the memory that a position of the output attends to most. The memory must not be empty.
int32_t seq_most_attended(const SeqHypothesis *hypothesis, int32_t position);

// The number of the word that a piece is part of, or for any other token its own position.
int32_t seq_word_position(const SeqVocabularies *vocabularies, int32_t port, SeqField field,
                          int32_t position);

// Appends an output's text. `texts` is its example's SeqRecord.texts. False when memory runs out.
bool seq_spell_output(const SeqDecoder *decoder, const SeqHypothesis *hypothesis, const SeqExample *example,
                      const SeqText *texts, SeqBytes *text);

// Appends the tokens that the output port makes of a text. With `keeps_spaces`, outer spaces count as
// characters.
bool seq_read_output(const SeqVocabularies *vocabularies, SeqText text, bool keeps_spaces, SeqBytes *tokens,
                     SeqError *error);
