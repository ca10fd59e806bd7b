// CoNLL-U: a sentence an example. A port takes a field of each word, or else a comment such as `# text =
// ...`.
#include "formats/conllu.h"

#include <stdio.h>
#include <stdlib.h>

// Columns

enum { USUAL_COUNT = 10 };

// With spaces between them.
static SeqText conllu_names(const SeqConlluColumns *columns) {
  return columns->declared_count ? seq_bytes_text(&columns->declared)
                                 : seq_text("id form lemma upos xpos feats head deprel deps misc");
}

int32_t seq_conllu_count(const SeqConlluColumns *columns) {
  return columns->declared_count ? columns->declared_count : USUAL_COUNT;
}

int32_t seq_conllu_find(const SeqConlluColumns *columns, const char *name) {
  SeqText names = conllu_names(columns), word;
  for (int32_t column = 0; seq_text_take_word(&names, &word); column++)
    if (seq_text_is_name(word, name)) return column;
  return SEQ_NO_COLUMN;
}

// Trimmed, and empty if the line lacks it or `column` is SEQ_NO_COLUMN.
static SeqText conllu_field(SeqText line, int32_t column) {
  SeqText field;
  for (int32_t index = 0; index <= column && seq_text_take_until(&line, '\t', &field); index++)
    if (index == column) return seq_text_trim(field);
  return seq_text("");
}

bool seq_conllu_comment_value(SeqText line, const char *name, SeqText *value) {
  SeqText own;
  line = seq_text_trim(line);
  *value = (SeqText){line.start + 1, line.length - 1};
  return seq_text_take_until(value, '=', &own) && value->start && seq_text_is_name(own, name);
}

bool seq_conllu_declares(SeqText line, SeqText *names) {
  return *seq_text_trim(line).start == '#' && seq_conllu_comment_value(line, "global.columns", names) &&
         (*names = seq_text_trim(*names)).length > 0;
}

bool seq_conllu_declare(SeqConlluColumns *columns, SeqText names) {
  columns->declared.length = 0;
  columns->declared_count = 0;
  if (!seq_bytes_append(&columns->declared, names.start, names.length)) return false;
  for (SeqText word; seq_text_take_word(&names, &word);) columns->declared_count++;
  columns->id = seq_conllu_find(columns, "id");
  return true;
}

void seq_conllu_columns_release(SeqConlluColumns *columns) { seq_bytes_release(&columns->declared); }

// Where the first column is not the id, a word may start with `#` too. It then has a tab or is one word.
static bool is_comment(const SeqConlluColumns *columns, SeqText line) {
  SeqText text = seq_text_trim(line), names;
  if (*text.start != '#') return false;
  return columns->id == 0 || seq_conllu_declares(line, &names) ||
         (columns->declared_count == 1 ? seq_text_holds(text, ' ')
                                       : conllu_field(line, columns->declared_count - 1).length == 0);
}

SeqConlluLine seq_conllu_classify(const SeqConlluColumns *columns, SeqText line) {
  if (is_comment(columns, line)) return SEQ_CONLLU_COMMENT;
  if (columns->id == SEQ_NO_COLUMN) return SEQ_CONLLU_WORD;
  SeqText id = conllu_field(line, columns->id);
  size_t digits = seq_text_count_digits(id);
  if (digits == 0) return SEQ_CONLLU_UNKNOWN;
  if (digits == id.length || seq_is_space(id.start[digits])) return SEQ_CONLLU_WORD;
  return id.start[digits] == '-' || id.start[digits] == '.' ? SEQ_CONLLU_NO_WORD : SEQ_CONLLU_UNKNOWN;
}

// Words

typedef struct {
  int32_t field; // SEQ_NO_COLUMN for a comment
  bool is_given;
  SeqBytes joined; // the fields of all the words, for a port whose tokens are not words
} ConlluPort;

typedef struct {
  SeqConlluColumns columns;
  SeqBytes sentence, fields;
  SeqLine first_line; // without its text
  int64_t word_count;
  bool has_ended_sentence;
  bool has_checked_ports; // against these columns
  bool awaits_words;      // the sentence has a line that no file ends with
  int32_t port_count;
  ConlluPort ports[];
} ConlluFile;

