// CSV or TSV, laid out as it is read: a row for each position of a series, and otherwise for each example.
// An output that has no such positions is repeated in each row of its example.
// Columns before the outputs say which rows of the input an answer is for, unless their order does.
#include "formats/shared_libraries.h"
#include "writers/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
  bool has_positions;
  int32_t axis; // of the first output that asks for them, or -1
  bool shows_example, shows_row, shows_span, shows_time;
} CsvLayout;

static const char *separator_of(const SeqWriter *writer) {
  return writer->format == &seq_tsv_output ? "\t" : ",";
}

static const SeqModel *model_of(const SeqWriter *writer) { return writer->vocabularies->model; }

// Those that have a column of probabilities.
static int32_t count_classes(const SeqWriter *writer, const SeqPort *port) {
  return writer->shows_probabilities && seq_port_has_tokens(port) && !seq_port_is_text(port)
             ? writer->vocabularies->sizes[port->vocabulary]
             : 0;
}

static bool holds_horizon(const SeqWriter *writer, const SeqPort *port) {
  return port->kind == SEQ_PORT_VECTOR && writer->source.cut.horizon;
}

// Its values in a row, for each level.
static int32_t row_width(const SeqWriter *writer, const SeqPort *port) {
  return holds_horizon(writer, port) ? port->width / writer->source.cut.horizon : port->width;
}

static bool asks_for_positions(const SeqWriter *writer, const SeqPort *port) {
  bool has_rows = seq_lies_along_input(model_of(writer), port) && port->kind != SEQ_PORT_CHARS &&
                  (writer->traits->facts.group || writer->traits->facts.has_step ||
                   writer->source.cut.segment || model_of(writer)->ports[port->axis].kind == SEQ_PORT_SERIES);
  return port->kind == SEQ_PORT_SERIES || has_rows || holds_horizon(writer, port) ||
         (count_classes(writer, port) && port->axis >= 0);
}

static bool goes_by_position(const SeqWriter *writer, CsvLayout layout, const SeqPort *port) {
  return asks_for_positions(writer, port) || (layout.has_positions && port->axis >= 0 &&
                                              (port->axis == layout.axis || writer->source.cut.horizon));
}

static CsvLayout lay_out(const SeqWriter *writer) {
  const SeqModel *model = model_of(writer);
  SeqCut cut = writer->source.cut;
  CsvLayout layout = {.axis = -1};
  for (int32_t port = model->input_count; port < model->port_count && !layout.has_positions; port++)
    if ((layout.has_positions = asks_for_positions(writer, &model->ports[port])))
      layout.axis = model->ports[port].axis;
  bool lies_along = layout.axis >= 0 && layout.axis < model->input_count;
  layout.shows_row = layout.has_positions && (cut.segment || !writer->traits->is_one_sequence);
  layout.shows_example = layout.shows_row && (cut.segment || !writer->traits->facts.group);
  layout.shows_span = cut.segment && !layout.has_positions;
  // A pipe that is answered as it comes has its header before any step is known to be skipped.
  const SeqTraits *traits = writer->traits;
  bool is_rearranged = traits->is_reordered || (traits->skipped_count > 0 && !traits->is_streamed);
  layout.shows_time = traits->facts.has_step &&
                      (cut.horizon || (is_rearranged && (layout.has_positions ? lies_along : cut.segment)));
  return layout;
}

static bool is_plain_number(SeqText text) {
  size_t marks = 0, digits = 0;
  for (size_t i = 1; i < text.length; i++) {
    marks += text.start[i] == '.';
    digits += text.start[i] >= '0' && text.start[i] <= '9';
  }
  return strchr("+-", *text.start) && digits > 0 && marks <= 1 && 1 + marks + digits == text.length;
}

