// Aligned text: a file for each port, whose lines with one number make an example.
#include "data/format.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  SeqLines *lines; // NULL for an output that has no file
  SeqLine line;
  bool ended;
} Column;

typedef struct {
  int32_t port_count;
  Column columns[];
} Files;

static void close_files(void *state) {
  Files *files = state;
  for (int32_t port = 0; port < files->port_count; port++) seq_lines_close(files->columns[port].lines);
  free(files);
}

static bool open_files(SeqParser *parser, SeqError *error) {
  const SeqModel *model = parser->model;
  Files *files = parser->state = calloc(1, sizeof *files + ((size_t)model->port_count * sizeof(Column)));
  if (!files) return seq_out_of_memory(error);
  files->port_count = model->port_count;
  for (int32_t port = 0; port < model->port_count; port++) {
    const char *path = parser->source.port_paths[port], *name = model->ports[port].name;
    if (!path && port < parser->port_count)
      return seq_fail(error, SEQ_BAD_REQUEST, "`%s` has no file; give it one too, as %s=FILE", name, name);
    if (path && !(files->columns[port].lines = seq_lines_open(path, parser->is_live, error))) return false;
  }
  return true;
}

// Blank lines at the end of a file are no reason to call it longer.
static SeqRead finish(const SeqParser *parser, Files *files, SeqError *error) {
  int32_t shorter = 0;
  while (!files->columns[shorter].ended) shorter++;
  int64_t count = files->columns[shorter].line.number;
  for (int32_t port = 0; port < files->port_count; port++) {
    Column *column = &files->columns[port];
    if (!column->lines || column->ended) continue;
    int64_t last = 0;
    SeqRead read = SEQ_READ_ONE;
    for (; read == SEQ_READ_ONE; read = seq_lines_next(column->lines, true, &column->line, error))
      if (seq_text_trim(column->line.text).length > 0) last = column->line.number;
    if (read == SEQ_READ_FAILED) return read;
    if (last == 0) continue;
    seq_error_set(
        error, SEQ_BAD_DATA,
        "%s has %" PRId64 " line%s, but %s has %" PRId64 "; aligned files need a line each for every example",
        seq_file_name(parser->source.port_paths[shorter]), count, seq_plural(count), column->line.file, last);
    return SEQ_READ_FAILED;
  }
  return SEQ_READ_END;
}

// Only the first file is ever left waiting, so that no line is half read.
static SeqRead read_lines(const SeqParser *parser, Files *files, bool wait, SeqError *error) {
  bool any_ended = false;
  for (int32_t port = 0; port < files->port_count; port++) {
    Column *column = &files->columns[port];
    if (!column->lines) continue;
    SeqRead read = seq_lines_next(column->lines, wait || port > 0, &column->line, error);
    if (read != SEQ_READ_ONE && read != SEQ_READ_END) return read;
    any_ended |= column->ended = read == SEQ_READ_END;
  }
  return any_ended ? finish(parser, files, error) : SEQ_READ_ONE;
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (!parser->state && !open_files(parser, error)) return SEQ_READ_FAILED;
  Files *files = parser->state;
  SeqRead read = read_lines(parser, files, wait, error);
  if (read == SEQ_READ_ONE && files->columns[0].line.number == 1 &&
      parser->source.header == SEQ_HEADER_PRESENT)
    read = read_lines(parser, files, wait, error);
  if (read != SEQ_READ_ONE) return read;
  bool is_blank = !parser->keeps_blank_lines;
  for (int32_t port = 0; port < files->port_count; port++) {
    const Column *column = &files->columns[port];
    if (!column->lines) continue;
    cells[port] = (SeqCell){.line = &column->line, .text = column->line.text};
    bool is_optional_output = port > 0 && port == parser->port_count;
    is_blank &= is_optional_output || seq_text_trim(column->line.text).length == 0;
  }
  return is_blank ? SEQ_READ_BLANK : SEQ_READ_ONE;
}

const SeqFormat seq_aligned_format = {{NULL}, next_example, close_files};
