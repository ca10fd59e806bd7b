// Finds the rows in which a spreadsheet sums up its numbers, which are no data.
#pragma once

#include "formats/csv_header.h"

// Starts as {0}.
typedef struct {
  uint32_t ordinary_names; // a bit for each that has begun a row of data
  bool have_begun;         // and all the rows that are left are such
} SeqTotals;

// Warns of each that it finds.
bool seq_is_total(SeqTotals *totals, const SeqCsvTable *table, SeqParser *parser, SeqRow row);
