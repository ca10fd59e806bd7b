// Finds what a name means, and evaluates each slot once.
#include "elaborate/builtins.h"

#include <string.h>

Origin site_origin(Site site) {
  const Instance *instance = site.slot ? site.slot->instance : NULL;
  return (Origin){site.span, instance && instance->call ? &instance->site : NULL};
}

Graph *graph_at(Site site) {
  Elaborator *e = site.e;
  int marks = e->path_marks.count;
  if (!marks || e->path_marks.items[marks - 1].path != site.slot->path)
    PUSH(e->arena, e->path_marks, (PathMark){e->graph->nodes.count, site.slot->path});
  e->graph->origin = site_origin(site);
  return e->graph;
}

void oblige(Site site, Rule rule, Node *node, Node *other, const char *name) {
  PUSH(site.e->arena, site.e->obligations, (Obligation){rule, node, other, site_origin(site), name, NULL});
}

Slot *slot_new(Elaborator *e, Slot description) {
  Slot *slot = arena_copy(e->arena, &description, sizeof description);
  if (!slot->written_in) slot->written_in = slot;
  if (slot->instance) slot->module = slot->instance->closure->module;
  if (slot->kind == SLOT_KNOWN) slot->progress = READ;
  PUSH(e->arena, e->slots, slot);
  watch_slot(e, slot);
  return slot;
}

Slot *slot_for_later(Site site, const Expr *expr) {
  return slot_new(site.e, (Slot){.kind = SLOT_EXPRESSION,
                                 .name = {NULL, expr->span},
                                 .instance = site.slot->instance,
                                 .module = site.slot->module,
                                 .expr = expr,
                                 .written_in = site.slot});
}

void check_arguments_later(Site site, const Expr *call) {
  if (!take_steps(site, call->arguments.count)) return;
  EACH(argument, call->arguments) slot_for_later(site, argument.value);
}

static bool is_named_by_user(const Slot *slot) {
  return slot->name.text && slot->kind != SLOT_INPUT && slot->kind != SLOT_BUILTIN &&
         slot->name.span.source && !slot->name.span.source->is_prelude;
}

static void report_cycle(Site site, Slot *slot) {
  Arena *arena = site.e->arena;
  const char *chain = "";
  const Slot *first = NULL;
  bool has_state = false;
  int named_count = 0;
  for (const Slot *link = site.e->reading; link; link = link == slot ? NULL : link->reader) {
    site.e->steps++;
    has_state |= link->kind == SLOT_STATE;
    if (!is_named_by_user(link)) continue;
    first = link;
    named_count += link->instance == slot->instance;
    if (strlen(chain) < 400) chain = arena_format(arena, "`%s` -> %s", slot_label(arena, link), chain);
  }
  if (first && first->is_member && first->equation->index.text && named_count == 1) {
    const char *family = first->name.text, *index = first->equation->index.text;
    add_help(ERROR(site, "`%s[%s]` depends on itself", family, index), "the member before it is `%s[%s - 1]`",
             family, index);
    return;
  }
  const char *name = slot_label(arena, first ? first : slot);
  Diagnostic *error = ERROR(site, "`%s` depends on itself: %s`%s`", name, chain, name);
  bool is_let = slot->instance && slot->equation && slot->equation->kind == EQUATION_LET;
  if (is_let && map_find_name(&slot->module->names, slot->name.text))
    add_help(error, "this equation hides the file's own `%s`; give it another name", slot->name.text);
  else if (has_state)
    add_help(error, "a state's shape cannot depend on the state; give its size as a setting");
  else if (slot->instance)
    add_help(error, "a cycle must pass through a state: read `h`, not `h'`, for the step before");
}

const char *slot_label(Arena *arena, const Slot *slot) {
  if (slot->is_member) return arena_format(arena, "%s[%d]", slot->name.text, slot->member);
  bool is_next = slot->equation && slot->equation->kind == EQUATION_NEXT;
  return arena_format(arena, "%s%s", slot->name.text, is_next ? "'" : "");
}

static Value read_expression(Site site, Slot *slot) {
  Value value = evaluate((Site){site.e, slot->written_in, slot->expr->span}, slot->expr);
  if (!slot->equation || value.kind == VALUE_FAILED) return value;
  site.span = slot->expr->span;
  if (value.kind == VALUE_DEFINITION) {
    add_help(ERROR(site, "`%s` is a definition, not a value", value.closure->name),
             "call it, or name one set of its weights with `shared`");
    return FAILED;
  }
  if (slot->is_member && value.kind == VALUE_FAMILY) return tensor_value(as_tensor(site, value)); // an error
  if (slot->equation->kind == EQUATION_GATE) check_gate(site, value);
  return slot->equation->kind == EQUATION_RETURN ? check_result(site, value) : value;
}

