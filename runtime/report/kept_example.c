#include "report/kept_example.h"

#include "data/corpus.h"

#include <stdlib.h>

SeqKeptExample *seq_kept_example_new(const SeqModel *model, const SeqField *fields, uint32_t id) {
  size_t head = sizeof(SeqKeptExample) + ((size_t)model->port_count * sizeof(SeqField)), total = head;
  for (int32_t port = 0; port < model->port_count; port++)
    total += (size_t)(fields[port].length * seq_position_bytes(&model->ports[port])) *
             (fields[port].missing ? 2 : 1);
  SeqKeptExample *kept = malloc(total);
  if (!kept) return NULL;
  *kept = (SeqKeptExample){.example = {kept->fields, .id = id}, .start = -1, .holder_count = 1};
  char *values = (char *)kept + head;
  for (int32_t port = 0; port < model->port_count; port++) {
    size_t bytes = (size_t)(fields[port].length * seq_position_bytes(&model->ports[port]));
    if (bytes) memcpy(values, fields[port].tokens, bytes);
    kept->fields[port] = (SeqField){.tokens = (const int32_t *)values, .length = fields[port].length};
    values += bytes;
    if (!fields[port].missing) continue;
    kept->fields[port].missing = memcpy(values, fields[port].missing, bytes / sizeof(float));
    values += bytes;
  }
  return kept;
}

void seq_kept_example_drop(SeqKeptExample *kept) {
  if (!kept || --kept->holder_count > 0) return;
  seq_output_free(&kept->prediction);
  free(kept->times);
  free(kept->group);
  free(kept);
}

bool seq_kept_example_predict(SeqKeptExample *kept, const SeqSubject *subject, SeqError *error) {
  if (kept->is_predicted) return true;
  const SeqModel *model = subject->vocabularies->model;
  int32_t output = seq_output_port(model);
  SeqSearch search = subject->search;
  search.takes_length = kept->has_output && !seq_port_has_tokens(&model->ports[output]);
  kept->is_predicted = true;
  if (!seq_machine_predict(subject->shards->each->machine, (SeqBatch){&kept->example, 1, subject->random_key},
                           search, &kept->prediction))
    return seq_fail(error, SEQ_NO_MEMORY, SEQ_EXAMPLE_TOO_LARGE);
  if (!kept->has_output) kept->fields[output] = kept->prediction;
  return true;
}

bool seq_kept_example_keep_prediction(SeqKeptExample *kept, const SeqModel *model, SeqField prediction) {
  int32_t output = seq_output_port(model);
  size_t bytes = (size_t)(prediction.length * seq_position_bytes(&model->ports[output]));
  float *numbers = malloc(bytes + 1);
  if (!numbers) return false;
  kept->prediction =
      (SeqField){.numbers = memcpy(numbers, prediction.numbers, bytes), .length = prediction.length};
  kept->is_predicted = true;
  if (!kept->has_output) kept->fields[output] = kept->prediction;
  return true;
}

int32_t seq_kept_example_length(const SeqKeptExample *kept, const SeqModel *model) {
  int32_t longest = 0;
  for (int32_t port = 0; port < model->port_count; port++) {
    int32_t length = seq_position_count(model, &kept->example, port);
    if (length > longest) longest = length;
  }
  return longest;
}
