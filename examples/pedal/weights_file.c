// A file has the length of its header in 8 bytes, the header in JSON, and then the tensors' floats. Numbers
// are little-endian, as on every processor that Seq builds for.
#include "weights_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HEADER_BYTES = 1 << 24 };

// The header

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static bool read_bytes(FILE *stream, void *bytes, size_t count, Problem *problem) {
  return fread(bytes, 1, count, stream) == count ||
         FAIL(problem, "%s", ferror(stream) ? strerror(errno) : "the file is cut short");
}

static bool read_header(WeightsFile *file, Problem *problem) {
  uint64_t length = 0;
  if (!read_bytes(file->stream, &length, sizeof length, problem)) return false;
  if (length == 0 || length > MOST_HEADER_BYTES)
    return FAIL(problem, "it is not a .safetensors file; `seqc import` makes one of a .nam or GuitarML file");
  file->data_start = (long)(sizeof length + length);

  char *text = malloc(length);
  if (!text) return FAIL(problem, "out of memory");
  json_error_t error;
  bool ok = read_bytes(file->stream, text, length, problem) &&
            ((file->tensors = json_loadb(text, length, 0, &error)) ||
             FAIL(problem, "its header is damaged: %s", error.text));
  free(text);
  return ok;
}

// A port with `standardize` has its units in the metadata, each as the text of a JSON array.
static bool add_units(WeightsFile *file, Problem *problem) {
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(file->metadata, key, value) {
    if (!starts_with(key, "mean.") && !starts_with(key, "deviation.")) continue;
    json_t *numbers = json_loads(json_string_value(value), 0, NULL);
    json_int_t count = (json_int_t)json_array_size(numbers);
    if (json_object_set_new(file->tensors, key,
                            json_pack("{s:[I], s:o}", "shape", count, "numbers", numbers)))
      return FAIL(problem, "`%s` is damaged", key);
  }
  return true;
}

bool weights_file_open(WeightsFile *file, const char *path, Problem *problem) {
  *file = (WeightsFile){.stream = fopen(path, "rb")};
  if (!file->stream) return FAIL(problem, "%s", strerror(errno));
  if (!read_header(file, problem)) return false;
  file->metadata = json_incref(json_object_get(file->tensors, "__metadata__"));
  json_object_del(file->tensors, "__metadata__");
  const char *format = json_string_value(json_object_get(file->metadata, "format"));
  if (format && starts_with(format, "seq") && strcmp(format, "seq/1") != 0)
    return FAIL(problem, "its format is %s, where weights have seq/1", format);
  return add_units(file, problem);
}

void weights_file_close(WeightsFile *file) {
  if (file->stream) fclose(file->stream);
  json_decref(file->tensors);
  json_decref(file->metadata);
}

int weights_file_sample_rate(const WeightsFile *file) {
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(file->metadata, key, value)
    if (starts_with(key, "sample_rate.") && json_is_string(value))
      return (int)strtol(json_string_value(value), NULL, 10);
  return 0;
}

// Fitting

static bool has_shape(const json_t *entry, Tensor tensor) {
  const json_t *shape = json_object_get(entry, "shape");
  bool is_same = json_is_array(shape) && json_array_size(shape) == tensor.rank;
  for (size_t i = 0; is_same && i < tensor.rank; i++)
    is_same = (size_t)json_integer_value(json_array_get(shape, i)) == tensor.shape[i];
  return is_same;
}

static bool has_tensor(const Model *model, const char *path) {
  for (size_t i = 0; i < model->tensor_count; i++)
    if (!strcmp(model->tensor(i).path, path)) return true;
  return false;
}

// Other dilations or activations leave the shapes as they are, so `seqc import` records the equations too.
static bool has_equations(const WeightsFile *file, const char *equations) {
  const char *found = json_string_value(json_object_get(file->metadata, "equations"));
  if (!found) return true;
  for (; *found; found++)
    if (!isspace((unsigned char)*found) && *found != *equations++) return false;
  return !*equations;
}

bool weights_file_fits(const WeightsFile *file, const Model *model, Problem *problem) {
  for (size_t i = 0; i < model->tensor_count; i++) {
    Tensor tensor = model->tensor(i);
    const json_t *entry = json_object_get(file->tensors, tensor.path);
    if (!entry) return FAIL(problem, "it lacks `%s`", tensor.path);
    if (!has_shape(entry, tensor)) return FAIL(problem, "its `%s` has another shape", tensor.path);
  }
  const char *path = NULL;
  json_t *entry = NULL;
  json_object_foreach(file->tensors, path, entry)
    if (!has_tensor(model, path)) return FAIL(problem, "it also has `%s`", path);
  return has_equations(file, model->equations) || FAIL(problem, "it has other equations");
}

size_t weights_file_likeness(const WeightsFile *file, const Model *model) {
  size_t likeness = 0;
  for (size_t i = 0; i < model->tensor_count; i++) {
    const json_t *entry = json_object_get(file->tensors, model->tensor(i).path);
    if (entry) likeness += has_shape(entry, model->tensor(i)) ? 2 : 1;
  }
  return likeness;
}

// The numbers

static bool read_tensor(const WeightsFile *file, Tensor tensor, float *numbers, Problem *problem) {
  json_t *entry = json_object_get(file->tensors, tensor.path), *units = json_object_get(entry, "numbers");
  if (units) {
    for (size_t i = 0; i < tensor.count; i++) numbers[i] = (float)json_number_value(json_array_get(units, i));
    return true;
  }
  const char *type = NULL;
  int start = 0, end = 0;
  size_t bytes = tensor.count * sizeof *numbers;
  if (json_unpack(entry, "{s:s, s:[ii]}", "dtype", &type, "data_offsets", &start, &end))
    return FAIL(problem, "`%s` is damaged", tensor.path);
  if (strcmp(type, "F32") != 0) return FAIL(problem, "`%s` is in %s, and not F32", tensor.path, type);
  if (start < 0 || (size_t)start + bytes != (size_t)end ||
      fseek(file->stream, file->data_start + start, SEEK_SET))
    return FAIL(problem, "`%s` is damaged", tensor.path);
  return read_bytes(file->stream, numbers, bytes, problem);
}

bool weights_file_read(const WeightsFile *file, const Model *model, float *numbers, Problem *problem) {
  for (size_t i = 0; i < model->tensor_count; i++) {
    Tensor tensor = model->tensor(i);
    if (!read_tensor(file, tensor, numbers + tensor.offset, problem)) return false;
  }
  return true;
}
