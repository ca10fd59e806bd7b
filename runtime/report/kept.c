#include "report/kept.h"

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
  seq_hypothesis_release(&kept->prediction);
  free(kept->times);
  free(kept->origin);
  free(kept);
}

int32_t seq_kept_example_length(const SeqKeptExample *kept, const SeqModel *model) {
  int32_t longest = 0;
  for (int32_t port = 0; port < model->port_count; port++) {
    int32_t length = seq_position_count(model, &kept->example, port);
    if (length > longest) longest = length;
  }
  return longest;
}

SeqSearch seq_subject_search(const SeqSubject *subject, bool has_output) {
  const SeqModel *model = subject->vocabularies->model;
  SeqSearch search = subject->search;
  search.takes_length = has_output && !seq_port_has_tokens(&model->ports[model->lead]);
  return search;
}

static void settle_prediction(SeqKeptExample *kept, const SeqModel *model) {
  kept->is_predicted = true;
  for (int32_t port = model->input_count; !kept->has_output && port < model->port_count; port++)
    kept->fields[port] = seq_answer(model, &kept->prediction, port)->output;
}

bool seq_kept_example_predict(SeqKeptExample *kept, const SeqSubject *subject, SeqError *error) {
  if (kept->is_predicted) return true;
  SeqSearch search = seq_subject_search(subject, kept->has_output);
  SeqFound found = {0};
  bool ok = seq_search((SeqEnsemble){&subject->shards->each->machine, 1},
                       (SeqBatch){&kept->example, 1, subject->random_key}, &search, &found);
  if (ok) {
    kept->prediction = *found.each;
    *found.each = (SeqHypothesis){0};
    settle_prediction(kept, subject->vocabularies->model);
  }
  seq_found_release(&found);
  return ok || seq_fail(error, SEQ_NO_MEMORY, SEQ_EXAMPLE_TOO_LARGE);
}

static float *copy_numbers(const float *numbers, size_t count) {
  float *copy = malloc((count + 1) * sizeof *copy);
  return copy ? memcpy(copy, numbers, count * sizeof *copy) : NULL;
}

bool seq_kept_example_keep_series(SeqKeptExample *kept, const SeqModel *model, const SeqHypothesis *series) {
  if (!(kept->prediction.others = calloc((size_t)model->port_count, sizeof(SeqHypothesis)))) return false;
  kept->prediction.other_count = model->port_count;
  for (int32_t port = model->input_count; port < model->port_count; port++) {
    const SeqHypothesis *from = seq_answer(model, series, port);
    SeqHypothesis *to = seq_answer(model, &kept->prediction, port);
    size_t count = (size_t)from->output.length * (size_t)model->ports[port].width;
    to->output =
        (SeqField){.numbers = copy_numbers(from->output.numbers, count), .length = from->output.length};
    if (from->levels) to->levels = copy_numbers(from->levels, count * (size_t)model->ports[port].level_count);
    if (!to->output.numbers || (from->levels && !to->levels)) return false;
  }
  settle_prediction(kept, model);
  return true;
}
