// Backslashes are ordinary text, and so are quotes, unless a spreadsheet has plainly put them around a field.
#include "formats/tsv_rows.h"

typedef enum {
  STRAY,   // 5" disk, or "no" he said
  OPEN,    // "no
  WRAPPED, // "no"
  DOUBLED, // "say ""no"""
} Quotes;

// For the last two, also what the field holds as CSV.
static Quotes classify(SeqTsvRows *rows, SeqText field, SeqText *value) {
  SeqLine line = {.file = "", .text = seq_text_trim(field)};
  SeqRow row;
  SeqError ignored;
  if (line.text.start[0] != '"') return STRAY;
  SeqRead read = seq_csv_add_line(&rows->field, &line, '\0', &row, &ignored);
  (void)seq_csv_check_closed(&rows->field, &ignored);
  if (read != SEQ_READ_ONE) return read == SEQ_READ_PART ? OPEN : STRAY;
  *value = row.fields[0];
  return seq_text_holds(*value, '"') ? DOUBLED : WRAPPED;
}

bool seq_tsv_split_enclosed(SeqTsvRows *rows, const SeqLine *line, SeqRow *row, SeqError *error) {
  rows->unquoted.length = 0;
  if (!seq_bytes_append(&rows->unquoted, line->text.start, line->text.length + 1))
    return seq_out_of_memory(error);
  rows->line = (SeqLine){line->file, line->number, .text = {rows->unquoted.data, line->text.length}};
  if (!seq_split_at_tabs(&rows->line, &rows->fields, row, error)) return false;
  for (SeqText *field = rows->fields.data; field < row->fields + row->count; field++) {
    SeqText value = {0};
    if (!seq_text_holds(*field, '"') || classify(rows, *field, &value) < WRAPPED) continue;
    char *place = (char *)rows->unquoted.data + (field->start - rows->line.text.start);
    memset(place, ' ', field->length);
    memcpy(place + 1, value.start, value.length);
    *field = (SeqText){place + 1, value.length};
  }
  return true;
}

// A line that CSV would refuse, such as one with `"no" he said`, is split a field at a time.
bool seq_tsv_read_row(SeqTsvRows *rows, SeqParser *parser, SeqRow *row, SeqError *error) {
  if (rows->quoting != SEQ_QUOTES_ENCLOSE || !seq_text_holds(parser->line.text, '"'))
    return seq_split_at_tabs(&parser->line, &rows->fields, row, error);
  if (!seq_csv_check_library(&parser->line, error)) return false;
  SeqRead read = seq_csv_add_line(&rows->whole, &parser->line, '\t', row, error);
  if (read == SEQ_READ_FAILED) return seq_tsv_split_enclosed(rows, &parser->line, row, error);
  while (read == SEQ_READ_PART) {
    read = seq_lines_next(parser->lines, true, &parser->line, error);
    if (read == SEQ_READ_END) return seq_csv_check_closed(&rows->whole, error);
    if (read == SEQ_READ_ONE) read = seq_csv_add_line(&rows->whole, &parser->line, '\t', row, error);
  }
  rows->whole.is_begun = false;
  return read == SEQ_READ_ONE;
}

// What quotes are
//
// A spreadsheet quotes a field that holds a quote, which it doubles, or a comma, a tab or a line end, and R
// every field. Only the first is unlikely to be the text itself. A quote anywhere else shows that neither
// wrote the file.

#define SETTLE_QUOTES "pass --quotes csv if a spreadsheet or a library saved the file, or else --quotes text"

typedef struct {
  SeqTsvRows *rows;
  int32_t width, minded; // fields that a row needs, and those whose quotes matter
  int64_t doubled_line, stray_line, wrapped_line;
  SeqError doubt, *error;
  bool has_failed;
} Evidence;

