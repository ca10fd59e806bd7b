// Sums scores and compares decoded outputs, in the data's order, so that neither depends on the batches.
#include "train/metrics.h"

#include "train/inference.h"

#include <stdlib.h>

static SeqBatch all_of(const SeqDataset *data) {
  return (SeqBatch){.examples = seq_dataset_examples(data), .count = data->count};
}

bool seq_measure(SeqShards *shards, const SeqDataset *data, int32_t batch_size, SeqTotals *totals,
                 SeqError *error) {
  SeqScore *scores = calloc((size_t)data->count + 1, sizeof *scores);
  if (!scores) return seq_out_of_memory(error);
  bool ok = seq_score_all(shards, all_of(data), batch_size, scores, error);
  *totals = (SeqTotals){0};
  for (int32_t i = 0; ok && i < data->count; i++) {
    const SeqExample *example = &seq_dataset_examples(data)[i];
    totals->loss.sum += scores[i].loss;
    totals->loss.terms += seq_loss_terms(data->model, example);
    totals->positions += seq_position_count(data->model, example, seq_output_port(data->model));
    totals->error += scores[i].error;
    totals->hits += scores[i].hits;
  }
  free(scores);
  return ok;
}

bool seq_count_exact(SeqShards *shards, const SeqDataset *data, const SeqVocabularies *vocabularies,
                     int32_t batch_size, SeqSearch search, int64_t *count, SeqError *error) {
  SeqField *outputs = calloc((size_t)data->count + 1, sizeof *outputs);
  if (!outputs) return seq_out_of_memory(error);
  bool ok = seq_predict_all(shards, all_of(data), batch_size, search, outputs, error);
  int32_t port = seq_output_port(data->model);
  SeqBytes text = {0};
  *count = 0;
  for (int32_t i = 0; i < data->count; i++) {
    text.length = 0;
    ok = ok && (seq_vocabularies_spell(vocabularies, port, outputs[i].tokens, outputs[i].length, &text) ||
                seq_out_of_memory(error));
    *count += seq_text_equal(seq_bytes_text(&text), seq_dataset_references(data)[i]);
    seq_output_free(&outputs[i]);
  }
  seq_bytes_release(&text);
  free(outputs);
  return ok;
}
