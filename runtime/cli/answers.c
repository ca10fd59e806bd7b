// Answers a block at a time. A block ends early when no more input has arrived, so that a terminal or a pipe
// gets each answer before it has to give the next line.
#include "cli/answers.h"

#include "cli/outputs.h"
#include "cli/print.h"
#include "common/replacement.h"
#include "data/feed.h"
#include "seq/keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
  BATCHES_A_THREAD = 16,      // in a block: enough for sorting to put like lengths together
  MOST_BLOCK_LINES = 1 << 16, // these two bound the memory that a block takes
  MOST_BLOCK_VALUES = 1 << 24,
};

typedef struct {
  const Options *options;
  const Answerer *answerer;
  void *context;
  SeqInstance instance;
  FILE *stream;
  const char *stream_name;
  SeqWriter writer; // with no format where answers are lines
  SeqDataset examples;
  SeqBytes questions;
  SeqBytes times;    // of the example in hand, for a host that is told them
  bool is_midway;    // through an example that comes in parts
  int64_t bad_count; // of the lines that were answered with an error
  SeqError first_bad, last_bad;
} Answers;

// A NULL `record` is a blank line.
static bool add_question(Answers *answers, const SeqRecord *record, bool goes_on, SeqError *error) {
  AnswerContext question = {.is_blank = true};
  if (record) {
    question =
        (AnswerContext){false, record->has_output, answers->is_midway, goes_on, record->origin, record->rows,
                        NULL,  record->time_count};
    question.origin.start = seq_dataset_copy(&answers->examples, record->origin.start, record->origin.length);
    if (record->time_count > 0 &&
        !(question.times = seq_dataset_copy(&answers->examples, record->times,
                                            (size_t)record->time_count * sizeof(SeqTime))))
      return seq_out_of_memory(error);
    if (!question.origin.start) return seq_out_of_memory(error);
    if (!seq_dataset_add(&answers->examples, *record, error)) return false;
  }
  answers->is_midway = goes_on;
  return seq_bytes_append(&answers->questions, &question, sizeof question) || seq_out_of_memory(error);
}

static bool has_room(const Answers *answers) {
  int64_t wanted =
      (int64_t)BATCHES_A_THREAD * answers->instance.shards->count * answers->options->batch.count;
  return answers->examples.count < wanted &&
         answers->questions.length < MOST_BLOCK_LINES * sizeof(AnswerContext);
}

// A folder has no lines for answers to stand beside. An object of JSON has a key for this instead.
static void print_file(const AnswerBatch *block, const AnswerContext *question) {
  const Options *options = block->options;
  if (block->writer || !block->traits->names_files || question->follows || options->json.origin ||
      options->n_best.origin || options->show.origin)
    return;
  print_text(block->stream, question->origin);
  fputc('\t', block->stream);
}

Key key_of_file(const SeqModel *model) { return key_beside_outputs(model, "file", "files"); }

json_t *with_file(json_t *object, const AnswerBatch *block, const AnswerContext *question) {
  if (!block->traits->names_files) return object;
  return with_key(object, key_of_file(block->options->model).text,
                  json_stringn(question->origin.start, question->origin.length));
}

json_t *json_time(SeqTime time, SeqTimeStyle style) {
  SeqTimeText spelt = seq_spell_time(time, style);
  return !*spelt.text  ? json_null()
         : style.scale ? json_loads(spelt.text, JSON_DECODE_ANY, NULL)
                       : json_string(spelt.text);
}

// Rows that are sorted, padded or grouped no longer lie as the host holds them, so it is told which they are.
// A forecast has times of its own.
static bool print_place(Answers *answers, const AnswerBatch *block, const AnswerContext *question,
                        SeqError *error) {
  const Options *options = block->options;
  const Host *host = options->host;
  if (!host->is_within_program || block->stream != host->results || block->writer || question->is_blank)
    return true;
  int64_t count = question->time_count;
  if (count > 0 && answers->writer.source.cut.horizon)
    count = options->show.origin ? question->rows.count : 0;
  if (count > 0 && !seq_bytes_append(&answers->times, question->times, (size_t)count * sizeof(SeqTime)))
    return seq_out_of_memory(error);
  if (question->goes_on || (answers->times.length == 0 && !block->traits->facts.group)) return true;
  json_t *place = json_object();
  if (answers->times.length > 0) {
    const SeqTime *held = answers->times.data;
    json_t *times = json_array();
    for (size_t i = 0; times && i < answers->times.length / sizeof *held; i++)
      times = with_item(times, json_time(held[i], block->traits->time_style));
    place = with_key(place, key_beside_outputs(options->model, "time", "times").text, times);
    answers->times.length = 0;
  }
  if (block->traits->facts.group)
    place = with_key(place, key_beside_outputs(options->model, "group", "groups").text,
                     json_stringn(question->origin.start, question->origin.length));
  fputc('\t', block->stream);
  return print_json(block->stream, place, error);
}

