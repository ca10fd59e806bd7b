#include "report/specimen.h"

#include "data/corpus.h"

#include <stdlib.h>

SeqSpecimen *seq_specimen_new(const SeqModel *model, const SeqField *fields, uint32_t id) {
  size_t head = sizeof(SeqSpecimen) + ((size_t)model->port_count * sizeof(SeqField)), total = head;
  for (int32_t port = 0; port < model->port_count; port++)
    total += (size_t)(fields[port].length * seq_position_bytes(&model->ports[port])) *
             (fields[port].missing ? 2 : 1);
  SeqSpecimen *specimen = malloc(total);
  if (!specimen) return NULL;
  *specimen = (SeqSpecimen){.example = {specimen->fields, .id = id}, .start = -1, .holder_count = 1};
  char *values = (char *)specimen + head;
  for (int32_t port = 0; port < model->port_count; port++) {
    size_t bytes = (size_t)(fields[port].length * seq_position_bytes(&model->ports[port]));
    if (bytes) memcpy(values, fields[port].tokens, bytes);
    specimen->fields[port] = (SeqField){.tokens = (const int32_t *)values, .length = fields[port].length};
    values += bytes;
    if (!fields[port].missing) continue;
    specimen->fields[port].missing = memcpy(values, fields[port].missing, bytes / sizeof(float));
    values += bytes;
  }
  return specimen;
}

void seq_specimen_drop(SeqSpecimen *specimen) {
  if (!specimen || --specimen->holder_count > 0) return;
  seq_output_free(&specimen->prediction);
  free(specimen->times);
  free(specimen->group);
  free(specimen);
}

bool seq_specimen_predict(SeqSpecimen *specimen, const SeqSubject *subject, SeqError *error) {
  if (specimen->is_predicted) return true;
  const SeqModel *model = subject->vocabularies->model;
  int32_t output = seq_output_port(model);
  SeqSearch search = subject->search;
  search.takes_length = specimen->has_output && !seq_port_has_tokens(&model->ports[output]);
  specimen->is_predicted = true;
  if (!seq_machine_predict(subject->shards->each->machine,
                           (SeqBatch){&specimen->example, 1, subject->random_key}, search,
                           &specimen->prediction))
    return seq_fail(error, SEQ_NO_MEMORY, SEQ_EXAMPLE_TOO_LARGE);
  if (!specimen->has_output) specimen->fields[output] = specimen->prediction;
  return true;
}

bool seq_specimen_keep_prediction(SeqSpecimen *specimen, const SeqModel *model, SeqField prediction) {
  int32_t output = seq_output_port(model);
  size_t bytes = (size_t)(prediction.length * seq_position_bytes(&model->ports[output]));
  float *numbers = malloc(bytes + 1);
  if (!numbers) return false;
  specimen->prediction =
      (SeqField){.numbers = memcpy(numbers, prediction.numbers, bytes), .length = prediction.length};
  specimen->is_predicted = true;
  if (!specimen->has_output) specimen->fields[output] = specimen->prediction;
  return true;
}

int32_t seq_specimen_length(const SeqSpecimen *specimen, const SeqModel *model) {
  int32_t longest = 0;
  for (int32_t port = 0; port < model->port_count; port++) {
    int32_t length = seq_position_count(model, &specimen->example, port);
    if (length > longest) longest = length;
  }
  return longest;
}
