#include "train/gradients.h"

#include "train/gpu_step.h"
#include "train/loops.h"

#include <math.h>
#include <string.h>

enum { BLOCK_FLOATS = 1 << 11 }; // stays in the nearest cache while every shard is added to it

static double measure(const float *values, size_t count) {
  double squares = 0;
  for (size_t at = 0; at < count; at += BLOCK_FLOATS)
    squares += seq_sum_of_squares(values + at, count - at < BLOCK_FLOATS ? count - at : BLOCK_FLOATS);
  return squares;
}

static void drain_team(const SeqTeam *team, int32_t weight, float *total, SeqRange block) {
  for (int32_t thread = 1; team->is_added_to && team->is_added_to[weight] && thread < team->count; thread++)
    seq_drain(total + block.first, team->gradients[thread] + block.first, block.count);
}

static double gather_dense(const SeqShards *shards, SeqSlice slice) {
  SeqRange range = seq_slice_range(shards->weights, slice);
  float *total = seq_gathered_gradient(shards);
  double squares = 0;
  for (size_t at = range.first, end = range.first + range.count; at < end; at += BLOCK_FLOATS) {
    size_t count = end - at < BLOCK_FLOATS ? end - at : BLOCK_FLOATS;
    for (int32_t i = 1; i < shards->used_count; i++)
      seq_drain(total + at, shards->each[i].gradient.floats + at, count);
    for (int32_t i = 0; i < shards->used_count; i++)
      drain_team(&shards->each[i].team.shared, slice.weight, total, (SeqRange){at, count});
    squares += seq_sum_of_squares(total + at, count);
  }
  return squares;
}

// Goes through one list of every shard for this thread's rows.
static void add_list(const SeqShards *shards, const SeqRowList *list, int32_t thread) {
  const SeqWeights *weights = shards->weights;
  size_t width = (size_t)seq_size(weights, weights->model->weights[list->weight].shape[1]);
  float *table = seq_gathered_gradient(shards) + weights->offsets[list->weight];
  for (int32_t shard = 0; shard < shards->used_count; shard++) {
    SeqRows rows = seq_machine_row_list(shards->each[shard].machine, list);
    for (int32_t i = 0; i < rows.count; i++) {
      const float *entry = rows.first + ((size_t)i * (size_t)rows.stride);
      int32_t row = (int32_t)entry[width];
      if (row / SEQ_ROWS_A_WORD % shards->slicer_count != thread) continue;
      seq_add(table + ((size_t)row * width), entry, width);
      SeqMarks *marks = &shards->touched[list->weight][row / SEQ_ROWS_A_WORD];
      if (!(*marks & seq_mark_of(row)))
        *marks |= seq_mark_of(row); // other threads' words share its cache line
    }
  }
}

static void gather_lists(void *context, int32_t thread) {
  const SeqShards *shards = context;
  const SeqPlan *plan = &shards->weights->model->plans[shards->plan];
  for (int32_t i = 0; i < plan->row_list_count; i++)
    if (!seq_is_frozen(shards, plan->row_lists[i].weight)) add_list(shards, &plan->row_lists[i], thread);
}

static void measure_table(void *context, int32_t thread, int32_t weight) {
  SeqShards *shards = context;
  if (seq_is_frozen(shards, weight)) return;
  double squares = 0;
  for (int64_t word = thread, end = seq_mark_words(seq_row_count(shards->weights, weight)); word < end;
       word += shards->slicer_count) {
    SeqMarks touched = shards->touched[weight][word];
    for (SeqRowRun run; seq_take_run(&touched, word, &run);) {
      SeqRange range = seq_slice_range(shards->weights, (SeqSlice){weight, run.first, run.end});
      squares += measure(seq_gathered_gradient(shards) + range.first, range.count);
    }
  }
  shards->each[thread].sum += squares;
}

static void gather_slice(void *context, int32_t thread, SeqSlice slice) {
  SeqShards *shards = context;
  double squares = gather_dense(shards, slice);
  if (!seq_is_frozen(shards, slice.weight)) shards->each[thread].sum += squares;
}

double seq_gather_gradient(SeqShards *shards) {
  if (shards->weights->device) return seq_gpu_gradient_norm(shards->weights, shards->frozen);
  for (int32_t i = 0; i < shards->slicer_count; i++) shards->each[i].sum = 0;
  if (shards->weights->model->plans[shards->plan].row_list_count)
    seq_pool_run(shards->pool, shards->slicer_count, gather_lists, shards);
  seq_shards_for_gradient(shards, gather_slice, measure_table, shards);
  for (int32_t i = 0; i < shards->used_count; i++) {
    bool *marks = shards->each[i].team.shared.is_added_to;
    if (marks) memset(marks, 0, (size_t)shards->weights->model->weight_count * sizeof *marks);
  }
  shards->used_count = 0;
  double squares = 0;
  for (int32_t i = 0; i < shards->slicer_count; i++) squares += shards->each[i].sum;
  return sqrt(squares);
}

float *seq_read_gradient(const SeqShards *shards) {
  if (shards->weights->device)
    seq_gpu_fetch(shards->weights, SEQ_STEP_GRADIENT, seq_gathered_gradient(shards));
  return seq_gathered_gradient(shards);
}

double seq_gather_from_ranks(SeqShards *shards, const SeqRanks *ranks) {
  const SeqWeights *weights = shards->weights;
  float *gradient = seq_read_gradient(shards);
  // Each run of weights that are not frozen is one exchange.
  for (int32_t first = 0, end = 0, count = weights->model->weight_count; first < count; first = ++end) {
    while (end < count && !seq_is_frozen(shards, end)) end++;
    size_t length = (end < count ? weights->offsets[end] : weights->length) - weights->offsets[first];
    if (length) seq_ranks_combine(ranks, gradient + weights->offsets[first], length, SEQ_SUM_OF_FLOATS);
  }
  if (weights->device && !seq_gpu_send(weights, SEQ_STEP_GRADIENT, seq_gathered_gradient(shards))) return NAN;
  for (int32_t i = 0; i < weights->model->weight_count; i++)
    if (shards->touched[i])
      seq_ranks_combine(ranks, shards->touched[i],
                        (size_t)seq_mark_words(seq_row_count(weights, i)) * sizeof(SeqMarks),
                        SEQ_OR_OF_BYTES);
  // Ranks with other thread counts would round it otherwise, clip by another factor, and drift apart.
  double norm = seq_gather_gradient(shards);
  seq_ranks_follow_first(ranks, &norm, sizeof norm);
  return norm;
}
