// What the parts of an import share. Each function that is false or NULL has reported why.
#pragma once

#include "driver/stored.h"
#include "import/import.h"

typedef struct {
  const char *name;
  int rank;
  int64_t rows, columns; // sizes past the rank are 1
  float *values;
  int64_t layers; // the first of three dimensions, before the rows
} Tensor;

static inline int64_t count_entries(const Tensor *tensor) {
  return tensor->layers * tensor->rows * tensor->columns;
}
// Of its first dimension.
static inline int64_t count_outputs_of(const Tensor *tensor) {
  return tensor->rank == 3 ? tensor->layers : tensor->rows;
}
// Of zeros.
Tensor *new_vector(Arena *arena, const char *name, int64_t length);
Tensor *clone_tensor(Arena *arena, const Tensor *tensor);
const char *tensor_shape_text(Arena *arena, const Tensor *tensor);

// Where PyTorch has each of a vocabulary's tokens. Seq's order differs, as text starts with `<unk>` and
// `</s>`.
typedef struct {
  Ints places; // -1 for a token that PyTorch lacks. Empty if only --from has given the vocabulary
  int count;   // in PyTorch
  int start;   // the place of what a decoder is fed in place of `</s>`, or -1
} TokenOrder;

typedef struct {
  Arena *arena;
  const Program *program;
  const Graph *model;
  const Graph *evaluation; // the model without dropout and with equal nodes shared, once it is needed
  const Signature *signature;
  const ImportOptions *options;
  Diagnostics *diagnostics;
  Stored stored;
  LIST(SeqTensorFile *) files; // the state_dict's one file, or its shards
  Strings tensor_names;        // in those
  Map entries;                 // for state_dict.c, by those names and by the others that tied tensors have
  TokenOrder *orders;          // by port, at the first of those that share a vocabulary
  json_t *from_metadata;       // of the file that --from names
  Strings mapped;              // the modules that --map names
  bool *uses_eps;              // by --eps: whether it has served a module
  const char **sources;        // by weight: the tensor that has filled it, or NULL
} Importer;

bool open_state_dict(Importer *importer);
void close_state_dict(const Importer *importer);
bool has_tensor(const Importer *importer, const char *name);
const Tensor *take_tensor(Importer *importer, const char *name);
// A module's vector of this length, or one that is `otherwise` throughout if it has none.
const Tensor *take_vector(Importer *importer, const char *module, const char *member, int64_t length,
                          float otherwise);
bool has_member_tensor(const Importer *importer, const char *module, const char *member);
bool is_taken(const Importer *importer, const char *name);

// Settles the vocabularies, unless --from has, and their orders.
bool read_vocabularies(Importer *importer);

// Carries out `--map PATH=MODULE`.
bool map_module(Importer *importer, const char *path, const char *module);

// The kinds of module. To be linear is to have a `weight`, as an Embedding and a LayerNorm have too.
bool is_recurrent(const Importer *importer, const char *module);
bool map_recurrent(Importer *importer, const char *path, const char *module);
bool is_attention(const Importer *importer, const char *module);
bool map_attention(Importer *importer, const char *path, const char *module);
bool is_batch_norm(const Importer *importer, const char *module);
bool map_batch_norm(Importer *importer, const char *path, const char *module);
bool is_linear(const Importer *importer, const char *module);
// `norm` is a BatchNorm1d to fold into it, or NULL.
bool map_linear(Importer *importer, const char *path, const char *module, const char *norm);

// What a BatchNorm1d does to each channel in inference.
typedef struct {
  const Tensor *scale, *shift;
} Affine;
bool read_batch_norm(Importer *importer, const char *module, Affine *affine);
// Fails if an --eps has served none.
bool check_eps_used(const Importer *importer);

// From a Conv1d's kernel, [out][in / groups][taps].
bool fill_from_kernel(Importer *importer, int weight, const Tensor *kernel);

// Fails if a tensor or a weight is left over that the options do not allow.
bool check_leftovers(const Importer *importer);
void report_leftovers(const Importer *importer);
// Starts the weights that nothing has filled as `train` would.
bool initialise_rest(Importer *importer);

// Whether a dimension of a weight goes by tokens that the model is fed, or by those that it scores. Both, if
// tied.
typedef enum { IS_UNUSED, IS_FED, IS_SCORED, IS_TIED } Role;
// Whether the cell at `path` multiplies a weight by its state and then its input, and not the other way
// round.
bool takes_state_first(const Importer *importer, int weight, const char *path);

// Rows of a tensor, which go into some of a weight's columns.
typedef struct {
  const Tensor *tensor; // NULL for zeros
  int gate, gate_count; // which of its equal bands of rows
  Size columns;
} TensorPiece;

// Either may be empty.
const char *join_path(const Importer *importer, const char *owner, const char *member);
// What follows the owner's name and a dot, or NULL if the name does not start so. An empty name owns all.
const char *name_within(const char *name, const char *owner);
// These two are -1 if there is none.
int find_weight(const Importer *importer, const char *path);
int find_member(const Importer *importer, const char *path, const char *member);
bool has_weights_under(const Importer *importer, const char *path);
// Whether a weight that gives the logits of these tokens has been filled.
bool has_filled_scorer(const Importer *importer, int vocabulary);
// The tensor is NULL after an error.
bool copy_tensor(Importer *importer, int weight, const Tensor *tensor);
// From a vector of any length, which is cut into runs for a weight along a fixed axis.
bool copy_vector(Importer *importer, int weight, const Tensor *vector);
// A matrix is its pieces side by side, and a vector is their sum.
bool fill_weight(Importer *importer, int index, const TensorPiece *pieces, int count);
// As from a vector of so many zeros.
bool fill_with_zeros(Importer *importer, int index, int64_t count);
