// Deals a batch into shards, runs them, and sums what they give. What a shard holds and the order of every
// sum depend only on the batch and the thread count, never on which thread is quicker.
#include "train/shards.h"

#include "train/loops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  LEAST_SLICE_FLOATS = 1 << 13, // a smaller slice is done before another thread could take it
  BLOCK_FLOATS = 1 << 11,       // stays in the nearest cache while every shard is added to it
};

SeqShards *seq_shards_new(SeqWeights *weights, int32_t thread_count, SeqError *error) {
  SeqShards *shards = calloc(1, sizeof *shards);
  if (shards)
    *shards = (SeqShards){.weights = weights, .each = calloc((size_t)thread_count, sizeof(SeqShard))};
  bool ok = shards && shards->each;
  while (ok && shards->count < thread_count) {
    shards->each[shards->count].machine = seq_machine_new(weights);
    ok = shards->each[shards->count].machine;
    shards->count += ok;
  }
  if (ok ? (shards->pool = seq_pool_new(thread_count, error)) != NULL : seq_out_of_memory(error)) {
    seq_shards_pack(shards);
    return shards;
  }
  seq_shards_free(shards);
  return NULL;
}

void seq_shards_free(SeqShards *shards) {
  if (!shards) return;
  seq_pool_free(shards->pool);
  for (int32_t i = 0; i < shards->count; i++) {
    seq_machine_free(shards->each[i].machine);
    seq_block_release(&shards->each[i].gradient);
    seq_bytes_release(&shards->each[i].examples);
  }
  seq_bytes_release(&shards->order);
  free(shards->each);
  free(shards);
}

bool seq_shards_succeeded(const SeqShards *shards, int32_t count, SeqError *error) {
  for (int32_t i = 0; i < count; i++)
    if (shards->each[i].failed)
      return seq_fail(error, SEQ_NO_MEMORY,
                      "a batch does not fit in memory; lower --batch, or use shorter sequences");
  return true;
}

// Passes over the weights

int32_t seq_shards_slice_count(const SeqShards *shards) {
  size_t most = shards->weights->length / LEAST_SLICE_FLOATS + 1;
  return most < (size_t)shards->count ? (int32_t)most : shards->count;
}

SeqSlice seq_shards_slice(const SeqShards *shards, int32_t index) {
  size_t lines = shards->weights->length / SEQ_LANES;
  size_t count = (size_t)seq_shards_slice_count(shards);
  size_t first = lines * (size_t)index / count;
  size_t end = lines * ((size_t)index + 1) / count;
  return (SeqSlice){first * SEQ_LANES, (end - first) * SEQ_LANES};
}

static void pack_part(void *context, int32_t index) {
  SeqShards *shards = context;
  seq_weights_pack(shards->weights, index, seq_shards_slice_count(shards));
}

void seq_shards_pack(SeqShards *shards) {
  seq_pool_run(shards->pool, seq_shards_slice_count(shards), pack_part, shards);
}

static void gather_slice(void *context, int32_t index) {
  SeqShards *shards = context;
  SeqSlice slice = seq_shards_slice(shards, index);
  float *total = seq_shards_gradient(shards);
  double squares = 0;
  for (size_t at = slice.first, end = slice.first + slice.count; at < end; at += BLOCK_FLOATS) {
    size_t count = end - at < BLOCK_FLOATS ? end - at : BLOCK_FLOATS;
    for (int32_t i = 1; i < shards->used_count; i++)
      seq_drain(total + at, shards->each[i].gradient.floats + at, count);
    squares += seq_sum_of_squares(total + at, count);
  }
  shards->each[index].sum = squares;
}

static double sum_of_first(const SeqShards *shards, int32_t count) {
  double sum = 0;
  for (int32_t i = 0; i < count; i++) sum += shards->each[i].sum;
  return sum;
}

double seq_shards_gather(SeqShards *shards) {
  int32_t count = seq_shards_slice_count(shards);
  seq_pool_run(shards->pool, count, gather_slice, shards);
  return sqrt(sum_of_first(shards, count));
}

// Batches

static int compare_places(const void *left, const void *right) {
  const SeqPlace *a = left;
  const SeqPlace *b = right;
  if (a->positions != b->positions) return a->positions > b->positions ? -1 : 1;
  return a->index - b->index;
}

const SeqPlace *seq_shards_sort(SeqShards *shards, SeqBatch batch) {
  if (!seq_bytes_reserve(&shards->order, (size_t)batch.count * sizeof(SeqPlace))) return NULL;
  SeqPlace *places = shards->order.data;
  for (int32_t i = 0; i < batch.count; i++) {
    places[i] = (SeqPlace){.index = i};
    for (int32_t port = 0; port < shards->weights->model->port_count; port++)
      places[i].positions += batch.examples[i].fields[port].length;
  }
  qsort(places, (size_t)batch.count, sizeof *places, compare_places);
  return places;
}

// Deals to and fro, so that no shard gets the longest example of every round.
static bool deal(SeqShards *shards, SeqBatch batch) {
  const SeqPlace *places = seq_shards_sort(shards, batch);
  if (!places) return false;
  int32_t count = batch.count / SEQ_LEAST_SHARD_EXAMPLES;
  if (count > shards->count) count = shards->count;
  if (count < 1) count = 1;
  shards->used_count = count;
  for (int32_t i = 0; i < count; i++) shards->each[i].examples.length = 0;
  for (int32_t i = 0; i < batch.count; i++) {
    bool outward = i / count % 2 == 0;
    SeqShard *shard = &shards->each[outward ? i % count : count - 1 - i % count];
    if (!seq_bytes_append(&shard->examples, &batch.examples[places[i].index], sizeof(SeqExample)))
      return false;
  }
  return true;
}

typedef struct {
  SeqShards *shards;
  uint32_t random_key;
  float scale;
} Backward;

static bool ensure_gradient(SeqShard *shard, size_t length) {
  if (shard->gradient.floats) return true;
  if (!seq_block_reserve(&shard->gradient, length)) return false;
  memset(shard->gradient.floats, 0, length * sizeof(float));
  return true;
}

static void run_backward(void *context, int32_t index) {
  const Backward *job = context;
  SeqShard *shard = &job->shards->each[index];
  SeqBatch batch = {shard->examples.data, (int32_t)(shard->examples.length / sizeof(SeqExample)),
                    job->random_key};
  double sum = 0; // not the shard's own, which shares a cache line with its neighbour's
  shard->failed = !ensure_gradient(shard, job->shards->weights->length) ||
                  !seq_machine_train(shard->machine, batch, job->scale, shard->gradient.floats, &sum);
  shard->sum = sum;
}

bool seq_shards_backward(SeqShards *shards, SeqBatch batch, SeqLoss *loss, SeqError *error) {
  if (!deal(shards, batch)) return seq_out_of_memory(error);
  int64_t terms = 0;
  for (int32_t i = 0; i < batch.count; i++)
    terms += seq_loss_terms(shards->weights->model, &batch.examples[i]);
  Backward job = {shards, batch.random_key, terms > 0 ? 1 / (float)terms : 0};
  seq_pool_run(shards->pool, shards->used_count, run_backward, &job);
  *loss = (SeqLoss){sum_of_first(shards, shards->used_count), terms};
  return seq_shards_succeeded(shards, shards->used_count, error);
}
