// The file from which a search resumes: a line of JSON that says which search it is, and then one for each
// round.
#pragma once

#include "search/pool.h"

typedef struct {
  const char *path;
  FILE *file;
  int round_count;
} Journal;

// Opens and locks it, and makes it if need be. False after an error.
bool lock_journal(Journal *journal, Diagnostics *diagnostics);
// Gives the pool the journal's rounds and its lag. One that has no round yet is begun afresh.
bool read_journal(Journal *journal, Pool *pool, bool resumes, Diagnostics *diagnostics);
// Adds the rounds that have ended, up to the first that has not.
bool write_journal(Journal *journal, const Pool *pool, Diagnostics *diagnostics);
