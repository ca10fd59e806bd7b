// Examples held in memory, such as those of a batch.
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

// The steps of adding. First, memory that lasts as long as the examples, or NULL if there is none.
void *seq_dataset_room(SeqDataset *data, size_t length);
void *seq_dataset_copy(SeqDataset *data, const void *source, size_t length);
bool seq_dataset_list(SeqDataset *data, SeqExample example, SeqError *error);
// Copies the text of the next port.
bool seq_dataset_add_text(SeqDataset *data, SeqText text, SeqError *error);
