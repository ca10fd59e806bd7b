// The rules that need every node's axes. A node is checked after those that it is made from, and only if they
// are sound, so that each fault is reported where it starts.
#include "base/bounds.h"
#include "elaborate/elaborator.h"

const char *axes_in_words(const Graph *graph, Axes axes) {
  const char *text = axes.count ? "" : "nothing";
  for (int i = 0; i < axes.count; i++) {
    Axis axis = axis_in(graph->signature, axes.list[i]);
    text = arena_format(graph->arena, "%s%s%s`%s`", text,
                        !i                   ? ""
                        : i + 1 < axes.count ? ", "
                                             : " and ",
                        axis.kind == AXIS_COPY   ? "a copy of "
                        : is_past(axis)          ? "the past of "
                        : axis.kind == AXIS_BAND ? "a window of "
                                                 : "",
                        axis.name);
  }
  return text;
}

static bool check_fixed_axes(Elaborator *e, const Node *node) {
  if (node->op == OP_SPLIT && axes_hold(node->inputs[0]->axes, node->axis))
    return BREACH(error_at(e->diagnostics, node->origin, "this value already varies along `%s`",
                           axis_in(e->signature, node->axis).name),
                  "to split it further, declare another `axis`");
  double numbers = count_numbers(node->shape);
  for (int i = node->axes.ragged_count; i < node->axes.count; i++)
    numbers *= axis_in(e->signature, node->axes.list[i]).length;
  if (!has_fixed_axes(node->axes) || numbers <= MAX_TENSOR_LENGTH) return true;
  error_at(e->diagnostics, node->origin,
           "a value or weight may hold at most %d numbers, but this is %s along %s", MAX_TENSOR_LENGTH,
           shape_text(e->graph, node->shape), axes_in_words(e->graph, fixed_axes(node->axes)));
  return false;
}

// Whether the node is sound. If not, it says why.
static bool check_node(Elaborator *e, const Node *node) {
  if (node->axes.count > SEQ_MAX_AXES) {
    error_at(e->diagnostics, node->origin, "a value may vary along at most %d axes", SEQ_MAX_AXES);
    return false;
  }
  if (!check_fixed_axes(e, node) || !check_bands(e, node) || !check_nesting(e, node)) return false;
  if (op_info(node->op)->payload == PAYLOAD_FRAMING) return check_framing(e, node);
  if (node->op == OP_DELAY && node->axis == NO_AXIS) {
    add_help(
        error_at(e->diagnostics, node->along->origin, "this call has state, but no sequence to step along"),
        "give it an input, other than a `seq` one, that varies along a sequence%s",
        has_fixed_axes(input_axes(node->along)) ? "; nothing steps along a fixed axis" : "");
    return false;
  }
  if (node->op != OP_AXIS || node->use == USE_NONE || steps_with_caller(node) || axis_is_fixed(node->axis))
    return true;
  Axes axes = ragged_axes(named_axes(e->signature, node)), fixed = fixed_axes(input_axes(node));
  if (axes.count == 1 || (axes.count == 0 && node->use == USE_STEPPED)) return true;
  const char *found = axes_in_words(e->graph, axes);
  if (node->use == USE_STEPPED)
    add_help(error_at(e->diagnostics, node->origin,
                      "this call can step along one axis, but its inputs vary along %s", found),
             "reduce one away, or attend to it through a `seq` input");
  else if (!axes.count && fixed.count)
    add_help(
        error_at(e->diagnostics, node->origin, "expected a sequence, but this value varies only along %s",
                 axes_in_words(e->graph, fixed)),
        "a fixed axis is meant only if it is named: `over: %s`", axis_in(e->signature, fixed.list[0]).name);
  else if (!axes.count)
    error_at(e->diagnostics, node->origin, "expected a sequence, but this value has no positions");
  else
    add_help(
        error_at(e->diagnostics, node->origin, "expected one axis, but this value varies along %s", found),
        node->use == USE_IMPLIED ? "say which with `over:`"
                                 : "name a value that varies along only the one that is meant");
  return false;
}

void spoil(Elaborator *e, Node *node) {
  Nodes found = {0};
  PUSH(e->arena, found, node);
  e->spoilt[node->id] = true;
  EACH(each, found)
    EACH(dependant, e->dependants[each->id]) {
      if (!e->spoilt[dependant->id]) PUSH(e->arena, found, dependant);
      e->spoilt[dependant->id] = true;
    }
}

static bool check_start(Elaborator *e, Obligation rule) {
  const Node *delay = rule.node, *start = delay->inputs[1];
  Axes memory = rule.other ? rule.other->axes : SINGLE_AXES;
  Axes in_start = axes_without(ragged_axes(axes_beyond(start->axes, memory)), parent_of_axis(delay->axis));
  if (rule.other && axes_hold(memory, delay->axis))
    return BREACH(error_at(e->diagnostics, rule.other->origin,
                           "the state `%s` cannot lie along the axis that it steps along", rule.name),
                  "a state lies along a `seq` input");
  for (const Node *given = start->inputs[0]; given->op == OP_RENAME && axis_is_fixed(given->to_axis);
       given = given->inputs[0])
    if (given->axis != NO_AXIS && axes_hold(delay->axes, given->axis))
      return BREACH(
          error_at(e->diagnostics, start->origin,
                   "the start of `%s` varies along `%s`, which could be the call's own or that of its input",
                   rule.name, axis_in(e->signature, given->axis).name),
          "give the input's axis another name");
  return !in_start.count ||
         BREACH(error_at(e->diagnostics, start->origin,
                         "the start of `%s` varies along %s, but a state starts once", rule.name,
                         axes_in_words(e->graph, in_start)),
                "take one value from the sequence, with `first`, `last` or `mean(..., over: ...)`");
}

