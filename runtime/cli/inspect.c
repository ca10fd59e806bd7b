// `inspect`: writes a report, or prints the values that paths name for each example.
#include "cli/answers.h"
#include "cli/decoding.h"
#include "cli/print.h"
#include "cli/report.h"
#include "common/suggest.h"
#include "report/parts.h"

#include <stdlib.h>

static bool is_member(const char *path, const char *owner, const char *member) {
  size_t length = strlen(owner);
  return !strncmp(path, owner, length) && path[length] == '.' && !strcmp(path + length + 1, member);
}

// The axes that are turned back to the data's order. The model's results and its loss stand beside the
// outputs' positions, however they were computed.
static int32_t turned_axes(const SeqModel *model, const SeqNamed *named) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (is_member(named->path, model->ports[port].name, "result")) return 0;
  for (int32_t term = 0; term < model->loss_count; term++)
    if (is_member(named->path, "loss", model->losses[term].name)) return 0;
  return strcmp(named->path, "result") != 0 && strcmp(named->path, "loss") != 0 ? named->reversed : 0;
}

// Finding a path

// A program writes `y[3]` where a path has `y.3`. NULL when memory runs out.
static char *without_brackets(const char *given) {
  char *path = calloc(strlen(given) + 1, 1);
  for (char *end = path; path && *given; given++)
    if (*given != ']') *end++ = *given == '[' ? '.' : *given;
  return path;
}

static bool is_inside(const char *path, const char *owner) {
  return strncmp(path, owner, strlen(owner)) == 0 && path[strlen(owner)] == '.';
}

static bool report_unknown(const SeqModel *model, const char *given, const char *path, SeqError *error) {
  Suggestion nearest = {.wanted = path};
  const char *inside = NULL, *around = NULL;
  size_t length = strlen(path);
  for (const SeqNamed *named = model->named; named < model->named + model->named_count; named++) {
    suggestion_offer(&nearest, named->path);
    size_t extra = strlen(named->path) - length;
    if (strlen(named->path) <= length) continue;
    if (!inside && is_inside(named->path, path)) inside = named->path;
    if (!around && strcmp(named->path + extra, path) == 0 && named->path[extra - 1] == '.')
      around = named->path;
  }
  if (inside)
    return seq_fail(error, SEQ_BAD_REQUEST, "`%s` is not one value; pick a member, such as `%s`", given,
                    inside);
  if (around || nearest.best)
    return seq_fail(error, SEQ_BAD_REQUEST, "no value has the path `%s`; did you mean `%s`?", given,
                    around ? around : nearest.best);
  return seq_fail(error, SEQ_BAD_REQUEST, "no value has the path `%s`; --list shows those that there are",
                  given);
}

static const SeqNamed *look_up(const SeqModel *model, const char *path) {
  for (int32_t i = 0; i < model->named_count; i++)
    if (strcmp(model->named[i].path, path) == 0) return &model->named[i];
  return NULL;
}

// The last alias that the path goes through, unless the path already goes on to that alias's target.
static const SeqAlias *find_alias(const SeqModel *model, const char *path) {
  const SeqAlias *found = NULL;
  for (const SeqAlias *alias = model->aliases; alias < model->aliases + model->alias_count; alias++)
    if (is_inside(path, alias->path) &&
        (!is_inside(alias->target, alias->path) || !is_inside(path, alias->target)) &&
        (!found || strlen(alias->path) > strlen(found->path)))
      found = alias;
  return found;
}

static bool find_named(const SeqModel *model, const char *given, const SeqNamed **found, SeqError *error) {
  char *path = without_brackets(given);
  for (int32_t hops = 0; path && !(*found = look_up(model, path)) && hops < model->alias_count; hops++) {
    const SeqAlias *alias = find_alias(model, path);
    if (!alias) break;
    char *further = NULL;
    if (asprintf(&further, "%s%s", alias->target, path + strlen(alias->path)) < 0) further = NULL;
    free(path);
    path = further;
  }
  bool ok = path ? *found || report_unknown(model, given, path, error) : seq_out_of_memory(error);
  free(path);
  return ok;
}

