// Stores examples end to end in large chunks.
#include "data/dataset.h"

#include <stdalign.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 1 << 18 };

struct SeqChunk {
  SeqChunk *next;
  size_t used, capacity;
  alignas(SeqField) char bytes[];
};

void *seq_dataset_room(SeqDataset *data, size_t length) {
  size_t room = (length + alignof(SeqField) - 1) / alignof(SeqField) * alignof(SeqField);
  SeqChunk *chunk = data->chunks;
  if (!chunk || room > chunk->capacity - chunk->used) {
    // A large value gets an exact fit, so that it leaves no large gap behind it.
    size_t capacity = room > CHUNK_BYTES / 8 ? room : CHUNK_BYTES;
    chunk = malloc(sizeof *chunk + capacity);
    if (!chunk) return NULL;
    SeqChunk **link = data->chunks && capacity == room ? &data->chunks->next : &data->chunks;
    *chunk = (SeqChunk){.next = *link, .capacity = capacity};
    *link = chunk;
  }
  chunk->used += room;
  return chunk->bytes + chunk->used - room;
}

void *seq_dataset_copy(SeqDataset *data, const void *source, size_t length) {
  void *copy = seq_dataset_room(data, length);
  if (copy && length > 0) memcpy(copy, source, length);
  return copy;
}

bool seq_dataset_list(SeqDataset *data, SeqExample example, SeqError *error) {
  if (!seq_bytes_append(&data->examples, &example, sizeof example)) return seq_out_of_memory(error);
  data->count++;
  return true;
}

bool seq_dataset_add_text(SeqDataset *data, SeqText text, SeqError *error) {
  text.start = seq_dataset_copy(data, text.start, text.length);
  return (text.start && seq_bytes_append(&data->texts, &text, sizeof text)) || seq_out_of_memory(error);
}

bool seq_dataset_add(SeqDataset *data, SeqRecord record, SeqError *error) {
  const SeqModel *model = data->model;
  SeqField *fields = seq_dataset_copy(data, record.fields, (size_t)model->port_count * sizeof *fields);
  if (!fields) return seq_out_of_memory(error);
  for (int32_t port = 0; port < model->port_count; port++) {
    size_t length = (size_t)(fields[port].length * seq_position_bytes(&model->ports[port]));
    fields[port].tokens =
        seq_dataset_copy(data, fields[port].tokens, length); // or the numbers, which share the pointer
    if (!fields[port].tokens ||
        (fields[port].missing &&
         !(fields[port].missing = seq_dataset_copy(data, fields[port].missing, length / sizeof(float)))))
      return seq_out_of_memory(error);
    if (record.texts && !seq_dataset_add_text(data, record.texts[port], error)) return false;
  }
  return seq_dataset_list(data, (SeqExample){.fields = fields, .id = data->first_id + (uint32_t)data->count},
                          error);
}

void seq_dataset_release(SeqDataset *data) {
  while (data->chunks) {
    SeqChunk *next = data->chunks->next;
    free(data->chunks);
    data->chunks = next;
  }
  seq_bytes_release(&data->examples);
  seq_bytes_release(&data->texts);
  data->first_id += (uint32_t)data->count;
  data->count = 0;
}
