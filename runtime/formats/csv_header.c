// The header is the first row that names every column that is needed, with any of the usual separators. What
// lies above it is a title. A title may hold one name by chance, so the rows below such a line must fit it.
#include "formats/table.h"

static const char usual_separators[] = ",;\t|";

// A row that may be the header.
typedef struct {
  int64_t line_number;
  char separator;
  int32_t named_count, field_count, filled_count;
  bool names_all;
} HeaderCandidate;

// The next row, if the lines make one. Anything else, a title's stray quote included, is SEQ_READ_BLANK.
static SeqRead try_row(SeqDataTable *table, char separator, bool wait, SeqRow *row, SeqError *error) {
  SeqParser *parser = table->parser;
  SeqRead read = SEQ_READ_PART;
  SeqError ignored;
  for (int count = 0; read == SEQ_READ_PART && count < SEQ_MAX_TITLE_LINES; count++) {
    read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read != SEQ_READ_ONE && count == 0) return read;
    if (read == SEQ_READ_ONE) read = seq_csv_add_line(&table->csv, &parser->line, separator, row, &ignored);
  }
  table->csv.is_begun = false;
  return read == SEQ_READ_ONE && !seq_row_is_empty(*row) ? SEQ_READ_ONE : SEQ_READ_BLANK;
}

static bool is_better(HeaderCandidate candidate, HeaderCandidate best) {
  return candidate.named_count != best.named_count ? candidate.named_count > best.named_count
                                                   : candidate.field_count > best.field_count;
}

// Tries the coming line with each separator, and stays before it.
static SeqRead choose_separator(SeqDataTable *table, bool wait, HeaderCandidate *best, SeqError *error) {
  SeqParser *parser = table->parser;
  const char given[] = {parser->source.separator, '\0'};
  *best = (HeaderCandidate){0};
  for (const char *separator = *given ? given : usual_separators; *separator; separator++) {
    SeqRow row;
    seq_lines_mark(parser->lines);
    SeqRead read = try_row(table, *separator, wait, &row, error);
    seq_lines_unmark(parser->lines, true);
    if (read == SEQ_READ_BLANK) continue;
    if (read != SEQ_READ_ONE) return read;
    if (!seq_columns_by_name(&table->columns, parser, row)) {
      seq_out_of_memory(error);
      return SEQ_READ_FAILED;
    }
    const SeqColumns *columns = &table->columns;
    HeaderCandidate candidate = {row.line->number,          *separator,       columns->named_count, row.count,
                                 seq_row_filled_width(row), !columns->missing};
    if (is_better(candidate, *best)) *best = candidate;
  }
  return best->separator ? SEQ_READ_ONE : SEQ_READ_BLANK;
}

// The lines stand before the candidate, and stay there.
static bool is_fitted_by_rows(SeqDataTable *table, HeaderCandidate header) {
  SeqError later; // it comes again in its turn
  SeqRow row;
  int count = 0;
  size_t bytes = 0;
  bool fits = header.field_count > 1;
  seq_lines_mark(table->parser->lines);
  for (; fits && count < SEQ_MAX_TITLE_LINES && (count < 2 || bytes < SEQ_HEAD_BYTES);
       bytes += table->parser->line.text.length + 1) {
    SeqRead read = try_row(table, header.separator, false, &row, &later);
    if (read == SEQ_READ_BLANK) continue;
    if (read != SEQ_READ_ONE) break;
    fits = row.count >= header.filled_count && seq_row_filled_width(row) <= header.field_count;
    count++;
  }
  seq_lines_unmark(table->parser->lines, true);
  return fits && count > 1;
}

typedef struct {
  HeaderCandidate nearest; // the header, or else the row that comes nearest to being one
  int64_t rival;           // the line of a lone name above it, or 0
  int64_t quoted;          // the first line whose quotes do not pair up, or 0
} HeaderSearch;

static bool is_certain(const SeqParser *parser, HeaderCandidate header) {
  return header.named_count > 1 || parser->source.group || parser->source.header == SEQ_HEADER_PRESENT;
}

