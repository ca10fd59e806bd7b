// Copies tensors into a weight, and brings whatever lies along a vocabulary into Seq's order.
#include "import/importer.h"

#include <inttypes.h>

// Paths

const char *join_path(const Importer *importer, const char *owner, const char *member) {
  return arena_format(importer->arena, "%s%s%s", owner, *owner && *member ? "." : "", member);
}

const char *name_within(const char *name, const char *owner) {
  size_t length = strlen(owner);
  if (!length) return name;
  return !strncmp(name, owner, length) && name[length] == '.' ? name + length + 1 : NULL;
}

int find_weight(const Importer *importer, const char *path) {
  EACH(weight, importer->signature->weights)
    if (!strcmp(weight.path, path)) return weight_index;
  return -1;
}

int find_member(const Importer *importer, const char *path, const char *member) {
  return find_weight(importer, join_path(importer, path, member));
}

bool has_weights_under(const Importer *importer, const char *path) {
  EACH(weight, importer->signature->weights)
    if (!strcmp(weight.path, path) || name_within(weight.path, path)) return true;
  return false;
}

// Uses of a weight
//
// What the program does with a weight, where its name does not say enough.

static bool is_weight(const Node *node, int weight) {
  return node->op == OP_WEIGHT && node->weight == weight;
}

static Role find_role(const Importer *importer, int weight, int dimension) {
  int roles = 0;
  EACH(node, importer->model->nodes)
    for (int i = 0; i < node->input_count; i++) {
      if (!is_weight(node->inputs[i], weight)) continue;
      int fed = node->op == OP_ROW ? 0 : node->op == OP_MATMUL && node->inputs[i]->shape.rank == 2 ? !i : -1;
      roles |= dimension == fed ? IS_FED : IS_SCORED;
    }
  return (Role)roles;
}

bool has_filled_scorer(const Importer *importer, int vocabulary) {
  EACH(weight, importer->signature->weights)
    for (int i = 0; i < weight.shape.rank && importer->sources[weight_index]; i++)
      if (size_equal(weight.shape.sizes[i], vocabulary_size(importer->arena, vocabulary)) &&
          find_role(importer, weight_index, i) & IS_SCORED)
        return true;
  return false;
}

// How surely a piece of a cell's operand is that cell's own state.
static int rate_as_state(const Node *piece, const char *path, Size width) {
  if (!size_equal(piece->shape.sizes[0], width)) return 0;
  if (piece->op != OP_DELAY) return 1;
  return piece->path && seq_path_is_under(piece->path, seq_text(path)) ? 3 : 2;
}

bool takes_state_first(const Importer *importer, int weight, const char *path) {
  Size width = importer->signature->weights.items[weight].shape.sizes[0];
  EACH(node, importer->model->nodes) {
    if (node->op != OP_MATMUL || !is_weight(node->inputs[0], weight) || node->inputs[1]->op != OP_CONCAT)
      continue;
    const Node *joined = node->inputs[1];
    return rate_as_state(joined->inputs[0], path, width) >
           rate_as_state(joined->inputs[joined->input_count - 1], path, width);
  }
  return false;
}

// Filling

// The logit of a token that PyTorch lacks: its probability is exactly 0, and a loss stays finite.
#define IMPOSSIBLE (-1e4F)

// One of a piece's two dimensions.
typedef struct {
  int64_t count, torch_count;
  const TokenOrder *order; // NULL if it is the same on both sides
  bool takes_start;        // in place of the end token
} Side;

static bool is_in_order(const TokenOrder *order) {
  EACH(place, order->places)
    if (place != place_index) return false;
  return order->start < 0 && order->count == order->places.count;
}

