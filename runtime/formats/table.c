// Makes cells of a table's rows. Where a row is a position, a port that has no positions has one value for
// the whole sequence.
#include "formats/positions.h"

#include <stdlib.h>

// The value that a port has for a whole sequence.
typedef struct {
  SeqBytes text;
  int64_t line_number; // 0 until a row has given it
} Shared;

typedef enum { BEFORE_HEADER, BEFORE_ROWS, AMONG_ROWS, AFTER_ROWS } TablePhase;

typedef struct {
  SeqDataTable table;
  SeqTimeColumns time;
  SeqPositions positions;
  TablePhase stage;
  SeqRow held; // an example, while the empty rows above it are answered. It has no line if there is none
  SeqBytes joined;
  int32_t port_count;
  Shared shared[];
} TableFile;

static void close_file(void *state) {
  TableFile *file = state;
  for (int32_t port = 0; port < file->port_count; port++) seq_bytes_release(&file->shared[port].text);
  seq_bytes_release(&file->joined);
  seq_positions_release(&file->positions);
  seq_table_release(&file->table);
  free(file);
}

// For a time that orders nothing.
static bool read_calendar(TableFile *file, SeqRow row, SeqError *error) {
  SeqTime time;
  if (!file->table.columns.calendar_name) return true;
  if (!seq_read_time(&file->time, &file->table, row, &time, error)) return false;
  seq_columns_set_time(&file->table.columns, time);
  return true;
}

// Examples

// An empty row among others is given as a blank line, so that answers stay beside their rows.
static SeqRead next_whole(TableFile *file, bool wait, SeqCell *cells, SeqError *error) {
  SeqDataTable *table = &file->table;
  SeqRow row = file->held;
  SeqRead read = row.line ? SEQ_READ_ONE : seq_table_next_row(table, wait, &row, error);
  if (read != SEQ_READ_ONE) return read;
  file->held = table->empty_rows.count > 0 ? row : (SeqRow){0};
  if (file->held.line) {
    table->empty_rows.count--;
    return SEQ_READ_BLANK;
  }
  if (!read_calendar(file, row, error)) return SEQ_READ_FAILED;
  for (int32_t port = 0; port < file->port_count; port++)
    cells[port] = seq_columns_cell(&table->columns, port, row);
  return SEQ_READ_ONE;
}

// Positions

static bool has_value_a_row(const SeqPort *port) {
  return port->kind == SEQ_PORT_SERIES || port->kind == SEQ_PORT_LABELS || seq_port_takes_words(port);
}

// In a file that is not grouped, text is a value of the whole sequence, unless it lies along a series.
static bool is_read_by_row(const SeqParser *parser, int32_t index) {
  const SeqModel *model = parser->model;
  const SeqPort *port = &model->ports[index];
  if (!seq_port_takes_words(port)) return has_value_a_row(port);
  bool has_series = false;
  for (const SeqPort *other = model->ports; other < model->ports + model->port_count; other++) {
    if (other->kind == SEQ_PORT_SERIES && other->axis == port->axis) return true;
    has_series |= other->kind == SEQ_PORT_SERIES;
  }
  return !has_series;
}

// Keeps the cell only in the first row that fills it. The others must agree with that, or be empty.
static bool share(const SeqParser *parser, TableFile *file, int32_t port, SeqCell *cell, SeqError *error) {
  Shared *shared = &file->shared[port];
  SeqBytes *joined = &file->joined;
  joined->length = 0;
  for (size_t i = 0; i < seq_cell_field_count(cell); i++) {
    SeqText text = seq_text_trim(seq_cell_field(cell, i));
    if (!seq_bytes_append(joined, text.start, text.length) || !seq_bytes_append(joined, "", 1))
      return seq_out_of_memory(error);
  }
  bool is_empty = joined->length == seq_cell_field_count(cell);
  if (!is_empty && !shared->line_number) {
    shared->line_number = cell->line->number;
    shared->text.length = 0;
    return seq_bytes_append(&shared->text, joined->data, joined->length) || seq_out_of_memory(error);
  }
  if (!is_empty && !seq_text_equal(seq_bytes_text(joined), seq_bytes_text(&shared->text)))
    return seq_fail_at(error, cell->line, cell->text.start,
                       "`%s` has one value for a whole sequence, but this is not that of line %lld; --group "
                       "COLUMN or --segment N splits the rows into several%s",
                       parser->model->ports[port].name, (long long)shared->line_number,
                       file->table.is_tsv ? ", and with --as-read each is an example" : "");
  *cell = (SeqCell){0};
  return true;
}

