// `predict`: prints each example's output as its port's data would spell it.
#include "cli/answers.h"
#include "cli/decoding.h"
#include "cli/print.h"
#include "train/series.h"

#include <inttypes.h>

typedef struct {
  Decoding decoding;
  SeqBytes text;
  SeqSeriesRun run;
  SeqHypothesis part;
  int64_t answered, cut; // outputs so far
} Predictor;

// One of an example's outputs.
typedef struct {
  const AnswerBatch *block;
  const SeqPort *port;
  int32_t example;
  const SeqHypothesis *hypothesis;
  const AnswerContext *question;
} Answer;

static bool begin(const Options *options, const SeqInstance *instance, void *context, SeqError *error) {
  Predictor *predictor = context;
  predictor->run = (SeqSeriesRun){.shards = instance->shards};
  return decoding_open(&predictor->decoding, options, instance, error);
}

static bool decode(const AnswerBatch *block, SeqError *error) {
  Predictor *predictor = block->context;
  predictor->run.random_key = block->batch.random_key;
  return block->is_part
             ? seq_series_predict(&predictor->run, block->batch.examples, &predictor->part.output, error)
             : seq_decode(&predictor->decoding.decoder, block->batch, block->results, error);
}

static void release_found(void *found) { seq_found_release(found); }

// The text lasts until the next call. NULL when memory runs out.
static const SeqBytes *spell(Answer answer) {
  const AnswerBatch *block = answer.block;
  Predictor *predictor = block->context;
  const SeqText *texts =
      seq_has_input(block->options->model) ? seq_dataset_texts(block->data, answer.example) : NULL;
  predictor->text.length = 0;
  bool ok = seq_spell_output(&predictor->decoding.decoder, answer.hypothesis,
                             &block->batch.examples[answer.example], texts, &predictor->text);
  return ok ? &predictor->text : NULL;
}

// As JSON. Each of these is NULL when memory runs out.

static json_t *json_text(SeqText text) { return json_stringn(text.start, text.length); }

static json_t *with_item(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

static json_t *with_key(json_t *object, const char *key, json_t *value) {
  if (json_object_set_new(object, key, value) == 0) return object;
  json_decref(object);
  return NULL;
}

static json_t *json_rows(const float *numbers, int32_t count, int32_t width) {
  json_t *rows = json_array();
  for (int32_t i = 0; rows && i < count; i++)
    rows = with_item(rows, json_vector(numbers + ((size_t)i * (size_t)width), width));
  return rows;
}

static json_t *json_tokens(Answer answer, int32_t port, SeqField field) {
  const SeqVocabulary *vocabulary = seq_vocabulary_of(answer.block->instance->vocabularies, port);
  json_t *tokens = json_array();
  for (int32_t i = 0; tokens && i < field.length; i++)
    tokens = with_item(tokens, json_text(seq_vocabulary_spelling(vocabulary, field.tokens[i])));
  return tokens;
}

// An output as JSON Lines data would give it.
static json_t *json_output(Answer answer) {
  const SeqField *output = &answer.hypothesis->output;
  if (answer.port->kind == SEQ_PORT_VECTOR) return json_vector(output->numbers, answer.port->width);
  if (answer.port->kind == SEQ_PORT_SERIES)
    return json_rows(output->numbers, output->length, answer.port->width);
  if (answer.port->kind != SEQ_PORT_LABELS) {
    const SeqBytes *text = spell(answer);
    return text ? json_text(seq_bytes_text(text)) : NULL;
  }
  return json_tokens(answer, answer.port->vocabulary, *output);
}

static int32_t attended_port(Answer answer) {
  const Predictor *predictor = answer.block->context;
  return seq_alignment_port(answer.block->options->model, predictor->decoding.attentions);
}

// The text does not show which pieces an alignment's rows and columns stand for.
static json_t *with_pieces(json_t *object, const char *key, Answer answer, int32_t port, SeqField field) {
  if (answer.block->options->model->ports[port].kind != SEQ_PORT_PIECES) return object;
  return with_key(object, key, json_tokens(answer, port, field));
}

static json_t *json_time(SeqTime time, SeqTimeStyle style) {
  SeqTimeText spelt = seq_spell_time(time, style);
  return !*spelt.text  ? json_null()
         : style.scale ? json_loads(spelt.text, JSON_DECODE_ANY, NULL)
                       : json_string(spelt.text);
}

// The keys that say what a forecast is of. A label is that of the horizon's last row.
static json_t *json_forecast_place(Answer answer) {
  const AnswerBatch *block = answer.block;
  const AnswerContext *question = answer.question;
  int32_t horizon = prediction_cut(block->options, block->instance->vocabularies).horizon;
  json_t *object = json_object();
  if (!horizon || !question->times) return object;
  const SeqTime *ahead = question->times + question->rows.count;
  json_t *times = answer.port->kind == SEQ_PORT_LABEL
                      ? json_time(ahead[horizon - 1], block->traits->time_style)
                      : json_array();
  for (int32_t i = 0; json_is_array(times) && i < horizon; i++)
    times = with_item(times, json_time(ahead[i], block->traits->time_style));
  object = with_key(object, strcmp(answer.port->name, "time") == 0 ? "times" : "time", times);
  if (!block->traits->facts.group) return object;
  return with_key(object, strcmp(answer.port->name, "group") == 0 ? "groups" : "group",
                  json_text(question->origin));
}

static json_t *json_answer(Answer answer) {
  const Options *options = answer.block->options;
  const SeqHypothesis *hypothesis = answer.hypothesis;
  json_t *object = with_key(json_object(), answer.port->name, json_output(answer));
  if (json_object_update_new(object, json_forecast_place(answer)) != 0) {
    json_decref(object);
    return NULL;
  }
  if (options->scores.origin || options->n_best.origin)
    object = with_key(with_key(object, "score", json_finite(hypothesis->score)), "log_probability",
                      json_finite(hypothesis->log_probability));
  if (hypothesis->is_cut && (options->scores.origin || options->n_best.origin))
    object = with_key(object, "cut_off", json_true());
  if (!options->alignments.origin) return object;
  int32_t input = attended_port(answer);
  object = with_pieces(object, "input_pieces", answer, input,
                       answer.block->batch.examples[answer.example].fields[input]);
  object = with_pieces(object, "output_pieces", answer, seq_output_port(options->model), hypothesis->output);
  return with_key(object, "alignment",
                  json_rows(hypothesis->alignment, hypothesis->output.length, hypothesis->memory_length));
}

// With unknown words replaced, two outputs may have become one.
static json_t *json_list(Answer answer, const SeqFound *found) {
  json_t *list = json_array(), *seen = json_object();
  for (int32_t i = 0; list && i < found->count; i++) {
    answer.hypothesis = &found->each[i];
    json_t *item = json_answer(answer);
    const char *text = json_string_value(json_object_get(item, answer.port->name));
    if (text && json_object_get(seen, text)) {
      json_decref(item);
      continue;
    }
    if (text) json_object_set_new(seen, text, json_true());
    list = with_item(list, item);
  }
  json_decref(seen);
  return list;
}

// As text

// A line end can be a token of data that came as JSON, and must not split an answer in two.
static void print_lines(FILE *stream, SeqText text, bool as_one) {
  size_t start = 0;
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.start[i];
    if (byte != '\n' && !(byte == '\r' && as_one)) continue;
    print_text(stream, (SeqText){text.start + start, i - start});
    fputs(!as_one ? "\n" : byte == '\n' ? "\\n" : "\\r", stream);
    start = i + 1;
  }
  print_text(stream, (SeqText){text.start + start, text.length - start});
}

