// Calls: binds arguments, and holds each kind of definition to its rules.
#include "base/bounds.h"
#include "elaborate/builtins.h"

#include <string.h>

Value evaluate_callee(Site site, const Expr *expr) {
  site = site_of(site, expr);
  DESCEND(site);
  if (!take_steps(site, 1 + expr->arguments.count)) return FAILED;
  if (expr->kind == EXPR_BRACKETS) {
    Value plain = evaluate_callee(site, expr->operands[0]);
    return plain.kind == VALUE_FAILED ? plain : apply_settings(site, plain.closure, expr->arguments);
  }
  Value value = expr->kind == EXPR_NAME ? read_name(site, expr, true) : evaluate(site, expr);
  if (value.kind == VALUE_DEFINITION || value.kind == VALUE_FAILED) return value;
  Diagnostic *error = ERROR(site, "only a definition can be called, and this is %s", describe(site, value));
  if (value.kind == VALUE_INITIALISER && value.node->op == OP_DRAW && value.node->init == SEQ_INIT_IDENTITY)
    add_help(error, "in an equation, the identity matrix is `diag(ones(N))`");
  return FAILED;
}

bool closure_holds_weights(const Closure *closure) {
  return closure->builtin ? closure->builtin->holds_weights : closure->definition->kind != DEFINITION_FN;
}

static Instance *caller_of(const Instance *instance) {
  return instance->caller ? instance->caller->instance : NULL;
}

Site call_site_of(Site site, const Instance *instance) {
  return instance->call ? (Site){site.e, instance->caller, instance->call->span} : site;
}

bool may_hold(Site site, bool state) {
  if (!state && !site.slot->weight_path &&
      (!site.slot->instance || site.slot->instance->closure->definition->kind != DEFINITION_FN)) {
    ERROR(site, "a constant cannot hold weights");
    return false;
  }
  const Instance *inner = NULL;
  for (const Instance *at = site.slot->instance; at; inner = at, at = caller_of(at)) {
    DefinitionKind kind = at->closure->definition->kind;
    if (kind != DEFINITION_FN && !(state && (kind == DEFINITION_LAYER || kind == DEFINITION_SCORER)))
      continue;
    Site blamed = inner ? call_site_of(site, inner) : site;
    add_help(ERROR(blamed, "this call holds %s, which `%s` cannot, as it is declared with `%s`",
                   state ? "state" : "weights", at->closure->name, definition_keyword(kind)),
             state ? "a `cell` or an `encoder` can" : "a `layer` can");
    return false;
  }
  return true;
}

static bool is_recursive(const Instance *instance) {
  for (const Instance *outer = instance->closure->named_in; outer; outer = outer->closure->named_in)
    if (outer->closure->definition == instance->closure->definition) return true;
  return false;
}

static Slot *declare(Elaborator *e, Instance *instance, SlotKind kind, const Equation *equation) {
  Slot *slot = slot_new(e, (Slot){.kind = kind,
                                  .name = equation->name,
                                  .instance = instance,
                                  .equation = equation,
                                  .expr = equation->value});
  // A `fn` has no path, so its equations count as part of the caller's.
  slot->path = instance->path;
  if (!instance->weight_path) return slot;
  bool is_result = equation->kind == EQUATION_RETURN || equation->kind == EQUATION_LOSS;
  PathNode *(*find_path)(Arena *, PathNode *, const char *) = is_result ? path_apart : path_named;
  bool is_term = equation->kind == EQUATION_LOSS && equation->is_named;
  const char *name = is_term ? arena_format(e->arena, "loss.%s", slot->name.text) : slot->name.text;
  slot->path = find_path(e->arena, instance->path, name);
  slot->weight_path = find_path(e->arena, instance->weight_path, name);
  return slot;
}

static void declare_start(Elaborator *e, Slot *state) {
  state->start = slot_new(e, (Slot){.kind = SLOT_EXPRESSION,
                                    .name = {"start", state->expr->span},
                                    .instance = state->instance,
                                    .expr = state->expr,
                                    .path = path_apart(e->arena, state->path, "start"),
                                    .weight_path = path_apart(e->arena, state->weight_path, "start")});
}

