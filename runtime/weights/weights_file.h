// The weights file: a model's tensors and vocabularies, which are all that prediction needs.
#pragma once

#include "core/weights.h"
#include "weights/safetensors.h"
#include "weights/vocabulary.h"

// Reads a file that must fit the model exactly, and settles `vocabularies`, which must be new.
// The weights are not yet packed. NULL on failure.
SeqWeights *seq_weights_load(const char *path, SeqVocabularies *vocabularies, SeqError *error);

// Replaces the file atomically.
bool seq_weights_save(const char *path, const SeqWeights *weights, const SeqVocabularies *vocabularies,
                      SeqError *error);
// The same, with SEQ_LAST_LOGGED unless that is NULL.
bool seq_weights_save_logged(const char *path, const SeqWeights *weights, const SeqVocabularies *vocabularies,
                             const char *last_logged, SeqError *error);

// The parts of the above, which a checkpoint is made of too.

#define SEQ_WEIGHTS_FAMILY "seq/"
#define SEQ_WEIGHTS_FORMAT SEQ_WEIGHTS_FAMILY "1"
#define SEQ_CHECKPOINT_FAMILY "seq-checkpoint/"

// As seq_tensor_file_open, but refuses a checkpoint and a newer format.
bool seq_weights_file_open(SeqTensorFile *file, const char *path, SeqError *error);
// Settles new vocabularies by a file's metadata alone. `needs_units` is as for seq_units_load.
bool seq_vocabularies_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, bool needs_units,
                           SeqError *error);
// Takes the vocabularies and the weights out of an open file. NULL on failure.
SeqWeights *seq_weights_take(SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error);
// Fails if a tensor is still in the file.
bool seq_check_all_taken(const SeqTensorFile *file, const SeqModel *model, SeqError *error);

SeqTensor seq_weight_tensor(const SeqWeights *weights, int32_t index);
// NULL when memory runs out.
json_t *seq_weights_metadata(const char *format, const SeqVocabularies *vocabularies);

// A short name for the values of some weights, by which a training log is tied to the weights of its run.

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
