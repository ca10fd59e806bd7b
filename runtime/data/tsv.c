// Text and TSV: a line an example, with tabs between its columns. Quotes and backslashes are ordinary text.
#include "data/format.h"

#include <stdlib.h>

enum { NO_COLUMN = -1, MOST_TITLE_LINES = 20 };

typedef struct {
  bool has_header;
  int32_t columns[]; // [the model's ports], counted from 0
} Layout;

// The column of the line that names a port. An exact spelling wins, as ports may differ only in case.
static int32_t find_column(SeqText line, const char *name, int32_t *match_count) {
  int32_t found = NO_COLUMN;
  for (int pass = 0; pass < 2 && found == NO_COLUMN; pass++) {
    *match_count = 0;
    SeqText rest = line;
    SeqText cell;
    for (int32_t column = 0; seq_text_take_until(&rest, '\t', &cell); column++) {
      if (pass == 0 ? !seq_text_equal(seq_text_trim(cell), seq_text(name)) : !seq_text_is_name(cell, name))
        continue;
      found = column;
      ++*match_count;
    }
  }
  return found;
}

static void warn_of_guess(const SeqParser *parser, bool has_header, const char *named) {
  if (!parser->source.warn) return;
  SeqError doubt;
  seq_line_error(&doubt, &parser->line, NULL,
                 "this line names `%s` and is read as %s; --header or --no-header settles it", named,
                 has_header ? "a header" : "data, since it does not name every port");
  parser->source.warn(&doubt);
}

// Decides from the first line that is not blank which column holds each port.
static bool find_layout(const SeqParser *parser, Layout *layout, SeqError *error) {
  const SeqModel *model = parser->model;
  SeqHeader header = parser->source.header;
  const char *named = NULL;
  const char *missing = NULL;
  const char *repeated = NULL;
  int32_t named_count = 0;
  for (int32_t port = 0; port < model->port_count; port++) {
    const char *name = model->ports[port].name;
    bool needed = port < parser->port_count;
    int32_t match_count = 0;
    layout->columns[port] = find_column(parser->line.text, name, &match_count);
    if (match_count == 0 && needed && !missing) missing = name;
    if (match_count > 1 && needed) repeated = name;
    if (match_count > 0 && named_count++ == 0) named = name;
  }
  layout->has_header = header == SEQ_HEADER_PRESENT || (header == SEQ_HEADER_DETECT && !missing);
  // One name alone may well be a word of the data.
  if (header == SEQ_HEADER_DETECT && named && (missing || named_count == 1))
    warn_of_guess(parser, layout->has_header, named);

  if (!layout->has_header) {
    for (int32_t port = 0; port < model->port_count; port++) layout->columns[port] = port;
    return true;
  }
  if (missing) return seq_fail_at(error, &parser->line, NULL, "the header has no column `%s`", missing);
  if (repeated) return seq_fail_at(error, &parser->line, NULL, "the header names `%s` twice", repeated);
  return true;
}

static bool has_name(SeqText line, char separator, const char *name, bool in_quotes) {
  for (SeqText cell; seq_text_take_until(&line, separator, &cell);) {
    if (in_quotes) {
      if (cell.length < 2 || cell.start[0] != '"' || cell.start[cell.length - 1] != '"') continue;
      cell = (SeqText){cell.start + 1, cell.length - 2};
    }
    if (seq_text_is_name(cell, name)) return true;
  }
  return false;
}

static bool names_every_port(const SeqParser *parser, bool in_quotes) {
  for (int32_t port = 0; port < parser->model->port_count; port++)
    if (!has_name(parser->line.text, '\t', parser->model->ports[port].name, in_quotes)) return false;
  return true;
}

// A header that is under a title or in quotes would pass for an example, and its columns be taken in the
// wrong order.
static bool check_for_missed_header(const SeqParser *parser, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (parser->source.header != SEQ_HEADER_DETECT || parser->model->port_count == 1 ||
      line->number > MOST_TITLE_LINES + 1)
    return true;
  if (names_every_port(parser, false))
    return seq_fail_at(
        error, line, NULL,
        "a header must come first; remove the lines above it, or if this is data, pass --no-header");
  if (names_every_port(parser, true))
    return seq_fail_at(error, line, NULL,
                       "this header is in quotes, which TSV reads as text; save the file without quoting");
  return true;
}

