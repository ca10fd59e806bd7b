// Makes a trainer ready to run: loads its data and its weights, and sets up its batches and its optimiser.
#include "data/load.h"
#include "train/validation.h"
#include "trainer/borrow.h"
#include "trainer/by_weight.h"
#include "trainer/files.h"

#include <math.h>
#include <stdlib.h>

// Data

static bool leave_out_long_examples(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  int32_t count = trainer->data.count, most = settings->max_length;
  if (!most || count == 0 || seq_is_continuous(settings->model)) return true;
  if (!seq_corpus_drop_longer(&trainer->data, most, error)) return false;
  trainer->left_out = count - trainer->data.count;
  if (trainer->data.count == 0)
    return seq_fail(error, SEQ_BAD_DATA, "every example of %s is longer than --max-length %d",
                    seq_file_name(settings->data.path), most);
  seq_trainer_inform(trainer, "Left out %d of %d example%s, as longer than %d", trainer->left_out, count,
                     seq_plural(count), most);
  return true;
}

static bool reads_standard_input(const SeqSource *source, int32_t port_count) {
  for (int32_t port = 0; source->port_paths && port < port_count; port++)
    if (source->port_paths[port] && strcmp(source->port_paths[port], "-") == 0) return true;
  return strcmp(source->path, "-") == 0;
}

static bool load(SeqTrainer *trainer, SeqLoading loading, SeqCorpus *data, SeqError *error) {
  SeqSource *source = &loading.source;
  if (!source->path) return true;
  if (trainer->instance.ranks.others && reads_standard_input(source, trainer->settings.model->port_count))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "every rank reads the data, so it must be a file, not standard input");
  SeqVocabularies *vocabularies = trainer->instance.vocabularies;
  source->cut = vocabularies->cut;
  if (!source->cut.stride) source->cut.stride = source->cut.segment;
  source->keeps_texts =
      loading.share > 0 && seq_validation_decodes(trainer->settings.model, trainer->settings.metric);
  if (!seq_trainer_is_leader(trainer)) source->warn = NULL;
  if (trainer->predates_times && !source->time) source->time = "none";
  loading.is_trusted = trainer->settings.resumes;
  return seq_corpus_load(data, loading, vocabularies, error);
}

static bool load_data(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  SeqVocabularies *vocabularies = trainer->instance.vocabularies;
  vocabularies->cut = seq_cut_choose(settings->cut, vocabularies->cut);
  return seq_cut_check(vocabularies->cut, (SeqCut){0}, settings->model, error) &&
         load(trainer,
              (SeqLoading){.source = settings->data,
                           .purpose = SEQ_FOR_TRAINING,
                           .share = settings->valid.path ? 0 : settings->valid_share,
                           .held = &trainer->valid,
                           .summary = &trainer->summary,
                           .takes_last_numbers = trainer->holds_out_last,
                           .helper = seq_borrowing_help,
                           .helper_context = trainer->borrowing},
              &trainer->data, error) &&
         load(trainer, (SeqLoading){.source = settings->valid, .purpose = SEQ_FOR_EVALUATION},
              &trainer->valid, error) &&
         leave_out_long_examples(trainer, error);
}

// Updates

// Where epochs differ in their updates, this goes by the first.
static int64_t planned_updates(const SeqTrainerSettings *settings, int64_t per_epoch) {
  int64_t total = 0;
  if (__builtin_mul_overflow(settings->epochs, per_epoch, &total)) total = INT64_MAX;
  return settings->updates < total ? settings->updates : total;
}

static bool make_updater(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  const SeqInstance *instance = &trainer->instance;
  int64_t parts = settings->accumulate;
  SeqUpdater *updater = &trainer->updater;
  *updater = (SeqUpdater){.shards = instance->shards,
                          .batcher = {.data = &trainer->data,
                                      .weights = instance->weights,
                                      .ranks = instance->ranks,
                                      .size = parts * settings->batch,
                                      .positions = parts * settings->batch_positions,
                                      .window = settings->window,
                                      .seed = settings->seed},
                          .optimizer = settings->optimizer,
                          .schedule = settings->schedule,
                          .part_count = settings->accumulate};
  if (updater->batcher.window) instance->shards->plan = SEQ_PLAN_TRAIN_WINDOW;
  seq_shards_set_mode(instance->shards, true, (float)settings->label_smoothing);
  if (trainer->data.count > 0 && !seq_batcher_seek(&updater->batcher, (SeqEpochCursor){0}, error))
    return false;
  updater->schedule.total = planned_updates(settings, updater->batcher.updates_in_epoch);
  return seq_apply_weight_settings(settings, updater, error);
}

