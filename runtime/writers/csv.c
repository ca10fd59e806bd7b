// CSV, laid out as it is read: a row for each position of a series, and otherwise for each example. Columns
// before the output say which rows of the input an answer is for, unless their order does.
#include "formats/shared_libraries.h"
#include "writers/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
  bool has_positions;
  int32_t width; // of a row
  bool shows_example, shows_row, shows_span, shows_time;
} CsvLayout;

static CsvLayout lay_out(const SeqWriter *writer) {
  const SeqModel *model = writer->vocabularies->model;
  const SeqPort *port = seq_written_port(writer);
  SeqCut cut = writer->source.cut;
  bool lies_along = port->axis >= 0 && port->axis != seq_output_port(model);
  bool has_rows = lies_along && port->kind != SEQ_PORT_CHARS &&
                  (writer->traits->facts.group || writer->traits->facts.has_step || cut.segment ||
                   model->ports[port->axis].kind == SEQ_PORT_SERIES);
  bool holds_rows = port->kind == SEQ_PORT_VECTOR && cut.horizon;
  CsvLayout layout = {.has_positions = port->kind == SEQ_PORT_SERIES || has_rows || holds_rows,
                      .width = holds_rows ? port->width / cut.horizon : port->width};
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

static bool write_name(FILE *stream, const SeqPort *port, CsvLayout layout, int32_t column, SeqError *error) {
  if (seq_column_count(port) == layout.width)
    return write_text(stream, seq_text(seq_column_name(port, column)), error);
  if (layout.width == 1) return write_text(stream, seq_text(port->name), error);
  char *name = NULL;
  if (asprintf(&name, "%s.%d", seq_column_count(port) == 1 ? seq_column_name(port, 0) : port->name, column) <
      0)
    return seq_out_of_memory(error);
  bool ok = write_text(stream, seq_text(name), error);
  free(name);
  return ok;
}

static bool write_header(const SeqWriter *writer, SeqError *error) {
  if (writer->example > 0 || writer->position > 0) return true;
  FILE *stream = writer->stream;
  CsvLayout layout = lay_out(writer);
  if (writer->traits->facts.group && !write_text(stream, seq_text(writer->traits->facts.group), error))
    return false;
  fprintf(stream, "%s%s%s%s", writer->traits->facts.group ? "," : "", layout.shows_example ? "example," : "",
          layout.shows_row ? "row," : "", layout.shows_span ? "first_row,last_row," : "");
  if (layout.shows_time && !write_text(stream, seq_text(writer->traits->time_name), error)) return false;
  if (layout.shows_time) fputc(',', stream);
  for (int32_t column = 0; column < layout.width; column++) {
    if (column > 0) fputc(',', stream);
    if (!write_name(stream, seq_written_port(writer), layout, column, error)) return false;
  }
  fputs(writer->shows_scores ? ",score\n" : "\n", stream);
  return true;
}

// Examples and rows count from 1, and a forecast's rows go on from those that it was made from.
static bool write_place(const SeqWriter *writer, CsvLayout layout, const SeqAnswer *answer, int64_t position,
                        SeqError *error) {
  FILE *stream = writer->stream;
  SeqSpan rows = answer->rows;
  if (writer->traits->facts.group && !write_text(stream, answer->origin, error)) return false;
  if (writer->traits->facts.group) fputc(',', stream);
  if (layout.shows_example) fprintf(stream, "%" PRId64 ",", writer->example + 1);
  if (layout.shows_row)
    fprintf(stream, "%" PRId64 ",",
            rows.first + (writer->source.cut.horizon ? rows.count : 0) + position + 1);
  if (layout.shows_span) fprintf(stream, "%" PRId64 ",%" PRId64 ",", rows.first + 1, rows.first + rows.count);
  if (!layout.shows_time) return true;
  int32_t horizon = writer->source.cut.horizon;
  int64_t at = !layout.has_positions ? rows.count + horizon - 1 : horizon ? rows.count + position : position;
  fprintf(stream, "%s,",
          at >= 0 && at < answer->time_count
              ? seq_spell_time(answer->times[at], writer->traits->time_style).text
              : "");
  return true;
}

static bool write_values(const SeqWriter *writer, CsvLayout layout, const SeqAnswer *answer, int64_t position,
                         SeqError *error) {
  const SeqPort *port = seq_written_port(writer);
  if (seq_port_has_tokens(port))
    return write_text(writer->stream,
                      layout.has_positions
                          ? seq_vocabulary_spelling(seq_vocabulary_of(writer->vocabularies, port->vocabulary),
                                                    answer->output.tokens[position])
                          : answer->text,
                      error);
  const float *numbers = answer->output.numbers + (position * layout.width);
  // With a sign, `-inf` and `-nan` would be formulas.
  for (int32_t i = 0; i < layout.width; i++)
    fprintf(writer->stream, "%s%.9g", i ? "," : "", isfinite(numbers[i]) ? numbers[i] : NAN);
  return true;
}

static bool check(const SeqWriter *writer, SeqError *error) {
  (void)writer;
  return seq_csv_library(error);
}

static bool add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  if (!write_header(writer, error)) return false;
  CsvLayout layout = lay_out(writer);
  int64_t count = layout.has_positions
                      ? (int64_t)answer->output.length * seq_written_port(writer)->width / layout.width
                      : 1;
  for (int64_t position = 0; position < count; position++) {
    // With nothing to say which they are, rows must stay beside those of the input.
    if (position < answer->time_count && layout.has_positions && writer->traits->is_streamed &&
        !layout.shows_row && !layout.shows_time && answer->times[position].kind == SEQ_TIME_SKIPPED)
      continue;
    if (!write_place(writer, layout, answer, position, error) ||
        !write_values(writer, layout, answer, position, error))
      return false;
    if (writer->shows_scores) fprintf(writer->stream, ",%.9g", isfinite(answer->score) ? answer->score : NAN);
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
