// The weights file: a model's tensors and vocabularies, which are all that prediction needs.
#pragma once

#include "core/weights.h"
#include "data/vocabulary.h"

// Reads a file that must fit the model exactly, and settles `vocabularies`, which must be new.
// The weights are not yet packed. NULL on failure.
SeqWeights *seq_weights_load(const char *path, SeqVocabularies *vocabularies, SeqError *error);

// Replaces the file atomically.
bool seq_weights_save(const char *path, const SeqWeights *weights, const SeqVocabularies *vocabularies,
                      SeqError *error);