static bool list_paths(const Options *options, SeqError *error) {
  const SeqNamed *first = options->model->named, *end = first + options->model->named_count;
  FILE *stream = options->host->results;
  int widest = 0;
  for (const SeqNamed *named = first; named < end; named++)
    if (count_columns(named->path) > widest) widest = count_columns(named->path);
  for (const SeqNamed *named = first; named < end; named++) {
    if (!options->json.origin)
      fprintf(stream, "%s%*s  %s%s\n", named->path, widest - count_columns(named->path), "", named->type,
              turned_axes(options->model, named) ? " (computed in reverse)" : "");
    else if (!print_json_line(stream,
                              json_pack("{s:s, s:s, s:o*}", "path", named->path, "type", named->type,
                                        "reversed", turned_axes(options->model, named) ? json_true() : NULL),
                              error))
      return false;
  }
  return true;
}

// Printing a value

typedef struct {
  const AnswerBatch *block;
  const SeqNamed *named;
  SeqView view;
  int32_t turned; // as SeqNamed.reversed
} ValuePrinter;

static json_t *json_token(const ValuePrinter *printer, float token) {
  if (token < 0) return json_null(); // before the first label
  const SeqVocabulary *vocabulary =
      seq_vocabulary_of(printer->block->instance->vocabularies, printer->named->vocabulary);
  SeqText spelling = seq_vocabulary_spelling(vocabulary, (int32_t)token);
  return json_stringn(spelling.start, spelling.length);
}

static bool print_shape(const ValuePrinter *printer, const float *row, int32_t height, SeqError *error) {
  FILE *stream = printer->block->stream;
  const int32_t shape[] = {height, printer->view.shape[1]};
  if (printer->named->vocabulary >= 0) return print_json(stream, json_token(printer, *row), error);
  if (printer->named->rank == 0) return print_json(stream, json_finite(*row), error);
  if (printer->named->rank == 1) return print_json(stream, json_vector(row, shape[0]), error);
  for (int32_t i = 0; i < shape[0]; i++, row += shape[1]) {
    fputs(i ? ", " : "[", stream);
    if (!print_json(stream, json_vector(row, shape[1]), error)) return false;
  }
  fputc(']', stream);
  return true;
}

// `height` is the part of the view's first size that lies within this fixed axis.
static bool print_row(const ValuePrinter *printer, int32_t fixed, const float *row, int32_t height,
                      SeqError *error) {
  if (fixed == printer->named->fixed_count) return print_shape(printer, row, height, error);
  int32_t length = printer->named->fixed_lengths[fixed];
  for (int32_t i = 0; i < length; i++, row += (ptrdiff_t)(height / length) * printer->view.shape[1]) {
    fputs(i ? ", " : "[", printer->block->stream);
    if (!print_row(printer, fixed + 1, row, height / length, error)) return false;
  }
  fputc(']', printer->block->stream);
  return true;
}

// A row at a time, since as one JSON value it would take ten times the memory.
static bool print_axis(const ValuePrinter *printer, int32_t axis, const float *rows, SeqError *error) {
  const SeqView *view = &printer->view;
  if (axis == view->axis_count || axis == SEQ_MAX_AXES)
    return print_row(printer, 0, rows, view->shape[0], error);
  FILE *stream = printer->block->stream;
  int64_t step = seq_view_rows_within(view, axis + 1) * view->stride, length = view->lengths[axis];
  bool is_turned = printer->turned & (1 << axis);
  fputc('[', stream);
  for (int64_t i = 0; i < length; i++) {
    if (i) fputs(", ", stream);
    if (!print_axis(printer, axis + 1, rows + ((is_turned ? length - 1 - i : i) * step), error)) return false;
  }
  fputc(']', stream);
  return true;
}

// A list for each word, without the rows of the end tokens that part them.
static bool print_words(const ValuePrinter *printer, const SeqField *spelling, SeqError *error) {
  FILE *stream = printer->block->stream;
  ValuePrinter own = *printer;
  fputc('[', stream);
  for (SeqStretch word = {.end = -1}; word.end + 1 < spelling->length;) {
    word = seq_word_around(spelling, word.end + 1);
    if (word.first) fputs(", ", stream);
    own.view.lengths[0] = word.end - word.first;
    if (!print_axis(&own, 0, own.view.rows + ((ptrdiff_t)word.first * own.view.stride), error)) return false;
  }
  fputc(']', stream);
  return true;
}

