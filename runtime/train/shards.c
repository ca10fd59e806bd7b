// Deals a batch into shards, runs them, and sums what they give. What a shard holds and the order of every
// sum depend only on the batch and the thread count, never on which thread is quicker.
#include "train/shards.h"

#include "gpu/gpu.h"

#include <stdlib.h>
#include <string.h>

enum {
  LEAST_LONE_POSITIONS = 100, // on all ports together, for an example to be worth a shard of its own
  SLICE_FLOATS = 1 << 13,     // stays in cache from the optimiser's step to its packing
  SLICE_ROWS = 16,            // at the least, so that a slice is whole cache lines, packed or not
};

static bool cut_slices(SeqShards *shards) {
  const SeqWeights *weights = shards->weights;
  for (int32_t i = 0; i < weights->model->weight_count; i++) {
    const SeqSize *shape = weights->model->weights[i].shape;
    int64_t height = seq_size(weights, shape[0]);
    int64_t rows = SLICE_ROWS * (1 + (SLICE_FLOATS / ((SLICE_ROWS * seq_size(weights, shape[1])) + 1)));
    for (int64_t first = 0; first < height; first += rows)
      if (!seq_bytes_append(&shards->slices,
                            &(SeqSlice){i, first, first + rows < height ? first + rows : height},
                            sizeof(SeqSlice)))
        return false;
  }
  // Less is done before another thread could take it.
  size_t most = (weights->length / SLICE_FLOATS) + 1;
  shards->slicer_count = most < (size_t)shards->count ? (int32_t)most : shards->count;
  return true;
}

SeqShards *seq_shards_new(SeqWeights *weights, int32_t thread_count, SeqError *error) {
  return seq_shards_borrowing(weights, thread_count, NULL, error);
}

SeqShards *seq_shards_borrowing(SeqWeights *weights, int32_t thread_count, const SeqOpenMp *open_mp,
                                SeqError *error) {
  if (weights->device) thread_count = 1;
  SeqShards *shards = calloc(1, sizeof *shards);
  if (shards)
    *shards = (SeqShards){.weights = weights, .each = calloc((size_t)thread_count, sizeof(SeqShard))};
  bool ok = shards && shards->each;
  while (ok && shards->count < thread_count) {
    shards->each[shards->count].machine = seq_machine_new(weights);
    ok = shards->each[shards->count].machine;
    shards->count += ok;
  }
  ok = ok && cut_slices(shards);
  if (ok)
    shards->pool =
        open_mp ? seq_pool_borrow(thread_count, *open_mp, error) : seq_pool_new(thread_count, error);
  if (ok ? shards->pool != NULL : seq_out_of_memory(error)) {
    seq_shards_pack(shards);
    if (seq_check_gpu(weights, error)) return shards;
  }
  seq_shards_free(shards);
  return NULL;
}

void seq_shards_free(SeqShards *shards) {
  if (!shards) return;
  seq_pool_free(shards->pool);
  for (int32_t i = 0; i < shards->count; i++) {
    seq_machine_free(shards->each[i].machine);
    seq_pool_free(shards->each[i].team.own_pool);
    free((void *)shards->each[i].team.shared.gradients);
    free(shards->each[i].team.shared.is_added_to);
    seq_block_release(&shards->each[i].gradient);
    seq_bytes_release(&shards->each[i].examples);
  }
  for (int32_t i = 0; shards->touched && i < shards->weights->model->weight_count; i++)
    free(shards->touched[i]);
  free((void *)shards->touched);
  free(shards->frozen);
  seq_bytes_release(&shards->slices);
  seq_bytes_release(&shards->dense_slices);
  seq_bytes_release(&shards->order);
  free(shards->each);
  free(shards);
}

bool seq_lacks_memory(const SeqWeights *weights, const SeqPlan *plan, const char *message, SeqError *error) {
  return seq_check_gpu(weights, error) &&
         seq_fail(error, SEQ_NO_MEMORY, "%s",
                  plan && seq_keeps_whole_past(plan) ? SEQ_PAST_TOO_LARGE : message);
}

bool seq_shards_succeeded(const SeqShards *shards, int32_t count, SeqError *error) {
  for (int32_t i = 0; i < count; i++)
    if (shards->each[i].failed)
      return seq_lacks_memory(shards->weights, seq_machine_plan(shards->each[i].machine), SEQ_BATCH_TOO_LARGE,
                              error);
  return true;
}

// Passes over the weights

SeqRange seq_slice_range(const SeqWeights *weights, SeqSlice slice) {
  int64_t width = seq_size(weights, weights->model->weights[slice.weight].shape[1]);
  return (SeqRange){weights->offsets[slice.weight] + (size_t)(slice.first_row * width),
                    (size_t)((slice.end_row - slice.first_row) * width)};
}

typedef struct {
  const SeqShards *shards;
  const SeqBytes *slices;
  SeqSliceTask *task;
  SeqTableTask *listed; // or NULL
  void *context;
} Slicing;

