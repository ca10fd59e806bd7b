// The header is the first row that names every column that is needed, with any of the usual separators. What
// lies above it is a title.
#include "formats/csv_header.h"

static const char usual_separators[] = ",;\t|";

// A row that may be the header.
typedef struct {
  int64_t line_number;
  char separator;
  int32_t named_count, field_count;
} Candidate;

// The next row, if the lines that have arrived make one. Anything else, a title's stray quote included, is no
// header.
static SeqRead try_row(SeqCsvTable *table, SeqParser *parser, char separator, SeqRow *row, SeqError *error) {
  SeqRead read = SEQ_READ_PART;
  SeqError ignored;
  for (int count = 0; read == SEQ_READ_PART && count < SEQ_MAX_TITLE_LINES; count++) {
    read = seq_lines_next(parser->lines, true, &parser->line, error);
    if (read == SEQ_READ_FAILED || (read == SEQ_READ_END && count == 0)) return read;
    if (read == SEQ_READ_ONE) read = seq_csv_add_line(&table->rows, &parser->line, separator, row, &ignored);
  }
  (void)seq_csv_check_closed(&table->rows, &ignored);
  return read == SEQ_READ_ONE && !seq_row_is_empty(*row) ? SEQ_READ_ONE : SEQ_READ_BLANK;
}

static bool is_better(Candidate candidate, Candidate best) {
  return candidate.named_count != best.named_count ? candidate.named_count > best.named_count
                                                   : candidate.field_count > best.field_count;
}

// Tries the coming line with each separator, and stays before it.
static SeqRead choose_separator(SeqCsvTable *table, SeqParser *parser, Candidate *best, SeqError *error) {
  const char given[] = {parser->source.separator, '\0'};
  *best = (Candidate){0};
  for (const char *separator = *given ? given : usual_separators; *separator; separator++) {
    SeqRow row;
    seq_lines_mark(parser->lines);
    SeqRead read = try_row(table, parser, *separator, &row, error);
    seq_lines_unmark(parser->lines, true);
    if (read == SEQ_READ_BLANK) continue;
    if (read != SEQ_READ_ONE) return read;
    if (!seq_columns_by_name(&table->columns, parser, row)) {
      seq_out_of_memory(error);
      return SEQ_READ_FAILED;
    }
    Candidate candidate = {row.line->number, *separator, table->columns.named_count, row.count};
    if (is_better(candidate, *best)) *best = candidate;
  }
  return best->separator ? SEQ_READ_ONE : SEQ_READ_BLANK;
}

static void adopt(SeqCsvTable *table, const SeqParser *parser, Candidate header) {
  table->separator = (char)(header.field_count > 1 || parser->source.separator ? header.separator : '\0');
  table->width = header.field_count;
}

static bool check_names(SeqCsvTable *table, const SeqParser *parser, SeqRow row, SeqError *error) {
  const char *group = parser->source.group;
  if (!seq_columns_by_name(&table->columns, parser, row)) return seq_out_of_memory(error);
  table->group_column = group ? seq_find_column(row, group) : SEQ_NO_COLUMN;
  if (group && table->group_column == SEQ_NO_COLUMN && !table->columns.missing)
    table->columns.missing = group;
  return seq_columns_check(&table->columns, row, error);
}

// Reads the candidate's row. Stays before it unless it is the header.
static bool take_header(SeqCsvTable *table, SeqParser *parser, Candidate candidate, SeqError *error) {
  SeqRow row = {0};
  seq_lines_mark(parser->lines);
  bool ok = try_row(table, parser, candidate.separator, &row, error) == SEQ_READ_ONE &&
            check_names(table, parser, row, error) &&
            (seq_bytes_append(&table->header, row.line->text.start, row.line->text.length) ||
             seq_out_of_memory(error));
  seq_lines_unmark(parser->lines, !ok);
  if (ok) adopt(table, parser, candidate);
  return ok;
}

static void add_advice(SeqError *error, Candidate nearest) {
  size_t length = strlen(error->message);
  (void)snprintf(error->message + length, sizeof error->message - length, "%s",
                 nearest.named_count > 0
                     ? ""
                     : "; a port's `from:` names its column, and --no-header takes the columns in order");
}

