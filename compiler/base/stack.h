// Threads with room for deep recursion.
#pragma once

#include <pthread.h>
#include <stdbool.h>

// Only what is touched takes memory. ASan's frames are several times as large.
#ifdef SEQ_SANITIZED
#define DEEP_STACK_BYTES ((size_t)1 << 31)
#else
#define DEEP_STACK_BYTES ((size_t)1 << 29)
#endif

bool start_on_deep_stack(pthread_t *thread, void *(*work)(void *), void *context);

// Runs `work` on a stack deep enough for the longest chain of dependencies that a program may have.
int run_on_deep_stack(int (*work)(void *), void *context);

// Those that this process may use.
int count_cores(void);
