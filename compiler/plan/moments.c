// Says when a stream computes each value. Only values of one moment share a kernel.
#include "ir/waits.h"
#include "plan/plan.h"

// Its users have their moments.
static bool is_only_read_last(const Plan *plan, const Node *node, Nodes users) {
  if (node->axes.ragged_count > 1 || loop_of(plan, node) || node->op == OP_CUMSUM_OVER ||
      is_result(plan->graph, node))
    return false;
  EACH(user, users) {
    bool reads_own_row = user->axis == NO_AXIS || axis_is_fixed(user->axis);
    if (reads_own_row ? placement_of(plan, user)->moment.when != AT_LAST : !is_summary(user)) return false;
  }
  return true;
}

void choose_moments(Plan *plan) {
  const Graph *graph = plan->graph;
  const Node **awaited = find_awaited(graph);
  const Nodes *users = find_users(graph);
  for (int id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    int wait = count_awaited(graph->signature, awaited[id]);
    placement_of(plan, node)->moment =
        node->axes.ragged_count ? (Moment){is_only_read_last(plan, node, users[id]) ? AT_LAST : AT_EACH,
                                           hop_of_axis(graph->signature, node->axes.list[0])}
        : wait == SEQ_UNBOUNDED ? (Moment){AT_ANSWER, 1}
        : wait                  ? (Moment){AT_FIRST, wait}
                                : (Moment){AT_RESET, 1};
  }
}
