// `train`'s settings: checks them against each other and the model, turns them into the trainer's, and keeps
// them in a checkpoint for --resume.
#include "cli/print.h"
#include "cli/train.h"
#include "train/validation.h"

// The host's, unless they are still new, and then the seed may as well decide.
static const SeqWeights *held_weights(const Options *options) {
  const Host *host = options->host;
  return host->held && !host->are_held_new && !options->from.origin ? host->held->weights : NULL;
}

// Checking

// A flag that can do nothing is a mistake. The program's own setting may be meant for other runs.
static bool needs(const OptionValue *value, const char *flag, bool is_met, const char *what, bool warns,
                  SeqError *error) {
  if (is_met || value->origin <= BY_DEFAULT) return true;
  if (value->origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s %s needs %s", flag, value->text, what);
  if (warns) print_doubt("the program's %s of %s has no effect without %s", flag, value->text, what);
  return true;
}

static bool check_metric(const Options *options, SeqError *error) {
  const char *lack = seq_metric_lack(options->model, (SeqMetric)options->valid_metric.choice);
  return !lack ||
         seq_fail(error, SEQ_BAD_REQUEST, "--valid-metric %s needs %s", options->valid_metric.text, lack);
}

bool check_settings(const Options *options, bool warns, SeqError *error) {
  const SeqModel *model = options->model;
  const SeqPort *lead = &model->ports[model->lead];
  int32_t optimizer = options->optimizer.choice, schedule = options->schedule.choice;
  // A run that is resumed without its --valid is told so by the checkpoint.
  bool validates = options->valid.origin || options->valid_share.amount > 0 || options->resume.origin,
       is_stream = seq_is_continuous(model);
  bool steps = schedule == SEQ_SCHEDULE_STEP, decays = steps || schedule == SEQ_SCHEDULE_PLATEAU;
  const struct {
    const OptionValue *value;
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
      {&options->no_decay, "no-decay", chosen_optimizer(options).weight_decay > 0,
       "a --weight-decay above 0"},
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
      {&options->valid_beam, "valid-beam",
       seq_validation_decodes(model, (SeqMetric)options->valid_metric.choice) ||
           options->valid_beam.count == 1,
       "a --valid-metric that decodes, such as bleu, exact, f1 or token_error_rate"},
      {&options->valid_beam, "valid-beam",
       (seq_port_has_tokens(lead) && lead->form != SEQ_FORM_CRF) || options->valid_beam.count == 1,
       "an output that a beam searches for, which neither `crf` nor numbers are"},
      {&options->log_every, "log-every",
       options->log.origin || options->resume.origin || options->log_every.origin != BY_FLAG, "--log"},
      {&options->init, "init",
       !options->from.origin || options->resume.origin || options->init.origin != BY_FLAG,
       "new weights, not --from"},
      {&options->init, "init",
       !held_weights(options) || options->resume.origin || options->init.origin != BY_FLAG,
       "new weights, and this model's have been trained, loaded or assigned"},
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

// For the trainer

SeqTrainerSettings chosen_settings(const Options *options, SeqRanks ranks) {
  bool logs_to_output = options->log.origin && strcmp(options->log.text, "-") == 0;
  // Of two settings that say the same thing, the one that was set nearer to the user wins.
  bool by_tokens =
      options->batch_tokens.origin >= options->batch.origin && !seq_is_continuous(options->model);
  bool lifts_epochs = options->updates.origin > options->epochs.origin;
  return (SeqTrainerSettings){
      .model = options->model,
      .ranks = ranks,
      .data = data_source(options, &options->data, (SeqCut){0}),
      .valid = data_source(options, &options->valid, (SeqCut){0}),
      .cut = chosen_cut(options),
      .valid_share = options->valid_share.amount,
      .max_length = options->max_length.count,
      .weights_path = options->weights.text,
      .from_path = options->from.text,
      .from_vocabularies =
          options->host->held && !options->from.origin ? options->host->held->vocabularies : NULL,
      .from_weights = held_weights(options),
      .log_path = logs_to_output ? "standard output" : options->log.text,
      .log_stream = logs_to_output ? options->host->results : NULL,
      .borrowed = options->borrow.each,
      .borrowed_count = options->borrow.count,
      .resumes = options->resume.origin,
      .overwrites = options->overwrite.origin,
      .seed = options->seed.whole,
      .initialiser = options->init.initialiser,
      .threads = options->threads.count,
      .batch = options->batch.count,
      .accumulate = options->accumulate.count,
      .batch_positions = by_tokens ? options->batch_tokens.count : 0,
      .window = chosen_window(options),
      .optimizer = chosen_optimizer(options),
      .schedule = {.kind = (SeqScheduleKind)options->schedule.choice,
                   .rate = options->rate.amount,
                   .min_rate = options->min_rate.amount,
                   .decay = options->decay.amount,
                   .warmup = options->warmup.whole,
                   .every = options->decay_every.count,
                   .after =
                       options->decay_after.origin ? options->decay_after.whole : options->decay_every.count},
      .label_smoothing = options->label_smoothing.amount,
      .frozen = {options->freeze.each, options->freeze.count},
      .undecayed = {options->no_decay.each, options->no_decay.count},
      .rate_scales = {options->rate_scale.each, options->rate_scale.count},
      .epochs = lifts_epochs ? INT64_MAX : options->epochs.whole,
      .updates = options->updates.origin ? options->updates.whole : INT64_MAX,
      .metric = (SeqMetric)options->valid_metric.choice,
      .valid_beam = options->valid_beam.count,
      .valid_every = options->valid_every.count,
      .patience = options->patience.count,
      .log_every = options->log_every.count,
      .save_every = options->save_every.count,
  };
}

// Resuming

static json_t *spell_setting(const OptionValue *value) {
  json_t *text = json_string(value->each ? value->each[0] : value->text);
  for (int32_t i = 1; text && value->each && i < value->count; i++) {
    json_t *longer = json_sprintf("%s,%s", json_string_value(text), value->each[i]);
    json_decref(text);
    text = longer;
  }
  return text;
}

// Each with its origin, which decides between `epochs` and `updates`.
json_t *list_settings(const Options *options) {
  json_t *settings = json_object();
  for (const SeqFlag *flag = setting_flags; flag->name; flag++) {
    const OptionValue *value = options_value(options, flag);
    if (!value->origin || json_object_set_new(settings, flag->name,
                                              json_pack("[oi]", spell_setting(value), value->origin)) == 0)
      continue;
    json_decref(settings);
    return NULL;
  }
  return settings;
}

// Those that say when to stop and what to write may change, since they change no update.
static bool is_overridden(const Options *options, const OptionValue *value) {
  if (value == &options->epochs || value == &options->updates)
    return options->epochs.origin == BY_FLAG || options->updates.origin == BY_FLAG;
  return value->origin == BY_FLAG && (value == &options->threads || value == &options->patience ||
                                      value == &options->log_every || value == &options->save_every);
}

static bool means_the_same(const SeqFlag *flag, const OptionValue *given, const char *spelling,
                           const OptionValue *recalled) {
  if (value_type(flag) == VALUE_PATHS || value_type(flag) == VALUE_SCALES ||
      value_type(flag) == VALUE_INITIALISER)
    return recalled->origin && strcmp(spelling, recalled->text) == 0;
  return recalled->origin && given->count == recalled->count && given->whole == recalled->whole &&
         given->amount == recalled->amount && given->choice == recalled->choice;
}

static bool are_settings(json_t *settings) {
  for (const SeqFlag *flag = setting_flags; flag->name; flag++) {
    json_t *stored = json_object_get(settings, flag->name);
    const char *text = NULL;
    int origin = UNSET;
    if (stored &&
        (json_unpack(stored, "[si]", &text, &origin) != 0 || origin < BY_DEFAULT || origin > BY_FLAG))
      return false;
  }
  return json_is_object(settings);
}

static bool recall_setting(Options *options, const SeqFlag *flag, SeqError *error) {
  const OptionValue *value = options_value(options, flag);
  json_t *stored = json_object_get(options->recalled, flag->name);
  const char *text = flag->fallback; // for a setting that is newer than the checkpoint
  int origin = BY_DEFAULT;
  if (stored) (void)json_unpack(stored, "[si]", &text, &origin);
  OptionValue given = *value;
  json_t *spelling = value->origin == BY_FLAG ? spell_setting(value) : NULL;
  bool ok = options_replace(options, flag, text, (ValueOrigin)origin, error);
  if (ok && spelling && !means_the_same(flag, &given, json_string_value(spelling), value))
    ok = seq_fail(error, SEQ_BAD_REQUEST,
                  "cannot resume with %s %s, as the run has %s; leave that flag out, or start a new run from "
                  "its weights with --from in place of --resume",
                  seq_spell_flag(flag).text, json_string_value(spelling), text ? text : "none");
  json_decref(spelling);
  return ok;
}

bool recall_settings(Options *options, SeqError *error) {
  if (!options->weights.origin && options->host->run_path)
    options->weights = (OptionValue){.origin = BY_DEFAULT, .text = options->host->run_path};
  if (!options->resume.origin || !options->weights.origin) return true;
  options->recalled = seq_trainer_read_notes(options->weights.text, are_settings, error);
  bool ok = options->recalled;
  Options given = *options;
  for (const SeqFlag *flag = setting_flags; ok && flag->name; flag++)
    ok = is_overridden(&given, options_value(&given, flag)) || recall_setting(options, flag, error);
  return ok;
}
