// The files of a run: that it may write them, that it alone does, that an earlier run's are kept, and what
// its checkpoint notes beside the updater's own state.
#include "trainer/files.h"

#include "common/outputs.h"
#include "trainer/loss_notes.h"

#include "common/replacement.h"
#include "trainer/borrow.h"
#include "weights/weights_file.h"

#include <libgen.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void seq_trainer_inform(const SeqTrainer *trainer, const char *format, ...) {
  if (!trainer->callbacks.inform || !seq_trainer_is_leader(trainer)) return;
  char line[3 * PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  trainer->callbacks.inform(trainer->callbacks.context, line);
}

void seq_trainer_warn(const SeqTrainer *trainer, const char *format, ...) {
  if (!trainer->callbacks.warn || !seq_trainer_is_leader(trainer)) return;
  SeqError doubt = {.status = SEQ_DOUBTFUL_DATA};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(doubt.message, sizeof doubt.message, format, arguments);
  va_end(arguments);
  trainer->callbacks.warn(trainer->callbacks.context, &doubt);
}

// To be freed. NULL when memory runs out.
static char *checkpoint_path_for(const char *weights_path) {
  char *path = NULL;
  return asprintf(&path, "%s.checkpoint", weights_path) < 0 ? NULL : path;
}

static const char *log_file(const SeqTrainerSettings *settings) {
  return settings->log_stream ? NULL : settings->log_path;
}

// Claiming them

// Neither need exist yet.
static bool is_same_name(const char *one, const char *other) {
  char paths[2][PATH_MAX];
  struct stat folders[2];
  (void)snprintf(paths[0], PATH_MAX, "%s", one);
  (void)snprintf(paths[1], PATH_MAX, "%s", other);
  return strcmp(basename(paths[0]), basename(paths[1])) == 0 && stat(dirname(paths[0]), &folders[0]) == 0 &&
         stat(dirname(paths[1]), &folders[1]) == 0 && folders[0].st_dev == folders[1].st_dev &&
         folders[0].st_ino == folders[1].st_ino;
}

static bool check_not_data(const SeqTrainerSettings *settings, const char *path, SeqError *error) {
  const SeqSource *sources[] = {&settings->data, &settings->valid};
  for (int i = 0; i < 2; i++) {
    const char *const *by_port = sources[i]->port_paths;
    if (!seq_check_not_input(path, by_port ? by_port : &sources[i]->path,
                             by_port ? settings->model->port_count : 1, error))
      return false;
  }
  return true;
}

// The run may start from its own weights, as those are read whole before anything is written.
static bool check_outputs(const SeqTrainerSettings *settings, const char *checkpoint, SeqError *error) {
  const char *weights = settings->weights_path, *log = log_file(settings);
  const char *inputs[] = {settings->from_path, weights};
  if (!check_not_data(settings, weights, error) || !seq_check_output(weights, SEQ_FILE_WEIGHTS, error))
    return false;
  if (checkpoint &&
      !(seq_check_not_input(checkpoint, inputs, 1, error) && check_not_data(settings, checkpoint, error) &&
        seq_check_output(checkpoint, SEQ_FILE_CHECKPOINT, error)))
    return false;
  if (log && (is_same_name(log, weights) || (checkpoint && is_same_name(log, checkpoint))))
    return seq_fail(error, SEQ_BAD_FILE, "will not write the log to %s: the run is saved there", log);
  return !log || (seq_check_not_input(log, inputs, 2, error) && check_not_data(settings, log, error) &&
                  seq_check_output(log, SEQ_FILE_LOG, error));
}

// Weights that are trained further in their own file are replaced only by better ones, and borrowing would
// hide how good they were.
static bool check_borrowing(const SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  if (settings->borrowed_count && !settings->resumes &&
      seq_is_same_file(settings->weights_path, settings->from_path))
    return seq_fail(
        error, SEQ_BAD_REQUEST,
        "--borrow would replace some of the weights in %s; give --weights another file than --from",
        settings->weights_path);
  return seq_borrowing_check_output(trainer->borrowing, settings->weights_path, error) &&
         seq_borrowing_check_output(trainer->borrowing, trainer->files.checkpoint_path, error) &&
         seq_borrowing_check_output(trainer->borrowing, log_file(settings), error);
}

bool seq_trainer_open(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  SeqRunFiles *files = &trainer->files;
  struct stat file;
  bool is_special = stat(settings->weights_path, &file) == 0 && !S_ISREG(file.st_mode);
  seq_ranks_follow_first(&settings->ranks, &is_special, sizeof is_special);
  if (!is_special && !(files->checkpoint_path = checkpoint_path_for(settings->weights_path)))
    return seq_out_of_memory(error);
  if (!(trainer->borrowing = seq_borrowing_new(trainer, error))) return false;
  if (!seq_trainer_is_leader(trainer)) return true;
  if (!is_special && !seq_lock(&files->lock, settings->weights_path, error)) return false;
  return check_borrowing(trainer, error) && check_outputs(settings, files->checkpoint_path, error);
}

