// From an elaborated layer to the graph that its plans are made of. These add to the signature, and so come
// before any plan.
#pragma once

#include "base/diagnostic.h"
#include "ir/graph.h"

// With `carries`, it takes and returns its states. NULL after an error.
Graph *for_layer(const Graph *elaborated, bool carries, Diagnostics *diagnostics);

// Lists one more tensor that the layer is given, and returns its node.
Node *add_given(Graph *graph, Given given);

// layer_states.c. NULL after an error.
Graph *carry_states(const Graph *from, Diagnostics *diagnostics);
