// The frame of a pass: builds a new graph from an old one, node by node.
#pragma once

#include "ir/build.h"

typedef struct {
  const Graph *from;
  Graph *to;
  Node **mapped; // by id in `from`
  Nodes delays;  // of `from`, whose copies still lack their first input
} Rewriter;

Rewriter rewriter_new(const Graph *from, bool simplifies);

// Makes new nodes carry this one's origin and path.
void rewriter_visit(Rewriter *rewriter, const Node *node);
static inline Node *mapped_input(const Rewriter *rewriter, const Node *node, int input) {
  return rewriter->mapped[node->inputs[input]->id];
}
// The same operation on the mapped inputs.
Node *rewriter_copy(Rewriter *rewriter, Node *node);
// Closes the cycles, and maps the roots. The caller then calls graph_finish.
Graph *rewriter_close(Rewriter *rewriter);

// All of the above. `rule` gives what a node becomes, or NULL to have it copied.
typedef Node *RewriteRule(Rewriter *rewriter, Node *node, void *context);
Graph *rewrite(const Graph *from, RewriteRule *rule, void *context);
