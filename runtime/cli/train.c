// `train`: runs epochs, validates after each, and saves the weights worth keeping.
#include "cli/command.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "data/weights_file.h"
#include "train/metrics.h"

#include <inttypes.h>
#include <math.h>

// Without validation, a long run still leaves something behind if it is stopped.
static const double seconds_between_saves = 60;

typedef struct {
  const Options *options;
  Instance instance;
  SeqDataset data, valid;
  SeqTrainer trainer;
  Progress progress;
  double loss;       // over the last epoch
  double valid_loss; // of the saved weights
  int64_t saved_update;
  double saved_at;
} Training;

static bool has_vocabulary(const SeqModel *model) {
  for (int32_t port = 0; port < model->port_count; port++)
    if (seq_port_has_tokens(&model->ports[port])) return true;
  return false;
}

static bool is_standard_input(const Value *file) { return file->origin && strcmp(file->text, "-") == 0; }

// `--from` may name the output, as it is read whole before anything is written.
static bool check_request(const Options *options, SeqError *error) {
  bool only_writes = options->updates.origin && options->updates.whole == 0;
  bool needs_data = !only_writes || (!options->from.origin && has_vocabulary(options->model));
  if (needs_data && !require_file(options, &options->data, "data", error)) return false;
  if (!require_file(options, &options->weights, "weights", error)) return false;
  if (is_standard_input(&options->weights))
    return seq_fail(error, SEQ_BAD_REQUEST, "--weights needs a file's name, found `-`");
  if (is_standard_input(&options->data) && is_standard_input(&options->valid))
    return seq_fail(error, SEQ_BAD_REQUEST, "--data and --valid cannot both be standard input");
  return check_output(&options->weights, (const Value *[]){&options->data, &options->valid, NULL}, error);
}

static bool load(Training *training, const Value *file, SeqDataset *data, SeqError *error) {
  return !file->origin || seq_dataset_load(data, data_source(training->options, file), SEQ_FOR_TRAINING,
                                           SEQ_ALL_EXAMPLES, training->instance.vocabularies, error);
}

static bool prepare(Training *training, SeqError *error) {
  const Options *options = training->options;
  Instance *instance = &training->instance;
  if (!instance_open(instance, options, options->from.text, error) ||
      !load(training, &options->data, &training->data, error) ||
      !load(training, &options->valid, &training->valid, error) ||
      !instance_initialise(instance, options, error) || !instance_start(instance, options, error))
    return false;
  training->trainer = (SeqTrainer){.shards = instance->shards,
                                   .data = &training->data,
                                   .optimizer = chosen_optimizer(options),
                                   .batch_size = options->batch.count,
                                   .seed = options->seed.whole};
  return true;
}

// `updates` lifts a limit on epochs that was set further from the user than it was itself.
static int64_t planned_updates(const Options *options, int64_t per_epoch) {
  if (options->updates.origin > options->epochs.origin) return options->updates.whole;
  int64_t total = 0;
  if (__builtin_mul_overflow(options->epochs.whole, per_epoch, &total)) total = INT64_MAX;
  return options->updates.origin && options->updates.whole < total ? options->updates.whole : total;
}

static bool validate(Training *training, double *loss, SeqError *error) {
  SeqTotals totals;
  if (!seq_measure(training->instance.shards, &training->valid, training->options->batch.count, &totals,
                   error))
    return false;
  *loss = seq_loss_mean(totals.loss);
  return isfinite(*loss) ||
         seq_fail(error, SEQ_NOT_FINITE, "the loss on %s is not finite after update %" PRId64,
                  seq_file_name(training->options->valid.text), training->trainer.update_count);
}

static bool save(Training *training, double valid_loss, SeqError *error) {
  const Instance *instance = &training->instance;
  if (!seq_trainer_check_weights(&training->trainer, error) ||
      !seq_weights_save(training->options->weights.text, instance->weights, instance->vocabularies, error))
    return false;
  training->valid_loss = valid_loss;
  training->saved_update = training->trainer.update_count;
  training->saved_at = seconds_now();
  return true;
}

static bool end_epoch(Training *training, bool is_last, SeqError *error) {
  double valid_loss = NAN;
  bool is_kept = is_last || seconds_now() - training->saved_at >= seconds_between_saves;
  if (training->valid.count > 0) {
    if (!validate(training, &valid_loss, error)) return false;
    is_kept = isnan(training->valid_loss) || valid_loss < training->valid_loss;
  }
  if (is_kept && !save(training, valid_loss, error)) return false;
  if (training->trainer.update_count > 0)
    progress_epoch(&training->progress, training->loss, valid_loss, is_kept);
  return true;
}

