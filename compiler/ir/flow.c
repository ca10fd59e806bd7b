#include "ir/flow.h"

Nodes *find_users(const Graph *graph) {
  Nodes *users = NEW_ARRAY(graph->arena, Nodes, graph->nodes.count);
  EACH(node, graph->nodes)
    for (int i = 0; i < node->input_count; i++) PUSH(graph->arena, users[node->inputs[i]->id], node);
  return users;
}

bool is_result(const Graph *graph, const Node *node) {
  EACH(result, graph->results)
    if (result == node) return true;
  return false;
}

static Nodes marked_nodes(const Graph *graph, const bool *marks) {
  Nodes marked = {0};
  EACH(node, graph->nodes)
    if (marks[node->id]) PUSH(graph->arena, marked, node);
  return marked;
}

void mark_downstream(const Graph *graph, bool *marks, Conducts *conducts) {
  Nodes *users = find_users(graph), marked = marked_nodes(graph, marks);
  EACH(node, marked)
    EACH(user, users[node->id])
      for (int i = 0; i < user->input_count && !marks[user->id]; i++)
        if (user->inputs[i] == node && (!conducts || conducts(graph, user, i))) {
          marks[user->id] = true;
          PUSH(graph->arena, marked, user);
        }
}

void mark_upstream(const Graph *graph, bool *marks, Conducts *conducts) {
  Nodes marked = marked_nodes(graph, marks);
  EACH(node, marked)
    for (int i = 0; i < node->input_count; i++)
      if (!marks[node->inputs[i]->id] && (!conducts || conducts(graph, node, i))) {
        marks[node->inputs[i]->id] = true;
        PUSH(graph->arena, marked, node->inputs[i]);
      }
}

static bool lies_along_output(const Graph *graph, const Node *user, int input) {
  (void)input;
  for (int i = 0; i < user->axes.ragged_count; i++)
    if (axis_in(graph->signature, user->axes.list[i]).sequence == lead_port(graph->signature)->axis)
      return true;
  return false;
}

bool *find_waiting(const Graph *graph) {
  bool *waits = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  bool generated = lead_port(graph->signature)->axis >= graph->signature->input_count;
  EACH(node, graph->nodes)
    waits[node->id] = node->op == OP_PREVIOUS || (generated && lies_along_output(graph, node, 0));
  mark_downstream(graph, waits, lies_along_output);
  return waits;
}

bool *find_upstream(const Graph *graph, Nodes roots) {
  bool *marks = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(root, roots)
    if (root) marks[root->id] = true;
  mark_upstream(graph, marks, NULL);
  return marks;
}

bool *find_predicting(const Graph *graph, int port) {
  const Signature *signature = graph->signature;
  Nodes roots = {0};
  for (int output = signature->input_count; output < signature->ports.count; output++) {
    if (port != ALL_OUTPUTS && output != port) continue;
    PUSH(graph->arena, roots, *result_of(graph, output, SEQ_RESULT_OUTPUT));
    PUSH(graph->arena, roots, *result_of(graph, output, SEQ_RESULT_DETAIL));
  }
  return find_upstream(graph, roots);
}

bool reads_previous(const Graph *graph) {
  const bool *needed = find_predicting(graph, ALL_OUTPUTS);
  EACH(node, graph->nodes)
    if (node->op == OP_PREVIOUS && needed[node->id]) return true;
  return false;
}

bool is_decoded_by_steps(const Graph *graph) {
  const SeqPort *lead = lead_port(graph->signature);
  return (lead->axis >= graph->signature->input_count && lead->form != SEQ_FORM_CTC) || reads_previous(graph);
}

bool looks_ahead(const Node *node) {
  const OpInfo *info = op_info(node->op);
  return info->sees == SEES_ALL || (info->payload == PAYLOAD_DISTANCE && node->distance < 0);
}

static bool is_past_of(const Signature *signature, int axis, int query) {
  return is_past(axis_in(signature, axis)) && axis_in(signature, axis).band.query == query;
}

// A copy of the axis does no harm until something works along it, and a band that ends at the present never.
bool looks_ahead_of_output(const Graph *graph, const Node *node) {
  const Signature *signature = graph->signature;
  int output = lead_port(signature)->axis;
  if (output == NO_AXIS || node->axis == NO_AXIS || axis_in(signature, node->axis).sequence != output ||
      op_form(node->op) == FORM_NOTE || node->op == OP_POSITION)
    return false;
  if (node->op == OP_RENAME && node->axes.ragged_count > 1)
    return !is_past_of(signature, node->axis, output) || !is_past_of(signature, node->to_axis, output);
  if (node->op == OP_RENAME)
    return axis_is_band(signature, node->to_axis) && !is_past_of(signature, node->to_axis, output);
  return node->axis == output ? looks_ahead(node) : !is_past_of(signature, node->axis, output);
}

// Tarjan's algorithm.
typedef struct {
  Components components;
  int *visited_at; // from 1
  Node **stack;
  Node *const *ties;
  int clock, height;
} Tarjan;

// Returns the earliest visit that is still open and can be reached from `node`.
static int explore(Tarjan *search, Node *node) {
  int *component_of = search->components.of;
  int earliest = search->visited_at[node->id] = ++search->clock, floor = search->height;
  search->stack[search->height++] = node;
  component_of[node->id] = -1;
  bool reads_itself = false;
  Node *tie = search->ties ? search->ties[node->id] : NULL;
  for (int i = 0; i < node->input_count + (tie != NULL); i++) {
    Node *input = i < node->input_count ? node->inputs[i] : tie;
    reads_itself |= input == node;
    int reached = !search->visited_at[input->id] ? explore(search, input)
                  : component_of[input->id] < 0  ? search->visited_at[input->id]
                                                 : earliest;
    if (reached < earliest) earliest = reached;
  }
  if (earliest < search->visited_at[node->id]) return earliest;
  int component = search->components.count++;
  search->components.cyclic[component] = reads_itself || search->height - floor > 1;
  while (search->height > floor) component_of[search->stack[--search->height]->id] = component;
  return earliest;
}

Components find_components(const Graph *graph) { return find_tied_components(graph, NULL); }

Components find_tied_components(const Graph *graph, Node *const *ties) {
  Arena *arena = graph->arena;
  int count = graph->nodes.count;
  Tarjan search = {.components = {NEW_ARRAY(arena, int, count), NEW_ARRAY(arena, bool, count), 0},
                   .visited_at = NEW_ARRAY(arena, int, count),
                   .stack = NEW_ARRAY(arena, Node *, count),
                   .ties = ties};
  EACH(node, graph->nodes)
    if (!search.visited_at[node->id]) explore(&search, node);
  return search.components;
}
