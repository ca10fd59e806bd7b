// Examples held in memory.
#pragma once

#include "data/reader.h"

typedef struct SeqChunk SeqChunk;

// Starts as {.model = model}.
typedef struct {
  const SeqModel *model;
  int32_t count;
  uint32_t first_id; // examples are numbered on from here
  SeqBytes examples, references;
  SeqChunk *chunks;
} SeqDataset;

// Both hold `count` items, and move when an example is added. What they point to does not.
static inline const SeqExample *seq_dataset_examples(const SeqDataset *data) { return data->examples.data; }
static inline const SeqText *seq_dataset_references(const SeqDataset *data) { return data->references.data; }

// Copies a record.
bool seq_dataset_add(SeqDataset *data, SeqRecord record, SeqError *error);
// Frees the examples. The dataset may be filled again, and its numbering goes on.
void seq_dataset_release(SeqDataset *data);

// Reads a whole file, or its first `limit` examples, of which there must be at least one.
// Vocabularies that are not yet settled are made from those examples.
bool seq_dataset_load(SeqDataset *data, SeqSource source, SeqPurpose purpose, int32_t limit,
                      SeqVocabularies *vocabularies, SeqError *error);
enum { SEQ_ALL_EXAMPLES = -1 };
