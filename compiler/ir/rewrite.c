#include "ir/rewrite.h"

// Enough for a hundred layers that each read all those before, and beyond that in step with the graph.
enum { LEAST_SPARE_PIECES = 8192, SPARE_PIECES_PER_NODE = 2 };

Rewriter rewriter_new(const Graph *from, bool simplifies) {
  Graph *to = graph_new(from->arena, from->signature, simplifies);
  EACH(region, from->regions) PUSH(to->arena, to->regions, region);
  to->spare_pieces = LEAST_SPARE_PIECES + (SPARE_PIECES_PER_NODE * from->nodes.count);
  return (Rewriter){.from = from, .to = to, .mapped = NEW_ARRAY(from->arena, Node *, from->nodes.count)};
}

void rewriter_visit(Rewriter *rewriter, const Node *node) {
  rewriter->to->origin = node->origin;
  rewriter->to->path = node->path;
  rewriter->to->is_backward = node->is_backward;
}

Node *rewriter_copy(Rewriter *rewriter, Node *node) {
  Node copy = *node;
  copy.along = NULL;
  copy.inputs = NEW_ARRAY(rewriter->to->arena, Node *, node->input_count);
  for (int i = 0; i < node->input_count; i++) copy.inputs[i] = mapped_input(rewriter, node, i);
  if (node->op == OP_DELAY) PUSH(rewriter->to->arena, rewriter->delays, node);
  return make_along(rewriter->to, node->axis, copy);
}

Graph *rewriter_close(Rewriter *rewriter) {
  const Graph *from = rewriter->from;
  Graph *to = rewriter->to;
  EACH(old, rewriter->delays) {
    Node *delay = rewriter->mapped[old->id];
    rewriter_visit(rewriter, old);
    delay->inputs[0] = make_spread(to, mapped_input(rewriter, old, 0), delay->shape, delay->axes);
  }
  EACH(result, from->results) PUSH(to->arena, to->results, result ? rewriter->mapped[result->id] : NULL);
  EACH(gradient, from->gradients) PUSH(to->arena, to->gradients, rewriter->mapped[gradient->id]);
  EACH(export, from->exports) PUSH(to->arena, to->exports, rewriter->mapped[export->id]);
  EACH(shown, from->shown) PUSH(to->arena, to->shown, rewriter->mapped[shown->id]);
  return to;
}

Graph *rewrite(const Graph *from, RewriteRule *rule, void *context) {
  Rewriter rewriter = rewriter_new(from, true);
  EACH(node, from->nodes) {
    rewriter_visit(&rewriter, node);
    Node *replacement = rule(&rewriter, node, context);
    rewriter.mapped[node->id] = replacement ? replacement : rewriter_copy(&rewriter, node);
  }
  graph_finish(rewriter_close(&rewriter));
  return rewriter.to;
}
