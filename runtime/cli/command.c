// Turns options into the runtime's objects, for all commands alike.
#include "cli/command.h"

#include "cli/crash.h"
#include "cli/print.h"

#include <stdlib.h>

bool run_command(const Command *command, Options *options, char **words, SeqError *error) {
  Host *before = direct_messages(options->host);
  bool ok = options_parse(options, command->flags, words, error) && check_processor(options->model, error) &&
            (!command->trains || check_trains(options, error)) &&
            (!command->amend || command->amend(options, error)) && command->run(options, error);
  direct_messages(before);
  return ok;
}

static bool has_same_units(const SeqUnits *a, const SeqUnits *b, int32_t width) {
  for (int32_t i = 0; a->means && i < width; i++)
    if (a->means[i] != b->means[i] || a->deviations[i] != b->deviations[i]) return false;
  return a->sample_rate == b->sample_rate;
}

static bool check_vocabularies(const SeqInstance *first, const SeqInstance *other, const OptionValue *files,
                               int32_t index, SeqError *error) {
  const SeqModel *model = first->vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++) {
    bool is_same = first->vocabularies->sizes[port] == other->vocabularies->sizes[port] &&
                   has_same_units(&first->vocabularies->units[port], &other->vocabularies->units[port],
                                  model->ports[port].width);
    for (int32_t token = 0; is_same && token < first->vocabularies->sizes[port]; token++)
      is_same = seq_text_equal(seq_vocabulary_spelling(seq_vocabulary_of(first->vocabularies, port), token),
                               seq_vocabulary_spelling(seq_vocabulary_of(other->vocabularies, port), token));
    if (!is_same)
      return seq_fail(error, SEQ_BAD_WEIGHTS,
                      "%s and %s have different %s for `%s`; an ensemble's members are trained on "
                      "the same data",
                      files->each[0], files->each[index],
                      seq_port_has_tokens(&model->ports[port]) ? "vocabularies" : "units",
                      model->ports[port].name);
  }
  return true;
}

static bool load_one(SeqInstance *instance, const Options *options, const char *path, SeqError *error) {
  return seq_instance_open(instance, options->model, path, error) &&
         seq_instance_initialise(instance, options->seed.whole, options->init.initialiser, error) &&
         seq_instance_start(instance, options->threads.count, error);
}

bool check_units(const SeqVocabularies *vocabularies, SeqError *error) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++)
    if (model->ports[port].standardize && !vocabularies->units[port].means)
      return seq_fail(error, SEQ_BAD_WEIGHTS,
                      "`%s` is standardised, and has no mean and deviation yet; train the model, load "
                      "weights, or assign its units",
                      model->ports[port].name);
  return true;
}

// --dynamic changes the weights, so it gets a copy.
static bool take_held(SeqInstance *instance, const Options *options, SeqError *error) {
  Host *host = options->host;
  if (!check_units(host->held->vocabularies, error)) return false;
  if (options->dynamic.origin)
    return seq_instance_open(instance, options->model, NULL, error) &&
           seq_instance_copy(instance, host->held->vocabularies, host->held->weights, error) &&
           seq_instance_start(instance, options->threads.count, error);
  if (!host->start_held(host, options->threads.count, error)) return false;
  *instance = *host->held;
  return true;
}

void instance_unload(SeqInstance *instance, const Options *options) {
  const SeqInstance *held = options->host->held;
  if (!held || instance->weights != held->weights) seq_instance_release(instance);
}

bool instance_load(SeqInstance *instance, const Options *options, SeqError *error) {
  const OptionValue *files = &options->weights;
  if (!files->origin && options->host->held) return take_held(instance, options, error);
  if (!load_one(instance, options, files->origin ? files->each[0] : NULL, error)) return false;
  SeqInstance *last = instance;
  for (int32_t i = 1; i < files->count; i++, last = last->partner) {
    last->partner = calloc(1, sizeof *last->partner);
    if (!last->partner) return seq_out_of_memory(error);
    if (!load_one(last->partner, options, files->each[i], error) ||
        !check_vocabularies(instance, last->partner, files, i, error))
      return false;
    last->shards->partner = last->partner->shards;
  }
  return true;
}