// Whether the search is over.
static bool consider(SeqDataTable *table, HeaderSearch *search, HeaderCandidate candidate) {
  HeaderCandidate first = search->nearest;
  if (!candidate.names_all || !first.names_all) {
    if (!first.names_all && (candidate.names_all || is_better(candidate, first))) search->nearest = candidate;
    return candidate.names_all &&
           (is_certain(table->parser, candidate) || is_fitted_by_rows(table, candidate));
  }
  if (candidate.field_count <= first.field_count || !is_fitted_by_rows(table, candidate)) return false;
  search->nearest = candidate;
  if (first.field_count == 1) search->rival = first.line_number;
  return true;
}

// Once it has a header, it goes on only among the lines that have arrived.
static bool search_title(SeqDataTable *table, HeaderSearch *search, SeqError *error) {
  SeqParser *parser = table->parser;
  size_t bytes = 0;
  for (int count = 0; count <= SEQ_MAX_TITLE_LINES && bytes < SEQ_HEAD_BYTES;) {
    bool is_found = search->nearest.names_all;
    HeaderCandidate candidate;
    SeqRead read = choose_separator(table, !is_found, &candidate, error);
    if (read == SEQ_READ_FAILED) return is_found;
    if ((read != SEQ_READ_ONE && read != SEQ_READ_BLANK) ||
        (read == SEQ_READ_ONE && consider(table, search, candidate)))
      break;
    if (seq_lines_next(parser->lines, true, &parser->line, error) != SEQ_READ_ONE) return is_found;
    if (!search->quoted && read == SEQ_READ_BLANK && seq_text_holds(parser->line.text, '"'))
      search->quoted = parser->line.number;
    count += seq_text_trim(parser->line.text).length > 0;
    if (is_found) bytes += parser->line.text.length + 1;
  }
  return true;
}

// Reads up to the candidate's row, and finds its names.
static bool go_to(SeqDataTable *table, HeaderCandidate candidate, SeqRow *row, SeqError *error) {
  SeqParser *parser = table->parser;
  for (bool is_there = false; !is_there;) {
    seq_lines_mark(parser->lines);
    SeqRead read = seq_lines_next(parser->lines, true, &parser->line, error);
    is_there = parser->line.number == candidate.line_number;
    seq_lines_unmark(parser->lines, is_there);
    if (read != SEQ_READ_ONE) return false;
  }
  table->separator =
      (char)(candidate.field_count > 1 || parser->source.separator ? candidate.separator : '\0');
  return try_row(table, candidate.separator, true, row, error) == SEQ_READ_ONE &&
         seq_csv_check_returns(&parser->line, candidate.separator, 1, error) &&
         (seq_columns_by_name(&table->columns, parser, *row) || seq_out_of_memory(error));
}

static bool take_found(SeqDataTable *table, HeaderSearch search, SeqError *error) {
  const SeqParser *parser = table->parser;
  SeqRow row;
  if (!go_to(table, search.nearest, &row, error)) return false;
  // Under a lone name of text, any line could be an example.
  if (search.rival && seq_port_has_tokens(parser->model->ports))
    return seq_fail_at(
        error, row.line, NULL,
        "the header may be this line or line %lld; pass --header for that one, or for this one %s",
        (long long)search.rival, seq_advise_leaving_out(parser, 1, row.line->number - 1).text);
  if (!search.nearest.names_all && search.nearest.named_count > 0 && parser->source.columns)
    return seq_refuse_some_names(table, row, error);
  if (seq_table_take_header(table, row, error)) return true;
  size_t length = strlen(error->message);
  if (search.nearest.named_count == 0)
    (void)snprintf(
        error->message + length, sizeof error->message - length,
        "; name a port's column with `from:`, or all the fields with --columns. With --header the ports take "
        "them in order, and with --no-header this row is data");
  return false;
}

