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

// Whether a setting must be a size, by how a definition or those that it calls use it.
typedef struct {
  Elaborator *e;
  const Closure *closure;
  const char *name;
  int depth;
} Question;

enum { DEEPEST_QUESTION = 4 };

static bool must_be_size(Question question);

static bool is_local(const Definition *definition, const char *name) {
  EACH(equation, definition->equations)
    if (!strcmp(equation->name.text, name)) return true;
  return find_setting(definition->settings, name) >= 0;
}

static bool is_given_as_size(Question question, const Expr *brackets) {
  const Expr *head = brackets->operands[0];
  if (!lists_name(brackets, question.name) || (head->kind != EXPR_NAME && head->kind != EXPR_BUILTIN))
    return false;
  if (head->kind == EXPR_BUILTIN) return true;
  question.e->steps += question.closure->definition->equations.count;
  if (is_local(question.closure->definition, head->name.text)) return false;
  Site top = {question.e, &(Slot){.module = question.closure->module}, head->span};
  const Slot *slot = find_slot(top, head->name.text, true);
  if (!slot) return is_name(head, "dense") || is_name(head, "embed");
  const Closure *callee = slot->value.kind == VALUE_DEFINITION ? slot->value.closure : NULL;
  if (!callee || callee->builtin || callee->preset || question.depth == DEEPEST_QUESTION) return false;
  Arguments declared = callee->definition->settings;
  EACH(argument, brackets->arguments)
    if (!argument.name.text && argument_index < declared.count && is_name(argument.value, question.name) &&
        must_be_size(
            (Question){question.e, callee, declared.items[argument_index].name.text, question.depth + 1}))
      return true;
  return false;
}

static bool is_size_within(Question question, const Expr *expr) {
  if (!expr || expr->kind == EXPR_IF || !take_steps((Site){question.e, NULL, expr->span}, 1)) return false;
  bool found = expr->kind == EXPR_BRACKETS && is_given_as_size(question, expr);
  for (int i = 0; i < COUNT_OF(expr->operands); i++)
    found = found || is_size_within(question, expr->operands[i]);
  EACH(argument, expr->arguments) found = found || is_size_within(question, argument.value);
  return found;
}

static bool must_be_size(Question question) {
  const Definition *definition = question.closure->definition;
  if (!take_steps((Site){question.e, NULL, definition->name.span},
                  definition->inputs.count + definition->equations.count))
    return false;
  EACH(input, definition->inputs)
    if (lists_name(input.type, question.name)) return true;
  // A family's range may be empty.
  EACH(equation, definition->equations)
    if (lists_name(equation->shape, question.name) ||
        (!equation->last && is_size_within(question, equation->value)))
      return true;
  return false;
}

static Value new_symbol(Elaborator *e, const char *name) {
  PUSH(e->arena, e->signature->ports, (SeqPort){.name = name, .vocabulary = -1});
  return size_value(vocabulary_size(e->arena, e->signature->ports.count - 1));
}

static Slot *add_known(Elaborator *e, Instance *instance, Name name, Value value) {
  Slot *slot =
      slot_new(e, (Slot){.name = name, .instance = instance, .value = value, .path = instance->path});
  map_put_name(e->arena, &instance->names, name.text, slot);
  return slot;
}

static void try_definition(Elaborator *e, const Module *module, const Definition *definition,
                           bool with_symbols) {
  Closure *closure = closure_of(e->arena, module, definition);
  Value *settings = NEW_ARRAY(e->arena, Value, definition->settings.count);
  closure->settings = settings;
  PathNode *root = path_root(e->arena);
  Instance *instance = NEW(e->arena, Instance, .closure = closure, .path = root,
                           .weight_path = closure_holds_weights(closure) ? root : NULL);
  EACH(setting, definition->settings) {
    if (with_symbols && must_be_size((Question){e, closure, setting.name.text, 0}))
      settings[setting_index] = new_symbol(e, setting.name.text);
    add_known(e, instance, setting.name, settings[setting_index]);
  }
  EACH(input, definition->inputs)
    PUSH(e->arena, instance->inputs, add_known(e, instance, input.name, FAILED));
  declare_equations(e, instance);
  EACH(input, definition->inputs) {
    Site site = {e, instance->inputs.items[input_index], input.name.span};
    Shape shape;
    // All tokens get one vocabulary, since some call may give them that.
    if (input.type && is_name(input.type, "token"))
      site.slot->value =
          (Value){.kind = VALUE_TOKEN, .node = unknown_of_shape(site, NUMBER_SHAPE).node, .vocabulary = 0};
    // A number may be a constant, which can do more than a computed one.
    if (!input.type || !input.type->arguments.count || !evaluate_shape(site, input.type, &shape)) continue;
    site.slot->value = tensor_value(make(graph_at(site), NODE(OP_UNKNOWN, .shape = shape, .is_input = true)));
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
    PUSH(arena, e->signature->ports, (SeqPort){.name = "token"});
    EACH(module, real->program->modules)
      EACH(definition, module->file->definitions)
        if (!e->halted && module != real->program->prelude && is_tried(real, module, definition))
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