// A spreadsheet runs a cell that starts like a formula, quoted or not. An apostrophe makes it text.
static bool write_text(FILE *stream, SeqText text, SeqError *error) {
  const SeqCsvLibrary *library = seq_csv_library(error);
  if (!library) return false;
  SeqText trimmed = seq_text_trim(text);
  bool is_formula = trimmed.length > 0 && strchr("=+-@", *trimmed.start) && !is_plain_number(trimmed);
  bool needs_quotes = is_formula || trimmed.length != text.length || text.length == 0;
  for (size_t i = 0; i < text.length; i++) needs_quotes |= strchr("\",;\t\r\n", text.start[i]) != NULL;
  SeqBytes cell = {0};
  bool ok = seq_bytes_append(&cell, "'", is_formula) && seq_bytes_append(&cell, text.start, text.length);
  if (ok && needs_quotes) library->fwrite(stream, cell.data, cell.length);
  if (ok && !needs_quotes) fwrite(cell.data, 1, cell.length, stream);
  seq_bytes_release(&cell);
  return ok || seq_out_of_memory(error);
}

// As `price`, `y.0`, or with a level `y_0.1`.
static bool write_name(const SeqWriter *writer, const SeqPort *port, int32_t column, int32_t level,
                       SeqError *error) {
  int32_t width = row_width(writer, port);
  bool is_named = seq_column_count(port) == width;
  char number[16] = "", suffix[32] = "", *name = NULL;
  if (!is_named && width > 1) snprintf(number, sizeof number, ".%d", column);
  if (port->level_count) snprintf(suffix, sizeof suffix, "_%g", port->levels[level]);
  if (asprintf(&name, "%s%s%s",
               is_named                      ? seq_column_name(port, column)
               : seq_column_count(port) == 1 ? seq_column_name(port, 0)
                                             : port->name,
               number, suffix) < 0)
    return seq_out_of_memory(error);
  bool ok = write_text(writer->stream, seq_text(name), error);
  free(name);
  return ok;
}

// In any letter case, as a header is read.
static bool names_output_column(const SeqWriter *writer, SeqText name) {
  const SeqModel *model = model_of(writer);
  for (const SeqPort *port = model->ports + model->input_count; port < model->ports + model->port_count;
       port++) {
    bool is_plain = !port->level_count && seq_column_count(port) == row_width(writer, port);
    for (int32_t column = 0; is_plain && column < seq_column_count(port); column++)
      if (seq_text_is_name(name, seq_column_name(port, column))) return true;
  }
  return false;
}

// Any other column gives way to an output's, and gains underscores until its name is free.
static bool write_name_beside_outputs(const SeqWriter *writer, const char *wanted, SeqError *error) {
  SeqBytes name = {0};
  bool ok = seq_bytes_append(&name, wanted, strlen(wanted));
  while (ok && names_output_column(writer, seq_bytes_text(&name))) ok = seq_bytes_append(&name, "_", 1);
  ok = ok ? write_text(writer->stream, seq_bytes_text(&name), error) : seq_out_of_memory(error);
  seq_bytes_release(&name);
  return ok;
}

// Of an output in a row: all its columns for one level, and then for the next.
static int32_t count_cells(const SeqWriter *writer, const SeqPort *port) {
  return row_width(writer, port) * (port->level_count ? port->level_count : 1);
}

// In a forecast, all outputs have the horizon's rows.
static bool check_positions_agree(const SeqWriter *writer, CsvLayout layout, SeqError *error) {
  const SeqModel *model = model_of(writer);
  const SeqPort *first = NULL;
  for (const SeqPort *port = model->ports + model->input_count; port < model->ports + model->port_count;
       port++) {
    if (!asks_for_positions(writer, port)) continue;
    if (!first) first = port;
    if (port->axis != layout.axis && !writer->source.cut.horizon)
      return seq_cannot_write(writer, error,
                              "`%s` and `%s` each need a row for a position, and lie along different "
                              "sequences; .jsonl takes both",
                              first->name, port->name);
  }
  return true;
}

