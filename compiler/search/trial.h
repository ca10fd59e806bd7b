// Builds a task's model around a cell, and trains it.
#pragma once

#include "codegen/target.h"
#include "search/rng.h"
#include "search/task.h"

typedef struct {
  double rate, clip;
  double init; // the bound of `uniform`, or 0 for the program's own initialiser
} Settings;

Settings usual_settings(const SearchTask *task);
Settings draw_settings(const SearchTask *task, Rng *rng);

// A worker's own.
typedef struct {
  Arena *arena;
  const Target *target;
  const char *folder;
  Diagnostics *diagnostics; // for what is no fault of the cell, and would befall the next one too
} WorkerContext;

// False after an error, and also, with none reported, if the model has no use for this cell.
bool build_trial(const WorkerContext *worker_context, const SearchTask *task, const char *definition);
// Trains what was last built, and gives the task's metric on SPLIT_VALID or SPLIT_TEST. NAN if it diverges,
// and after an error.
double run_trial(const WorkerContext *worker_context, const SearchTask *task, Settings settings, int64_t seed,
                 Split split);
// Has what was last built read the test data, so that a flaw in that does not wait for the end of the search.
void check_test_data(const WorkerContext *worker_context, const SearchTask *task);