void declare_equations(Elaborator *e, Instance *instance) {
  static const SlotKind kinds[] = {
      [EQUATION_LET] = SLOT_EXPRESSION, [EQUATION_GATE] = SLOT_EXPRESSION, [EQUATION_AXIS] = SLOT_AXIS,
      [EQUATION_PARAM] = SLOT_PARAM,    [EQUATION_STATE] = SLOT_STATE,     [EQUATION_SHARED] = SLOT_SHARED};
  const Definition *definition = instance->closure->definition;
  Equations equations = definition->equations;
  EACH(equation, equations) {
    if (equation->kind == EQUATION_RETURN && definition->kind != DEFINITION_MODEL)
      instance->result = declare(e, instance, SLOT_EXPRESSION, equation);
    else if (equation->kind == EQUATION_RETURN)
      PUSH(e->arena, instance->returns, declare(e, instance, SLOT_EXPRESSION, equation));
    else if (equation->kind == EQUATION_LOSS)
      PUSH(e->arena, instance->losses, declare(e, instance, SLOT_EXPRESSION, equation));
    else if (equation->kind != EQUATION_NEXT) {
      Slot *slot = map_find_name(&instance->names, equation->name.text);
      if (!slot) slot = declare(e, instance, equation->first ? SLOT_FAMILY : kinds[equation->kind], equation);
      map_put_name(e->arena, &instance->names, equation->name.text, slot);
      if (equation->first) PUSH(e->arena, slot->equations, equation);
      if (equation->kind == EQUATION_STATE && equation->value) declare_start(e, slot);
      if (slot->kind == SLOT_AXIS) PUSH(e->arena, instance->fixed_axes, slot);
    }
  }
  if (definition->c_file.text) {
    Equation result = {EQUATION_RETURN, .name = {"result", definition->name.span}};
    instance->result = declare(e, instance, SLOT_FOREIGN, arena_copy(e->arena, &result, sizeof result));
  }
  EACH(equation, equations)
    if (equation->kind == EQUATION_NEXT)
      ((Slot *)map_find_name(&instance->names, equation->name.text))->next =
          declare(e, instance, SLOT_EXPRESSION, equation);
}

// `states` starts empty, and is filled when it is first needed.
static bool names_state(Arena *arena, Map *states, const Definition *definition, const char *name) {
  if (!states->count)
    EACH(equation, definition->equations)
      if (equation->kind == EQUATION_STATE) map_put_name(arena, states, equation->name.text, equation);
  return map_find_name(states, name);
}

static int find_input(const Definition *definition, const char *name) {
  EACH(input, definition->inputs)
    if (!strcmp(input.name.text, name)) return input_index;
  return -1;
}

// Which argument gives each input. The others name states.
static const Expr **match_inputs(Site site, const Closure *closure, Arguments arguments) {
  const Definition *definition = closure->definition;
  int wanted = definition->inputs.count, found = 0, positional = 0;
  const Expr **given = NEW_ARRAY(site.e->arena, const Expr *, wanted);
  Map named = {0}, states = {0};
  EACH(argument, arguments) {
    const char *name = argument.name.text;
    int index = name ? find_input(definition, name) : positional++;
    Site here = name ? (Site){site.e, site.slot, argument.name.span} : site_of(site, argument.value);
    if (index < 0 && !names_state(site.e->arena, &states, definition, name)) {
      Diagnostic *error = ERROR(here, "`%s` has no input or state `%s`", closure->name, name);
      if (!error->wants_help) return NULL;
      Suggestion nearest = {.wanted = name};
      EACH(equation, definition->equations)
        if (equation->kind == EQUATION_STATE) suggestion_offer(&nearest, equation->name.text);
      EACH(input, definition->inputs) suggestion_offer(&nearest, input.name.text);
      add_suggestion(error, nearest);
      if (find_setting(definition->settings, name) >= 0)
        add_help(error, "it is a setting: `%s[%s = ...]`", closure->name, name);
      return NULL;
    }
    if ((name && map_find_name(&named, name)) || (index >= 0 && index < wanted && given[index])) {
      ERROR(here, "`%s` is given twice", name ? name : definition->inputs.items[index].name.text);
      return NULL;
    }
    if (name) map_put_name(site.e->arena, &named, name, name);
    found += index >= 0;
    if (index >= 0 && index < wanted) given[index] = argument.value;
  }
  if (found == wanted && positional <= wanted) return given;
  Diagnostic *error =
      ERROR(site, "`%s` takes %d input%s, found %d", closure->name, wanted, plural(wanted), found);
  if (wanted == 1 && found > 1) add_help(error, "join them with `concat`");
  return NULL;
}

