// fastText's lines: labels that begin with `__label__`, and then the text.
#include "formats/format.h"

#include <stdlib.h>

static const char prefix[] = "__label__";

static bool take_label(SeqText *rest, SeqText *label) {
  SeqText after = *rest, word;
  size_t length = sizeof prefix - 1;
  if (!seq_text_take_word(&after, &word) || word.length <= length || memcmp(word.start, prefix, length) != 0)
    return false;
  *label = (SeqText){word.start + length, word.length - length};
  *rest = after;
  return true;
}

static bool fits(const SeqModel *model) {
  if (seq_count_placed(model, model->input_count) != 1 || seq_output_count(model) != 1) return false;
  int32_t text = seq_placed_port(model, 0);
  const SeqPort *output = &model->ports[model->input_count];
  return seq_port_is_text(&model->ports[text]) && seq_port_has_tokens(output) && output->axis != text;
}

bool seq_looks_like_fasttext(SeqParser *parser) {
  SeqText rest = parser->line.text, label;
  return fits(parser->model) && !parser->source.columns && !parser->trained->columns &&
         take_label(&rest, &label);
}

static bool split_line(SeqParser *parser, SeqCell *cells, SeqError *error) {
  const SeqLine *line = &parser->line;
  const SeqModel *model = parser->model;
  const SeqPort *output = &model->ports[model->input_count];
  SeqBytes *labels = parser->state;
  SeqText rest = line->text;
  int32_t count = 0;
  labels->length = 0;
  for (SeqText label; take_label(&rest, &label); count++)
    if (!seq_bytes_append(labels, label.start, label.length) || !seq_bytes_append(labels, " ", 1))
      return seq_out_of_memory(error);
  cells[seq_placed_port(model, 0)] = (SeqCell){.line = line, .text = rest};
  if (parser->ignores_output) return true;
  if (count > 0) cells[model->input_count] = (SeqCell){.line = line, .text = seq_bytes_text(labels)};
  if (count > 1 && output->kind == SEQ_PORT_LABEL)
    return seq_fail_at(
        error, line, NULL,
        "this line has %d labels, and a `label` is one; to learn them all, declare the output as `%s: words`",
        count, output->name);
  return count > 0 || parser->port_count < model->port_count ||
         seq_fail_at(error, line, NULL, "this line does not begin with a %s", prefix);
}

static bool open_file(SeqParser *parser, SeqError *error) {
  if (!fits(parser->model))
    return seq_fail(error, SEQ_BAD_DATA,
                    "cannot read %s: fastText's lines are for a model from one text to its labels",
                    seq_file_name(parser->source.path));
  (void)snprintf(parser->traits.wheres[seq_placed_port(parser->model, 0)].text, sizeof(SeqWhere),
                 "the rest of the line");
  (void)snprintf(parser->traits.wheres[parser->model->input_count].text, sizeof(SeqWhere), "each %s", prefix);
  return (parser->state = calloc(1, sizeof(SeqBytes))) || seq_out_of_memory(error);
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  if (!parser->state && !open_file(parser, error)) return SEQ_READ_FAILED;
  parser->is_between_examples = true;
  SeqRead read = seq_lines_next(parser->lines, wait, &parser->line, error);
  if (read != SEQ_READ_ONE) return read;
  if (seq_text_trim(parser->line.text).length == 0) return SEQ_READ_BLANK;
  bool ok = seq_may_be_lines(&parser->line, ' ', 2) ? seq_refuse_return(&parser->line, error)
                                                    : split_line(parser, cells, error);
  return ok ? SEQ_READ_ONE : SEQ_READ_FAILED;
}

static void close_file(void *state) {
  seq_bytes_release(state);
  free(state);
}

const SeqFormat seq_fasttext_format = {{"fasttext"}, next_example, close_file, NULL};
