// The modules that are a `weight` and perhaps a `bias`: Linear, Conv1d, Embedding, LayerNorm and RMSNorm.
#include "import/importer.h"

#include <inttypes.h>
#include <math.h>

// Weight norm keeps a length and a direction, under the names of torch.nn.utils or of its parametrizations.
static const char *const weight_norms[][2] = {
    {"weight_g", "weight_v"}, {"parametrizations.weight.original0", "parametrizations.weight.original1"}};
// What spectral norm, pruning and other parametrizations keep in place of the weight.
static const char *const originals[] = {"weight_orig", "parametrizations.weight.original"};

bool is_linear(const Importer *importer, const char *module) {
  bool is_found = has_member_tensor(importer, module, "weight");
  for (int i = 0; i < 2; i++)
    is_found |= has_member_tensor(importer, module, weight_norms[i][0]) ||
                has_member_tensor(importer, module, originals[i]);
  return is_found;
}

// The entry of `lengths` that an entry of `direction` is broadcast with.
static int64_t find_length(const Tensor *lengths, const Tensor *direction, int64_t entry) {
  int64_t column = entry % direction->columns, row = entry / direction->columns % direction->rows,
          layer = entry / direction->columns / direction->rows;
  return (((layer % lengths->layers * lengths->rows) + (row % lengths->rows)) * lengths->columns) +
         (column % lengths->columns);
}

// The norm is over the dimensions in which `lengths` has one entry, so any `dim` is served.
static const Tensor *fold_weight_norm(const Importer *importer, const Tensor *lengths,
                                      const Tensor *direction) {
  if (!lengths || !direction) return NULL;
  if ((lengths->rank && lengths->rank != direction->rank) ||
      (lengths->layers != 1 && lengths->layers != direction->layers) ||
      (lengths->rows != 1 && lengths->rows != direction->rows) ||
      (lengths->columns != 1 && lengths->columns != direction->columns)) {
    error_at(importer->diagnostics, NOWHERE, "`%s` and `%s` do not have the shapes of a weight norm",
             lengths->name, direction->name);
    return NULL;
  }
  double *squares = NEW_ARRAY(importer->arena, double, count_entries(lengths));
  for (int64_t i = 0; i < count_entries(direction); i++)
    squares[find_length(lengths, direction, i)] += (double)direction->values[i] * direction->values[i];
  Tensor *weight = clone_tensor(importer->arena, direction);
  for (int64_t i = 0; i < count_entries(direction); i++) {
    int64_t at = find_length(lengths, direction, i);
    weight->values[i] = (float)(direction->values[i] / sqrt(squares[at]) * lengths->values[at]);
    if (isfinite(weight->values[i])) continue;
    error_at(importer->diagnostics, NOWHERE, "`%s` and `%s` give a weight that is not finite", lengths->name,
             direction->name);
    return NULL;
  }
  return weight;
}

static const Tensor *take_weight(Importer *importer, const char *module) {
  for (int i = 0; i < 2; i++) {
    if (has_member_tensor(importer, module, originals[i])) {
      add_help(error_at(importer->diagnostics, NOWHERE,
                        "`%s` is what spectral norm, pruning or a parametrization computes a weight from",
                        join_path(importer, module, originals[i])),
               "remove that from the module before saving, as with "
               "torch.nn.utils.parametrize.remove_parametrizations(module, \"weight\")");
      return NULL;
    }
    if (has_member_tensor(importer, module, weight_norms[i][0]))
      return fold_weight_norm(importer,
                              take_tensor(importer, join_path(importer, module, weight_norms[i][0])),
                              take_tensor(importer, join_path(importer, module, weight_norms[i][1])));
  }
  return take_tensor(importer, join_path(importer, module, "weight"));
}

static bool fold_batch_norm(Importer *importer, const char *norm, const Tensor **weight,
                            const Tensor **bias) {
  Affine affine;
  if (!read_batch_norm(importer, norm, &affine)) return false;
  int64_t count = (*bias)->rows;
  if (affine.scale->rows != count) {
    error_at(importer->diagnostics, NOWHERE, "`%s` has %" PRId64 " channels, but `%s` gives %" PRId64, norm,
             affine.scale->rows, (*weight)->name, count);
    return false;
  }
  Tensor *scaled = clone_tensor(importer->arena, *weight), *shifted = clone_tensor(importer->arena, *bias);
  int64_t length = count_entries(scaled);
  for (int64_t i = 0; i < length; i++) scaled->values[i] *= affine.scale->values[i / (length / count)];
  for (int64_t i = 0; i < count; i++)
    shifted->values[i] = (shifted->values[i] * affine.scale->values[i]) + affine.shift->values[i];
  *weight = scaled;
  *bias = shifted;
  return true;
}

