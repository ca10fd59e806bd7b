// A file for each port: lines of text, or an array of numbers. Those with one number make an example. A
// vector may instead have one value for all of them.
#include "formats/lengths.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  const char *name; // NULL for a port that has no file
  bool has_value;   // in `line`, for every example
  SeqLines *lines;
  SeqLine line;
  const SeqArrayFormat *format; // or NULL for text
  void *array;
  int64_t count; // of its examples. For text, of those so far that are not blank lines at the end
  SeqRead read;  // the last
} Column;

typedef struct {
  int32_t port_count;
  bool is_midway; // through an example
  Column columns[];
} Files;

static void close_files(void *state) {
  Files *files = state;
  for (Column *column = files->columns; column < files->columns + files->port_count; column++) {
    seq_lines_close(column->lines);
    if (column->array) column->format->close(column->array);
  }
  free(files);
}

// A text file's suffix is often a language's code, so any that is unknown means text.
static bool choose_format(const SeqParser *parser, int32_t port, Column *column, SeqError *error) {
  const char *path = parser->source.port_paths[port];
  const SeqFormat *given = parser->source.format,
                  *format = seq_format_of_file(path, &parser->model->ports[port]);
  if (given && (given == &seq_tsv_format || !format || !format->array)) format = given;
  column->format = format ? format->array : NULL;
  if (!format || format->array || format == &seq_tsv_format) return true;
  return seq_fail(
      error, format == given ? SEQ_BAD_REQUEST : SEQ_BAD_DATA,
      "cannot read %s: a port's own file holds lines of text, .npy or .wav. %s holds all the ports, "
      "and is given without PORT=",
      path, format->names[0]);
}

static bool is_numbers(const char *path) {
  return strpbrk(path, "0123456789") && !path[strspn(path, "0123456789+-.eE,; ")] && access(path, F_OK) != 0;
}

bool seq_is_given_value(const SeqPort *port, const char *path) {
  return port->kind == SEQ_PORT_VECTOR && is_numbers(path);
}

static bool open_column(SeqParser *parser, int32_t port, Column *column, SeqError *error) {
  const char *path = parser->source.port_paths[port], *name = parser->model->ports[port].name;
  if (parser->model->ports[port].is_nested)
    return !path ||
           seq_fail(error, SEQ_BAD_REQUEST, "`%s` is read from the words of `%s`, so it takes no file", name,
                    parser->model->ports[parser->model->ports[port].parent].name);
  if (!path)
    return port >= parser->port_count ||
           seq_fail(error, SEQ_BAD_REQUEST, "`%s` has no file; give it one too, as %s=FILE", name, name);
  column->has_value = seq_is_given_value(&parser->model->ports[port], path);
  if (column->has_value) {
    column->line = (SeqLine){.file = "the command line", .text = seq_text(path)};
    (void)snprintf(parser->traits.wheres[port].text, sizeof(SeqWhere), "%s", column->line.file);
    return true;
  }
  if (parser->model->ports[port].kind == SEQ_PORT_SERIES && is_numbers(path))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "`%s` is a series, so it takes a file with a value for each position, and not %s; a port "
                    "that is declared as a vector, such as `%s: [%d]`, takes one value",
                    name, path, name, parser->model->ports[port].width);
  column->name = seq_file_name(path);
  if (!choose_format(parser, port, column, error)) return false;
  if (column->format)
    return (column->array = column->format->open(parser, port, path, &column->count, error));
  column->lines = seq_parser_open_lines(parser, path, error);
  return column->lines && (parser->source.header != SEQ_HEADER_PRESENT ||
                           seq_lines_next(column->lines, true, &column->line, error) != SEQ_READ_FAILED);
}

typedef struct {
  SeqLengths lengths;
  int32_t width;
} AlignedSample;

static bool note_line(void *context, const SeqLine *line) {
  AlignedSample *survey = context;
  seq_lengths_note(&survey->lengths, line, line->text, survey->width);
  return true;
}

static bool check_series(const SeqParser *parser, const Files *files, SeqError *error) {
  AlignedSample survey = {.lengths.parser = parser};
  int32_t first = -1;
  for (int32_t port = 0; !parser->source.rows && port < parser->port_count; port++) {
    if (parser->model->ports[port].kind != SEQ_PORT_SERIES) continue;
    if (!files->columns[port].lines) return true;
    if (first < 0) first = port;
    survey.width = parser->model->ports[port].width;
    seq_lines_preview(files->columns[port].lines, SEQ_HEAD_BYTES, note_line, &survey);
  }
  return first < 0 ||
         seq_check_are_series(&survey.lengths, files->columns[first].name, parser->model->ports[first].name,
                              "make the ports' files the columns of one CSV file", error);
}

static bool differ(const Column *shorter, const Column *longer, SeqError *error) {
  bool are_lines = shorter->lines && longer->lines;
  return seq_fail(
      error, SEQ_BAD_DATA, "%s has %" PRId64 " %s%s, but %s has %" PRId64 "; %s", shorter->name,
      shorter->count, are_lines ? "line" : "example", seq_plural(shorter->count), longer->name, longer->count,
      are_lines ? "aligned files need a line each for every example" : "the ports' files must agree");
}

