// Runs a layer on its caller's tensors, forward and later backward. python/seqc/torch/_engine.py mirrors
// these structs.
//
// A layer takes one call at a time. On a GPU a call only queues its work, on the caller's stream.
#pragma once

#include "seq/model.h"
#include "train/pool.h"

// [examples][up to two sequences, in the order of their numbers][a row]. A row's numbers lie end to end, and
// on a GPU so do the rows. It may have fewer positions than an example: the others are read as zeros, and not
// written. Those that it has past an example's length are not read, and are written as zeros.
typedef struct {
  float *data;        // NULL for one that has no positions at all, or is not wanted
  int64_t sizes[2];   // 1 for a sequence that it lacks
  int64_t strides[3]; // in floats
} SeqTensor;

typedef struct {
  // Going backward these are their gradients, so that the first are written and the second read.
  const SeqTensor *givens, *results;
  const float *const *weights;
  float *const *gradients; // of the weights, each NULL if it is not wanted
  const int32_t *lengths;  // [examples][sequences]
  void *stream;
  int64_t seed;
  int32_t example_count; // at least 1
  int32_t training;      // what the program takes for that word
} SeqLayerCall;

typedef struct SeqLayer SeqLayer;
// What a forward pass keeps for its backward pass. It serves one call after another, of one layer.
typedef struct SeqTape SeqTape;

const char *seq_layer_description(const SeqModel *model);
// For a model that was built for the processor.
bool seq_layer_initialise(const SeqModel *model, int64_t seed, float *const *weights, SeqError *error);

// `open_mp` may be NULL, and `gpu_number` counts only for a model that was built for a GPU. NULL on failure.
SeqLayer *seq_layer_new(const SeqModel *model, int32_t thread_count, const SeqOpenMp *open_mp,
                        int32_t gpu_number, SeqError *error);
// After its tapes.
void seq_layer_free(SeqLayer *layer);
SeqTape *seq_tape_new(SeqLayer *layer, SeqError *error);
void seq_tape_free(SeqLayer *layer, SeqTape *tape);

// `tape` is NULL if no backward pass is to follow.
bool seq_layer_forward(SeqLayer *layer, SeqTape *tape, const SeqLayerCall *call, SeqError *error);
// Once for each forward pass, as it overwrites the tape. Of the call, it reads the tensors, the weights and
// the stream.
bool seq_layer_backward(SeqLayer *layer, SeqTape *tape, const SeqLayerCall *call, SeqError *error);
