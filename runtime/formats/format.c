// The formats by name, and what they share.
#include "formats/format.h"

static const SeqFormat *const formats[] = {&seq_tsv_format,    &seq_jsonl_format, &seq_csv_format,
                                           &seq_conllu_format, &seq_npy_format,   &seq_wav_format};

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

SeqLines *seq_parser_open_lines(const SeqParser *parser, const char *path, SeqError *error) {
  const SeqSource *source = &parser->source;
  SeqLines *lines = seq_lines_open(path, source->encoding, parser->is_live, error);
  if (lines) seq_lines_ignore(lines, source->ignored_lines.first, source->ignored_lines.count);
  return lines;
}