// With the port's name first, a class cannot be taken for another column.
static bool write_class_names(const SeqWriter *writer, const SeqPort *port, SeqError *error) {
  SeqBytes name = {0};
  bool ok = true;
  for (int32_t label = 0; ok && label < count_classes(writer, port); label++, name.length = 0) {
    SeqText spelling =
        seq_vocabulary_spelling(seq_vocabulary_of(writer->vocabularies, port->vocabulary), label);
    fputs(separator_of(writer), writer->stream);
    ok = seq_bytes_append(&name, port->name, strlen(port->name)) && seq_bytes_append(&name, ".", 1) &&
         seq_bytes_append(&name, spelling.start, spelling.length);
    ok = ok ? write_text(writer->stream, seq_bytes_text(&name), error) : seq_out_of_memory(error);
  }
  seq_bytes_release(&name);
  return ok;
}

static bool write_header(const SeqWriter *writer, SeqError *error) {
  if (writer->example > 0 || writer->position > 0) return true;
  FILE *stream = writer->stream;
  CsvLayout layout = lay_out(writer);
  if (!check_positions_agree(writer, layout, error)) return false;
  const char *separator = separator_of(writer);
  const char *places[] = {
      writer->traits->facts.group,           layout.shows_example ? "example" : NULL,
      layout.shows_row ? "row" : NULL,       layout.shows_span ? "first_row" : NULL,
      layout.shows_span ? "last_row" : NULL, layout.shows_time ? writer->traits->time_name : NULL};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    if (!places[i]) continue;
    if (!write_name_beside_outputs(writer, places[i], error)) return false;
    fputs(separator, stream);
  }
  const SeqPort *outputs = model_of(writer)->ports + model_of(writer)->input_count,
                *end = outputs + seq_output_count(model_of(writer));
  for (const SeqPort *port = outputs; port < end; port++)
    for (int32_t cell = 0, width = row_width(writer, port); cell < count_cells(writer, port); cell++) {
      if (port > outputs || cell > 0) fputs(separator, stream);
      if (!write_name(writer, port, cell % width, cell / width, error)) return false;
    }
  if (writer->shows_scores) {
    fputs(separator, stream);
    if (!write_name_beside_outputs(writer, "score", error)) return false;
  }
  for (const SeqPort *port = outputs; port < end; port++)
    if (!write_class_names(writer, port, error)) return false;
  fputc('\n', stream);
  return true;
}

// Examples and rows count from 1, and a forecast's rows go on from those that it was made from.
static bool write_place(const SeqWriter *writer, CsvLayout layout, const SeqAnswer *answer, int64_t position,
                        SeqError *error) {
  FILE *stream = writer->stream;
  SeqSpan rows = answer->rows;
  const char *separator = separator_of(writer);
  if (writer->traits->facts.group && !write_text(stream, answer->origin, error)) return false;
  if (writer->traits->facts.group) fputs(separator, stream);
  if (layout.shows_example) fprintf(stream, "%" PRId64 "%s", writer->example + 1, separator);
  if (layout.shows_row)
    fprintf(stream, "%" PRId64 "%s",
            rows.first + (writer->source.cut.horizon ? rows.count : 0) + position + 1, separator);
  if (layout.shows_span)
    fprintf(stream, "%" PRId64 "%s%" PRId64 "%s", rows.first + 1, separator, rows.first + rows.count,
            separator);
  if (!layout.shows_time) return true;
  int32_t horizon = writer->source.cut.horizon;
  int64_t at = !layout.has_positions ? rows.count + horizon - 1 : horizon ? rows.count + position : position;
  fprintf(stream, "%s%s",
          at >= 0 && at < answer->time_count
              ? seq_spell_time(answer->times[at], writer->traits->time_style).text
              : "",
          separator);
  return true;
}

// With a sign, `-inf` and `-nan` would be formulas.
static void write_number(const SeqWriter *writer, double number) {
  fprintf(writer->stream, "%.9g", isfinite(number) ? number : NAN);
}

// What one row has of an output.
typedef struct {
  const SeqPort *port;
  const SeqHypothesis *answer;
  const SeqBytes *text;   // if it is not by position
  int64_t row, row_count; // its cells are empty past its own rows
} Cells;

