// Text and TSV: a line an example, with tabs between its columns. Backslashes are ordinary text, and so are
// quotes, unless a spreadsheet has plainly put them around a field.
#include "formats/csv_header.h"

#include <stdlib.h>

typedef struct {
  SeqColumns columns;
  SeqCsvRows quoted;
  SeqBytes fields, unquoted;
  SeqLine line; // the copy in `unquoted`
  SeqQuoting quoting;
  bool has_begun, has_header, has_warned;
} File;

static void close_file(void *state) {
  File *file = state;
  seq_columns_release(&file->columns);
  seq_csv_rows_release(&file->quoted);
  seq_bytes_release(&file->fields);
  seq_bytes_release(&file->unquoted);
  free(file);
}

static bool holds(SeqText text, char byte) { return memchr(text.start, byte, text.length); }

// Quotes

// What a field holds, if it is one quoted value of CSV.
static bool find_quoted_value(File *file, SeqText field, SeqText *value) {
  SeqLine line = {.file = "", .text = seq_text_trim(field)};
  SeqRow row;
  SeqError ignored;
  bool is_quoted = line.text.length >= 2 && line.text.start[0] == '"' &&
                   seq_csv_add_line(&file->quoted, &line, '\0', &row, &ignored) == SEQ_READ_ONE;
  (void)seq_csv_check_closed(&file->quoted, &ignored);
  if (is_quoted) *value = row.fields[0];
  return is_quoted;
}

// A spreadsheet quotes a field that holds a quote, which it doubles, or a comma, and R every field. Only the
// first is unlikely to be the text itself.
static bool drops_quotes(const SeqParser *parser, File *file, const SeqLine *line, SeqText field,
                         SeqText value) {
  if (file->quoting == SEQ_QUOTES_ENCLOSE) return true;
  bool has_doubled = holds(value, '"');
  SeqText whole = seq_text_trim(line->text);
  bool has_neighbour = whole.start[0] == '"' && memmem(whole.start, whole.length, "\"\t\"", 3);
  if (!file->has_warned && (has_doubled || has_neighbour || holds(value, ','))) {
    SEQ_WARN(parser, line, field.start,
             "the quotes around this field are read as %s; --quotes %s reads them as %s",
             has_doubled ? "a spreadsheet's" : "text", has_doubled ? "text" : "csv",
             has_doubled ? "text" : "a spreadsheet's");
    file->has_warned = true;
  }
  return has_doubled;
}

static bool split_line(const SeqParser *parser, File *file, SeqRow *row, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (file->quoting == SEQ_QUOTES_ARE_TEXT || !holds(line->text, '"'))
    return seq_split_at_tabs(line, &file->fields, row, error);
  file->unquoted.length = 0;
  if (!seq_bytes_append(&file->unquoted, line->text.start, line->text.length + 1))
    return seq_out_of_memory(error);
  file->line = (SeqLine){line->file, line->number, {file->unquoted.data, line->text.length}};
  if (!seq_split_at_tabs(&file->line, &file->fields, row, error)) return false;
  for (SeqText *field = file->fields.data, value; field < row->fields + row->count; field++) {
    if (!find_quoted_value(file, *field, &value) || !drops_quotes(parser, file, &file->line, *field, value))
      continue;
    char *place = (char *)file->unquoted.data + (field->start - file->line.text.start);
    memset(place, ' ', field->length);
    memcpy(place + 1, value.start, value.length);
    *field = (SeqText){place + 1, value.length};
  }
  return true;
}

// The header

// Looks for the ports' names in the line, without any quotes around them.
static bool match_names(const SeqParser *parser, File *file, SeqRow *row, SeqError *error) {
  file->quoting = parser->source.quoting == SEQ_QUOTES_ARE_TEXT ? SEQ_QUOTES_ARE_TEXT : SEQ_QUOTES_ENCLOSE;
  bool ok = split_line(parser, file, row, error) &&
            (seq_columns_by_name(&file->columns, parser, *row) || seq_out_of_memory(error));
  file->quoting = parser->source.quoting;
  return ok;
}

static bool accept_header(const SeqParser *parser, File *file, SeqRow row, SeqError *error) {
  file->has_header = true;
  if (file->quoting == SEQ_QUOTES_DETECT && holds(parser->line.text, '"')) file->quoting = SEQ_QUOTES_ENCLOSE;
  return seq_columns_check(&file->columns, row, error);
}

static bool is_json_example(const SeqParser *parser) {
  json_t *object = json_loadb(parser->line.text.start, parser->line.text.length, 0, NULL);
  bool is_example = json_object_get(object, seq_column_name(parser->model->ports, 0)) != NULL;
  json_decref(object);
  return is_example;
}

// A line of another format has no tab, so where one column is enough it would pass for an example.
static bool check_for_other_format(const SeqParser *parser, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (parser->source.header != SEQ_HEADER_DETECT || holds(line->text, '\t')) return true;
  if (is_json_example(parser))
    return seq_fail_at(error, line, NULL,
                       "this is JSON Lines; pass --format jsonl, or --no-header to read it as text");
  return seq_csv_count_names(parser, line) == 0 ||
         seq_fail_at(error, line, NULL,
                     "this may be a header of CSV; pass --format csv, or --no-header to read it as text");
}

typedef enum { NO_HEADER, TSV_HEADER, CSV_HEADER, BAD_HEADER } Finding;

static int32_t count_filled(SeqRow row) {
  int32_t count = 0;
  for (int32_t i = 0; i < row.count; i++) count += seq_text_trim(row.fields[i]).length > 0;
  return count;
}

