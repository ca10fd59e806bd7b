// Turns options into the runtime's objects, for all commands alike.
#include "cli/command.h"

#include "cli/capacity.h"
#include "common/replacement.h"
#include "weights/weights_file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool instance_open(Instance *instance, const Options *options, const char *weights_path, SeqError *error) {
  instance->vocabularies = seq_vocabularies_new(options->model);
  if (!instance->vocabularies) return seq_out_of_memory(error);
  if (!weights_path) return true;
  instance->weights = seq_weights_load(weights_path, instance->vocabularies, error);
  return instance->weights;
}

bool instance_initialise(Instance *instance, const Options *options, SeqError *error) {
  if (instance->weights) return true;
  instance->weights = seq_weights_new(options->model, instance->vocabularies->sizes);
  if (instance->weights &&
      seq_weights_initialise(instance->weights, options->seed.whole, options->init.initialiser))
    return true;
  return seq_fail(error, SEQ_NO_MEMORY, "the weights do not fit in memory");
}

bool instance_start(Instance *instance, const Options *options, SeqError *error) {
  int32_t thread_count =
      options->threads.origin ? options->threads.count : seq_ranks_thread_count(&instance->ranks);
  seq_allow_working_memory(memory_capacity() / 10 * 9);
  instance->shards = seq_shards_new(instance->weights, thread_count, error);
  return instance->shards;
}

static bool has_same_units(const SeqUnits *a, const SeqUnits *b, int32_t width) {
  for (int32_t i = 0; a->means && i < width; i++)
    if (a->means[i] != b->means[i] || a->deviations[i] != b->deviations[i]) return false;
  return a->sample_rate == b->sample_rate;
}

static bool check_vocabularies(const Instance *first, const Instance *other, const Value *files,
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

static bool load_one(Instance *instance, const Options *options, const char *path, SeqError *error) {
  return instance_open(instance, options, path, error) && instance_initialise(instance, options, error) &&
         instance_start(instance, options, error);
}

bool instance_load(Instance *instance, const Options *options, SeqError *error) {
  const Value *files = &options->weights;
  if (!load_one(instance, options, files->origin ? files->each[0] : NULL, error)) return false;
  Instance *last = instance;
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

void instance_release(Instance *instance) {
  if (instance->partner) instance_release(instance->partner);
  free(instance->partner);
  seq_shards_free(instance->shards);
  seq_weights_free(instance->weights);
  seq_vocabularies_free(instance->vocabularies);
}

bool instance_size_vocabularies(Instance *instance, const Options *options, SeqError *error) {
  int32_t size = options->vocabulary.count;
  if (size <= SEQ_END_TOKEN || size > SEQ_MAX_VOCABULARY)
    return seq_fail(error, SEQ_BAD_REQUEST, "--vocabulary must be from 2 to %d", SEQ_MAX_VOCABULARY);
  for (int32_t port = 0; port < options->model->port_count; port++)
    if (seq_port_has_tokens(&options->model->ports[port])) instance->vocabularies->sizes[port] = size;
  return true;
}

int64_t instance_parameter_count(const Instance *instance) {
  int64_t count = 0;
  for (int32_t i = 0; i < instance->weights->model->weight_count; i++)
    count += (int64_t)seq_weight_length(instance->weights, i);
  return count;
}

static double amount_or(const Value *value, double fallback) {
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
         : seq_is_continuous(options->model) ? STREAM_WINDOW
                                             : 0;
}

bool check_window(const Options *options, SeqError *error) {
  const char *obstacle = options->model->window_obstacle;
  return !options->window.origin || !obstacle ||
         seq_fail(error, SEQ_BAD_DATA, "%s cannot run with --window: %s", options->model->name, obstacle);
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

bool require_file(const Options *options, const Value *file, const char *flag, SeqError *error) {
  return file->origin || seq_fail(error, SEQ_BAD_REQUEST, "`%s` needs --%s FILE", options->command, flag);
}

bool learns_from_data(const SeqModel *model) {
  for (int32_t port = 0; port < model->port_count; port++)
    if (seq_port_has_tokens(&model->ports[port]) || model->ports[port].standardize) return true;
  return false;
}

bool require_weights(const Options *options, SeqError *error) {
  return (options->model->weight_count == 0 && !learns_from_data(options->model)) ||
         require_file(options, &options->weights, "weights", error);
}

static bool is_file(const struct stat *file, const char *path) {
  struct stat other;
  if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other)) != 0) return false;
  return other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

bool is_same_file(const char *output, const Value *input) {
  struct stat file;
  if (stat(output, &file) != 0) return false;
  for (int32_t i = 0; i < input->count; i++)
    if (input->each[i] && is_file(&file, input->each[i])) return true;
  return false;
}

bool check_output(const char *path, SeqFileKind kind, const Value *const *inputs, SeqError *error) {
  struct stat file;
  if (stat(path, &file) == 0 && S_ISREG(file.st_mode)) {
    if (is_file(&file, "/proc/self/exe"))
      return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is this program", path);
    for (; *inputs; inputs++)
      if (is_same_file(path, *inputs))
        return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is also an input", path);
  }
  return seq_check_kind(path, kind, error) && seq_replacement_try(path, 1, error);
}
