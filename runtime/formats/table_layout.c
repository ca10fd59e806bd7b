// What a table's first rows show: whether they are examples or positions, and whether the first is data at
// all.
#include "formats/lengths.h"
#include "formats/sound_file.h"
#include "formats/table.h"

#include <ctype.h>

enum {
  RARE = 20, // one list among so many single numbers may be a slip
  MOST_WORDY_ROWS = 3,
};

typedef struct {
  SeqDataTable *table;
  SeqLengths lengths;
  int64_t row_count, wordy_line; // the second is that of a first row which has words for its numbers
  int64_t last_wordy_line;
  char word[64];
  const char *column;
  bool has_numbers_below;
} LayoutSample;

static bool begins_with_number(SeqText field) {
  field = seq_text_trim(field);
  size_t sign = field.length > 1 && strchr("+-.", *field.start);
  return field.length > 0 && isdigit((unsigned char)field.start[sign]);
}

// A sound's name stands for its numbers.
static bool has_number(SeqRow row) {
  for (int32_t i = 0; i < row.count; i++)
    if (begins_with_number(row.fields[i]) || seq_names_sound(seq_text_trim(row.fields[i]))) return true;
  return false;
}

static void note_words(LayoutSample *survey, SeqRow row, const SeqPort *port, const SeqCell *cell) {
  SeqText text = seq_text_trim(cell->text);
  survey->has_numbers_below |=
      (seq_count_numerals(text, " ,;[]") > 0 || seq_names_sound(text)) && has_number(row);
  if (survey->has_numbers_below || has_number(row)) return;
  if (survey->wordy_line) survey->last_wordy_line = row.line->number;
  if (survey->row_count > 0 || survey->wordy_line || seq_spells_missing(text, port->missing) ||
      seq_count_numerals(text, " ,;[]"))
    return;
  survey->wordy_line = survey->last_wordy_line = row.line->number;
  survey->column = seq_column_name(port, 0);
  (void)snprintf(survey->word, sizeof survey->word, "%.*s", SEQ_EXCERPT(text));
}

static bool note_row(void *context, SeqRow row) {
  LayoutSample *survey = context;
  SeqDataTable *table = survey->table;
  if (!seq_columns_fit(&table->columns, row)) return false;
  for (int32_t index = 0; index < table->parser->port_count; index++) {
    const SeqPort *port = &table->parser->model->ports[index];
    SeqCell cell = seq_port_has_tokens(port) ? (SeqCell){0} : seq_columns_cell(&table->columns, index, row);
    if (!cell.line) continue;
    if (survey->row_count <= MOST_WORDY_ROWS) note_words(survey, row, port, &cell);
    if (port->kind == SEQ_PORT_SERIES && !cell.is_run)
      seq_lengths_note(&survey->lengths, cell.line, cell.text, cell.parts ? 1 : port->width);
  }
  survey->row_count++;
  return true;
}

static bool check_first_row(const LayoutSample *survey, SeqError *error) {
  const SeqParser *parser = survey->table->parser;
  if (!survey->wordy_line || !survey->has_numbers_below) return true;
  bool is_under_header = survey->table->header.length > 0;
  return seq_fail_at(
      error, (&(SeqLine){.file = seq_file_name(parser->source.path), .number = survey->wordy_line}), NULL,
      "`%s` needs a number, found `%s`; if this row %s, %s", survey->column, survey->word,
      is_under_header ? "gives units" : "is a header",
      is_under_header ? seq_advise_leaving_out(parser, survey->wordy_line, survey->last_wordy_line).text
                      : "pass --header");
}

static bool judge_lengths(SeqDataTable *table, const SeqLengths *found, bool has_time, SeqError *error) {
  const SeqParser *parser = table->parser;
  const char *file = seq_file_name(parser->source.path), *port = seq_find_series(parser)->name;
  int64_t count = found->single_count + found->list_count + found->doubt_count;
  // A label beside each lone position is no log, if it is meant.
  bool is_meant =
      parser->source.as_read && !seq_outputs_are_sequences(parser->model) && !parser->source.cut.segment;
  if (table->is_tsv && (!found->is_named || is_meant))
    return seq_check_are_series(found, file, port, "pass --rows positions", error);
  if (table->is_tsv && found->list_count > 0)
    return found->list_count * RARE >= count || seq_fail(error, SEQ_BAD_DATA,
                                                         "a few lines of %s have several positions of `%s`, "
                                                         "and most have one; pass --rows examples if each "
                                                         "is a series, and --rows positions if all are one",
                                                         file, port);
  table->has_positions = table->is_tsv ? count > 0 : 2 * found->list_count <= found->single_count;
  bool is_settled = table->is_tsv
                        ? has_time
                        : found->single_count > 0 || table->separator == ';' || parser->source.decimal_mark;
  if (!table->has_positions || found->doubt_count == 0 || is_settled) return true;
  *error = found->doubt;
  return false;
}

bool seq_table_lay_out(SeqDataTable *table, bool has_time, SeqError *error) {
  const SeqParser *parser = table->parser;
  const SeqSource *source = &parser->source;
  LayoutSample survey = {table, .lengths = {parser, !table->is_tsv,
                                            .is_named = table->names.count > 0 || table->header.length > 0}};
  if (seq_has_numbers(parser->model, parser->port_count))
    (void)seq_table_preview(table, SEQ_HEAD_BYTES, false, note_row, &survey);
  if (!check_first_row(&survey, error)) return false;
  table->has_positions = source->group || source->rows == SEQ_ROWS_POSITIONS;
  if (table->columns.name_count)
    return !table->has_positions ||
           seq_fail(error, SEQ_BAD_REQUEST, "with `*` in --columns a row is an example, so it takes no %s",
                    source->group ? "--group" : "--rows positions");
  return table->has_positions || source->rows || !seq_find_series(parser) ||
         judge_lengths(table, &survey.lengths, has_time, error);
}
