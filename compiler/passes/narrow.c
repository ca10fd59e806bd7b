// Computes a value for each pair only within the band that is taken of it.
//   before:  near(f(query, key))
//   after:   f(query, near(key))
// So a scorer may see the whole memory, as `length(key)` does, and still cost only a window of it.
#include "ir/rewrite.h"
#include "passes/passes.h"

typedef struct {
  Graph *graph;
  int from, band;
  Map narrowed; // by node
} Narrower;

// Whether each pair needs only its own query and key. A draw depends on the order of its axes.
static bool is_of_own_pair(const Node *node) {
  bool moves = node->axis != NO_AXIS && !axis_is_fixed(node->axis) && node->op != OP_LAG;
  return node->axes.ragged_count == 2 && work_axes(node).ragged_count == 2 && !moves &&
         node->op != OP_RANDOM && !op_is_stored_copy(node->op);
}

static Node *narrow(Narrower *n, Node *node) {
  if (!axes_hold(node->axes, n->from)) return node;
  Node *known = map_find(&n->narrowed, &node, sizeof node), copy = *node;
  if (known) return known;
  if (is_of_own_pair(node) || node->op == OP_POSITION) {
    copy.axes = axes_with(axes_without(node->axes, n->from), n->band);
    copy.inputs = NEW_ARRAY(n->graph->arena, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++) copy.inputs[i] = narrow(n, node->inputs[i]);
    n->graph->origin = node->origin;
    n->graph->path = node->path;
    known = make_along(n->graph, node->axis == n->from ? n->band : node->axis, copy);
  } else {
    known = make_rename(n->graph, node, n->from, n->band);
  }
  return *map_place(n->graph->arena, &n->narrowed, &node, sizeof node) = known;
}

static Node *narrow_rename(Rewriter *rewriter, Node *node, void *context) {
  (void)context;
  if (node->op != OP_RENAME || node->axis == NO_AXIS ||
      !is_bounded_in(rewriter->to->signature, node->axes, node->to_axis) || node->axes.ragged_count != 2)
    return NULL;
  const Signature *signature = rewriter->to->signature;
  // A member that leaves a narrow band for a wider one has nothing at the pairs between.
  if (axis_is_band(signature, node->axis) &&
      band_width(axis_in(signature, node->axis).band) < band_width(axis_in(signature, node->to_axis).band))
    return NULL;
  return narrow(&(Narrower){rewriter->to, node->axis, .band = node->to_axis},
                mapped_input(rewriter, node, 0));
}

Graph *narrow_pairs(const Graph *graph) { return rewrite(graph, narrow_rename, NULL); }