static void close_file(void *state) {
  ConlluFile *file = state;
  for (int32_t port = 0; port < file->port_count; port++) seq_bytes_release(&file->ports[port].joined);
  seq_conllu_columns_release(&file->columns);
  seq_bytes_release(&file->sentence);
  seq_bytes_release(&file->fields);
  free(file);
}

static bool has_token_a_word(const SeqPort *port) {
  return seq_port_takes_words(port) || port->kind == SEQ_PORT_LABELS || port->kind == SEQ_PORT_SERIES;
}

// Nearly every sentence has a comment `text`, whose words are not those that the tags belong to.
static bool check_port(const SeqParser *parser, const SeqPort *port, int32_t field, SeqText names,
                       SeqError *error) {
  const char *file = seq_file_name(parser->source.path);
  if (seq_column_count(port) > 1)
    return seq_fail(error, SEQ_BAD_DATA,
                    "cannot read %s: `%s` has several names in `from:`, and CoNLL-U gives it one", file,
                    port->name);
  bool lies_along = false;
  for (const SeqPort *other = parser->model->ports; other < parser->model->ports + parser->model->port_count;
       other++)
    lies_along |= other != port && port->axis >= 0 && other->axis == port->axis;
  char size[16] = "";
  if (port->kind == SEQ_PORT_PIECES) (void)snprintf(size, sizeof size, "[%d]", port->max_size);
  return field != SEQ_NO_COLUMN || !lies_along ||
         seq_fail(error, SEQ_BAD_DATA,
                  "cannot read %s: it has no field `%s`, only `%.*s`; name one in the program, as in `%s: "
                  "%s%s(from: \"%s\")`",
                  file, seq_column_name(port, 0), (int)names.length, names.start, port->name,
                  seq_port_kind_name(port->kind), size, seq_port_is_text(port) ? "form" : "upos");
}

static bool check_ports(const SeqParser *parser, ConlluFile *file, SeqError *error) {
  for (int32_t port = 0; !file->has_checked_ports && port < parser->port_count; port++)
    if (!parser->model->ports[port].is_nested &&
        !check_port(parser, &parser->model->ports[port], file->ports[port].field,
                    conllu_names(&file->columns), error))
      return false;
  file->has_checked_ports = true;
  return true;
}

static void find_fields(const SeqModel *model, ConlluFile *file) {
  for (int32_t port = 0; port < model->port_count; port++)
    file->ports[port].field = model->ports[port].is_nested
                                  ? SEQ_NO_COLUMN
                                  : seq_conllu_find(&file->columns, seq_column_name(&model->ports[port], 0));
  file->has_checked_ports = false;
}

static bool open_file(SeqParser *parser, SeqError *error) {
  const SeqModel *model = parser->model;
  ConlluFile *file = parser->state =
      calloc(1, sizeof *file + ((size_t)model->port_count * sizeof(ConlluPort)));
  if (!file) return seq_out_of_memory(error);
  file->port_count = model->port_count;
  parser->traits.is_conllu = true;
  find_fields(model, file);
  return true;
}

static bool read_comment(const SeqParser *parser, ConlluFile *file, SeqCell *cells, SeqError *error) {
  SeqText comment = parser->line.text, value;
  const char *stray = memchr(comment.start, '\r', comment.length);
  if (stray && memchr(stray, '\t', (size_t)(comment.start + comment.length - stray)))
    return seq_refuse_return(&parser->line, error);
  if (seq_conllu_declares(comment, &value)) {
    if (file->word_count > 0)
      return seq_fail_at(error, &parser->line, NULL,
                         "the columns are named within a sentence; a blank line ends a sentence");
    if (!seq_conllu_declare(&file->columns, value)) return seq_out_of_memory(error);
    find_fields(parser->model, file);
    return true;
  }
  file->awaits_words |= seq_text_holds(comment, '=') || seq_line_is_unended(&parser->line);
  for (int32_t index = 0; index < file->port_count; index++) {
    ConlluPort *port = &file->ports[index];
    if (port->field != SEQ_NO_COLUMN || port->is_given || parser->model->ports[index].is_nested ||
        !seq_conllu_comment_value(comment, seq_column_name(&parser->model->ports[index], 0), &value))
      continue;
    cells[index] = (SeqCell){.line = &parser->line, .text = value};
    port->is_given = true;
  }
  return true;
}