static bool take_position(SeqParser *parser, TableFile *file, SeqRow row, bool is_empty, SeqCell *cells,
                          SeqError *error) {
  if (file->positions.time && file->table.columns.calendar_name)
    seq_columns_set_time(&file->table.columns, parser->time);
  else if (!is_empty && !read_calendar(file, row, error))
    return false;
  // A forecast's output shows where the data ends.
  int32_t count = parser->source.cut.horizon ? file->port_count : seq_count_wanted(parser);
  for (int32_t port = 0; port < count; port++) {
    SeqCell *cell = &cells[port];
    *cell = seq_columns_cell(&file->table.columns, port, row);
    cell->is_position = is_read_by_row(parser, port);
    cell->is_skipped = is_empty;
    if (cell->line && !cell->is_position && port < seq_count_wanted(parser) &&
        !share(parser, file, port, cell, error))
      return false;
  }
  return true;
}

// A value that no row gave is empty, as an empty cell is.
static void end_sequence(const SeqParser *parser, TableFile *file, SeqCell *cells) {
  for (int32_t port = 0; port < file->port_count; port++) {
    if (port < parser->port_count && !is_read_by_row(parser, port) && !file->shared[port].line_number)
      cells[port] = (SeqCell){.line = &file->positions.empty_line, .text = seq_text("")};
    file->shared[port].line_number = 0;
  }
}

static SeqRead next_position(SeqParser *parser, TableFile *file, bool wait, SeqCell *cells, SeqError *error) {
  SeqRow row;
  bool is_empty = false;
  SeqRead read = seq_positions_next(&file->positions, wait, &row, &is_empty, error);
  if (read == SEQ_READ_PART && !take_position(parser, file, row, is_empty, cells, error))
    return SEQ_READ_FAILED;
  if (read == SEQ_READ_ONE) end_sequence(parser, file, cells);
  return read;
}

// Beginning

static bool begin_rows(SeqParser *parser, TableFile *file, SeqError *error) {
  SeqDataTable *table = &file->table;
  SeqTimeColumns *time = &file->time;
  bool has_series = seq_find_series(parser);
  parser->numerals.expects_commas = table->separator == ';';
  if (!seq_table_find_groups(table, error) || !seq_find_time_columns(time, table, has_series, error))
    return false;
  if (!seq_table_lay_out(table, time->count > 0, error)) {
    SeqRow row;
    SeqError likelier; // such as fields that no port takes
    seq_lines_mark(parser->lines);
    if (seq_table_next_row(table, false, &row, &likelier) == SEQ_READ_FAILED) *error = likelier;
    seq_lines_unmark(parser->lines, true);
    return false;
  }
  bool orders =
      table->has_positions && time->count > 0 && !time->is_refused && (has_series || time->is_asked_for);
  if ((orders || table->columns.calendar_name) && !seq_settle_dates(time, table, error)) return false;
  if (!table->has_positions) return true;
  parser->traits.is_in_file_order = has_series && time->count == 0 && !time->is_refused;
  if (parser->traits.is_in_file_order && !seq_check_file_order(table, error)) return false;
  seq_cut_lay_out(parser->source.cut, parser->model, parser->ports, true);
  parser->traits.is_one_sequence = !parser->source.group;
  file->positions = (SeqPositions){table, .time = orders ? time : NULL};
  return seq_positions_open(&file->positions, error);
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  TableFile *file = parser->state;
  if (file->stage == BEFORE_HEADER) {
    SeqRead read = (parser->source.memory ? seq_table_take_names
                    : file->table.is_tsv  ? seq_tsv_find_header
                                          : seq_csv_find_header)(&file->table, error);
    if (read == SEQ_READ_FAILED) return read;
    file->stage = read == SEQ_READ_END ? AFTER_ROWS : BEFORE_ROWS;
  }
  if (file->stage == AFTER_ROWS) return SEQ_READ_END;
  if (file->stage == BEFORE_ROWS) {
    // A row that fails does so again in its turn.
    if (seq_table_await_row(&file->table, wait, error) == SEQ_READ_LATER) return SEQ_READ_LATER;
    file->stage = AMONG_ROWS;
    if (!begin_rows(parser, file, error)) return SEQ_READ_FAILED;
  }
  parser->is_between_examples = !file->table.has_positions;
  return file->table.has_positions ? next_position(parser, file, wait, cells, error)
                                   : next_whole(file, wait, cells, error);
}

