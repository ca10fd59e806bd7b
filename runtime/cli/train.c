// `train`: checks what is asked, hands it to the trainer, and shows how the run goes and how it went.
#include "cli/train.h"

#include "cli/print.h"
#include "gpu/gpu.h"

#include <inttypes.h>

static bool check_request(const Options *options, bool warns, SeqError *error) {
  bool only_writes = options->updates.origin && options->updates.whole == 0 && !options->resume.origin;
  bool needs_data = !only_writes || (!has_start(options) && learns_from_data(options->model));
  if (needs_data && !require_file(options, &options->data, "data", error)) return false;
  if (!require_file(options, &options->weights, "weights", error)) return false;
  if (strcmp(options->weights.text, "-") == 0)
    return seq_fail(error, SEQ_BAD_REQUEST, "--weights needs a file's name, found `-`");
  return check_settings(options, warns, error);
}

// The trainer's callbacks

static void show_update(void *context, const SeqUpdate *update, double seconds) {
  progress_add(&((Training *)context)->progress, update, seconds);
}

static void show_summary(void *context, double loss, const SeqValidation *validation, bool is_last) {
  progress_list(&((Training *)context)->progress, loss, validation, is_last);
}

static void show_line(void *context, const char *line) {
  progress_clear(&((Training *)context)->progress);
  print_note("%s", line);
}

static void show_doubt(void *context, const SeqError *doubt) {
  progress_clear(&((Training *)context)->progress);
  print_warning(doubt);
}

// Before and after

static void announce(const SeqTrainer *trainer) {
  int64_t total = trainer->updater.schedule.total, done = seq_updates_done(&trainer->updater);
  if (!seq_trainer_is_leader(trainer) || total == 0) return;
  const SeqInstance *instance = &trainer->instance;
  bool is_stream = seq_is_continuous(trainer->settings.model);
  int64_t parameters = seq_instance_parameter_count(instance);
  int64_t count =
      is_stream ? seq_corpus_length(&trainer->data, trainer->data.model->lead) : trainer->data.count;
  int32_t threads = instance->shards->count, ranks = seq_rank_count(&instance->ranks);
  char workers[512], on_ranks[32] = "", resumed[64] = "";
  if (instance->weights->device)
    snprintf(workers, sizeof workers, "on %s", seq_gpu_of(instance->weights)->name);
  else
    snprintf(workers, sizeof workers, "%d thread%s", threads, seq_plural(threads));
  if (instance->ranks.uses_mpi) snprintf(on_ranks, sizeof on_ranks, ", %d rank%s", ranks, seq_plural(ranks));
  if (trainer->settings.resumes) snprintf(resumed, sizeof resumed, ", resumed after update %" PRId64, done);
  print_note("%s: %" PRId64 " parameter%s, %" PRId64 " %s%s, %" PRId64 " update%s, %s%s%s",
             trainer->settings.model->name, parameters, seq_plural(parameters), count,
             is_stream ? "position" : "example", seq_plural(count), total, seq_plural(total), workers,
             on_ranks, resumed);
}

static void show_reading(const SeqTrainer *trainer) {
  if (!seq_trainer_is_leader(trainer) || !trainer->summary || trainer->settings.resumes) return;
  print_note("The first example, as the model sees it:");
  for (SeqText rest = seq_text(trainer->summary), line;
       seq_text_take_until(&rest, '\n', &line) && line.length > 0;)
    print_line(line);
}

// The host's own file is nothing to the user.
static void say_what_was_saved(const SeqTrainer *trainer, bool is_named) {
  const SeqTrainerSettings *settings = &trainer->settings;
  const SeqBatcher *batcher = &trainer->updater.batcher;
  int64_t done = seq_updates_done(&trainer->updater), saved = trainer->saved_update;
  // Validations are then one to an epoch, and the last may be an extra one.
  bool by_epoch = !settings->valid_every;
  if (saved == 0 && done > 0) {
    print_note("Left %s as it was, since no epoch beat its validation loss of %#.4g", settings->weights_path,
               trainer->valid_loss);
  } else if (saved < done) {
    print_note("%s the weights of %s %" PRId64 ", the best by validation%s%s", is_named ? "Saved" : "Kept",
               by_epoch ? "epoch" : "update",
               by_epoch ? batcher->next.epoch - trainer->best.stale_count : saved, is_named ? ", to " : "",
               is_named ? settings->weights_path : "");
  } else if (is_named) {
    print_note("Saved the weights to %s", settings->weights_path);
  }
}

