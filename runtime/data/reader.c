// Picks a file's format, and makes checked examples of the cells that the format finds.
#include "data/reader.h"

#include "data/values.h"

#include <stdlib.h>

_Static_assert(sizeof(float) == sizeof(int32_t), "a token and a number take the same room");

static const SeqFormat *const formats[] = {&seq_tsv_format, &seq_jsonl_format};

struct SeqReader {
  SeqParser parser;
  SeqPurpose purpose;
  SeqVocabularies *vocabularies;
  SeqCell *cells;   // [ports]
  SeqField *fields; // [ports]
  SeqBytes *values; // [ports], what the fields point to
  SeqText *texts;   // [ports]
  SeqBytes *spelt;  // [ports], what the texts point to
  SeqBytes scratch;
  bool has_seen_return;
};

const SeqFormat *seq_format_named(SeqText name) {
  for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
    const char *const *names = formats[i]->names;
    for (size_t n = 0; n < sizeof formats[i]->names / sizeof *names && names[n]; n++)
      if (seq_text_is_name(name, names[n])) return formats[i];
  }
  return NULL;
}

// Cuts what follows the last dot from a file's name, or returns empty text.
static SeqText take_suffix(SeqText *name) {
  const char *dot = memrchr(name->start, '.', name->length);
  if (!dot || dot == name->start) return (SeqText){0};
  SeqText suffix = {dot + 1, (size_t)(name->start + name->length - (dot + 1))};
  name->length = (size_t)(dot - name->start);
  return suffix;
}

static SeqText suffix_of(const char *path) {
  const char *slash = strrchr(path, '/');
  SeqText name = seq_text(slash ? slash + 1 : path);
  SeqText suffix = take_suffix(&name);
  return seq_text_is_name(suffix, "gz") ? take_suffix(&name) : suffix;
}

// A port's own file is lines of text, and its suffix is often a language's code.
static bool check_aligned(const SeqParser *parser, SeqError *error) {
  static const char *const others[] = {"csv", "jsonl", "ndjson", "conllu", "npy", "wav"};
  if (parser->source.format && parser->source.format != &seq_tsv_format)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "files given as PORT=FILE are lines of text, and take no other --format");
  for (int32_t port = 0; !parser->source.format && port < parser->model->port_count; port++) {
    const char *path = parser->source.port_paths[port];
    for (size_t i = 0; path && i < sizeof others / sizeof *others; i++)
      if (seq_text_is_name(suffix_of(path), others[i]))
        return seq_fail(error, SEQ_BAD_DATA, "cannot read %s: a port's own file holds lines of text, not .%s",
                        path, others[i]);
  }
  return true;
}

// A name with no suffix, as standard input and a shell's `<(...)` have, means text.
static bool choose_format(SeqSource *source, SeqError *error) {
  if (source->format) return true;
  SeqText suffix = suffix_of(source->path);
  source->format = suffix.length == 0 ? &seq_tsv_format : seq_format_named(suffix);
  if (source->format) return true;
  return seq_fail(
      error, SEQ_BAD_DATA,
      "cannot read %s: .%.*s is not a supported format; convert it to " SEQ_FORMAT_NAMES
      ", or if it is one of those, say which with --format. A file for one port is given as PORT=FILE",
      source->path, SEQ_EXCERPT(suffix));
}

static bool prepare(SeqReader *reader, SeqError *error) {
  SeqParser *parser = &reader->parser;
  size_t port_count = (size_t)parser->model->port_count;
  reader->cells = calloc(port_count, sizeof *reader->cells);
  reader->fields = calloc(port_count, sizeof *reader->fields);
  reader->values = calloc(port_count, sizeof *reader->values);
  reader->texts = calloc(port_count, sizeof *reader->texts);
  reader->spelt = calloc(port_count, sizeof *reader->spelt);
  if (!reader->cells || !reader->fields || !reader->values || !reader->texts || !reader->spelt)
    return seq_out_of_memory(error);
  parser->is_live = reader->purpose != SEQ_FOR_TRAINING && reader->purpose != SEQ_FOR_EVALUATION;
  if (seq_is_continuous(parser->model) && port_count == 1) {
    parser->keeps_blank_lines = !parser->is_live && parser->model->ports->kind == SEQ_PORT_CHARS;
    if (parser->source.header == SEQ_HEADER_DETECT && seq_port_is_text(parser->model->ports))
      parser->source.header = SEQ_HEADER_ABSENT;
  }
  if (parser->source.port_paths) {
    bool ok = check_aligned(parser, error);
    parser->source.format = &seq_aligned_format;
    return ok;
  }
  parser->lines = seq_lines_open(parser->source.path, parser->is_live, error);
  return parser->lines && choose_format(&parser->source, error);
}

SeqReader *seq_reader_open(SeqSource source, SeqPurpose purpose, SeqVocabularies *vocabularies,
                           SeqError *error) {
  SeqReader *reader = calloc(1, sizeof *reader);
  if (!reader) {
    seq_out_of_memory(error);
    return NULL;
  }
  const SeqModel *model = vocabularies->model;
  bool needs_output = purpose != SEQ_FOR_PREDICTION && purpose != SEQ_FOR_INSPECTION;
  int32_t port_count = needs_output ? model->port_count : seq_output_port(model);
  reader->parser = (SeqParser){.model = model, .port_count = port_count, .source = source};
  reader->purpose = purpose;
  reader->vocabularies = vocabularies;
  if (prepare(reader, error)) return reader;
  seq_reader_close(reader);
  return NULL;
}

