// Parts a layer's plan in two, since its caller works out the results' gradients in between.
//
// The first part has all that the results need, and whatever shares a loop with that. The rest is deferred.
// Both are still one plan, so the backward pass finds what it needs where the forward pass has left it.
#include "plan/plan.h"

// Whether that has marked any more.
static bool mark_whole_loops(const Plan *plan, bool *is_forward) {
  bool *has_forward = NEW_ARRAY(plan->graph->arena, bool, plan->loops.count), has_grown = false;
  EACH(node, plan->graph->nodes)
    if (is_forward[node->id] && loop_of(plan, node)) has_forward[placement_of(plan, node)->loop] = true;
  EACH(node, plan->graph->nodes)
    if (!is_forward[node->id] && loop_of(plan, node) && has_forward[placement_of(plan, node)->loop])
      is_forward[node->id] = has_grown = true;
  return has_grown;
}

void defer_backward(Plan *plan) {
  const Graph *graph = plan->graph;
  bool *is_forward = find_upstream(graph, graph->results);
  while (mark_whole_loops(plan, is_forward)) mark_upstream(graph, is_forward, NULL);
  EACH(node, graph->nodes) placement_of(plan, node)->is_deferred = !is_forward[node->id];
}
