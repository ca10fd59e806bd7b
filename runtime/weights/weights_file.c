// Keeps a model in a safetensors file: a tensor for each weight's path, and the rest as metadata.
#include "weights/weights_file.h"

#include "weights/lender.h"
#include "weights/metadata.h"
#include "weights/sentencepiece.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

SeqTensor seq_weight_tensor(const SeqWeights *weights, int32_t index) {
  const SeqWeight *weight = &weights->model->weights[index];
  return (SeqTensor){.name = weight->path,
                     .rank = weight->rank,
                     .shape = {seq_size(weights, weight->shape[0]), seq_size(weights, weight->shape[1])},
                     .values = weights->values + weights->offsets[index],
                     .stack = weight->stack};
}

// Loading

// Other programs write a `format` of their own, such as `pt`, and their tensors serve as well as any.
static bool check_format(const SeqTensorFile *file, SeqError *error) {
  const char *format = json_string_value(json_object_get(file->metadata, "format"));
  if (format && strncmp(format, SEQ_CHECKPOINT_FAMILY, strlen(SEQ_CHECKPOINT_FAMILY)) == 0)
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "%s is a checkpoint, for `train --resume`; the weights are in the file beside it",
                    file->path);
  if (!format || strcmp(format, SEQ_WEIGHTS_FORMAT) == 0 ||
      strncmp(format, SEQ_WEIGHTS_FAMILY, strlen(SEQ_WEIGHTS_FAMILY)) != 0)
    return true;
  return seq_fail(error, SEQ_BAD_WEIGHTS,
                  "%s has format %s, which is newer than this model's " SEQ_WEIGHTS_FORMAT
                  "; build it with a newer seqc",
                  file->path, format);
}

bool seq_weights_file_open(SeqTensorFile *file, const char *path, SeqError *error) {
  return seq_tensor_file_open(file, path, error) && check_format(file, error);
}

// Each entry must get its own index as its token. The reserved entries are in the vocabulary already, as
// are all of one that an earlier port shares, so for those this is a check.
static bool add_entries(const SeqTensorFile *file, const json_t *entries, SeqVocabularies *vocabularies,
                        int32_t index, SeqError *error) {
  const SeqPort *ports = vocabularies->model->ports;
  const SeqPort *port = &ports[index];
  SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, index);
  int32_t size_before = vocabulary->size;
  bool valid = json_is_array(entries);
  for (size_t i = 0; valid && i < json_array_size(entries); i++) {
    const char *spelling = json_string_value(json_array_get(entries, i));
    int32_t token = spelling ? seq_vocabulary_count(vocabulary, seq_text(spelling)) : 0;
    if (token < 0) return seq_out_of_memory(error);
    valid = spelling && (size_t)token == i;
  }
  valid = valid && (size_t)vocabulary->size == json_array_size(entries);

  if (port->vocabulary != index && !(valid && vocabulary->size == size_before))
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "`%s` and `%s` share a vocabulary, but %s gives them different ones",
                    ports[port->vocabulary].name, port->name, file->path);
  if (!valid)
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "the vocabulary of `%s` in %s is not an array of distinct strings%s", port->name,
                    file->path, seq_port_is_text(port) ? " that starts with <unk> and </s>" : "");
  return true;
}

static bool load_pieces(const SeqTensorFile *file, const SeqPort *port, SeqVocabulary *vocabulary,
                        SeqError *error) {
  const char *text = NULL;
  if (!seq_find_fact(file, "pieces", port, &text)) return seq_out_of_memory(error);
  if (!text)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "%s has no subword model for `%s`", file->path, port->name);
  if (!seq_pieces_from_base64) return true; // seqc has no SentencePiece, and passes the model on as it is
  SeqError cause = {.message = "its pieces are not those of the vocabulary"};
  vocabulary->pieces = seq_pieces_from_base64(text, &cause);
  return (vocabulary->pieces && seq_pieces_count(vocabulary->pieces) == vocabulary->size) ||
         seq_fail(error, SEQ_BAD_WEIGHTS, "the subword model of `%s` in %s is damaged: %s", port->name,
                  file->path, cause.message);
}

