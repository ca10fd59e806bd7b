// The formats by name, and what they share.
#include "formats/format.h"

#include "formats/memory.h"
#include "formats/sound_file.h"

#include <inttypes.h>
#include <stdio.h>

static const SeqFormat *const formats[] = {&seq_tsv_format,   &seq_jsonl_format,  &seq_csv_format,
                                           &seq_conll_format, &seq_conllu_format, &seq_fasttext_format,
                                           &seq_npy_format,   &seq_wav_format};

int32_t seq_count_placed(const SeqModel *model, int32_t port_count) {
  int32_t count = 0;
  for (int32_t port = 0; port < port_count; port++) count += !model->ports[port].is_nested;
  return count;
}

int32_t seq_placed_port(const SeqModel *model, int32_t rank) {
  int32_t port = 0;
  while (model->ports[port].is_nested || rank-- > 0) port++;
  return port;
}

bool seq_is_token_of(const SeqParser *parser, int32_t port, SeqText spelling) {
  return seq_port_has_tokens(&parser->model->ports[port]) &&
         seq_vocabulary_find(seq_vocabulary_of(parser->vocabularies, port), spelling) >= 0;
}

const SeqPort *seq_find_series(const SeqParser *parser) {
  for (int32_t port = 0; port < parser->port_count; port++)
    if (parser->model->ports[port].kind == SEQ_PORT_SERIES) return &parser->model->ports[port];
  return NULL;
}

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

SeqText seq_suffix_of(const char *path) {
  const char *slash = strrchr(path, '/');
  SeqText name = seq_text(slash ? slash + 1 : path);
  SeqText suffix = take_suffix(&name);
  return seq_text_is_name(suffix, "gz") ? take_suffix(&name) : suffix;
}

const SeqFormat *seq_format_of_file(const char *path, const SeqPort *port) {
  return port->kind == SEQ_PORT_SERIES && seq_names_sound(seq_text(path))
             ? &seq_wav_format
             : seq_format_named(seq_suffix_of(path));
}

bool seq_refuse_suffix(const char *path, SeqError *error) {
  return seq_fail(
      error, SEQ_BAD_DATA,
      "cannot read %s: .%.*s is not a supported format; convert it to " SEQ_FORMAT_NAMES
      ", or if it is one of those, say which with --format. A file for one port is given as PORT=FILE",
      path, SEQ_EXCERPT(seq_suffix_of(path)));
}

SeqLines *seq_parser_open_lines(const SeqParser *parser, const char *path, SeqError *error) {
  const SeqSource *source = &parser->source;
  if (source->memory) return seq_lines_open_blank(path, source->memory->row_count, error);
  SeqLines *lines = seq_lines_open(path, source->encoding, parser->is_live, error);
  if (lines) seq_lines_ignore(lines, source->ignored_lines.first, source->ignored_lines.count);
  return lines;
}

// --ignore-lines takes one range, and would leave it out of a sibling too.
SeqAdvice seq_advise_leaving_out(const SeqParser *parser, int64_t first, int64_t last) {
  bool is_free = !parser->source.has_sibling && !parser->source.ignored_lines.count && !parser->source.memory;
  const char *verb = is_free ? "pass --ignore-lines" : last > first ? "delete lines" : "delete line";
  SeqAdvice advice;
  (void)snprintf(advice.text, sizeof advice.text, last > first ? "%s %" PRId64 "-%" PRId64 : "%s %" PRId64,
                 verb, first, last);
  return advice;
}

static bool has_fields(SeqText text, char separator, int32_t width) {
  int64_t count = 1;
  for (size_t i = 0; i < text.length; i++) count += text.start[i] == separator;
  return count >= width && seq_text_trim(text).length > 0;
}

bool seq_may_be_lines(const SeqLine *line, char separator, int32_t width) {
  if (!seq_text_holds(line->text, '\r')) return false;
  int32_t whole_count = 0;
  for (SeqText rest = line->text, piece; whole_count < 2 && seq_text_take_until(&rest, '\r', &piece);)
    whole_count += has_fields(piece, separator, width);
  return whole_count == 2;
}

bool seq_refuse_return(const SeqLine *line, SeqError *error) {
  return seq_fail_at(error, line, memchr(line->text.start, '\r', line->text.length),
                     "this carriage return may end a line, though others end in line feeds; convert the file "
                     "with `sed 's/\\r$//; s/\\r/\\n/g'` if it does, and with `tr '\\r' ' '` if not");
}