static bool report(Training *training, const Options *options, SeqError *error) {
  SeqTrainer *trainer = &training->trainer;
  if (!seq_trainer_is_leader(trainer)) return true;
  say_what_was_saved(trainer, options->weights.origin == BY_FLAG);
  compare_with_baseline(trainer);
  if (!options->json.origin) return true;
  // clang-format off
  json_t *figures = json_pack("{s:I, s:i, s:i, s:i, s:i, s:I, s:f, s:o, s:o, s:I, s:f, s:f}",
      "parameters", (json_int_t)seq_instance_parameter_count(&trainer->instance),
      "examples", trainer->data.count,
      "left_out", trainer->left_out,
      "threads", trainer->instance.shards->count,
      "ranks", seq_rank_count(&trainer->instance.ranks),
      "updates", (json_int_t)seq_updates_done(&trainer->updater),
      "epochs", seq_batcher_epochs_done(&trainer->updater.batcher),
      "loss", json_finite(trainer->loss),
      "valid_loss", json_finite(trainer->valid_loss),
      "saved_update", (json_int_t)trainer->saved_update,
      "seconds", seconds_now() - training->progress.started,
      "positions_per_second", progress_speed(&training->progress));
  // clang-format on
  return print_json_line(options->host->results, figures, error);
}

static bool run(Training *training, const Options *options, SeqError *error) {
  SeqTrainer *trainer = &training->trainer;
  if (!seq_trainer_open(trainer, error)) return false;
  const char *lock_path = trainer->files.lock.path;
  if (lock_path && !seq_has_content(lock_path)) note_leftover(options->host, lock_path);
  if (!seq_trainer_prepare(trainer, error)) return false;
  trainer->caller_notes = list_settings(options);
  if (!trainer->caller_notes) return seq_out_of_memory(error);
  announce(trainer);
  show_reading(trainer);
  training->progress = progress_start(options->host, &trainer->updater, trainer->settings.epochs,
                                      seq_trainer_is_leader(trainer));
  bool ok = options->host->run_trainer(options->host, training, error);
  progress_clear(&training->progress);
  return ok && report(training, options, error);
}

static bool train(const Options *options, SeqError *error) {
  SeqRanks ranks = {0};
  if (!(options->host->is_within_program || seq_ranks_start(&ranks, error)) ||
      !check_request(options, ranks.rank == 0, error))
    return false;
  Training training = {.trainer = {.settings = chosen_settings(options, ranks),
                                   .callbacks = {.context = &training,
                                                 .updated = show_update,
                                                 .summed_up = show_summary,
                                                 .inform = show_line,
                                                 .warn = show_doubt}}};
  bool ok = run(&training, options, error);
  if (ok) seq_ranks_finish(&ranks);
  note_leftover(options->host, NULL);
  json_decref(training.trainer.caller_notes);
  seq_trainer_release(&training.trainer);
  return ok;
}

#define AS_FLAG(name, type, fallback, help) FLAG(name, type, NULL, help),

static const SeqFlag flags[] = {
    FLAG(data, DATA, NULL, "the training examples; - is standard input. Or PORT=FILE, for each port"),
    FLAG(valid, DATA, NULL, "examples that decide which weights are best, given as --data is"),
    FLAG(weights, FILE, NULL, "where to save the weights"),
    FLAG(overwrite, SWITCH, NULL, "do not keep an earlier run's weights, checkpoint and log as FILE.old"),
    FLAG(from, FILE, NULL, "start from these weights, and keep their vocabularies"),
    FLAG(borrow, LOANS, NULL,
         "start the weights under PATH from another model's, or from word vectors; may be repeated"),
    FLAG(resume, SWITCH, NULL,
         "go on with the run whose checkpoint lies beside --weights, exactly as it would have"),
    FLAG(log, FILE, NULL, "write the loss, the gradient's norm and each validation here, as JSON Lines"),
    FORMAT_FLAGS,
    FLAG(json, SWITCH, NULL, "print a summary as JSON"),
    SEQ_SETTINGS(AS_FLAG){0},
};

const Command train_command = {
    .name = "train",
    .summary = "learn weights from examples",
    .usage = "--data FILE --weights FILE",
    .details = "Trains the model, and saves the weights that do best on --valid, or else the last.\nCtrl-C "
               "saves the run first, and --resume goes on with it.",
    .example = "--data train.tsv --valid valid.tsv --weights model.safetensors",
    .flags = flags,
    .run = train,
    .trains = true,
    .amend = recall_settings,
};