static bool find_side(const Importer *importer, const Weight *weight, Size size, Side *side) {
  int64_t count = size_given(size, importer->stored.vocabularies->sizes);
  *side = (Side){count, count, NULL, false};
  for (const SizeTerm *term = size.terms; term; term = term->next) {
    const SeqPort *port = &importer->signature->ports.items[term->port];
    const TokenOrder *order = &importer->orders[port->vocabulary];
    if (!order->places.count) {
      add_help(error_at(importer->diagnostics, NOWHERE,
                        "`%s` goes by the tokens of `%s`, and %s does not say how PyTorch numbered them",
                        weight->path, port->name, importer->options->from),
               "add --vocabulary %s=FILE, with PyTorch's tokens in their order", port->name);
      return false;
    }
    if (!size.fixed && term->scale == 1 && count_terms(size) == 1) {
      *side = (Side){count, order->count, order, false};
    } else if (!is_in_order(order)) {
      add_help(error_at(importer->diagnostics, NOWHERE,
                        "`%s` holds the tokens of `%s` among other things, so they cannot be reordered",
                        weight->path, port->name),
               "train with a vocabulary that starts with <unk> and </s>");
      return false;
    }
  }
  return true;
}

static bool place_start(const Importer *importer, int weight, int dimension, Side *side) {
  if (!side->order || side->order->start < 0) return true;
  Role role = find_role(importer, weight, dimension);
  side->takes_start = role == IS_FED;
  if (role != IS_TIED) return true;
  add_help(error_at(importer->diagnostics, NOWHERE,
                    "`%s` both embeds tokens and scores them, so its one row for </s> cannot be both the "
                    "start and the end",
                    importer->signature->weights.items[weight].path),
           "give the program an output layer of its own, and map the tied tensor to both");
  return false;
}

static int64_t place_of(Side side, int64_t at) {
  if (!side.order) return at;
  return side.takes_start && at == SEQ_END_TOKEN ? side.order->start : side.order->places.items[at];
}

// `stack` goes before the others, unless it is 0.
static const char *dimensions_text(Arena *arena, int64_t stack, int rank, int64_t rows, int64_t columns) {
  Strings sizes = {0};
  if (stack) PUSH(arena, sizes, arena_format(arena, "%" PRId64, stack));
  for (int i = 0; i < rank && i < 2; i++)
    PUSH(arena, sizes, arena_format(arena, "%" PRId64, i ? columns : rows));
  return arena_format(arena, "[%s]", arena_join(arena, sizes, ", "));
}

// For a weight along a fixed axis, what a tensor has for one position. For any other it is the whole. Its
// rank is -1 if the tensor has no such part.
static Tensor member_of(const Tensor *tensor, const Weight *weight, int member) {
  if (!weight->stack) return *tensor;
  Tensor part = *tensor;
  int64_t count = tensor->rank == 3 ? tensor->layers : tensor->rows;
  if (tensor->rank < 3)
    part = (Tensor){tensor->name, .rows = tensor->columns, .columns = 1, .values = tensor->values};
  part.rank = count == weight->stack ? tensor->rank - 1 : -1;
  if (part.rank >= 0) part.values += member * part.rows * part.columns;
  return part;
}

static bool check_shape(const Importer *importer, const Weight *weight, TensorPiece piece, Side rows,
                        Side columns) {
  const Tensor *whole = piece.tensor;
  Tensor tensor = member_of(whole, weight, 0);
  int64_t wanted_rows = rows.torch_count * piece.gate_count;
  bool is_number = shape_is_single(weight->shape) && tensor.rank >= 0 && tensor.rank < 3 &&
                   tensor.rows * tensor.columns == piece.gate_count;
  if (is_number || (tensor.rank == weight->shape.rank && tensor.rows == wanted_rows &&
                    tensor.columns == columns.torch_count))
    return true;
  Diagnostic *error = error_at(
      importer->diagnostics, NOWHERE, "tensor `%s` has shape %s, but `%s` needs it to be %s", whole->name,
      tensor_shape_text(importer->arena, whole), weight->path,
      dimensions_text(importer->arena, weight->stack, weight->shape.rank, wanted_rows, columns.torch_count));
  const TokenOrder *order = rows.order && tensor.rows != wanted_rows ? rows.order : columns.order;
  if (order)
    add_help(error, "the vocabulary of `%s` lists %d tokens, not counting blank lines",
             importer->signature->ports.items[order - importer->orders].name, order->count);
  else
    add_help(error, "give the program PyTorch's widths, with -D if they are constants");
  return false;
}