void seq_reader_close(SeqReader *reader) {
  if (!reader) return;
  SeqParser *parser = &reader->parser;
  if (parser->state) parser->source.format->free_state(parser->state);
  seq_lines_close(parser->lines);
  for (int32_t port = 0; port < parser->model->port_count; port++) {
    if (reader->values) seq_bytes_release(&reader->values[port]);
    if (reader->spelt) seq_bytes_release(&reader->spelt[port]);
  }
  seq_bytes_release(&reader->scratch);
  free(reader->spelt);
  free(reader->texts);
  free(reader->values);
  free(reader->fields);
  free(reader->cells);
  free(reader);
}

static bool keeps_texts(const SeqReader *reader) {
  return reader->purpose == SEQ_FOR_EVALUATION || reader->purpose == SEQ_FOR_PREDICTION;
}

// Labels and numbers have nothing to put beside a line end, so a stream that holds any has none.
static bool has_line_ends(const SeqModel *model) {
  bool all_text = seq_is_continuous(model);
  for (int32_t port = 0; port < model->port_count; port++) all_text &= seq_port_is_text(&model->ports[port]);
  return all_text;
}

// Replaces the sink's text, and leaves its tokens.
static bool spell_with_case(const SeqCell *cell, SeqTokenSink sink, SeqError *error) {
  SeqPort cased = *sink.port;
  SeqBytes ignored = {0};
  cased.lowercase = false;
  sink.port = &cased;
  sink.tokens = &ignored;
  sink.text->length = 0;
  bool ok = seq_read_tokens(cell, &sink, error);
  seq_bytes_release(&ignored);
  return ok;
}

// Some programs take it for a line end, and would count the file's lines otherwise.
static void warn_of_return(SeqReader *reader, const SeqCell *cell) {
  if (reader->has_seen_return || cell->json || !reader->parser.source.warn) return;
  const char *at = memchr(cell->text.start, '\r', cell->text.length);
  if (!at) return;
  SeqError doubt;
  seq_line_error(
      &doubt, cell->line, at,
      "this carriage return is read as part of its line, since the file's lines end in line feeds");
  reader->parser.source.warn(&doubt);
  reader->has_seen_return = true;
}

static bool read_field(SeqReader *reader, int32_t index, bool ends_line, SeqError *error) {
  const SeqModel *model = reader->parser.model;
  const SeqPort *port = &model->ports[index];
  const SeqCell *cell = &reader->cells[index];
  SeqField *field = &reader->fields[index];
  SeqBytes *values = &reader->values[index];
  values->length = reader->spelt[index].length = 0;
  warn_of_return(reader, cell);
  if (seq_port_has_tokens(port)) {
    SeqTokenSink sink = {.port = port,
                         .vocabulary = seq_vocabulary_of(reader->vocabularies, index),
                         .counting = !reader->vocabularies->settled,
                         .tokens = values,
                         .text = keeps_texts(reader) ? &reader->spelt[index] : NULL,
                         .scratch = &reader->scratch};
    if (!seq_read_tokens(cell, &sink, error) || (ends_line && !seq_add_line_end(cell, &sink, error)))
      return false;
    if (sink.text && port->lowercase && reader->parser.source.keeps_case &&
        !spell_with_case(cell, sink, error))
      return false;
    reader->texts[index] = seq_bytes_text(&reader->spelt[index]);
    field->tokens = values->data;
  } else {
    if (!seq_read_numbers(cell, port, values, error)) return false;
    field->numbers = values->data;
  }
  field->length = (int32_t)(values->length / sizeof(float) / (size_t)port->width);
  return true;
}

static bool check_axis(const SeqReader *reader, int32_t index, SeqError *error) {
  const SeqPort *ports = reader->parser.model->ports;
  int32_t axis = ports[index].axis;
  if (axis < 0 || reader->fields[index].length == reader->fields[axis].length) return true;
  const SeqCell *cell = &reader->cells[index];
  int32_t length = reader->fields[index].length;
  return seq_fail_at(error, cell->line, cell->text.start,
                     "`%s` has %d position%s, but lies along `%s`, which has %d", ports[index].name, length,
                     seq_plural(length), ports[axis].name, reader->fields[axis].length);
}

SeqRead seq_reader_next(SeqReader *reader, bool wait, SeqRecord *record, SeqError *error) {
  SeqParser *parser = &reader->parser;
  int32_t output = seq_output_port(parser->model);
  reader->cells[output] = (SeqCell){0};
  reader->fields[output] = (SeqField){0};
  SeqRead read = parser->source.format->next(parser, wait, reader->cells, error);
  if (read != SEQ_READ_ONE) return read;
  bool has_output = reader->purpose != SEQ_FOR_PREDICTION && reader->cells[output].line;
  bool ends_line = has_output && has_line_ends(parser->model);
  for (int32_t port = 0; port < output + has_output; port++)
    if (!read_field(reader, port, ends_line, error) || !check_axis(reader, port, error))
      return SEQ_READ_FAILED;
  *record = (SeqRecord){reader->fields, keeps_texts(reader) ? reader->texts : NULL, has_output};
  return SEQ_READ_ONE;
}
