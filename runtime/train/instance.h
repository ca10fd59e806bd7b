// A model made ready to run: its vocabularies, its weights and its threads.
#pragma once

#include "gpu/gpu.h"
#include "train/initialise.h"
#include "train/ranks.h"
#include "train/shards.h"
#include "weights/vocabulary.h"

// Starts as {0}, and is released after a failure too.
typedef struct SeqInstance {
  SeqVocabularies *vocabularies;
  SeqWeights *weights;
  SeqShards *shards;
  SeqRanks ranks;
  SeqGpu *gpu;                 // or NULL
  struct SeqInstance *partner; // the next member of an ensemble, or NULL
} SeqInstance;

// The three steps, in order. First any GPU, and the file's vocabularies and weights, or for NULL, empty
// vocabularies.
bool seq_instance_open(SeqInstance *instance, const SeqModel *model, const char *weights_path,
                       SeqError *error);
// In place of a file, it may then be given copies of these. `weights` may be NULL.
bool seq_instance_copy(SeqInstance *instance, const SeqVocabularies *vocabularies, const SeqWeights *weights,
                       SeqError *error);
// Then, unless a file gave them, first weights for `vocabularies->sizes`.
bool seq_instance_initialise(SeqInstance *instance, int64_t seed, SeqInitialiser initialiser,
                             SeqError *error);
// The same, with weights of zeros.
bool seq_instance_make_weights(SeqInstance *instance, SeqError *error);
// Then the threads, or for 0, one for each of this rank's cores.
bool seq_instance_start(SeqInstance *instance, int32_t thread_count, SeqError *error);
void seq_instance_release(SeqInstance *instance);

int64_t seq_instance_parameter_count(const SeqInstance *instance);