static bool check_word(const ConlluFile *file, SeqRow row, SeqError *error) {
  int32_t count = seq_conllu_count(&file->columns);
  for (int32_t extra = count; extra < row.count; extra++)
    if (seq_text_trim(row.fields[extra]).length > 0)
      return seq_fail_at(error, row.line, row.fields[extra].start, "a word has %d field%s, but this has more",
                         count, seq_plural(count));
  if (row.count < count)
    return seq_fail_at(error, row.line, row.line->text.start + row.line->text.length,
                       "a word has %d fields with tabs between them, but this has %d", count, row.count);
  if (file->columns.id == SEQ_NO_COLUMN) return true;
  SeqText id = seq_text_trim(row.fields[file->columns.id]);
  return strtoll(id.start, NULL, 10) == file->word_count + 1 ||
         seq_fail_at(error, row.line, id.start,
                     "word %lld of the sentence has the id %.*s; a blank line ends a sentence",
                     (long long)file->word_count + 1, SEQ_EXCERPT(id));
}

static bool read_word(const SeqParser *parser, ConlluFile *file, SeqCell *cells, SeqError *error) {
  SeqRow row;
  if (!check_ports(parser, file, error) || !seq_split_at_tabs(&parser->line, &file->fields, &row, error) ||
      !check_word(file, row, error))
    return false;
  for (int32_t index = 0; index < file->port_count; index++) {
    ConlluPort *port = &file->ports[index];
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

static bool read_line(SeqParser *parser, ConlluFile *file, SeqCell *cells, SeqError *error) {
  const SeqLine *line = &parser->line;
  if (file->sentence.length == 0)
    file->first_line = (SeqLine){line->file, line->number, .text = seq_text("")};
  if (file->sentence.length > SEQ_MAX_LINE_BYTES)
    return seq_fail_at(error, &file->first_line, NULL, "the sentence is longer than %d MiB",
                       SEQ_MAX_LINE_BYTES >> 20);
  SeqText text = seq_text_trim(line->text);
  // An empty field at either end keeps its place.
  if (*line->text.start == '\t' || (*text.start != '#' && seq_text_holds(text, '\t'))) text = line->text;
  if (!seq_bytes_append(&file->sentence, text.start, text.length) ||
      !seq_bytes_append(&file->sentence, "\n", 1))
    return seq_out_of_memory(error);
  SeqConlluLine kind = seq_conllu_classify(&file->columns, text);
  if (kind == SEQ_CONLLU_COMMENT) return read_comment(parser, file, cells, error);
  file->awaits_words = true;
  if (kind != SEQ_CONLLU_UNKNOWN) return kind == SEQ_CONLLU_NO_WORD || read_word(parser, file, cells, error);
  return file->columns.id == 0
             ? seq_fail_at(error, line, text.start, "a line of CoNLL-U starts with a word's id, or with `#`")
             : seq_fail_at(error, line, NULL, "a word has its id in field %d, and a comment starts with `#`",
                           file->columns.id + 1);
}

// The end of the file

static int64_t number_in(SeqText text) {
  return seq_text_count_digits(text) ? strtoll(text.start, NULL, 10) : 0;
}

// Takes a form from the front of a sentence's text, or empties that if they disagree.
static void take_form(SeqText *text, SeqText form) {
  bool agrees = form.length <= text->length && memcmp(text->start, form.start, form.length) == 0;
  *text =
      agrees ? seq_text_trim((SeqText){text->start + form.length, text->length - form.length}) : seq_text("");
}

// Whether a head, a range or the comment `text` reaches beyond the last word.
static bool lacks_words(const ConlluFile *file) {
  const SeqConlluColumns *columns = &file->columns;
  int32_t form = seq_conllu_find(columns, "form"), head = seq_conllu_find(columns, "head");
  int64_t word = 0, range_end = 0;
  SeqText text = seq_text(""), value;
  for (SeqText rest = seq_bytes_text(&file->sentence), line;
       seq_text_take_until(&rest, '\n', &line) && line.length > 0;) {
    SeqConlluLine kind = seq_conllu_classify(columns, line);
    SeqText last = conllu_field(line, columns->id);
    if (kind == SEQ_CONLLU_COMMENT) {
      if (form != SEQ_NO_COLUMN && word == 0 && seq_conllu_comment_value(line, "text", &value))
        text = seq_text_trim(value);
    } else if (kind == SEQ_CONLLU_WORD) {
      if (number_in(conllu_field(line, head)) > file->word_count) return true;
      if (++word > range_end) take_form(&text, conllu_field(line, form));
    } else if (seq_text_take_until(&last, '-', &value) && last.start) {
      range_end = number_in(last);
      take_form(&text, conllu_field(line, form));
    }
  }
  return range_end > file->word_count || text.length > 0;
}

// A blank line should end the last sentence too, but editors drop it. So it takes more to show a cut.
static bool check_end(const ConlluFile *file, SeqError *error) {
  if (file->word_count == 0)
    return !file->awaits_words || seq_fail_at(error, &file->first_line, NULL,
                                              "the file is truncated: it ends before the words of this "
                                              "sentence; if there are none, delete its lines");
  return !lacks_words(file) ||
         seq_fail_at(error, &file->first_line, NULL,
                     "the file is truncated: its heads, ranges or text show that this sentence has more than "
                     "%lld word%s; if it has not, end it with a blank line",
                     (long long)file->word_count, seq_plural(file->word_count));
}

// Sentences

// A sentence that is only inspected may have no output at all, and then the model's own stand in.
static bool may_lack_comment(const SeqParser *parser, const ConlluFile *file, int32_t index) {
  const SeqModel *model = parser->model;
  bool has_outputs = index < parser->port_count;
  for (int32_t port = model->input_count; port < seq_count_wanted(parser); port++)
    has_outputs |= file->ports[port].field != SEQ_NO_COLUMN || file->ports[port].is_given;
  return has_outputs && seq_output_count(model) > 1 && seq_may_lack_labels(model, index);
}

static bool end_sentence(SeqParser *parser, ConlluFile *file, SeqCell *cells, SeqError *error) {
  for (int32_t index = 0; index < file->port_count; index++) {
    ConlluPort *port = &file->ports[index];
    const SeqPort *about = &parser->model->ports[index];
    SeqText names = conllu_names(&file->columns);
    bool is_absent = port->field == SEQ_NO_COLUMN && !port->is_given && !about->is_nested;
    if (is_absent && may_lack_comment(parser, file, index))
      cells[index] = (SeqCell){.line = &file->first_line, .text = seq_text("")};
    else if (is_absent && index < parser->port_count)
      return seq_fail_at(error, &file->first_line, NULL,
                         "the sentence has no comment `# %s = ...`, and the fields are `%.*s`; a port's "
                         "`from:` names one",
                         seq_column_name(about, 0), (int)names.length, names.start);
    if (port->field == SEQ_NO_COLUMN || has_token_a_word(about)) continue;
    if (!seq_bytes_append(&port->joined, "", 1)) return seq_out_of_memory(error);
    cells[index] = (SeqCell){.line = &file->first_line, .text = {port->joined.data, port->joined.length - 1}};
  }
  parser->origin = seq_bytes_text(&file->sentence);
  file->has_ended_sentence = true;
  return true;
}

static void begin_sentence(ConlluFile *file) {
  file->sentence.length = 0;
  file->word_count = 0;
  file->has_ended_sentence = file->awaits_words = false;
  for (int32_t port = 0; port < file->port_count; port++) {
    file->ports[port].is_given = false;
    file->ports[port].joined.length = 0;
  }
}

// Comments that a blank line follows belong to the sentence after them.
static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (!parser->state && !open_file(parser, error)) return SEQ_READ_FAILED;
  ConlluFile *file = parser->state;
  if (file->has_ended_sentence) begin_sentence(file);
  for (;;) {
    SeqRead read = seq_lines_next(parser->lines, wait || file->sentence.length > 0, &parser->line, error);
    if (read == SEQ_READ_END && !check_end(file, error)) return SEQ_READ_FAILED;
    if (read != SEQ_READ_ONE && (read != SEQ_READ_END || file->word_count == 0)) return read;
    if (read == SEQ_READ_ONE && seq_text_trim(parser->line.text).length > 0)
      return read_line(parser, file, cells, error) ? SEQ_READ_PART : SEQ_READ_FAILED;
    if (file->word_count > 0)
      return end_sentence(parser, file, cells, error) ? SEQ_READ_ONE : SEQ_READ_FAILED;
  }
}

const SeqFormat seq_conllu_format = {{"conllu", "conllup"}, next_example, close_file, NULL};
