// Makes rows of fields from lines of TSV, whose quotes may be text or a spreadsheet's.
#pragma once

#include "formats/csv_rows.h"

// Starts as {0}.
typedef struct {
  SeqQuoting quoting;
  SeqCsvRows field, whole; // to try a field, and a row, as CSV
  SeqBytes fields, unquoted;
  SeqLine line; // the copy in `unquoted`
  bool has_warned;
} SeqTsvRows;

// Splits the parser's line alone. The row lasts until the next call.
bool seq_tsv_split_line(SeqTsvRows *rows, const SeqParser *parser, SeqRow *row, SeqError *error);
// The same for a row of data, in which quotes may enclose tabs and line ends. It should have `width` fields.
bool seq_tsv_read_row(SeqTsvRows *rows, SeqParser *parser, int32_t width, SeqRow *row, SeqError *error);
void seq_tsv_rows_release(SeqTsvRows *rows);