static bool print_answers(Answers *answers, const AnswerBatch *block, SeqError *error) {
  const AnswerContext *questions = answers->questions.data;
  int32_t index = 0;
  for (size_t i = 0; i < answers->questions.length / sizeof *questions; i++) {
    print_file(block, &questions[i]);
    if (questions[i].is_blank ? block->writer && !seq_writer_add(block->writer, NULL, error)
                              : !answers->answerer->print(block, index++, &questions[i], error))
      return false;
    if (!print_place(answers, block, &questions[i], error)) return false;
    if (!block->writer && !questions[i].goes_on) fputc('\n', block->stream);
  }
  return flush_results(block->stream, answers->stream_name, error);
}

// Prints the block's answers and empties it.
static bool answer_block(Answers *answers, bool is_part, SeqError *error) {
  const Answerer *answerer = answers->answerer;
  const Host *host = answers->options->host;
  SeqBatch batch = {seq_dataset_examples(&answers->examples), answers->examples.count,
                    seq_seed_key(answers->options->seed.whole, SEQ_KEY_SAMPLES)};
  char *results = calloc(((size_t)batch.count * answerer->result_bytes) + 1, 1);
  if (!results) return seq_out_of_memory(error);
  AnswerBatch block = {answers->options,
                       &answers->instance,
                       batch,
                       &answers->examples,
                       results,
                       is_part,
                       answers->stream,
                       answers->writer.format ? &answers->writer : NULL,
                       answers->context,
                       answers->writer.traits,
                       answers->stream == host->results && answers->options->json.origin ? host->outputs
                                                                                         : NULL};
  bool ok = (!answerer->solve || answerer->solve(&block, error)) && print_answers(answers, &block, error);
  for (size_t i = 0; answerer->release && i < (size_t)batch.count; i++)
    answerer->release(results + (i * answerer->result_bytes));
  free(results);
  seq_dataset_release(&answers->examples);
  answers->examples.first_id -= is_part && answers->is_midway;
  answers->questions.length = 0;
  return ok;
}

// Waits for one line, then takes those that are already there. Returns what the last read gave. A part is
// answered at once, as is a lone sequence, so that how a pipe delivers it changes nothing.
static SeqRead fill_block(Answers *answers, SeqFeed *feed, bool takes_parts, SeqError *error) {
  const SeqModel *model = answers->options->model;
  int64_t values = 0;
  for (bool wait = true; has_room(answers) && values < MOST_BLOCK_VALUES; wait = false) {
    SeqRecord record;
    SeqRead read = seq_feed_next(feed, wait, &record, error);
    if (read != SEQ_READ_ONE && read != SEQ_READ_PART && read != SEQ_READ_BLANK) return read;
    bool is_part = read == SEQ_READ_PART || answers->is_midway ||
                   (takes_parts && seq_feed_traits(feed)->is_one_sequence);
    if ((is_part && !answer_block(answers, false, error)) ||
        !add_question(answers, read == SEQ_READ_BLANK ? NULL : &record, read == SEQ_READ_PART, error) ||
        (is_part && !answer_block(answers, true, error)))
      return SEQ_READ_FAILED;
    if (is_part) break;
    for (int32_t port = 0; read == SEQ_READ_ONE && port < model->port_count; port++)
      values += (int64_t)record.fields[port].length * model->ports[port].width;
  }
  return SEQ_READ_ONE;
}

static bool finish(Answers *answers, SeqError *error) {
  return !answers->writer.format || seq_writer_finish(&answers->writer, error);
}

// A file of answers replaces another only if it is whole.
static bool serves(const Answers *answers) {
  return answers->answerer->answers_errors && answers->options->json.origin && answers->stream == stdout;
}

// The same place twice is a line that stays unread.
static bool passes_over(const Answers *answers, SeqFeed *feed, const SeqError *failure) {
  return serves(answers) && (!*failure->place || strcmp(failure->place, answers->last_bad.place) != 0) &&
         seq_feed_pass_over(feed, failure);
}

// A bad line takes an example's number, so that mending it changes no other line's draws.
static bool answer_bad_line(Answers *answers, SeqError *error) {
  answers->last_bad = *error;
  if (answers->bad_count++ == 0) answers->first_bad = *error;
  if (!answer_block(answers, false, error)) return false;
  answers->examples.first_id++;
  Key key = key_beside_outputs(answers->options->model, "error", NULL);
  return print_json_line(answers->stream, json_failure(key.text, &answers->last_bad), error) &&
         flush_results(answers->stream, answers->stream_name, error);
}