static void take_slices(void *context, int32_t thread) {
  const Slicing *slicing = context;
  const SeqShards *shards = slicing->shards;
  const SeqSlice *slices = slicing->slices->data;
  for (size_t i = (size_t)thread; i < slicing->slices->length / sizeof *slices;
       i += (size_t)shards->slicer_count)
    slicing->task(slicing->context, thread, slices[i]);
  for (int32_t i = 0; slicing->listed && i < shards->weights->model->weight_count; i++)
    if (shards->touched[i]) slicing->listed(slicing->context, thread, i);
}

void seq_shards_for_gradient(SeqShards *shards, SeqSliceTask *dense, SeqTableTask *listed, void *context) {
  seq_pool_run(shards->pool, shards->slicer_count, take_slices,
               &(Slicing){shards, &shards->dense_slices, dense, listed, context});
}

void seq_shards_for_weights(SeqShards *shards, SeqSliceTask *task, void *context) {
  seq_pool_run(shards->pool, shards->slicer_count, take_slices,
               &(Slicing){shards, &shards->slices, task, NULL, context});
}

static void pack_slice(void *context, int32_t thread, SeqSlice slice) {
  (void)thread;
  const SeqShards *shards = context;
  seq_weights_pack(shards->weights, slice, shards->trains);
}

void seq_shards_pack(SeqShards *shards) {
  seq_weights_send(shards->weights);
  seq_shards_for_weights(shards, pack_slice, shards);
}

bool seq_shards_prepare_training(SeqShards *shards) {
  if (shards->trains) return true;
  const SeqModel *model = shards->weights->model;
  const SeqPlan *plan = &model->plans[shards->plan];
  if (!shards->touched)
    shards->touched = (SeqMarks **)calloc((size_t)model->weight_count + 1, sizeof(SeqMarks *));
  if (!shards->touched) return false;
  for (int32_t i = 0; i < plan->row_list_count; i++) {
    int32_t table = plan->row_lists[i].weight;
    if (!shards->touched[table])
      shards->touched[table] =
          calloc((size_t)seq_mark_words(seq_row_count(shards->weights, table)) + 1, sizeof(SeqMarks));
    if (!shards->touched[table]) return false;
  }
  const SeqSlice *slices = shards->slices.data;
  shards->dense_slices.length = 0;
  for (size_t i = 0; i < shards->slices.length / sizeof *slices; i++)
    if (!shards->touched[slices[i].weight] &&
        !seq_bytes_append(&shards->dense_slices, &slices[i], sizeof *slices))
      return false;
  shards->trains = true;
  seq_shards_pack(shards);
  return true;
}

void seq_shards_set_mode(SeqShards *shards, bool training, float smoothing) {
  for (int32_t i = 0; i < shards->count; i++)
    seq_machine_set_mode(shards->each[i].machine, training, smoothing);
}

void seq_shards_set_progress(SeqShards *shards, float progress) {
  for (int32_t i = 0; i < shards->count; i++) seq_machine_set_progress(shards->each[i].machine, progress);
}

bool seq_shards_freeze(SeqShards *shards, int32_t weight) {
  size_t count = (size_t)shards->weights->model->weight_count;
  if (!shards->frozen) shards->frozen = calloc(count, sizeof *shards->frozen);
  if (shards->frozen) shards->frozen[weight] = true;
  for (int32_t i = 0; i < shards->count; i++) seq_machine_freeze(shards->each[i].machine, shards->frozen);
  return shards->frozen;
}

// Teams

static void run_on_team(SeqTeam *shared, int32_t count, SeqTask *task, void *context) {
  seq_pool_run(((SeqShardTeam *)shared)->pool, count, task, context);
}

static bool ready_team(SeqShards *shards, int32_t index, int32_t count, SeqError *error) {
  SeqShardTeam *team = &shards->each[index].team;
  int32_t most = shards->count / (index + 1); // that it can ever have
  if (!team->shared.gradients) team->shared.gradients = (float **)calloc((size_t)most, sizeof(float *));
  if (!team->shared.is_added_to)
    team->shared.is_added_to = calloc((size_t)shards->weights->model->weight_count + 1, sizeof(bool));
  if (!team->shared.gradients || !team->shared.is_added_to) return seq_out_of_memory(error);
  if (count > 1 && !team->own_pool) team->own_pool = seq_pool_new(index ? most : most / 2, error);
  team->pool = count > 1 ? team->own_pool : shards->pool;
  team->shared.run = run_on_team;
  team->shared.count = shards->count / count;
  return team->pool;
}

bool seq_shards_form_teams(SeqShards *shards, int32_t count, SeqError *error) {
  int32_t teamed = 2 * count <= shards->count ? count : 0;
  for (int32_t i = 0; i < teamed; i++)
    if (!ready_team(shards, i, count, error)) return false;
  for (const SeqShards *member = shards; member; member = member->partner)
    for (int32_t i = 0; i < shards->count; i++)
      seq_machine_join(member->each[i].machine, i < teamed ? &shards->each[i].team.shared : NULL);
  return true;
}

static bool ready_gradient(const SeqShards *shards, SeqShard *shard) {
  return shard->gradient.floats || seq_block_of_zeros(&shard->gradient, shards->weights->length);
}

