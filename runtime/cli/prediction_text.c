#include "cli/outputs.h"
#include "cli/prediction.h"
#include "cli/print.h"

const SeqBytes *spell_output(Prediction prediction, int32_t port) {
  const AnswerBatch *block = prediction.block;
  const SeqText *inputs =
      seq_has_input(prediction.model) ? seq_dataset_texts(block->data, prediction.example) : NULL;
  SeqBytes *text = &prediction.texts[port - prediction.model->input_count];
  text->length = 0;
  return seq_spell_output(prediction.decoder, prediction.hypothesis, port,
                          &block->batch.examples[prediction.example], inputs, text)
             ? text
             : NULL;
}

// Numbers

typedef struct {
  FILE *stream;
  const SeqPort *port;
  bool follows; // a position that is already printed
} Positions;

// A position at a time, since as one JSON value a series would take ten times the memory.
static bool print_positions(void *numbers, size_t bytes, void *context, SeqError *error) {
  Positions *positions = context;
  for (size_t at = 0; at < bytes / sizeof(float); at += seq_shown_width(positions->port)) {
    if (positions->follows) fputs(", ", positions->stream);
    positions->follows = true;
    if (!print_json(positions->stream, json_position(positions->port, (const float *)numbers + at), error))
      return false;
  }
  return true;
}

static size_t count_bytes(Prediction prediction, int32_t port) {
  return (size_t)answer_for(prediction, port)->output.length *
         seq_shown_width(&prediction.model->ports[port]) * sizeof(float);
}

static bool print_numbers(Prediction prediction, int32_t port, bool follows, SeqError *error) {
  return print_positions(
      (void *)seq_shown_numbers(answer_for(prediction, port)), count_bytes(prediction, port),
      &(Positions){prediction.block->stream, &prediction.model->ports[port], follows}, error);
}

static bool print_later_series(Prediction prediction, int32_t index, SeqSpool *held, SeqError *error) {
  const SeqPort *port = &prediction.model->ports[index];
  Positions positions = {prediction.block->stream, port, false};
  if (prediction.block->options->json.origin)
    fprintf(positions.stream, "], \"%s\": [", port->name);
  else
    fputs("]\t[", positions.stream);
  bool ok = seq_spool_visit(held, (SeqSpan){0, seq_spool_length(held)}, seq_shown_width(port) * sizeof(float),
                            false, print_positions, &positions, error) &&
            print_numbers(prediction, index, positions.follows, error);
  seq_spool_release(held);
  return ok;
}

bool print_series(Prediction prediction, SeqSpool *held, SeqError *error) {
  const SeqModel *model = prediction.model;
  const AnswerContext *question = prediction.question;
  FILE *stream = prediction.block->stream;
  bool is_object = prediction.block->options->json.origin;
  if (!question->follows)
    fprintf(stream, is_object ? "{\"%s\": [" : "%.0s[", model->ports[model->input_count].name);
  bool ok = print_numbers(prediction, model->input_count, question->follows, error);
  for (int32_t port = model->input_count + 1; ok && port < model->port_count; port++, held++)
    ok = question->goes_on ? seq_spool_append(held, seq_shown_numbers(answer_for(prediction, port)),
                                              count_bytes(prediction, port), error)
                           : print_later_series(prediction, port, held, error);
  if (!ok || question->goes_on) return ok;
  fputc(']', stream);
  if (is_object && prediction.block->traits->names_files) {
    fprintf(stream, ", \"%s\": ", key_of_file(model).text);
    ok = print_json(stream, json_stringn(question->origin.start, question->origin.length), error);
  }
  if (is_object) fputc('}', stream);
  return ok;
}

// Tokens

// A line end or a tab can be a token of data that came as JSON. Those in `escaped` would split an answer.
static void print_lines(FILE *stream, SeqText text, const char *escaped) {
  size_t start = 0;
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.start[i];
    bool is_escaped = byte && strchr(escaped, byte);
    if (byte != '\n' && !is_escaped) continue;
    print_text(stream, (SeqText){text.start + start, i - start});
    fputs(!is_escaped ? "\n" : byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t", stream);
    start = i + 1;
  }
  print_text(stream, (SeqText){text.start + start, text.length - start});
}

// A sample of a stream answers no line, and its line ends are part of it.
static const char *escaped_in_outputs(const SeqModel *model) {
  return seq_output_count(model) > 1                         ? "\n\r\t"
         : seq_is_continuous(model) && !seq_has_input(model) ? ""
                                                             : "\n\r";
}

// Pairs of positions, the input's first, as word aligners write them. Each word of pieces has one pair, that
// of its first piece.
static void print_alignment(FILE *stream, Prediction prediction) {
  const SeqVocabularies *vocabularies = prediction.decoder->vocabularies;
  const SeqHypothesis *lead = prediction.hypothesis;
  int32_t input = seq_attended(prediction.decoder).port;
  SeqField memory = prediction.block->batch.examples[prediction.example].fields[input];
  fputc('\t', stream);
  for (int32_t at = 0, done = 0; lead->memory_length > 0 && at < lead->output.length; at++) {
    if (seq_word_position(vocabularies, prediction.model->lead, lead->output, at) < done) continue;
    fprintf(stream, "%s%d-%d", at ? " " : "",
            seq_word_position(vocabularies, input, memory, seq_most_attended(prediction.decoder, lead, at)),
            done);
    done++;
  }
}

// A field for each class, with a number for each position.
static void print_probabilities(FILE *stream, Prediction prediction, int32_t port) {
  for (int32_t label = 0; label < tokens_of(prediction, port)->size; label++) {
    fputc('\t', stream);
    if (seq_output_count(prediction.model) > 1) fprintf(stream, "%s.", prediction.model->ports[port].name);
    print_lines(stream, seq_vocabulary_spelling(tokens_of(prediction, port), label), "\n\r\t");
    fputc('=', stream);
    for (int32_t at = 0; at < answer_for(prediction, port)->output.length; at++)
      fprintf(stream, "%s%.9g", at ? " " : "", probability_at(prediction, port, at, label));
  }
}

// The whole

static bool print_output(FILE *stream, Prediction prediction, int32_t index, SeqError *error) {
  const SeqPort *port = &prediction.model->ports[index];
  if (seq_port_has_tokens(port)) {
    const SeqBytes *text = spell_output(prediction, index);
    if (text) print_lines(stream, seq_bytes_text(text), escaped_in_outputs(prediction.model));
    return text || seq_out_of_memory(error);
  }
  if (port->kind == SEQ_PORT_SERIES) fputc('[', stream);
  bool ok = print_numbers(prediction, index, false, error);
  if (port->kind == SEQ_PORT_SERIES) fputc(']', stream);
  return ok;
}

bool print_prediction(Prediction prediction, SeqError *error) {
  const SeqModel *model = prediction.model;
  const Options *options = prediction.block->options;
  FILE *stream = prediction.block->stream;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    if (port > model->input_count) fputc('\t', stream);
    if (!print_output(stream, prediction, port, error)) return false;
  }
  if (options->scores.origin) fprintf(stream, "\t%.9g", prediction.hypothesis->score);
  if (options->alignments.origin) print_alignment(stream, prediction);
  for (int32_t port = model->input_count; options->probabilities.origin && port < model->port_count; port++)
    if (seq_port_has_classes(&model->ports[port])) print_probabilities(stream, prediction, port);
  return true;
}