static bool check_no_bad_lines(const Answers *answers, SeqError *error) {
  if (answers->bad_count == 0) return true;
  *error = answers->first_bad;
  size_t length = strlen(error->message);
  if (answers->bad_count > 1)
    snprintf(error->message + length, sizeof error->message - length, " (the first of %" PRId64 " bad lines)",
             answers->bad_count);
  return false;
}

// The lines before a bad one are still answered. Those before a doubt are not, as its flag applies to them
// too.
static bool answer_data(Answers *answers, SeqError *error) {
  SeqSource source = answers->writer.source;
  source.is_served = serves(answers);
  // Nobody types a header or a spreadsheet's quotes, and a port's name may well be the first thing they try.
  if (strcmp(source.path, "-") == 0 && isatty(STDIN_FILENO)) {
    if (source.header == SEQ_HEADER_DETECT) source.header = SEQ_HEADER_ABSENT;
    if (source.quoting == SEQ_QUOTES_DETECT) source.quoting = SEQ_QUOTES_ARE_TEXT;
  }
  bool takes_parts = answers->answerer->takes_parts && !source.cut.segment;
  SeqFeed *feed =
      seq_feed_open(source, answers->answerer->purpose, answers->instance.vocabularies, takes_parts, error);
  if (!feed) return false;
  answers->writer.traits = seq_feed_traits(feed);
  bool ok = true;
  for (SeqRead read = SEQ_READ_ONE; ok && read != SEQ_READ_END;) {
    read = fill_block(answers, feed, takes_parts, error);
    if (read == SEQ_READ_FAILED && passes_over(answers, feed, error)) {
      ok = answer_bad_line(answers, error);
      continue;
    }
    if (read == SEQ_READ_FAILED && error->status == SEQ_DOUBTFUL_DATA) ok = false;
    SeqError later;
    ok = ok && answer_block(answers, false, read == SEQ_READ_FAILED ? &later : error) &&
         read != SEQ_READ_FAILED;
  }
  ok = ok && finish(answers, error) && check_no_bad_lines(answers, error);
  seq_feed_close(feed);
  return ok;
}

static bool answer_nothing(Answers *answers, SeqError *error) {
  const OptionValue *count = &answers->options->count;
  static const SeqField no_outputs[SEQ_MAX_LOSSES];
  static const SeqTraits one = {.is_one_sequence = true}, several = {0};
  answers->writer.traits = count->count > 1 ? &several : &one;
  answers->writer.source.cut = (SeqCut){0};
  for (int32_t left = count->origin ? count->count : 1; left > 0;) {
    for (; left > 0 && has_room(answers); left--)
      if (!add_question(answers, &(SeqRecord){.fields = no_outputs}, false, error)) return false;
    if (!answer_block(answers, false, error)) return false;
  }
  return finish(answers, error);
}

static bool answer(Answers *answers, SeqError *error) {
  const Options *options = answers->options;
  const SeqVocabularies *vocabularies = answers->instance.vocabularies;
  SeqWriter *writer = &answers->writer;
  *writer = (SeqWriter){chosen_writer(options),
                        answers->stream,
                        answers->stream_name,
                        vocabularies,
                        data_source(options, &options->data, prediction_cut(options, vocabularies)),
                        .shows_scores = options->scores.origin,
                        .shows_probabilities = options->probabilities.origin};
  bool samples = answers->answerer->purpose == SEQ_FOR_PREDICTION && !seq_has_input(options->model);
  bool ok = (!writer->format || seq_writer_check(writer, error)) &&
            (samples ? answer_nothing : answer_data)(answers, error);
  seq_writer_release(writer);
  seq_bytes_release(&answers->times);
  return ok;
}

// Answers hold no input, so a file in which the model finds a whole example is data. A treebank, a forecast
// or a further column could pass for one.
static bool holds_examples(const Answers *answers) {
  const Options *options = answers->options;
  SeqVocabularies *vocabularies = answers->instance.vocabularies;
  SeqSource source = data_source(options, &options->output, prediction_cut(options, vocabularies));
  if (!seq_has_input(options->model) || source.cut.horizon || options->scores.origin ||
      options->alignments.origin || options->probabilities.origin ||
      options->output_format.format == &seq_conllu_format)
    return false;
  source.format = NULL;
  source.warn = NULL;
  source.columns = source.time = NULL;
  SeqError ignored;
  SeqRecord record;
  SeqFeed *feed = seq_feed_open(source, SEQ_FOR_EVALUATION, vocabularies, true, &ignored);
  SeqRead read = feed ? seq_feed_next(feed, true, &record, &ignored) : SEQ_READ_FAILED;
  if (feed) seq_feed_close(feed);
  return read == SEQ_READ_ONE || read == SEQ_READ_PART;
}

