// A few threads that run short tasks together, with denormals flushed to zero.
#pragma once

#include "common/error.h"

#include <stdint.h>

enum { SEQ_MAX_THREADS = 1024 };

typedef struct SeqPool SeqPool;
typedef void SeqTask(void *context, int32_t index);

// The cores that this process may use.
int32_t seq_allowed_cores(void);

// The caller counts as one of the threads. NULL on failure.
SeqPool *seq_pool_new(int32_t thread_count, SeqError *error);

// The calls of the OpenMP runtime that a host has loaded: GOMP_parallel, omp_get_thread_num and
// omp_get_num_threads.
typedef struct {
  void (*parallel)(void (*work)(void *), void *data, unsigned thread_count, unsigned flags);
  int (*thread_number)(void), (*thread_count)(void);
} SeqOpenMp;
// A pool on those threads, which spin between the host's own tasks and would take the cores from any others.
SeqPool *seq_pool_borrow(int32_t thread_count, SeqOpenMp open_mp, SeqError *error);
void seq_pool_free(SeqPool *pool);

// Runs task(context, i) for each i below `task_count`, which is at most the thread count, and waits for all.
void seq_pool_run(SeqPool *pool, int32_t task_count, SeqTask *task, void *context);
