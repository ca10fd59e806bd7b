// Fills cells from PyTorch's recurrent layers.
#include "import/cells.h"
#include "import/importer.h"

typedef struct {
  const char *module, *suffix; // as in "_l1_reverse"
  const Tensor *matrices[2], *biases[2];
} TorchLayer;

static const char *name_in(const Importer *importer, const TorchLayer *layer, const char *tensor) {
  return join_path(importer, layer->module, arena_format(importer->arena, "%s%s", tensor, layer->suffix));
}

static bool exists(const Importer *importer, const TorchLayer *layer) {
  return has_tensor(importer, name_in(importer, layer, "weight_ih"));
}

static bool read_layer(Importer *importer, TorchLayer *layer) {
  static const char *const names[][2] = {{"weight_ih", "bias_ih"}, {"weight_hh", "bias_hh"}};
  if (has_tensor(importer, name_in(importer, layer, "weight_hr"))) {
    error_at(importer->diagnostics, NOWHERE,
             "`%s` is an LSTM with `proj_size`, which no cell of the prelude matches", layer->module);
    return false;
  }
  for (int i = 0; i < 2; i++) {
    const char *bias = name_in(importer, layer, names[i][1]);
    if (!(layer->matrices[i] = take_tensor(importer, name_in(importer, layer, names[i][0]))) ||
        (has_tensor(importer, bias) && !(layer->biases[i] = take_tensor(importer, bias))))
      return false;
  }
  return true;
}

static bool apply_rule(Importer *importer, const char *path, const TorchLayer *layer, GateMapping rule,
                       int gate_count) {
  int matrix = find_member(importer, path, rule.matrix),
      bias = rule.bias ? find_member(importer, path, rule.bias) : -1, count = 0;
  const Size *sizes = importer->signature->weights.items[matrix].shape.sizes;
  bool has_both = rule.matrices == BOTH;
  Size columns[] = {size_plus(importer->arena, sizes[1], has_both ? -1 : 0, sizes[0]),
                    has_both ? sizes[0] : sizes[1]};
  TensorPiece matrices[2] = {{0}}, biases[2];
  for (int i = 0; i < 2; i++) {
    if (rule.matrices & (1 << i))
      matrices[count++] = (TensorPiece){layer->matrices[i], rule.gate, gate_count, columns[i]};
    biases[i] =
        (TensorPiece){rule.biases & (1 << i) ? layer->biases[i] : NULL, rule.gate, gate_count, fixed_size(1)};
  }
  if (has_both && takes_state_first(importer, matrix, path)) {
    TensorPiece input = matrices[0];
    matrices[0] = matrices[1];
    matrices[1] = input;
  }
  if (rule.bias && bias < 0 && (biases[0].tensor || biases[1].tensor)) {
    error_at(importer->diagnostics, NOWHERE, "`%s` is left over, as the program has no `%s`",
             biases[!biases[0].tensor].tensor->name, join_path(importer, path, rule.bias));
    return false;
  }
  return fill_weight(importer, matrix, matrices, count) &&
         (bias < 0 || fill_weight(importer, bias, biases, 2));
}

// Which of `cells` has its matrices at the path, or -1.
static int find_cell(const Importer *importer, const char *path) {
  for (int cell = 0; cell < CELL_COUNT; cell++) {
    bool has_all = true;
    for (const GateMapping *rule = cell_mappings[cell].rules;
         rule < cell_mappings[cell].rules + MOST_RULES && rule->matrix; rule++)
      has_all &= find_member(importer, path, rule->matrix) >= 0;
    if (has_all) return cell;
  }
  return -1;
}

static bool resets_before_product(const Importer *importer, const char *path) {
  return find_member(importer, path, "reset.W") >= 0 && find_member(importer, path, "candidate.W") >= 0;
}

