// Definitions whose code is in C.
#include "base/bounds.h"
#include "elaborate/elaborator.h"

#include <ctype.h>
#include <string.h>

// Keywords, and the macros of the usual headers that are spelt like a variable.
static const char c_words[] =
    " alignas alignof asm auto bool break case char complex const constexpr continue default do double enum"
    " errno extern false float for goto inline int linux long nullptr register restrict return short signed"
    " sizeof static static_assert stderr stdin stdout struct switch thread_local true typedef typeof union"
    " unix unsigned void volatile while I INFINITY NAN NULL EOF ";

static void check_c_name(Elaborator *e, Name name) {
  const char *text = name.text;
  bool is_reserved = (text[0] == '_' && (text[1] == '_' || isupper((unsigned char)text[1]))) ||
                     !strncmp(text, "seq_", 4) || !strncmp(text, "SEQ_", 4);
  if (is_reserved || strstr(c_words, arena_format(e->arena, " %s ", text)))
    add_help(error_at(e->diagnostics, AT(name.span), "`%s` already has a meaning in C", text),
             "an `extern` definition's names go into its header, so choose another");
}

static void check_form(Elaborator *e, const Definition *definition) {
  DefinitionKind kind = definition->kind;
  Origin at_name = AT(definition->name.span);
  const char *file = definition->c_file.text, *suffix = strrchr(file, '.');
  if (!suffix || strcmp(suffix, ".c") != 0)
    error_at(e->diagnostics, AT(definition->c_file.span), "the code is C, in a file whose name ends in `.c`");
  if (kind != DEFINITION_FN && kind != DEFINITION_LAYER && kind != DEFINITION_SCORER)
    add_help(error_at(e->diagnostics, at_name, "only a `fn`, a `layer` or a `scorer` can be `extern`"),
             "write the `%s` in Seq, and call an `extern layer` from it", definition_keyword(kind));
  else if (kind != DEFINITION_SCORER && !definition->outputs.count)
    add_help(error_at(e->diagnostics, at_name, "`%s` needs the shape of its result", definition->name.text),
             "put it before `from`, as in `-> [8]` or `-> [size(x)]`");
  int operands = definition->inputs.count + definition->equations.count;
  if (!operands) error_at(e->diagnostics, at_name, "an `extern` definition needs an input or a weight");
  if (operands > MAX_FOREIGN_OPERANDS)
    error_at(e->diagnostics, at_name, "an `extern` definition may have at most %d inputs and weights",
             MAX_FOREIGN_OPERANDS);
}

void check_foreign(Elaborator *e, const Definition *definition) {
  check_form(e, definition);
  check_c_name(e, definition->name);
  EACH(setting, definition->settings) check_c_name(e, setting.name);
  EACH(input, definition->inputs) {
    check_c_name(e, input.name);
    if (is_seq_input(&input) && definition->kind != DEFINITION_SCORER)
      error_at(e->diagnostics, AT(input.type->span),
               "C code sees one position in a row, so it takes no `seq` input");
  }
  EACH(equation, definition->equations) {
    if (equation->kind == EQUATION_PARAM && equation->along)
      add_help(error_at(e->diagnostics, AT(equation->along->span),
                        "C code has one set of weights for all its rows, so they lie along no axis"),
               "declare this weight in the caller, and pass it as an input");
    else if (equation->kind == EQUATION_PARAM)
      check_c_name(e, equation->name);
    else
      add_help(error_at(e->diagnostics, AT(equation->name.span), "an `extern` definition holds only `param`"),
               "do the rest in %s, or in a definition that calls this one", definition->c_file.text);
  }
  const Definition *other = map_find_name(&e->foreign_names, definition->name.text);
  if (other && other->name.span.source != definition->name.span.source)
    add_note(error_at(e->diagnostics, AT(other->name.span),
                      "two `extern` definitions are named `%s`, and C has one name for both",
                      other->name.text),
             definition->name.span, "the other is here");
  map_put_name(e->arena, &e->foreign_names, definition->name.text, definition);
}

bool foreign_result_shape(Site site, Shape *shape) {
  const Definition *definition = site.slot->instance->closure->definition;
  const Expr *declared = definition->outputs.count ? definition->outputs.items[0].type : NULL;
  *shape = NUMBER_SHAPE;
  if (declared && !evaluate_shape(site, declared, shape)) return false;
  if (!declared || definition->kind != DEFINITION_SCORER) return true;
  bool is_single = shape_is_single(*shape);
  if (!is_single) report_wide_score(site_of(site, declared), shape_text(site.e->graph, *shape));
  *shape = NUMBER_SHAPE;
  return is_single;
}

static bool add_setting(Site site, const Instance *instance, Name name, Value value, Foreign *foreign) {
  if (value.kind == VALUE_CONSTANT)
    PUSH(site.e->arena, foreign->settings, (ForeignSetting){.number = value.number});
  if (value.kind == VALUE_SIZE) PUSH(site.e->arena, foreign->settings, (ForeignSetting){.size = value.size});
  if (value.kind == VALUE_CONSTANT || value.kind == VALUE_SIZE) return true;
  if (value.kind != VALUE_FAILED)
    ERROR(call_site_of(site, instance), "C code takes only numbers as settings, but `%s` is %s", name.text,
          describe(site, value));
  return false;
}

static bool add_operand(Site site, Slot *slot, Foreign *foreign, Nodes *operands) {
  Value value = read_slot(site, slot);
  Node *node = value.kind == VALUE_TOKEN ? value.node : as_tensor(site, value);
  if (!node) return false;
  if (slot->kind == SLOT_INPUT && !shape_has_length(node->shape)) {
    ERROR(((Site){site.e, slot->written_in, slot->expr->span}),
          "C code takes no input with two vocabulary sizes, but this is %s", describe(site, value));
    return false;
  }
  PUSH(site.e->arena, foreign->operands, slot->name.text);
  PUSH(site.e->arena, *operands, node);
  return true;
}

Value read_foreign(Site site) {
  Elaborator *e = site.e;
  const Instance *instance = site.slot->instance;
  const Definition *definition = instance->closure->definition;
  Foreign foreign = {definition->name.text, definition->c_file.text, .input_count = instance->inputs.count};
  Nodes operands = {0};
  Shape shape;
  bool has_shape = foreign_result_shape(site, &shape), ok = has_shape;
  EACH(setting, definition->settings)
    ok &= add_setting(site, instance, setting.name, instance->closure->settings[setting_index], &foreign);
  EACH(input, instance->inputs) ok &= add_operand(site, input, &foreign, &operands);
  EACH(param, definition->equations)
    ok &= add_operand(site, map_find_name(&instance->names, param->name.text), &foreign, &operands);
  if (!ok) return has_shape ? unknown_of_shape(site, shape) : FAILED;
  PUSH(e->arena, e->signature->foreigns, foreign);
  Slot whole_call = *site.slot; // so that the node has the call's path, without `.result`
  whole_call.path = instance->path;
  site.slot = &whole_call;
  return tensor_value(
      make(graph_at(site), NODE(OP_FOREIGN, .inputs = operands.items, .input_count = operands.count,
                                .shape = shape, .call = e->signature->foreigns.count - 1)));
}
