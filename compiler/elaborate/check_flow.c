// Which cycles are allowed, and that a model which trains can also decode.
#include "base/bounds.h"
#include "elaborate/elaborator.h"
#include "ir/recurrences.h"
#include "ir/windows.h"

#include <stdlib.h>
#include <string.h>

static const char *words_for(const Elaborator *e, const Node *node) {
  if (op_form(node->op) == FORM_ACCUMULATED) return "a reduction";
  if (band_request(e, node)) return arena_format(e->arena, "`%s`", band_request(e, node)->name);
  if (node->op == OP_RENAME) return "a `seq` input";
  if (is_overlap_tap(node)) return "`overlap`";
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
         node->axis != lead_port(signature)->axis;
}

// Whether some value that waits has been moved to this copy of the output's axis. Even where none is, a copy
// of a generated axis has a length that is not yet known.
static bool *find_waiting_copies(const Graph *graph, const bool *waits) {
  const Signature *signature = graph->signature;
  bool *copies = NEW_ARRAY(graph->arena, bool, signature->axes.count);
  EACH(axis, signature->axes)
    copies[axis_index] = axis.sequence == signature->lead && lead_port(signature)->axis == signature->lead;
  EACH(node, graph->nodes)
    if (node->op == OP_RENAME && node->axis != NO_AXIS && !axis_is_fixed(node->to_axis) && waits[node->id] &&
        !narrows_pairs(signature, node))
      copies[axis_index(node->to_axis)] = true;
  return copies;
}