// A header with these between its names, and all the ports that are needed among them.
static bool is_header_with(const SeqParser *parser, char separator) {
  SeqText line = parser->line.text;
  bool is_header = memchr(line.start, separator, line.length) != NULL;
  for (int32_t port = 0; port < parser->port_count; port++) {
    const char *name = parser->model->ports[port].name;
    is_header =
        is_header && (has_name(line, separator, name, false) || has_name(line, separator, name, true));
  }
  return is_header;
}

static bool is_json_example(const SeqParser *parser) {
  json_t *object = json_loadb(parser->line.text.start, parser->line.text.length, 0, NULL);
  bool is_example = json_object_get(object, parser->model->ports[0].name) != NULL;
  json_decref(object);
  return is_example;
}

// A line of another format has no tab, so where one column is enough it would pass for an example.
static bool check_for_other_format(const SeqParser *parser, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (parser->source.header != SEQ_HEADER_DETECT || memchr(line->text.start, '\t', line->text.length))
    return true;
  if (is_json_example(parser))
    return seq_fail_at(error, line, NULL,
                       "this is JSON Lines; pass --format jsonl, or --no-header to read it as text");
  const char *separators = is_header_with(parser, ',')   ? "commas"
                           : is_header_with(parser, ';') ? "semicolons"
                                                         : NULL;
  if (!separators) return true;
  return seq_fail_at(
      error, line, NULL,
      "this header has %s between its columns, where tabs are needed; if it is data, pass --no-header",
      separators);
}

static const char *likely_cause(const SeqLine *line, int32_t column_count) {
  if (column_count > 1) return "";
  if (memchr(line->text.start, ',', line->text.length) || memchr(line->text.start, ';', line->text.length))
    return "; commas and semicolons do not separate columns";
  return line->number == 1 ? "; if it is a title, remove it" : "";
}

static bool split_line(const SeqParser *parser, const Layout *layout, SeqCell *cells, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (parser->model->port_count == 1 && !layout->has_header) {
    cells[0] = (SeqCell){.line = line, .text = line->text};
    return true;
  }
  SeqText rest = line->text;
  SeqText text;
  int32_t count = 0;
  for (; seq_text_take_until(&rest, '\t', &text); count++)
    for (int32_t port = 0; port < parser->model->port_count; port++)
      if (layout->columns[port] == count) cells[port] = (SeqCell){.line = line, .text = text};

  for (int32_t port = 0; port < parser->port_count; port++) {
    if (layout->columns[port] < count) continue;
    return seq_fail_at(error, line, line->text.start + line->text.length,
                       "`%s` belongs in column %d, but the line has %d tab-separated column%s%s",
                       parser->model->ports[port].name, layout->columns[port] + 1, count, seq_plural(count),
                       likely_cause(line, count));
  }
  return true;
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  for (;;) {
    SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
    if (read != SEQ_READ_ONE) return read;
    if (!parser->keeps_blank_lines && seq_text_trim(parser->line.text).length == 0) return SEQ_READ_BLANK;

    Layout *layout = parser->state;
    if (!layout) {
      if (!check_for_other_format(parser, error)) return SEQ_READ_FAILED;
      layout = calloc(1, sizeof *layout + ((size_t)parser->model->port_count * sizeof *layout->columns));
      parser->state = layout;
      if (!(layout ? find_layout(parser, layout, error) : seq_out_of_memory(error))) return SEQ_READ_FAILED;
      if (layout->has_header) continue;
    }
    if (!layout->has_header && !check_for_missed_header(parser, error)) return SEQ_READ_FAILED;
    return split_line(parser, layout, cells, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
  }
}

const SeqFormat seq_tsv_format = {{"tsv", "txt", "text"}, next_example, free};