// The whole

// Each rank has read its own copy of every file, and they are sure to have done so once this returns.
static bool check_ranks_agree(const SeqTrainer *trainer, SeqError *error) {
  const SeqRanks *ranks = &trainer->instance.ranks;
  if (!ranks->others) return true;
  const SeqWeights *weights = trainer->instance.weights;
  double sum = 0;
  for (size_t i = 0; i < weights->length; i++) sum += isfinite(weights->values[i]) ? weights->values[i] : 0;
  double own[] = {trainer->data.fingerprint, trainer->valid.count,
                  (double)seq_updates_done(&trainer->updater), (double)trainer->updater.schedule.total, sum};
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

// A loss of the program's own may not need an output's label at all.
static bool learns_to_choose(const SeqModel *model, int32_t port) {
  for (int32_t term = 0; term < model->loss_count; term++)
    if (model->losses[term].port == port && (model->losses[term].kind == SEQ_LOSS_DEFAULT || model->smooths))
      return true;
  return model->smooths && seq_output_count(model) == 1;
}

// As in a treebank whose tags are all `_`.
static bool check_labels(const SeqTrainer *trainer, int32_t index, SeqError *error) {
  const SeqVocabularies *vocabularies = trainer->instance.vocabularies;
  const SeqPort *port = &vocabularies->model->ports[index];
  if (!seq_port_has_tokens(port) || seq_port_is_text(port) || vocabularies->sizes[index] != 1 ||
      !learns_to_choose(vocabularies->model, index) || trainer->updater.schedule.total == 0)
    return true;
  return seq_fail(error, SEQ_BAD_DATA,
                  "`%s` has only the label `%.*s`, so there is nothing to learn; give it examples of other "
                  "labels, or name the column that has them with `from:`",
                  port->name,
                  SEQ_EXCERPT(seq_vocabulary_spelling(seq_vocabulary_of(vocabularies, index), 0)));
}

bool seq_trainer_prepare(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  SeqInstance *instance = &trainer->instance;
  instance->ranks = settings->ranks;
  trainer->loss = trainer->valid_loss = NAN;
  SeqCheckpoint checkpoint = {0};
  bool ok =
      seq_instance_open(instance, settings->model, settings->resumes ? NULL : settings->from_path, error) &&
      (settings->resumes || !settings->from_vocabularies ||
       seq_instance_copy(instance, settings->from_vocabularies, settings->from_weights, error)) &&
      (settings->resumes ? seq_open_run_checkpoint(trainer, &checkpoint, error)
                         : seq_borrowing_open(trainer->borrowing, error)) &&
      load_data(trainer, error) &&
      seq_instance_initialise(instance, settings->seed, settings->initialiser, error) &&
      (settings->resumes || seq_borrowing_copy(trainer->borrowing, error));
  seq_borrowing_free(trainer->borrowing);
  trainer->borrowing = NULL;
  ok = ok && seq_instance_start(instance, settings->threads, error) && make_updater(trainer, error) &&
       (!settings->resumes || seq_restore_run(trainer, &checkpoint, error));
  seq_checkpoint_close(&checkpoint);
  for (int32_t port = settings->model->input_count; ok && port < settings->model->port_count; port++)
    ok = check_labels(trainer, port, error);
  return ok && check_ranks_agree(trainer, error) &&
         (!seq_trainer_is_leader(trainer) || seq_open_run_files(trainer, error));
}

void seq_trainer_release(SeqTrainer *trainer) {
  seq_trainer_unlock(trainer);
  seq_borrowing_free(trainer->borrowing);
  free(trainer->summary);
  seq_block_release(&trainer->best.weights);
  seq_updater_release(&trainer->updater);
  seq_corpus_release(&trainer->data);
  seq_corpus_release(&trainer->valid);
  seq_instance_release(&trainer->instance);
}
