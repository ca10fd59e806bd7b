// What cells are tried on: a program whose constant names a cell, and its data.
#pragma once

#include "driver/compile.h"
#include "elaborate/elaborate.h"

#include "search/search.h"
#include <string.h>

typedef enum { SPLIT_TRAIN, SPLIT_VALID, SPLIT_TEST, SPLIT_COUNT } Split;

typedef struct {
  const char *name, *file, *constant;
  Strings definitions;       // as -D takes them
  Strings flags;             // for `train`
  Strings data[SPLIT_COUNT]; // as --data takes them. With none to validate on, `train` holds some out
  PlanKinds plans;
  double scored_share[SPLIT_COUNT]; // of the output's positions
  // What the program says:
  const char *metric;
  double rate, clip;
  bool has_sized_input; // the cell's input has size H
  uint64_t hash;        // of all that its rounds depend on
} SearchTask;

typedef LIST(SearchTask) SearchTasks;

// Both are false after an error. A built-in task's program and data are written to `folder`.
bool prepare_own_task(Arena *arena, const SearchOptions *options, SearchTask *task, Diagnostics *diagnostics);
bool prepare_built_in_task(Arena *arena, BuiltInTask kind, const char *folder, SearchTask *task,
                           Diagnostics *diagnostics);

// The task's model, with the one cell that `definition` holds in the place of its own. NULL after an error.
Graph *elaborate_with_cell(Arena *arena, const SearchTask *task, const char *definition, Program **program,
                           Diagnostics *diagnostics);

static inline bool seeks_least(const SearchTask *task) {
  return !strcmp(task->metric, "loss") || !strcmp(task->metric, "token_error_rate");
}