// What is not known to be earlier answers may be the references that they look like.
static bool commit(SeqReplacement *file, const Options *options, SeqError *error) {
  const char *path = options->output.text;
  SeqKept kept = {0};
  bool ok = (options->overwrite.origin || !seq_may_be_only_copy(path) || seq_keep(&kept, path, 0, error)) &&
            seq_replacement_commit(file, error);
  if (ok) seq_stamp(path);
  if (seq_settle_kept(&kept, ok)) print_note(SEQ_KEPT_FORMAT, kept.path, kept.old_name);
  return ok;
}

static bool answer_into_file(Answers *answers, SeqError *error) {
  const char *path = answers->options->output.text;
  if (seq_may_be_only_copy(path) && holds_examples(answers))
    return seq_fail(
        error, SEQ_BAD_FILE,
        "will not write %s: it holds examples, not answers; name another file, or delete that one", path);
  SeqReplacement file;
  if (!seq_replacement_begin(&file, path, error)) return false;
  answers->stream = file.stream;
  answers->stream_name = file.name;
  note_leftover(answers->options->host, file.temporary);
  bool ok = answer(answers, error);
  note_leftover(answers->options->host, NULL);
  ok = ok && commit(&file, answers->options, error);
  if (!ok) seq_replacement_abandon(&file);
  return ok;
}

static SeqText output_suffix(const Options *options) {
  const char *dot = options->output.origin ? strrchr(options->output.text, '.') : NULL;
  return seq_text(dot ? dot + 1 : "");
}

static bool check_output_file(const Options *options, const Answerer *answerer, SeqError *error) {
  SeqText suffix = output_suffix(options);
  bool is_foreign = !answerer->takes_writer && seq_output_format(options->output_format.format);
  static const char *const others[] = {"gz", "html", "xlsx", "npz", "parquet", "mp3", "flac", "ogg"};
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    is_foreign |= seq_text_is_name(suffix, others[i]);
  if (is_foreign)
    return seq_fail(error, SEQ_BAD_FILE, "cannot write %s: .%.*s is not a supported format; `%s` writes %s",
                    options->output.text, SEQ_EXCERPT(suffix), options->command,
                    answerer->takes_writer ? SEQ_OUTPUT_FORMAT_NAMES : "lines of text or JSON");
  const SeqFormat *format = options->output_format.format;
  SeqFileKind kind = format == &seq_wav_format   ? SEQ_FILE_SOUND
                     : format == &seq_npy_format ? SEQ_FILE_ARRAY
                                                 : SEQ_FILE_TEXT;
  return check_output(options->output.text, kind,
                      (const OptionValue *[]){&options->data, &options->weights, NULL}, error);
}

bool follow_output_suffix(Options *options, SeqError *error) {
  const SeqFormat *format = options->output_format.format;
  if (format == &seq_conll_format || format == &seq_fasttext_format)
    return seq_fail(error, SEQ_BAD_REQUEST, "--output-format needs " SEQ_OUTPUT_FORMAT_NAMES ", found `%s`",
                    options->output_format.text);
  if (!options->output_format.origin)
    options->output_format.format = seq_format_named(output_suffix(options));
  if (options->output_format.format == &seq_jsonl_format) options->json.origin = BY_FLAG;
  return true;
}

// Lines are TSV as they are, but columns of probabilities or of quantiles need a header to name them.
const SeqOutputFormat *chosen_writer(const Options *options) {
  SeqText name =
      options->output_format.origin ? seq_text(options->output_format.text) : output_suffix(options);
  bool has_levels = some_output(options->model, holds_quantiles) && !options->json.origin;
  return (options->probabilities.origin || has_levels) && seq_text_is_name(name, "tsv")
             ? &seq_tsv_output
             : seq_output_format(options->output_format.format);
}

bool answer_all(const Options *options, const Answerer *answerer, void *context, SeqError *error) {
  Answers answers = {options,
                     answerer,
                     context,
                     .stream = options->host->results,
                     .stream_name = "standard output",
                     .examples = {.model = options->model}};
  bool writes_file = options->output.origin && strcmp(options->output.text, "-") != 0;
  bool ok = require_weights(options, error) &&
            (!writes_file || check_output_file(options, answerer, error)) &&
            instance_load(&answers.instance, options, error) &&
            check_latest(options, answers.instance.vocabularies, error) &&
            (!answerer->begin || answerer->begin(options, &answers.instance, context, error)) &&
            (writes_file ? answer_into_file : answer)(&answers, error);
  seq_dataset_release(&answers.examples);
  seq_bytes_release(&answers.questions);
  instance_unload(&answers.instance, options);
  return ok;
}