// Pairs of positions, the input's first, as word aligners write them. Each word of pieces has one pair, that
// of its first piece.
static void print_alignment(FILE *stream, Answer answer) {
  const SeqVocabularies *vocabularies = answer.block->instance->vocabularies;
  const SeqHypothesis *hypothesis = answer.hypothesis;
  int32_t input = attended_port(answer), output = seq_output_port(vocabularies->model);
  SeqField memory = answer.block->batch.examples[answer.example].fields[input];
  fputc('\t', stream);
  for (int32_t at = 0, done = 0; hypothesis->memory_length > 0 && at < hypothesis->output.length; at++) {
    if (seq_word_position(vocabularies, output, hypothesis->output, at) < done) continue;
    fprintf(stream, "%s%d-%d", at ? " " : "",
            seq_word_position(vocabularies, input, memory, seq_most_attended(hypothesis, at)), done);
    done++;
  }
}

// A position at a time, since as one JSON value it would take ten times the memory.
static bool print_series(Answer answer, const AnswerContext *question, SeqError *error) {
  FILE *stream = answer.block->stream;
  bool is_object = answer.block->options->json.origin;
  const SeqField *output = &answer.hypothesis->output;
  if (!question->follows) fprintf(stream, is_object ? "{\"%s\": [" : "%.0s[", answer.port->name);
  for (int32_t at = 0; at < output->length; at++) {
    if (at > 0 || question->follows) fputs(", ", stream);
    if (!print_json(
            stream,
            json_vector(output->numbers + ((size_t)at * (size_t)answer.port->width), answer.port->width),
            error))
      return false;
  }
  if (!question->goes_on) fputs(is_object ? "]}" : "]", stream);
  return true;
}

static bool write_output(Answer answer, const AnswerContext *question, SeqError *error) {
  const SeqBytes *text = seq_port_has_tokens(answer.port) ? spell(answer) : &(SeqBytes){0};
  if (!text) return seq_out_of_memory(error);
  return seq_writer_add(answer.block->writer,
                        &(SeqAnswer){answer.hypothesis->output, seq_bytes_text(text),
                                     answer.hypothesis->score, question->origin, question->rows,
                                     question->times, question->time_count, question->goes_on},
                        error);
}

