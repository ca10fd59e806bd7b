// A run of `train`, and the parts that it is made of.
#pragma once

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/training_log.h"
#include "common/lock.h"
#include "train/checkpoint.h"

typedef struct {
  int64_t epochs, updates; // INT64_MAX for no limit
} Limits;

typedef struct {
  char *checkpoint_path; // NULL where the weights go to a device or a pipe
  SeqLock lock;
  bool has_weights, has_checkpoint; // whether those files are this run's own yet
  int old_number;                   // under which an earlier run's are kept
} RunFiles;

typedef struct {
  const Options *options;
  Instance instance;
  SeqCorpus data, valid;
  int32_t left_out;
  bool holds_out_last; // as the checkpoint's run did: `takes_last_numbers` in SeqLoading
  bool predates_times; // the checkpoint's run took its rows in the file's order, whatever their dates
  char *summary;       // of how the data was read
  SeqTrainer trainer;
  Limits limits;
  SeqBest best;
  bool is_validation_due;
  SeqLoss recent; // since the last epoch's end or validation
  double loss;    // its mean, as that came
  RunFiles files;
  double next_checkpoint;
  int64_t saved_update; // of the weights in the file
  double valid_loss;    // and theirs
  Progress progress;
  TrainingLog log;
} Training;

// Only the first rank validates, writes and speaks.
static inline bool is_leader(const Training *training) { return training->instance.ranks.rank == 0; }

// training_settings.c

// The share of --data that is to be held out, or 0.
double chosen_share(const Options *options);
bool validation_decodes(const Options *options);
// Refuses or warns of settings that cannot have the effect that they ask for.
bool check_settings(const Options *options, bool warns, SeqError *error);
// Makes the trainer and the limits, for an instance and data that are ready.
bool make_trainer(Training *training, SeqError *error);

// run_files.c

// To be freed. NULL when memory runs out.
char *checkpoint_path_for(const char *weights_path);
// Before anything is loaded: locks the run's files, and checks that they may be written.
bool claim_files(Training *training, SeqError *error);
// Once all is loaded, on the first rank: checks for room, and opens the log.
bool open_files(Training *training, SeqError *error);
void release_files(Training *training);
// These two leave an earlier run's files where they are until this one has something to put there.
bool write_weights(Training *training, const SeqWeights *weights, const char *last_logged, SeqError *error);
bool clear_earlier_checkpoint(Training *training, SeqError *error);

// resume.c

// With --resume, replaces the settings with those of the checkpoint.
bool recall_settings(Options *options, SeqError *error);
// The last step in reading a checkpoint.
bool recall_run(Training *training, SeqCheckpoint *checkpoint, SeqError *error);
bool save_checkpoint(Training *training, bool is_finished, SeqError *error);

// validation.c

// Measures the weights as they would be saved, and says whether they beat the best. Every rank gets the
// verdict. If `can_stop`, a signal need not wait for it.
bool validate_weights(Training *training, bool can_stop, Verdict *verdict, SeqError *error);

// baseline.c

// Says so if the saved weights have learned nothing. The shards are of no use afterwards.
void compare_with_baseline(Training *training);

// training_loop.c

// Trains to the end. On a signal it saves, and the process then dies of that signal.
bool run_training(Training *training, SeqError *error);
// Writes the checkpoint, and the weights unless validation chooses them.
bool save_on_the_way(Training *training, bool is_stopping, SeqError *error);

// stopping.c

// Between these two, a signal saves the run and ends the process.
bool watch_for_signals(Training *training, SeqError *error);
void stop_watching(void);
// Between these two, another thread may save the run, so nothing that a checkpoint holds may change.
void begin_long_work(void);
void end_long_work(void);
// All ranks call this after long work, and before they change anything.
void stop_if_signalled(Training *training);