static void note_fields(Evidence *found, SeqRow row) {
  const SeqLine *line = row.line;
  bool may_be_enclosed = found->rows->whole.is_begun;
  for (const SeqText *field = row.fields;
       field < row.fields + row.count && field < row.fields + found->minded; field++) {
    if (!seq_text_holds(*field, '"')) continue;
    SeqText value = {0};
    Quotes quotes = classify(found->rows, *field, &value);
    may_be_enclosed |= quotes == OPEN;
    if (quotes == STRAY && !may_be_enclosed) found->stray_line = line->number;
    if (quotes == DOUBLED) found->doubled_line = line->number;
    if (quotes != WRAPPED) continue;
    found->wrapped_line = line->number;
    const char *end = field->start + field->length;
    if (!found->doubt.status && ((end[0] == '\t' && end[1] == '"') || seq_text_holds(value, ',')))
      seq_line_error(&found->doubt, line, field->start,
                     "these quotes may enclose the field or be part of it; " SETTLE_QUOTES);
  }
}

// Follows the lines as CSV would read them, to see whether that makes other rows which are just as good.
static void note_enclosure(Evidence *found, SeqRow plain) {
  SeqCsvRows *whole = &found->rows->whole;
  SeqError ignored;
  SeqRow row;
  if (plain.line->number > whole->line.number + SEQ_MAX_TITLE_LINES) whole->is_begun = false;
  if (seq_csv_add_line(whole, plain.line, '\t', &row, &ignored) != SEQ_READ_ONE || row.count < found->width)
    return;
  bool has_line_end = row.line->number < plain.line->number;
  if ((has_line_end || row.count != plain.count) && !found->doubt.status)
    seq_line_error(&found->doubt, row.line, NULL,
                   "quotes here may enclose a field that holds a %s; " SETTLE_QUOTES,
                   has_line_end ? "line end" : "tab");
}

static bool note_line(void *context, const SeqLine *line) {
  Evidence *found = context;
  SeqTsvRows *rows = found->rows;
  rows->seen_line = line->number;
  if (!rows->whole.is_begun && !seq_text_holds(line->text, '"')) return true;
  SeqRow row;
  found->has_failed = !seq_csv_check_library(line, found->error) ||
                      !seq_split_at_tabs(line, &rows->fields, &row, found->error);
  if (found->has_failed) return false;
  note_fields(found, row);
  note_enclosure(found, row);
  return !found->stray_line;
}

bool seq_tsv_settle_quotes(SeqTsvRows *rows, SeqParser *parser, int32_t width, SeqError *error) {
  bool may_read_output = parser->port_count < parser->model->port_count && !parser->ignores_output;
  Evidence found = {rows, width, may_read_output ? SEQ_MAX_COLUMNS : width, .error = error};
  seq_lines_preview(parser->lines, SEQ_FAR_BYTES, note_line, &found);
  rows->whole.is_begun = false;
  if (found.has_failed) return false;
  int64_t text_line = found.stray_line ? found.stray_line : rows->kept_line;
  if (found.doubled_line && text_line)
    return seq_doubt_at(
        error, (&(SeqLine){.file = parser->line.file, .number = rows->seen_line}), NULL,
        "line %lld has quotes as CSV doubles them, and line %lld as text has them; " SETTLE_QUOTES,
        (long long)found.doubled_line, (long long)text_line);
  if (found.doubled_line || found.stray_line)
    rows->quoting = found.stray_line ? SEQ_QUOTES_ARE_TEXT : SEQ_QUOTES_ENCLOSE;
  if (found.wrapped_line) rows->kept_line = found.wrapped_line;
  if (rows->quoting != SEQ_QUOTES_DETECT || !found.doubt.status) return true;
  *error = found.doubt;
  error->status = SEQ_DOUBTFUL_DATA;
  return false;
}

void seq_tsv_rows_release(SeqTsvRows *rows) {
  seq_csv_rows_release(&rows->field);
  seq_csv_rows_release(&rows->whole);
  seq_bytes_release(&rows->fields);
  seq_bytes_release(&rows->unquoted);
}
