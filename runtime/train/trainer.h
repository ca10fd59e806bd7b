// Takes a dataset through its epochs, one update at a time. When to stop is for the caller to say.
#pragma once

#include "data/dataset.h"
#include "train/optimizer.h"

// Starts with its first five fields set and the rest zero.
typedef struct {
  SeqShards *shards;
  const SeqDataset *data;
  SeqOptimizer optimizer;
  int32_t batch_size;
  int64_t seed;
  int64_t update_count; // with the seed, this decides the next batch and its random draws
  SeqBytes shuffled;    // this epoch's examples
} SeqTrainer;

typedef struct {
  SeqLoss loss;
  int64_t positions; // of the output, or of the longest input when the output is no sequence
  double shard_seconds, gather_seconds, step_seconds; // together, the whole update
} SeqUpdate;

// The last batch of an epoch may be smaller than the others.
int64_t seq_trainer_updates_per_epoch(const SeqTrainer *trainer);

// Fails, with the weights unchanged, if the loss or the gradient is not finite.
bool seq_trainer_update(SeqTrainer *trainer, SeqUpdate *update, SeqError *error);

// Fails if the last update made a weight overflow, which otherwise only the next one would show.
bool seq_trainer_check_weights(const SeqTrainer *trainer, SeqError *error);

void seq_trainer_release(SeqTrainer *trainer);