static SeqRead open_file(SeqParser *parser, bool is_tsv, bool wait, SeqCell *cells, SeqError *error) {
  int32_t port_count = parser->model->port_count;
  TableFile *file = parser->state = calloc(1, sizeof *file + ((size_t)port_count * sizeof(Shared)));
  if (!file) {
    seq_out_of_memory(error);
    return SEQ_READ_FAILED;
  }
  file->table = (SeqDataTable){parser, .is_tsv = is_tsv};
  file->port_count = port_count;
  return next_example(parser, wait, cells, error);
}

static SeqRead next_of_csv(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  return parser->state ? next_example(parser, wait, cells, error)
                       : open_file(parser, false, wait, cells, error);
}

// Text that has no header begins anew after a first line that is no example.
static SeqRead open_text(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  SeqRead read = open_file(parser, true, wait, cells, error);
  const TableFile *file = parser->state;
  if (read != SEQ_READ_FAILED || parser->is_between_examples || !file || !file->table.is_tsv ||
      file->table.header.length > 0 || file->table.columns.named || file->table.has_positions ||
      parser->source.group || parser->source.header == SEQ_HEADER_PRESENT)
    return read;
  close_file(parser->state);
  parser->state = NULL;
  seq_table_facts_release(&parser->traits.facts);
  SeqError ignored;
  parser->is_between_examples = seq_lines_next(parser->lines, false, &parser->line, &ignored) == SEQ_READ_ONE;
  return read;
}

// Text may turn out to be of another format, once it has a line that is not blank.
static SeqRead next_of_tsv(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (parser->state) return next_example(parser, wait, cells, error);
  seq_lines_mark(parser->lines);
  SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
  if (read == SEQ_READ_ONE && !parser->keeps_blank_lines && seq_text_trim(parser->line.text).length == 0)
    read = SEQ_READ_BLANK;
  seq_lines_unmark(parser->lines, read == SEQ_READ_ONE);
  const SeqFormat *other = read != SEQ_READ_ONE              ? NULL
                           : seq_looks_like_fasttext(parser) ? &seq_fasttext_format
                           : seq_looks_like_conll(parser)    ? &seq_conll_format
                                                             : NULL;
  if (other) return (parser->format = other)->next(parser, wait, cells, error);
  if (parser->has_unknown_suffix && read != SEQ_READ_BLANK && read != SEQ_READ_LATER) {
    seq_refuse_suffix(parser->source.path, error);
    return SEQ_READ_FAILED;
  }
  parser->is_between_examples = read == SEQ_READ_FAILED;
  return read == SEQ_READ_ONE ? open_text(parser, wait, cells, error) : read;
}

const SeqFormat seq_csv_format = {{"csv"}, next_of_csv, close_file, NULL};
const SeqFormat seq_memory_table_format = {{NULL}, next_of_csv, close_file, NULL};
const SeqFormat seq_tsv_format = {{"tsv", "txt", "text"}, next_of_tsv, close_file, NULL};
