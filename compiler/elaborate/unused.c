// Reports names that nothing reads. That is a warning, as the model is then still what its equations say,
// unless the name was plainly meant to act: as the loss, as a setting of `train`, or through -D.
//
// It goes by what is written, not by what was evaluated, so a name that only another -D would reach is used.
#include "elaborate/elaborator.h"
#include "ir/flow.h"

#include <string.h>
#include <strings.h>

typedef struct {
  Elaborator *e;
  Map members;           // all that stands after a dot, anywhere in the program
  Map *names;            // where the names that are read go
  const char *owner;     // the equation being walked, which does not count as reading itself
  const Instance *model; // NULL if the main file has none
  bool *reads_output;    // by node id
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
  EACH(output, definition->outputs) walk_port(reading, output);
  EACH(equation, definition->equations) {
    bool is_named = equation->kind != EQUATION_RETURN && equation->kind != EQUATION_LOSS;
    reading->owner = skips_own_name && is_named ? equation->name.text : NULL;
    const Expr *parts[] = {equation->value, equation->shape, equation->factors,
                           equation->along, equation->first, equation->last};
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

static bool is_unread(const Reading *reading, Name name, bool is_member) {
  return name.text[0] != '_' && !map_find_name(reading->names, name.text) &&
         !(is_member && map_find_name(&reading->members, name.text));
}

static void warn_unless_read(const Reading *reading, Name name, const char *what, bool is_member) {
  if (!is_unread(reading, name, is_member)) return;
  add_help(warning_at(reading->e->diagnostics, AT(name.span), "%s`%s` is never used", what, name.text),
           "remove it, or if it is meant to stay, name it `_%s`", name.text);
  map_put_name(reading->e->arena, reading->names, name.text, name.text); // once for a whole family
}

// What was meant to act

static bool is_named_loss(Name name) { return !strcasecmp(name.text, "loss"); }

static void refuse_as_loss(const Reading *reading, Name name, const char *advice) {
  add_help(error_at(reading->e->diagnostics, AT(name.span),
                    "`%s` is not the model's loss, so training would ignore it", name.text),
           "%s; or if it is not meant for training, name it `_%s`", advice, name.text);
}

// If the `train` block gives the setting, the name is only left over.
static bool refuse_as_setting(const Reading *reading, Name name) {
  const char *setting = train_setting_like(name.text);
  EACH(given, reading->e->signature->settings)
    if (setting && !strcmp(given.name, setting)) return false;
  if (setting)
    add_help(
        error_at(reading->e->diagnostics, AT(name.span),
                 "`%s` is never used, so it does not set `%s` for training", name.text, setting),
        "write `train { %s: VALUE }` at the top level; or if it is not meant for training, name it `_%s`",
        setting, name.text);
  return setting;
}

// Whether it measures against the output, in a model that has no `loss` to do so.
static bool stands_for_loss(const Reading *reading, const Slot *slot, bool is_unused) {
  if (reading->model->losses.count || slot->value.kind != VALUE_TENSOR ||
      !reading->reads_output[slot->value.node->id])
    return false;
  return is_named_loss(slot->name) || (is_unused && shape_is_single(slot->value.node->shape));
}

// Nothing calls the model, so no `a.name` reads one of its equations.
static bool refuse_in_model(const Reading *reading, Name name) {
  const Slot *slot = map_find_name(&reading->model->names, name.text);
  bool is_unused = is_unread(reading, name, false);
  if (stands_for_loss(reading, slot, is_unused) || (is_unused && is_named_loss(name))) {
    refuse_as_loss(reading, name,
                   reading->model->losses.count
                       ? "add it to the `loss` equation"
                       : arena_format(reading->e->arena, "add the line `loss %s`", name.text));
    return true;
  }
  return is_unused && slot->value.kind != VALUE_TENSOR && slot->value.kind != VALUE_TOKEN &&
         slot->value.kind != VALUE_FAMILY && refuse_as_setting(reading, name);
}

static bool refuse_let(const Reading *reading, const Definition *definition, Name name) {
  if (!reading->model) return false;
  if (definition == reading->model->closure->definition) return refuse_in_model(reading, name);
  if (!is_named_loss(name) || !is_unread(reading, name, true)) return false;
  refuse_as_loss(reading, name,
                 arena_format(reading->e->arena,
                              "if `let a = ...` calls `%s` in the model, write `loss a.%s` there",
                              definition->name.text, name.text));
  return true;
}

static void trace_output_port(Reading *reading) {
  const Graph *graph = reading->e->graph;
  reading->reads_output = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
  EACH(node, graph->nodes)
    reading->reads_output[node->id] = node->op == OP_PORT && reads_output(graph->signature, node);
  mark_downstream(graph, reading->reads_output, NULL);
}

// For when the names of all files have been read.
static void check_overrides(const Reading *reading, const Module *module) {
  EACH(constant, module->file->constants)
    if (!strcmp(constant.value->span.source->name, OVERRIDE_SOURCE) &&
        is_unread(reading, constant.name, false))
      add_help(error_at(reading->e->diagnostics, AT(constant.name.span),
                        "the constant `%s` is never used, so -D would change nothing", constant.name.text),
               "use it in the program, or leave out that -D");
}

// An imported file that has a model keeps its `train` block for that.
static void check_imported_training(const Reading *reading, const File *file) {
  EACH(definition, file->definitions)
    if (definition->kind == DEFINITION_MODEL) return;
  EACH(block, file->train_blocks)
    add_help(error_at(reading->e->diagnostics, AT(block.span),
                      "a `train` block is not imported, so training would ignore this one"),
             "move it to %s, which has the model", reading->e->program->main->file->source->name);
}

// Definitions and files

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
                       : kind == EQUATION_AXIS  ? "the axis "
                       : kind == EQUATION_GATE  ? "the gate "
                                                : "";
    if (kind == EQUATION_LET && refuse_let(reading, definition, equation->name)) continue;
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
  EACH(constant, main->file->constants) {
    bool is_unused = is_unread(reading, constant.name, false);
    if (is_unused && is_named_loss(constant.name))
      refuse_as_loss(reading, constant.name, "write `loss EXPR` in the model");
    else if (is_unused && !refuse_as_setting(reading, constant.name))
      warn_unless_read(reading, constant.name, "the constant ", false);
  }
  EACH(definition, main->file->definitions)
    if (definition->kind != DEFINITION_MODEL && !reading->model->losses.count &&
        is_named_loss(definition->name) && is_unread(reading, definition->name, false)) {
      refuse_as_loss(
          reading, definition->name,
          arena_format(reading->e->arena, "write `loss %s(...)` in the model", definition->name.text));
      map_put_name(reading->e->arena, reading->names, definition->name.text, definition);
    }
  if (has_choice_of_definition(program)) return;
  EACH(definition, main->file->definitions)
    if (definition->kind != DEFINITION_MODEL)
      warn_unless_read(reading, definition->name, "the definition ", false);
  EACH(import, main->imports)
    if (!is_import_used(reading, import->file))
      warning_at(reading->e->diagnostics, AT(main->file->imports.items[import_index].span),
                 "nothing from this file is used");
}

void report_unused(Elaborator *e, const Instance *model) {
  const Program *program = e->program;
  Reading reading = {e, .names = NEW(e->arena, Map, 0), .model = model};
  EACH(module, program->modules) walk_module(&reading, module);
  if (model) {
    trace_output_port(&reading);
    EACH(module, program->modules) {
      check_overrides(&reading, module);
      check_imported_training(&reading, module->file);
    }
  }
  EACH(module, program->modules)
    EACH(definition, module->file->definitions)
      if (module != program->prelude && !definition->c_file.text) check_locals(&reading, definition);
  // A file with no model is there to be imported.
  if (model) check_top_level(&reading, program);
}
