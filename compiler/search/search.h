// `seqc search`: looks for better cells, as Jozefowicz, Zaremba and Sutskever (2015) did.
#pragma once

#include "codegen/target.h"

typedef enum { TASK_MEMORY, TASK_ARITHMETIC, TASK_XML, TASK_COUNT } BuiltInTask;

const char *task_name(BuiltInTask task);

typedef struct {
  // A task of the user's own, if `file` is not NULL:
  const char *file, *constant;
  Strings definitions, data, valid, test, train_flags;

  int tasks; // a bit for each BuiltInTask
  const char *folder;
  double seconds;
  int candidates, trials, keep, seed;
  int threads; // 0 for all cores
  bool resumes, json;
} SearchOptions;

void search_for_cells(Arena *arena, const SearchOptions *options, const Target *target,
                      Diagnostics *diagnostics);
