// Gives out a table's rows of data, each once nothing about it is in doubt.
#include "formats/table.h"

static SeqRead split_tsv(SeqDataTable *table, bool wait, SeqRow *row, SeqError *error) {
  SeqParser *parser = table->parser;
  const SeqLine *line = &parser->line;
  SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
  if (read != SEQ_READ_ONE) return read;
  *row = (SeqRow){line, &line->text, 1};
  if (parser->keeps_blank_lines && table->is_whole_line) return read;
  if (!parser->keeps_blank_lines && seq_text_trim(line->text).length == 0) return SEQ_READ_BLANK;
  int32_t width = seq_columns_width(&table->columns, parser->port_count);
  bool may_enclose = table->tsv.quoting == SEQ_QUOTES_ENCLOSE && seq_text_holds(line->text, '"');
  bool ok = (parser->keeps_blank_lines || may_enclose || !seq_may_be_lines(line, '\t', width) ||
             seq_refuse_return(line, error)) &&
            (table->is_whole_line || seq_tsv_read_row(&table->tsv, parser, row, error));
  return ok ? SEQ_READ_ONE : SEQ_READ_FAILED;
}

static SeqRead split_csv(SeqDataTable *table, bool wait, SeqRow *row, SeqError *error) {
  SeqParser *parser = table->parser;
  SeqRead read = SEQ_READ_PART;
  while (read == SEQ_READ_PART) {
    read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read == SEQ_READ_END && !seq_csv_check_closed(&table->csv, error)) return SEQ_READ_FAILED;
    if (read != SEQ_READ_ONE) break;
    if (!table->csv.is_begun &&
        !seq_csv_check_returns(&parser->line, table->separator, table->filled_width, error))
      return SEQ_READ_FAILED;
    read = seq_csv_add_line(&table->csv, &parser->line, table->separator, row, error);
  }
  table->csv.is_begun = false; // a row that has not all arrived is read again from its start
  return read;
}

static SeqRead split_next(SeqDataTable *table, bool wait, SeqRow *row, SeqError *error) {
  return (table->is_tsv ? split_tsv : split_csv)(table, wait, row, error);
}

// In a lone column of text, the header's word may well be an example too.
static bool is_header_again(const SeqDataTable *table, SeqRow row) {
  return table->header.length > 0 && seq_text_equal(row.line->text, seq_bytes_text(&table->header)) &&
         (row.count > 1 || !seq_port_has_tokens(table->parser->model->ports));
}

// In a lone column, pandas writes an empty value as `""`.
static bool is_empty(const SeqDataTable *table, SeqRow row) {
  return !table->is_tsv && seq_row_is_empty(row) &&
         !(table->width == 1 && row.count == 1 && table->csv.is_quoted);
}

bool seq_table_preview(SeqDataTable *table, size_t bytes, bool waits, SeqRowVisitor *visit, void *context) {
  SeqError later; // it comes again in its turn
  SeqRead read = SEQ_READ_BLANK;
  seq_lines_mark(table->parser->lines);
  seq_lines_be_patient(table->parser->lines, true);
  for (size_t seen = 0; seen < bytes; seen += table->parser->line.text.length + 1) {
    SeqRow row;
    read = split_next(table, waits, &row, &later);
    if (read == SEQ_READ_BLANK ||
        (read == SEQ_READ_ONE && (is_empty(table, row) || is_header_again(table, row))))
      continue;
    if (read != SEQ_READ_ONE || !visit(context, row)) break;
  }
  seq_lines_be_patient(table->parser->lines, false);
  seq_lines_unmark(table->parser->lines, true);
  return read == SEQ_READ_END;
}

SeqRead seq_table_await_row(SeqDataTable *table, bool wait, SeqError *error) {
  SeqRow row;
  SeqRead read = SEQ_READ_BLANK;
  seq_lines_mark(table->parser->lines);
  while (read == SEQ_READ_BLANK || (read == SEQ_READ_ONE && is_empty(table, row)))
    read = split_next(table, wait, &row, error);
  seq_lines_unmark(table->parser->lines, true);
  return read;
}

// Gives SEQ_READ_PART if it had to look ahead from the row, which is then to be read again.
static SeqRead read_settled(SeqDataTable *table, bool wait, SeqRow *row, SeqError *error) {
  SeqParser *parser = table->parser;
  seq_lines_mark(parser->lines);
  SeqRead read = split_next(table, wait, row, error);
  bool is_data = read == SEQ_READ_ONE && row->count > 0 && !is_header_again(table, *row);
  bool has_quotes =
      is_data && table->is_tsv && !table->is_whole_line && seq_tsv_has_new_quotes(&table->tsv, row->line);
  bool has_marks = is_data && !has_quotes && seq_table_note_marks(table, *row);
  bool is_total = is_data && !has_quotes && !has_marks && seq_may_be_total(table, *row);
  bool looks_ahead = has_quotes || has_marks || is_total;
  seq_lines_unmark(parser->lines, looks_ahead || read == SEQ_READ_LATER);
  if (!looks_ahead) return read;
  if (has_marks) seq_table_settle_marks(table);
  bool ok = has_quotes ? seq_tsv_settle_quotes(&table->tsv, parser,
                                               seq_columns_width(&table->columns, parser->port_count), error)
                       : !is_total || seq_check_not_total(table, error);
  return ok ? SEQ_READ_PART : SEQ_READ_FAILED;
}

// A line with nothing in it is a row only where a row has one field.
static void count_empty_row(SeqDataTable *table, bool has_fields) {
  if (!has_fields && table->width != 1) return;
  if (table->empty_rows.count++ == 0) table->empty_rows.first = table->parser->line.number;
}

SeqRead seq_table_next_row(SeqDataTable *table, bool wait, SeqRow *row, SeqError *error) {
  for (;;) {
    SeqRead read = read_settled(table, wait, row, error);
    if (read == SEQ_READ_PART) continue;
    if (read == SEQ_READ_BLANK && table->has_positions)
      count_empty_row(table, false);
    else if (read != SEQ_READ_ONE)
      return read;
    else if (is_header_again(table, *row))
      table->empty_rows.count = 0;
    else if (is_empty(table, *row))
      count_empty_row(table, row->count > 1);
    else
      return seq_table_check_width(table, *row, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
  }
}

void seq_table_release(SeqDataTable *table) {
  seq_csv_rows_release(&table->csv);
  seq_tsv_rows_release(&table->tsv);
  seq_columns_release(&table->columns);
  seq_bytes_release(&table->name_fields);
  seq_bytes_release(&table->name_text);
  seq_bytes_release(&table->header);
  seq_bytes_release(&table->is_read);
  seq_bytes_release(&table->group_columns);
}
