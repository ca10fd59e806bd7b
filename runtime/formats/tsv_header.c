// A line of TSV that names the ports is its header, and shorter lines above that are a title. Most have none.
#include "formats/json_members.h"
#include "formats/table.h"

typedef enum { NO_HEADER, TSV_HEADER, CSV_HEADER, BAD_HEADER } Finding;

// Looks for the ports' names in the line, without any quotes around them.
static bool match_names(SeqDataTable *table, SeqRow *row, SeqError *error) {
  const SeqParser *parser = table->parser;
  bool is_plain = parser->source.quoting == SEQ_QUOTES_ARE_TEXT || !seq_text_holds(parser->line.text, '"');
  return (is_plain ? seq_split_at_tabs(&parser->line, &table->tsv.fields, row, error)
                   : seq_tsv_split_enclosed(&table->tsv, &parser->line, row, error)) &&
         (seq_columns_by_name(&table->columns, parser, *row) || seq_out_of_memory(error));
}

// Quotes in a header show that those of the rows enclose fields too.
static bool note_header(SeqDataTable *table, SeqError *error) {
  const SeqLine *line = &table->parser->line;
  if (table->tsv.quoting == SEQ_QUOTES_DETECT && seq_text_holds(line->text, '"'))
    table->tsv.quoting = SEQ_QUOTES_ENCLOSE;
  return !seq_may_be_lines(line, '\t', 1) || seq_refuse_return(line, error);
}

// A line of another format has no tab, so where one column is enough it would pass for an example.
static bool check_for_other_format(const SeqParser *parser, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (parser->source.header != SEQ_HEADER_DETECT || seq_text_holds(line->text, '\t')) return true;
  if (seq_json_has_port_key(parser, line->text))
    return seq_fail_at(error, line, NULL,
                       "this is JSON Lines; pass --format jsonl, or --no-header to read it as text");
  return seq_csv_count_names(parser, line) == 0 ||
         seq_fail_at(error, line, NULL,
                     "this may be a header of CSV; pass --format csv, or --no-header to read it as text");
}

static int32_t count_filled(SeqRow row) {
  int32_t count = 0;
  for (int32_t i = 0; i < row.count; i++) count += seq_text_trim(row.fields[i]).length > 0;
  return count;
}

// Whether a line that has just one name could be an example, with that name as its input or an output.
static bool could_be_example(const SeqDataTable *table, SeqRow row) {
  const SeqParser *parser = table->parser;
  const SeqModel *model = parser->model;
  int32_t column = seq_columns_needed(&table->columns, seq_placed_port(model, 0)) - 1;
  if (!seq_port_has_tokens(model->ports) || (model->port_count == 1 && row.count > 1)) return false;
  return column == 0 ||
         (column > 0 && column <= seq_output_count(model) &&
          seq_is_token_of(parser, model->input_count + column - 1, seq_text_trim(row.fields[column])));
}

// One name alone may well be a word of the data, so under a title it takes two. A line with as many fields as
// the header may be data too, as it is in a file that was sorted with its header.
static Finding judge_line(SeqDataTable *table, bool is_first, int32_t *widest, SeqError *error) {
  const SeqParser *parser = table->parser;
  SeqRow row;
  if (!match_names(table, &row, error)) return BAD_HEADER;
  bool is_told = parser->source.header == SEQ_HEADER_PRESENT;
  const SeqColumns *columns = &table->columns;
  if (!columns->missing && columns->named && (is_first || is_told || columns->named_count > 1)) {
    if (!is_told && *widest >= count_filled(row)) {
      seq_line_error(
          error, row.line, NULL,
          "this looks like a header, but the lines above it look like data; --header skips them, and "
          "--no-header reads them all");
      return BAD_HEADER;
    }
    if (!is_told && columns->named_count == 1 && could_be_example(table, row)) {
      seq_line_error(error, row.line, NULL,
                     "this line names `%s`, and may be a header or an example; pass --header or --no-header",
                     columns->named);
      return BAD_HEADER;
    }
    return note_header(table, error) && seq_table_take_header(table, row, error) ? TSV_HEADER : BAD_HEADER;
  }
  // A lone name of text may be a word in a sentence.
  int32_t least = is_told || !seq_port_has_tokens(parser->model->ports) ? 1 : 2;
  if (row.count == 1 && !parser->source.format && seq_csv_count_names(parser, &parser->line) >= least)
    return CSV_HEADER;
  if (count_filled(row) > *widest) *widest = count_filled(row);
  return NO_HEADER;
}

// From a pipe, only among the lines that have arrived with the first.
static Finding search_header(SeqDataTable *table, SeqError *error) {
  SeqParser *parser = table->parser;
  Finding finding = NO_HEADER;
  int32_t widest = 0;
  SeqError later; // it comes again in its turn
  seq_lines_mark(parser->lines);
  for (int count = 0; finding == NO_HEADER && count <= SEQ_MAX_TITLE_LINES &&
                      seq_lines_next(parser->lines, false, &parser->line, &later) == SEQ_READ_ONE;
       count++)
    finding = judge_line(table, count == 0, &widest, error);
  seq_lines_unmark(parser->lines, finding != TSV_HEADER);
  return finding;
}

static bool check_names_none(const SeqDataTable *table, SeqRow row, SeqError *error) {
  const SeqSource *source = &table->parser->source;
  const SeqColumns *columns = &table->columns;
  if (!seq_seeks_names(source)) return true;
  if (source->header == SEQ_HEADER_PRESENT) return !columns->named || seq_columns_check(columns, row, error);
  return check_for_other_format(table->parser, error) &&
         (!columns->named || seq_table_has_trained_header(table, row) ||
          seq_refuse_some_names(table, row, error));
}

SeqRead seq_tsv_find_header(SeqDataTable *table, SeqError *error) {
  SeqParser *parser = table->parser;
  const SeqSource *source = &parser->source;
  table->tsv.quoting = source->quoting;
  Finding finding = seq_seeks_names(source) ? search_header(table, error) : NO_HEADER;
  table->is_tsv = finding != CSV_HEADER;
  if (finding == CSV_HEADER) return seq_csv_find_header(table, error);
  if (finding != NO_HEADER) return finding == TSV_HEADER ? SEQ_READ_ONE : SEQ_READ_FAILED;
  SeqRow row;
  bool is_header = false;
  seq_lines_mark(parser->lines);
  bool ok = seq_lines_next(parser->lines, true, &parser->line, error) == SEQ_READ_ONE &&
            match_names(table, &row, error) && check_names_none(table, row, error) &&
            seq_table_go_without_names(table, row, &is_header, error) &&
            (!is_header || note_header(table, error));
  seq_lines_unmark(parser->lines, !is_header);
  return ok ? SEQ_READ_ONE : SEQ_READ_FAILED;
}