static bool refuse_layer(const Importer *importer, const char *path, const TorchLayer *layer,
                         int64_t gate_count) {
  const char *tensor = layer->matrices[0]->name;
  int own = 0, theirs = find_cell(importer, path);
  while (own < CELL_COUNT && cell_mappings[own].gate_count != gate_count) own++;
  if (own == CELL_COUNT)
    error_at(importer->diagnostics, NOWHERE, "`%s` has the shape of neither an LSTM, a GRU nor an RNN",
             layer->matrices[1]->name);
  else if (gate_count == 3 && resets_before_product(importer, path))
    add_help(error_at(importer->diagnostics, NOWHERE,
                      "`%s` is of PyTorch's GRU, whose reset gate acts after the product, but `%s` has the "
                      "weights of ChoGRU, where it acts before",
                      tensor, path),
             "no weights make the two agree; use `GRU` in the program");
  else
    add_help(error_at(importer->diagnostics, NOWHERE, "`%s` is of %s, but `%s` has %s", tensor,
                      cell_mappings[own].module, path,
                      theirs < 0
                          ? "no cell for it"
                          : arena_format(importer->arena, "the weights of `%s`", cell_mappings[theirs].name)),
             "use `%s` there; within `Stack` for layers, `Bidirectional` for directions, or "
             "`BidirectionalStack` for both. Or map a layer by itself, as in PATH=%s",
             cell_mappings[own].name, join_path(importer, layer->module, "l1"));
  return false;
}

static bool map_layer(Importer *importer, const char *path, TorchLayer layer) {
  if (!read_layer(importer, &layer)) return false;
  const Tensor *hidden = layer.matrices[1];
  int64_t gate_count =
      hidden->columns && hidden->rows % hidden->columns == 0 ? hidden->rows / hidden->columns : 0;
  int cell = find_cell(importer, path);
  if (cell < 0 || cell_mappings[cell].gate_count != gate_count)
    return refuse_layer(importer, path, &layer, gate_count);
  for (const GateMapping *rule = cell_mappings[cell].rules;
       rule < cell_mappings[cell].rules + MOST_RULES && rule->matrix; rule++)
    if (!apply_rule(importer, path, &layer, *rule, cell_mappings[cell].gate_count)) return false;
  return true;
}

// `suffix` is that of the forward direction.
static bool map_directions(Importer *importer, const char *path, const char *module, const char *suffix) {
  TorchLayer forward = {.module = module, .suffix = suffix},
             backward = {.module = module, .suffix = arena_format(importer->arena, "%s_reverse", suffix)};
  const char *inner = join_path(importer, path, "forward");
  bool has_two = has_weights_under(importer, inner);
  return map_layer(importer, has_two ? inner : path, forward) &&
         (!has_two || !exists(importer, &backward) ||
          map_layer(importer, join_path(importer, path, "backward"), backward));
}

// A layer that the program has no place for is left over, and reported with the rest.
static bool map_stack(Importer *importer, const char *path, const char *module) {
  for (int k = 0;; k++) {
    const char *suffix = arena_format(importer->arena, "_l%d", k),
               *inner = arena_format(importer->arena, "%s.layers.%d", path, k + 1);
    bool is_stacked = has_weights_under(importer, inner);
    if (!exists(importer, &(TorchLayer){.module = module, .suffix = suffix}) || (k > 0 && !is_stacked))
      return true;
    if (!map_directions(importer, is_stacked ? inner : path, module, suffix)) return false;
  }
}

// One layer of a stack, as in `rnn.l1` or `rnn.l1_reverse`.
static TorchLayer single_layer(const Importer *importer, const char *module) {
  const char *dot = strrchr(module, '.');
  return (TorchLayer){.module = arena_format(importer->arena, "%.*s", dot ? (int)(dot - module) : 0, module),
                      .suffix = arena_format(importer->arena, "_%s", dot ? dot + 1 : module)};
}

bool is_recurrent(const Importer *importer, const char *module) {
  TorchLayer single = single_layer(importer, module);
  return exists(importer, &(TorchLayer){.module = module, .suffix = "_l0"}) ||
         exists(importer, &(TorchLayer){.module = module, .suffix = ""}) || exists(importer, &single);
}

bool map_recurrent(Importer *importer, const char *path, const char *module) {
  if (exists(importer, &(TorchLayer){.module = module, .suffix = "_l0"}))
    return map_stack(importer, path, module);
  TorchLayer cell = {.module = module, .suffix = ""}, single = single_layer(importer, module);
  return exists(importer, &cell) ? map_layer(importer, path, cell)
                                 : map_directions(importer, path, single.module, single.suffix);
}
