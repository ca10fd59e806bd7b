// Accounts for every field of a table: by its header, by --columns, or by the order of the ports.
#include "formats/table.h"

#include <stdlib.h>

static bool finish_naming(SeqDataTable *table, SeqError *error) {
  int32_t count =
      table->width ? table->width : seq_columns_width(&table->columns, table->parser->model->port_count);
  bool *is_read = seq_bytes_zeros(&table->is_read, (size_t)count);
  if (!is_read) return seq_out_of_memory(error);
  seq_columns_mark_read(&table->columns, is_read, count);
  if (!table->is_whole_line) seq_columns_describe(&table->columns, table->parser, table->names);
  return true;
}

static bool keep_header(SeqDataTable *table, SeqRow header) {
  table->width = header.count;
  table->filled_width = seq_row_filled_width(header);
  return seq_bytes_append(&table->header, header.line->text.start, header.line->text.length);
}

bool seq_table_take_header(SeqDataTable *table, SeqRow header, SeqError *error) {
  if (!seq_columns_check(&table->columns, header, error)) return false;
  SeqText text = header.line->text;
  if (!keep_header(table, header) || !seq_bytes_append(&table->name_text, text.start, text.length) ||
      !seq_bytes_append(&table->name_fields, header.fields, (size_t)header.count * sizeof(SeqText)))
    return seq_out_of_memory(error);
  SeqText *fields = table->name_fields.data;
  for (int32_t i = 0; i < header.count; i++)
    fields[i].start = (char *)table->name_text.data + (fields[i].start - text.start);
  table->names_line = (SeqLine){.file = header.line->file, .number = header.line->number};
  table->names = (SeqRow){&table->names_line, fields, header.count};
  return finish_naming(table, error);
}

SeqRead seq_table_take_names(SeqDataTable *table, SeqError *error) {
  const SeqSource *source = &table->parser->source;
  SeqLine line = {.file = source->path};
  SeqRow names;
  bool ok = seq_spell_memory_row(&table->spelt, source->memory, &line, &names, error) &&
            (seq_columns_by_name(&table->columns, table->parser, names) || seq_out_of_memory(error)) &&
            seq_table_take_header(table, names, error);
  return ok ? SEQ_READ_ONE : SEQ_READ_FAILED;
}

// Files without names

bool seq_table_has_trained_header(const SeqDataTable *table, SeqRow first) {
  const SeqParser *parser = table->parser;
  return parser->source.header == SEQ_HEADER_DETECT && parser->trained->header &&
         seq_text_equal(first.line->text, seq_text(parser->trained->header));
}

bool seq_table_knows_fields(const SeqDataTable *table, SeqRow first) {
  const SeqParser *parser = table->parser;
  return parser->source.header != SEQ_HEADER_DETECT || seq_columns_listed_for(parser, first) ||
         seq_table_has_trained_header(table, first);
}

bool seq_refuse_some_names(const SeqDataTable *table, SeqRow first, SeqError *error) {
  return seq_fail_at(
      error, first.line, NULL,
      "this line names `%s` but not `%s`; if it is an example, pass --no-header, and if a header, %s",
      table->columns.named, table->columns.missing,
      table->parser->source.columns ? "pass --header" : "give that port its column's name with `from:`");
}

static bool take_list(SeqDataTable *table, SeqRow first, SeqError *error) {
  if (!seq_columns_by_list(&table->columns, table->parser, first, &table->name_fields, &table->names, error))
    return false;
  table->width = table->filled_width = table->columns.name_count ? 0 : table->names.count;
  return true;
}

static bool take_order(SeqDataTable *table, SeqRow first, bool is_header, SeqError *error) {
  const SeqModel *model = table->parser->model;
  if (table->parser->source.group)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--group names a column, so the file needs a header that has it, or --columns");
  table->is_whole_line =
      table->is_tsv && !is_header && model->port_count == 1 && seq_column_count(model->ports) == 1;
  if (!table->is_tsv) {
    table->width = first.count;
    table->filled_width = seq_row_filled_width(first);
  }
  return seq_columns_in_order(&table->columns, table->parser, !table->is_tsv) || seq_out_of_memory(error);
}

bool seq_table_go_without_names(SeqDataTable *table, SeqRow first, bool *is_header, SeqError *error) {
  SeqParser *parser = table->parser;
  *is_header = parser->source.header == SEQ_HEADER_PRESENT || seq_table_has_trained_header(table, first);
  parser->traits.may_have_header = !*is_header && parser->source.header == SEQ_HEADER_DETECT;
  if (*is_header && !(keep_header(table, first) && (parser->traits.facts.header = strndup(
                                                        first.line->text.start, first.line->text.length))))
    return seq_out_of_memory(error);
  return (seq_columns_listed_for(parser, first) ? take_list(table, first, error)
                                                : take_order(table, first, *is_header, error)) &&
         finish_naming(table, error);
}

// Groups

static bool add_group_column(SeqDataTable *table, SeqText name, SeqError *error) {
  int32_t column = 0;
  return seq_find_column(table->names, name, &column, error) &&
         (seq_bytes_append(&table->group_columns, &column, sizeof column) || seq_out_of_memory(error));
}

// One column's own name may hold a comma.
static bool find_group_columns(SeqDataTable *table, const char *list, SeqError *error) {
  if (add_group_column(table, seq_text(list), error)) return true;
  for (SeqText rest = seq_text(list), name; seq_text_take_until(&rest, ',', &name);)
    if (!add_group_column(table, name, error)) return false;
  return true;
}