// A team's other threads take the gradients of the shards that the batch leaves idle.
static bool provide_gradients(SeqShards *shards) {
  int32_t used = shards->used_count;
  SeqShard *idle = shards->each + used;
  for (int32_t i = 0; i < used; i++) {
    if (!ready_gradient(shards, &shards->each[i])) return false;
    for (int32_t thread = 1; thread < shards->count / used; thread++, idle++) {
      if (!ready_gradient(shards, idle)) return false;
      shards->each[i].team.shared.gradients[thread] = idle->gradient.floats;
    }
  }
  return true;
}

bool seq_shards_run(SeqShards *shards, bool trains, SeqTask *task, void *context, SeqError *error) {
  if (!seq_shards_form_teams(shards, shards->used_count, error)) return false;
  bool is_ready = !trains || provide_gradients(shards);
  if (is_ready) seq_pool_run(shards->pool, shards->used_count, task, context);
  seq_shards_form_teams(shards, 0, error);
  return is_ready || seq_out_of_memory(error);
}

// Batches

static int compare_places(const void *left, const void *right) {
  const SeqSortedExample *a = left;
  const SeqSortedExample *b = right;
  if (a->positions != b->positions) return a->positions > b->positions ? -1 : 1;
  return a->index - b->index;
}

const SeqSortedExample *seq_shards_sort(SeqShards *shards, SeqBatch batch) {
  if (!seq_bytes_reserve(&shards->order, (size_t)batch.count * sizeof(SeqSortedExample))) return NULL;
  SeqSortedExample *places = shards->order.data;
  for (int32_t i = 0; i < batch.count; i++) {
    places[i] = (SeqSortedExample){.index = i};
    const SeqExample *example = &batch.examples[i];
    for (int32_t port = 0; port < shards->weights->model->port_count; port++)
      places[i].positions += example->window ? seq_position_count(shards->weights->model, example, port)
                                             : example->fields[port].length;
  }
  qsort(places, (size_t)batch.count, sizeof *places, compare_places);
  return places;
}

// A few long examples are still worth sharing out, for all that runs outside the loops.
static int32_t count_shards(const SeqShards *shards, SeqBatch batch, const SeqSortedExample *places) {
  int32_t count = batch.count / SEQ_LEAST_SHARD_EXAMPLES;
  while (count < batch.count && count < shards->count && places[count].positions >= LEAST_LONE_POSITIONS)
    count++;
  return count > shards->count ? shards->count : count < 1 ? 1 : count;
}

// Each example, the longest first, goes to the shard that has the least to do so far.
bool seq_shards_deal(SeqShards *shards, SeqBatch batch) {
  const SeqSortedExample *places = seq_shards_sort(shards, batch);
  if (!places) return false;
  int32_t count = count_shards(shards, batch, places);
  shards->used_count = count;
  for (int32_t i = 0; i < count; i++) shards->each[i].examples.length = shards->each[i].load = 0;
  for (int32_t i = 0; i < batch.count; i++) {
    SeqShard *shard = shards->each;
    for (SeqShard *other = shard + 1; other < shards->each + count; other++)
      if (other->load < shard->load) shard = other;
    shard->load += (size_t)places[i].positions + 1;
    if (!seq_bytes_append(&shard->examples, &batch.examples[places[i].index], sizeof(SeqExample)))
      return false;
  }
  return true;
}

typedef struct {
  SeqShards *shards;
  SeqBatch whole;
  const SeqLoss *loss;
} BackwardPass;

static void run_backward(void *context, int32_t index) {
  const BackwardPass *job = context;
  SeqShard *shard = &job->shards->each[index];
  SeqBatch batch = {shard->examples.data, (int32_t)(shard->examples.length / sizeof(SeqExample)),
                    job->whole.random_key};
  if (job->shards->weights->device) batch = job->whole; // as it may have been loaded ahead
  SeqLoss loss = {0}; // not the shard's own, which shares a cache line with its neighbour
  memcpy(loss.counts, job->loss->counts, sizeof loss.counts);
  shard->failed = !seq_machine_train(shard->machine, batch, shard->gradient.floats, &loss);
  shard->loss = loss;
}

bool seq_shards_backward_part(SeqShards *shards, SeqBatch part, SeqLoss *loss, SeqError *error) {
  if (!seq_shards_prepare_training(shards) || !seq_shards_deal(shards, part)) return seq_out_of_memory(error);
  if (!seq_shards_run(shards, true, run_backward, &(BackwardPass){shards, part, loss}, error)) return false;
  for (int32_t i = 0; i < shards->used_count; i++)
    for (int32_t term = 0; term < shards->weights->model->loss_count; term++)
      loss->sums[term] += shards->each[i].loss.sums[term];
  return seq_shards_succeeded(shards, shards->used_count, error);
}

bool seq_shards_backward(SeqShards *shards, SeqBatch batch, SeqLoss *loss, SeqError *error) {
  *loss = (SeqLoss){0};
  for (int32_t i = 0; i < batch.count; i++) seq_count_loss(shards->weights->model, &batch.examples[i], loss);
  return seq_shards_backward_part(shards, batch, loss, error);
}
