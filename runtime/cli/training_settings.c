// Checks `train`'s settings against each other and the model, and makes a trainer of them.
#include "cli/print.h"
#include "cli/training.h"
#include "common/suggest.h"

// A flag that can do nothing is a mistake. The program's own setting may be meant for other runs.
static bool needs(const Value *value, const char *flag, bool is_met, const char *what, bool warns,
                  SeqError *error) {
  if (is_met || value->origin <= BY_DEFAULT) return true;
  if (value->origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s %s needs %s", flag, value->text, what);
  if (warns) print_doubt("the program's %s of %s has no effect without %s", flag, value->text, what);
  return true;
}

static bool check_metric(const Options *options, SeqError *error) {
  const SeqModel *model = options->model;
  const SeqPort *output = &model->ports[seq_output_port(model)];
  SeqMetric metric = (SeqMetric)options->valid_metric.choice;
  const char *lack = metric == SEQ_METRIC_LOSS       ? NULL
                     : !seq_port_has_tokens(output)  ? "an output of text or labels"
                     : metric == SEQ_METRIC_ACCURACY ? NULL
                     : !seq_has_input(model) || seq_is_continuous(model)
                         ? "examples that each have an input to decode"
                     : metric != SEQ_METRIC_EXACT && !seq_port_is_text(output) ? "an output of text"
                                                                               : NULL;
  return !lack ||
         seq_fail(error, SEQ_BAD_REQUEST, "--valid-metric %s needs %s", options->valid_metric.text, lack);
}

double chosen_share(const Options *options) {
  return options->valid.origin ? 0 : options->valid_share.amount;
}

bool validation_decodes(const Options *options) {
  return options->valid_metric.choice != SEQ_METRIC_LOSS &&
         options->valid_metric.choice != SEQ_METRIC_ACCURACY;
}

bool check_settings(const Options *options, bool warns, SeqError *error) {
  const SeqModel *model = options->model;
  int32_t optimizer = options->optimizer.choice, schedule = options->schedule.choice;
  // A run that is resumed without its --valid is told so by the checkpoint.
  bool validates = options->valid.origin || chosen_share(options) > 0 || options->resume.origin,
       is_stream = seq_is_continuous(model);
  bool steps = schedule == SEQ_SCHEDULE_STEP, decays = steps || schedule == SEQ_SCHEDULE_PLATEAU;
  const struct {
    const Value *value;
    const char *flag;
    bool is_met;
    const char *what;
  } rules[] = {
      {&options->momentum, "momentum",
       optimizer == SEQ_OPTIMIZER_SGD || optimizer == SEQ_OPTIMIZER_RMSPROP || !options->momentum.amount,
       "--optimizer sgd or rmsprop"},
      {&options->beta1, "beta1", optimizer == SEQ_OPTIMIZER_ADAM || optimizer == SEQ_OPTIMIZER_ADAMW,
       "--optimizer adam or adamw"},
      {&options->beta2, "beta2", optimizer != SEQ_OPTIMIZER_SGD, "an --optimizer other than sgd"},
      {&options->epsilon, "epsilon", optimizer != SEQ_OPTIMIZER_SGD, "an --optimizer other than sgd"},
      {&options->min_rate, "min-rate", schedule != SEQ_SCHEDULE_CONSTANT || !options->min_rate.amount,
       "a --schedule that lowers the rate"},
      {&options->min_rate, "min-rate", options->min_rate.amount <= options->rate.amount,
       "a --rate of at least as much"},
      {&options->schedule, "schedule", validates || schedule != SEQ_SCHEDULE_PLATEAU, "--valid"},
      {&options->decay, "decay", decays, "--schedule step or plateau"},
      {&options->decay_every, "decay-every", decays, "--schedule step or plateau"},
      {&options->decay_after, "decay-after", steps, "--schedule step"},
      {&options->valid_share, "valid-share",
       !options->valid.origin || options->valid_share.origin != BY_FLAG || !options->valid_share.amount,
       "no --valid, which it takes the place of"},
      {&options->patience, "patience", validates, "--valid"},
      {&options->valid_every, "valid-every", validates, "--valid"},
      {&options->valid_metric, "valid-metric", validates || options->valid_metric.choice == SEQ_METRIC_LOSS,
       "--valid"},
      {&options->valid_beam, "valid-beam", validation_decodes(options) || options->valid_beam.count == 1,
       "--valid-metric bleu, chrf or exact"},
      {&options->log_every, "log-every",
       options->log.origin || options->resume.origin || options->log_every.origin != BY_FLAG, "--log"},
      {&options->init, "init",
       !options->from.origin || options->resume.origin || options->init.origin != BY_FLAG,
       "new weights, not --from"},
      {&options->batch, "batch", options->batch.origin != BY_FLAG || options->batch_tokens.origin != BY_FLAG,
       "batches by examples, not --batch-tokens"},
      {&options->label_smoothing, "label-smoothing", model->smooths || !options->label_smoothing.amount,
       "a loss that holds a cross-entropy with the output"},
      {&options->max_length, "max-length", !is_stream, "separate examples, not a stream"},
      {&options->batch_tokens, "batch-tokens", !is_stream,
       "separate examples; a stream's batch is --batch times --window"},
  };
  for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
    if (!needs(rules[i].value, rules[i].flag, rules[i].is_met, rules[i].what, warns, error)) return false;
  return check_metric(options, error) && check_window(options, error);
}

static bool reject_path(const SeqModel *model, SeqText path, SeqError *error) {
  char wanted[256];
  (void)snprintf(wanted, sizeof wanted, "%.*s", SEQ_EXCERPT(path));
  Suggestion nearest = {.wanted = wanted};
  for (int32_t i = 0; i < model->weight_count; i++) suggestion_offer(&nearest, model->weights[i].path);
  for (int32_t i = 0; i < model->named_count; i++) suggestion_offer(&nearest, model->named[i].path);
  if (nearest.best && !seq_text_equal(seq_text(nearest.best), path))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "there is no weight to freeze at or under `%.*s`; did you mean `%s`?", SEQ_EXCERPT(path),
                    nearest.best);
  return seq_fail(error, SEQ_BAD_REQUEST,
                  "there is no weight to freeze at or under `%.*s`; `inspect --list` shows the paths",
                  SEQ_EXCERPT(path));
}

