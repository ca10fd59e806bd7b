// nn.MultiheadAttention, as four `dense` layers. Its heads are runs of their rows, as those of `split` are.
#include "import/importer.h"

enum { QUERY, KEY, VALUE, OUTPUT, PROJECTION_COUNT };

// As `MultiHead` and `Attention` name them.
static const char *const namings[][PROJECTION_COUNT] = {{"queries", "keys", "values", "joined"},
                                                        {"q", "k", "v", "result"}};

typedef struct {
  TensorPiece matrix;
  Tensor *bias;
  int own_matrix, own_bias; // the second is -1 if the program has none
} Projection;

bool is_attention(const Importer *importer, const char *module) {
  return has_member_tensor(importer, module, "in_proj_weight") ||
         has_member_tensor(importer, module, "q_proj_weight");
}

static bool find_projections(const Importer *importer, const char *path, Projection *projections) {
  for (int naming = 0; naming < COUNT_OF(namings); naming++) {
    bool has_all = true;
    for (int i = 0; i < PROJECTION_COUNT; i++) {
      const char *layer = join_path(importer, path, namings[naming][i]);
      projections[i].own_matrix = find_member(importer, layer, "W");
      projections[i].own_bias = find_member(importer, layer, "b");
      has_all &= projections[i].own_matrix >= 0;
    }
    if (has_all) return true;
  }
  return false;
}

static bool fill_matrices(Importer *importer, const char *module, Projection *projections) {
  static const char *const separate[] = {"q_proj_weight", "k_proj_weight", "v_proj_weight",
                                         "out_proj.weight"};
  for (int i = 0; i < PROJECTION_COUNT; i++) {
    Projection *projection = &projections[i];
    bool is_packed = i != OUTPUT && has_member_tensor(importer, module, "in_proj_weight");
    projection->matrix = (TensorPiece){
        take_tensor(importer, join_path(importer, module, is_packed ? "in_proj_weight" : separate[i])),
        is_packed ? i : 0, is_packed ? 3 : 1,
        importer->signature->weights.items[projection->own_matrix].shape.sizes[1]};
    if (!projection->matrix.tensor || !fill_weight(importer, projection->own_matrix, &projection->matrix, 1))
      return false;
  }
  return true;
}

static bool read_biases(Importer *importer, const char *module, Projection *projections) {
  const Tensor *output = projections[OUTPUT].matrix.tensor;
  int64_t width = output->columns;
  const Tensor *packed = take_vector(importer, module, "in_proj_bias", 3 * width, 0),
               *last = take_vector(importer, module, "out_proj.bias", output->rows, 0);
  if (!packed || !last) return false;
  for (int i = 0; i < OUTPUT; i++)
    projections[i].bias =
        NEW(importer->arena, Tensor, packed->name, 1, width, 1, packed->values + (i * width), 1);
  projections[OUTPUT].bias = clone_tensor(importer->arena, last);
  return true;
}

// A query's weights sum to 1, so the values' bias passes through to the output's product.
static void fold_value_bias(Projection *projections) {
  const Tensor *matrix = projections[OUTPUT].matrix.tensor;
  for (int64_t row = 0; row < matrix->rows; row++) {
    double sum = projections[OUTPUT].bias->values[row];
    for (int64_t column = 0; column < matrix->columns; column++)
      sum +=
          (double)matrix->values[(row * matrix->columns) + column] * projections[VALUE].bias->values[column];
    projections[OUTPUT].bias->values[row] = (float)sum;
  }
}

static bool is_zero(const Tensor *vector) {
  for (int64_t i = 0; i < vector->rows; i++)
    if (vector->values[i] != 0) return false;
  return true;
}

// The keys' bias is never missed, since it adds the same to all of a query's scores.
static bool fill_biases(Importer *importer, const char *path, const char *module, Projection *projections) {
  if (projections[VALUE].own_bias < 0) fold_value_bias(projections);
  for (int i = 0; i < PROJECTION_COUNT; i++) {
    Projection projection = projections[i];
    if (projection.own_bias >= 0 && !copy_vector(importer, projection.own_bias, projection.bias))
      return false;
    if (projection.own_bias >= 0 || i == KEY || i == VALUE || is_zero(projection.bias)) continue;
    add_help(error_at(importer->diagnostics, NOWHERE, "`%s` adds a bias to its %s, and `%s` has none there",
                      module, i == QUERY ? "queries" : "output", path),
             "use `MultiHead`, which has PyTorch's biases");
    return false;
  }
  return true;
}

bool map_attention(Importer *importer, const char *path, const char *module) {
  Projection projections[PROJECTION_COUNT];
  if (has_member_tensor(importer, module, "bias_k")) {
    error_at(importer->diagnostics, NOWHERE,
             "`%s` is a MultiheadAttention with `add_bias_kv`, which no attention of the prelude matches",
             module);
    return false;
  }
  if (!find_projections(importer, path, projections)) {
    add_help(
        error_at(importer->diagnostics, NOWHERE,
                 "`%s` is a MultiheadAttention, but `%s` is no `MultiHead` or `Attention`", module, path),
        "in an attention of your own, name the four `dense` layers `queries`, `keys`, `values` and `joined`");
    return false;
  }
  return fill_matrices(importer, module, projections) && read_biases(importer, module, projections) &&
         fill_biases(importer, path, module, projections);
}
