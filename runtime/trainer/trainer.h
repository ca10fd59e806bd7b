// Trains a model from its data files to its saved weights, with validation, early stopping, checkpoints and
// resuming. It prints nothing, handles no signal and never ends the process: those are the caller's.
//
//   SeqTrainer trainer = {.settings = ..., .callbacks = ...};
//   bool ok = seq_trainer_open(&trainer, &error) && seq_trainer_prepare(&trainer, &error) &&
//             seq_trainer_run(&trainer, &error) && seq_trainer_finish(&trainer, &error);
//   seq_trainer_release(&trainer);
//
// With several ranks, all make these calls together.
#pragma once

#include "common/lock.h"
#include "data/corpus.h"
#include "train/checkpoint.h"
#include "train/instance.h"
#include "trainer/log.h"

// Each may hold several paths, with commas between. In a path, `*` stands for any text.
typedef struct {
  const char *const *each;
  int32_t count;
} SeqPathLists;

// All that they point to is borrowed. A resumed run needs the settings that it had, but for the limits, the
// threads, the patience and how often it logs and saves.
typedef struct {
  const SeqModel *model;
  SeqRanks ranks; // already started

  SeqSource data, valid; // without a `path` for none. The trainer sets their `cut`
  SeqCutRequest cut;
  double valid_share; // of `data`, to hold out where there is no `valid`
  int32_t max_length; // of a training example, or 0

  const char *weights_path;                 // the checkpoint goes beside it
  const char *from_path;                    // of weights to start from, or NULL
  const SeqVocabularies *from_vocabularies; // in place of such a file, or NULL
  const SeqWeights *from_weights;           // with those, or NULL
  const char *log_path;                     // or NULL
  FILE *log_stream;            // if not NULL, takes the log, and `log_path` only names it in messages
  const char *const *borrowed; // each PATH=FILE[:THEIRS]. A resumed run reads none of them
  int32_t borrowed_count;
  bool resumes;
  bool overwrites; // an earlier run's files, which are otherwise kept under other names

  int64_t seed;
  SeqInitialiser initialiser;
  int32_t threads;           // 0 for one on each core
  int32_t batch, accumulate; // at least 1
  int32_t batch_positions;   // if not 0, fills a training batch in place of `batch`
  int32_t window;            // 0 for whole examples. A stream needs one
  SeqOptimizer optimizer;    // before its first step
  SeqSchedule schedule;      // the trainer sets its `total`
  double label_smoothing;
  SeqPathLists frozen, undecayed;
  SeqPathLists rate_scales; // whose entries are PATH=X

  int64_t epochs, updates; // INT64_MAX for no limit
  SeqMetric metric;
  int32_t valid_beam;  // at least 1
  int32_t valid_every; // updates, or 0 for each epoch
  int32_t patience;    // validations, or 0 for no early stopping
  int32_t log_every;   // updates, at least 1
  int32_t save_every;  // updates, or 0 to go by the time
} SeqTrainerSettings;

// Any may be NULL. They are called on the thread that called the trainer.
typedef struct {
  void *context;
  // After each update, with the time that it took.
  void (*updated)(void *context, const SeqUpdate *update, double seconds);
  // After an epoch, a validation or the run, with the mean loss since the last call. `validation` may be
  // NULL.
  void (*summed_up)(void *context, double loss, const SeqValidation *validation, bool is_last);
  // A line for the user, such as where an earlier run's files went. Only the first rank calls these two.
  void (*inform)(void *context, const char *line);
  void (*warn)(void *context, const SeqError *doubt);
  // Asked once an update and once a validation. All ranks stop if any says so.
  bool (*should_stop)(void *context);
  // Between these two nothing changes that a checkpoint holds, so another thread may call seq_trainer_save.
  void (*begin_long_work)(void *context);
  void (*end_long_work)(void *context);
} SeqTrainerCallbacks;

typedef struct {
  char *checkpoint_path; // NULL where the weights go to a device or a pipe
  SeqLock lock;
  bool has_weights, has_checkpoint; // whether those files are this run's own yet
  int old_number;                   // under which an earlier run's are kept
} SeqRunFiles;

// Starts with the first two set and the rest zero. The caller may read the rest.
typedef struct {
  SeqTrainerSettings settings;
  SeqTrainerCallbacks callbacks;
  json_t *caller_notes; // borrowed, or NULL. Each checkpoint keeps them, for seq_trainer_read_notes

  struct SeqBorrowing *borrowing; // until the run is prepared
  SeqInstance instance;
  SeqCorpus data, valid;
  int32_t left_out;    // of the examples, as too long
  bool holds_out_last; // as the checkpoint's run did: `takes_last_numbers` in SeqLoading
  bool predates_times; // the checkpoint's run took its rows in the file's order, whatever their dates
  char *summary;       // of how the data was read
  SeqUpdater updater;
  SeqBest best;
  bool is_validation_due;
  SeqLoss recent; // since the last epoch's end or validation
  double loss;    // its mean, as that came
  SeqRunFiles files;
  double started, next_checkpoint;
  int64_t saved_update; // of the weights in the file
  double valid_loss;    // and theirs
  SeqTrainingLog log;
} SeqTrainer;

// Locks the run's files and checks that they may be written, so that no loading is in vain.
bool seq_trainer_open(SeqTrainer *trainer, SeqError *error);
// Loads the data, and the weights or the checkpoint.
bool seq_trainer_prepare(SeqTrainer *trainer, SeqError *error);
// Trains until a limit or the patience is reached. If it is asked to stop, it fails with SEQ_STOPPED, and
// the run can then be saved.
bool seq_trainer_run(SeqTrainer *trainer, SeqError *error);
// Validates for the last time, and saves the weights and the checkpoint.
bool seq_trainer_finish(SeqTrainer *trainer, SeqError *error);
// Saves a run that is to end early: its checkpoint, and its weights unless validation has chosen some.
bool seq_trainer_save(SeqTrainer *trainer, SeqError *error);
// The values of the weights that were last saved.
float *seq_trainer_saved_values(SeqTrainer *trainer);
// Lets another process have the run's files. For a caller that will not live to release the rest.
void seq_trainer_unlock(SeqTrainer *trainer);
// After a failure too.
void seq_trainer_release(SeqTrainer *trainer);

// The `caller_notes` in the checkpoint beside these weights, as a new reference. NULL on failure. `accept`
// says whether they are sound, and the checkpoint counts as damaged if not.
json_t *seq_trainer_read_notes(const char *weights_path, bool (*accept)(json_t *notes), SeqError *error);

// Only the first rank validates, writes and speaks.
static inline bool seq_trainer_is_leader(const SeqTrainer *trainer) {
  return trainer->settings.ranks.rank == 0;
}
