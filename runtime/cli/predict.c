// `predict`: prints each example's output as its port's data would spell it.
#include "cli/answers.h"
#include "cli/print.h"
#include "train/inference.h"

static bool decode(const Block *block, SeqError *error) {
  return seq_predict_all(block->instance->shards, block->batch, block->options->batch.count,
                         chosen_search(block->options), block->results, error);
}

static void release_output(void *output) { seq_output_free(output); }

// The tokens as text, or NULL when memory runs out.
static const SeqBytes *spell(const Block *block, const int32_t *tokens, int32_t count) {
  SeqBytes *text = block->context;
  text->length = 0;
  int32_t port = seq_output_port(block->options->model);
  bool ok = seq_bytes_reserve(text, 0) &&
            seq_vocabularies_spell(block->instance->vocabularies, port, tokens, count, text);
  return ok ? text : NULL;
}

static json_t *json_tokens(const Block *block, const int32_t *tokens, int32_t count) {
  const SeqBytes *text = spell(block, tokens, count);
  return text ? json_stringn(text->data, text->length) : NULL;
}

// An output as JSON Lines data would give it.
static json_t *json_output(const Block *block, const SeqPort *port, const SeqField *output) {
  if (port->kind == SEQ_PORT_VECTOR) return json_vector(output->numbers, port->width);
  if (port->kind != SEQ_PORT_SERIES && port->kind != SEQ_PORT_LABELS)
    return json_tokens(block, output->tokens, output->length);
  json_t *array = json_array();
  for (int32_t i = 0; array && i < output->length; i++) {
    json_t *position = port->kind == SEQ_PORT_LABELS
                           ? json_tokens(block, output->tokens + i, 1)
                           : json_vector(output->numbers + (size_t)i * (size_t)port->width, port->width);
    if (json_array_append_new(array, position) == 0) continue;
    json_decref(array);
    return NULL;
  }
  return array;
}

// A line end can be a token of data that came as JSON, and must not split an answer in two.
static void print_as_one_line(FILE *stream, SeqText text) {
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.start[i];
    if (byte == '\n' || byte == '\r') {
      fputs(byte == '\n' ? "\\n" : "\\r", stream);
    } else {
      fputc(byte, stream);
    }
  }
}

static bool print_output(const Block *block, int32_t index, bool has_output, SeqError *error) {
  (void)has_output;
  const SeqModel *model = block->options->model;
  const SeqPort *port = &model->ports[seq_output_port(model)];
  const SeqField *output = (const SeqField *)block->results + index;
  if (block->options->json.origin)
    return print_json(block->stream, json_pack("{s:o}", port->name, json_output(block, port, output)), error);
  if (!seq_port_has_tokens(port)) return print_json(block->stream, json_output(block, port, output), error);
  const SeqBytes *text = spell(block, output->tokens, output->length);
  if (!text) return seq_out_of_memory(error);
  print_as_one_line(block->stream, seq_bytes_text(text));
  return true;
}

static bool predict(const Options *options, SeqError *error) {
  if (!check_count(options, error)) return false;
  if (!seq_has_input(options->model) && options->data.origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "%s has no input and reads no --data; --count says how many samples to draw",
                    options->model->name);
  static const Answerer answerer = {SEQ_FOR_PREDICTION, sizeof(SeqField), decode, release_output,
                                    print_output};
  SeqBytes text = {0};
  bool ok = answer_all(options, &answerer, &text, error);
  seq_bytes_release(&text);
  return ok;
}

static const Flag flags[] = {
    ANSWER_FLAGS,
    FLAG(json, SWITCH, NULL, "print each output as a JSON object"),
    MAX_LENGTH_FLAG,
    FLAG(length, COUNT, NULL, "the same as --max-length"),
    FLAG(count, COUNT, NULL, "samples to draw from a model with no input (default: 1)"),
    FLAG(temperature, AMOUNT, NULL, "above 0, tokens are drawn at random (default: 0, or 1 with no input)"),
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
               "Takes the likeliest token at each position. A model with no input draws samples instead.",
    .example = "--weights model.safetensors",
    .flags = flags,
    .run = predict,
};