// Up to the end of the data or of the run.
static bool run_epoch(Training *training, SeqError *error) {
  Progress *progress = &training->progress;
  SeqLoss loss = {0};
  do {
    SeqUpdate update;
    double started = seconds_now();
    if (!seq_trainer_update(&training->trainer, &update, error)) return false;
    progress_add(progress, update, seconds_now() - started);
    loss = (SeqLoss){loss.sum + update.loss.sum, loss.terms + update.loss.terms};
  } while (progress->update_count < progress->update_total &&
           progress->update_count % progress->updates_per_epoch != 0);
  training->loss = seq_loss_mean(loss);
  return true;
}

// Weights that are trained further in their own file are replaced only by better ones.
static bool measure_start(Training *training, SeqError *error) {
  const Options *options = training->options;
  if (training->valid.count == 0 || !is_same_file(&options->weights, &options->from)) return true;
  return validate(training, &training->valid_loss, error);
}

static bool run_epochs(Training *training, SeqError *error) {
  int64_t per_epoch = seq_trainer_updates_per_epoch(&training->trainer);
  int64_t total = planned_updates(training->options, per_epoch);
  training->progress = progress_start(total, per_epoch);
  training->saved_at = seconds_now();
  if (total == 0) return end_epoch(training, true, error);
  if (!measure_start(training, error)) return false;

  int64_t parameters = instance_parameter_count(&training->instance);
  int32_t threads = training->instance.shards->count;
  fprintf(stderr, "%s: %" PRId64 " parameter%s, %d example%s, %" PRId64 " update%s, %d thread%s\n",
          training->options->model->name, parameters, seq_plural(parameters), training->data.count,
          seq_plural(training->data.count), total, seq_plural(total), threads, seq_plural(threads));
  bool ok = true;
  while (ok && training->trainer.update_count < total)
    ok = run_epoch(training, error) && end_epoch(training, training->trainer.update_count == total, error);
  progress_clear(&training->progress);
  return ok;
}

static double epochs_at(const Training *training, int64_t update) {
  return update == 0 ? 0 : (double)update / (double)training->progress.updates_per_epoch;
}

static bool report(const Training *training, SeqError *error) {
  const Options *options = training->options;
  const Progress *progress = &training->progress;
  if (training->saved_update == 0 && progress->update_count > 0) {
    fprintf(stderr, "Left %s as it was, since no epoch beat its validation loss of %#.4g\n",
            options->weights.text, training->valid_loss);
  } else if (training->saved_update < progress->update_count) {
    fprintf(stderr, "Saved the weights of epoch %.0f, the best by validation, to %s\n",
            epochs_at(training, training->saved_update), options->weights.text);
  } else {
    fprintf(stderr, "Saved the weights to %s\n", options->weights.text);
  }
  if (!options->json.origin) return true;
  // clang-format off
  json_t *figures = json_pack("{s:I, s:i, s:i, s:I, s:f, s:o, s:o, s:I, s:f, s:f}",
      "parameters", (json_int_t)instance_parameter_count(&training->instance),
      "examples", training->data.count,
      "threads", training->instance.shards->count,
      "updates", (json_int_t)progress->update_count,
      "epochs", epochs_at(training, progress->update_count),
      "loss", json_finite(training->loss),
      "valid_loss", json_finite(training->valid_loss),
      "saved_update", (json_int_t)training->saved_update,
      "seconds", seconds_now() - progress->started,
      "positions_per_second", progress_speed(progress));
  // clang-format on
  return print_json_line(stdout, figures, error);
}

static bool train(const Options *options, SeqError *error) {
  Training training = {.options = options,
                       .data = {.model = options->model},
                       .valid = {.model = options->model},
                       .loss = NAN,
                       .valid_loss = NAN};
  bool ok = check_request(options, error) && prepare(&training, error) && run_epochs(&training, error) &&
            report(&training, error);
  seq_trainer_release(&training.trainer);
  seq_dataset_release(&training.data);
  seq_dataset_release(&training.valid);
  instance_release(&training.instance);
  return ok;
}

#define AS_FLAG(name, type, fallback, help) FLAG(name, type, NULL, help),

static const Flag flags[] = {
    FLAG(data, FILE, NULL, "the training examples; - is standard input"),
    FLAG(valid, FILE, NULL, "examples to measure the loss on after each epoch"),
    FLAG(weights, FILE, NULL, "where to save the weights"),
    FLAG(from, FILE, NULL, "start from these weights, and keep their vocabularies"),
    FORMAT_FLAGS,
    FLAG(json, SWITCH, NULL, "print a summary as JSON"),
    SEQ_SETTINGS(AS_FLAG){0},
};

const Command train_command = {
    .name = "train",
    .summary = "learn weights from examples",
    .usage = "--data FILE --weights FILE",
    .details = "Trains the model, and saves the weights with the lowest loss on --valid, or else the last.",
    .example = "--data train.tsv --valid valid.tsv --weights model.safetensors",
    .flags = flags,
    .run = train,
};
