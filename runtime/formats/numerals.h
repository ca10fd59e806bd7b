// Reads a number as people write one in a table: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5, 4.96% or $65.5K.
#pragma once

#include "io/location.h"

// As bits too.
typedef enum { SEQ_DECIMAL_DETECT, SEQ_DECIMAL_POINT, SEQ_DECIMAL_COMMA } SeqDecimalMark;

// Most numbers show what their marks mean. One such as 1,234 or 1.234 is *doubtful*, and follows the others.
// Starts as {0}, but for `given`.
typedef struct {
  SeqDecimalMark given;
  unsigned shown;         // the decimal marks of the numbers that are read
  unsigned hinted;        // those of a table's other columns
  bool expects_commas;    // as spreadsheets save with semicolons where the comma is decimal
  SeqDecimalMark assumed; // by the doubtful numbers so far
} SeqNumerals;

typedef struct {
  float number;        // NaN if it is none
  SeqDecimalMark mark; // the last of a doubtful one, and otherwise its decimal mark if it shows that
  bool is_doubtful;
} SeqNumeral;

// `text` is trimmed, and what follows it is no digit. `given` may be DETECT.
SeqNumeral seq_scan_numeral(SeqText text, SeqDecimalMark given);
// The decimal mark of a doubtful number that has this one, or DETECT if nothing settles it.
SeqDecimalMark seq_numerals_settle(const SeqNumerals *numerals, SeqDecimalMark mark);
// `text` lies in `line`. Sets *number to NaN and succeeds if it is no number.
bool seq_numerals_read(SeqNumerals *numerals, const SeqLine *line, SeqText text, float *number,
                       SeqError *error);

// Whether it is empty, or one of the usual spellings of a missing number, or `further`, which may be NULL.
bool seq_spells_missing(SeqText text, const char *further);
// How many numbers, missing ones too, stand between any of these marks. 0 if anything else does.
size_t seq_count_numerals(SeqText text, const char *marks);
