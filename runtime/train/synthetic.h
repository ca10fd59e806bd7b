// Random examples for a model of any ports, with which it can be timed or checked without data.
#pragma once

#include "data/corpus.h"

typedef struct {
  int32_t count;
  int32_t length; // positions on each axis, generated text's end token among them
  bool ragged;    // lengths instead go from 0 to `length`, and each axis has examples of 0 and of 1
  int64_t seed;
} SeqSynthesis;

// Opens a corpus, which stays in memory. Only the sizes of the vocabularies are needed.
bool seq_synthesise(SeqCorpus *data, const SeqVocabularies *vocabularies, SeqSynthesis synthesis,
                    SeqError *error);
