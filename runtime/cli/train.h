// The parts of `train`, which is the trainer with flags and a host around it.
#pragma once

#include "cli/command.h"
#include "cli/progress.h"
#include "trainer/trainer.h"

// The context of the trainer's callbacks.
typedef struct Training {
  SeqTrainer trainer;
  Progress progress;
} Training;

// training_settings.c

// Whether the run has weights to start from, or at least their vocabularies.
static inline bool has_start(const Options *options) { return options->from.origin || options->host->held; }
// Refuses or warns of settings that cannot have the effect that they ask for.
bool check_settings(const Options *options, bool warns, SeqError *error);
SeqTrainerSettings chosen_settings(const Options *options, SeqRanks ranks);
// For a checkpoint. NULL when memory runs out.
json_t *list_settings(const Options *options);
// Takes the host's file where there is no --weights. With --resume, replaces the settings with those of the
// checkpoint.
bool recall_settings(Options *options, SeqError *error);

// stopping.c

// The executable's `run_trainer`. On SIGINT or SIGTERM it saves the run, and the process then dies of that
// signal.
bool run_until_signalled(Host *host, Training *training, SeqError *error);

// baseline.c

// Says so if the saved weights have learned nothing. The shards are of no use afterwards.
void compare_with_baseline(SeqTrainer *trainer);
