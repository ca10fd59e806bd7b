// CoNLL-U: each sentence as it came, with the output in its field of every word, or else in its comment.
#include "formats/conllu.h"
#include "writers/writer.h"

#include <inttypes.h>

static const char *output_name(const SeqWriter *writer) {
  return seq_column_name(seq_written_port(writer), 0);
}

static bool check(const SeqWriter *writer, SeqError *error) {
  const SeqModel *model = writer->vocabularies->model;
  const SeqPort *port = seq_written_port(writer);
  bool lies_along = port->axis >= 0 && port->axis != seq_output_port(model);
  if (!seq_port_has_tokens(port) || writer->source.cut.segment)
    return seq_cannot_write(writer, error, "CoNLL-U takes text or labels, for whole sentences");
  if (lies_along == (seq_conllu_field(output_name(writer)) != SEQ_NO_COLUMN)) return true;
  return lies_along
             ? seq_cannot_write(writer, error,
                                "CoNLL-U has no field `%s`; name one in the program, as in `from: \"upos\"`",
                                output_name(writer))
             : seq_cannot_write(writer, error, "the field `%s` needs an output that lies `along` the words",
                                output_name(writer));
}

// Data that came as JSON may have taught the model a tab or a line end.
static void write_plainly(FILE *stream, SeqText text) {
  for (size_t i = 0; i < text.length; i++) fputc(seq_is_space(text.start[i]) ? ' ' : text.start[i], stream);
}

static void write_word(const SeqWriter *writer, SeqText line, int32_t field, int32_t token) {
  const SeqVocabulary *vocabulary =
      seq_vocabulary_of(writer->vocabularies, seq_written_port(writer)->vocabulary);
  SeqText value;
  for (int32_t index = 0; seq_text_take_until(&line, '\t', &value); index++) {
    if (index > 0) fputc('\t', writer->stream);
    write_plainly(writer->stream,
                  index == field ? seq_vocabulary_spelling(vocabulary, token) : seq_text_trim(value));
  }
  fputc('\n', writer->stream);
}

static bool is_own_comment(const SeqWriter *writer, SeqText line) {
  SeqText value = {line.start + 1, line.length - 1}, name;
  return *line.start == '#' && seq_text_take_until(&value, '=', &name) && value.start &&
         seq_text_is_name(name, output_name(writer));
}

static int64_t count_words(SeqText sentence) {
  int64_t count = 0;
  for (SeqText line; seq_text_take_until(&sentence, '\n', &line);) count += seq_conllu_is_word(line);
  return count;
}

static bool add(SeqWriter *writer, const SeqAnswer *answer, SeqError *error) {
  if (!writer->traits->is_conllu)
    return seq_cannot_write(writer, error,
                            "CoNLL-U is written by filling in the input, which must be CoNLL-U too");
  int32_t field = seq_conllu_field(output_name(writer)), word = 0;
  if (field != SEQ_NO_COLUMN && count_words(answer->origin) != answer->output.length)
    return seq_cannot_write(writer, error,
                            "sentence %" PRId64 " has %" PRId64 " words, but the output %d positions",
                            writer->example + 1, count_words(answer->origin), answer->output.length);
  bool owes_comment = field == SEQ_NO_COLUMN;
  for (SeqText rest = answer->origin, line; seq_text_take_until(&rest, '\n', &line) && line.length > 0;) {
    if (field == SEQ_NO_COLUMN && is_own_comment(writer, line)) continue;
    if (owes_comment && *line.start != '#') {
      fprintf(writer->stream, "# %s = ", output_name(writer));
      write_plainly(writer->stream, answer->text);
      fputc('\n', writer->stream);
      owes_comment = false;
    }
    if (field != SEQ_NO_COLUMN && seq_conllu_is_word(line))
      write_word(writer, line, field, answer->output.tokens[word++]);
    else
      fprintf(writer->stream, "%.*s\n", (int)line.length, line.start);
  }
  fputc('\n', writer->stream);
  return true;
}

const SeqOutputFormat seq_conllu_output = {&seq_conllu_format, .check = check, .add = add};
