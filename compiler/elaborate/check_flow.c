// Which cycles are allowed, and that a model which trains can also decode.
#include "elaborate/elaborator.h"
#include "ir/recurrences.h"

#include <string.h>

static const char *words_for(const Elaborator *e, const Node *node) {
  if (op_form(node->op) == FORM_ACCUMULATED) return "a reduction";
  if (band_request(e, node)) return arena_format(e->arena, "`%s`", band_request(e, node)->name);
  if (node->op == OP_RENAME) return "a `seq` input";
  return arena_format(e->arena, "`%s`", op_name(node->op == OP_CUMSUM_OVER ? OP_CUMSUM : node->op));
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

void check_cycles(Elaborator *e) {
  const Graph *graph = e->graph;
  Components components = find_components(graph);
  const Node **delays = NEW_ARRAY(e->arena, const Node *, components.count);
  EACH(node, graph->nodes)
    if (node->op == OP_DELAY && !delays[components.of[node->id]]) delays[components.of[node->id]] = node;

  EACH(node, graph->nodes) {
    int component = components.of[node->id];
    if (!components.cyclic[component] || e->spoilt[node->id]) continue;
    int axis = delays[component]->axis;
    const char *along = axes_in_words(graph, axes_with(EXAMPLE_AXES, axis));
    Diagnostic *error = NULL;
    bool looks_back = node->op == OP_RENAME
                          ? node->axis != NO_AXIS && is_past(axis_in(e->signature, node->to_axis))
                          : node->op == OP_SHIFT && !looks_ahead(node);
    if (node->op == OP_DELAY && node->axis != axis)
      error = error_at(e->diagnostics, node->origin,
                       "this state steps along %s, but is in a cycle with one that steps along %s",
                       axes_in_words(graph, axes_with(EXAMPLE_AXES, node->axis)), along);
    else if (node->op != OP_DELAY && node->axis == axis && !looks_back)
      error = error_at(e->diagnostics, node->origin, "%s along %s is part of a cycle that steps along it",
                       words_for(e, node), along);
    if (!error) continue;
    if (error->wants_help)
      add_help(error, "the cycle runs through %s%s", list_cycle(graph, components, node),
               node->op == OP_RENAME ? "; only `past(...)` of it is there at each step" : "");
    spoil(e, node);
  }
}

// As `near` of scores does. Each query keeps its own, so they are known ahead if the memory is.
static bool narrows_pairs(const Signature *signature, const Node *node) {
  return node->op == OP_RENAME && node->axes.ragged_count > 1 && axis_is_band(signature, node->to_axis) &&
         node->axis != output_port(signature)->axis;
}

// Whether some value that waits has been moved to this copy of the output's axis. Even where none is, a copy
// of a generated axis has a length that is not yet known.
static bool *find_waiting_copies(const Graph *graph, const bool *waits) {
  const Signature *signature = graph->signature;
  bool *copies = NEW_ARRAY(graph->arena, bool, signature->axes.count);
  EACH(axis, signature->axes) copies[axis_index] = axis.port == signature->ports.count - 1;
  EACH(node, graph->nodes)
    if (node->op == OP_RENAME && node->axis != NO_AXIS && !axis_is_fixed(node->to_axis) && waits[node->id] &&
        !narrows_pairs(signature, node))
      copies[node->to_axis] = true;
  return copies;
}

static bool sees_future(const Graph *graph, const bool *waits, const bool *waiting_copies, const Node *node) {
  if (!looks_ahead_of_output(graph, node)) return false;
  if (node->op == OP_RENAME ? narrows_pairs(graph->signature, node)
                            : node->axis != output_port(graph->signature)->axis)
    return waiting_copies[node->axis];
  return waits[(node->op == OP_LENGTH ? node->along : node)->inputs[0]->id];
}

#define WHAT_MAY_STEP                                                                                        \
  "what `return` depends on may step along the output, and use `first`, `position`, `cumsum`, `past` and "   \
  "`shift` by 0 or more"

static void advise_looking_back(const Signature *signature, Diagnostic *error, const Node *culprit) {
  if (culprit->op == OP_RENAME || axis_in(signature, culprit->axis).kind == AXIS_COPY)
    add_help(error, "this memory holds later positions, and no mask changes that; pass `past(x)`, or "
                    "`past(x, W)` for only the last W");
  else
    add_help(error, WHAT_MAY_STEP);
}

static bool asks_for_windows(const Signature *signature) {
  EACH(setting, signature->settings)
    if (!strcmp(setting.name, "window")) return true;
  return output_port(signature)->continuous;
}

// The next window gets only the earlier positions of single sequences, and nothing for each pair.
static bool outlasts_pairs(const Signature *signature, const Node *node) {
  int output = output_port(signature)->axis;
  Axes axes =
      node->input_count && node->op != OP_AXIS ? axes_union(node->axes, node->inputs[0]->axes) : node->axes;
  for (int i = 0; i < axes.ragged_count; i++) {
    Axis axis = axis_in(signature, axes.list[i]);
    if (axis.kind != AXIS_BAND || axis.band.query != output || op_form(node->op) == FORM_NOTE) continue;
    bool moves = node->axis == output && node->op != OP_RENAME;
    if ((moves && (is_past(axis) || !looks_ahead(node))) ||
        (is_past(axis) && axes_without(node->axes, output).ragged_count > 1))
      return true;
  }
  return false;
}

static Diagnostic *obstruct_windows(Elaborator *e, Origin origin, const char *reason) {
  Span span = outside_prelude(origin).span;
  e->signature->window_obstacle =
      arena_format(e->arena, "%s:%d: %s", base_name(span.source->name), locate(span).line, reason);
  return asks_for_windows(e->signature) ? error_at(e->diagnostics, origin, "%s", reason) : NULL;
}

static void check_histories(Elaborator *e, const bool *needed) {
  Signature *signature = e->signature;
  bool *used = arena_copy(e->arena, needed, (size_t)e->graph->nodes.count);
  if (e->graph->results[SEQ_RESULT_LOSS]) used[e->graph->results[SEQ_RESULT_LOSS]->id] = true;
  mark_upstream(e->graph, used, NULL);
  Recurrences cycles = find_cycles(e->graph);
  EACH(node, e->graph->nodes) {
    if (e->spoilt[node->id] || !used[node->id]) continue;
    if (needed[node->id] && !signature->unbounded_past.span.source && band_request(e, node) &&
        axis_in(signature, node->to_axis).band.behind == SEQ_UNBOUNDED)
      signature->unbounded_past = node->origin;
    if (!signature->window_obstacle && outlasts_pairs(signature, node))
      obstruct_windows(e, node->origin,
                       arena_format(e->arena,
                                    "`%s` needs a value for each position of a memory from `past` or `near`, "
                                    "and a window passes on none to the next",
                                    node->path ? node->path : "result"));
    const Node *delay = recurrence_of(cycles, node)->delay;
    if (!signature->window_obstacle && node->op == OP_SHIFT && node->axis == output_port(signature)->axis &&
        delay && delay->axis != node->axis)
      obstruct_windows(e, node->origin,
                       "this `shift` is in a cycle along another axis, so it has no history");
  }
}

// A model that cannot run in windows is an error only if it asks for them. Otherwise it keeps the reason, for
// whoever passes --window.
static void check_windows(Elaborator *e, const bool *needed) {
  const Graph *graph = e->graph;
  const SeqPort *output = output_port(e->signature);
  const Node *culprit = output->axis == NO_AXIS ? graph->results[SEQ_RESULT_OUTPUT] : NULL;
  EACH(node, graph->nodes) {
    if (output->axis == NO_AXIS || e->spoilt[node->id] || !looks_ahead_of_output(graph, node)) continue;
    e->signature->looks_ahead = true;
    // A mean is both a length and a sum, and is known to users as a reduction.
    bool is_mean = culprit && culprit->op == OP_LENGTH &&
                   !memcmp(&culprit->origin.span, &node->origin.span, sizeof(Span));
    if ((!culprit || is_mean) && needed[node->id]) culprit = node;
  }
  if (!culprit) return;
  e->signature->look_ahead = culprit->origin;
  e->signature->look_ahead_words = output->axis == NO_AXIS ? NULL : words_for(e, culprit);
  const char *reason =
      output->axis == NO_AXIS
          ? arena_format(e->arena, "`%s` is no sequence, so it cannot be cut into windows", output->name)
          : arena_format(e->arena, "%s here would see positions of `%s` past the end of a window",
                         words_for(e, culprit), e->signature->ports.items[output->axis].name);
  Diagnostic *error = obstruct_windows(e, culprit->origin, reason);
  if (error && output->axis != NO_AXIS) advise_looking_back(e->signature, error, culprit);
}

void check_causality(Elaborator *e) {
  const Graph *graph = e->graph;
  const SeqPort *output = output_port(e->signature);
  bool *needed = NEW_ARRAY(e->arena, bool, graph->nodes.count), *waits = find_waiting(graph);
  needed[graph->results[SEQ_RESULT_OUTPUT]->id] = true;
  mark_upstream(graph, needed, NULL);

  const bool *waiting_copies = find_waiting_copies(graph, waits);
  EACH(node, graph->nodes) {
    if (!needed[node->id] || e->spoilt[node->id] || !sees_future(graph, waits, waiting_copies, node))
      continue;
    // A mean is both a sum and a length.
    spoil(e, node->along && node->op != OP_RENAME ? node->along : node);
    advise_looking_back(e->signature,
                        error_at(e->diagnostics, node->origin,
                                 "%s here would see positions of `%s` that are not yet decoded",
                                 words_for(e, node), output->name),
                        node);
  }
  check_windows(e, needed);
  check_histories(e, needed);
  EACH(node, graph->nodes)
    if (needed[node->id] && op_reads_port(node->op) && node->port == e->signature->ports.count - 1)
      add_help(error_at(e->diagnostics, node->origin,
                        "`return` depends on `%s`, which is what it has to predict", output->name),
               output->axis == NO_AXIS ? "only the `loss` may read `%s`"
                                       : "read `previous(%s)`, the position before",
               output->name);
}