static bool open_files(SeqParser *parser, SeqError *error) {
  int32_t port_count = parser->model->port_count;
  Files *files = parser->state = calloc(1, sizeof *files + ((size_t)port_count * sizeof(Column)));
  if (!files) return seq_out_of_memory(error);
  files->port_count = port_count;
  const Column *known = NULL;
  bool has_file = false;
  for (int32_t port = 0; port < port_count; port++) {
    Column *column = &files->columns[port];
    if (!open_column(parser, port, column, error)) return false;
    if (column->array && known && known->count != column->count) return differ(known, column, error);
    if (column->array) known = column;
    has_file |= column->name != NULL;
    if (column->name)
      (void)snprintf(parser->traits.wheres[port].text, sizeof(SeqWhere), "%.*s",
                     SEQ_EXCERPT(seq_text(column->name)));
  }
  if (!has_file)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "`%s` is a value and no file, and one port at least needs a file of examples",
                    parser->source.path);
  parser->traits.may_have_header = !known && parser->source.header == SEQ_HEADER_DETECT;
  return check_series(parser, files, error);
}

// Blank lines at the end of a file are no reason to call it longer.
static SeqRead finish(const SeqParser *parser, Files *files, SeqError *error) {
  Column *shorter = files->columns;
  while (shorter->read != SEQ_READ_END) shorter++;
  int64_t skipped = parser->source.header == SEQ_HEADER_PRESENT && !shorter->lines;
  if (shorter->lines) shorter->count = shorter->line.number;
  for (Column *column = files->columns; column < files->columns + files->port_count; column++) {
    if (!column->name || column->read == SEQ_READ_END) continue;
    while (column->lines && column->read == SEQ_READ_ONE) {
      if (seq_text_trim(column->line.text).length > 0) column->count = column->line.number - skipped;
      column->read = seq_lines_next(column->lines, true, &column->line, error);
    }
    if (column->read == SEQ_READ_FAILED || (column->count > 0 && !differ(shorter, column, error)))
      return SEQ_READ_FAILED;
  }
  return SEQ_READ_END;
}

static SeqRead read_column(Column *column, bool wait, SeqCell *cell, SeqError *error) {
  if (column->array) return column->format->next(column->array, cell, error);
  SeqRead read = seq_lines_next(column->lines, wait, &column->line, error);
  if (read == SEQ_READ_ONE) *cell = (SeqCell){.line = &column->line, .text = column->line.text};
  return read;
}

static bool is_blank(const SeqParser *parser, const SeqCell *cells) {
  const Files *files = parser->state;
  bool is_blank = !parser->keeps_blank_lines;
  for (int32_t port = 0; port < (parser->port_count ? parser->port_count : 1); port++)
    is_blank &= files->columns[port].has_value || parser->model->ports[port].is_nested ||
                (cells[port].line && !cells[port].numbers && seq_text_trim(cells[port].text).length == 0);
  return is_blank;
}

// A CR that is in only some of the files ends no line, or their counts of lines would differ.
static bool check_returns(const SeqParser *parser, const Files *files, SeqError *error) {
  const SeqLine *doubtful = NULL;
  for (const Column *column = files->columns; column < files->columns + files->port_count; column++) {
    if (!column->name) continue;
    if (!column->lines || !seq_may_be_lines(&column->line, '\t', 1)) return true;
    if (!doubtful) doubtful = &column->line;
  }
  return !doubtful || parser->keeps_blank_lines || seq_refuse_return(doubtful, error);
}

// Only the first file is ever left waiting, so that no example is half read.
static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (!parser->state && !open_files(parser, error)) return SEQ_READ_FAILED;
  Files *files = parser->state;
  bool has_ended = false, goes_on = false;
  for (int32_t port = 0; port < files->port_count; port++) {
    Column *column = &files->columns[port];
    if (column->has_value && !files->is_midway)
      cells[port] = (SeqCell){.line = &column->line, .text = column->line.text};
    if (!column->name || (files->is_midway && column->read != SEQ_READ_PART)) continue;
    column->read = read_column(column, wait || port > seq_placed_port(parser->model, 0), &cells[port], error);
    if (column->read == SEQ_READ_FAILED || column->read == SEQ_READ_LATER) return column->read;
    has_ended |= column->read == SEQ_READ_END;
    goes_on |= column->read == SEQ_READ_PART;
  }
  if (has_ended) return finish(parser, files, error);
  if (!check_returns(parser, files, error)) return SEQ_READ_FAILED;
  files->is_midway = goes_on;
  return goes_on ? SEQ_READ_PART : is_blank(parser, cells) ? SEQ_READ_BLANK : SEQ_READ_ONE;
}

const SeqFormat seq_aligned_format = {{NULL}, next_example, close_files, NULL};
