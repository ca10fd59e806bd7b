// Checks the definitions that nothing calls, and reports only what would be wrong in every call.
//
// Each is evaluated twice. First its settings and inputs are FAILED values, about which every check is
// silent. Then the settings that must be sizes become symbols, as vocabulary sizes are. That gives errors
// that some call would not have, so all are dropped but those of gates, and of shapes that can never be
// equal, such as [H] and [2 * H].
#include "elaborate/elaborator.h"

#include <string.h>

static bool is_name(const Expr *expr, const char *name) {
  return (expr->kind == EXPR_NAME || expr->kind == EXPR_BUILTIN) && !strcmp(expr->name.text, name);
}

static bool lists_name(const Expr *sizes, const char *name) {
  if (!sizes) return false;
  EACH(size, sizes->arguments)
    if (is_name(size.value, name)) return true;
  return false;
}

static bool has_dense_of(const Expr *expr, const char *name) {
  if (!expr || expr->kind == EXPR_IF) return false;
  bool found = expr->kind == EXPR_BRACKETS && is_name(expr->operands[0], "dense") && lists_name(expr, name);
  for (int i = 0; i < COUNT_OF(expr->operands); i++) found = found || has_dense_of(expr->operands[i], name);
  EACH(argument, expr->arguments) found = found || has_dense_of(argument.value, name);
  return found;
}

static bool must_be_size(const Definition *definition, const char *name) {
  EACH(input, definition->inputs)
    if (lists_name(input.type, name)) return true;
  EACH(equation, definition->equations)
    if (lists_name(equation->shape, name) || (!equation->last && has_dense_of(equation->value, name)))
      return true;
  return false;
}

static Value new_symbol(Elaborator *e, const char *name) {
  PUSH(e->arena, e->signature->ports, (SeqPort){.name = name, .vocabulary = -1});
  return size_value(vocabulary_size(e->arena, e->signature->ports.count - 1));
}

static Slot *add_known(Elaborator *e, Instance *instance, Name name, Value value) {
  Slot *slot =
      slot_new(e, (Slot){.name = name, .instance = instance, .value = value, .place = instance->place});
  map_put_name(e->arena, &instance->names, name.text, slot);
  return slot;
}

static void try_definition(Elaborator *e, const Module *module, const Definition *definition,
                           bool with_symbols) {
  Closure *closure = closure_of(e->arena, module, definition);
  Value *settings = NEW_ARRAY(e->arena, Value, definition->settings.count);
  closure->settings = settings;
  Place *root = place_root(e->arena);
  Instance *instance = NEW(e->arena, Instance, .closure = closure, .place = root,
                           .weight_place = closure_holds_weights(closure) ? root : NULL);
  EACH(setting, definition->settings) {
    if (with_symbols && must_be_size(definition, setting.name.text))
      settings[setting_index] = new_symbol(e, setting.name.text);
    add_known(e, instance, setting.name, settings[setting_index]);
  }
  EACH(input, definition->inputs)
    PUSH(e->arena, instance->inputs, add_known(e, instance, input.name, FAILED));
  declare_equations(e, instance);
  EACH(input, definition->inputs) {
    Site site = {e, instance->inputs.items[input_index], input.name.span};
    Shape shape;
    // A number may be a constant, which can do more than a computed one.
    if (!input.type || !input.type->arguments.count || !evaluate_shape(site, input.type, &shape)) continue;
    site.slot->value =
        tensor_value(make(graph_at(site), NODE(OP_UNKNOWN, .shape = shape, .index = UNKNOWN_INPUT)));
  }
  read_everything(e);
}

static bool is_tried(const Elaborator *real, const Module *module, const Definition *definition) {
  const Slot *slot = map_find_name(&module->names, definition->name.text);
  return definition->kind != DEFINITION_MODEL && slot->value.kind == VALUE_DEFINITION &&
         !map_find(&real->called, &definition, sizeof definition);
}

void check_uncalled(const Elaborator *real) {
  Arena *arena = real->arena;
  for (int with_symbols = 0; with_symbols < 2; with_symbols++) {
    Elaborator *e = elaborator_new(
        arena, real->program, with_symbols ? NEW(arena, Diagnostics, .arena = arena) : real->diagnostics);
    e->certain = real->diagnostics;
    e->is_trial = true;
    EACH(module, real->program->modules)
      EACH(definition, module->file->definitions)
        if (module != real->program->prelude && is_tried(real, module, definition))
          try_definition(e, module, definition, with_symbols);
  }
}

Diagnostics *for_mismatch(const Elaborator *e, Shape a, Shape b) {
  bool is_certain = a.rank != b.rank;
  for (int i = 0; i < 2; i++)
    is_certain = is_certain ||
                 index_within(e->arena, size_plus(e->arena, a.sizes[i], 1, fixed_size(1)), b.sizes[i]) ||
                 index_within(e->arena, size_plus(e->arena, b.sizes[i], 1, fixed_size(1)), a.sizes[i]);
  return is_certain ? e->certain : e->diagnostics;
}
