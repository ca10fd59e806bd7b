// `past` and `near`: a sequence, of which each position of a query sees only a run.
//
// Each is a RENAME to a new axis. Which axis is the query can be told only as axes are solved: it is the one
// that the call around it steps along, or that of the call that it is given to, or else the sequence's own.
#include "elaborate/builtins.h"

#include <math.h>
#include <string.h>

// A limit of `inf`, or one that no sequence could reach, is none.
static bool read_limit(const Call *call, double least, int *limit) {
  Site site = argument_site(call, 1);
  double number = 0;
  if (!as_constant(site, argument_value(call, 1), least ? "a window" : "a distance", &number)) return false;
  if (number >= least && (number == floor(number) || !least)) {
    *limit = (int)fmin(number - least, SEQ_UNBOUNDED);
    return true;
  }
  if (least)
    ERROR(site, "`past` keeps a whole number of positions, at least 1, but this is %g", number);
  else
    ERROR(site, "`near` reaches 0 or more positions each way, but this is %g", number);
  return false;
}

static Value make_band(const Call *call, bool is_past) {
  Elaborator *e = call->site.e;
  Value value = argument_value(call, 0);
  if (value.kind != VALUE_TOKEN) value = tensor_value(as_tensor(argument_site(call, 0), value));
  int limit = SEQ_UNBOUNDED;
  if ((call->arguments.count > 1 && !read_limit(call, is_past, &limit)) || value.kind == VALUE_FAILED)
    return FAILED;
  Instance *owner = call->site.slot->instance;
  Node *over = call->options[0] ? axis_of(call->site, call->options[0]) : NULL;
  if (over) value.node = spread_along(graph_at(call->site), value.node, value.node->shape, over);
  value.node = make(graph_at(call->site), NODE(OP_RENAME, INPUTS(value.node), .along = step_axis_of(owner)));
  value.is_output_port = false;
  *map_place(e->arena, &e->bands, &value.node, sizeof value.node) =
      NEW(e->arena, BandRequest, call->builtin->name, is_past, limit, is_past ? 0 : limit, owner);
  if (is_past) return value;
  if (owner) PUSH(e->arena, owner->near_bands, value.node);
  if (limit) note_look_ahead(call, value.node);
  return value;
}

Value run_past(Call *call) { return make_band(call, true); }
Value run_near(Call *call) { return make_band(call, false); }

const BandRequest *band_request(const Elaborator *e, const Node *node) {
  return node->op == OP_RENAME ? map_find(&e->bands, &node, sizeof node) : NULL;
}

static int count_nears(const Expr *expr) {
  if (!expr) return 0;
  int count = expr->kind == EXPR_NAME && !strcmp(expr->name.text, "near");
  for (int i = 0; i < COUNT_OF(expr->operands); i++) count += count_nears(expr->operands[i]);
  EACH(argument, expr->arguments) count += count_nears(argument.value);
  return count;
}

// What `over:` names is read late, so a band may not have been made yet when a value along it is.
static int count_written_nears(Elaborator *e, const Definition *definition) {
  void **known = map_place(e->arena, &e->near_counts, &definition, sizeof definition);
  if (*known) return *(int *)*known;
  int count = 0;
  EACH(equation, definition->equations) count += count_nears(equation->value);
  *known = NEW(e->arena, int, count);
  return count;
}

Value out_of_bands(Site site, Instance *owner, Value value) {
  if (!owner || !owner->closure->definition || (value.kind != VALUE_TENSOR && value.kind != VALUE_TOKEN) ||
      value.node->op == OP_WEIGHT)
    return value;
  int count = count_written_nears(site.e, owner->closure->definition);
  for (int i = 0; i < count && i < SEQ_MAX_AXES; i++) {
    value.node = make(graph_at(site), NODE(OP_RENAME, INPUTS(value.node)));
    *map_place(site.e->arena, &site.e->band_exits, &value.node, sizeof value.node) = owner;
  }
  return value;
}

// Axes

// Those of one definition that hold the same positions are one axis, so that keys meet their values.
static int find_band_axis(Elaborator *e, const BandRequest *request, int from, int query) {
  Signature *signature = e->signature;
  Axis about = axis_in(signature, from);
  Band band = {query, request->behind, request->ahead, from};
  if (about.kind == AXIS_BAND) {
    band.behind = (int)fmin(band.behind, about.band.behind);
    band.ahead = (int)fmin(band.ahead, about.band.ahead);
    band.whole = about.band.whole;
  }
  intptr_t key[] = {(intptr_t)request->owner, about.sequence, query, band.behind, band.ahead};
  void **known = map_place(e->arena, &e->band_axes, key, sizeof key);
  if (*known) return *(int *)*known;
  if (from == query) band.whole = add_copy_of_axis(e, query);
  int original =
      about.sequence == axis_in(signature, query).sequence ? query : axis_of_sequence(e, about.sequence);
  int axis = add_axis(e->arena, signature,
                      (Axis){AXIS_BAND, about.name, about.sequence, .original = original, band});
  *known = NEW(e->arena, int, axis);
  return axis;
}

