// Turns options into the runtime's objects, for all commands alike.
#include "cli/command.h"

#include "cli/print.h"
#include "data/replacement.h"
#include "data/weights_file.h"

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
  int32_t thread_count = options->threads.origin ? options->threads.count : seq_allowed_cores();
  instance->shards = seq_shards_new(instance->weights, thread_count, error);
  return instance->shards;
}

void instance_release(Instance *instance) {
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

SeqSource data_source(const Options *options, const Value *file) {
  SeqHeader header = SEQ_HEADER_DETECT;
  if (options->header.origin) header = SEQ_HEADER_PRESENT;
  if (options->no_header.origin) header = SEQ_HEADER_ABSENT;
  return (SeqSource){file->text, options->format.format, header, print_warning};
}

SeqOptimizer chosen_optimizer(const Options *options) {
  return (SeqOptimizer){
      .kind = options->optimizer.optimizer, .rate = options->rate.amount, .clip = options->clip.amount};
}

SeqSearch chosen_search(const Options *options) {
  SeqSearch search = {(options->length.origin ? options->length : options->max_length).count,
                      (float)options->temperature.amount};
  if (!options->temperature.origin && !seq_has_input(options->model)) search.temperature = 1;
  return search;
}

bool check_count(const Options *options, SeqError *error) {
  if (!seq_has_input(options->model) || !options->count.origin) return true;
  return seq_fail(error, SEQ_BAD_REQUEST,
                  "--count is for a model with no input; %s answers each example once", options->model->name);
}

bool require_file(const Options *options, const Value *file, const char *flag, SeqError *error) {
  return file->origin || seq_fail(error, SEQ_BAD_REQUEST, "`%s` needs --%s FILE", options->command, flag);
}

bool require_weights(const Options *options, SeqError *error) {
  bool is_needed = options->model->weight_count > 0;
  for (int32_t port = 0; port < options->model->port_count; port++)
    is_needed |= seq_port_has_tokens(&options->model->ports[port]);
  return !is_needed || require_file(options, &options->weights, "weights", error);
}

static bool is_file(const struct stat *file, const char *path) {
  struct stat other;
  if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other)) != 0) return false;
  return other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

bool is_same_file(const Value *output, const Value *input) {
  struct stat file;
  return input->origin && stat(output->text, &file) == 0 && is_file(&file, input->text);
}

bool check_output(const Value *output, const Value *const *inputs, SeqError *error) {
  const char *path = output->text;
  struct stat file;
  if (stat(path, &file) == 0 && S_ISREG(file.st_mode)) {
    if (is_file(&file, "/proc/self/exe"))
      return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is this program", path);
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, ".seq") == 0)
      return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is a Seq program", path);
    for (; *inputs; inputs++)
      if (is_same_file(output, *inputs))
        return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is also an input", path);
  }
  return seq_replacement_try(path, error);
}
