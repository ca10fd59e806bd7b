// Stores examples end to end in large chunks, and loads a file in one pass: tokens are numbered as they
// are met, and numbered again in place once their counts are known.
#include "data/dataset.h"

#include "data/subwords.h"

#include <stdalign.h>
#include <stdlib.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 18 };

struct SeqChunk {
  SeqChunk *next;
  size_t used, capacity;
  alignas(SeqField) char bytes[];
};

static void *copy_in(SeqDataset *data, const void *source, size_t length) {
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
  char *copy = chunk->bytes + chunk->used;
  chunk->used += room;
  if (length > 0) memcpy(copy, source, length);
  return copy;
}

bool seq_dataset_add(SeqDataset *data, SeqRecord record, SeqError *error) {
  if (data->count == INT32_MAX)
    return seq_fail(error, SEQ_BAD_DATA, "the data has more than %d examples", INT32_MAX);
  const SeqModel *model = data->model;
  SeqField *fields = copy_in(data, record.fields, (size_t)model->port_count * sizeof *fields);
  if (!fields) return seq_out_of_memory(error);
  for (int32_t port = 0; port < model->port_count; port++) {
    size_t length = (size_t)fields[port].length * (size_t)model->ports[port].width * sizeof(int32_t);
    fields[port].tokens =
        copy_in(data, fields[port].tokens, length); // or the numbers, which share the pointer
    if (!fields[port].tokens) return seq_out_of_memory(error);
  }
  SeqExample example = {.fields = fields, .id = data->first_id + (uint32_t)data->count};
  for (int32_t port = 0; record.texts && port < model->port_count; port++) {
    SeqText text = record.texts[port];
    text.start = copy_in(data, text.start, text.length);
    if (!text.start || !seq_bytes_append(&data->texts, &text, sizeof text)) return seq_out_of_memory(error);
  }
  if (!seq_bytes_append(&data->examples, &example, sizeof example)) return seq_out_of_memory(error);
  data->count++;
  return true;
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

void seq_dataset_drop_longer(SeqDataset *data, int32_t length) {
  SeqExample *examples = data->examples.data;
  int32_t kept = 0;
  for (int32_t i = 0; i < data->count; i++) {
    bool fits = true;
    for (int32_t port = 0; port < data->model->port_count; port++)
      fits &= examples[i].fields[port].length <= length;
    if (fits) examples[kept++] = examples[i];
  }
  data->count = kept;
  data->examples.length = (size_t)kept * sizeof *examples;
}

uint32_t seq_dataset_fingerprint(const SeqDataset *data) {
  uLong hash = 0;
  for (int32_t i = 0; i < data->count; i++)
    for (int32_t port = 0; port < data->model->port_count; port++) {
      const SeqField *field = &seq_dataset_examples(data)[i].fields[port];
      hash = crc32_z(hash, (const Bytef *)&field->length, sizeof field->length);
      hash = crc32_z(hash, (const Bytef *)field->tokens,
                     (size_t)field->length * (size_t)data->model->ports[port].width * sizeof(int32_t));
    }
  return (uint32_t)hash;
}

static void renumber(SeqDataset *data, int32_t port, const int32_t *numbers) {
  for (int32_t i = 0; i < data->count; i++) {
    const SeqField *field = &seq_dataset_examples(data)[i].fields[port];
    int32_t *tokens = (int32_t *)field->tokens; // in the dataset's own chunks
    for (int32_t position = 0; position < field->length; position++)
      tokens[position] = numbers[tokens[position]];
  }
}

static bool rank_vocabularies(SeqDataset *data, SeqVocabularies *vocabularies, const char *source,
                              SeqError *error) {
  const SeqModel *model = data->model;
  for (int32_t owner = 0; owner < model->port_count; owner++) {
    if (model->ports[owner].vocabulary != owner) continue;
    if (model->ports[owner].kind == SEQ_PORT_PIECES) {
      if (!seq_subwords_learn(data, vocabularies, owner, source, error)) return false;
      continue;
    }
    int32_t *numbers = seq_vocabulary_rank(seq_vocabulary_of(vocabularies, owner), &model->ports[owner]);
    if (!numbers) return seq_out_of_memory(error);
    for (int32_t port = owner; port < model->port_count; port++)
      if (model->ports[port].vocabulary == owner) renumber(data, port, numbers);
    free(numbers);
  }
  return true;
}

static bool add_all(SeqDataset *data, SeqReader *reader, int32_t limit, SeqError *error) {
  while (data->count != limit) {
    SeqRecord record;
    SeqRead read = seq_reader_next(reader, true, &record, error);
    if (read == SEQ_READ_END) break;
    if (read == SEQ_READ_FAILED || (read == SEQ_READ_ONE && !seq_dataset_add(data, record, error)))
      return false;
  }
  return true;
}

// `values` and `fields` have an item for each port.
static bool join_all(SeqDataset *data, SeqReader *reader, SeqBytes *values, SeqField *fields,
                     SeqError *error) {
  const SeqModel *model = data->model;
  SeqRecord record;
  for (SeqRead read; (read = seq_reader_next(reader, true, &record, error)) != SEQ_READ_END;) {
    if (read == SEQ_READ_FAILED) return false;
    for (int32_t port = 0; read == SEQ_READ_ONE && port < model->port_count; port++) {
      SeqField part = record.fields[port];
      if (__builtin_add_overflow(fields[port].length, part.length, &fields[port].length))
        return seq_fail(error, SEQ_BAD_DATA, "the stream has more than %d positions", INT32_MAX);
      if (!seq_bytes_append(&values[port], part.tokens,
                            (size_t)part.length * (size_t)model->ports[port].width * sizeof(int32_t)))
        return seq_out_of_memory(error);
      fields[port].tokens = values[port].data;
    }
  }
  return fields->length == 0 || seq_dataset_add(data, (SeqRecord){.fields = fields}, error);
}

static bool add_stream(SeqDataset *data, SeqReader *reader, SeqError *error) {
  size_t port_count = (size_t)data->model->port_count;
  SeqBytes *values = calloc(port_count, sizeof *values);
  SeqField *fields = calloc(port_count, sizeof *fields);
  bool ok = values && fields ? join_all(data, reader, values, fields, error) : seq_out_of_memory(error);
  for (size_t port = 0; values && port < port_count; port++) seq_bytes_release(&values[port]);
  free(values);
  free(fields);
  return ok;
}

bool seq_dataset_load(SeqDataset *data, SeqSource source, SeqPurpose purpose, int32_t limit,
                      SeqVocabularies *vocabularies, SeqError *error) {
  SeqReader *reader = seq_reader_open(source, purpose, vocabularies, error);
  bool joins = seq_is_continuous(data->model) && limit == SEQ_ALL_EXAMPLES;
  bool ok = reader && (joins ? add_stream(data, reader, error) : add_all(data, reader, limit, error));
  seq_reader_close(reader);
  if (!ok) return false;
  const char *name = seq_file_name(source.path);
  if (data->count == 0) return seq_fail(error, SEQ_BAD_DATA, "%s holds no examples", name);
  return vocabularies->settled || (rank_vocabularies(data, vocabularies, name, error) &&
                                   seq_vocabularies_settle(vocabularies, name, error));
}
