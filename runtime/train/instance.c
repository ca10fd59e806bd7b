#include "train/instance.h"

#include "weights/weights_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

// A container sees its own control group as the root. Without a limit, the file holds `max` or a huge number.
static const char *const limit_files[] = {"/sys/fs/cgroup/memory.max",
                                          "/sys/fs/cgroup/memory/memory.limit_in_bytes"};

// The machine's memory, swap included, or less in a container.
static size_t memory_capacity(void) {
  struct sysinfo machine;
  (void)sysinfo(&machine);
  size_t bytes = machine.totalram * machine.mem_unit;
  for (size_t i = 0; i < sizeof limit_files / sizeof *limit_files; i++) {
    FILE *file = fopen(limit_files[i], "re");
    if (!file) continue;
    char text[32];
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (limit > 0 && limit < bytes) bytes = limit;
    (void)fclose(file);
  }
  return bytes + (machine.totalswap * machine.mem_unit);
}

// False if it has none.
static bool adopt(SeqInstance *instance, SeqWeights *weights) {
  instance->weights = weights;
  if (weights && instance->gpu) weights->device = &instance->gpu->device;
  return weights;
}

bool seq_instance_open(SeqInstance *instance, const SeqModel *model, const char *weights_path,
                       SeqError *error) {
  if (model->gpu && !(instance->gpu = seq_gpu_open(model, instance->ranks.local_rank, error))) return false;
  instance->vocabularies = seq_vocabularies_new(model);
  if (!instance->vocabularies) return seq_out_of_memory(error);
  return !weights_path || adopt(instance, seq_weights_load(weights_path, instance->vocabularies, error));
}

bool seq_instance_make_weights(SeqInstance *instance, SeqError *error) {
  return adopt(instance, seq_weights_new(instance->vocabularies->model, instance->vocabularies->sizes)) ||
         seq_fail(error, SEQ_NO_MEMORY, "the weights do not fit in memory");
}

// Through the metadata, so that the copy has just what a file would give it.
bool seq_instance_copy(SeqInstance *instance, const SeqVocabularies *vocabularies, const SeqWeights *weights,
                       SeqError *error) {
  SeqTensorFile file = {.path = "the model",
                        .metadata = seq_weights_metadata(SEQ_WEIGHTS_FORMAT, vocabularies)};
  bool ok = (file.metadata || seq_out_of_memory(error)) &&
            seq_vocabularies_load(&file, instance->vocabularies, false, error) &&
            (!weights || seq_instance_make_weights(instance, error));
  json_decref(file.metadata);
  if (ok && weights) memcpy(instance->weights->values, weights->values, weights->length * sizeof(float));
  return ok;
}

bool seq_instance_initialise(SeqInstance *instance, int64_t seed, SeqInitialiser initialiser,
                             SeqError *error) {
  return instance->weights || (seq_instance_make_weights(instance, error) &&
                               seq_weights_initialise(instance->weights, seed, initialiser, error));
}

bool seq_instance_start(SeqInstance *instance, int32_t thread_count, SeqError *error) {
  adopt(instance, instance->weights); // which may have come from a checkpoint
  if (!thread_count) thread_count = seq_ranks_thread_count(&instance->ranks);
  seq_allow_working_memory(memory_capacity() / 10 * 9);
  instance->shards = seq_shards_new(instance->weights, thread_count, error);
  return instance->shards;
}

void seq_instance_release(SeqInstance *instance) {
  if (instance->partner) seq_instance_release(instance->partner);
  free(instance->partner);
  seq_shards_free(instance->shards);
  seq_weights_free(instance->weights);
  seq_gpu_close(instance->gpu);
  seq_vocabularies_free(instance->vocabularies);
}

int64_t seq_instance_parameter_count(const SeqInstance *instance) {
  int64_t count = 0;
  for (int32_t i = 0; i < instance->weights->model->weight_count; i++)
    count += (int64_t)seq_weight_length(instance->weights, i);
  return count;
}
