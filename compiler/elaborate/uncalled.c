// Looks up the names in every definition. Shapes have to wait for a call, but a misspelling need not.
#include "elaborate/elaborator.h"

#include <string.h>

static void look_up(Site site, const Map *locals, const Equation *equation, const Expr *expr, bool called) {
  if (!expr) return;
  if (expr->kind == EXPR_NAME) {
    bool is_index = equation->index.text && !strcmp(equation->index.text, expr->name.text);
    if (!is_index && !map_find_name(locals, expr->name.text)) read_name(site_of(site, expr), expr, called);
    return;
  }
  look_up(site, locals, equation, expr->operands[0],
          expr->kind == EXPR_CALL || (called && expr->kind == EXPR_BRACKETS));
  // The side of an `if` that is not taken need not make sense.
  for (int i = 1; i < COUNT_OF(expr->operands) && expr->kind != EXPR_IF; i++)
    look_up(site, locals, equation, expr->operands[i], false);
  EACH(argument, expr->arguments) look_up(site, locals, equation, argument.value, false);
}

static void check_definition(Elaborator *e, const Module *module, const Definition *definition) {
  Map locals = {0};
  EACH(setting, definition->settings) map_put_name(e->arena, &locals, setting.name.text, definition);
  EACH(input, definition->inputs) map_put_name(e->arena, &locals, input.name.text, definition);
  EACH(equation, definition->equations) map_put_name(e->arena, &locals, equation->name.text, definition);

  Closure *closure =
      NEW(e->arena, Closure, .name = definition->name.text, .definition = definition, .module = module);
  Slot *scope = slot_new(e, (Slot){.instance = NEW(e->arena, Instance, .closure = closure)});
  EACH(equation, definition->equations) {
    const Expr *parts[] = {equation->value, equation->shape, equation->along, equation->first,
                           equation->last};
    for (int i = 0; i < COUNT_OF(parts); i++)
      look_up((Site){e, scope, equation->span}, &locals, equation, parts[i], false);
  }
}

void check_names(Elaborator *e, const Module *module) {
  EACH(definition, module->file->definitions)
    if (definition->kind != DEFINITION_MODEL) check_definition(e, module, definition);
}
