// Writes programs of any size, and runs seqc on them under caps on memory and processor time.
#pragma once

#include "support/shell.h"

#define ONE_NUMBER "model M(x: [1]) -> y: [1] {\n"
#define SERIES "model M(x: series[4]) -> y: series[4] along x {\n"

// Text between `<<` and `>>` is written `count` times, with `$` as 0, 1, 2 and so on, and `&` as one more.
// Anywhere, `#` is the count.
void write_repeating(const char *path, const char *pattern, int count);

// Runs a line of sh in which each process may take that much processor time, and 2 GB of memory.
Outcome capped(int seconds, const char *command);
