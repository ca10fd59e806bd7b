// Reads and writes safetensors files. Nothing in a header is used before it is checked against the file.
#include "weights/safetensors.h"

#include "common/replacement.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they lie in memory");

#define METADATA_KEY "__metadata__"

static size_t byte_count(const SeqTensor *tensor) {
  return (size_t)tensor->shape[0] * (size_t)tensor->shape[1] * sizeof *tensor->values;
}

json_t *seq_tensor_shape(const SeqTensor *tensor) {
  json_t *shape = tensor->stack ? json_pack("[i]", tensor->stack) : json_array();
  for (int32_t i = 0; i < tensor->rank; i++)
    json_array_append_new(shape,
                          json_integer(tensor->shape[i] / (i == 0 && tensor->stack ? tensor->stack : 1)));
  return shape;
}

// Reading

static bool cannot_read(const SeqTensorFile *file, int reason, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", file->path, strerror(reason));
}

static bool truncated(const SeqTensorFile *file, SeqError *error) {
  return seq_fail(error, SEQ_BAD_WEIGHTS, "%s is truncated: it ends before its header does", file->path);
}

static bool malformed(const SeqTensorFile *file, const char *reason, SeqError *error) {
  return seq_fail(error, SEQ_BAD_WEIGHTS, "%s is not a safetensors file: %s", file->path, reason);
}

static bool parse_header(SeqTensorFile *file, size_t length, SeqError *error) {
  char *text = malloc(length + 1);
  if (!text) return seq_out_of_memory(error);
  json_error_t flaw;
  bool complete = fread(text, 1, length, file->stream) == length;
  if (complete) file->tensors = json_loadb(text, length, JSON_REJECT_DUPLICATES, &flaw);
  free(text);
  if (!complete) return truncated(file, error);
  if (!file->tensors) return malformed(file, flaw.text, error);
  if (!json_is_object(file->tensors)) return malformed(file, "its header is not an object", error);

  file->metadata = json_incref(json_object_get(file->tensors, METADATA_KEY));
  json_object_del(file->tensors, METADATA_KEY);
  return true;
}

// The format gives each byte to one tensor. An entry whose offsets make no sense is reported when it is read.
static bool check_length(const SeqTensorFile *file, SeqError *error) {
  int64_t claimed = 0;
  for (void *at = json_object_iter(file->tensors); at; at = json_object_iter_next(file->tensors, at)) {
    json_int_t begin = 0;
    json_int_t end = 0;
    if (json_unpack(json_object_iter_value(at), "{s:[II!]}", "data_offsets", &begin, &end) != 0 ||
        begin < 0 || end < begin)
      claimed = -1;
    else if (end > file->data_bytes)
      return seq_fail(error, SEQ_BAD_WEIGHTS, "%s is truncated: it ends before tensor `%s` does", file->path,
                      json_object_iter_key(at));
    else if (claimed >= 0 && __builtin_add_overflow(claimed, end - begin, &claimed))
      return malformed(file, "its tensors overlap", error);
  }
  if (claimed > file->data_bytes) return malformed(file, "its tensors overlap", error);
  return claimed < 0 || claimed == file->data_bytes ||
         seq_fail(error, SEQ_BAD_WEIGHTS, "%s is damaged: it has %" PRId64 " bytes that belong to no tensor",
                  file->path, file->data_bytes - claimed);
}

bool seq_looks_like_tensor_file(const char *path) {
  struct stat status;
  FILE *stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
  if (!stream) return false;
  uint64_t length = 0;
  bool looks = fread(&length, sizeof length, 1, stream) == 1 && length <= UINT32_MAX && fgetc(stream) == '{';
  (void)fclose(stream);
  return looks;
}

bool seq_tensor_file_open(SeqTensorFile *file, const char *path, SeqError *error) {
  *file = (SeqTensorFile){.path = path, .stream = fopen(path, "rbe")};
  struct stat status;
  if (!file->stream || fstat(fileno(file->stream), &status) != 0) return cannot_read(file, errno, error);
  if (!S_ISREG(status.st_mode))
    return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: it is not an ordinary file", path);

  uint64_t length = 0;
  if (fread(&length, sizeof length, 1, file->stream) != 1) return truncated(file, error);
  if (length > SEQ_MAX_HEADER_BYTES && length < (uint64_t)status.st_size)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "%s has a header of %" PRIu64 " bytes, and the limit is %d", path,
                    length, SEQ_MAX_HEADER_BYTES);
  if (length > SEQ_MAX_HEADER_BYTES)
    return malformed(file,
                     (char)length == '{' ? "it is JSON; if it is a capture, `seqc import` makes weights of it"
                                         : "it does not start with a header's length",
                     error);
  file->data_start = (int64_t)(sizeof length + length);
  file->data_bytes = status.st_size - file->data_start;
  return file->data_bytes < 0 ? truncated(file, error)
                              : parse_header(file, length, error) && check_length(file, error);
}

