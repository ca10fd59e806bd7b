// Reads word vectors from the text that GloVe, word2vec and fastText write: a word and its numbers on each
// line, perhaps after a line with their count and their width.
#pragma once

#include "io/lines.h"
#include "weights/word_index.h"

// Starts as {0}, and is closed after a failure too.
typedef struct {
  SeqLines *lines;
  SeqLine line;
  SeqText word, numbers; // of that line
  int64_t width;
  int64_t promised_count; // by the first line, or 0
  int64_t count;          // of the vectors so far
  int64_t garbled_count;  // of those, whose word is not UTF-8
  int64_t first_garbled;  // line
  SeqWordIndex kept;
  SeqBytes rows; // [kept entries][width] of float
} SeqVectors;

// Reads as far as the first vector, which gives the width.
bool seq_vectors_open(SeqVectors *vectors, const char *path, SeqError *error);
// Reads the rest. It keeps the vectors that match a token of `known`, and the first `most_others` of the
// others that the port could read.
bool seq_vectors_read(SeqVectors *vectors, const SeqPort *port, const SeqVocabulary *known,
                      int32_t most_others, SeqError *error);
void seq_vectors_close(SeqVectors *vectors);