Axes solve_band(Elaborator *e, Node *node) {
  Axes given = ragged_axes(node->inputs[0]->axes);
  if (node->axis != NO_AXIS || !given.count) return derive_axes(node);
  int query = node->along && node->along->axis != NO_AXIS ? node->along->axis : given.list[0];
  if (!(node->along && node->along->axis != NO_AXIS) && axis_is_band(e->signature, query))
    query = axis_in(e->signature, query).band.query;
  node->axis = given.count > 1 ? axes_without(given, query).list[0] : given.list[0];
  node->to_axis = find_band_axis(e, band_request(e, node), node->axis, query);
  return derive_axes(node);
}

void solve_band_exit(const Elaborator *e, Node *node) {
  const Instance *owner = map_find(&e->band_exits, &node, sizeof node);
  if (!owner || node->axis != NO_AXIS) return;
  EACH(band, owner->near_bands)
    if (band->axis != NO_AXIS && axes_hold(node->inputs[0]->axes, band->to_axis) &&
        band->axis != axis_in(e->signature, band->to_axis).band.query) {
      node->axis = band->to_axis;
      node->to_axis = band->axis;
    }
}

// Rules

static bool check_request(Elaborator *e, const Node *node, const BandRequest *request) {
  const Signature *signature = e->signature;
  Axes given = ragged_axes(node->inputs[0]->axes);
  if (node->axis == NO_AXIS) {
    error_at(e->diagnostics, node->origin, "`%s` needs a sequence, but this value has no positions",
             request->name);
    return false;
  }
  Axis own = axis_in(signature, node->to_axis), from = axis_in(signature, node->axis);
  const char *query = axes_in_words(e->graph, axes_with(EXAMPLE_AXES, own.band.query));
  if (axis_is_band(signature, own.band.query) ||
      (from.kind == AXIS_BAND && from.band.query != own.band.query))
    return BREACH(error_at(e->diagnostics, node->origin,
                           "`%s` cannot be taken within another query's `past` or `near`", request->name),
                  "attend first, and take `past` or `near` of the result");
  if (axes_without(axes_without(given, node->axis), own.band.query).count ||
      (request->is_past && given.count > 1))
    return BREACH(error_at(e->diagnostics, node->origin,
                           "`%s` needs one sequence, but this value varies along %s", request->name,
                           axes_in_words(e->graph, given)),
                  "reduce the others away with `over:`");
  return !request->is_past || is_past(own) ||
         BREACH(error_at(e->diagnostics, node->origin,
                         "`past` looks back from the query's position along %s, but this lies along `%s`",
                         query, own.name),
                "pass another sequence whole, or the part of it that is `near(x, D)`");
}

// A past has no positions of its own while its sequence is still growing, only those that a query sees.
static bool check_pairs(Elaborator *e, const Node *node) {
  for (int i = 0; i < node->axes.ragged_count && node->axes.ragged_count > 1; i++) {
    Axis axis = axis_in(e->signature, node->axes.list[i]);
    if (is_past(axis) && !axes_hold(node->axes, axis.band.query))
      return BREACH(error_at(e->diagnostics, node->origin,
                             "this value varies along %s, but not along the query",
                             axes_in_words(e->graph, ragged_axes(node->axes))),
                    "work it out from `%s` itself, and take `past` of the result", axis.name);
  }
  return true;
}

bool check_bands(Elaborator *e, const Node *node) {
  const Signature *signature = e->signature;
  const BandRequest *request = band_request(e, node);
  if (request) return check_request(e, node, request);
  if (node->op == OP_AXIS && node->use == USE_STEPPED && node->axis == NO_AXIS &&
      input_axes(node).ragged_count)
    return BREACH(
        error_at(e->diagnostics, node->origin,
                 "this call's query is made from the `near` that it attends to"),
        "`near` is centred on the query, so write it in the call, and make the query from something else");
  if (node->op == OP_FIRST && node->axis != NO_AXIS) {
    int band = find_band(signature, node->inputs[0]->axes);
    if (band != NO_AXIS && axis_in(signature, band).band.query == node->axis)
      return BREACH(error_at(e->diagnostics, node->origin,
                             "`first` cannot take one query's part of a memory from `past` or `near`"),
                    "reduce the memory away first, with `over:`");
  }
  if (!axis_is_band(signature, node->axis)) return check_pairs(e, node);
  if (node->op == OP_DELAY || (node->op == OP_RENAME && node->along))
    return BREACH(error_at(e->diagnostics, node->op == OP_DELAY ? node->along->origin : node->origin,
                           "nothing steps along a memory from `past` or `near`"),
                  "run this on the sequence, and take `past` or `near` of the result");
  return node->op != OP_REVERSE || is_past(axis_in(signature, node->axis)) ||
         BREACH(error_at(e->diagnostics, node->origin, "a memory from `near` cannot be reversed"),
                "reverse the sequence before `near`");
}
