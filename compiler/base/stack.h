// Threads with room for deep recursion.
#pragma once

#include <pthread.h>
#include <stdbool.h>

bool start_on_deep_stack(pthread_t *thread, void *(*work)(void *), void *context);

// Runs `work` on a stack deep enough for the longest chain of dependencies that a program may have.
int run_on_deep_stack(int (*work)(void *), void *context);
