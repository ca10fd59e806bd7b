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

// Where PyTorch has each of a vocabulary's tokens. Seq's order differs, as text starts with `<unk>` and
// `</s>`.
typedef struct {
  Ints places; // -1 for a token that PyTorch lacks
  int count;   // in PyTorch
  int start;   // the place of what a decoder is fed in place of `</s>`, or -1
} TokenOrder;

typedef struct {
  Arena *arena;
  const Graph *model;
  const Signature *signature;
  const ImportOptions *options;
  Diagnostics *diagnostics;
  Stored stored;
  LIST(SeqTensorFile *) files; // the state_dict's one file, or its shards
  Strings tensor_names;        // in those
  Map entries;                 // for state_dict.c, by those names and by the others that tied tensors have
  TokenOrder *orders;          // by port, at the first of those that share a vocabulary
  const char **sources;        // by weight: the tensor that has filled it, or NULL
} Importer;

bool open_state_dict(Importer *importer);
void close_state_dict(const Importer *importer);
bool has_tensor(const Importer *importer, const char *name);
const Tensor *take_tensor(Importer *importer, const char *name);
bool is_taken(const Importer *importer, const char *name);

// Settles the vocabularies, and their orders.
bool read_vocabularies(Importer *importer);

// Carries out `--map PATH=MODULE`.
bool map_module(Importer *importer, const char *path, const char *module);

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

// -1 if there is none.
int find_weight(const Importer *importer, const char *path);
// A matrix is its pieces side by side, and a vector is their sum.
bool fill_weight(Importer *importer, int index, const TensorPiece *pieces, int count);
// As from a vector of so many zeros.
bool fill_with_zeros(Importer *importer, int index, int64_t count);
