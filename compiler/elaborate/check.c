// The rules that need every node's axes: what each kind of definition promises, which cycles are allowed,
// and that a model which trains can also decode.
#include "elaborate/elaborator.h"
#include "ir/flow.h"

#include <string.h>

static void check_state(Elaborator *e, Obligation rule) {
  const Node *delay = rule.node, *next = delay->inputs[0], *start = delay->inputs[1];
  Axes memory = rule.other ? rule.other->axes : SINGLE_AXES;
  Axes in_start = axes_beyond(start->axes, memory), in_next = axes_beyond(next->axes, delay->axes);
  if (rule.other && axes_hold(memory, delay->axis))
    add_help(error_at(e->diagnostics, rule.other->origin,
                      "the state `%s` cannot lie along the axis that it steps along", rule.name),
             "a state lies along a `seq` input");
  else if (in_start.count)
    add_help(error_at(e->diagnostics, start->origin,
                      "the start of `%s` varies along %s, but a state starts once", rule.name,
                      axes_in_words(e->graph, in_start)),
             "take one value from the sequence, with `first`, `last` or `mean(..., over: ...)`");
  else if (in_next.count)
    add_help(error_at(e->diagnostics, next->origin, "`%s'` varies along %s, which `%s` does not", rule.name,
                      axes_in_words(e->graph, in_next), rule.name),
             "reduce it with `over:`, or declare the state `along` that input");
}

static void check_obligation(Elaborator *e, Obligation rule) {
  Axes axes = rule.node->axes;
  switch (rule.rule) {
  case MUST_BE_STATE: check_state(e, rule); break;
  case MUST_BE_SEQUENCE:
    if (!axes.count)
      error_at(e->diagnostics, rule.origin, "`%s` is a `seq` input, but this value has no positions",
               rule.name);
    break;
  case MUST_LEAVE_MEMORY:
    if (rule.other->axes.count && axes_within(rule.other->axes, axes))
      add_help(error_at(e->diagnostics, rule.origin, "an `attention`'s result must not vary along `%s`",
                        rule.name),
               "weigh and add it up: `sum(weights * %s, over: %s)`", rule.name, rule.name);
    break;
  case MUST_SEE_ONE:
    if (rule.node->axis == rule.other->axis)
      add_help(error_at(e->diagnostics, rule.origin,
                        "a `cell` sees one position at a time, but `%s` looks at others", rule.name),
               "keep what it needs in a state, or do this in an `encoder`");
    break;
  case MUST_FIT_OUTPUT:
    axes = axes_beyond(axes, rule.other->axes);
    if (axes.count)
      add_help(error_at(e->diagnostics, rule.origin, "the result varies along %s, but `%s` does not",
                        axes_in_words(e->graph, axes), rule.name),
               rule.other->axes.count ? "declare the output `along` that input, or attend to it"
                                      : "take one value, with `last` or `mean(..., over: ...)`");
    break;
  }
}

static const char *words_for(const Node *node) {
  switch (node->op) {
  case OP_SUM_OVER:
  case OP_MAX_OVER: return "a reduction";
  case OP_CUMSUM_OVER: return "`cumsum`";
  case OP_RENAME: return "a `seq` input";
  case OP_SHIFT: return "`shift`";
  case OP_REVERSE: return "`reverse`";
  case OP_LENGTH: return "`length`";
  case OP_FIRST: return "`first`";
  default: return "`last`";
  }
}

// The equations in a cycle, by path.
static const char *list_cycle(const Graph *graph, Components components, const Node *member) {
  const char *text = "";
  Map listed = {0};
  EACH(node, graph->nodes) {
    if (components.of[node->id] != components.of[member->id] || !node->path ||
        map_find_name(&listed, node->path))
      continue;
    map_put_name(graph->arena, &listed, node->path, node);
    if (listed.count > 12) return arena_format(graph->arena, "%s, ...", text);
    text = arena_format(graph->arena, "%s%s`%s`", text, *text ? ", " : "", node->path);
  }
  return text;
}

static void check_cycles(Elaborator *e) {
  const Graph *graph = e->graph;
  Components components = find_components(graph);
  const Node **delays = NEW_ARRAY(e->arena, const Node *, components.count);
  bool *reported = NEW_ARRAY(e->arena, bool, components.count);
  EACH(node, graph->nodes)
    if (node->op == OP_DELAY && !delays[components.of[node->id]]) delays[components.of[node->id]] = node;

  EACH(node, graph->nodes) {
    int component = components.of[node->id];
    if (!components.cyclic[component] || reported[component]) continue;
    int axis = delays[component]->axis;
    const char *along = axes_in_words(graph, axes_with(EXAMPLE_AXES, axis));
    Diagnostic *error = NULL;
    if (node->op == OP_DELAY && node->axis != axis)
      error = error_at(e->diagnostics, node->origin,
                       "this state steps along %s, but is in a cycle with one that steps along %s",
                       axes_in_words(graph, axes_with(EXAMPLE_AXES, node->axis)), along);
    else if (node->op != OP_DELAY && node->axis == axis)
      error = error_at(e->diagnostics, node->origin, "%s along %s is part of a cycle that steps along it",
                       words_for(node), along);
    if (error) add_help(error, "the cycle runs through %s", list_cycle(graph, components, node));
    reported[component] = error;
  }
}

static bool looks_ahead(const Node *node) {
  switch (node->op) {
  case OP_DELAY:
  case OP_FIRST:
  case OP_POSITION:
  case OP_CUMSUM_OVER: return false;
  case OP_SHIFT: return node->index < 0;
  default: return true;
  }
}

static void check_causality(Elaborator *e) {
  const Graph *graph = e->graph;
  const SeqPort *output = output_port(e->signature);
  bool *needed = NEW_ARRAY(e->arena, bool, graph->nodes.count), *waits = find_waiting(graph);
  needed[graph->results[SEQ_RESULT_OUTPUT]->id] = true;
  mark_upstream(graph, needed, NULL);

  // One equation may hold several nodes that look ahead, and the message names the first.
  Span blamed = {0};
  EACH(node, graph->nodes) {
    if (!needed[node->id] || !memcmp(&blamed, &node->origin.span, sizeof blamed)) continue;
    bool is_on_output = node->op == OP_RENAME || (output->axis != NO_AXIS && node->axis == output->axis);
    const Node *subject = node->op == OP_LENGTH ? node->along->inputs[0]
                          : node->input_count   ? node->inputs[0]
                                                : NULL;
    if (!subject || !is_on_output || !waits[subject->id] || !looks_ahead(node)) continue;
    blamed = node->origin.span;
    add_help(error_at(e->diagnostics, node->origin,
                      "%s here would see positions of `%s` that are not yet decoded", words_for(node),
                      output->name),
             "what `return` depends on may step along the output, and use `first`, `position`, `cumsum` and "
             "`shift` by 0 or more");
  }
  EACH(node, graph->nodes)
    if (needed[node->id] && node->op == OP_PORT && node->index == e->signature->ports.count - 1)
      add_help(error_at(e->diagnostics, node->origin,
                        "`return` depends on `%s`, which is what it has to predict", output->name),
               output->axis == NO_AXIS ? "only the `loss` may read `%s`"
                                       : "read `previous(%s)`, the position before",
               output->name);
}

void check_graph(Elaborator *e) {
  EACH(obligation, e->obligations) check_obligation(e, obligation);
  if (!e->diagnostics->error_count) check_cycles(e);
  if (!e->diagnostics->error_count) check_causality(e);
}
