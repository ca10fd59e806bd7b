// CoNLL-U: each sentence as it came, with each output in its field of every word, or else in its comment.
// A file that names its columns gets one more for each output whose column it lacks.
#include "formats/conllu.h"
#include "writers/writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

// Where the outputs go in one sentence.
typedef struct {
  const SeqWriter *writer;
  const SeqAnswer *answer;
  int32_t count;                    // of the outputs
  int32_t fields[SEQ_MAX_LOSSES];   // theirs, or SEQ_NO_COLUMN for a comment
  int32_t given_count, field_count; // of the input's fields, and with those that are added
} Filling;

static const SeqPort *output_port(const SeqWriter *writer, int32_t output) {
  return &writer->vocabularies->model->ports[writer->vocabularies->model->input_count + output];
}

static const char *output_name(const SeqWriter *writer, int32_t output) {
  return seq_column_name(output_port(writer, output), 0);
}

static SeqField output_tokens(const Filling *filling, int32_t output) {
  const SeqModel *model = filling->writer->vocabularies->model;
  return seq_answer(model, filling->answer->hypothesis, model->input_count + output)->output;
}

static bool check(const SeqWriter *writer, SeqError *error) {
  int32_t count = seq_output_count(writer->vocabularies->model);
  for (int32_t output = 0; output < count; output++) {
    const SeqPort *port = output_port(writer, output);
    if (count > 1 && !seq_port_has_tokens(port))
      return seq_cannot_write(writer, error, "CoNLL-U takes text or labels, but `%s` holds numbers",
                              port->name);
    if (!seq_port_has_tokens(port) || writer->source.cut.segment)
      return seq_cannot_write(writer, error, "CoNLL-U takes text or labels, for whole sentences");
    for (int32_t other = 0; other < output; other++)
      if (seq_text_is_name(seq_text(output_name(writer, other)), output_name(writer, output)))
        return seq_cannot_write(writer, error, "`%s` and `%s` would both fill `%s`",
                                output_port(writer, other)->name, port->name, output_name(writer, output));
  }
  return true;
}

static bool place_output(Filling *filling, int32_t output, int64_t word_count, SeqError *error) {
  const SeqWriter *writer = filling->writer;
  const SeqConlluColumns *columns = writer->state;
  const char *name = output_name(writer, output);
  int32_t *field = &filling->fields[output], length = output_tokens(filling, output).length;
  *field = seq_conllu_find(columns, name);
  if (!seq_lies_along_input(writer->vocabularies->model, output_port(writer, output)))
    return *field == SEQ_NO_COLUMN ||
           seq_cannot_write(writer, error, "the field `%s` needs an output that lies `along` the words",
                            name);
  if (*field == SEQ_NO_COLUMN && columns->declared_count && !strpbrk(name, " \t"))
    *field = filling->field_count++;
  if (*field == SEQ_NO_COLUMN)
    return seq_cannot_write(
        writer, error, "CoNLL-U has no field `%s`; name one in the program, as in `from: \"upos\"`", name);
  return word_count == length ||
         seq_cannot_write(writer, error,
                          "sentence %" PRId64 " has %" PRId64 " words, but the output %d positions",
                          writer->example + 1, word_count, length);
}

// Data that came as JSON may have taught the model a tab or a line end.
static void write_plainly(FILE *stream, SeqText text) {
  for (size_t i = 0; i < text.length; i++) fputc(seq_is_space(text.start[i]) ? ' ' : text.start[i], stream);
}

// `word` is -1 for a line that is no word.
static void write_row(const Filling *filling, SeqText line, int32_t word) {
  const SeqWriter *writer = filling->writer;
  for (int32_t index = 0; index < filling->field_count; index++) {
    SeqText value = seq_text(index < filling->given_count ? "" : "_");
    if (index < filling->given_count) (void)seq_text_take_until(&line, '\t', &value);
    value = seq_text_trim(value);
    for (int32_t output = 0; word >= 0 && output < filling->count; output++)
      if (filling->fields[output] == index)
        value = seq_vocabulary_spelling(
            seq_vocabulary_of(writer->vocabularies, output_port(writer, output)->vocabulary),
            output_tokens(filling, output).tokens[word]);
    if (index > 0) fputc('\t', writer->stream);
    write_plainly(writer->stream, value);
  }
  fputc('\n', writer->stream);
}

static void write_comment(const Filling *filling, SeqText line) {
  const SeqWriter *writer = filling->writer;
  SeqText value;
  for (int32_t output = 0; output < filling->count; output++)
    if (filling->fields[output] == SEQ_NO_COLUMN &&
        seq_conllu_comment_value(line, output_name(writer, output), &value))
      return;
  fwrite(line.start, 1, line.length, writer->stream);
  for (int32_t output = 0; output < filling->count; output++) {
    if (filling->fields[output] < filling->given_count || !seq_conllu_declares(line, &value)) continue;
    fputc(' ', writer->stream);
    for (const char *name = output_name(writer, output); *name; name++)
      fputc(toupper((unsigned char)*name), writer->stream);
  }
  fputc('\n', writer->stream);
}

static void write_outputs_as_comments(const Filling *filling) {
  FILE *stream = filling->writer->stream;
  for (int32_t output = 0; output < filling->count; output++) {
    if (filling->fields[output] != SEQ_NO_COLUMN) continue;
    fprintf(stream, "# %s = ", output_name(filling->writer, output));
    write_plainly(stream, seq_bytes_text(&filling->answer->texts[output]));
    fputc('\n', stream);
  }
}

static void write_sentence(const Filling *filling) {
  int32_t word = 0;
  bool owes_comments = true;
  for (SeqText rest = filling->answer->origin, line;
       seq_text_take_until(&rest, '\n', &line) && line.length > 0;) {
    SeqConlluLine kind = seq_conllu_classify(filling->writer->state, line);
    if (kind == SEQ_CONLLU_COMMENT) {
      write_comment(filling, line);
      continue;
    }
    if (owes_comments) write_outputs_as_comments(filling);
    owes_comments = false;
    write_row(filling, line, kind == SEQ_CONLLU_WORD ? word++ : -1);
  }
  fputc('\n', filling->writer->stream);
}

// The reader has gone ahead by now, so the columns are taken from the sentences again.
static bool add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  if (!writer->traits->is_conllu)
    return seq_cannot_write(writer, error,
                            "CoNLL-U is written by filling in the input, which must be CoNLL-U too");
  if (!writer->state && !(writer->state = calloc(1, sizeof(SeqConlluColumns))))
    return seq_out_of_memory(error);
  SeqConlluColumns *columns = writer->state;
  int64_t word_count = 0;
  for (SeqText rest = answer->origin, line, names;
       seq_text_take_until(&rest, '\n', &line) && line.length > 0;) {
    if (seq_conllu_declares(line, &names) && !seq_conllu_declare(columns, names))
      return seq_out_of_memory(error);
    word_count += seq_conllu_classify(columns, line) == SEQ_CONLLU_WORD;
  }
  Filling filling = {writer, answer, seq_output_count(writer->vocabularies->model),
                     .given_count = seq_conllu_count(columns), .field_count = seq_conllu_count(columns)};
  for (int32_t output = 0; output < filling.count; output++)
    if (!place_output(&filling, output, word_count, error)) return false;
  write_sentence(&filling);
  return true;
}

static void close_file(void *state) {
  seq_conllu_columns_release(state);
  free(state);
}

const SeqOutputFormat seq_conllu_output = {&seq_conllu_format, .check = check, .add = add,
                                           .free_state = close_file};
