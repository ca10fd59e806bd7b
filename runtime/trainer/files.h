// What the trainer's own parts need of the run's files.
#pragma once

#include "trainer/trainer.h"

// Once all is loaded, on the first rank: checks for room, and opens the log.
bool seq_open_run_files(SeqTrainer *trainer, SeqError *error);

// These two leave an earlier run's files where they are until this one has something to put there.
bool seq_write_run_weights(SeqTrainer *trainer, const SeqWeights *weights, const char *last_logged,
                           SeqError *error);
bool seq_write_run_checkpoint(SeqTrainer *trainer, bool is_finished, SeqError *error);

// The first step in reading the checkpoint, which gives the weights, and the last, once the data is loaded.
bool seq_open_run_checkpoint(SeqTrainer *trainer, SeqCheckpoint *checkpoint, SeqError *error);
bool seq_restore_run(SeqTrainer *trainer, SeqCheckpoint *checkpoint, SeqError *error);

// Call `warn` and `inform`.
void seq_trainer_warn(const SeqTrainer *trainer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void seq_trainer_inform(const SeqTrainer *trainer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
