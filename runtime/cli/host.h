// Whoever runs a command: the executable's main, or a session in another program. Commands reach the process
// only through their host, so they print nothing and handle no signal by themselves.
#pragma once

#include "formats/memory.h"
#include "train/instance.h"

#include <stdio.h>

typedef struct {
  double share;                // of the run that is done
  const char *label, *figures; // that stand before and after it
  const char *line;            // the whole, as a terminal shows it
} Bar;

// One output's numbers, for a host that takes them as floats. Each answer then has their [first, count].
typedef struct {
  SeqBytes numbers;
  size_t answered; // bytes
} OutputNumbers;

typedef struct Host Host;
struct Training;

struct Host {
  FILE *results;
  void (*say)(Host *host, SeqText line);
  void (*warn)(Host *host, const SeqError *doubt);
  // The room that a progress bar has, or 0 for a line now and then in its place.
  int (*count_bar_columns)(Host *host);
  // NULL takes it away.
  void (*draw_bar)(Host *host, const Bar *bar);
  // Has the file removed if a signal ends the process, until it is called with NULL. It may be NULL itself.
  void (*remove_when_stopped)(const char *path);
  // As seq_trainer_run and then seq_trainer_finish, but saves a run that is stopped.
  bool (*run_trainer)(Host *host, struct Training *training, SeqError *error);

  // The rest is zero for the executable.

  bool is_within_program; // which is not one of several ranks, whatever has launched it
  // They serve where no flag names a file of weights. This starts their threads.
  const SeqInstance *held;
  bool (*start_held)(Host *host, int32_t thread_count, SeqError *error);
  bool are_held_new;                 // they are still as they were initialised, which training may do again
  const char *run_path;              // where `train` saves without --weights
  const SeqMemoryData *data, *valid; // in place of the files of those flags
  OutputNumbers *outputs;            // [outputs]
};

static inline void note_leftover(const Host *host, const char *path) {
  if (host->remove_when_stopped) host->remove_when_stopped(path);
}
