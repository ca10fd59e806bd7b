// Makes rows of fields from lines of TSV, whose quotes may be text or a spreadsheet's.
#pragma once

#include "formats/csv_rows.h"

// Starts as {0}.
typedef struct {
  SeqQuoting quoting;      // while it is DETECT, quotes are text
  SeqCsvRows field, whole; // to try a field, and a row, as CSV
  SeqBytes fields, unquoted;
  SeqLine line;      // the copy in `unquoted`
  int64_t seen_line; // the last that was looked at for quotes
  int64_t kept_line; // one whose quotes were kept as text
} SeqTsvRows;

// Splits a line alone, and takes off the quotes that enclose a field. The row lasts until the next call.
bool seq_tsv_split_enclosed(SeqTsvRows *rows, const SeqLine *line, SeqRow *row, SeqError *error);
// Splits the parser's line, and those that follow if quotes enclose its end.
bool seq_tsv_read_row(SeqTsvRows *rows, SeqParser *parser, SeqRow *row, SeqError *error);

static inline bool seq_tsv_has_new_quotes(const SeqTsvRows *rows, const SeqLine *line) {
  return rows->quoting == SEQ_QUOTES_DETECT && line->number > rows->seen_line &&
         seq_text_holds(line->text, '"');
}
// Looks on from such a line for what its quotes are. A row needs `width` fields.
bool seq_tsv_settle_quotes(SeqTsvRows *rows, SeqParser *parser, int32_t width, SeqError *error);
void seq_tsv_rows_release(SeqTsvRows *rows);
