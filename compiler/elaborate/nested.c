// The rules for a nested axis, along which each word is a sequence of its own.
#include "elaborate/elaborator.h"
#include "ir/flow.h"

static const char *axis_in_words(const Elaborator *e, int axis) {
  return axes_in_words(e->graph, axes_with(EXAMPLE_AXES, axis));
}

static bool refuse_nested(Elaborator *e, const Node *node, int nested, const char *problem) {
  const char *name = axis_in(e->signature, nested).name;
  return BREACH(error_at(e->diagnostics, node->origin, "%s", problem),
                "first make one value for each word, with `last` or `max(..., over: %s)`", name);
}

static int first_nested(Axes axes) {
  int place = 0;
  while (parent_of_axis(axes.list[place]) == NO_AXIS) place++;
  return axes.list[place];
}

bool check_nesting(Elaborator *e, const Node *node) {
  bool has_operand =
      node->input_count && op_form(node->op) != FORM_NOTE && !(node->op == OP_SUM_OVER && node->is_input);
  Axes axes = has_operand ? axes_union(node->axes, node->inputs[0]->axes) : node->axes;
  if (!is_nested(axes)) return true;
  int nested = first_nested(axes), parent = parent_of_axis(nested);
  for (int i = 0; i < axes.ragged_count; i++)
    if (axis_in(e->signature, axes.list[i]).sequence != axis_in(e->signature, nested).sequence)
      return refuse_nested(
          e, node, nested,
          arena_format(e->arena, "this value varies along %s, which lies within a word, and also along %s",
                       axis_in_words(e, nested), axis_in_words(e, axes.list[i])));
  return !has_operand || node->axis != parent ||
         refuse_nested(
             e, node, nested,
             arena_format(e->arena,
                          "this works along %s, but its value also varies along %s, which lies within a word",
                          axis_in_words(e, parent), axis_in_words(e, nested)));
}

// All words take their steps together, so none can wait for the word before.
void check_nested_flow(Elaborator *e) {
  const Graph *graph = e->graph;
  Components components = find_components(graph);
  bool *steps_outside = NEW_ARRAY(e->arena, bool, components.count);
  EACH(node, graph->nodes)
    steps_outside[components.of[node->id]] |=
        node->op == OP_DELAY && !is_nested(node->axes) && in_cycle(components, node);
  const bool *waits = find_waiting(graph), *leads = find_predicting(graph, e->signature->lead);
  EACH(node, graph->nodes) {
    if (e->spoilt[node->id] || !is_nested(node->axes) || op_form(node->op) == FORM_NOTE) continue;
    bool reads_choice = false;
    for (int i = 0; i < node->input_count; i++) reads_choice |= leads[node->id] && waits[node->inputs[i]->id];
    if (!reads_choice && !steps_outside[components.of[node->id]]) continue;
    int nested = first_nested(node->axes);
    refuse_nested(e, node, nested,
                  arena_format(e->arena, "a value along %s cannot depend on %s", axis_in_words(e, nested),
                               reads_choice ? "`previous`" : "a state that it feeds from word to word"));
    spoil(e, node);
  }
}