static bool sees_future(const Graph *graph, const bool *waits, const bool *waiting_copies, const Node *node) {
  if (!looks_ahead_of_output(graph, node)) return false;
  if (node->op == OP_RENAME ? narrows_pairs(graph->signature, node)
                            : node->axis != lead_port(graph->signature)->axis)
    return waiting_copies[axis_index(node->axis)];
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

// That of the `train` block, or 0.
static long window_setting(const Signature *signature) {
  EACH(setting, signature->settings)
    if (!strcmp(setting.name, "window")) return strtol(setting.value, NULL, 10);
  return 0;
}

static bool asks_for_windows(const Signature *signature) {
  return window_setting(signature) || lead_port(signature)->continuous;
}

// The next window gets only the earlier positions of single sequences, and nothing for each pair.
static bool outlasts_pairs(const Signature *signature, const Node *node) {
  Axes axes =
      node->input_count && node->op != OP_AXIS ? axes_union(node->axes, node->inputs[0]->axes) : node->axes;
  for (int i = 0; i < axes.ragged_count; i++) {
    Axis axis = axis_in(signature, axes.list[i]);
    int query = axis.band.query;
    if (axis.kind != AXIS_BAND || !is_windowed(signature, query) || op_form(node->op) == FORM_NOTE) continue;
    bool moves = node->axis == query && node->op != OP_RENAME;
    if ((moves && (is_past(axis) || !looks_ahead(node))) ||
        (is_past(axis) && axes_without(node->axes, query).ragged_count > 1))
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

static void check_histories(Elaborator *e) {
  Signature *signature = e->signature;
  const bool *used = find_upstream(e->graph, e->graph->results);
  Recurrences cycles = find_cycles(e->graph);
  EACH(node, e->graph->nodes) {
    if (e->spoilt[node->id] || !used[node->id]) continue;
    if (!signature->window_obstacle && outlasts_pairs(signature, node))
      obstruct_windows(e, node->origin,
                       arena_format(e->arena,
                                    "`%s` needs a value for each position of a memory from `past` or `near`, "
                                    "and a window passes on none to the next",
                                    node->path ? node->path : "result"));
    const Node *delay = recurrence_of(cycles, node)->delay;
    bool reads_history =
        node->op == OP_SHIFT || (frames_reach_back(node) && is_windowed(signature, node->to_axis));
    if (!signature->window_obstacle && reads_history && is_windowed(signature, node->axis) && delay &&
        delay->axis != node->axis)
      obstruct_windows(e, node->origin,
                       arena_format(e->arena,
                                    "this `%s` is in a cycle along another axis, so it has no history",
                                    op_name(node->op)));
  }
}

// A window is a part of one axis, so every output must have a value at each of its positions.
static bool check_windowed_outputs(Elaborator *e) {
  const Signature *signature = e->signature;
  for (int index = signature->input_count; index < signature->ports.count; index++) {
    const SeqPort *port = &signature->ports.items[index];
    const char *problem = port->axis == NO_AXIS                      ? "is no sequence"
                          : port->form == SEQ_FORM_CTC               ? "has no place among its frames"
                          : port->axis != lead_port(signature)->axis ? "does not lie along the other outputs"
                                                                     : NULL;
    if (!problem) continue;
    obstruct_windows(
        e, (*result_of(e->graph, index, SEQ_RESULT_OUTPUT))->origin,
        arena_format(e->arena, "`%s` %s, so it cannot be cut into windows", port->name, problem));
    return false;
  }
  return true;
}

static int64_t least_common_multiple(int64_t a, int64_t b) {
  int64_t divisor = a;
  for (int64_t rest = b, next; rest; divisor = rest, rest = next) next = divisor % rest;
  return a / divisor * b;
}

// A window must hold whole frames of each hop that `return` depends on. Other frames are the loss's, which
// may cover one window. Returns the last node that raised the multiple, or NULL if it is 1.
static const Node *find_window_multiple(Elaborator *e, const bool *needed) {
  Signature *signature = e->signature;
  const Node *framed = NULL;
  int64_t multiple = 1;
  EACH(node, e->graph->nodes) {
    if (!needed[node->id] || e->spoilt[node->id]) continue;
    for (int i = -1; i < node->axes.ragged_count && multiple <= MAX_FRAME; i++) {
      int axis = i < 0 ? node->axis : node->axes.list[i];
      if (axis == NO_AXIS || axis_is_fixed(axis)) continue;
      SeqFraming framing = framing_in(signature, axis_in(signature, axis).sequence);
      if (framing.port != lead_port(signature)->axis || multiple % framing.hop == 0) continue;
      multiple = least_common_multiple(multiple, framing.hop);
      framed = node;
    }
  }
  signature->window_multiple = multiple <= MAX_FRAME ? (int)multiple : 1;
  return framed;
}

static void check_window_multiple(Elaborator *e, const Node *framed) {
  int multiple = e->signature->window_multiple;
  long window = window_setting(e->signature);
  if (window % multiple)
    add_help(error_at(e->diagnostics, framed->origin,
                      "a `window` of %ld would end within one of these frames", window),
             "make it a multiple of %d, such as %ld", multiple, window + multiple - (window % multiple));
}

static void report_look_ahead(Elaborator *e, const Node *culprit) {
  const char *along = e->signature->ports.items[lead_port(e->signature)->axis].name;
  if (is_overlap_tap(culprit) || (culprit->op == OP_OVERLAP && count_overlaps(framing_of(culprit)) > 1)) {
    const char *remedy = lead_port(e->signature)->continuous ? "a stream needs a size of at most the hop"
                                                             : "cut the sequences with --segment instead";
    obstruct_windows(e, culprit->origin,
                     arena_format(e->arena,
                                  "`overlap` here has a size above its hop, so it would see frames of `%s` "
                                  "past the end of a window; %s",
                                  along, remedy));
    return;
  }
  const char *reason = arena_format(e->arena, "%s here would see positions of `%s` past the end of a window",
                                    words_for(e, culprit), along);
  Diagnostic *error = obstruct_windows(e, culprit->origin, reason);
  if (error) advise_looking_back(e->signature, error, culprit);
}

// A model that cannot run in windows is an error only if it asks for them. Otherwise it keeps the reason, for
// whoever passes --window.
static void check_windows(Elaborator *e, const bool *needed) {
  const Graph *graph = e->graph;
  const Node *framed = find_window_multiple(e, needed), *culprit = NULL;
  EACH(node, graph->nodes) {
    if (e->spoilt[node->id] || !looks_past_window(e->signature, node)) continue;
    e->signature->looks_ahead = true;
    // A mean is both a length and a sum, and is known to users as a reduction.
    bool is_mean = culprit && culprit->op == OP_LENGTH &&
                   !memcmp(&culprit->origin.span, &node->origin.span, sizeof(Span));
    if ((!culprit || is_mean) && needed[node->id]) culprit = node;
  }
  if (!check_windowed_outputs(e)) return;
  if (framed && e->signature->window_multiple == 1)
    obstruct_windows(
        e, framed->origin,
        arena_format(e->arena,
                     "no window of up to %d positions is a multiple of this hop and those before it",
                     MAX_FRAME));
  else if (culprit)
    report_look_ahead(e, culprit);
  else if (framed)
    check_window_multiple(e, framed);
}

void check_causality(Elaborator *e) {
  const Graph *graph = e->graph;
  const SeqPort *output = lead_port(e->signature);
  // The other outputs are worked out once the lead is whole.
  const bool *needed = find_predicting(graph, ALL_OUTPUTS),
             *leads = find_predicting(graph, e->signature->lead), *waits = find_waiting(graph);

  const bool *waiting_copies = find_waiting_copies(graph, waits);
  EACH(node, graph->nodes) {
    if (!leads[node->id] || e->spoilt[node->id] || !sees_future(graph, waits, waiting_copies, node)) continue;
    // A mean is both a sum and a length.
    spoil(e, node->along && node->op != OP_RENAME ? node->along : node);
    advise_looking_back(e->signature,
                        error_at(e->diagnostics, node->origin,
                                 "%s here would see positions of `%s` that are not yet decoded",
                                 words_for(e, node), output->name),
                        node);
  }
  check_windows(e, needed);
  check_histories(e);
  EACH(node, graph->nodes) {
    if (!needed[node->id] || !reads_output(e->signature, node)) continue;
    const SeqPort *port = &e->signature->ports.items[node->port];
    add_help(error_at(e->diagnostics, node->origin,
                      "`return` depends on `%s`, which is what it has to predict", port->name),
             port->axis == NO_AXIS ? "only the `loss` may read `%s`"
                                   : "read `previous(%s)`, the position before",
             port->name);
  }
}
