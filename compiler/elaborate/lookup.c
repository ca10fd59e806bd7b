// Looks up the names in every definition, called or not. Evaluation stops at an error, or at a range or a
// setting that it cannot know, and a misspelling behind those need not wait.
#include "elaborate/elaborator.h"

#include <string.h>

typedef struct {
  Site site;
  Map locals;
  const char *index; // of the family whose equation this is
} Scope;

static void look_up(const Scope *scope, const Expr *expr, bool called) {
  if (!expr) return;
  if (expr->kind == EXPR_NAME) {
    bool is_index = scope->index && !strcmp(scope->index, expr->name.text);
    if (!is_index && !map_find_name(&scope->locals, expr->name.text))
      read_name(site_of(scope->site, expr), expr, called);
    return;
  }
  look_up(scope, expr->operands[0], expr->kind == EXPR_CALL || (called && expr->kind == EXPR_BRACKETS));
  // The side of an `if` that is not taken need not make sense.
  for (int i = 1; i < COUNT_OF(expr->operands) && expr->kind != EXPR_IF; i++)
    look_up(scope, expr->operands[i], false);
  EACH(argument, expr->arguments) look_up(scope, argument.value, false);
}

static Map local_names(Arena *arena, const Definition *definition) {
  Map locals = {0};
  EACH(setting, definition->settings) map_put_name(arena, &locals, setting.name.text, definition);
  EACH(input, definition->inputs) map_put_name(arena, &locals, input.name.text, definition);
  EACH(equation, definition->equations)
    if (equation->kind != EQUATION_RETURN && equation->kind != EQUATION_LOSS)
      map_put_name(arena, &locals, equation->name.text, definition);
  EACH(output, definition->outputs)
    if (output.name.text) map_put_name(arena, &locals, output.name.text, definition);
  return locals;
}

void look_up_names(Elaborator *e, const Module *module, const Definition *definition) {
  Instance *instance = NEW(e->arena, Instance, .closure = closure_of(e->arena, module, definition));
  Scope scope = {{e, slot_new(e, (Slot){.instance = instance}), definition->name.span},
                 local_names(e->arena, definition),
                 NULL};
  EACH(setting, definition->settings) look_up(&scope, setting.value, false);
  EACH(equation, definition->equations) {
    const Expr *parts[] = {equation->value, equation->shape, equation->factors,
                           equation->along, equation->first, equation->last};
    scope.index = equation->index.text;
    for (int i = 0; i < COUNT_OF(parts); i++) look_up(&scope, parts[i], false);
  }
}
