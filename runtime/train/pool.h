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
void seq_pool_free(SeqPool *pool);

// Runs task(context, i) for each i below `task_count`, which is at most the thread count, and waits for all.
void seq_pool_run(SeqPool *pool, int32_t task_count, SeqTask *task, void *context);
