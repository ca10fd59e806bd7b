// Lets one process at a time write a file. The system holds the lock, so it ends with the process, however
// that ends.
#pragma once

#include "common/error.h"

// Starts as {0}.
typedef struct {
  char *path; // of the empty file that is locked, since the one that it guards is replaced again and again
  int descriptor;
} SeqLock;

// Fails at once if another process has it.
bool seq_lock(SeqLock *lock, const char *path, SeqError *error);
void seq_unlock(SeqLock *lock);

// The same for a file that is written in place, until it is closed.
bool seq_lock_descriptor(int descriptor, const char *path, SeqError *error);
