// Examples held in memory.
#pragma once

#include "data/reader.h"

typedef struct SeqChunk SeqChunk;

// Starts as {.model = model}.
typedef struct {
  const SeqModel *model;
  int32_t count;
  uint32_t first_id; // examples are numbered on from here
  SeqBytes examples, texts;
  SeqChunk *chunks;
} SeqDataset;

// They move when an example is added. What they point to does not.
static inline const SeqExample *seq_dataset_examples(const SeqDataset *data) { return data->examples.data; }
static inline SeqBatch seq_dataset_batch(const SeqDataset *data) {
  return (SeqBatch){seq_dataset_examples(data), data->count, 0};
}
// An example's SeqRecord.texts. Either all records have them or none.
static inline const SeqText *seq_dataset_texts(const SeqDataset *data, int32_t example) {
  return (const SeqText *)data->texts.data + ((size_t)example * (size_t)data->model->port_count);
}

// Copies a record.
bool seq_dataset_add(SeqDataset *data, SeqRecord record, SeqError *error);
// Frees the examples. The dataset may be filled again, and its numbering goes on.
void seq_dataset_release(SeqDataset *data);

// Drops the examples that have a sequence longer than `length`, from data that has no texts.
void seq_dataset_drop_longer(SeqDataset *data, int32_t length);
// A hash of all the tokens and numbers.
uint32_t seq_dataset_fingerprint(const SeqDataset *data);

// Reads a whole file, or its first `limit` examples, of which there must be at least one.
// Vocabularies that are not yet settled are made from those examples. The whole of a stream is one example.
bool seq_dataset_load(SeqDataset *data, SeqSource source, SeqPurpose purpose, int32_t limit,
                      SeqVocabularies *vocabularies, SeqError *error);
enum { SEQ_ALL_EXAMPLES = -1 };
