// `train`: checks what is asked, loads the data and the weights, and reports how the run went.
#include "cli/print.h"
#include "cli/training.h"
#include "weights/weights_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool check_request(const Options *options, bool warns, SeqError *error) {
  bool only_writes = options->updates.origin && options->updates.whole == 0 && !options->resume.origin;
  bool needs_data = !only_writes || (!options->from.origin && learns_from_data(options->model));
  if (needs_data && !require_file(options, &options->data, "data", error)) return false;
  if (!require_file(options, &options->weights, "weights", error)) return false;
  if (strcmp(options->weights.text, "-") == 0)
    return seq_fail(error, SEQ_BAD_REQUEST, "--weights needs a file's name, found `-`");
  return check_settings(options, warns, error);
}

static bool leave_out_long_examples(Training *training, SeqError *error) {
  const Options *options = training->options;
  int32_t count = training->data.count, most = options->max_length.count;
  if (!most || count == 0 || seq_is_continuous(options->model)) return true;
  if (!seq_corpus_drop_longer(&training->data, most, error)) return false;
  training->left_out = count - training->data.count;
  if (training->data.count == 0)
    return seq_fail(error, SEQ_BAD_DATA, "every example of %s is longer than --max-length %d",
                    seq_file_name(options->data.text), most);
  if (is_leader(training))
    fprintf(stderr, "Left out %d of %d example%s, as longer than %d\n", training->left_out, count,
            seq_plural(count), most);
  return true;
}

static bool load(Training *training, const Value *file, SeqLoading loading, SeqCorpus *data,
                 SeqError *error) {
  for (int32_t i = 0; training->instance.ranks.others && i < file->count; i++)
    if (file->each[i] && strcmp(file->each[i], "-") == 0)
      return seq_fail(error, SEQ_BAD_REQUEST,
                      "every rank reads the data, so it must be a file, not standard input");
  SeqVocabularies *vocabularies = training->instance.vocabularies;
  loading.source = data_source(training->options, file, vocabularies->cut);
  loading.source.keeps_texts = loading.share > 0 && validation_decodes(training->options);
  if (!is_leader(training)) loading.source.warn = NULL;
  loading.is_trusted = training->options->resume.origin;
  if (training->predates_times && !loading.source.time) loading.source.time = "none";
  return !file->origin || seq_corpus_load(data, loading, vocabularies, error);
}

static bool load_data(Training *training, SeqError *error) {
  const Options *options = training->options;
  SeqVocabularies *vocabularies = training->instance.vocabularies;
  vocabularies->cut = training_cut(options, vocabularies);
  return seq_cut_check(vocabularies->cut, (SeqCut){0}, options->model, error) &&
         load(training, &options->data,
              (SeqLoading){.purpose = SEQ_FOR_TRAINING,
                           .share = chosen_share(options),
                           .held = &training->valid,
                           .summary = &training->summary,
                           .takes_last_numbers = training->holds_out_last},
              &training->data, error) &&
         load(training, &options->valid, (SeqLoading){.purpose = SEQ_FOR_EVALUATION}, &training->valid,
              error) &&
         leave_out_long_examples(training, error);
}

// Each rank has read its own copy of every file, and they are sure to have done so once this returns.
static bool check_ranks_agree(const Training *training, SeqError *error) {
  const SeqRanks *ranks = &training->instance.ranks;
  if (!ranks->others) return true;
  const SeqWeights *weights = training->instance.weights;
  double sum = 0;
  for (size_t i = 0; i < weights->length; i++) sum += isfinite(weights->values[i]) ? weights->values[i] : 0;
  double own[] = {training->data.fingerprint, training->valid.count,
                  (double)seq_updates_done(&training->trainer), (double)training->trainer.schedule.total,
                  sum};
  double first[sizeof own / sizeof *own];
  memcpy(first, own, sizeof own);
  seq_ranks_follow_first(ranks, first, sizeof first);
  for (size_t i = 0; i < sizeof own / sizeof *own; i++)
    if (own[i] != first[i])
      return seq_fail(
          error, SEQ_BAD_DATA,
          "rank %d has other data, weights or settings than rank 0; give every machine the same files",
          ranks->rank);
  return true;
}

// As in a treebank whose tags are all `_`. A loss of the program's own may not need the label at all.
static bool check_labels(const Training *training, SeqError *error) {
  const SeqVocabularies *vocabularies = training->instance.vocabularies;
  int32_t index = seq_output_port(vocabularies->model);
  const SeqPort *port = &vocabularies->model->ports[index];
  if (!seq_port_has_tokens(port) || seq_port_is_text(port) || vocabularies->sizes[index] != 1 ||
      !vocabularies->model->smooths || training->trainer.schedule.total == 0)
    return true;
  return seq_fail(error, SEQ_BAD_DATA,
                  "`%s` has only the label `%.*s`, so there is nothing to learn; give it examples of other "
                  "labels, or name the column that has them with `from:`",
                  port->name,
                  SEQ_EXCERPT(seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, index), 0)));
}

