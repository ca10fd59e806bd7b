// `predict`: answers examples in order, a block at a time. A block ends early when no more input has
// arrived, so that a terminal or a pipe gets each answer before it has to give the next line.
#include "cli/command.h"
#include "cli/print.h"
#include "data/replacement.h"
#include "train/inference.h"
#include "train/keys.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
  BATCHES_A_THREAD = 16,      // in a block: enough for sorting to put like lengths together
  MOST_BLOCK_LINES = 1 << 16, // these two bound the memory that a block takes
  MOST_BLOCK_VALUES = 1 << 24,
};

typedef struct {
  const Options *options;
  Instance instance;
  SeqSearch search;
  FILE *stream;
  const char *stream_name;
  SeqDataset block;
  SeqBytes is_blank; // a bool for each line of the block
  SeqBytes text;
} Prediction;

// Writing

static json_t *json_vector(const float *numbers, int32_t width) {
  json_t *array = json_array();
  for (int32_t i = 0; array && i < width; i++) {
    if (json_array_append_new(array, json_finite(numbers[i])) == 0) continue;
    json_decref(array);
    return NULL;
  }
  return array;
}

// The tokens as text, or NULL when memory runs out.
static const SeqBytes *spell(Prediction *prediction, const int32_t *tokens, int32_t count) {
  SeqBytes *text = &prediction->text;
  text->length = 0;
  int32_t port = seq_output_port(prediction->options->model);
  bool ok = seq_bytes_reserve(text, 0) &&
            seq_vocabularies_spell(prediction->instance.vocabularies, port, tokens, count, text);
  return ok ? text : NULL;
}

static json_t *json_tokens(Prediction *prediction, const int32_t *tokens, int32_t count) {
  const SeqBytes *text = spell(prediction, tokens, count);
  return text ? json_stringn(text->data, text->length) : NULL;
}

