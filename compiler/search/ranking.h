// What a search leaves for people: a table, and the best cells as files to import.
#pragma once

#include "search/finals.h"

// Writes ranking.tsv and a file for each finalist to the folder. False after an error.
bool write_ranking(const Pool *pool, Standings standings, const char *folder, Diagnostics *diagnostics);
// Of the finalists. As JSON it has the whole pool too, and the counts.
void print_ranking(FILE *out, const Pool *pool, Standings standings, bool as_json);

// Of the mutants in the first so many rounds.
typedef struct {
  int tried, remembered, passed, diverged, broken, repeats;
} RoundCounts;

RoundCounts tally_rounds(const Pool *pool, int count);