bool instance_size_vocabularies(SeqInstance *instance, const Options *options, SeqError *error) {
  int32_t size = options->vocabulary.count;
  if (size <= SEQ_END_TOKEN || size > SEQ_MAX_VOCABULARY)
    return seq_fail(error, SEQ_BAD_REQUEST, "--vocabulary must be from 2 to %d", SEQ_MAX_VOCABULARY);
  for (int32_t port = 0; port < options->model->port_count; port++)
    if (seq_port_has_tokens(&options->model->ports[port])) instance->vocabularies->sizes[port] = size;
  // Generated tokens have no spellings, so any will do for those that the program names.
  for (int32_t i = 0; i < options->model->spelling_count; i++)
    instance->vocabularies->sizes[options->model->port_count + i] = (SEQ_END_TOKEN + 1 + i) % size;
  return true;
}

static double amount_or(const OptionValue *value, double fallback) {
  return value->origin ? value->amount : fallback;
}

SeqOptimizer chosen_optimizer(const Options *options) {
  SeqOptimizer optimizer = seq_optimizer((SeqOptimizerKind)options->optimizer.choice, options->rate.amount);
  optimizer.clip = options->clip.amount;
  optimizer.momentum = options->momentum.amount;
  optimizer.beta1 = amount_or(&options->beta1, optimizer.beta1);
  optimizer.beta2 = amount_or(&options->beta2, optimizer.beta2);
  optimizer.epsilon = amount_or(&options->epsilon, optimizer.epsilon);
  optimizer.weight_decay = amount_or(&options->weight_decay, optimizer.weight_decay);
  optimizer.average_decay = options->average.amount;
  return optimizer;
}

int32_t chosen_window(const Options *options) {
  enum { STREAM_WINDOW = 128 };
  return options->window.origin              ? options->window.count
         : seq_is_continuous(options->model) ? seq_round_window(options->model, STREAM_WINDOW)
                                             : 0;
}

bool check_window(const Options *options, SeqError *error) {
  const char *obstacle = options->model->window_obstacle;
  if (!options->window.origin) return true;
  if (obstacle)
    return seq_fail(error, SEQ_BAD_DATA, "%s cannot run with --window: %s", options->model->name, obstacle);
  int32_t multiple = seq_window_multiple(options->model);
  return options->window.count % multiple == 0 ||
         seq_fail(error, SEQ_BAD_DATA,
                  "--window %d would end within one of %s's frames; make it a multiple of %d",
                  options->window.count, options->model->name, multiple);
}

bool check_trains(const Options *options, SeqError *error) {
  return options->model->precision != SEQ_INT8 ||
         seq_fail(
             error, SEQ_BAD_DATA,
             "`%s%s` needs gradients, but %s was built with --precision int8, which is for inference only; "
             "build it again without that flag, and the same weights will serve both",
             options->command, options->dynamic.origin ? " --dynamic" : "", options->model->name);
}

bool check_count(const Options *options, SeqError *error) {
  if (!seq_has_input(options->model) || !options->count.origin) return true;
  return seq_fail(error, SEQ_BAD_REQUEST,
                  "--count is for a model with no input; %s answers each example once", options->model->name);
}

bool require_file(const Options *options, const OptionValue *file, const char *flag, SeqError *error) {
  return file->origin || seq_fail(error, SEQ_BAD_REQUEST, "`%s` needs --%s FILE", options->command, flag);
}

bool learns_from_data(const SeqModel *model) {
  for (int32_t port = 0; port < model->port_count; port++)
    if (seq_port_has_tokens(&model->ports[port]) || model->ports[port].standardize) return true;
  return false;
}

bool require_weights(const Options *options, SeqError *error) {
  return options->host->held || (options->model->weight_count == 0 && !learns_from_data(options->model)) ||
         require_file(options, &options->weights, "weights", error);
}

bool check_output(const char *path, SeqFileKind kind, const OptionValue *const *inputs, SeqError *error) {
  for (; *inputs; inputs++)
    if (!seq_check_not_input(path, (*inputs)->each, (*inputs)->count, error)) return false;
  return seq_check_output(path, kind, error);
}
