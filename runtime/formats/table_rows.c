// Gives out a table's rows of data, each once nothing about it is in doubt.
#include "formats/table.h"

#include <ctype.h>
#include <strings.h>

// Decimal marks
//
// Finds out what the mark in a number such as 1,234 means, before the first of them is read.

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

// Notes what a row's numbers show of the decimal mark. True if one of them is in doubt.
static bool table_note_marks(SeqDataTable *table, SeqRow row) {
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

// Looks for what settles that, from its row on.
static void table_settle_marks(SeqDataTable *table) {
  (void)seq_table_preview(table, SEQ_FAR_BYTES, seq_table_is_read_whole(table), look_at,
                          &(MarkSearch){.table = table});
  table->has_marks_settled = true;
}

// Rows of totals
//
// The last rows of a table of numbers, if each begins with another of these names, may sum it up or be data.

// The later ones could be a person or an event, so they count only beside one of the first.
static const char *const names[] = {"total", "totals", "grand total", "sum",     "average", "mean", "median",
                                    "min",   "max",    "minimum",     "maximum", "count",   "std",  "stdev"};
enum { PLAIN_NAMES = (1 << 6) - 1 };

// The bit of the row's name, or 0.
static uint32_t name_of(SeqRow row) {
  SeqText field = seq_text_trim(row.fields[0]);
  if (field.length == 0 || !isalpha((unsigned char)*field.start)) return 0;
  field.length -= field.start[field.length - 1] == ':';
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (field.length == strlen(names[i]) && strncasecmp(field.start, names[i], field.length) == 0)
      return 1U << i;
  return 0;
}

static bool may_be_total(const SeqDataTable *table, SeqRow row) {
  if (!(name_of(row) & ~table->ordinary_names)) return false;
  const SeqModel *model = table->parser->model;
  return seq_has_numbers(model, model->port_count) && table->is_read.length > 0 &&
         !*(const bool *)table->is_read.data && !table->parser->source.as_read;
}

typedef struct {
  uint32_t ordinary, seen;
  SeqLine first;
  char name[16];
  int64_t last;
} SummaryRows;

static bool add_total(void *context, SeqRow row) {
  SummaryRows *totals = context;
  uint32_t name = name_of(row) & ~(totals->seen | totals->ordinary);
  if (name && !totals->seen) {
    totals->first = (SeqLine){.file = row.line->file, .number = row.line->number};
    (void)snprintf(totals->name, sizeof totals->name, "%.*s", SEQ_EXCERPT(seq_text_trim(row.fields[0])));
  }
  totals->seen |= name;
  totals->last = row.line->number;
  return name;
}

// For such a row, which the lines stand before. Fails if all that follow are alike.
static bool check_not_total(SeqDataTable *table, SeqError *error) {
  SummaryRows totals = {.ordinary = table->ordinary_names};
  bool are_last = seq_table_preview(table, SEQ_FAR_BYTES, true, add_total, &totals);
  table->ordinary_names |= totals.seen;
  return !are_last || !(totals.seen & PLAIN_NAMES) ||
         seq_doubt_at(error, &totals.first, NULL,
                      "`%s` may sum up the rows above it; if so, %s, and if it is data, pass --as-read",
                      totals.name,
                      seq_advise_leaving_out(table->parser, totals.first.number, totals.last).text);
}

// Rows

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

static SeqRead spell_next(SeqDataTable *table, SeqRow *row, SeqError *error) {
  SeqParser *parser = table->parser;
  SeqRead read = seq_lines_next(parser->lines, true, &parser->line, error);
  return read != SEQ_READ_ONE ||
                 seq_spell_memory_row(&table->spelt, parser->source.memory, &parser->line, row, error)
             ? read
             : SEQ_READ_FAILED;
}

static SeqRead split_next(SeqDataTable *table, bool wait, SeqRow *row, SeqError *error) {
  if (table->parser->source.memory) return spell_next(table, row, error);
  return (table->is_tsv ? split_tsv : split_csv)(table, wait, row, error);
}

// In a lone column of text, the header's word may well be an example too.
static bool is_header_again(const SeqDataTable *table, SeqRow row) {
  return table->header.length > 0 && !table->parser->source.memory &&
         seq_text_equal(row.line->text, seq_bytes_text(&table->header)) &&
         (row.count > 1 || !seq_port_has_tokens(table->parser->model->ports));
}

// In a lone column, pandas writes an empty value as `""`. In memory, each row is meant.
static bool is_empty(const SeqDataTable *table, SeqRow row) {
  return !table->is_tsv && !table->parser->source.memory && seq_row_is_empty(row) &&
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
  bool has_marks = is_data && !has_quotes && table_note_marks(table, *row);
  bool is_total = is_data && !has_quotes && !has_marks && may_be_total(table, *row);
  bool looks_ahead = has_quotes || has_marks || is_total;
  seq_lines_unmark(parser->lines, looks_ahead || read == SEQ_READ_LATER);
  if (!looks_ahead) return read;
  if (has_marks) table_settle_marks(table);
  bool ok = has_quotes ? seq_tsv_settle_quotes(&table->tsv, parser,
                                               seq_columns_width(&table->columns, parser->port_count), error)
                       : !is_total || check_not_total(table, error);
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
    if (read == SEQ_READ_ONE && !table->has_positions && seq_answers_every_line(table->parser) &&
        is_empty(table, *row))
      return SEQ_READ_BLANK;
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
  seq_bytes_release(&table->spelt.text);
  seq_bytes_release(&table->spelt.fields);
  seq_columns_release(&table->columns);
  seq_bytes_release(&table->name_fields);
  seq_bytes_release(&table->name_text);
  seq_bytes_release(&table->header);
  seq_bytes_release(&table->is_read);
  seq_bytes_release(&table->group_columns);
}
