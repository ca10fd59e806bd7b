// Reads the tensors of a state_dict, from one file or from shards, in any of the floating types that models
// are saved in.
#include "driver/tools.h"
#include "elaborate/elaborate.h"
#include "import/importer.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

// Other kinds of file
//
// Says what a file is that was given in place of safetensors, by its first bytes, and how to go on.

#define SAVE                                                                                                 \
  "safetensors.torch.save_file({name: t.contiguous().clone() for name, t in model.state_dict().items()}, "   \
  "\"state.safetensors\")"
#define FROM_PYTORCH "load it into the PyTorch model, and save that with " SAVE
#define ONLY_PYTORCH "only PyTorch's weights are imported; save them with " SAVE
#define DOWNLOAD "download the weights themselves"

enum { START_BYTES = 512 };

// The first that fits holds. An archive's first entry has its name near the start.
static const struct {
  const char *start, *part, *kind, *help;
} kinds[] = {
    {"PK\3\4", ".pkl", "a pickle, as torch.save writes", FROM_PYTORCH},
    {"PK\3\4", ".npy", "NumPy's .npz",
     "save its arrays under PyTorch's names with safetensors.numpy.save_file"},
    {"PK\3\4", "", "a zip archive", "unpack it, if it holds a .safetensors file; otherwise " ONLY_PYTORCH},
    {"\x80\2", "", "a pickle", FROM_PYTORCH},
    {"\x80\3", "", "a pickle", FROM_PYTORCH},
    {"\x80\4", "", "a pickle", FROM_PYTORCH},
    {"\x80\5", "", "a pickle", FROM_PYTORCH},
    {"\x93NUMPY", "", "NumPy's .npy",
     "save the arrays under PyTorch's names with safetensors.numpy.save_file"},
    {"\x89HDF", "", "HDF5, as Keras writes", ONLY_PYTORCH},
    {"GGUF", "", "GGUF", ONLY_PYTORCH},
    {"\x1F\x8B", "", "compressed with gzip", "unpack it first"},
    {"version https://git-lfs", "", "a pointer of Git LFS", DOWNLOAD ", with `git lfs pull`"},
    {"<", "html", "a web page", DOWNLOAD},
    {"{", "\"weight_map\"", "an index of shards that is not whole JSON", "save or download it again"},
    {"{", "", "JSON with no `weight_map`", "give the .safetensors file, or for shards their .index.json"},
};

// For a file that did not open as safetensors.
static void explain_other_kind(Importer *importer, const char *path, const SeqError *error) {
  char start[START_BYTES] = {0};
  FILE *file = error->status == SEQ_BAD_WEIGHTS ? fopen(path, "rbe") : NULL;
  size_t length = file ? fread(start, 1, sizeof start, file) : 0;
  if (file) fclose(file);
  // The length of a header may begin with any bytes, but its upper four are zeros.
  bool is_damaged = !memcmp(start + 4, "\0\0\0\0{", 5);
  for (int i = 0; i < COUNT_OF(kinds) && !is_damaged; i++) {
    if (strncmp(start, kinds[i].start, strlen(kinds[i].start)) != 0 ||
        !memmem(start, length, kinds[i].part, strlen(kinds[i].part)))
      continue;
    add_help(
        error_at(importer->diagnostics, NOWHERE, "%s is not a safetensors file, but %s", path, kinds[i].kind),
        "%s", kinds[i].help);
    return;
  }
  Diagnostic *diagnostic = error_at(importer->diagnostics, NOWHERE, "%s", error->message);
  struct stat status;
  if (file)
    add_help(diagnostic, is_damaged ? "save or download it again" : "save the weights with " SAVE);
  else if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
    add_help(diagnostic, "give the .safetensors file in it, or for shards their .index.json");
}

// The state_dict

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
  if (tensor->rank > 3) return "has more than three dimensions";
  size_t first = tensor->rank == 3;
  tensor->layers = first ? json_integer_value(json_array_get(shape, 0)) : 1;
  tensor->rows = tensor->rank > 0 ? json_integer_value(json_array_get(shape, first)) : 1;
  tensor->columns = tensor->rank > 1 ? json_integer_value(json_array_get(shape, first + 1)) : 1;
  int64_t count = 0, bytes = 0;
  if (tensor->layers < 0 || tensor->rows < 0 || tensor->columns < 0 ||
      __builtin_mul_overflow(tensor->rows, tensor->columns, &count) ||
      __builtin_mul_overflow(count, tensor->layers, &count) ||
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

bool has_member_tensor(const Importer *importer, const char *module, const char *member) {
  return has_tensor(importer, join_path(importer, module, member));
}

const Tensor *take_vector(Importer *importer, const char *module, const char *member, int64_t length,
                          float otherwise) {
  const char *name = join_path(importer, module, member);
  if (!has_tensor(importer, name)) {
    Tensor *filled = new_vector(importer->arena, name, length);
    for (int64_t i = 0; i < length; i++) filled->values[i] = otherwise;
    return filled;
  }
  const Tensor *tensor = take_tensor(importer, name);
  if (!tensor || (tensor->rank == 1 && tensor->rows == length)) return tensor;
  error_at(importer->diagnostics, NOWHERE, "tensor `%s` has shape %s, but its layer has %" PRId64 " outputs",
           name, tensor_shape_text(importer->arena, tensor), length);
  return NULL;
}

// Tensors

Tensor *new_vector(Arena *arena, const char *name, int64_t length) {
  return NEW(arena, Tensor, name, 1, length, 1, NEW_ARRAY(arena, float, length), 1);
}

Tensor *clone_tensor(Arena *arena, const Tensor *tensor) {
  Tensor *clone = arena_copy(arena, tensor, sizeof *tensor);
  clone->values = arena_copy(arena, tensor->values, (size_t)count_entries(tensor) * sizeof(float));
  return clone;
}

const char *tensor_shape_text(Arena *arena, const Tensor *tensor) {
  Strings texts = {0};
  if (tensor->rank > 2) PUSH(arena, texts, arena_format(arena, "%" PRId64, tensor->layers));
  if (tensor->rank > 0) PUSH(arena, texts, arena_format(arena, "%" PRId64, tensor->rows));
  if (tensor->rank > 1) PUSH(arena, texts, arena_format(arena, "%" PRId64, tensor->columns));
  return arena_format(arena, "[%s]", arena_join(arena, texts, ", "));
}