static Cells cells_of(const SeqWriter *writer, CsvLayout layout, const SeqAnswer *answer, int32_t index,
                      int64_t position) {
  const SeqModel *model = model_of(writer);
  const SeqPort *port = &model->ports[index];
  const SeqHypothesis *own = seq_answer(model, answer->hypothesis, index);
  if (!goes_by_position(writer, layout, port))
    return (Cells){port, own, &answer->texts[index - model->input_count], 0, 1};
  return (Cells){port, own, NULL, position,
                 holds_horizon(writer, port) ? writer->source.cut.horizon : own->output.length};
}

static bool write_cell(const SeqWriter *writer, Cells cells, int32_t cell, SeqError *error) {
  const SeqPort *port = cells.port;
  if (cells.row >= cells.row_count) return true;
  if (seq_port_has_tokens(port))
    return write_text(writer->stream,
                      cells.text
                          ? seq_bytes_text(cells.text)
                          : seq_vocabulary_spelling(seq_vocabulary_of(writer->vocabularies, port->vocabulary),
                                                    cells.answer->output.tokens[cells.row]),
                      error);
  // A vector that holds a horizon has all its rows within each level.
  int64_t width = row_width(writer, port),
          step = holds_horizon(writer, port) ? width : (int64_t)seq_shown_width(port);
  write_number(writer, seq_shown_numbers(
                           cells.answer)[(cells.row * step) + (cell / width * port->width) + (cell % width)]);
  return true;
}

static bool write_values(const SeqWriter *writer, CsvLayout layout, const SeqAnswer *answer, int64_t position,
                         SeqError *error) {
  const SeqModel *model = model_of(writer);
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    Cells cells = cells_of(writer, layout, answer, port, position);
    for (int32_t cell = 0, count = count_cells(writer, cells.port); cell < count; cell++) {
      if (port > model->input_count || cell > 0) fputs(separator_of(writer), writer->stream);
      if (!write_cell(writer, cells, cell, error)) return false;
    }
  }
  if (writer->shows_scores) {
    fputs(separator_of(writer), writer->stream);
    write_number(writer, answer->hypothesis->score);
  }
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    Cells cells = cells_of(writer, layout, answer, port, position);
    for (int32_t label = 0, count = count_classes(writer, cells.port); label < count; label++) {
      fputs(separator_of(writer), writer->stream);
      if (cells.row < cells.row_count)
        write_number(writer, cells.answer->probabilities[(cells.row * count) + label]);
    }
  }
  return true;
}

static bool check(const SeqWriter *writer, SeqError *error) {
  (void)writer;
  return seq_csv_library(error);
}

static bool add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  if (!write_header(writer, error)) return false;
  CsvLayout layout = lay_out(writer);
  int64_t count = 0;
  for (int32_t port = model_of(writer)->input_count; port < model_of(writer)->port_count; port++) {
    int64_t own = cells_of(writer, layout, answer, port, 0).row_count;
    if (own > count) count = own;
  }
  for (int64_t position = 0; position < count; position++) {
    // With nothing to say which they are, rows must stay beside those of the input.
    if (position < answer->time_count && layout.has_positions && writer->traits->is_streamed &&
        !layout.shows_row && !layout.shows_time && answer->times[position].kind == SEQ_TIME_SKIPPED)
      continue;
    if (!write_place(writer, layout, answer, position, error) ||
        !write_values(writer, layout, answer, position, error))
      return false;
    fputc('\n', writer->stream);
  }
  return true;
}

// Rows then stay beside the lines that they answer. Programs that read CSV skip one with no field at all.
static bool add_blank(SeqWriter *writer, SeqError *error) {
  if (!write_header(writer, error)) return false;
  if (!lay_out(writer).has_positions) fputs("\"\"\n", writer->stream);
  return true;
}

static bool finish(SeqWriter *writer, SeqError *error) { return write_header(writer, error); }

const SeqOutputFormat seq_csv_output = {&seq_csv_format, .check = check, .add = add, .add_blank = add_blank,
                                        .finish = finish};
const SeqOutputFormat seq_tsv_output = {&seq_tsv_format, .check = check, .add = add, .add_blank = add_blank,
                                        .finish = finish};
