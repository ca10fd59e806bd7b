// CoNLL-U: a sentence an example. A port takes a field of each word, or else a comment such as `# text =
// ...`.
#include "formats/conllu.h"

#include <stdlib.h>

enum { FIELD_COUNT = 10 };

static const char *const field_names[FIELD_COUNT] = {"id",    "form", "lemma",  "upos", "xpos",
                                                     "feats", "head", "deprel", "deps", "misc"};

typedef struct {
  int32_t field; // SEQ_NO_COLUMN for a comment
  bool is_given;
  SeqBytes joined; // the fields of all the words, for a port whose tokens are not words
} Port;

typedef struct {
  SeqBytes sentence, fields;
  SeqLine first_line; // without its text
  int64_t word_count;
  bool has_ended_sentence;
  int32_t port_count;
  Port ports[];
} File;

int32_t seq_conllu_field(const char *name) {
  for (int32_t field = 0; field < FIELD_COUNT; field++)
    if (seq_text_is_name(seq_text(name), field_names[field])) return field;
  return SEQ_NO_COLUMN;
}

bool seq_conllu_is_word(SeqText line) {
  line = seq_text_trim(line);
  size_t digits = seq_text_count_digits(line);
  return digits > 0 && digits < line.length && seq_is_space(line.start[digits]);
}

static void close_file(void *state) {
  File *file = state;
  for (int32_t port = 0; port < file->port_count; port++) seq_bytes_release(&file->ports[port].joined);
  seq_bytes_release(&file->sentence);
  seq_bytes_release(&file->fields);
  free(file);
}

static bool has_token_a_word(const SeqPort *port) {
  return port->kind == SEQ_PORT_WORDS || port->kind == SEQ_PORT_LABELS || port->kind == SEQ_PORT_SERIES;
}

// Nearly every sentence has a comment `text`, whose words are not those that the tags belong to.
static bool check_port(const SeqParser *parser, const SeqPort *port, int32_t field, SeqError *error) {
  const char *file = seq_file_name(parser->source.path);
  if (seq_column_count(port) > 1)
    return seq_fail(error, SEQ_BAD_DATA,
                    "cannot read %s: `%s` has several names in `from:`, and CoNLL-U gives it one", file,
                    port->name);
  bool lies_along = false;
  for (const SeqPort *other = parser->model->ports; other < parser->model->ports + parser->model->port_count;
       other++)
    lies_along |= other != port && port->axis >= 0 && other->axis == port->axis;
  return field != SEQ_NO_COLUMN || !lies_along ||
         seq_fail(error, SEQ_BAD_DATA,
                  "cannot read %s: CoNLL-U has no field `%s`, only " SEQ_CONLLU_FIELD_NAMES
                  "; name one in the program, as in `%s: %s(from: \"%s\")`",
                  file, seq_column_name(port, 0), port->name, seq_port_kind_name(port->kind),
                  seq_port_is_text(port) ? "form" : "upos");
}

static bool open_file(SeqParser *parser, SeqError *error) {
  const SeqModel *model = parser->model;
  File *file = parser->state = calloc(1, sizeof *file + ((size_t)model->port_count * sizeof(Port)));
  if (!file) return seq_out_of_memory(error);
  file->port_count = model->port_count;
  parser->traits.is_conllu = true;
  for (int32_t port = 0; port < model->port_count; port++) {
    file->ports[port].field = seq_conllu_field(seq_column_name(&model->ports[port], 0));
    if (port < parser->port_count && !check_port(parser, &model->ports[port], file->ports[port].field, error))
      return false;
  }
  return true;
}

static void read_comment(const SeqParser *parser, File *file, SeqText comment, SeqCell *cells) {
  SeqText value = {comment.start + 1, comment.length - 1}, name;
  if (!seq_text_take_until(&value, '=', &name) || !value.start) return;
  for (int32_t index = 0; index < file->port_count; index++) {
    Port *port = &file->ports[index];
    if (port->field != SEQ_NO_COLUMN || port->is_given ||
        !seq_text_is_name(name, seq_column_name(&parser->model->ports[index], 0)))
      continue;
    cells[index] = (SeqCell){.line = &parser->line, .text = value};
    port->is_given = true;
  }
}