static bool freeze(const Options *options, SeqShards *shards, bool trains, SeqError *error) {
  for (int32_t i = 0; i < options->freeze.count; i++)
    for (SeqText rest = seq_text(options->freeze.each[i]), path; seq_text_take_until(&rest, ',', &path);) {
      path = seq_text_trim(path);
      if (!seq_shards_freeze(shards, path))
        return shards->frozen ? reject_path(options->model, path, error) : seq_out_of_memory(error);
    }
  return !trains || !shards->frozen || memchr(shards->frozen, false, (size_t)options->model->weight_count) ||
         seq_fail(error, SEQ_BAD_REQUEST,
                  "every weight is frozen, so training would change nothing; freeze fewer paths");
}

// `updates` lifts a limit on epochs that was set further from the user than it was itself.
static Limits chosen_limits(const Options *options) {
  return (Limits){options->updates.origin > options->epochs.origin ? INT64_MAX : options->epochs.whole,
                  options->updates.origin ? options->updates.whole : INT64_MAX};
}

// Where epochs differ in their updates, this goes by the first.
static int64_t planned_updates(Limits limits, int64_t per_epoch) {
  int64_t total = 0;
  if (__builtin_mul_overflow(limits.epochs, per_epoch, &total)) total = INT64_MAX;
  return limits.updates < total ? limits.updates : total;
}

bool make_trainer(Training *training, SeqError *error) {
  const Options *options = training->options;
  const Instance *instance = &training->instance;
  int64_t parts = options->accumulate.count;
  // As with epochs, the nearer of two settings that say the same thing wins.
  bool by_tokens =
      options->batch_tokens.origin >= options->batch.origin && !seq_is_continuous(options->model);
  SeqTrainer *trainer = &training->trainer;
  *trainer = (SeqTrainer){.shards = instance->shards,
                          .batcher = {.data = &training->data,
                                      .weights = instance->weights,
                                      .ranks = instance->ranks,
                                      .size = parts * options->batch.count,
                                      .positions = by_tokens ? parts * options->batch_tokens.count : 0,
                                      .window = chosen_window(options),
                                      .seed = options->seed.whole},
                          .optimizer = chosen_optimizer(options),
                          .schedule = {.kind = (SeqScheduleKind)options->schedule.choice,
                                       .rate = options->rate.amount,
                                       .min_rate = options->min_rate.amount,
                                       .decay = options->decay.amount,
                                       .warmup = options->warmup.whole,
                                       .every = options->decay_every.count,
                                       .after = options->decay_after.origin ? options->decay_after.whole
                                                                            : options->decay_every.count},
                          .part_count = options->accumulate.count};
  training->limits = chosen_limits(options);
  if (trainer->batcher.window) instance->shards->plan = SEQ_PLAN_TRAIN_WINDOW;
  seq_shards_set_mode(instance->shards, true, (float)options->label_smoothing.amount);
  if (training->data.count > 0 && !seq_batcher_seek(&trainer->batcher, (SeqBookmark){0}, error)) return false;
  trainer->schedule.total = planned_updates(training->limits, trainer->batcher.updates_in_epoch);
  return freeze(options, instance->shards, trainer->schedule.total > 0, error);
}
