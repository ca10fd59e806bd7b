// How values flow through a graph. Arrays are indexed by node id.
#pragma once

#include "ir/graph.h"

// The nodes that take each node as an input, once for each time that they do.
Nodes *find_users(const Graph *graph);
bool is_result(const Graph *graph, const Node *node);

// Whether a mark passes between `user` and its input number `input`.
typedef bool Conducts(const Graph *graph, const Node *user, int input);

// Spread marks until nothing changes. A NULL `conducts` lets all pass.
void mark_downstream(const Graph *graph, bool *marks, Conducts *conducts);
void mark_upstream(const Graph *graph, bool *marks, Conducts *conducts);

// All that these need, of which any may be NULL.
bool *find_upstream(const Graph *graph, Nodes roots);
// The same for what an output is predicted from.
enum { ALL_OUTPUTS = -1 };
bool *find_predicting(const Graph *graph, int port);

// What prediction cannot know before the model has chosen the output so far: the values along the output's
// axis, or a copy of it, that read `previous`, or all of them if the model also chooses the length.
bool *find_waiting(const Graph *graph);

// Whether an output depends on `previous`.
bool reads_previous(const Graph *graph);
// The same, or else whether the lead is generated.
bool is_decoded_by_steps(const Graph *graph);

// Whether an operation along an axis needs later positions than its own.
bool looks_ahead(const Node *node);
// Whether a node does so along the output's axis, or works along a copy of that which holds later positions.
bool looks_ahead_of_output(const Graph *graph, const Node *node);

// The strongly connected components, numbered so that each follows those that it reads.
typedef struct {
  int *of;
  bool *cyclic; // by component
  int count;
} Components;

Components find_components(const Graph *graph);
// The same, if each node also read `ties[id]`, where that is not NULL.
Components find_tied_components(const Graph *graph, Node *const *ties);

static inline bool in_cycle(Components components, const Node *node) {
  return components.cyclic[components.of[node->id]];
}
