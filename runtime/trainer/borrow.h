// Starts some of a run's weights from other models' files, or from word vectors.
#pragma once

#include "trainer/trainer.h"

typedef struct SeqBorrowing SeqBorrowing;

// The steps, in order. The first only reads the settings' `borrowed`, and is NULL on failure.
SeqBorrowing *seq_borrowing_new(SeqTrainer *trainer, SeqError *error);
// Fails if writing `path` would replace a file that is borrowed from.
bool seq_borrowing_check_output(const SeqBorrowing *borrowing, const char *path, SeqError *error);
// Opens the files, and checks the paths and shapes, so that no loading of data is in vain.
bool seq_borrowing_open(SeqBorrowing *borrowing, SeqError *error);
// A SeqVocabularyHelper.
bool seq_borrowing_help(void *borrowing, int32_t owner, SeqVocabulary *offered, SeqError *error);
// Once the weights have their first values. It says what it has taken.
bool seq_borrowing_copy(SeqBorrowing *borrowing, SeqError *error);
void seq_borrowing_free(SeqBorrowing *borrowing);
