// CSV and TSV, which differ only in how a line is split and how the header is found. Three rules hold for
// both:
//
// - Every field is accounted for, by a header, by --columns or by a port.
// - Whatever could be read in two ways is settled before its row is given out, by a look at the rows that
//   follow. If they do not settle it, that is an error which names a flag.
// - Whether the examples make sense is not asked here, but for all formats in data/checks.c.
#pragma once

#include "formats/memory.h"
#include "formats/tsv_rows.h"

// Starts as {parser, is_tsv}.
typedef struct {
  SeqParser *parser;
  bool is_tsv;
  char separator; // of CSV, or 0 in a file of one column
  SeqCsvRows csv;
  SeqTsvRows tsv;
  SeqSpeltRow spelt; // of a table in memory, which counts as CSV

  SeqColumns columns;
  SeqRow names; // from a header or --columns. It has no fields if the ports take theirs in order
  SeqLine names_line;
  SeqBytes name_fields, name_text;
  SeqBytes header;      // its text, to know it again in files that were joined
  SeqBytes is_read;     // by field: whether a port or --group reads it
  int32_t width;        // the fields that a row has, or 0 where rows may differ
  int32_t filled_width; // those without the blank ones at the end
  bool is_whole_line;   // it is the value of the only port

  SeqBytes group_columns; // of int32_t
  bool has_positions;
  bool has_marks_settled;
  uint32_t ordinary_names; // of totals: a bit for each that has begun a row of data
  SeqSpan empty_rows;      // just above the last row: the line of the first, and their count
} SeqDataTable;

// Trimmed, and empty if the row is too short to have it.
static inline SeqText seq_table_field(const SeqDataTable *table, SeqRow row, int32_t column) {
  bool has_it = table->columns.name_count ? row.count >= table->columns.name_count : column < row.count;
  return has_it ? seq_text_trim(seq_columns_field(&table->columns, row, column)) : seq_text("");
}

// Whether it is a named column that neither a port nor --group reads.
static inline bool seq_table_is_unread(const SeqDataTable *table, int32_t column) {
  return column >= 0 && column < table->names.count &&
         !(table->columns.name_count && column == table->columns.run) &&
         !((size_t)column < table->is_read.length && ((const bool *)table->is_read.data)[column]);
}

// csv_header.c and tsv_header.c

// With both --header and --columns, the first row is skipped whatever it names.
static inline bool seq_seeks_names(const SeqSource *source) {
  return source->header == SEQ_HEADER_DETECT || (source->header == SEQ_HEADER_PRESENT && !source->columns);
}

// These leave the lines at the first row of data. They give SEQ_READ_END for a file with no rows at all.
SeqRead seq_csv_find_header(SeqDataTable *table, SeqError *error);
// The lines stand before the first that is not blank. A header with commas makes the table CSV.
SeqRead seq_tsv_find_header(SeqDataTable *table, SeqError *error);
// How many of the ports' columns a line names with commas or semicolons between, or 0 if it lacks one that is
// needed.
int32_t seq_csv_count_names(const SeqParser *parser, const SeqLine *line);

// table_names.c

// For a row whose names `table->columns` has just found.
bool seq_table_take_header(SeqDataTable *table, SeqRow header, SeqError *error);
// For a table in memory, whose names are known.
SeqRead seq_table_take_names(SeqDataTable *table, SeqError *error);
// Whether a flag or the weights say how to read a file that begins with this row, which names no port.
bool seq_table_knows_fields(const SeqDataTable *table, SeqRow first);
bool seq_table_has_trained_header(const SeqDataTable *table, SeqRow first);
// Fails for a first row that names only some of the ports.
bool seq_refuse_some_names(const SeqDataTable *table, SeqRow first, SeqError *error);
// Gives the fields of such a file to the ports. Sets *is_header if the row is one all the same.
bool seq_table_go_without_names(SeqDataTable *table, SeqRow first, bool *is_header, SeqError *error);
// Finds the columns of --group, or else those that training had, which the parser's source then names.
bool seq_table_find_groups(SeqDataTable *table, SeqError *error);
bool seq_table_check_width(SeqDataTable *table, SeqRow row, SeqError *error);

// table_rows.c

// The next row of data, which lasts until the next call. A blank line of TSV is SEQ_READ_BLANK.
SeqRead seq_table_next_row(SeqDataTable *table, bool wait, SeqRow *row, SeqError *error);
// Waits for a row to come, and stays before it.
SeqRead seq_table_await_row(SeqDataTable *table, bool wait, SeqError *error);
// Shows the coming rows, unchecked, until `visit` is false or it has seen so many bytes, and stays before
// them. From a pipe it shows only those that have arrived, unless it `waits`. True if it came to the file's
// end.
typedef bool SeqRowVisitor(void *context, SeqRow row);
bool seq_table_preview(SeqDataTable *table, size_t bytes, bool waits, SeqRowVisitor *visit, void *context);
void seq_table_release(SeqDataTable *table);

// Whether nothing is answered before the file's end, so that a look ahead may as well wait for a pipe.
static inline bool seq_table_is_read_whole(const SeqDataTable *table) {
  return table->has_positions && (table->parser->source.group || !table->parser->source.may_stream);
}

// table_layout.c

// Decides whether a row is an example or a position.
bool seq_table_lay_out(SeqDataTable *table, bool has_time, SeqError *error);
