// `bench`: times whole updates on generated data, through the trainer that `train` uses.
#include "cli/command.h"
#include "cli/print.h"
#include "cli/profile.h"
#include "train/synthetic.h"
#include "train/updater.h"

#include <stdlib.h>

enum {
  BATCHES = 4,         // of data, so that no update finds its batch in the cache from the one before
  WARM_UP_UPDATES = 2, // these allocate and first touch all the memory
  LEAST_UPDATES = 3,
};

typedef struct {
  SeqBytes seconds;        // that each update took
  int64_t positions;       // in one
  double exchange_seconds; // in all
  Profile *profile;        // or NULL
} Timing;

static bool take_update(SeqUpdater *updater, SeqUpdate *update, SeqError *error) {
  return seq_updater_find_gradient(updater, update, error) && seq_updater_step(updater, update, error);
}

static bool time_updates(const Options *options, SeqUpdater *updater, Timing *timing, SeqError *error) {
  SeqUpdate update;
  for (int i = 0; i < WARM_UP_UPDATES; i++)
    if (!take_update(updater, &update, error)) return false;
  if (options->profile.origin) timing->profile = profile_new(updater->shards);
  if (options->profile.origin && !timing->profile) return seq_out_of_memory(error);
  double now = seconds_now();
  double deadline = now + options->seconds.amount;
  bool has_time = true;
  for (int64_t count = 0; count < LEAST_UPDATES || has_time; count++) {
    double started = now;
    if (!take_update(updater, &update, error)) return false;
    now = seconds_now();
    if (!seq_bytes_append(&timing->seconds, &(double){now - started}, sizeof(double)))
      return seq_out_of_memory(error);
    if (timing->profile) profile_add(timing->profile, &update);
    timing->exchange_seconds += update.exchange_seconds;
    has_time = now < deadline;
    seq_ranks_follow_first(&updater->batcher.ranks, &has_time, sizeof has_time);
  }
  timing->positions = update.positions;
  return true;
}

static int compare_times(const void *left, const void *right) {
  double a = *(const double *)left;
  double b = *(const double *)right;
  return (a > b) - (a < b);
}

// The median, which a neighbour's burst of work does not move.
static bool report(const Options *options, const SeqInstance *instance, const Timing *timing,
                   SeqError *error) {
  if (instance->ranks.rank > 0) return true;
  double *seconds = timing->seconds.data;
  size_t count = timing->seconds.length / sizeof *seconds;
  qsort(seconds, count, sizeof *seconds, compare_times);
  double median = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2;
  // clang-format off
  json_t *figures = json_pack("{s:o, s:f, s:I, s:i, s:i, s:i, s:I}",
      "positions_per_second", json_finite((double)timing->positions / median),
      "seconds_per_update", median,
      "updates", (json_int_t)count,
      "length", options->length.count,
      "batch", options->batch.count,
      "threads", instance->shards->count,
      "parameters", (json_int_t)seq_instance_parameter_count(instance));
  // clang-format on
  if (instance->ranks.others) {
    json_object_set_new(figures, "ranks", json_integer(seq_rank_count(&instance->ranks)));
    json_object_set_new(figures, "exchange_seconds", json_real(timing->exchange_seconds / (double)count));
  }
  if (timing->profile) return profile_print(timing->profile, figures, options->json.origin, error);
  return print_figures(stdout, figures, options->json.origin, error);
}

static bool measure(const Options *options, const SeqInstance *instance, SeqError *error) {
  int32_t batch_size = options->batch.count;
  SeqSynthesis synthesis = {.count = batch_size <= INT32_MAX / BATCHES ? BATCHES * batch_size : batch_size,
                            .length = options->length.count,
                            .seed = options->seed.whole};
  SeqCorpus data = {0};
  SeqUpdater updater = {
      .shards = instance->shards,
      .batcher = {.data = &data, .ranks = instance->ranks, .size = batch_size, .seed = options->seed.whole},
      .optimizer = chosen_optimizer(options),
      .schedule = {.rate = options->rate.amount}};
  Timing timing = {0};
  bool ok = seq_synthesise(&data, instance->vocabularies, synthesis, error) &&
            time_updates(options, &updater, &timing, error) && report(options, instance, &timing, error);
  profile_free(timing.profile);
  seq_bytes_release(&timing.seconds);
  seq_updater_release(&updater);
  seq_corpus_release(&data);
  return ok;
}

static bool bench(const Options *options, SeqError *error) {
  SeqInstance instance = {0};
  bool ok =
      seq_ranks_start(&instance.ranks, error) && seq_instance_open(&instance, options->model, NULL, error) &&
      instance_size_vocabularies(&instance, options, error) &&
      seq_instance_initialise(&instance, options->seed.whole, options->init.initialiser, error) &&
      seq_instance_start(&instance, options->threads.count, error) && measure(options, &instance, error);
  if (ok) seq_ranks_finish(&instance.ranks);
  seq_instance_release(&instance);
  return ok;
}

static const SeqFlag flags[] = {
    FLAG(length, COUNT, "50", "positions in every sequence, generated text's end token among them"),
    FLAG(batch, COUNT, NULL, "examples in an update"),
    FLAG(vocabulary, COUNT, "100", "entries in every vocabulary"),
    FLAG(seconds, AMOUNT, "2", "how long to measure"),
    FLAG(profile, SWITCH, NULL, "also list the time and GFLOP/s of each kernel, by path and source line"),
    FLAG(optimizer, OPTIMIZER, NULL, "as for `train`"),
    FLAG(rate, AMOUNT, NULL, "as for `train`"),
    FLAG(clip, AMOUNT, NULL, "as for `train`"),
    FLAG(seed, WHOLE, NULL, "decides the data and the weights"),
    THREADS_FLAG,
    FLAG(json, SWITCH, NULL, "print one JSON object"),
    {0},
};

const Command bench_command = {
    .name = "bench",
    .summary = "measure the speed of training",
    .usage = "",
    .details =
        "Trains on generated data, and prints the positions a second of the median update, from batching\n"
        "to the optimiser's step. It counts output positions, or input positions if the output is no "
        "sequence.",
    .example = "--length 100 --batch 32",
    .flags = flags,
    .run = bench,
    .trains = true,
};