static const PreludeCall *describe_prelude_call(Site site, const Closure *closure) {
  PreludeCall *call = NEW(site.e->arena, PreludeCall, closure->definition->name.text,
                          .origin = outside_prelude(site_origin(site)));
  EACH(setting, closure->definition->settings)
    if (!is_preset(closure, setting_index)) PUSH(site.e->arena, call->defaults, setting.name.text);
  return call;
}

static Value read_param(Site site, const Slot *slot) {
  const Equation *equation = slot->equation;
  Shape shape;
  if (!evaluate_shape(site, equation->shape, &shape)) return FAILED;
  int axis = equation->along ? evaluate_fixed_axis(site, equation->along, "a weight's `along`") : NO_AXIS;
  if (equation->along && axis == NO_AXIS) return FAILED;
  DeclaredWeight weight = declare_weight(site, slot->weight_path, shape, axis);
  if (!weight.node) return FAILED;
  if (equation->factors) read_factors(site, weight, equation->factors->arguments);
  if (equation->value) initialise_later(site, weight, equation->value);
  const Closure *closure = slot->instance->closure;
  if (closure->module == site.e->program->prelude)
    site.e->signature->weights.items[weight.node->weight].declarer = describe_prelude_call(site, closure);
  return tensor_value(weight.node);
}

static Value read_shared(Site site, const Slot *slot) {
  Value value = evaluate_callee(site, slot->expr);
  if (value.kind == VALUE_FAILED) return value;
  Closure *closure = arena_copy(site.e->arena, value.closure, sizeof *closure);
  if (!closure->shared) closure->shared = slot->weight_path;
  return (Value){.kind = VALUE_DEFINITION, .closure = closure};
}

static Value compute(Site site, Slot *slot) {
  switch (slot->kind) {
  case SLOT_KNOWN: break;
  case SLOT_EXPRESSION: return read_expression(site, slot);
  case SLOT_INPUT: return read_input(site, slot);
  case SLOT_AXIS: return read_axis(site, slot);
  case SLOT_PARAM: return read_param(site, slot);
  case SLOT_INITIALISER: return read_initialiser(site, slot);
  case SLOT_STATE: return read_state(site, slot);
  case SLOT_SHARED: return read_shared(site, slot);
  case SLOT_FAMILY: return read_family(site, slot);
  case SLOT_FOREIGN: return read_foreign(site);
  case SLOT_BUILTIN:
    return call_builtin(call_site_of(site, slot->instance), slot->instance->call, slot->instance->closure,
                        slot->instance);
  }
  return slot->value;
}

Value read_slot(Site site, Slot *slot) {
  Elaborator *e = site.e;
  if (slot->progress == READ) return slot->value;
  if (slot->progress == READING) {
    if (take_steps(site, 1)) report_cycle(site, slot);
    return FAILED;
  }
  if (!take_steps(site, 1)) return FAILED;
  slot->progress = READING;
  slot->reader = e->reading;
  e->reading = slot;
  slot->value = compute((Site){e, slot, slot->name.span}, slot);
  // What it has made last may have passed a limit.
  if (slot->name.span.source) take_steps((Site){e, slot, slot->name.span}, 0);
  e->reading = slot->reader;
  slot->progress = READ;
  return slot->value;
}

static bool can_be_called(Site site, Slot *slot) {
  if (slot->kind == SLOT_SHARED) return true;
  if (slot->kind != SLOT_KNOWN && (slot->instance || slot->progress == READING)) return false;
  ValueKind kind = read_slot(site, slot).kind;
  return kind == VALUE_DEFINITION || kind == VALUE_FAILED;
}

static Slot *find_in(Site site, const Map *names, const char *name, bool called) {
  Slot *slot = map_find_name(names, name);
  return slot && (!called || can_be_called(site, slot)) ? slot : NULL;
}

static bool is_member_index(const Slot *slot, const char *name) {
  return slot->is_member && slot->equation->index.text && !strcmp(slot->equation->index.text, name);
}

static Slots find_imported(Arena *arena, const Module *module, const char *name) {
  if (!module->imports.count) return (Slots){0};
  void **known = map_place(arena, &((Module *)module)->imported, name, strlen(name));
  if (!*known) {
    Slots *found = *known = NEW(arena, Slots, 0);
    EACH(import, module->imports) {
      Slot *slot = map_find_name(&import->names, name);
      if (slot) PUSH(arena, *found, slot);
    }
  }
  return *(Slots *)*known;
}