static bool load_vocabulary(const SeqTensorFile *file, SeqVocabularies *vocabularies, int32_t index,
                            SeqError *error) {
  const SeqPort *port = &vocabularies->model->ports[index];
  const char *text = NULL;
  const char *merged = NULL;
  if (!seq_find_fact(file, "merged", port, &merged) || !seq_find_fact(file, "vocabulary", port, &text))
    return seq_out_of_memory(error);
  if (!text) return seq_fail(error, SEQ_BAD_WEIGHTS, "%s has no vocabulary for `%s`", file->path, port->name);
  json_t *entries = json_loads(text, 0, NULL);
  bool ok = add_entries(file, entries, vocabularies, index, error);
  json_decref(entries);
  SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, index);
  if (merged) vocabulary->merged = (int32_t)strtol(merged, NULL, 10);
  return ok && (port->kind != SEQ_PORT_PIECES || port->vocabulary != index ||
                load_pieces(file, port, vocabulary, error));
}

static bool load_vocabularies(const SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error) {
  const SeqModel *model = vocabularies->model;
  for (int32_t port = 0; port < model->port_count; port++)
    if (seq_port_has_tokens(&model->ports[port]) && !load_vocabulary(file, vocabularies, port, error))
      return false;
  return seq_vocabularies_settle(vocabularies, file->path, error);
}

static bool holds_nan(const float *values, size_t count) {
  bool found = false;
  for (size_t i = 0; i < count; i++) found |= isnan(values[i]) != 0;
  return found;
}

// Strikes each tensor off the file's list, so that any left over are those that the model lacks.
static bool load_tensors(SeqTensorFile *file, SeqWeights *weights, SeqError *error) {
  for (int32_t i = 0; i < weights->model->weight_count; i++) {
    SeqTensor tensor = seq_weight_tensor(weights, i);
    if (!seq_tensor_file_read(file, &tensor, error)) return false;
    if (holds_nan(tensor.values, seq_weight_length(weights, i)))
      return seq_fail(error, SEQ_BAD_WEIGHTS, "tensor `%s` in %s holds a NaN", tensor.name, file->path);
    json_object_del(file->tensors, tensor.name);
  }
  return true;
}

bool seq_check_all_taken(const SeqTensorFile *file, const SeqModel *model, SeqError *error) {
  const char *extra = json_object_iter_key(json_object_iter(file->tensors));
  return !extra || seq_fail(error, SEQ_BAD_WEIGHTS, "%s has a tensor `%s`, which model %s does not",
                            file->path, extra, model->name);
}

bool seq_vocabularies_load(const SeqTensorFile *file, SeqVocabularies *vocabularies, bool needs_units,
                           SeqError *error) {
  return seq_ports_load(file, vocabularies, error) && load_vocabularies(file, vocabularies, error) &&
         seq_units_load(file, vocabularies, needs_units, error) &&
         seq_table_facts_load(file, &vocabularies->table, error);
}

SeqWeights *seq_weights_take(SeqTensorFile *file, SeqVocabularies *vocabularies, SeqError *error) {
  if (!seq_vocabularies_load(file, vocabularies, true, error)) return NULL;
  SeqWeights *weights = seq_weights_new(vocabularies->model, vocabularies->sizes);
  if (weights ? load_tensors(file, weights, error) : seq_out_of_memory(error)) return weights;
  seq_weights_free(weights);
  return NULL;
}

SeqWeights *seq_weights_load(const char *path, SeqVocabularies *vocabularies, SeqError *error) {
  SeqTensorFile file;
  SeqWeights *weights = NULL;
  bool ok = seq_weights_file_open(&file, path, error) &&
            (weights = seq_weights_take(&file, vocabularies, error)) &&
            seq_check_all_taken(&file, vocabularies->model, error);
  seq_tensor_file_close(&file);
  if (ok) return weights;
  seq_weights_free(weights);
  return NULL;
}

// Saving

