// Says what each update trains on: a batch of shuffled examples, or one window of such a batch. A stream is
// cut into lanes, which are one batch. All of it follows from the seed and a cursor.
#pragma once

#include "core/bytes.h"
#include "data/corpus.h"
#include "train/ranks.h"

#include <stdint.h>

// A shuffled order of any number of examples, in bounded memory. It follows from a key alone, so no epoch
// depends on those before it.

enum { SEQ_MOST_LISTED_EXAMPLES = 1 << 20 };

// Starts as {0}.
typedef struct {
  int32_t count;
  uint32_t key;
  SeqBytes list; // empty if there are more than are ever listed
} SeqOrder;

// False when memory runs out.
bool seq_order_shuffle(SeqOrder *order, int32_t count, uint32_t key);
int32_t seq_order_at(const SeqOrder *order, int32_t place);
void seq_order_release(SeqOrder *order);

// Batches

typedef struct {
  int64_t epoch, update; // both from 0, and the update within its epoch
  int32_t example;       // the batch's first, in the epoch's order
  int64_t position;      // the window's first
} SeqEpochCursor;

typedef struct {
  const SeqExample *examples; // this rank's
  int32_t count;
  // Of all ranks. Positions are the lead's, or the longest input's when the lead is no sequence.
  int64_t positions;
  SeqLoss loss; // only its counts
} SeqLocalBatch;

// Starts with the fields above `next` set, and the rest zero.
typedef struct {
  SeqCorpus *data;
  const SeqWeights *weights; // for the sizes of states
  SeqRanks ranks;
  int64_t size;      // examples in a batch,
  int64_t positions; // unless this is above 0 and limits their positions
  int32_t window;    // or 0
  int64_t seed;

  SeqEpochCursor next;
  int64_t updates_in_epoch; // may change from one epoch to another
  SeqBytes states;          // floats, for the whole batch. Those of other ranks' examples are zeros
  int64_t arranged;         // 1 + the epoch that `order` is for
  SeqOrder order;
  int32_t lane_count; // in an epoch
  int64_t longest;    // of the batch's lanes
  SeqBytes lanes, windows;
  SeqDataset own;
  SeqEpochCursor mark;    // `next` as it was marked,
  SeqBytes marked_states; // with the states of all ranks, if it lies within a batch
  bool has_looked_ahead;
  SeqLocalBatch ahead;        // the batch at `next`,
  SeqEpochCursor after_ahead; // and the cursor after that
} SeqBatcher;

// Goes to a cursor, with states of zeros.
bool seq_batcher_seek(SeqBatcher *batcher, SeqEpochCursor cursor, SeqError *error);
// Whether a cursor is one that this batcher could have had, once it has been asked to seek it.
bool seq_batcher_is_on_course(const SeqBatcher *batcher);
// Moves on by one update. The batch lasts until the next call.
bool seq_batcher_next(SeqBatcher *batcher, SeqLocalBatch *local, SeqError *error);
// Ends the last batch, and fetches what that call will give, but does not move on. NULL if that is not known
// yet, as for a window or a new epoch, or if it fails.
const SeqLocalBatch *seq_batcher_look_ahead(SeqBatcher *batcher);
// Keeps the place for a checkpoint, which may be written during the next update. All ranks call this
// together.
bool seq_batcher_mark(SeqBatcher *batcher, SeqError *error);
// After `states` was filled with those of all ranks.
void seq_batcher_keep_own_states(SeqBatcher *batcher);

double seq_batcher_epochs_done(const SeqBatcher *batcher);
void seq_batcher_release(SeqBatcher *batcher);
