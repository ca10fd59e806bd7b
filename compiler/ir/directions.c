#include "ir/directions.h"

#include "ir/flow.h"

enum { FORWARD = 1, BACKWARD = 2 };

// One for each node.
struct Directions {
  uint8_t of_axis[SEQ_MAX_AXES + 1]; // in the order of its `axes`
};

// True if the user has learnt something.
static bool pass_on(Directions *directions, const Node *node, const Node *user) {
  bool changed = false;
  for (int i = 0; i < node->axes.count; i++) {
    int axis = node->axes.list[i], ways = directions[node->id].of_axis[i];
    if (user->axis == axis && user->op == OP_REVERSE)
      ways = (ways & FORWARD ? BACKWARD : 0) | (ways & BACKWARD ? FORWARD : 0);
    bool moves = user->op == OP_RENAME || op_info(user->op)->payload == PAYLOAD_FRAMING;
    int place = axes_find(user->axes, user->axis == axis && moves ? user->to_axis : axis);
    if (place < 0 || !(ways & ~directions[user->id].of_axis[place])) continue;
    directions[user->id].of_axis[place] |= (uint8_t)ways;
    changed = true;
  }
  return changed;
}

const Directions *find_directions(const Graph *graph) {
  Directions *directions = NEW_ARRAY(graph->arena, Directions, graph->nodes.count);
  Nodes *users = find_users(graph), changed = {0};
  EACH(node, graph->nodes) {
    if (!op_reads_port(node->op)) continue;
    directions[node->id].of_axis[0] = FORWARD;
    PUSH(graph->arena, changed, node);
  }
  EACH(node, changed)
    EACH(user, users[node->id])
      if (pass_on(directions, node, user)) PUSH(graph->arena, changed, user);
  return directions;
}

bool runs_backward(const Directions *directions, const Node *node, int axis) {
  return directions[node->id].of_axis[axes_find(node->axes, axis)] == BACKWARD;
}
