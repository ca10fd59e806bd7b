// Finds a port's tokens among spellings from elsewhere, which may differ in case and in how accents are
// composed.
#pragma once

#include "weights/vocabulary.h"

// Starts as {0}, but for the first two.
typedef struct {
  const SeqPort *port;
  SeqCasing casing;
  SeqVocabulary words; // as the port spells them. A word's token here is its *entry*
  SeqBytes is_exact;   // [entries] of bool: it was given in just that spelling
  SeqBytes scratch;
} SeqWordIndex;

// Gives the entry that a spelling now stands for, or -1 if an earlier one does. Of those that the port reads
// alike, the first in the port's own spelling wins, or else the first. False when memory runs out.
bool seq_word_index_add(SeqWordIndex *index, SeqText spelling, int32_t *entry);
// Gives a token's entry, or -1. Text that is not there is looked for in lower case too, as many sets of
// vectors have no other. False when memory runs out.
bool seq_word_index_find(SeqWordIndex *index, SeqText token, int32_t *entry);
void seq_word_index_release(SeqWordIndex *index);
