// The files of a run: that it may write them, that it alone does, and that an earlier run's are kept.
#include "cli/leftover.h"
#include "cli/training.h"
#include "common/replacement.h"
#include "weights/weights_file.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *checkpoint_path_for(const char *weights_path) {
  char *path = NULL;
  return asprintf(&path, "%s.checkpoint", weights_path) < 0 ? NULL : path;
}

static const char *log_file(const Options *options) {
  return options->log.origin && strcmp(options->log.text, "-") != 0 ? options->log.text : NULL;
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

// `--from` may name the weights, as it is read whole before anything is written.
static bool check_outputs(const Options *options, const char *checkpoint, SeqError *error) {
  const char *weights = options->weights.text, *log = log_file(options);
  const Value *inputs[] = {&options->weights, &options->from, &options->data, &options->valid, NULL};
  if (!check_output(weights, SEQ_FILE_WEIGHTS, inputs + 2, error) ||
      (checkpoint && !check_output(checkpoint, SEQ_FILE_CHECKPOINT, inputs + 1, error)))
    return false;
  if (log && (is_same_name(log, weights) || (checkpoint && is_same_name(log, checkpoint))))
    return seq_fail(error, SEQ_BAD_FILE, "will not write the log to %s: the run is saved there", log);
  return !log || check_output(log, SEQ_FILE_LOG, inputs, error);
}

bool claim_files(Training *training, SeqError *error) {
  const Options *options = training->options;
  RunFiles *files = &training->files;
  struct stat file;
  bool is_special = stat(options->weights.text, &file) == 0 && !S_ISREG(file.st_mode);
  seq_ranks_follow_first(&training->instance.ranks, &is_special, sizeof is_special);
  if (!is_special && !(files->checkpoint_path = checkpoint_path_for(options->weights.text)))
    return seq_out_of_memory(error);
  if (!is_leader(training)) return true;
  if (!is_special && !seq_lock(&files->lock, options->weights.text, error)) return false;
  if (!is_special && !seq_has_content(files->lock.path)) remove_when_stopped(files->lock.path);
  return check_outputs(options, files->checkpoint_path, error);
}

void release_files(Training *training) {
  remove_when_stopped(NULL);
  log_close(&training->log);
  seq_unlock(&training->files.lock);
  free(training->files.checkpoint_path);
  training->log.stream = NULL;
  training->files.checkpoint_path = NULL;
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
static bool keeps_weights(const Training *training) {
  const Options *options = training->options;
  return !training->files.has_weights && !options->overwrite.origin &&
         seq_has_content(options->weights.text) && !is_same_file(options->weights.text, &options->from);
}

// Forgetting --resume must not cost the run that it was meant for.
static bool keeps_checkpoint(const Training *training) {
  const Options *options = training->options;
  const char *path = training->files.checkpoint_path;
  return path && !training->files.has_checkpoint && !options->overwrite.origin && seq_has_content(path) &&
         (!is_same_file(options->weights.text, &options->from) || is_unfinished(path));
}

// The file beside a checkpoint may have come from anywhere since. It is the run's own only if the checkpoint
// holds the same values, as its latest or its best.
static bool checkpoint_holds_weights(Training *training) {
  SeqError ignored;
  SeqVocabularies *vocabularies = seq_vocabularies_new(training->options->model);
  SeqWeights *found =
      vocabularies ? seq_weights_load(training->options->weights.text, vocabularies, &ignored) : NULL;
  SeqWeights own = *training->instance.weights;
  float *held[] = {seq_trainer_result(&training->trainer), training->best.weights.floats};
  bool holds = false;
  for (int i = 0; found && !holds && i < 2; i++) {
    own.values = held[i];
    holds = own.values && strcmp(seq_weights_digest(&own).text, seq_weights_digest(found).text) == 0;
  }
  seq_weights_free(found);
  seq_vocabularies_free(vocabularies);
  return holds;
}

bool open_files(Training *training, SeqError *error) {
  const Options *options = training->options;
  training->files.has_weights = options->resume.origin && checkpoint_holds_weights(training);
  const char *log = log_file(options), *weights = options->weights.text;
  size_t least_bytes = 1 + ((size_t)instance_parameter_count(&training->instance) * sizeof(float));
  const char *checkpoint = keeps_checkpoint(training) ? training->files.checkpoint_path : NULL;
  bool keeps_log =
      log && !options->resume.origin && seq_has_content(log) && (keeps_weights(training) || checkpoint);
  training->files.old_number =
      seq_free_old_number((const char *[]){weights, checkpoint, keeps_log ? log : NULL}, 3);
  return seq_replacement_try(weights, least_bytes, error) &&
         (!keeps_log || seq_set_aside(log, training->files.old_number, error)) &&
         (!options->log.origin || log_open(&training->log, options->log.text, error));
}

bool clear_earlier_checkpoint(Training *training, SeqError *error) {
  const char *path = training->files.checkpoint_path;
  if (!path || training->files.has_checkpoint) return true;
  progress_clear(&training->progress);
  if (keeps_checkpoint(training)) return seq_set_aside(path, training->files.old_number, error);
  unlink(path);
  return true;
}

// The earlier checkpoint goes first, or else --resume would put that run's weights back.
bool write_weights(Training *training, const SeqWeights *weights, const char *last_logged, SeqError *error) {
  const char *path = training->options->weights.text;
  SeqKept kept = {0};
  bool ok = clear_earlier_checkpoint(training, error) &&
            (!keeps_weights(training) || seq_keep(&kept, path, training->files.old_number, error)) &&
            seq_weights_save_logged(path, weights, training->instance.vocabularies, last_logged, error);
  if (kept.path) progress_clear(&training->progress);
  seq_settle_kept(&kept, ok);
  training->files.has_weights |= ok;
  return ok;
}