Node *step_axis_of(const Instance *instance) {
  for (const Instance *at = instance; at; at = caller_of(at))
    if (at->axis || at->closure->definition->kind == DEFINITION_ENCODER) return at->axis;
  return NULL;
}

static void find_step_axis(Site site, Instance *instance) {
  Elaborator *e = site.e;
  Slots stepped = {0};
  EACH(input, instance->inputs)
    if (!is_seq_input(input->input)) PUSH(e->arena, stepped, input);
  instance->axis = make(graph_at(site), NODE(OP_AXIS, .shape = NUMBER_SHAPE, .use = USE_STEPPED,
                                             .along = step_axis_of(caller_of(instance)),
                                             .inputs = NEW_ARRAY(e->arena, Node *, stepped.count),
                                             .input_count = stepped.count));
  EACH(input, stepped) PUSH(e->arena, e->deferred, (Deferred){&instance->axis->inputs[input_index], input});
}

static bool bind_arguments(Site site, Instance *instance) {
  Elaborator *e = site.e;
  const Definition *definition = instance->closure->definition;
  const Expr **given = match_inputs(site, instance->closure, instance->call->arguments);
  if (!given) return false;
  EACH(setting, definition->settings)
    map_put_name(e->arena, &instance->names, setting.name.text,
                 slot_new(e, (Slot){.name = setting.name,
                                    .instance = instance,
                                    .value = instance->closure->settings[setting_index]}));
  EACH(input, definition->inputs) {
    Slot *slot = slot_new(e, (Slot){.kind = SLOT_INPUT,
                                    .name = input.name,
                                    .instance = instance,
                                    .expr = given[input_index],
                                    .written_in = site.slot,
                                    .input = &definition->inputs.items[input_index],
                                    .path = instance->path});
    map_put_name(e->arena, &instance->names, input.name.text, slot);
    PUSH(e->arena, instance->inputs, slot);
  }
  declare_equations(e, instance);
  EACH(argument, instance->call->arguments) {
    Slot *state = argument.name.text ? map_find_name(&instance->names, argument.name.text) : NULL;
    if (state && state->kind == SLOT_STATE)
      state->start = slot_new(e, (Slot){.kind = SLOT_EXPRESSION,
                                        .name = {NULL, argument.value->span},
                                        .instance = site.slot->instance,
                                        .expr = argument.value,
                                        .written_in = site.slot});
  }
  if (kind_steps(definition->kind)) find_step_axis(site, instance);
  return true;
}

static Instance *create(Site site, const Expr *call, const Closure *closure) {
  Elaborator *e = site.e;
  Slot *caller = site.slot;
  Instance *instance = NEW(e->arena, Instance, .closure = closure, .call = call, .caller = caller,
                           .path = caller->path, .site = {call->span, closure->name, site_origin(site).call},
                           .is_unnamed = caller->instance && caller->instance->is_unnamed,
                           .depth = caller->instance ? caller->instance->depth + 1 : 1);
  if (closure_holds_weights(closure)) {
    if (!may_hold(site, false)) return NULL;
    instance->path = path_of_call(e->arena, caller->path, call);
    instance->weight_path = path_of_call(e->arena, caller->weight_path, call);
    if (closure->shared) instance->weight_path = closure->shared;
    if (path_length(instance->path) > MAX_PATH_BYTES || path_length(instance->weight_path) > MAX_PATH_BYTES) {
      halt(site, arena_format(e->arena, "a call's path may have at most %d bytes", MAX_PATH_BYTES));
      return NULL;
    }
  }
  if (closure->builtin) {
    instance->result = slot_new(e, (Slot){.kind = SLOT_BUILTIN,
                                          .name = {closure->name, call->span},
                                          .instance = instance,
                                          .expr = call});
    return instance;
  }
  if (is_recursive(instance)) {
    add_help(ERROR(site, "`%s` calls itself, and Seq has no recursion", closure->name),
             "a family repeats an equation: `let y[k in 1..4] = ...`");
    return NULL;
  }
  if (!may_call_at(site, instance->depth - 1) ||
      !take_steps(site, call->arguments.count + closure->definition->equations.count))
    return NULL;
  *map_place(e->arena, &e->called, &closure->definition, sizeof closure->definition) = instance;
  return bind_arguments(site, instance) ? instance : NULL;
}