// A token that PyTorch lacks keeps what `earlier` has in the place of `to`, unless that is NULL.
static void add_piece(const Weight *weight, TensorPiece piece, Side rows, Side columns, float *to,
                      const float *earlier, int64_t stride) {
  const float *band = piece.tensor->values + (piece.gate * rows.torch_count * columns.torch_count);
  for (int64_t row = 0; row < rows.count; row++)
    for (int64_t column = 0; column < columns.count; column++) {
      int64_t from_row = place_of(rows, row), from_column = place_of(columns, column);
      if (from_row >= 0 && from_column >= 0)
        to[(row * stride) + column] += band[(from_row * columns.torch_count) + from_column];
      else if (earlier)
        to[(row * stride) + column] = earlier[(row * stride) + column];
      else if (weight->shape.rank == 1)
        to[row] = IMPOSSIBLE;
    }
}

// Tied weights are saved under each of their names, so a weight may be filled again with the same numbers.
static bool store(Importer *importer, int index, const float *values, const char *source) {
  SeqWeights *weights = importer->stored.weights;
  float *stored = weights->values + weights->offsets[index];
  size_t bytes = seq_weight_length(weights, index) * sizeof(float);
  if (importer->sources[index] && memcmp(stored, values, bytes) != 0) {
    error_at(importer->diagnostics, NOWHERE, "`%s` is filled from both `%s` and `%s`, which differ",
             importer->signature->weights.items[index].path, importer->sources[index], source);
    return false;
  }
  memcpy(stored, values, bytes);
  importer->sources[index] = source;
  return true;
}

bool fill_weight(Importer *importer, int index, const TensorPiece *pieces, int count) {
  const Weight *weight = &importer->signature->weights.items[index];
  float *values = NEW_ARRAY(importer->arena, float, seq_weight_length(importer->stored.weights, index));
  const float *stored = importer->stored.weights->values + importer->stored.weights->offsets[index];
  int64_t stride = size_given(weight->shape.sizes[1], importer->stored.vocabularies->sizes), column = 0;
  for (const TensorPiece *piece = pieces; piece < pieces + count; piece++) {
    Side rows, columns;
    if (!piece->tensor) continue;
    if (!find_side(importer, weight, weight->shape.sizes[0], &rows) ||
        !find_side(importer, weight, piece->columns, &columns) ||
        !check_shape(importer, weight, *piece, rows, columns) || !place_start(importer, index, 0, &rows) ||
        !place_start(importer, index, 1, &columns))
      return false;
    for (int member = 0; member < (weight->stack ? weight->stack : 1); member++) {
      Tensor tensor = member_of(piece->tensor, weight, member);
      TensorPiece part = *piece;
      part.tensor = &tensor;
      int64_t first = (member * rows.count * stride) + column;
      add_piece(weight, part, rows, columns, values + first, importer->options->from ? stored + first : NULL,
                stride);
    }
    if (weight->shape.rank == 2) column += columns.count;
  }
  return store(importer, index, values, pieces->tensor ? pieces->tensor->name : "a bias of zeros");
}

bool copy_tensor(Importer *importer, int weight, const Tensor *tensor) {
  TensorPiece piece = {tensor, 0, 1, importer->signature->weights.items[weight].shape.sizes[1]};
  return tensor && fill_weight(importer, weight, &piece, 1);
}

bool copy_vector(Importer *importer, int weight, const Tensor *vector) {
  int stack = importer->signature->weights.items[weight].stack;
  if (!vector || !stack || vector->rows % stack) return copy_tensor(importer, weight, vector);
  return copy_tensor(importer, weight,
                     &(Tensor){vector->name, 2, stack, vector->rows / stack, vector->values, 1});
}

bool fill_with_zeros(Importer *importer, int index, int64_t count) {
  int stack = importer->signature->weights.items[index].stack;
  return copy_vector(importer, index,
                     new_vector(importer->arena, "a bias of zeros", (stack ? stack : 1) * count));
}