// One name alone may well be a word of the data, so under a title it takes two. A line with as many fields as
// the header may be data too, as it is in a file that was sorted with its header.
static Finding judge_line(const SeqParser *parser, File *file, bool is_first, int32_t *widest,
                          SeqError *error) {
  SeqRow row;
  if (!match_names(parser, file, &row, error)) return BAD_HEADER;
  bool is_told = parser->source.header == SEQ_HEADER_PRESENT;
  const SeqColumns *columns = &file->columns;
  if (!columns->missing && columns->named && (is_first || is_told || columns->named_count > 1)) {
    if (!is_told && *widest >= count_filled(row)) {
      seq_line_error(
          error, row.line, NULL,
          "this looks like a header, but the lines above it look like data; --header skips them, and "
          "--no-header reads them all");
      return BAD_HEADER;
    }
    if (!is_told && columns->named_count == 1)
      SEQ_WARN(parser, row.line, NULL,
               "this line names `%s` and is read as a header; --header or --no-header settles it",
               columns->named);
    return accept_header(parser, file, row, error) ? TSV_HEADER : BAD_HEADER;
  }
  if (row.count == 1 && !parser->source.format && seq_csv_count_names(parser, &parser->line) > !is_told)
    return CSV_HEADER;
  if (count_filled(row) > *widest) *widest = count_filled(row);
  return NO_HEADER;
}

// From a pipe, only among the lines that have arrived with the first.
static Finding search_header(SeqParser *parser, File *file, SeqError *error) {
  int32_t widest = 0;
  for (int count = 0; count <= SEQ_MAX_TITLE_LINES; count++) {
    SeqError later; // it comes again in its turn
    if (seq_lines_next(parser->lines, false, &parser->line, &later) != SEQ_READ_ONE) break;
    Finding finding = judge_line(parser, file, count == 0, &widest, error);
    if (finding != NO_HEADER) return finding;
  }
  return NO_HEADER;
}

static bool go_without_header(const SeqParser *parser, File *file, SeqError *error) {
  SeqRow row;
  if (parser->source.header != SEQ_HEADER_ABSENT) {
    if (!match_names(parser, file, &row, error)) return false;
    if (parser->source.header == SEQ_HEADER_PRESENT) return seq_columns_check(&file->columns, row, error);
    if (!check_for_other_format(parser, error)) return false;
    if (file->columns.named)
      SEQ_WARN(parser, row.line, NULL,
               "this line names `%s` and is read as data, since it does not name every port; --header or "
               "--no-header settles it",
               file->columns.named);
  }
  return seq_columns_in_order(&file->columns, parser) || seq_out_of_memory(error);
}

// The lines stand marked before the first that is not blank. They are left at the first of the data.
static Finding begin(SeqParser *parser, File *file, SeqError *error) {
  file->has_begun = true;
  file->quoting = parser->source.quoting;
  if (parser->source.header != SEQ_HEADER_ABSENT) {
    seq_lines_unmark(parser->lines, true);
    seq_lines_mark(parser->lines);
    Finding finding = search_header(parser, file, error);
    seq_lines_unmark(parser->lines, finding != TSV_HEADER);
    if (finding != NO_HEADER) return finding;
    if (seq_lines_next(parser->lines, true, &parser->line, error) != SEQ_READ_ONE) return BAD_HEADER;
  }
  seq_lines_unmark(parser->lines, false);
  return go_without_header(parser, file, error) ? NO_HEADER : BAD_HEADER;
}

// Examples

static const char *likely_cause(const SeqLine *line, int32_t column_count) {
  if (column_count > 1) return "";
  if (holds(line->text, ',') || holds(line->text, ';'))
    return "; if commas or semicolons separate the columns, pass --format csv";
  return line->number == 1 ? "; a title needs a header below it" : "";
}

static bool find_cells(const SeqParser *parser, File *file, SeqCell *cells, SeqError *error) {
  const SeqModel *model = parser->model;
  if (model->port_count == 1 && !file->has_header && seq_column_count(model->ports) == 1) {
    cells[0] = (SeqCell){.line = &parser->line, .text = parser->line.text};
    return true;
  }
  SeqRow row;
  if (!split_line(parser, file, &row, error)) return false;
  for (int32_t port = 0; port < model->port_count; port++) {
    cells[port] = seq_columns_cell(&file->columns, port, row);
    if (cells[port].line || port >= parser->port_count) continue;
    return seq_fail_at(error, row.line, row.line->text.start + row.line->text.length,
                       "`%s` belongs in column %d, but the line has %d tab-separated column%s%s",
                       model->ports[port].name, seq_columns_needed(&file->columns, port), row.count,
                       seq_plural(row.count), likely_cause(row.line, row.count));
  }
  return true;
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (!parser->state && !(parser->state = calloc(1, sizeof(File)))) {
    seq_out_of_memory(error);
    return SEQ_READ_FAILED;
  }
  for (File *file = parser->state;;) {
    if (!file->has_begun) seq_lines_mark(parser->lines);
    SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read == SEQ_READ_ONE && !parser->keeps_blank_lines && seq_text_trim(parser->line.text).length == 0)
      read = SEQ_READ_BLANK;
    if (read != SEQ_READ_ONE) return read;
    switch (file->has_begun ? NO_HEADER : begin(parser, file, error)) {
    case NO_HEADER: return find_cells(parser, file, cells, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
    case TSV_HEADER: continue;
    case BAD_HEADER: return SEQ_READ_FAILED;
    case CSV_HEADER:
      close_file(file);
      parser->state = NULL;
      parser->format = &seq_csv_format;
      return seq_csv_format.next(parser, wait, cells, error);
    }
  }
}

const SeqFormat seq_tsv_format = {{"tsv", "txt", "text"}, next_example, close_file, NULL};
