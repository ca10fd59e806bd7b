// Finds out what the mark in a number such as 1,234 means, before the first of them is read.
#include "formats/table.h"

enum { HINTING_LINES = 1000 };

typedef struct {
  SeqDataTable *table;
  SeqDecimalMark doubt; // the mark of a doubtful number
  size_t bytes;
} MarkSearch;

static SeqNumeral scan(SeqText field) {
  if (!seq_text_holds(field, '.') && !seq_text_holds(field, ',')) return (SeqNumeral){0};
  return seq_scan_numeral(seq_text_trim(field), SEQ_DECIMAL_DETECT);
}

// In a cell of several numbers, a comma may part them, and shows nothing.
static void note_port(MarkSearch *search, int32_t index, SeqRow row) {
  SeqDataTable *table = search->table;
  const SeqPort *port = &table->parser->model->ports[index];
  SeqCell cell = seq_port_has_tokens(port) ? (SeqCell){0} : seq_columns_cell(&table->columns, index, row);
  size_t count = cell.line ? seq_cell_field_count(&cell) : 0;
  if (!cell.is_run &&
      !(count == (size_t)port->width && (table->has_positions || port->kind == SEQ_PORT_VECTOR)))
    return;
  for (size_t i = 0; i < count; i++) {
    SeqNumeral numeral = scan(seq_cell_field(&cell, i));
    if (numeral.is_doubtful && search->doubt != SEQ_DECIMAL_COMMA) search->doubt = numeral.mark;
    if (!numeral.is_doubtful) table->parser->numerals.shown |= numeral.mark;
  }
}

static void note_row(MarkSearch *search, SeqRow row, bool takes_hints) {
  SeqDataTable *table = search->table;
  if (!seq_columns_fit(&table->columns, row)) return;
  for (int32_t port = 0; port < table->parser->port_count; port++) note_port(search, port, row);
  const bool *is_read = table->is_read.data;
  for (int32_t i = 0; takes_hints && table->width && i < row.count && (size_t)i < table->is_read.length;
       i++) {
    SeqNumeral numeral = is_read[i] ? (SeqNumeral){0} : scan(row.fields[i]);
    if (!numeral.is_doubtful) table->parser->numerals.hinted |= numeral.mark;
  }
}

bool seq_table_note_marks(SeqDataTable *table, SeqRow row) {
  const SeqNumerals *numerals = &table->parser->numerals;
  if (table->has_marks_settled || numerals->given || numerals->shown) return false;
  MarkSearch search = {.table = table};
  note_row(&search, row, row.line->number < HINTING_LINES);
  return search.doubt && !numerals->shown;
}

// It looks far only for what would otherwise be an error.
static bool look_at(void *context, SeqRow row) {
  MarkSearch *search = context;
  const SeqNumerals *numerals = &search->table->parser->numerals;
  note_row(search, row, true);
  search->bytes += row.line->text.length;
  return !numerals->shown &&
         (search->bytes < SEQ_HEAD_BYTES || !seq_numerals_settle(numerals, search->doubt));
}

void seq_table_settle_marks(SeqDataTable *table) {
  (void)seq_table_preview(table, SEQ_FAR_BYTES, seq_table_is_read_whole(table), look_at,
                          &(MarkSearch){.table = table});
  table->has_marks_settled = true;
}
