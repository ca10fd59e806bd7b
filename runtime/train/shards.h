// Runs a model on all threads. No operation crosses examples, so each thread takes a shard of a batch,
// with a machine and a gradient of its own, and the threads meet only when the whole batch is done. Where a
// batch makes fewer shards than there are threads, each shard gets a team of them, which shares out its
// kernels.
#pragma once

#include "common/text.h"
#include "core/machine.h"
#include "train/marks.h"
#include "train/pool.h"

// With fewer rows than this, a product spends its time loading weights.
enum { SEQ_LEAST_SHARD_EXAMPLES = 4 };

typedef struct {
  SeqTeam shared;    // as the machine sees it
  SeqPool *pool;     // that it runs on now
  SeqPool *own_pool; // made when first needed. A lone shard has no need, as the main one is then free
} SeqShardTeam;

typedef struct {
  SeqMachine *machine;
  SeqShardTeam team;
  SeqBlock gradient; // laid out as the weights are, and made when first needed
  SeqBytes examples;
  size_t load;  // their positions
  SeqLoss loss; // its part
  double sum;   // and that of the gradient's squared norm
  bool failed;
} SeqShard;

typedef struct SeqShards {
  SeqWeights *weights;
  const struct SeqShards *partner; // the next member of an ensemble, with as many threads, or NULL
  SeqPool *pool;
  SeqShard *each;
  int32_t count;      // of threads too
  int32_t used_count; // by the last batch
  SeqBytes order;
  // Passes over the weights go slice by slice, and `slicer_count` threads take turns at them.
  SeqBytes slices, dense_slices; // the latter without the tables that have row lists
  int32_t slicer_count;
  bool trains;
  SeqPlanKind plan;   // for training: the one for windows if that is set before the first batch
  bool *frozen;       // [weights], or NULL: those that training leaves as they are
  SeqMarks **touched; // [weights]: for a table that has row lists, which rows have a gradient. Otherwise NULL
} SeqShards;

// Packs the weights, which stay the caller's. If they are on a GPU, there is one thread. NULL on failure.
SeqShards *seq_shards_new(SeqWeights *weights, int32_t thread_count, SeqError *error);
// The same on a host's threads, unless `open_mp` is NULL.
SeqShards *seq_shards_borrowing(SeqWeights *weights, int32_t thread_count, const SeqOpenMp *open_mp,
                                SeqError *error);
void seq_shards_free(SeqShards *shards);

// Due after any change to the weights' values.
void seq_shards_pack(SeqShards *shards);

// Runs forward and backward, and leaves the gradient of the batch's mean loss for seq_gather_gradient.
bool seq_shards_backward(SeqShards *shards, SeqBatch batch, SeqLoss *loss, SeqError *error);

// The same for a part of a batch whose counts `loss` has. Adds to its sums.
bool seq_shards_backward_part(SeqShards *shards, SeqBatch part, SeqLoss *loss, SeqError *error);

// The two halves of that. The first sets `used_count` and each shard's examples, and is false when memory
// runs out. The second runs task(context, i) for each of those shards, with its team and, if it `trains`, its
// gradient.
bool seq_shards_deal(SeqShards *shards, SeqBatch batch);
bool seq_shards_run(SeqShards *shards, bool trains, SeqTask *task, void *context, SeqError *error);
// As seq_machine_set_mode.
void seq_shards_set_mode(SeqShards *shards, bool training, float smoothing);
void seq_shards_set_progress(SeqShards *shards, float progress);
// False when memory runs out.
bool seq_shards_freeze(SeqShards *shards, int32_t weight);
static inline bool seq_is_frozen(const SeqShards *shards, int32_t weight) {
  return shards->frozen && shards->frozen[weight];
}

// Readies all that only training needs. seq_shards_backward does so itself.
bool seq_shards_prepare_training(SeqShards *shards);

// Has the threads share out the slices of all weights. `thread` is below `slicer_count`, and each has the
// same slices every time, in order.
typedef void SeqSliceTask(void *context, int32_t thread, SeqSlice slice);
void seq_shards_for_weights(SeqShards *shards, SeqSliceTask *task, void *context);
// A table that has row lists is not sliced. Every thread is given it, and takes its own words of marks.
typedef void SeqTableTask(void *context, int32_t thread, int32_t weight);
void seq_shards_for_gradient(SeqShards *shards, SeqSliceTask *dense, SeqTableTask *listed, void *context);

static inline int64_t seq_row_count(const SeqWeights *weights, int32_t weight) {
  return seq_size(weights, weights->model->weights[weight].shape[0]);
}

// Where a slice lies among the weights' values.
typedef struct {
  size_t first, count;
} SeqRange;

SeqRange seq_slice_range(const SeqWeights *weights, SeqSlice slice);

// A batch's examples, the longest first.
typedef struct {
  int64_t positions; // on all ports together
  int32_t index;
} SeqSortedExample;
// The result lasts until the next call. NULL when memory runs out.
const SeqSortedExample *seq_shards_sort(SeqShards *shards, SeqBatch batch);

// Deals all threads among the machines of the first `count` shards, and the same of any partners, until the
// next call. With a count of 0 each works alone again.
bool seq_shards_form_teams(SeqShards *shards, int32_t count, SeqError *error);

// For a machine that has failed. Fails with the message, or with a better one if that was a GPU's doing, or
// if the plan keeps a whole past. `plan` may be NULL.
bool seq_lacks_memory(const SeqWeights *weights, const SeqPlan *plan, const char *message, SeqError *error);
// Whether the first `count` shards all got the memory that they needed.
bool seq_shards_succeeded(const SeqShards *shards, int32_t count, SeqError *error);
