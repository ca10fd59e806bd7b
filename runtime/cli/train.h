// The parts of `train`, which is the trainer with flags, signals and a terminal around it.
#pragma once

#include "cli/command.h"
#include "cli/progress.h"
#include "trainer/trainer.h"

// The context of the trainer's callbacks.
typedef struct {
  SeqTrainer trainer;
  Progress progress;
} Training;

// training_settings.c

// Refuses or warns of settings that cannot have the effect that they ask for.
bool check_settings(const Options *options, bool warns, SeqError *error);
SeqTrainerSettings chosen_settings(const Options *options, SeqRanks ranks);
// For a checkpoint. NULL when memory runs out.
json_t *list_settings(const Options *options);
// With --resume, replaces the settings with those of the checkpoint.
bool recall_settings(Options *options, SeqError *error);

// stopping.c

// As seq_trainer_run, but on SIGINT or SIGTERM it saves the run, and the process then dies of that signal.
bool run_until_signalled(Training *training, SeqError *error);

// baseline.c

// Says so if the saved weights have learned nothing. The shards are of no use afterwards.
void compare_with_baseline(SeqTrainer *trainer);