// Metadata holds only strings, so a vocabulary is JSON within JSON.
static bool store_vocabulary(json_t *metadata, const SeqPort *port, const SeqVocabulary *vocabulary) {
  json_t *entries = json_array();
  bool ok = entries;
  for (int32_t token = 0; ok && token < vocabulary->size; token++) {
    SeqText spelling = seq_vocabulary_spelling(vocabulary, token);
    ok = json_array_append_new(entries, json_stringn(spelling.start, spelling.length)) == 0;
  }
  char *text = ok ? json_dumps(entries, JSON_COMPACT) : NULL;
  ok = text && seq_store_fact(metadata, "vocabulary", port, text);
  free(text);
  json_decref(entries);
  char merged[16];
  (void)snprintf(merged, sizeof merged, "%d", vocabulary->merged);
  return ok && (!vocabulary->merged || seq_store_fact(metadata, "merged", port, merged));
}

static bool store_pieces(json_t *metadata, const SeqPort *port, const SeqVocabulary *vocabulary) {
  char *text = seq_pieces_to_base64(vocabulary->pieces);
  bool ok = text && seq_store_fact(metadata, "pieces", port, text);
  free(text);
  return ok;
}

json_t *seq_weights_metadata(const char *format, const SeqVocabularies *vocabularies) {
  json_t *metadata = json_pack("{s:s}", "format", format);
  bool ok = metadata && seq_ports_store(metadata, vocabularies) && seq_units_store(metadata, vocabularies) &&
            seq_table_facts_store(metadata, &vocabularies->table) && seq_sides_store(metadata, vocabularies);
  for (int32_t index = 0; ok && index < vocabularies->model->port_count; index++) {
    const SeqPort *port = &vocabularies->model->ports[index];
    if (!seq_port_has_tokens(port)) continue;
    const SeqVocabulary *vocabulary = seq_vocabulary_of(vocabularies, index);
    ok = store_vocabulary(metadata, port, vocabulary) &&
         (!vocabulary->pieces || store_pieces(metadata, port, vocabulary));
  }
  if (ok) return metadata;
  json_decref(metadata);
  return NULL;
}

bool seq_weights_save(const char *path, const SeqWeights *weights, const SeqVocabularies *vocabularies,
                      SeqError *error) {
  return seq_weights_save_logged(path, weights, vocabularies, NULL, error);
}

bool seq_weights_save_logged(const char *path, const SeqWeights *weights, const SeqVocabularies *vocabularies,
                             const char *last_logged, SeqError *error) {
  const SeqModel *model = weights->model;
  json_t *metadata = seq_weights_metadata(SEQ_WEIGHTS_FORMAT, vocabularies);
  SeqTensor *tensors = calloc((size_t)model->weight_count + 1, sizeof *tensors);
  bool ok = metadata && tensors &&
            (!last_logged || json_object_set_new(metadata, SEQ_LAST_LOGGED, json_string(last_logged)) == 0);
  for (int32_t i = 0; ok && i < model->weight_count; i++) tensors[i] = seq_weight_tensor(weights, i);
  ok = ok ? seq_tensor_file_write(path, metadata, tensors, model->weight_count, error)
          : seq_out_of_memory(error);
  free(tensors);
  json_decref(metadata);
  return ok;
}

// Digests

SeqDigest seq_weights_digest(const SeqWeights *weights) {
  uint32_t sum = 0;
  for (int32_t i = 0; i < weights->model->weight_count; i++) {
    const char *path = weights->model->weights[i].path;
    sum += (uint32_t)crc32_z(crc32_z(0, (const Bytef *)path, strlen(path)),
                             (const Bytef *)(weights->values + weights->offsets[i]),
                             seq_weight_length(weights, i) * sizeof(float));
  }
  SeqDigest digest;
  (void)snprintf(digest.text, sizeof digest.text, "%08" PRIx32, sum);
  return digest;
}

SeqDigest seq_digest_from(const char *text) {
  SeqDigest digest;
  (void)snprintf(digest.text, sizeof digest.text, "%.8s", text ? text : "");
  return digest;
}
