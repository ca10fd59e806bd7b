// What the program does with a weight, where its name does not say enough.
#include "import/importer.h"

static bool is_weight(const Node *node, int weight) { return node->op == OP_WEIGHT && node->index == weight; }

Role find_role(const Importer *importer, int weight, int dimension) {
  int roles = 0;
  EACH(node, importer->model->nodes)
    for (int i = 0; i < node->input_count; i++) {
      if (!is_weight(node->inputs[i], weight)) continue;
      int fed = node->op == OP_ROW ? 0 : node->op == OP_MATMUL && node->inputs[i]->shape.rank == 2 ? !i : -1;
      roles |= dimension == fed ? IS_FED : IS_SCORED;
    }
  return (Role)roles;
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
