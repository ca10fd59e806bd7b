#include "ir/graph.h"

Graph *graph_new(Arena *arena, const Signature *signature, bool simplifies) {
  return NEW(arena, Graph, .arena = arena, .signature = signature, .simplifies = simplifies);
}

typedef struct {
  Arena *arena;
  bool *seen;
  Nodes sorted, roots;
} Sorter;

static void visit(Sorter *sorter, Node *node) {
  if (sorter->seen[node->id]) return;
  sorter->seen[node->id] = true;
  if (node->op == OP_DELAY) PUSH(sorter->arena, sorter->roots, node->inputs[0]);
  for (int i = node->op == OP_DELAY; i < node->input_count; i++) visit(sorter, node->inputs[i]);
  PUSH(sorter->arena, sorter->sorted, node);
}

void graph_finish(Graph *graph) {
  Sorter sorter = {.arena = graph->arena, .seen = NEW_ARRAY(graph->arena, bool, graph->nodes.count)};
  for (int i = 0; i < SEQ_RESULT_COUNT; i++)
    if (graph->results[i]) PUSH(graph->arena, sorter.roots, graph->results[i]);
  EACH(root, sorter.roots) visit(&sorter, root);
  sorter.roots = (Nodes){0};
  EACH(gradient, graph->gradients) PUSH(graph->arena, sorter.roots, gradient);
  EACH(export, graph->exports) PUSH(graph->arena, sorter.roots, export);
  EACH(shown, graph->shown) PUSH(graph->arena, sorter.roots, shown);
  EACH(root, sorter.roots) visit(&sorter, root);

  graph->nodes = sorter.sorted;
  graph->shared = (Map){0};
  EACH(node, graph->nodes) node->id = node_index;
}