static SeqRead search(SeqCsvTable *table, SeqParser *parser, SeqError *error) {
  Candidate nearest = {0};
  SeqError failure = {0}, attempt = {0};
  for (int count = 0; count <= SEQ_MAX_TITLE_LINES;) {
    Candidate candidate;
    SeqRead read = choose_separator(table, parser, &candidate, error);
    if (read == SEQ_READ_FAILED) return read;
    if (read == SEQ_READ_END) break;
    if (read == SEQ_READ_ONE && take_header(table, parser, candidate, &attempt)) return read;
    if (read == SEQ_READ_ONE && is_better(candidate, nearest)) {
      nearest = candidate;
      failure = attempt;
    }
    if (seq_lines_next(parser->lines, true, &parser->line, error) == SEQ_READ_FAILED) return SEQ_READ_FAILED;
    bool is_blank = seq_text_trim(parser->line.text).length == 0;
    if (!nearest.separator && !failure.status &&
        memchr(parser->line.text.start, '"', parser->line.text.length))
      seq_line_error(&failure, &parser->line, NULL, "this is no header, as its quotes do not pair up");
    count += !is_blank;
  }
  if (!failure.status) return SEQ_READ_END;
  *error = failure;
  if (nearest.separator) add_advice(error, nearest);
  return SEQ_READ_FAILED;
}

// Of the separators in the first row, a comma may well be a decimal mark or text, and the others hardly.
static SeqRead begin_without_header(SeqCsvTable *table, SeqParser *parser, SeqError *error) {
  if (parser->source.group) {
    seq_error_set(error, SEQ_BAD_REQUEST, "--group names a column, so the file needs a header");
    return SEQ_READ_FAILED;
  }
  table->group_column = SEQ_NO_COLUMN;
  if (!seq_columns_in_order(&table->columns, parser)) {
    seq_out_of_memory(error);
    return SEQ_READ_FAILED;
  }
  const char given[] = {parser->source.separator, '\0'};
  int32_t needed = parser->port_count ? seq_columns_needed(&table->columns, parser->port_count - 1) : 1;
  for (;;) {
    Candidate best = {0};
    for (const char *separator = *given ? given : ",|;\t"; *separator; separator++) {
      SeqRow row;
      seq_lines_mark(parser->lines);
      SeqRead read = try_row(table, parser, *separator, &row, error);
      seq_lines_unmark(parser->lines, true);
      if (read == SEQ_READ_FAILED || read == SEQ_READ_END) return read;
      if (read == SEQ_READ_ONE && (!best.separator || (row.count > 1 && row.count >= needed)))
        best = (Candidate){.separator = *separator, .field_count = row.count};
    }
    adopt(table, parser, best);
    if (best.separator) return SEQ_READ_ONE;
    seq_lines_mark(parser->lines);
    SeqRead read = seq_lines_next(parser->lines, true, &parser->line, error);
    bool is_bad = read == SEQ_READ_ONE && memchr(parser->line.text.start, '"', parser->line.text.length);
    seq_lines_unmark(parser->lines, is_bad);
    if (is_bad) table->separator = (char)(*given ? *given : ',');
    if (is_bad || read != SEQ_READ_ONE) return read;
  }
}

SeqRead seq_csv_find_header(SeqCsvTable *table, SeqParser *parser, SeqError *error) {
  return (parser->source.header == SEQ_HEADER_ABSENT ? begin_without_header : search)(table, parser, error);
}

void seq_csv_table_release(SeqCsvTable *table) {
  seq_csv_rows_release(&table->rows);
  seq_columns_release(&table->columns);
  seq_bytes_release(&table->header);
}

int32_t seq_csv_count_names(const SeqParser *parser, const SeqLine *line) {
  SeqCsvTable table = {0};
  SeqError ignored;
  int32_t count = 0;
  for (const char *separator = ",;"; *separator && count == 0; separator++) {
    SeqRow row;
    if (memchr(line->text.start, *separator, line->text.length) &&
        seq_csv_add_line(&table.rows, line, *separator, &row, &ignored) == SEQ_READ_ONE && row.count > 1 &&
        seq_columns_by_name(&table.columns, parser, row) && !table.columns.missing)
      count = table.columns.named_count;
    (void)seq_csv_check_closed(&table.rows, &ignored);
  }
  seq_csv_table_release(&table);
  return count;
}
