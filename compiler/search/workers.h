// Runs jobs side by side, each in a process of its own, so that no job can take the search down with it.
#pragma once

#include "search/trial.h"

#include <jansson.h>

// Runs in a copy of the process, as it was when the job was started.
typedef json_t *Job(const WorkerContext *worker_context, const void *context, int number);

typedef struct Workers Workers;

// Ctrl-C and SIGTERM then end the jobs, and not the process. `folder` is made, and removed with all in it.
Workers *workers_open(Arena *arena, const Target *target, int count, const char *folder,
                      Diagnostics *diagnostics);
void workers_close(Workers *workers);

bool has_idle_worker(const Workers *workers);
// The signal that has ended the jobs, or 0.
int stopping_signal(void);

// Needs an idle worker. False after an error.
bool start_job(Workers *workers, Job *job, const void *context, int number);

typedef struct {
  int number;
  json_t *result; // NULL if the job crashed
  double seconds;
} JobResult;

// False if no job is running, after a job's error, and after a signal.
bool wait_for_job(Workers *workers, JobResult *ending);
