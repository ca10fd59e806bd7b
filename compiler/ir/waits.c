#include "ir/waits.h"

bool is_summary(const Node *node) {
  if (node->axes.ragged_count) return false;
  if (node->op == OP_LENGTH) return !axis_is_fixed(node->axis);
  return (node->op == OP_LAST || is_accumulated(node)) && node->inputs[0]->axes.ragged_count == 1;
}

int count_awaited(const Signature *signature, const Node *awaited) {
  return !awaited ? 0 : awaited->op == OP_FIRST ? hop_of_axis(signature, awaited->axis) : SEQ_UNBOUNDED;
}

const Node **find_awaited(const Graph *graph) {
  const Node **awaited = NEW_ARRAY(graph->arena, const Node *, graph->nodes.count);
  EACH(node, graph->nodes) {
    if (node->axes.ragged_count) continue;
    if (is_summary(node) || (node->op == OP_FIRST && !axis_is_fixed(node->axis))) awaited[node->id] = node;
    for (int i = 0; i < node->input_count; i++) {
      const Node *other = awaited[node->inputs[i]->id];
      if (count_awaited(graph->signature, other) > count_awaited(graph->signature, awaited[node->id]))
        awaited[node->id] = other;
    }
  }
  return awaited;
}