// Of the separators in the first row, a comma may well be a decimal mark or text, and the others hardly.
static SeqRead find_first_row(SeqDataTable *table, HeaderCandidate *best, SeqError *error) {
  SeqParser *parser = table->parser;
  const char given[] = {parser->source.separator, '\0'};
  if (!seq_columns_in_order(&table->columns, parser, true)) {
    seq_out_of_memory(error);
    return SEQ_READ_FAILED;
  }
  int32_t needed = parser->port_count && !parser->source.columns
                       ? seq_columns_width(&table->columns, parser->port_count)
                       : 1;
  bool is_lone = needed == 1 && !parser->source.columns && parser->source.decimal_mark == SEQ_DECIMAL_COMMA;
  for (*best = (HeaderCandidate){0};;) {
    for (const char *separator = *given ? given : is_lone ? "|;\t" : ",|;\t"; *separator; separator++) {
      SeqRow row;
      seq_lines_mark(parser->lines);
      SeqRead read = try_row(table, *separator, true, &row, error);
      seq_lines_unmark(parser->lines, true);
      if (read == SEQ_READ_FAILED || read == SEQ_READ_END) return read;
      if (read == SEQ_READ_ONE && (!best->separator || (row.count > 1 && row.count >= needed)))
        *best = (HeaderCandidate){row.line->number, *separator, .field_count = row.count};
    }
    if (best->separator) return SEQ_READ_ONE;
    SeqRead read = seq_lines_next(parser->lines, true, &parser->line, error);
    if (read != SEQ_READ_ONE) return read;
    if (!seq_text_holds(parser->line.text, '"')) continue;
    seq_line_error(error, &parser->line, NULL, "the quotes of this row do not pair up");
    return SEQ_READ_FAILED;
  }
}

// Gives SEQ_READ_BLANK, and stays where it was, unless a flag or the weights say what the fields are.
static SeqRead go_without_names(SeqDataTable *table, bool has_some_names, SeqError *error) {
  SeqLines *lines = table->parser->lines;
  HeaderCandidate first;
  SeqRow row;
  bool is_header = false;
  seq_lines_mark(lines);
  SeqRead read = find_first_row(table, &first, error);
  if (read == SEQ_READ_ONE && !go_to(table, first, &row, error)) read = SEQ_READ_FAILED;
  if (read == SEQ_READ_ONE &&
      !(has_some_names ? seq_table_has_trained_header : seq_table_knows_fields)(table, row))
    read = SEQ_READ_BLANK;
  if (read == SEQ_READ_ONE && !seq_table_go_without_names(table, row, &is_header, error))
    read = SEQ_READ_FAILED;
  seq_lines_unmark(lines, !is_header);
  return read;
}

SeqRead seq_csv_find_header(SeqDataTable *table, SeqError *error) {
  SeqParser *parser = table->parser;
  if (!seq_csv_library(error)) return SEQ_READ_FAILED;
  HeaderSearch search = {0};
  if (seq_seeks_names(&parser->source)) {
    seq_lines_mark(parser->lines);
    bool ok = search_title(table, &search, error);
    seq_lines_unmark(parser->lines, true);
    if (!ok) return SEQ_READ_FAILED;
  }
  if (!search.nearest.separator && search.quoted) {
    seq_line_error(error, &(SeqLine){.file = parser->line.file, .number = search.quoted}, NULL,
                   "this is no header, as its quotes do not pair up");
    return SEQ_READ_FAILED;
  }
  SeqRead read = search.nearest.names_all ? SEQ_READ_BLANK
                                          : go_without_names(table, search.nearest.named_count > 0, error);
  if (read != SEQ_READ_BLANK) return read;
  return take_found(table, search, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
}

int32_t seq_csv_count_names(const SeqParser *parser, const SeqLine *line) {
  SeqCsvRows rows = {0};
  SeqColumns columns = {0};
  int32_t count = 0;
  for (const char *separator = ",;"; *separator && count == 0; separator++) {
    SeqRow row;
    SeqError ignored;
    rows.is_begun = false;
    if (seq_text_holds(line->text, *separator) &&
        seq_csv_add_line(&rows, line, *separator, &row, &ignored) == SEQ_READ_ONE && row.count > 1 &&
        seq_columns_by_name(&columns, parser, row) && !columns.missing)
      count = columns.named_count;
  }
  seq_csv_rows_release(&rows);
  seq_columns_release(&columns);
  return count;
}
