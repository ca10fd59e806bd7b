// Makes rows of fields from lines of CSV, with libcsv.
#pragma once

#include "formats/columns.h"
#include "formats/shared_libraries.h"

// Starts as {0}.
typedef struct {
  const SeqCsvLibrary *library; // once a field has needed it
  struct csv_parser parser;
  char separator;
  bool is_begun; // a row, which a quoted line end has left open
  bool has_failed;
  SeqLine line;
  SeqBytes text;   // the row's lines, with each field's value written over its quoted form
  SeqBytes spans;  // of the fields so far
  SeqBytes fields; // of SeqText
  size_t field_start, fed;
  bool is_quoted; // the field that starts there
} SeqCsvRows;

// Takes in the next line. Gives SEQ_READ_PART if that ends within quotes, or else a row, which lasts until
// the next call. A `separator` of 0 makes the whole row one field.
SeqRead seq_csv_add_line(SeqCsvRows *rows, const SeqLine *line, char separator, SeqRow *row, SeqError *error);
// Fails if a row is still open, and forgets it.
bool seq_csv_check_closed(SeqCsvRows *rows, SeqError *error);
// Fails if a line of TSV takes libcsv to be tried as CSV, and that is missing.
bool seq_csv_check_library(const SeqLine *line, SeqError *error);
void seq_csv_rows_release(SeqCsvRows *rows);

// Fails if CRs outside quotes may end rows of `width` fields within the line.
bool seq_csv_check_returns(const SeqLine *line, char separator, int32_t width, SeqError *error);