void seq_trainer_unlock(SeqTrainer *trainer) {
  seq_log_close(&trainer->log);
  seq_unlock(&trainer->files.lock);
  free(trainer->files.checkpoint_path);
  trainer->log.stream = NULL;
  trainer->files.checkpoint_path = NULL;
}

// An earlier run

static bool is_unfinished(const char *checkpoint_path) {
  SeqCheckpoint other;
  SeqError ignored;
  bool found = seq_checkpoint_open(&other, checkpoint_path, &ignored) &&
               json_is_false(json_object_get(other.notes, "finished"));
  seq_checkpoint_close(&other);
  return found;
}

// To train weights further in their own file is to give the earlier ones up.
static bool keeps_weights(const SeqTrainer *trainer) {
  const SeqTrainerSettings *settings = &trainer->settings;
  return !trainer->files.has_weights && !settings->overwrites && seq_has_content(settings->weights_path) &&
         !seq_is_same_file(settings->weights_path, settings->from_path);
}

// Forgetting to resume must not cost the run that was meant.
static bool keeps_checkpoint(const SeqTrainer *trainer) {
  const SeqTrainerSettings *settings = &trainer->settings;
  const char *path = trainer->files.checkpoint_path;
  return path && !trainer->files.has_checkpoint && !settings->overwrites && seq_has_content(path) &&
         (!seq_is_same_file(settings->weights_path, settings->from_path) || is_unfinished(path));
}

// The file beside a checkpoint may have come from anywhere since. It is the run's own only if the checkpoint
// holds the same values, as its latest or its best.
static bool checkpoint_holds_weights(SeqTrainer *trainer) {
  SeqError ignored;
  SeqVocabularies *vocabularies = seq_vocabularies_new(trainer->settings.model);
  SeqWeights *found =
      vocabularies ? seq_weights_load(trainer->settings.weights_path, vocabularies, &ignored) : NULL;
  SeqWeights own = *trainer->instance.weights;
  float *held[] = {seq_updater_result(&trainer->updater), trainer->best.weights.floats};
  bool holds = false;
  for (int i = 0; found && !holds && i < 2; i++) {
    own.values = held[i];
    holds = own.values && strcmp(seq_weights_digest(&own).text, seq_weights_digest(found).text) == 0;
  }
  seq_weights_free(found);
  seq_vocabularies_free(vocabularies);
  return holds;
}

static bool set_aside(const SeqTrainer *trainer, const char *path, SeqError *error) {
  SeqKept kept = {0};
  if (!seq_set_aside(&kept, path, trainer->files.old_number, error)) return false;
  seq_trainer_inform(trainer, SEQ_KEPT_FORMAT, kept.path, kept.old_name);
  return true;
}

static bool open_log(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  bool is_foreign = false;
  if (!seq_log_open(&trainer->log, settings->log_path, settings->log_stream, &is_foreign, error))
    return false;
  if (is_foreign)
    seq_trainer_warn(trainer,
                     "%s is not the log that this run had, so the run's lines go after what it holds",
                     settings->log_path);
  return true;
}

bool seq_open_run_files(SeqTrainer *trainer, SeqError *error) {
  const SeqTrainerSettings *settings = &trainer->settings;
  trainer->files.has_weights = settings->resumes && checkpoint_holds_weights(trainer);
  const char *log = log_file(settings), *weights = settings->weights_path;
  size_t least_bytes = 1 + ((size_t)seq_instance_parameter_count(&trainer->instance) * sizeof(float));
  const char *checkpoint = keeps_checkpoint(trainer) ? trainer->files.checkpoint_path : NULL;
  bool keeps_log =
      log && !settings->resumes && seq_has_content(log) && (keeps_weights(trainer) || checkpoint);
  trainer->files.old_number =
      seq_free_old_number((const char *[]){weights, checkpoint, keeps_log ? log : NULL}, 3);
  return seq_replacement_try(weights, least_bytes, error) && (!keeps_log || set_aside(trainer, log, error)) &&
         (!settings->log_path || open_log(trainer, error));
}

static bool clear_earlier_checkpoint(SeqTrainer *trainer, SeqError *error) {
  const char *path = trainer->files.checkpoint_path;
  if (!path || trainer->files.has_checkpoint) return true;
  if (keeps_checkpoint(trainer)) return set_aside(trainer, path, error);
  unlink(path);
  return true;
}

// The earlier checkpoint goes first, or else resuming would put that run's weights back.
bool seq_write_run_weights(SeqTrainer *trainer, const SeqWeights *weights, const char *last_logged,
                           SeqError *error) {
  const char *path = trainer->settings.weights_path;
  SeqKept kept = {0};
  bool ok = clear_earlier_checkpoint(trainer, error) &&
            (!keeps_weights(trainer) || seq_keep(&kept, path, trainer->files.old_number, error)) &&
            seq_weights_save_logged(path, weights, trainer->instance.vocabularies, last_logged, error);
  if (seq_settle_kept(&kept, ok)) seq_trainer_inform(trainer, SEQ_KEPT_FORMAT, kept.path, kept.old_name);
  trainer->files.has_weights |= ok;
  return ok;
}

