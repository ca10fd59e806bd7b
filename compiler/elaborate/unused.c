// Warns of names that nothing reads.
//
// It goes by what is written, not by what was evaluated, so a name that only another -D would reach is used.
#include "elaborate/elaborator.h"

#include <string.h>

typedef struct {
  Elaborator *e;
  Map members;       // all that stands after a dot, anywhere in the program
  Map *names;        // where the names that are read go
  const char *owner; // the equation being walked, which does not count as reading itself
} Reading;

static void walk(Reading *reading, const Expr *expr) {
  if (!expr) return;
  Arena *arena = reading->e->arena;
  if (expr->kind == EXPR_MEMBER) map_put_name(arena, &reading->members, expr->name.text, expr);
  if (expr->kind == EXPR_NAME && !(reading->owner && !strcmp(reading->owner, expr->name.text)))
    map_put_name(arena, reading->names, expr->name.text, expr);
  for (int i = 0; i < COUNT_OF(expr->operands); i++) walk(reading, expr->operands[i]);
  EACH(argument, expr->arguments) walk(reading, argument.value);
}

static void walk_port(Reading *reading, Input input) {
  walk(reading, input.type);
  if (input.along.text) map_put_name(reading->e->arena, reading->names, input.along.text, input.along.text);
}

static void walk_definition(Reading *reading, const Definition *definition, bool skips_own_name) {
  EACH(setting, definition->settings) walk(reading, setting.value);
  EACH(input, definition->inputs) walk_port(reading, input);
  walk_port(reading, definition->output);
  EACH(equation, definition->equations) {
    bool is_named = equation->kind != EQUATION_RETURN && equation->kind != EQUATION_LOSS;
    reading->owner = skips_own_name && is_named ? equation->name.text : NULL;
    const Expr *parts[] = {equation->value, equation->shape, equation->along, equation->first,
                           equation->last};
    for (int i = 0; i < COUNT_OF(parts); i++) walk(reading, parts[i]);
  }
  reading->owner = NULL;
}

static void walk_module(Reading *reading, const Module *module) {
  EACH(definition, module->file->definitions) walk_definition(reading, definition, false);
  EACH(constant, module->file->constants) walk(reading, constant.value);
  EACH(replaced, module->replaced) walk(reading, replaced);
  EACH(block, module->file->train_blocks)
    EACH(setting, block.settings) walk(reading, setting.value);
}

static void warn_unless_read(const Reading *reading, Name name, const char *what, bool is_member) {
  if (name.text[0] == '_' || map_find_name(reading->names, name.text) ||
      (is_member && map_find_name(&reading->members, name.text)))
    return;
  Diagnostic *warning =
      warning_at(reading->e->diagnostics, AT(name.span), "%s`%s` is never used", what, name.text);
  add_help(warning, "remove it, or if it is meant to stay, name it `_%s`", name.text);
  if (!*what && !strcmp(name.text, "loss"))
    add_help(warning, "a model's loss is written without `let` or `=`: `loss EXPR`");
  map_put_name(reading->e->arena, reading->names, name.text, name.text); // once for a whole family
}

// These inputs have to be there, used or not.
static int count_required_inputs(DefinitionKind kind) {
  if (kind == DEFINITION_SCORER || kind == DEFINITION_ATTENTION) return 2;
  return kind == DEFINITION_DECODER;
}

static void check_locals(Reading *reading, const Definition *definition) {
  reading->names = NEW(reading->e->arena, Map, 0);
  walk_definition(reading, definition, true);
  if (definition->kind == DEFINITION_ATTENTION) // its alignment
    map_put_name(reading->e->arena, reading->names, "weights", definition);
  EACH(setting, definition->settings) warn_unless_read(reading, setting.name, "the setting ", true);
  EACH(input, definition->inputs)
    if (input_index >= count_required_inputs(definition->kind))
      warn_unless_read(reading, input.name, "the input ", true);
  EACH(equation, definition->equations) {
    EquationKind kind = equation->kind;
    const char *what = kind == EQUATION_PARAM   ? "the weight "
                       : kind == EQUATION_STATE ? "the state "
                       : kind == EQUATION_GATE  ? "the gate "
                                                : "";
    if (kind != EQUATION_RETURN && kind != EQUATION_LOSS && kind != EQUATION_NEXT)
      warn_unless_read(reading, equation->name, what, true);
  }
}

// If so, any definition may be there for -D to pick.
static bool has_choice_of_definition(const Program *program) {
  EACH(module, program->modules)
    EACH(constant, module->file->constants)
      if (((const Slot *)map_find_name(&module->names, constant.name.text))->value.kind == VALUE_DEFINITION)
        return true;
  return false;
}

static bool is_import_used(const Reading *reading, const File *imported) {
  EACH(definition, imported->definitions)
    if (map_find_name(reading->names, definition->name.text)) return true;
  EACH(constant, imported->constants)
    if (map_find_name(reading->names, constant.name.text)) return true;
  return false;
}

static bool imports(const Module *module, const Module *other) {
  EACH(import, module->imports)
    if (import == other) return true;
  return false;
}

static void check_top_level(Reading *reading, const Program *program) {
  const Module *main = program->main;
  reading->names = NEW(reading->e->arena, Map, 0);
  walk_module(reading, main);
  EACH(module, program->modules)
    if (imports(module, main)) walk_module(reading, module);
  EACH(constant, main->file->constants) warn_unless_read(reading, constant.name, "the constant ", false);
  if (has_choice_of_definition(program)) return;
  EACH(definition, main->file->definitions)
    if (definition->kind != DEFINITION_MODEL)
      warn_unless_read(reading, definition->name, "the definition ", false);
  EACH(import, main->imports)
    if (!is_import_used(reading, import->file))
      warning_at(reading->e->diagnostics, AT(main->file->imports.items[import_index].span),
                 "nothing from this file is used");
}

void warn_of_unused(Elaborator *e) {
  const Program *program = e->program;
  Reading reading = {e, .names = NEW(e->arena, Map, 0)};
  EACH(module, program->modules) walk_module(&reading, module);
  EACH(module, program->modules)
    EACH(definition, module->file->definitions)
      if (module != program->prelude && !definition->c_file.text) check_locals(&reading, definition);
  // A file with no model is there to be imported.
  if (e->signature->name) check_top_level(&reading, program);
}