// The first is told at once, since a pipe may stay open for long.
static void note_cut(Predictor *predictor, const SeqHypothesis *output) {
  predictor->answered++;
  if (output->is_cut && ++predictor->cut == 1)
    print_doubt("output %" PRId64
                " had not ended after %d token%s, and was cut off; a larger --max-length allows more",
                predictor->answered, output->output.length, seq_plural(output->output.length));
}

static bool print_output(const AnswerBatch *block, int32_t index, const AnswerContext *question,
                         SeqError *error) {
  const Options *options = block->options;
  Predictor *predictor = block->context;
  const SeqFound *found = (const SeqFound *)block->results + index;
  int32_t port = seq_output_port(options->model);
  Answer answer = {block, &options->model->ports[port], index,
                   block->is_part ? &predictor->part : found->each, question};
  SeqField output = answer.hypothesis->output;
  seq_restore_units(&block->instance->vocabularies->units[port], answer.port->width, (float *)output.numbers,
                    (size_t)output.length * (size_t)answer.port->width);
  if (!question->goes_on) predictor->run.position = 0;
  note_cut(predictor, answer.hypothesis);
  if (block->writer) return write_output(answer, question, error);
  bool shows_times = options->json.origin && question->times &&
                     prediction_cut(options, block->instance->vocabularies).horizon;
  if (answer.port->kind == SEQ_PORT_SERIES && !shows_times) return print_series(answer, question, error);
  if (options->n_best.origin) return print_json(block->stream, json_list(answer, found), error);
  if (options->json.origin) return print_json(block->stream, json_answer(answer), error);
  if (!seq_port_has_tokens(answer.port)) return print_json(block->stream, json_output(answer), error);
  const SeqBytes *text = spell(answer);
  if (!text) return seq_out_of_memory(error);
  // A sample of a stream answers no line, and its line ends are part of it.
  print_lines(block->stream, seq_bytes_text(text), !answer.port->continuous || seq_has_input(options->model));
  if (options->scores.origin) fprintf(block->stream, "\t%.9g", found->each->score);
  if (options->alignments.origin) print_alignment(block->stream, answer);
  return true;
}

static bool predict(const Options *options, SeqError *error) {
  if (!check_count(options, error) || !check_decoding(options, error)) return false;
  if (!seq_has_input(options->model) && options->data.origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "%s has no input and reads no --data; --count says how many samples to draw",
                    options->model->name);
  const char *flag = options->json.origin         ? "json"
                     : options->n_best.origin     ? "n-best"
                     : options->alignments.origin ? "alignments"
                     : options->scores.origin && options->output_format.format != &seq_csv_format ? "scores"
                                                                                                  : NULL;
  if (flag && seq_output_format(options->output_format.format))
    return seq_fail(error, SEQ_BAD_REQUEST, "an output of .%s has no place for --%s; .jsonl has",
                    options->output_format.format->names[0], flag);
  Answerer answerer = {SEQ_FOR_PREDICTION,
                       sizeof(SeqFound),
                       decode,
                       release_found,
                       print_output,
                       begin,
                       .takes_parts = seq_predicts_in_parts(options->model),
                       .takes_writer = true};
  Predictor predictor = {0};
  bool ok = answer_all(options, &answerer, &predictor, error);
  if (ok && predictor.cut > 1) report_cut_outputs(predictor.cut, predictor.answered);
  decoding_release(&predictor.decoding);
  seq_bytes_release(&predictor.text);
  seq_series_release(&predictor.run);
  return ok;
}

static const SeqFlag flags[] = {
    ENSEMBLE_FLAG,
    ANSWER_FLAGS,
    FLAG(output_format, FORMAT, NULL, SEQ_OUTPUT_FORMAT_NAMES " (default: by the suffix of --output)"),
    LATEST_FLAG,
    FLAG(json, SWITCH, NULL, "print each output as a JSON object"),
    DECODING_FLAGS,
    FLAG(n_best, COUNT, NULL, "print so many outputs for each example, with their scores, as a JSON array"),
    FLAG(scores, SWITCH, NULL, "add each output's score"),
    FLAG(alignments, SWITCH, NULL, "add the position of the input that each token attends to most"),
    FLAG(length, COUNT, NULL, "the same as --max-length"),
    FLAG(count, COUNT, NULL, "samples to draw from a model with no input (default: 1)"),
    FLAG(seed, WHOLE, NULL, "decides the random draws"),
    FLAG(batch, COUNT, NULL, "examples that a thread runs together"),
    THREADS_FLAG,
    {0},
};

const Command predict_command = {
    .name = "predict",
    .summary = "give an output for each example, or draw samples",
    .usage = "--weights FILE",
    .details = "Prints a line for each example, in order: text and labels as text, numbers as a JSON array.\n"
               "An --output that ends in .csv, .npy, .wav or .conllu is written in that format.\n"
               "Takes the likeliest token at each position, unless --beam searches or --temperature draws.\n"
               "A model with no input draws samples by default.",
    .example = "--weights model.safetensors",
    .flags = flags,
    .run = predict,
    .amend = follow_output_suffix,
};
