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
  SeqBytes reference, scratch;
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

// A name with no suffix, as standard input and a shell's `<(...)` have, means text.
static bool choose_format(SeqSource *source, SeqError *error) {
  if (source->format) return true;
  const char *slash = strrchr(source->path, '/');
  SeqText name = seq_text(slash ? slash + 1 : source->path);
  SeqText suffix = take_suffix(&name);
  if (seq_text_is_name(suffix, "gz")) suffix = take_suffix(&name);
  source->format = suffix.length == 0 ? &seq_tsv_format : seq_format_named(suffix);
  if (source->format) return true;
  return seq_fail(error, SEQ_BAD_DATA,
                  "cannot read %s: .%.*s is not a supported format; convert it to " SEQ_FORMAT_NAMES
                  ", or if it is one of those, say which with --format",
                  source->path, SEQ_EXCERPT(suffix));
}

static bool prepare(SeqReader *reader, SeqError *error) {
  SeqParser *parser = &reader->parser;
  size_t port_count = (size_t)parser->model->port_count;
  reader->cells = calloc(port_count, sizeof *reader->cells);
  reader->fields = calloc(port_count, sizeof *reader->fields);
  reader->values = calloc(port_count, sizeof *reader->values);
  if (!reader->cells || !reader->fields || !reader->values) return seq_out_of_memory(error);
  bool is_live = reader->purpose != SEQ_FOR_TRAINING && reader->purpose != SEQ_FOR_EVALUATION;
  parser->lines = seq_lines_open(parser->source.path, is_live, error);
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
  for (int32_t port = 0; reader->values && port < parser->model->port_count; port++)
    seq_bytes_release(&reader->values[port]);
  seq_bytes_release(&reader->reference);
  seq_bytes_release(&reader->scratch);
  free(reader->values);
  free(reader->fields);
  free(reader->cells);
  free(reader);
}

static bool read_field(SeqReader *reader, int32_t index, SeqError *error) {
  const SeqModel *model = reader->parser.model;
  const SeqPort *port = &model->ports[index];
  const SeqCell *cell = &reader->cells[index];
  SeqField *field = &reader->fields[index];
  SeqBytes *values = &reader->values[index];
  values->length = 0;
  if (seq_port_has_tokens(port)) {
    bool is_reference = reader->purpose == SEQ_FOR_EVALUATION && index == seq_output_port(model);
    SeqTokenSink sink = {.port = port,
                         .vocabulary = seq_vocabulary_of(reader->vocabularies, index),
                         .counting = !reader->vocabularies->settled,
                         .tokens = values,
                         .text = is_reference ? &reader->reference : NULL,
                         .scratch = &reader->scratch};
    if (!seq_read_tokens(cell, &sink, error)) return false;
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
  reader->reference.length = 0;
  bool has_output = reader->purpose != SEQ_FOR_PREDICTION && reader->cells[output].line;
  for (int32_t port = 0; port < output + has_output; port++)
    if (!read_field(reader, port, error) || !check_axis(reader, port, error)) return SEQ_READ_FAILED;
  *record = (SeqRecord){reader->fields, seq_bytes_text(&reader->reference), has_output};
  return SEQ_READ_ONE;
}
