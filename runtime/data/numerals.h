// Reads a number as people write one in a table: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234,5.
#pragma once

#include "formats/place.h"

typedef enum { SEQ_DECIMAL_DETECT, SEQ_DECIMAL_POINT, SEQ_DECIMAL_COMMA } SeqDecimalMark;

// Where a file first had a mark that could be read in two ways.
typedef struct {
  SeqLine line; // with no file while there is none
  size_t column;
  char text[16];
} SeqDoubt;

// What one file's numbers have shown. Starts as {0}, but for the first three.
typedef struct {
  SeqDecimalMark given;
  bool expects_commas, is_under_header;
  bool has_begun, has_glimpsed_comma;
  // By the mark. A number such as 1,234 is read as a decimal, in the hope that others will bear that out.
  bool is_proven[3];
  SeqDoubt first_doubt[3];
  // In the same hope, a series such as 1,5 is read as two numbers.
  bool has_lists;
  SeqDoubt first_pair;
} SeqNumerals;

// `text` is trimmed and lies in `line`, so what follows it is no digit. Sets *number to NAN and succeeds if
// it is no number.
bool seq_numerals_read(SeqNumerals *numerals, const SeqLine *line, SeqText text, float *number,
                       SeqError *error);

// Notes a series of single numbers that has commas between them.
void seq_numerals_note_list(SeqNumerals *numerals, const SeqLine *line, SeqText text);
// Fails if all such lists so far could be one number each.
bool seq_numerals_check_lists(const SeqNumerals *numerals, SeqError *error);

// Notes a field that may be of any kind, and that perhaps no port reads.
void seq_numerals_glimpse(SeqNumerals *numerals, SeqText field);

// At the file's end. Fails if nothing has settled what a mark meant.
bool seq_numerals_finish(const SeqNumerals *numerals, SeqError *error);
