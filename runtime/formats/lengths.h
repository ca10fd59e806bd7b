// Tells from a file's first cells of a series whether each is one position, or holds a whole series.
#pragma once

#include "formats/format.h"

// Starts with the first three set.
typedef struct {
  const SeqParser *parser;
  bool is_csv, is_named; // the second, if its columns have names
  int64_t single_count, list_count;
  int64_t first_line;
  bool has_two_lines, has_too_few; // the second, if a cell lacks some of a position's numbers
  // Of the cells that are both one number and a list, as 1,5 is.
  int64_t doubt_count;
  bool is_doubt_a_pair;
  SeqError doubt; // at the first
} SeqLengths;

// `width` is how many numbers of each position the cell holds.
void seq_lengths_note(SeqLengths *lengths, const SeqLine *line, SeqText cell, int32_t width);
// For lines that are examples unless a flag says otherwise. Fails if they look like the positions of one
// series.
bool seq_check_are_series(const SeqLengths *lengths, const char *file, const char *port, const char *advice,
                          SeqError *error);