Slot *find_slot(Site site, const char *name, bool called) {
  const Slot *scope = site.slot;
  if (!called && is_member_index(scope, name)) return NULL;
  Slot *slot = scope->instance ? find_in(site, &scope->instance->names, name, called) : NULL;
  if (!slot) slot = find_in(site, &scope->module->names, name, called);
  if (slot) return slot;
  Slots imported = find_imported(site.e->arena, scope->module, name);
  site.e->steps += imported.count;
  EACH(other, imported) {
    if (called && !can_be_called(site, other)) continue;
    if (slot && other != slot)
      ERROR(site, "`%s` is defined in both %s and %s", name, slot->module->file->source->name,
            other->module->file->source->name);
    if (!slot) slot = other;
  }
  return slot ? slot : find_in(site, &site.e->program->prelude->names, name, called);
}

static void offer_module(Suggestion *nearest, const Module *module, bool called) {
  EACH(definition, module->file->definitions)
    if (definition->kind != DEFINITION_MODEL) suggestion_offer(nearest, definition->name.text);
  EACH(constant, module->file->constants)
    if (!called || strcmp(constant.name.text, nearest->wanted) != 0)
      suggestion_offer(nearest, constant.name.text);
}

void offer_members(Suggestion *nearest, const Definition *definition) {
  EACH(input, definition->inputs) suggestion_offer(nearest, input.name.text);
  EACH(equation, definition->equations)
    if (equation->kind != EQUATION_RETURN && equation->kind != EQUATION_LOSS)
      suggestion_offer(nearest, equation->name.text);
  EACH(setting, definition->settings) suggestion_offer(nearest, setting.name.text);
  EACH(output, definition->outputs)
    if (output.name.text) suggestion_offer(nearest, output.name.text);
}

static void report_unknown(Site site, const char *name, bool called) {
  if (called && find_slot(site, name, false)) {
    ERROR(site, "`%s` is a value, so it cannot be called", name);
    return;
  }
  Diagnostic *error = ERROR(site, "nothing is named `%s` here", name);
  if (!error->wants_help) return;
  static const char *const habits[][2] = {{"I", "the identity matrix is `diag(ones(N))`"},
                                          {"eye", "the identity matrix is `diag(ones(N))`"},
                                          {"zeros", "a plain 0 fills any shape"},
                                          {"arange", "`range(N)` counts from 0 to N - 1"}};
  for (int i = 0; i < COUNT_OF(habits); i++)
    if (!strcmp(name, habits[i][0])) {
      add_help(error, "%s", habits[i][1]);
      return;
    }
  Suggestion nearest = {.wanted = name};
  if (site.slot->instance && !called) offer_members(&nearest, site.slot->instance->closure->definition);
  offer_module(&nearest, site.slot->module, called);
  EACH(import, site.slot->module->imports) offer_module(&nearest, import, called);
  offer_module(&nearest, site.e->program->prelude, called);
  offer_builtins(&nearest);
  add_suggestion(error, nearest);
}

Value read_name(Site site, const Expr *expr, bool called) {
  const char *name = expr->name.text;
  Slot *slot = expr->kind == EXPR_BUILTIN ? NULL : find_slot(site, name, called);
  if (expr->primed && (!slot || !slot->next)) {
    if (slot)
      ERROR(site, "`%s` is not a state, so there is no `%s'`", name, name);
    else
      report_unknown(site, name, called);
    return FAILED;
  }
  if (!slot) {
    if (!called && is_member_index(site.slot, name)) return constant_value(site.slot->member);
    Value value = builtin_value(site, name);
    if (value.kind == VALUE_FAILED) report_unknown(site, name, called);
    return value;
  }
  Value value = read_slot(site, expr->primed ? slot->next : slot);
  // A node for each read of the output, so that one which `return` must not depend on can be pointed at.
  if (value.is_output_port && slot->kind == SLOT_KNOWN) value.node = make(graph_at(site), *value.node);
  if (value.kind == VALUE_DEFINITION && !slot->instance) {
    Closure *named = arena_copy(site.e->arena, value.closure, sizeof *named);
    named->named_in = site.slot->instance;
    value.closure = named;
  }
  return value;
}

void read_everything(Elaborator *e) {
  while (!e->halted && (e->slots_read < e->slots.count || e->deferred_read < e->deferred.count)) {
    if (e->slots_read < e->slots.count) {
      Slot *slot = e->slots.items[e->slots_read++];
      read_slot((Site){e, slot, slot->name.span}, slot);
      if (slot->kind == SLOT_STATE && !e->halted) close_state(e, slot);
      continue;
    }
    Deferred deferred = e->deferred.items[e->deferred_read++];
    Site site = {e, deferred.source->written_in, deferred.source->expr->span};
    Value value = read_slot(site, deferred.source);
    *deferred.input = value.kind == VALUE_TOKEN  ? value.node
                      : value.kind == VALUE_AXIS ? mark_fixed_axis(graph_at(site), value.axis)
                                                 : as_tensor(site, value);
    if (!*deferred.input) *deferred.input = unknown_of_shape(site, NUMBER_SHAPE).node;
  }
}
