// Answers a block at a time. A block ends early when no more input has arrived, so that a terminal or a pipe
// gets each answer before it has to give the next line.
#include "cli/answers.h"

#include "cli/print.h"
#include "data/replacement.h"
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
  bool is_blank, has_output;
} Line;

typedef struct {
  const Options *options;
  const Answerer *answerer;
  void *context;
  Instance instance;
  FILE *stream;
  const char *stream_name;
  SeqDataset examples;
  SeqBytes lines;
} Answers;

static bool add_line(Answers *answers, const SeqRecord *record, SeqError *error) {
  Line line = {!record, record && record->has_output};
  if (record && !seq_dataset_add(&answers->examples, *record, error)) return false;
  return seq_bytes_append(&answers->lines, &line, sizeof line) || seq_out_of_memory(error);
}

static bool has_room(const Answers *answers) {
  int64_t wanted =
      (int64_t)BATCHES_A_THREAD * answers->instance.shards->count * answers->options->batch.count;
  return answers->examples.count < wanted && answers->lines.length < MOST_BLOCK_LINES * sizeof(Line);
}

// Prints the block's answers and empties it.
static bool answer_block(Answers *answers, SeqError *error) {
  const Answerer *answerer = answers->answerer;
  SeqBatch batch = {seq_dataset_examples(&answers->examples), answers->examples.count,
                    seq_seed_key(answers->options->seed.whole, SEQ_KEY_SAMPLES)};
  char *results = calloc(((size_t)batch.count * answerer->result_bytes) + 1, 1);
  if (!results) return seq_out_of_memory(error);
  Block block = {answers->options, &answers->instance, batch,           &answers->examples,
                 results,          answers->stream,    answers->context};
  bool ok = !answerer->solve || answerer->solve(&block, error);

  const Line *lines = answers->lines.data;
  int32_t index = 0;
  for (size_t i = 0; ok && i < answers->lines.length / sizeof(Line); i++) {
    if (!lines[i].is_blank) ok = answerer->print(&block, index++, lines[i].has_output, error);
    if (ok) fputc('\n', answers->stream);
  }
  ok = ok && flush_results(answers->stream, answers->stream_name, error);

  for (size_t i = 0; answerer->release && i < (size_t)batch.count; i++)
    answerer->release(results + (i * answerer->result_bytes));
  free(results);
  seq_dataset_release(&answers->examples);
  answers->lines.length = 0;
  return ok;
}

// Waits for one line, then takes those that are already there. Returns what the last read gave.
static SeqRead fill_block(Answers *answers, SeqReader *reader, SeqError *error) {
  const SeqModel *model = answers->options->model;
  int64_t values = 0;
  for (bool wait = true; has_room(answers) && values < MOST_BLOCK_VALUES; wait = false) {
    SeqRecord record;
    SeqRead read = seq_reader_next(reader, wait, &record, error);
    if (read != SEQ_READ_ONE && read != SEQ_READ_BLANK) return read;
    if (!add_line(answers, read == SEQ_READ_ONE ? &record : NULL, error)) return SEQ_READ_FAILED;
    for (int32_t port = 0; read == SEQ_READ_ONE && port < model->port_count; port++)
      values += (int64_t)record.fields[port].length * model->ports[port].width;
  }
  return SEQ_READ_ONE;
}

// The lines before a bad one are still answered.
static bool answer_data(Answers *answers, SeqError *error) {
  const Options *options = answers->options;
  SeqSource source = data_source(options, &options->data);
  // Nobody types a header, and a port's name may well be the first thing that they try.
  if (source.header == SEQ_HEADER_DETECT && strcmp(source.path, "-") == 0 && isatty(STDIN_FILENO))
    source.header = SEQ_HEADER_ABSENT;
  SeqReader *reader =
      seq_reader_open(source, answers->answerer->purpose, answers->instance.vocabularies, error);
  bool ok = reader;
  for (SeqRead read = SEQ_READ_ONE; ok && read != SEQ_READ_END;) {
    read = fill_block(answers, reader, error);
    ok = answer_block(answers, error) && read != SEQ_READ_FAILED;
  }
  seq_reader_close(reader);
  return ok;
}

static bool answer_nothing(Answers *answers, SeqError *error) {
  const Value *count = &answers->options->count;
  const SeqField no_output = {0};
  for (int32_t left = count->origin ? count->count : 1; left > 0;) {
    for (; left > 0 && has_room(answers); left--)
      if (!add_line(answers, &(SeqRecord){.fields = &no_output}, error)) return false;
    if (!answer_block(answers, error)) return false;
  }
  return true;
}

static bool answer(Answers *answers, SeqError *error) {
  bool samples = answers->answerer->purpose == SEQ_FOR_PREDICTION && !seq_has_input(answers->options->model);
  return samples ? answer_nothing(answers, error) : answer_data(answers, error);
}

static bool answer_into_file(Answers *answers, SeqError *error) {
  SeqReplacement file;
  if (!seq_replacement_begin(&file, answers->options->output.text, error)) return false;
  answers->stream = file.stream;
  answers->stream_name = file.name;
  if (answer(answers, error)) return seq_replacement_commit(&file, error);
  seq_replacement_abandon(&file);
  return false;
}

static bool check_output_file(const Options *options, SeqError *error) {
  static const char *const other_formats[] = {".csv", ".npy", ".wav", ".conllu", ".gz", ".html"};
  const char *suffix = strrchr(options->output.text, '.');
  for (size_t i = 0; suffix && i < sizeof other_formats / sizeof *other_formats; i++)
    if (strcasecmp(suffix, other_formats[i]) == 0)
      return seq_fail(error, SEQ_BAD_FILE,
                      "cannot write %s: %s is not a supported format; outputs are lines of text or JSON",
                      options->output.text, suffix);
  return check_output(options->output.text, (const Value *[]){&options->data, &options->weights, NULL},
                      error);
}

bool follow_output_suffix(Options *options, SeqError *error) {
  (void)error;
  const char *dot = options->output.origin ? strrchr(options->output.text, '.') : NULL;
  if (dot && seq_format_named(seq_text(dot + 1)) == &seq_jsonl_format) options->json.origin = BY_FLAG;
  return true;
}

bool answer_all(const Options *options, const Answerer *answerer, void *context, SeqError *error) {
  Answers answers = {options,
                     answerer,
                     context,
                     .stream = stdout,
                     .stream_name = "standard output",
                     .examples = {.model = options->model}};
  bool writes_file = options->output.origin && strcmp(options->output.text, "-") != 0;
  bool ok = require_weights(options, error) && (!writes_file || check_output_file(options, error)) &&
            instance_load(&answers.instance, options, error) &&
            (!answerer->begin || answerer->begin(options, &answers.instance, context, error)) &&
            (writes_file ? answer_into_file : answer)(&answers, error);
  seq_dataset_release(&answers.examples);
  seq_bytes_release(&answers.lines);
  instance_release(&answers.instance);
  return ok;
}
