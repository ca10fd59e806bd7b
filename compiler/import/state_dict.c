// Reads the tensors of a state_dict, in any of the floating types that models are saved in.
#include "import/importer.h"

#include <math.h>

bool open_state_dict(Importer *importer) {
  SeqError error = {0};
  const char *path = importer->options->torch;
  if (seq_tensor_file_open(&importer->file, path, &error)) return true;
  Diagnostic *diagnostic = error_at(importer->diagnostics, NOWHERE, "%s", error.message);
  if (error.status == SEQ_BAD_WEIGHTS)
    add_help(diagnostic, "what torch.save writes is a pickle; save with "
                         "safetensors.torch.save_file(model.state_dict(), \"state.safetensors\")");
  return false;
}

bool has_tensor(const Importer *importer, const char *name) {
  return json_object_get(importer->file.tensors, name);
}

static float read_f32(const void *at) { return *(const float *)at; }
static float read_f64(const void *at) { return (float)*(const double *)at; }
static float read_f16(const void *at) { return (float)*(const _Float16 *)at; }
static float read_bf16(const void *at) {
  return read_f32(&(union {
                     uint32_t bits;
                     float number;
                   }){(uint32_t)*(const uint16_t *)at << 16}
                       .number);
}

static const struct {
  const char *name;
  int64_t bytes;
  float (*read)(const void *at);
} types[] = {{"F32", 4, read_f32}, {"F64", 8, read_f64}, {"F16", 2, read_f16}, {"BF16", 2, read_bf16}};

// Why it cannot be read, or NULL.
static const char *read_tensor(Importer *importer, Tensor *tensor) {
  const SeqTensorFile *file = &importer->file;
  const char *type_name = NULL;
  json_t *shape = NULL;
  json_int_t begin = 0, end = 0;
  if (json_unpack(json_object_get(file->tensors, tensor->name), "{s:s, s:o, s:[II!]}", "dtype", &type_name,
                  "shape", &shape, "data_offsets", &begin, &end) != 0)
    return "lacks a dtype, a shape or offsets";
  int type = 0;
  while (type < COUNT_OF(types) && strcmp(types[type].name, type_name) != 0) type++;
  if (type == COUNT_OF(types))
    return arena_format(importer->arena, "is %s, and only F16, BF16, F32 and F64 are read", type_name);
  tensor->rank = (int)json_array_size(shape);
  if (tensor->rank > 2) return "has more than two dimensions";
  tensor->rows = tensor->rank > 0 ? json_integer_value(json_array_get(shape, 0)) : 1;
  tensor->columns = tensor->rank > 1 ? json_integer_value(json_array_get(shape, 1)) : 1;
  int64_t count = 0, bytes = 0;
  if (tensor->rows < 0 || tensor->columns < 0 ||
      __builtin_mul_overflow(tensor->rows, tensor->columns, &count) ||
      __builtin_mul_overflow(count, types[type].bytes, &bytes) || begin < 0 || end < begin ||
      end - begin != bytes)
    return "has offsets that do not fit its shape";
  if (end > file->data_bytes) return "is truncated";

  char *stored = arena_alloc(importer->arena, (size_t)bytes);
  if (fseeko(file->stream, file->data_start + begin, SEEK_SET) != 0 ||
      fread(stored, 1, (size_t)bytes, file->stream) != (size_t)bytes)
    return "cannot be read";
  tensor->values = NEW_ARRAY(importer->arena, float, count);
  for (int64_t i = 0; i < count; i++)
    if (isnan(tensor->values[i] = types[type].read(stored + (i * types[type].bytes)))) return "holds a NaN";
  return NULL;
}

const Tensor *take_tensor(Importer *importer, const char *name) {
  Tensor *tensor = map_find_name(&importer->taken, name);
  if (tensor) return tensor;
  tensor = NEW(importer->arena, Tensor, .name = name);
  const char *flaw = has_tensor(importer, name) ? read_tensor(importer, tensor) : "is missing";
  if (flaw) {
    error_at(importer->diagnostics, NOWHERE, "tensor `%s` in %s %s", name, importer->file.path, flaw);
    return NULL;
  }
  map_put_name(importer->arena, &importer->taken, name, tensor);
  return tensor;
}