bool seq_table_find_groups(SeqDataTable *table, SeqError *error) {
  SeqParser *parser = table->parser;
  SeqSource *source = &parser->source;
  bool recalls = !source->group && !source->is_ungrouped && source->rows != SEQ_ROWS_EXAMPLES &&
                 !table->columns.name_count;
  const char *list = recalls ? parser->trained->group : source->group;
  if (!list) return true;
  if (!find_group_columns(table, list, error)) {
    table->group_columns.length = 0;
    return recalls;
  }
  if (recalls && !(source->group = parser->traits.facts.group = strdup(list)))
    return seq_out_of_memory(error);
  const int32_t *columns = table->group_columns.data;
  for (size_t i = 0; i < table->group_columns.length / sizeof *columns; i++)
    if ((size_t)columns[i] < table->is_read.length) ((bool *)table->is_read.data)[columns[i]] = true;
  return true;
}

// Widths

static bool refuse_extra_fields(const SeqParser *parser, SeqRow row, int32_t taken, bool may_be_decimals,
                                SeqError *error) {
  const SeqModel *model = parser->model;
  const SeqPort *first = &model->ports[seq_placed_port(model, 0)],
                *output = &model->ports[model->input_count];
  bool is_pair = seq_count_placed(model, model->input_count) == 1 && seq_output_count(model) == 1;
  char example[256] = "";
  if (is_pair && !seq_port_has_tokens(first) && output->kind == SEQ_PORT_LABEL)
    (void)snprintf(example, sizeof example, "%.99s,%.99s*", output->name, first->name);
  else if (is_pair && taken == 2)
    (void)snprintf(example, sizeof example, "%.99s,%.99s,-%s", first->name, output->name,
                   row.count > 3 ? "*" : "");
  return seq_fail_at(
      error, row.line, row.fields[taken].start,
      "the row has %d fields, but the ports take %d; name them all with --columns%s%s%s, where - is "
      "skipped and NAME* takes all that the others leave%s",
      row.count, taken, *example ? ", as in --columns '" : "", example, *example ? "'" : "",
      may_be_decimals ? ". If the commas are decimal, pass --decimal comma" : "");
}

static bool check_left_over(const SeqDataTable *table, SeqRow row, SeqError *error) {
  const SeqParser *parser = table->parser;
  int32_t taken = seq_columns_width(&table->columns, parser->model->port_count),
          count = seq_row_filled_width(row);
  if (count <= taken) return true;
  bool may_be_decimals = table->separator == ',' && !parser->source.decimal_mark && taken == 1 &&
                         count == 2 && seq_count_numerals(row.line->text, ", ") == 2;
  return refuse_extra_fields(parser, row, taken, may_be_decimals, error);
}

static const char *likely_cause(const SeqDataTable *table, SeqRow row) {
  if (row.count > 1) return "";
  if (seq_text_holds(row.line->text, ',') || seq_text_holds(row.line->text, ';'))
    return "; if commas or semicolons separate the columns, pass --format csv";
  return row.line->number == 1 && !table->header.length ? "; a title needs a header below it" : "";
}

static bool check_needed(const SeqDataTable *table, SeqRow row, SeqError *error) {
  const SeqParser *parser = table->parser;
  for (int32_t port = 0; port < parser->port_count; port++)
    if (seq_columns_needed(&table->columns, port) > row.count)
      return seq_fail_at(error, row.line, row.line->text.start + row.line->text.length,
                         "`%s` belongs in column %d, but the line has %d %scolumn%s%s",
                         parser->model->ports[port].name, seq_columns_needed(&table->columns, port),
                         row.count, table->is_tsv ? "tab-separated " : "", seq_plural(row.count),
                         table->is_tsv ? likely_cause(table, row) : "");
  return true;
}

static bool refuse_short_row(const SeqDataTable *table, SeqRow row, const char *measure, int32_t least,
                             SeqError *error) {
  const char *cause = table->is_tsv ? likely_cause(table, row) : "";
  bool may_be_note = !*cause && row.count == 1;
  return seq_fail_at(
      error, row.line, row.line->text.start + row.line->text.length,
      "the row has %d field%s, but %s %d%s%s%s", row.count, seq_plural(row.count), measure, least,
      *cause ? cause : "; if it is not cut short, add a separator for each field that is empty",
      may_be_note ? ", or if it is a note, " : "",
      may_be_note ? seq_advise_leaving_out(table->parser, row.line->number, row.line->number).text : "");
}

bool seq_table_check_width(SeqDataTable *table, SeqRow row, SeqError *error) {
  if (table->is_whole_line) return true;
  bool is_listed = table->parser->traits.facts.columns;
  const char *measure = is_listed              ? "--columns names"
                        : table->header.length ? "the header has"
                                               : "the first row has";
  if (table->width && row.count > table->width && seq_row_filled_width(row) > table->width)
    return seq_fail_at(error, row.line, row.fields[table->width].start, "the row has %d fields, but %s %d%s",
                       row.count, measure, table->width,
                       table->is_tsv || is_listed ? "" : "; a value that holds the separator needs quotes");
  // Any of its fields may be the one that is missing, or the file may be cut short within it.
  int32_t least = table->columns.name_count ? table->columns.name_count : table->filled_width;
  if (row.count < least) return refuse_short_row(table, row, measure, least, error);
  if (table->names.count > 0) return seq_columns_fit(&table->columns, row) || seq_out_of_memory(error);
  return check_needed(table, row, error) && check_left_over(table, row, error);
}
