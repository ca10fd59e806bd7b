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

// As seq_search_texts, on all threads.
bool seq_decode(const SeqDecoder *decoder, SeqBatch batch, SeqFound *found, SeqError *error);

// The port that the chosen attentions attend to, and how many of its positions each of theirs stands for.
SeqFraming seq_attended(const SeqDecoder *decoder);
// The position of that port which a position of the lead attends to most. Of a frame, it is the first that
// the frame stands for. The memory must not be empty.
int32_t seq_most_attended(const SeqDecoder *decoder, const SeqHypothesis *hypothesis, int32_t position);

// The number of the word that a piece is part of, or for any other token its own position.
int32_t seq_word_position(const SeqVocabularies *vocabularies, int32_t port, SeqField field,
                          int32_t position);

// Appends the text that a hypothesis has for an output. `texts` is its example's SeqRecord.texts. False when
// memory runs out.
bool seq_spell_output(const SeqDecoder *decoder, const SeqHypothesis *hypothesis, int32_t port,
                      const SeqExample *example, const SeqText *texts, SeqBytes *text);

// Appends the tokens that the lead makes of a text. With `keeps_spaces`, outer spaces count as
// characters.
bool seq_read_output(const SeqVocabularies *vocabularies, SeqText text, bool keeps_spaces, SeqBytes *tokens,
                     SeqError *error);
