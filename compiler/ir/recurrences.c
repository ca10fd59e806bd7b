#include "ir/recurrences.h"

// A smaller matrix is as well stored as computed again.
enum { LEAST_LARGE_SIDE = 4, LEAST_LARGE_ENTRIES = 32 };

static bool has_large_shape(const Node *node) {
  const Size *sizes = node->shape.sizes;
  for (int i = 0; i < 2; i++)
    if (!sizes[i].terms && sizes[i].fixed < LEAST_LARGE_SIDE) return false;
  return sizes[0].terms || sizes[1].terms || sizes[0].fixed * sizes[1].fixed >= LEAST_LARGE_ENTRIES;
}

bool is_large_matrix(const Node *node) {
  if (!has_large_shape(node) || !node->input_count || node->op == OP_BROADCAST) return false;
  bool only_repeats = node->op == OP_SPREAD || node->op == OP_SLICE || node->op == OP_SPLIT;
  return !only_repeats || is_large_matrix(node->inputs[0]);
}

bool reads_last_step(const Node *user, const Node *delay) {
  return user->axis == delay->axis && user->op == (delay->distance > 0 ? OP_LAST : OP_FIRST);
}

static bool stands_alone(const Node *node) {
  return op_form(node->op) == FORM_PRODUCT || op_form(node->op) == FORM_FOREIGN;
}

static bool has_rows_of(const Node *node, const Node *delay) {
  return node->axes.ragged_count == 1 && same_rows(node->axes, delay->axes);
}

static Recurrences describe_loops(const Graph *graph, Components components) {
  Recurrences all = {components, NEW_ARRAY(graph->arena, Recurrence, components.count)};
  EACH(node, graph->nodes) {
    if (!in_cycle(components, node)) continue;
    Recurrence *loop = recurrence_of(all, node);
    if (node->op == OP_DELAY && (!loop->delay || is_resumed(loop->delay))) loop->delay = node;
    if (stands_alone(node) && !loop->obstacle) loop->obstacle = node;
    // The state at each chunk is stored, so that all the chunks can be read at once.
    loop->has_matrices |= node->op == OP_DELAY && is_large_matrix(node) && !axis_is_chunks(node->axis);
  }
  EACH(node, graph->nodes) {
    Recurrence *loop = recurrence_of(all, node);
    if (!loop->delay) continue;
    // A checkpoint holds one step, which is not enough to resume a `shift` from.
    loop->has_matrices &= !loop->obstacle && has_rows_of(node, loop->delay) &&
                          node->axes.kind == SEQ_SPACE_EXAMPLES &&
                          (node->op != OP_SHIFT || node->axis != loop->delay->axis);
    loop->recomputes |= is_resumed(node) && loop->delay->distance < 0;
  }
  return all;
}

Recurrences find_cycles(const Graph *graph) { return describe_loops(graph, find_components(graph)); }

// Whether the node could be computed at each step of the delay's loop.
static bool may_join(Recurrences cycles, const Node *node, const Node *delay) {
  if (!has_rows_of(node, delay) || node->region || node->is_backward != delay->is_backward) return false;
  const Recurrence *own = recurrence_of(cycles, node);
  if (own->delay)
    return !own->obstacle &&
           (own->delay->distance == delay->distance || is_resumed(own->delay) || is_resumed(delay));
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i]->axes.ragged_count > 1) return false;
  return !stands_alone(node) && !op_is_read_outside(node->op) && node->op != OP_FOREIGN_GRADIENT &&
         node->op != OP_CUMSUM_OVER && (node->axis == NO_AXIS || axis_is_fixed(node->axis));
}

// The nodes that should share a loop are tied in a ring, which makes them one component.
typedef struct {
  Recurrences cycles;
  const Nodes *users;
  Node **ties;
  Nodes group;
  Arena *arena;
} Grouper;

static void tie(Grouper *g, Node *node) {
  if (g->ties[node->id] || !may_join(g->cycles, node, g->group.items[0])) return;
  g->ties[node->id] = g->group.items[g->group.count - 1];
  g->ties[g->group.items[0]->id] = node;
  PUSH(g->arena, g->group, node);
}

// All that can be reached from a state through large matrices, and what reads those.
static void tie_group(Grouper *g, Node *state) {
  g->group = (Nodes){0};
  PUSH(g->arena, g->group, state);
  g->ties[state->id] = state;
  EACH(node, g->group) {
    if (!is_large_matrix(node)) continue;
    EACH(user, g->users[node->id]) tie(g, user);
    for (int i = 0; i < node->input_count; i++)
      if (is_large_matrix(node->inputs[i])) tie(g, node->inputs[i]);
  }
}

Recurrences find_recurrences(const Graph *graph) {
  Grouper g = {find_cycles(graph), .arena = graph->arena};
  EACH(node, graph->nodes) {
    if (node->op != OP_DELAY || !recurrence_of(g.cycles, node)->has_matrices || !is_large_matrix(node))
      continue;
    if (!g.ties) {
      g.users = find_users(graph);
      g.ties = NEW_ARRAY(graph->arena, Node *, graph->nodes.count);
    }
    if (!g.ties[node->id]) tie_group(&g, node);
  }
  if (!g.ties) return g.cycles;

  // Whatever lies on a path out of a group and back is now in it too. If that cannot be, as with a product
  // between two reads of a state, the group falls apart into its cycles, and they store their matrices.
  Recurrences tied = describe_loops(graph, find_tied_components(graph, g.ties));
  bool *is_broken = NEW_ARRAY(graph->arena, bool, tied.components.count), any_broken = false;
  EACH(node, graph->nodes) {
    const Node *delay = recurrence_of(tied, node)->delay;
    if (delay && !may_join(g.cycles, node, delay)) is_broken[tied.components.of[node->id]] = true;
  }
  EACH(node, graph->nodes)
    if (g.ties[node->id] && is_broken[tied.components.of[node->id]]) {
      g.ties[node->id] = NULL;
      any_broken = true;
    }
  return any_broken ? describe_loops(graph, find_tied_components(graph, g.ties)) : tied;
}