// The program's weights, or -1.
typedef struct {
  int matrix, bias;
} Places;

static Places find_places(const Importer *importer, const char *path) {
  static const char *const members[][2] = {{"W", "b"}, {"table", NULL}, {"gain", "shift"}, {"", NULL}};
  for (int i = 0; i < COUNT_OF(members); i++) {
    Places places = {find_member(importer, path, members[i][0]),
                     members[i][1] ? find_member(importer, path, members[i][1]) : -1};
    if (places.matrix >= 0) return places;
  }
  return (Places){-1, -1};
}

// A filter of the program's own may call its one matrix anything.
static Places find_filter(const Importer *importer, const char *path) {
  Places places = {-1, find_member(importer, path, "b")};
  if (places.bias < 0) places.bias = find_member(importer, path, "bias");
  EACH(weight, importer->signature->weights) {
    if (weight.shape.rank != 2 || (strcmp(weight.path, path) != 0 && !name_within(weight.path, path)))
      continue;
    if (places.matrix >= 0) return (Places){find_member(importer, path, "W"), places.bias};
    places.matrix = weight_index;
  }
  return places;
}

static bool refuse_kind(const Importer *importer, const char *path, const char *module, bool is_convolution) {
  if (is_convolution)
    add_help(error_at(importer->diagnostics, NOWHERE,
                      "`%s` is a Conv1d, but `%s` does not have just one matrix", module, path),
             "use `Conv1d` there; `seqc explain %s` lists the weights by path", importer->options->file);
  else if (find_member(importer, path, "scale") >= 0 && find_member(importer, path, "shift") >= 0)
    add_help(
        error_at(importer->diagnostics, NOWHERE, "`%s` has no running statistics, which `%s` needs", module,
                 path),
        "a LayerNorm goes into `Norm`; a BatchNorm1d without `track_running_stats` depends on its batch, "
        "as nothing in Seq does");
  else
    add_help(error_at(importer->diagnostics, NOWHERE,
                      "`%s` is a Linear, an Embedding or a norm, but `%s` is no `dense`, `embed` or `Norm`",
                      module, path),
             "`seqc explain %s` lists the weights by path", importer->options->file);
  return false;
}

// A bias on only one side is left over. But the prelude's convolutions always have one, which then is 0, and
// so is one that would otherwise get other numbers from --partial or --from.
bool map_linear(Importer *importer, const char *path, const char *module, const char *norm) {
  const Tensor *weight = take_weight(importer, module), *bias = NULL;
  if (!weight) return false;
  bool is_convolution = weight->rank == 3;
  Places places = is_convolution ? find_filter(importer, path) : find_places(importer, path);
  if (places.matrix < 0) return refuse_kind(importer, path, module, is_convolution);
  if (norm && places.bias < 0) {
    add_help(
        error_at(importer->diagnostics, NOWHERE, "`%s` has no bias to take the shift of `%s`", path, norm),
        "give it one, or map `%s` to an `Affine` of its own", norm);
    return false;
  }
  bool may_be_zeros = is_convolution || norm || importer->options->is_partial || importer->options->from,
       has_bias = has_member_tensor(importer, module, "bias"),
       fills_bias = places.bias >= 0 && (has_bias || may_be_zeros);
  if (fills_bias)
    bias = has_bias && !is_convolution && !norm
               ? take_tensor(importer, join_path(importer, module, "bias"))
               : take_vector(importer, module, "bias", count_outputs_of(weight), 0);
  if ((fills_bias && !bias) || (norm && !fold_batch_norm(importer, norm, &weight, &bias))) return false;
  if (is_convolution)
    return fill_from_kernel(importer, places.matrix, weight) &&
           (!bias || copy_vector(importer, places.bias, bias));
  return copy_tensor(importer, places.matrix, weight) && (!bias || copy_tensor(importer, places.bias, bias));
}
