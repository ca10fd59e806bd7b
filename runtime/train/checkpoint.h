// All that a run needs to go on exactly as it would have, in a safetensors file of its own.
#pragma once

#include "train/updater.h"
#include "weights/safetensors.h"

// The best that validation has seen. Starts as {0}.
typedef struct {
  bool is_known;
  int64_t update;
  double loss, figure; // the figure is the one that decides, and may be the loss
  int64_t stale_count; // validations since
  SeqBlock weights;    // laid out as the model's are. Only the first rank keeps them
} SeqBest;

// Saves the run as at the batcher's mark. `notes` is the caller's own part.
bool seq_checkpoint_save(const char *path, const SeqUpdater *updater, const SeqVocabularies *vocabularies,
                         const SeqBest *best, json_t *notes, SeqError *error);

typedef struct {
  SeqTensorFile file;
  json_t *run, *notes; // the notes lie within the run
} SeqCheckpoint;

// It is read in three steps: this, then seq_weights_take on its file, and then the rest, into an updater that
// has those weights and the run's data and settings. It is to be closed after a failure too.
bool seq_checkpoint_open(SeqCheckpoint *checkpoint, const char *path, SeqError *error);
bool seq_checkpoint_restore(SeqCheckpoint *checkpoint, SeqUpdater *updater, SeqBest *best, SeqError *error);
void seq_checkpoint_close(SeqCheckpoint *checkpoint);

bool seq_checkpoint_is_damaged(const SeqCheckpoint *checkpoint, SeqError *error);