// The checkpoint

#define NOTE_FIELDS "{s:o, s:I, s:I, s:o, s:b}"

bool seq_write_run_checkpoint(SeqTrainer *trainer, bool is_finished, SeqError *error) {
  SeqRunFiles *files = &trainer->files;
  if (!files->checkpoint_path || !seq_trainer_is_leader(trainer)) return true;
  if (!clear_earlier_checkpoint(trainer, error)) return false;
  files->has_checkpoint = true;
  // clang-format off
  json_t *notes = json_pack(NOTE_FIELDS,
      "settings", trainer->caller_notes ? json_incref(trainer->caller_notes) : json_object(),
      "data", (json_int_t)trainer->data.fingerprint,
      "valid", (json_int_t)trainer->valid.fingerprint,
      "log", seq_log_note(&trainer->log),
      "finished", is_finished);
  // clang-format on
  bool ok =
      seq_note_loss(notes, &trainer->recent) &&
              json_object_set_new(notes, "validation_due", json_boolean(trainer->is_validation_due)) == 0 &&
              json_object_set_new(notes, "holds_out_last", json_boolean(trainer->holds_out_last)) == 0 &&
              json_object_set_new(notes, "predates_times", json_boolean(trainer->predates_times)) == 0
          ? seq_checkpoint_save(files->checkpoint_path, &trainer->updater, trainer->instance.vocabularies,
                                &trainer->best, notes, error)
          : seq_out_of_memory(error);
  json_decref(notes);
  return ok;
}

static json_t *read_notes(const char *path, bool (*accept)(json_t *notes), SeqError *error) {
  if (access(path, F_OK) != 0) {
    seq_error_set(error, SEQ_BAD_FILE,
                  "there is no run to resume, as %s does not exist; leave out --resume to start one", path);
    return NULL;
  }
  SeqCheckpoint checkpoint;
  bool ok = seq_checkpoint_open(&checkpoint, path, error);
  json_t *notes = ok ? json_object_get(checkpoint.notes, "settings") : NULL;
  ok = ok && ((notes && accept(notes)) || seq_checkpoint_is_damaged(&checkpoint, error));
  notes = ok ? json_incref(notes) : NULL;
  seq_checkpoint_close(&checkpoint);
  return notes;
}

json_t *seq_trainer_read_notes(const char *weights_path, bool (*accept)(json_t *notes), SeqError *error) {
  char *path = checkpoint_path_for(weights_path);
  if (!path) seq_out_of_memory(error);
  json_t *notes = path ? read_notes(path, accept, error) : NULL;
  free(path);
  return notes;
}

bool seq_open_run_checkpoint(SeqTrainer *trainer, SeqCheckpoint *checkpoint, SeqError *error) {
  if (!trainer->files.checkpoint_path)
    return seq_fail(error, SEQ_BAD_FILE, "cannot resume: %s is not an ordinary file",
                    trainer->settings.weights_path);
  if (!seq_checkpoint_open(checkpoint, trainer->files.checkpoint_path, error)) return false;
  trainer->predates_times = !json_is_false(json_object_get(checkpoint->notes, "predates_times"));
  trainer->holds_out_last = !json_is_false(json_object_get(checkpoint->notes, "holds_out_last"));
  trainer->instance.weights = seq_weights_take(&checkpoint->file, trainer->instance.vocabularies, error);
  return trainer->instance.weights;
}

bool seq_restore_run(SeqTrainer *trainer, SeqCheckpoint *checkpoint, SeqError *error) {
  json_t *settings = NULL, *log = NULL;
  json_int_t data = 0, valid = 0;
  int is_finished = 0;
  if (json_unpack(checkpoint->notes, NOTE_FIELDS, "settings", &settings, "data", &data, "valid", &valid,
                  "log", &log, "finished", &is_finished) != 0 ||
      !seq_recall_loss(checkpoint->notes, &trainer->recent) || !seq_log_recall(&trainer->log, log))
    return seq_checkpoint_is_damaged(checkpoint, error);
  const char *changed = data != trainer->data.fingerprint     ? "data"
                        : valid != trainer->valid.fingerprint ? "valid"
                                                              : NULL;
  if (changed)
    return seq_fail(
        error, SEQ_BAD_DATA,
        "cannot resume: --%s is not what the run in %s had; to train its weights on other data, use --from",
        changed, checkpoint->file.path);
  trainer->files.has_checkpoint = true;
  trainer->is_validation_due = json_is_true(json_object_get(checkpoint->notes, "validation_due"));
  return seq_checkpoint_restore(checkpoint, &trainer->updater, &trainer->best, error);
}