static bool check_word(const File *file, SeqRow row, SeqError *error) {
  for (int32_t extra = FIELD_COUNT; row.count > FIELD_COUNT && extra < row.count; extra++)
    if (seq_text_trim(row.fields[extra]).length > 0)
      return seq_fail_at(error, row.line, row.fields[extra].start, "a word has %d fields, but this has more",
                         FIELD_COUNT);
  if (row.count < FIELD_COUNT)
    return seq_fail_at(error, row.line, row.line->text.start + row.line->text.length,
                       "a word has %d fields with tabs between them, but this has %d", FIELD_COUNT,
                       row.count);
  return strtoll(row.fields->start, NULL, 10) == file->word_count + 1 ||
         seq_fail_at(error, row.line, row.fields->start,
                     "word %lld of the sentence has the id %.*s; a blank line ends a sentence",
                     (long long)file->word_count + 1, SEQ_EXCERPT(seq_text_trim(*row.fields)));
}

static bool read_word(const SeqParser *parser, File *file, SeqCell *cells, SeqError *error) {
  SeqRow row;
  if (!seq_split_at_tabs(&parser->line, &file->fields, &row, error) || !check_word(file, row, error))
    return false;
  for (int32_t index = 0; index < file->port_count; index++) {
    Port *port = &file->ports[index];
    if (port->field == SEQ_NO_COLUMN) continue;
    SeqText text = seq_text_trim(row.fields[port->field]);
    if (has_token_a_word(&parser->model->ports[index]))
      cells[index] = (SeqCell){.line = &parser->line, .text = text, .is_position = true};
    else if (!seq_bytes_append(&port->joined, " ", file->word_count > 0) ||
             !seq_bytes_append(&port->joined, text.start, text.length))
      return seq_out_of_memory(error);
  }
  file->word_count++;
  return true;
}

static bool read_line(SeqParser *parser, File *file, SeqCell *cells, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (file->sentence.length == 0) file->first_line = (SeqLine){line->file, line->number, seq_text("")};
  if (file->sentence.length > SEQ_MAX_LINE_BYTES)
    return seq_fail_at(error, &file->first_line, NULL, "the sentence is longer than %d MiB",
                       SEQ_MAX_LINE_BYTES >> 20);
  SeqText text = seq_text_trim(line->text);
  if (!seq_bytes_append(&file->sentence, text.start, text.length) ||
      !seq_bytes_append(&file->sentence, "\n", 1))
    return seq_out_of_memory(error);
  if (seq_conllu_is_word(text)) return read_word(parser, file, cells, error);
  size_t digits = seq_text_count_digits(text);
  if (text.start[0] == '#')
    read_comment(parser, file, text, cells);
  else if (digits == 0 || digits == text.length || !strchr("-.", text.start[digits]))
    return seq_fail_at(error, line, text.start, "a line of CoNLL-U starts with a word's id, or with `#`");
  return true;
}

static bool end_sentence(SeqParser *parser, File *file, SeqCell *cells, SeqError *error) {
  for (int32_t index = 0; index < file->port_count; index++) {
    Port *port = &file->ports[index];
    const SeqPort *about = &parser->model->ports[index];
    if (port->field == SEQ_NO_COLUMN && !port->is_given && index < parser->port_count)
      return seq_fail_at(
          error, &file->first_line, NULL,
          "the sentence has no comment `# %s = ...`, and the fields are " SEQ_CONLLU_FIELD_NAMES
          "; a port's `from:` names one",
          seq_column_name(about, 0));
    if (port->field == SEQ_NO_COLUMN || has_token_a_word(about)) continue;
    if (!seq_bytes_append(&port->joined, "", 1)) return seq_out_of_memory(error);
    cells[index] = (SeqCell){.line = &file->first_line, .text = {port->joined.data, port->joined.length - 1}};
  }
  parser->origin = seq_bytes_text(&file->sentence);
  file->has_ended_sentence = true;
  return true;
}

static void begin_sentence(File *file) {
  file->sentence.length = 0;
  file->word_count = 0;
  file->has_ended_sentence = false;
  for (int32_t port = 0; port < file->port_count; port++) {
    file->ports[port].is_given = false;
    file->ports[port].joined.length = 0;
  }
}

// Comments that a blank line follows belong to the sentence after them.
static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (!parser->state && !open_file(parser, error)) return SEQ_READ_FAILED;
  File *file = parser->state;
  if (file->has_ended_sentence) begin_sentence(file);
  for (;;) {
    SeqRead read = seq_lines_next(parser->lines, wait || file->sentence.length > 0, &parser->line, error);
    if (read != SEQ_READ_ONE && (read != SEQ_READ_END || file->word_count == 0)) return read;
    if (read == SEQ_READ_ONE && seq_text_trim(parser->line.text).length > 0)
      return read_line(parser, file, cells, error) ? SEQ_READ_PART : SEQ_READ_FAILED;
    if (file->word_count > 0)
      return end_sentence(parser, file, cells, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
  }
}

const SeqFormat seq_conllu_format = {{"conllu"}, next_example, close_file, NULL};
