// Replaces a file all at once: whenever the process or the machine stops, the path holds either the whole
// of the old file or the whole of the new.
#pragma once

#include "common/error.h"

#include <stdio.h>

typedef struct {
  FILE *stream; // for the new content
  const char *name;
  char *target;    // where symbolic links lead
  char *temporary; // beside the target. NULL for a device or a pipe, which is written directly
} SeqReplacement;

// After a successful begin, the caller either commits or abandons. A commit reports any failed write.
bool seq_replacement_begin(SeqReplacement *replacement, const char *path, SeqError *error);
bool seq_replacement_commit(SeqReplacement *replacement, SeqError *error);
void seq_replacement_abandon(SeqReplacement *replacement);

// Finds out whether a replacement could begin and has room for `length` bytes, which is above 0. Clears away
// what a killed one left.
bool seq_replacement_try(const char *path, size_t length, SeqError *error);

// A new name beside `target`, for a file or a folder that is to take its place. To be freed; NULL when memory
// runs out.
char *seq_temporary_name(const char *target);
// Removes all that has such a name and was left by a process that was killed.
void seq_remove_orphans(const char *target);
// Removes a file, or a folder with all that is in it.
void seq_remove_tree(const char *path);