// An output as JSON Lines data would give it.
static json_t *json_output(Prediction *prediction, const SeqPort *port, const SeqField *output) {
  if (port->kind == SEQ_PORT_VECTOR) return json_vector(output->numbers, port->width);
  if (port->kind != SEQ_PORT_SERIES && port->kind != SEQ_PORT_LABELS)
    return json_tokens(prediction, output->tokens, output->length);
  json_t *array = json_array();
  for (int32_t i = 0; array && i < output->length; i++) {
    json_t *position = port->kind == SEQ_PORT_LABELS
                           ? json_tokens(prediction, output->tokens + i, 1)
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
  fputc('\n', stream);
}

static bool print_output(Prediction *prediction, const SeqField *output, SeqError *error) {
  const SeqModel *model = prediction->options->model;
  const SeqPort *port = &model->ports[seq_output_port(model)];
  FILE *stream = prediction->stream;
  if (prediction->options->json.origin)
    return print_json_line(stream, json_pack("{s:o}", port->name, json_output(prediction, port, output)),
                           error);
  if (!seq_port_has_tokens(port))
    return print_json_line(stream, json_output(prediction, port, output), error);
  const SeqBytes *text = spell(prediction, output->tokens, output->length);
  if (!text) return seq_out_of_memory(error);
  print_as_one_line(stream, seq_bytes_text(text));
  return true;
}

// Blocks

static bool add_line(Prediction *prediction, const SeqRecord *record, SeqError *error) {
  bool is_blank = !record;
  if (record && !seq_dataset_add(&prediction->block, *record, error)) return false;
  return seq_bytes_append(&prediction->is_blank, &is_blank, sizeof is_blank) || seq_out_of_memory(error);
}

static bool has_room(const Prediction *prediction) {
  int64_t wanted =
      (int64_t)BATCHES_A_THREAD * prediction->instance.shards->count * prediction->options->batch.count;
  return prediction->block.count < wanted && prediction->is_blank.length < MOST_BLOCK_LINES;
}

// Prints the block's answers and empties it.
static bool answer_block(Prediction *prediction, SeqError *error) {
  const Options *options = prediction->options;
  SeqDataset *block = &prediction->block;
  SeqField *outputs = calloc((size_t)block->count + 1, sizeof *outputs);
  if (!outputs) return seq_out_of_memory(error);
  SeqBatch all = {seq_dataset_examples(block), block->count,
                  seq_seed_key(options->seed.whole, SEQ_KEY_SAMPLES)};
  bool ok = seq_predict_all(prediction->instance.shards, all, options->batch.count, prediction->search,
                            outputs, error);

  const bool *is_blank = prediction->is_blank.data;
  const SeqField *output = outputs;
  for (size_t line = 0; ok && line < prediction->is_blank.length; line++) {
    if (is_blank[line]) {
      fputc('\n', prediction->stream);
    } else {
      ok = print_output(prediction, output++, error);
    }
  }
  ok = ok && flush_results(prediction->stream, prediction->stream_name, error);

  for (int32_t i = 0; i < block->count; i++) seq_output_free(&outputs[i]);
  free(outputs);
  seq_dataset_release(block);
  prediction->is_blank.length = 0;
  return ok;
}

// Waits for one line, then takes those that are already there. Returns what the last read gave.
static SeqRead fill_block(Prediction *prediction, SeqReader *reader, SeqError *error) {
  const SeqModel *model = prediction->options->model;
  int64_t values = 0;
  for (bool wait = true; has_room(prediction) && values < MOST_BLOCK_VALUES; wait = false) {
    SeqRecord record;
    SeqRead read = seq_reader_next(reader, wait, &record, error);
    if (read != SEQ_READ_ONE && read != SEQ_READ_BLANK) return read;
    if (!add_line(prediction, read == SEQ_READ_ONE ? &record : NULL, error)) return SEQ_READ_FAILED;
    for (int32_t port = 0; read == SEQ_READ_ONE && port < model->port_count; port++)
      values += (int64_t)record.fields[port].length * model->ports[port].width;
  }
  return SEQ_READ_ONE;
}

// The lines before a bad one are still answered.
static bool answer_data(Prediction *prediction, SeqError *error) {
  const Options *options = prediction->options;
  SeqSource source = data_source(options, &options->data);
  // Nobody types a header, and a port's name may well be the first thing that they try.
  if (source.header == SEQ_HEADER_DETECT && strcmp(source.path, "-") == 0 && isatty(STDIN_FILENO))
    source.header = SEQ_HEADER_ABSENT;
  SeqReader *reader = seq_reader_open(source, SEQ_FOR_PREDICTION, prediction->instance.vocabularies, error);
  bool ok = reader;
  for (SeqRead read = SEQ_READ_ONE; ok && read != SEQ_READ_END;) {
    read = fill_block(prediction, reader, error);
    ok = answer_block(prediction, error) && read != SEQ_READ_FAILED;
  }
  seq_reader_close(reader);
  return ok;
}

static bool draw_samples(Prediction *prediction, SeqError *error) {
  const Value *count = &prediction->options->count;
  const SeqField no_output = {0};
  for (int32_t left = count->origin ? count->count : 1; left > 0;) {
    for (; left > 0 && has_room(prediction); left--)
      if (!add_line(prediction, &(SeqRecord){.fields = &no_output}, error)) return false;
    if (!answer_block(prediction, error)) return false;
  }
  return true;
}

// The command

static bool has_input(const SeqModel *model) { return seq_output_port(model) > 0; }
static bool writes_file(const Options *options) {
  return options->output.origin && strcmp(options->output.text, "-") != 0;
}

static bool check_output_file(const Options *options, SeqError *error) {
  static const char *const other_formats[] = {".csv", ".npy", ".wav", ".conllu", ".gz"};
  const char *suffix = strrchr(options->output.text, '.');
  for (size_t i = 0; suffix && i < sizeof other_formats / sizeof *other_formats; i++)
    if (strcasecmp(suffix, other_formats[i]) == 0)
      return seq_fail(error, SEQ_BAD_FILE,
                      "cannot write %s: %s is not a supported format; outputs are lines of text or JSON",
                      options->output.text, suffix);
  return check_output(&options->output, (const Value *[]){&options->data, &options->weights, NULL}, error);
}

static bool check_request(const Options *options, SeqError *error) {
  const char *name = options->model->name;
  if (has_input(options->model) && options->count.origin)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--count is for a model with no input; %s answers each example once", name);
  if (!has_input(options->model) && options->data.origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "%s has no input and reads no --data; --count says how many samples to draw", name);
  return require_file(options, &options->weights, "weights", error) &&
         (!writes_file(options) || check_output_file(options, error));
}

static bool answer_all(Prediction *prediction, SeqError *error) {
  return has_input(prediction->options->model) ? answer_data(prediction, error)
                                               : draw_samples(prediction, error);
}

static bool answer_into_file(Prediction *prediction, SeqError *error) {
  SeqReplacement file;
  if (!seq_replacement_begin(&file, prediction->options->output.text, error)) return false;
  prediction->stream = file.stream;
  prediction->stream_name = file.name;
  if (answer_all(prediction, error)) return seq_replacement_commit(&file, error);
  seq_replacement_abandon(&file);
  return false;
}

static SeqSearch chosen_search(const Options *options) {
  SeqSearch search = {(options->length.origin ? options->length : options->max_length).count,
                      (float)options->temperature.amount};
  if (!options->temperature.origin && !has_input(options->model)) search.temperature = 1;
  return search;
}

static bool predict(const Options *options, SeqError *error) {
  Prediction prediction = {.options = options,
                           .search = chosen_search(options),
                           .stream = stdout,
                           .stream_name = "standard output",
                           .block = {.model = options->model}};
  bool ok = check_request(options, error) &&
            instance_open(&prediction.instance, options, options->weights.text, error) &&
            instance_start(&prediction.instance, options, error) &&
            (writes_file(options) ? answer_into_file : answer_all)(&prediction, error);
  seq_dataset_release(&prediction.block);
  seq_bytes_release(&prediction.is_blank);
  seq_bytes_release(&prediction.text);
  instance_release(&prediction.instance);
  return ok;
}

static const Flag flags[] = {
    FLAG(data, FILE, "-", "the examples; - is standard input"),
    FLAG(weights, FILE, NULL, "the trained weights"),
    FLAG(output, FILE, NULL, "write here instead of to standard output"),
    FORMAT_FLAGS,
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
