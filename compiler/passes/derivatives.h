// The derivative of each operation.
#pragma once

#include "ir/build.h"

// What a node passes back to one of its inputs.
typedef struct {
  Node
      *value; // NULL for nothing. It may have a larger shape or more axes than the input, still to be summed.
  bool is_part; // it is the gradient of only some of the input's numbers,
  Size offset;  // those from here on
} Contribution;

typedef struct {
  Graph *graph;
  Node *node;
  Node *gradient; // of the node, with exactly its shape and axes
  // Where the gradient is zero the contribution must be zero too, even if the node's inputs are not finite.
  bool guarded;
} Backward;

// The input that a contribution for input number `input` belongs to.
Node *gradient_receiver(const Node *node, int input);
Contribution derive_contribution(const Backward *backward, int input);
bool passes_gradient(const Graph *graph, const Node *user, int input);
// By id: what depends on a weight or on what a layer is given, and what the loss depends on, in ways that a
// gradient can pass.
bool *find_learning(const Graph *graph);
bool *find_mattering(const Graph *graph);