static bool check_next(Elaborator *e, Obligation rule) {
  const Node *next = rule.node->inputs[0];
  Axes in_next = axes_beyond(next->axes, rule.node->axes);
  return !in_next.count ||
         BREACH(error_at(e->diagnostics, next->origin, "`%s'` varies along %s, which `%s` does not",
                         rule.name, axes_in_words(e->graph, in_next), rule.name),
                "reduce it with `over:`, or declare the state `along` that input");
}

static bool check_obligation(Elaborator *e, Obligation rule) {
  Axes axes = ragged_axes(rule.node->axes), named = rule.other ? ragged_axes(rule.other->axes) : SINGLE_AXES;
  switch (rule.rule) {
  case MUST_BE_STATE: return check_start(e, rule);
  case MUST_BE_SEQUENCE:
    return axes.count ||
           BREACH(error_at(e->diagnostics, rule.origin, "`%s` is a `seq` input, but this value %s", rule.name,
                           has_fixed_axes(rule.node->axes) ? "varies only along a fixed axis"
                                                           : "has no positions"),
                  "give it a whole sequence, such as an encoder's result");
  case MUST_LEAVE_MEMORY:
    return !named.count || !axes_within(named, axes) ||
           BREACH(error_at(e->diagnostics, rule.origin, "an `attention`'s result must not vary along `%s`",
                           rule.name),
                  "weigh and add it up: `sum(weights * %s, over: %s)`", rule.name, rule.name);
  case MUST_SPARE_CELL:
    return !axes_hold(named, rule.node->axis) ||
           BREACH(error_at(e->diagnostics, rule.origin,
                           "a `cell` sees no later position than its own, but `%s` looks ahead", rule.name),
                  "that holds for all that the cell `%s` calls; keep what it needs in a state, or do this in "
                  "a model or an `encoder` that no cell calls",
                  rule.cell->closure->name);
  case MUST_LEAVE_WORDS:
    return !is_nested(axes) || BREACH(error_at(e->diagnostics, rule.origin,
                                               "a `loss` cannot vary along %s, which lies within a word",
                                               axes_in_words(e->graph, axes)),
                                      "reduce it with `sum` or `mean`, and `over:`");
  case MUST_BE_FRAMES: return check_frames_of_ctc(e, rule);
  case MUST_FIT_OUTPUT: break;
  }
  Axes fixed = fixed_axes(rule.node->axes);
  if (fixed.count) {
    advise_joining(e,
                   error_at(e->diagnostics, rule.origin,
                            "the result varies along %s, but an output has no fixed axis",
                            axes_in_words(e->graph, fixed)),
                   fixed);
    return false;
  }
  axes = axes_beyond(axes, named);
  for (int i = 0; i < axes.count; i++)
    if (axis_is_band(e->signature, axes.list[i]))
      return BREACH(
          error_at(e->diagnostics, rule.origin, "the result varies along %s, but `%s` does not",
                   axes_in_words(e->graph, axes), rule.name),
          "name the memory and reduce over it, as in `let m = past(x, 3)` and `mean(m, over: m)`; keys and "
          "values share an axis only if both have the same `past` or `near`");
  if (named.count && axes.count && axis_in(e->signature, axes.list[0]).kind == AXIS_FRAMES)
    return BREACH(error_at(e->diagnostics, rule.origin, "the result varies along %s, but `%s` does not",
                           axes_in_words(e->graph, axes), rule.name),
                  "go back from the frames with `overlap`, attend to them, or return `ctc(...)` for text");
  return !axes.count ||
         BREACH(error_at(e->diagnostics, rule.origin, "the result varies along %s, but `%s` does not",
                         axes_in_words(e->graph, axes), rule.name),
                named.count ? "reduce it with `over:`, attend to it, or declare the output `along` that input"
                            : "take one value, with `last` or `mean(..., over: ...)`");
}

static void spoil_unknowns(Elaborator *e, Nodes order) {
  e->spoilt = NEW_ARRAY(e->arena, bool, order.count);
  EACH(node, order)
    if (node->op == OP_UNKNOWN) spoil(e, node);
}

static void enforce(Elaborator *e, Obligation rule, bool (*holds)(Elaborator *, Obligation)) {
  if (!e->spoilt[rule.node->id] && !(rule.other && e->spoilt[rule.other->id]) && !holds(e, rule))
    spoil(e, rule.node);
}

void check_graph(Elaborator *e, Nodes order) {
  spoil_unknowns(e, order);
  Ints *rules = NEW_ARRAY(e->arena, Ints, order.count);
  EACH(rule, e->obligations)
    if (rule.rule != MUST_FIT_OUTPUT) PUSH(e->arena, rules[rule.node->id], rule_index);
  EACH(node, order) {
    if (!e->spoilt[node->id] && !check_node(e, node)) spoil(e, node);
    EACH(index, rules[node->id]) enforce(e, e->obligations.items[index], check_obligation);
  }
  // A state's next value may come after all else in the order, and the result follows from it.
  EACH(rule, e->obligations)
    if (rule.rule == MUST_BE_STATE) enforce(e, rule, check_next);
  EACH(rule, e->obligations)
    if (rule.rule == MUST_FIT_OUTPUT) enforce(e, rule, check_obligation);
  if (has_outputs(e->graph)) check_nested_flow(e);
  check_cycles(e);
  if (has_outputs(e->graph)) check_causality(e);
}
