// Reads the tensors of a state_dict, from one file or from shards, in any of the floating types that models
// are saved in.
#include "driver/tools.h"
#include "elaborate/elaborate.h"
#include "import/importer.h"

#include <math.h>
#include <sys/stat.h>

typedef struct {
  const SeqTensorFile *file;
  Tensor tensor; // without values until it is taken
} StateDictEntry;

static bool add_file(Importer *importer, const char *path) {
  Arena *arena = importer->arena;
  SeqTensorFile *file = NEW(arena, SeqTensorFile, 0);
  PUSH(arena, importer->files, file);
  SeqError error = {0};
  if (!seq_tensor_file_open(file, path, &error)) {
    explain_other_kind(importer, path, &error);
    return false;
  }
  for (void *at = json_object_iter(file->tensors); at; at = json_object_iter_next(file->tensors, at)) {
    const char *name = json_object_iter_key(at);
    const StateDictEntry *other = map_find_name(&importer->entries, name);
    if (other) {
      error_at(importer->diagnostics, NOWHERE, "tensor `%s` is in both %s and %s", name, other->file->path,
               path);
      return false;
    }
    map_put_name(arena, &importer->entries, name, NEW(arena, StateDictEntry, file, {.name = name}));
    PUSH(arena, importer->tensor_names, name);
  }
  return true;
}

static bool add_shard(Importer *importer, const char *path) {
  if (!are_one_file(path, importer->options->output)) return add_file(importer, path);
  add_help(error_at(importer->diagnostics, NOWHERE, "cannot write %s: it is also an input", path),
           "name another with -o");
  return false;
}

// `weight_map` has the file of each tensor.
static bool add_shards(Importer *importer, const char *index, json_t *weight_map) {
  Arena *arena = importer->arena;
  Map opened = {0};
  for (void *at = json_object_iter(weight_map); at; at = json_object_iter_next(weight_map, at)) {
    const char *name = json_object_iter_key(at), *shard = json_string_value(json_object_iter_value(at));
    if (!shard) {
      error_at(importer->diagnostics, NOWHERE, "%s names no file for tensor `%s`", index, name);
      return false;
    }
    const char *path = arena_format(arena, "%s", path_beside(arena, index, shard));
    if (!map_find_name(&opened, path) && !add_shard(importer, path)) return false;
    map_put_name(arena, &opened, path, path);
    if (has_tensor(importer, name)) continue;
    error_at(importer->diagnostics, NOWHERE, "%s has no tensor `%s`, though %s says so", path, name, index);
    return false;
  }
  return true;
}

// safetensors' save_model keeps a tied tensor once, and its metadata leads from each other name to that one.
static void add_tied_names(Importer *importer, json_t *metadata) {
  for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at)) {
    const char *name = json_object_iter_key(at), *kept = json_string_value(json_object_iter_value(at));
    if (kept && has_tensor(importer, kept) && !has_tensor(importer, name))
      map_put_name(importer->arena, &importer->entries, arena_format(importer->arena, "%s", name),
                   map_find_name(&importer->entries, kept));
  }
}

bool open_state_dict(Importer *importer) {
  const char *path = importer->options->torch;
  struct stat status;
  json_t *index = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? json_load_file(path, 0, NULL) : NULL,
         *weight_map = json_object_get(index, "weight_map");
  bool ok = json_is_object(weight_map) ? add_shards(importer, path, weight_map) : add_file(importer, path);
  add_tied_names(importer, json_object_get(index, "metadata"));
  EACH(file, importer->files) add_tied_names(importer, file->metadata);
  json_decref(index);
  return ok;
}

void close_state_dict(const Importer *importer) {
  EACH(file, importer->files) seq_tensor_file_close(file);
}

bool has_tensor(const Importer *importer, const char *name) {
  return map_find_name(&importer->entries, name);
}

bool is_taken(const Importer *importer, const char *name) {
  return ((const StateDictEntry *)map_find_name(&importer->entries, name))->tensor.values;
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
static const char *read_tensor(Importer *importer, const SeqTensorFile *file, Tensor *tensor) {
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
  StateDictEntry *entry = map_find_name(&importer->entries, name);
  const char *flaw = !entry                 ? "is missing"
                     : entry->tensor.values ? NULL
                                            : read_tensor(importer, entry->file, &entry->tensor);
  if (!flaw) return &entry->tensor;
  if (entry) entry->tensor.values = NULL;
  error_at(importer->diagnostics, NOWHERE, "tensor `%s` in %s %s", name,
           entry ? entry->file->path : importer->options->torch, flaw);
  return NULL;
}