Instance *instantiate(Site site, const Expr *call, const Closure *closure) {
  Instance *instance = map_find(&site.slot->calls, &call, sizeof call);
  if (instance) return instance;
  site = site_of(site, call);
  if (!closure->settings) {
    Value applied = apply_settings(site_of(site, call->operands[0]), closure, (Arguments){0});
    if (applied.kind == VALUE_FAILED) return NULL;
    closure = applied.closure;
  }
  instance = create(site, call, closure);
  *map_place(site.e->arena, &site.slot->calls, &call, sizeof call) = instance;
  return instance;
}

// `site` is in the definition and `argument` in its caller.
static bool check_annotation(Site site, Site argument, const Slot *input, Value value) {
  const Expr *type = input->input->type;
  if (!type || (is_seq_input(input->input) && type->kind == EXPR_NAME)) return true;
  const char *wanted = "a token";
  Diagnostics *diagnostics = site.e->diagnostics;
  if (type->kind == EXPR_NAME) {
    if (value.kind == VALUE_TOKEN) return true;
  } else {
    Shape shape;
    if (!evaluate_shape(site, type, &shape)) return false;
    if (value.kind == VALUE_TENSOR ? shape_equal(value.node->shape, shape)
                                   : value.kind != VALUE_TOKEN && !shape.rank)
      return true;
    if (value.kind == VALUE_TENSOR) diagnostics = for_mismatch(site.e, value.node->shape, shape);
    wanted = shape_text(site.e->graph, shape);
  }
  add_note(error_at(diagnostics, site_origin(argument), "`%s` takes %s as `%s`, but this is %s",
                    input->instance->closure->name, wanted, input->name.text, describe(site, value)),
           type->span, "it is declared here");
  return false;
}

Value read_input(Site site, Slot *input) {
  Site argument = {site.e, input->written_in, input->expr->span};
  Value value = evaluate(argument, input->expr);
  if (value.kind == VALUE_AXIS && !input->input->type) return value;
  if (value.kind != VALUE_CONSTANT && value.kind != VALUE_SIZE && value.kind != VALUE_TOKEN &&
      !as_tensor(argument, value))
    return FAILED;
  if (!check_annotation(site, argument, input, value)) return FAILED;
  if (!is_seq_input(input->input)) return value;
  if (value.kind != VALUE_TOKEN) value = tensor_value(as_tensor(argument, value));
  // A `past` that has a name is its own sequence's, and may be what the query is made from.
  const BandRequest *band = band_request(site.e, value.node);
  if (band && !value.node->along && (!band->is_past || input->expr->kind == EXPR_CALL))
    value.node->along = input->instance->axis;
  value = through_view(site, value, &(View){input, NULL});
  value.node->is_input = true;
  oblige(argument, MUST_BE_SEQUENCE, value.node, NULL, input->name.text);
  return value;
}

void report_wide_score(Site site, const char *found) {
  add_help(ERROR(site, "a `scorer` returns one number, but this is %s", found),
           "reduce it with `sum`, or with `dot` and a `param`");
}

Value check_result(Site site, Value result) {
  const Instance *instance = site.slot->instance;
  DefinitionKind kind = instance->closure->definition->kind;
  if (kind != DEFINITION_SCORER && kind != DEFINITION_ATTENTION) return result;
  Node *node = as_tensor(site, result);
  if (!node) return FAILED;
  if (kind == DEFINITION_ATTENTION) {
    Value memory = read_slot(site, instance->inputs.items[1]);
    node = spread_along(graph_at(site), node, node->shape, NULL);
    if (memory.kind != VALUE_FAILED)
      oblige(site, MUST_LEAVE_MEMORY, node, memory.node, instance->inputs.items[1]->name.text);
    return tensor_value(node);
  }
  if (shape_is_single(node->shape))
    return tensor_value(make_slice(graph_at(site), node, fixed_size(0), NUMBER_SHAPE));
  report_wide_score(site, describe(site, result));
  return FAILED;
}