static bool prepare(Training *training, SeqError *error) {
  const Options *options = training->options;
  Instance *instance = &training->instance;
  bool resumes = options->resume.origin;
  SeqCheckpoint checkpoint = {0};
  bool ok = instance_open(instance, options, resumes ? NULL : options->from.text, error);
  if (ok && resumes) {
    ok =
        (training->files.checkpoint_path ||
         seq_fail(error, SEQ_BAD_FILE, "cannot resume: %s is not an ordinary file", options->weights.text)) &&
        seq_checkpoint_open(&checkpoint, training->files.checkpoint_path, error);
    instance->weights = ok ? seq_weights_take(&checkpoint.file, instance->vocabularies, error) : NULL;
    ok = instance->weights;
    training->predates_times = !json_is_false(json_object_get(checkpoint.notes, "predates_times"));
    training->holds_out_last = !json_is_false(json_object_get(checkpoint.notes, "holds_out_last"));
  }
  ok = ok && load_data(training, error) && instance_initialise(instance, options, error) &&
       instance_start(instance, options, error) && make_trainer(training, error) &&
       (!resumes || recall_run(training, &checkpoint, error));
  seq_checkpoint_close(&checkpoint);
  return ok && check_labels(training, error) && check_ranks_agree(training, error) &&
         (!is_leader(training) || open_files(training, error));
}

static void announce(const Training *training) {
  int64_t total = training->trainer.schedule.total, done = seq_updates_done(&training->trainer);
  if (!is_leader(training) || total == 0) return;
  const Instance *instance = &training->instance;
  bool is_stream = seq_is_continuous(training->options->model);
  int64_t parameters = instance_parameter_count(instance);
  int64_t count = is_stream ? seq_corpus_length(&training->data, 0) : training->data.count;
  int32_t threads = instance->shards->count, ranks = seq_rank_count(&instance->ranks);
  fprintf(stderr, "%s: %" PRId64 " parameter%s, %" PRId64 " %s%s, %" PRId64 " update%s, %d thread%s",
          training->options->model->name, parameters, seq_plural(parameters), count,
          is_stream ? "position" : "example", seq_plural(count), total, seq_plural(total), threads,
          seq_plural(threads));
  if (instance->ranks.uses_mpi) fprintf(stderr, ", %d rank%s", ranks, seq_plural(ranks));
  if (training->options->resume.origin) fprintf(stderr, ", resumed after update %" PRId64, done);
  fputc('\n', stderr);
}

static void show_reading(const Training *training) {
  if (!is_leader(training) || !training->summary || training->options->resume.origin) return;
  fputs("The first example, as the model sees it:\n", stderr);
  for (SeqText rest = seq_text(training->summary), line;
       seq_text_take_until(&rest, '\n', &line) && line.length > 0;)
    print_line(line);
}

static void say_what_was_saved(const Training *training) {
  const Options *options = training->options;
  const SeqBatcher *batcher = &training->trainer.batcher;
  int64_t done = seq_updates_done(&training->trainer), saved = training->saved_update;
  // Validations are then one to an epoch, and the last may be an extra one.
  bool by_epoch = !options->valid_every.origin;
  if (saved == 0 && done > 0) {
    fprintf(stderr, "Left %s as it was, since no epoch beat its validation loss of %#.4g\n",
            options->weights.text, training->valid_loss);
  } else if (saved < done) {
    fprintf(stderr, "Saved the weights of %s %" PRId64 ", the best by validation, to %s\n",
            by_epoch ? "epoch" : "update",
            by_epoch ? batcher->next.epoch - training->best.stale_count : saved, options->weights.text);
  } else {
    fprintf(stderr, "Saved the weights to %s\n", options->weights.text);
  }
}

static bool report(Training *training, SeqError *error) {
  if (!is_leader(training)) return true;
  say_what_was_saved(training);
  compare_with_baseline(training);
  if (!training->options->json.origin) return true;
  // clang-format off
  json_t *figures = json_pack("{s:I, s:i, s:i, s:i, s:i, s:I, s:f, s:o, s:o, s:I, s:f, s:f}",
      "parameters", (json_int_t)instance_parameter_count(&training->instance),
      "examples", training->data.count,
      "left_out", training->left_out,
      "threads", training->instance.shards->count,
      "ranks", seq_rank_count(&training->instance.ranks),
      "updates", (json_int_t)seq_updates_done(&training->trainer),
      "epochs", seq_batcher_epochs_done(&training->trainer.batcher),
      "loss", json_finite(training->loss),
      "valid_loss", json_finite(training->valid_loss),
      "saved_update", (json_int_t)training->saved_update,
      "seconds", seconds_now() - training->progress.started,
      "positions_per_second", progress_speed(&training->progress));
  // clang-format on
  return print_json_line(stdout, figures, error);
}

static bool train(const Options *options, SeqError *error) {
  Training training = {.options = options, .loss = NAN, .valid_loss = NAN};
  bool ok = seq_ranks_start(&training.instance.ranks, error) &&
            check_request(options, is_leader(&training), error) && claim_files(&training, error) &&
            prepare(&training, error);
  if (ok) announce(&training);
  if (ok) show_reading(&training);
  ok = ok && run_training(&training, error) && report(&training, error);
  if (ok) seq_ranks_finish(&training.instance.ranks);
  release_files(&training);
  free(training.summary);
  seq_block_release(&training.best.weights);
  seq_trainer_release(&training.trainer);
  seq_corpus_release(&training.data);
  seq_corpus_release(&training.valid);
  instance_release(&training.instance);
  return ok;
}

#define AS_FLAG(name, type, fallback, help) FLAG(name, type, NULL, help),

static const SeqFlag flags[] = {
    FLAG(data, DATA, NULL, "the training examples; - is standard input. Or PORT=FILE, for each port"),
    FLAG(valid, DATA, NULL, "examples that decide which weights are best, given as --data is"),
    FLAG(weights, FILE, NULL, "where to save the weights"),
    FLAG(overwrite, SWITCH, NULL, "do not keep an earlier run's weights, checkpoint and log as FILE.old"),
    FLAG(from, FILE, NULL, "start from these weights, and keep their vocabularies"),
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