static bool print_views(const AnswerBatch *block, const SeqExample *example, const SeqView *views,
                        SeqError *error) {
  const SeqNamed *const *wanted = block->context;
  const OptionValue *paths = &block->options->show;
  bool is_keyed = paths->count > 1;
  for (int32_t i = 0; i < paths->count; i++) {
    if (is_keyed) {
      fputs(i ? ", " : "{", block->stream);
      if (!print_json(block->stream, json_string(paths->each[i]), error)) return false;
      fputs(": ", block->stream);
    }
    ValuePrinter printer = {block, wanted[i], views[i], turned_axes(block->options->model, wanted[i])};
    const SeqField *spelling = seq_view_spelling(&views[i], block->options->model, example);
    if (!(spelling ? print_words(&printer, spelling, error) : print_axis(&printer, 0, views[i].rows, error)))
      return false;
  }
  if (is_keyed) fputc('}', block->stream);
  return true;
}

// Without outputs in the data, the model's own predictions stand in for them.
static bool print_example(const AnswerBatch *block, int32_t index, const AnswerContext *question,
                          SeqError *error) {
  const SeqModel *model = block->options->model;
  SeqMachine *machine = block->instance->shards->each[0].machine;
  bool has_output = question->has_output;
  SeqExample example = block->batch.examples[index];
  SeqField *fields = calloc((size_t)model->port_count, sizeof *fields);
  if (!fields) return seq_out_of_memory(error);
  memcpy(fields, example.fields, (size_t)model->port_count * sizeof *fields);
  uint32_t key = block->batch.random_key;
  SeqSearch search = chosen_search(block->options, block->instance->vocabularies);
  SeqFound found = {0};
  bool ok =
      has_output || seq_search((SeqEnsemble){&machine, 1}, (SeqBatch){&example, 1, key}, &search, &found);
  for (int32_t port = model->input_count; ok && !has_output && port < model->port_count; port++)
    fields[port] = seq_answer(model, found.each, port)->output;
  example.fields = fields;

  SeqView views[MOST_REPEATS];
  ok = ok && seq_machine_inspect(machine, &example, key, block->context, views)
           ? print_views(block, &example, views, error)
           : seq_lacks_memory(block->instance->weights, NULL, SEQ_EXAMPLE_TOO_LARGE, error);
  seq_found_release(&found);
  free(fields);
  return ok;
}

static bool inspect(const Options *options, SeqError *error) {
  if (options->list.origin) return list_paths(options, error);
  if (!options->show.count) return write_report(options, error);
  if (options->log.origin || options->examples.origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST, "--%s is for the report, which --show takes the place of",
                    options->log.origin ? "log" : "examples");
  const SeqNamed *wanted[MOST_REPEATS + 1] = {0};
  for (int32_t i = 0; i < options->show.count; i++)
    if (!find_named(options->model, options->show.each[i], &wanted[i], error)) return false;
  if (!check_count(options, error)) return false;
  Answerer answerer = {SEQ_FOR_INSPECTION, .print = print_example};
  if (!seq_has_input(options->model))
    answerer.purpose = options->count.origin ? SEQ_FOR_PREDICTION : SEQ_FOR_SCORING;
  return answer_all(options, &answerer, wanted, error);
}

static const SeqFlag flags[] = {
    FLAG(weights, FILE, NULL, "the trained weights"),
    FLAG(data, DATA, "-", "the examples; - is standard input. Or PORT=FILE, for each port"),
    FLAG(output, FILE, NULL, "where to write (default: report.html, or standard output for JSON)"),
    FLAG(log, FILE, NULL, "what `train --log` wrote, for the report's curves"),
    FLAG(examples, COUNT, "8", "the report looks inside so many of the first examples, and the worst"),
    FORMAT_FLAGS,
    CUT_FLAGS,
    LATEST_FLAG,
    FLAG(show, PATH, NULL, "print this value instead of writing a report; may be repeated"),
    FLAG(list, SWITCH, NULL, "list the paths, with their shapes and axes"),
    FLAG(json, SWITCH, NULL, "give the report's numbers, or --list, as JSON"),
    MAX_LENGTH_FLAG,
    FLAG(count, COUNT, NULL,
         "for a model with no input: inspect this many of its samples, instead of --data"),
    FLAG(seed, WHOLE, NULL, "decides the random draws"),
    THREADS_FLAG,
    {0},
};

const Command inspect_command = {
    .name = "inspect",
    .summary = "write a report on what goes on inside the model, or print one value",
    .usage = "--weights FILE --data FILE",
    .details =
        "Writes one HTML file, with attention, gates, gradients, weights and the worst examples.\n"
        "With --show it prints a line of JSON for each example instead, nested by axis and then by shape.\n"
        "`previous` is the data's output if it has one, and otherwise the model's own prediction.",
    .example = "--weights model.safetensors --data test.tsv --log log.jsonl",
    .flags = flags,
    .run = inspect,
};