void seq_tensor_file_close(SeqTensorFile *file) {
  if (file->stream) (void)fclose(file->stream);
  json_decref(file->tensors);
  json_decref(file->metadata);
  *file = (SeqTensorFile){0};
}

static bool check_shape(const SeqTensorFile *file, const SeqTensor *tensor, const json_t *found,
                        SeqError *error) {
  json_t *wanted = seq_tensor_shape(tensor);
  if (!wanted) return seq_out_of_memory(error);
  bool same = json_equal(found, wanted);
  if (!same) {
    char found_text[128] = "";
    char wanted_text[128] = "";
    json_dumpb(found, found_text, sizeof found_text - 1, JSON_ENCODE_ANY);
    json_dumpb(wanted, wanted_text, sizeof wanted_text - 1, 0);
    seq_error_set(error, SEQ_BAD_WEIGHTS, "tensor `%s` has shape %s in %s, but %s in the model", tensor->name,
                  found_text, file->path, wanted_text);
  }
  json_decref(wanted);
  return same;
}

bool seq_tensor_file_read(const SeqTensorFile *file, const SeqTensor *tensor, SeqError *error) {
  const char *path = file->path;
  const char *name = tensor->name;
  json_t *description = json_object_get(file->tensors, name);
  if (!description) return seq_fail(error, SEQ_BAD_WEIGHTS, "%s has no tensor `%s`", path, name);

  const char *type = NULL;
  json_t *shape = NULL;
  json_int_t begin = 0;
  json_int_t end = 0;
  if (json_unpack(description, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets", &begin,
                  &end) != 0)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "tensor `%s` in %s lacks a dtype, a shape or offsets", name,
                    path);
  if (strcmp(type, "F32") != 0)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "tensor `%s` in %s is %s, and only F32 is read", name, path,
                    type);
  if (!check_shape(file, tensor, shape, error)) return false;

  size_t length = byte_count(tensor);
  if (begin < 0 || end < begin || (size_t)(end - begin) != length)
    return seq_fail(error, SEQ_BAD_WEIGHTS, "tensor `%s` in %s has offsets that do not fit its shape", name,
                    path);
  if (fseeko(file->stream, file->data_start + begin, SEEK_SET) != 0 ||
      fread(tensor->values, 1, length, file->stream) != length)
    return cannot_read(file, feof(file->stream) ? EIO : errno, error);
  return true;
}

// Writing

static char *header_text(json_t *metadata, const SeqTensor *tensors, int32_t count) {
  json_t *header = json_pack("{s:O}", METADATA_KEY, metadata);
  bool ok = header;
  json_int_t begin = 0;
  for (int32_t i = 0; ok && i < count; i++) {
    json_int_t end = begin + (json_int_t)byte_count(&tensors[i]);
    json_t *description = json_pack("{s:s, s:o, s:[II]}", "dtype", "F32", "shape",
                                    seq_tensor_shape(&tensors[i]), "data_offsets", begin, end);
    ok = json_object_set_new(header, tensors[i].name, description) == 0;
    begin = end;
  }
  char *text = ok ? json_dumps(header, JSON_COMPACT) : NULL;
  json_decref(header);
  return text;
}

static bool write_file(const char *path, const char *header, const SeqTensor *tensors, int32_t count,
                       SeqError *error) {
  // Spaces pad the header so that a reader that maps the file finds the numbers aligned.
  uint64_t length = (strlen(header) + 7) / 8 * 8;
  if (length > SEQ_MAX_HEADER_BYTES)
    return seq_fail(error, SEQ_BAD_WEIGHTS,
                    "cannot write %s: the vocabularies need a header of %" PRIu64
                    " bytes, and the limit is %d",
                    path, length, SEQ_MAX_HEADER_BYTES);
  SeqReplacement file;
  if (!seq_replacement_begin(&file, path, error)) return false;
  (void)fwrite(&length, sizeof length, 1, file.stream);
  (void)fprintf(file.stream, "%-*s", (int)length, header);
  for (int32_t i = 0; i < count && !ferror(file.stream); i++)
    (void)fwrite(tensors[i].values, 1, byte_count(&tensors[i]), file.stream);
  return seq_replacement_commit(&file, error);
}

bool seq_tensor_file_write(const char *path, json_t *metadata, const SeqTensor *tensors, int32_t count,
                           SeqError *error) {
  char *header = header_text(metadata, tensors, count);
  bool ok = header ? write_file(path, header, tensors, count, error) : seq_out_of_memory(error);
  free(header);
  return ok;
}
