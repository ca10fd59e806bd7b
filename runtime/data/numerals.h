// Reads a number as people write one in a table: 1234.5, 1234,5, 1,234.5, 1.234,5 or 1 234,5.
#pragma once

#include "formats/place.h"

typedef enum { SEQ_DECIMAL_DETECT, SEQ_DECIMAL_POINT, SEQ_DECIMAL_COMMA } SeqDecimalMark;

// What one file's numbers have shown. Starts as {0}, but for the first two.
typedef struct {
  SeqDecimalMark given;
  bool expects_commas;
  // By the mark. A number such as 1,234 is read as a decimal, in the hope that others will bear that out.
  bool is_proven[3];
  struct {
    SeqLine line; // with no file while there is none
    size_t column;
    char text[16];
  } first_doubt[3];
} SeqNumerals;

// `text` is trimmed and lies in `line`, so what follows it is no digit. Sets *number to NAN and succeeds if
// it is no number.
bool seq_numerals_read(SeqNumerals *numerals, const SeqLine *line, SeqText text, float *number,
                       SeqError *error);

// At the file's end. Fails if nothing has settled what a mark meant.
bool seq_numerals_finish(const SeqNumerals *numerals, SeqError *error);
