// A short name for the values of some weights, by which a training log is tied to the weights of its run.
#pragma once

#include "core/weights.h"

// Weights that were saved between two lines of a log have the earlier line's digest in their metadata, under
// this key.
#define SEQ_LAST_LOGGED "last_logged"

// Eight hexadecimal digits, or empty.
typedef struct {
  char text[9];
} SeqDigest;

// The order of the tensors does not count, as that changes with the order of a program's equations.
SeqDigest seq_weights_digest(const SeqWeights *weights);
// Of no more than the text's first eight bytes. Empty for NULL.
SeqDigest seq_digest_from(const char *text);
