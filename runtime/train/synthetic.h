// Random examples for a model of any ports, with which it can be timed or checked without data.
#pragma once

#include "data/dataset.h"

typedef struct {
  int32_t count;
  int32_t length; // positions on each axis, generated text's end token among them
  bool ragged;    // lengths instead go from 0 to `length`, and each axis has examples of 0 and of 1
  int64_t seed;
} SeqSynthesis;

// `vocabulary_sizes` is [ports].
bool seq_synthesise(SeqDataset *data, const int32_t *vocabulary_sizes, SeqSynthesis synthesis,
                    SeqError *error);
