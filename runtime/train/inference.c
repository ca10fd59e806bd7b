// Sorts examples by length and cuts them into batches, which threads take as they come free. A batch's
// members do not depend on who takes it, so neither do the results.
#include "train/inference.h"

#include "common/interrupt.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  SeqShards *shards;
  SeqBatch all;
  const SeqSearch *search; // NULL to score
  char *results;           // [all.count][result_bytes]
  size_t result_bytes;
  const SeqSortedExample *places;
  int32_t batch_size;
  const atomic_bool *interrupt;
  atomic_llong next; // the first place that no thread has taken
} InferenceJob;

// `examples` and `results` are room for one batch.
static bool run_batches(InferenceJob *job, SeqEnsemble ensemble, SeqExample *examples, void *results) {
  for (;;) {
    int64_t first = atomic_fetch_add(&job->next, job->batch_size);
    if (first >= job->all.count || seq_is_raised(job->interrupt)) return true;
    int64_t left = job->all.count - first;
    SeqBatch batch = {examples, left < job->batch_size ? (int32_t)left : job->batch_size,
                      job->all.random_key};
    const SeqSortedExample *places = job->places + first;
    for (int32_t i = 0; i < batch.count; i++) examples[i] = job->all.examples[places[i].index];

    size_t size = job->result_bytes;
    memset(results, 0, (size_t)batch.count * size);
    bool ok = job->search ? seq_search(ensemble, batch, job->search, results)
                          : seq_machine_score(ensemble.machines[0], batch, results);
    for (int32_t i = 0; i < batch.count; i++)
      memcpy(job->results + (size_t)places[i].index * size, (char *)results + (size_t)i * size, size);
    if (!ok) return false;
  }
}

static void run_shard(void *context, int32_t index) {
  InferenceJob *job = context;
  SeqShard *shard = &job->shards->each[index];
  SeqExample *examples = calloc((size_t)job->batch_size, sizeof *examples);
  void *results = calloc((size_t)job->batch_size, job->result_bytes);
  int32_t count = 0;
  for (const SeqShards *member = job->shards; member; member = member->partner) count++;
  SeqMachine **machines = (SeqMachine **)calloc((size_t)count + 1, sizeof *machines), **next = machines;
  for (const SeqShards *member = job->shards; machines && member; member = member->partner)
    *next++ = member->each[index].machine;
  shard->failed = !examples || !results || !machines ||
                  !run_batches(job, (SeqEnsemble){machines, count}, examples, results);
  free((void *)machines);
  free(examples);
  free(results);
}

static int32_t divide_up(int32_t count, int32_t divisor) { return count / divisor + (count % divisor != 0); }

static bool run(InferenceJob *job, int32_t batch_size, SeqError *error) {
  SeqShards *shards = job->shards;
  if (job->all.count == 0) return true;
  job->places = seq_shards_sort(shards, job->all);
  if (!job->places) return seq_out_of_memory(error);

  // With few examples, smaller batches keep every thread at work.
  int32_t share = divide_up(job->all.count, shards->count);
  if (share < SEQ_LEAST_SHARD_EXAMPLES) share = SEQ_LEAST_SHARD_EXAMPLES;
  job->batch_size = share < batch_size ? share : batch_size;
  int32_t batch_count = divide_up(job->all.count, job->batch_size);
  int32_t task_count = batch_count < shards->count ? batch_count : shards->count;
  if (!seq_shards_form_teams(shards, task_count, error)) return false;
  job->interrupt = seq_interrupt;
  seq_pool_run(shards->pool, task_count, run_shard, job);
  seq_shards_form_teams(shards, 0, error);
  return seq_check_interrupt(error) && seq_shards_succeeded(shards, task_count, error);
}

bool seq_search_all(SeqShards *shards, SeqBatch all, int32_t batch_size, const SeqSearch *search,
                    SeqFound *found, SeqError *error) {
  InferenceJob job = {.shards = shards,
                      .all = all,
                      .search = search,
                      .results = (char *)found,
                      .result_bytes = sizeof *found};
  if (search->beam <= 1) return run(&job, batch_size, error);
  if (run(&job, seq_search_batch_size(search, batch_size), error)) return true;
  if (shards->weights->device || error->status == SEQ_STOPPED) return false;
  return seq_keeps_whole_past(&shards->weights->model->plans[SEQ_PLAN_PREDICT])
             ? seq_fail(error, SEQ_NO_MEMORY, SEQ_PAST_TOO_LARGE)
             : seq_fail(error, SEQ_NO_MEMORY, "a beam of %d does not fit in memory; lower --beam",
                        search->beam);
}

// Summed over positions, and averaged over levels and components.
static double sum_pinball(const SeqPort *port, const SeqField *wanted, const SeqHypothesis *answer) {
  double sum = 0;
  for (size_t at = 0; at < (size_t)answer->output.length * (size_t)port->width; at++)
    for (int32_t level = 0; seq_is_known(wanted, at) && level < port->level_count; level++)
      sum += seq_pinball(port->levels[level], seq_quantile_at(port, answer->levels, at, level),
                         wanted->numbers[at]);
  return sum / port->level_count / port->width;
}

// No member's own loss is the ensemble's.
static SeqScore score_given(const SeqModel *model, const SeqExample *example, const SeqHypothesis *given) {
  SeqScore score = {0};
  for (int32_t port = model->input_count, output = 0; port < model->port_count; port++, output++) {
    const SeqHypothesis *answer = seq_answer(model, given, port);
    score.outputs[output] = (SeqOutputScore){-answer->log_probability, answer->hits};
    score.loss.sums[output] = answer->levels
                                  ? sum_pinball(&model->ports[port], &example->fields[port], answer)
                                  : -answer->log_probability;
    score.loss.counts[output] = seq_known_positions(model, example, port);
  }
  return score;
}

// The members' probabilities must be mixed at each position, and only a search sees those.
static bool score_by_search(SeqShards *shards, SeqBatch all, int32_t batch_size, SeqScore *scores,
                            SeqError *error) {
  SeqFound *found = calloc((size_t)all.count + 1, sizeof *found);
  if (!found) return seq_out_of_memory(error);
  bool ok = seq_search_all(shards, all, batch_size, &(SeqSearch){.is_forced = true}, found, error);
  for (int32_t i = 0; i < all.count; i++) {
    const SeqHypothesis *given = found[i].each;
    if (ok && given) scores[i] = score_given(shards->weights->model, &all.examples[i], given);
    seq_found_release(&found[i]);
  }
  free(found);
  return ok;
}

bool seq_score_all(SeqShards *shards, SeqBatch all, int32_t batch_size, SeqScore *scores, SeqError *error) {
  if (shards->partner) return score_by_search(shards, all, batch_size, scores, error);
  InferenceJob job = {
      .shards = shards, .all = all, .results = (char *)scores, .result_bytes = sizeof *scores};
  return run(&job, batch_size, error);
}
