// A command of a compiled model, and the steps that the commands have in common.
#pragma once

#include "cli/source.h"
#include "common/clock.h"
#include "common/outputs.h"
#include "data/load.h"
#include "train/instance.h"
#include "train/optimizer.h"

typedef struct {
  const char *name;
  const char *summary;
  const char *usage;   // the flags that it needs
  const char *details; // lines of help
  const char *example; // the flags of a typical use
  const SeqFlag *flags;
  bool (*run)(const Options *options, SeqError *error);
  bool (*amend)(Options *options, SeqError *error); // has the last word on the options, if not NULL
  bool trains;
} Command;

extern const Command train_command, predict_command, eval_command, score_command, inspect_command,
    gradcheck_command, bench_command;

// For options that have their defaults. `words` are the flags, and end with NULL.
bool run_command(const Command *command, Options *options, char **words, SeqError *error);

// Opens, initialises and starts one for each file of --weights, or else borrows the host's.
bool instance_load(SeqInstance *instance, const Options *options, SeqError *error);
// After a failure too.
void instance_unload(SeqInstance *instance, const Options *options);
// Fails if a standardised port has no units, as when the weights were assigned.
bool check_units(const SeqVocabularies *vocabularies, SeqError *error);

// For generated data: sizes the vocabularies, which stay without spellings.
bool instance_size_vocabularies(SeqInstance *instance, const Options *options, SeqError *error);

SeqOptimizer chosen_optimizer(const Options *options);
// 0 for none.
int32_t chosen_window(const Options *options);
// Fails if the model cannot be cut into the windows that are asked for.
bool check_window(const Options *options, SeqError *error);

// Fails if the executable was built for inference only.
bool check_trains(const Options *options, SeqError *error);
// Fails if --count is given to a model that has an input.
bool check_count(const Options *options, SeqError *error);
// Fails unless the flag for a file was given.
bool require_file(const Options *options, const OptionValue *file, const char *flag, SeqError *error);
// Whether the model has vocabularies or units, which it gets from data.
bool learns_from_data(const SeqModel *model);
// Fails without --weights or the host's, unless the model has neither those nor weights.
bool require_weights(const Options *options, SeqError *error);
// Fails if `path` cannot be written, or is of another kind, or is this executable or one of the files
// `inputs`, which ends with NULL.
bool check_output(const char *path, SeqFileKind kind, const OptionValue *const *inputs, SeqError *error);

#define ENSEMBLE_FLAG FLAG(weights, FILES, NULL, "the trained weights; repeat it for an ensemble")
