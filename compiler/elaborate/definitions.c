// Declares a file's top level, and checks what can be told of a definition without calling it.
#include "elaborate/elaborator.h"

#include <string.h>

static void report_twice(Elaborator *e, Name again, Span first, const char *suffix) {
  add_note(error_at(e->diagnostics, AT(again.span), "`%s%s` is defined twice", again.text, suffix), first,
           "it was first defined here");
}

bool is_seq_input(const Input *input) {
  const Expr *type = input->type;
  if (type && type->kind == EXPR_BRACKETS) type = type->operands[0];
  return type && type->kind == EXPR_NAME && !strcmp(type->name.text, "seq");
}

static bool kind_may_hold(DefinitionKind kind, EquationKind equation) {
  switch (equation) {
  case EQUATION_LET:
  case EQUATION_AXIS:
  case EQUATION_RETURN: return true;
  case EQUATION_LOSS: return kind == DEFINITION_MODEL;
  case EQUATION_STATE:
  case EQUATION_NEXT: return kind_steps(kind);
  case EQUATION_GATE:
  case EQUATION_PARAM:
  case EQUATION_SHARED: break;
  }
  return kind != DEFINITION_FN;
}

static bool is_annotation(Input input) {
  const Expr *type = input.type;
  return !type || type->kind == EXPR_VECTOR || is_seq_input(&input) ||
         (type->kind == EXPR_NAME && !strcmp(type->name.text, "token"));
}

static void check_inputs(Elaborator *e, const Definition *definition) {
  Inputs inputs = definition->inputs;
  DefinitionKind kind = definition->kind;
  int sequences = 0;
  EACH(input, inputs) {
    if (kind != DEFINITION_MODEL && !is_annotation(input))
      error_at(e->diagnostics, AT(input.type->span),
               "an input is annotated with a shape, `token`, `seq` or `seq [N]`");
    sequences += is_seq_input(&input);
    if (input.along.text && kind != DEFINITION_MODEL)
      error_at(e->diagnostics, AT(input.along.span), "%s",
               input.is_within ? "only a model's port can lie `within` another"
                               : "only a model's ports, a state and a `param` can lie `along` another");
    if (kind == DEFINITION_CELL && is_seq_input(&input))
      add_help(error_at(e->diagnostics, AT(input.type->span),
                        "a `cell` sees one position at a time, so it takes no `seq` input"),
               "leave out `seq`, as `shift` looks back without it; to attend to the input, make this a "
               "`decoder` or an `attention`");
  }
  const char *wanted = NULL;
  if (kind == DEFINITION_SCORER && (inputs.count != 2 || sequences)) wanted = "takes `(query, key)`";
  if (kind == DEFINITION_ATTENTION &&
      (inputs.count < 2 || is_seq_input(&inputs.items[0]) || !is_seq_input(&inputs.items[1])))
    wanted = "takes `(query, memory: seq, ...)`";
  if (kind == DEFINITION_ENCODER && !sequences) wanted = "reads at least one `seq` input, as in `(x: seq)`";
  if (kind == DEFINITION_DECODER && (!inputs.count || is_seq_input(&inputs.items[0])))
    wanted = "takes the previous output as its first input, one position at a time";
  if (wanted)
    error_at(e->diagnostics, AT(definition->name.span), "%s `%s` %s",
             strchr("ae", *definition_keyword(kind)) ? "an" : "a", definition_keyword(kind), wanted);
}

static void declare_local(Elaborator *e, Map *names, const Name *name) {
  const Name *first = map_find_name(names, name->text);
  if (first)
    report_twice(e, *name, first->span, "");
  else
    map_put_name(e->arena, names, name->text, name);
}

static void check_states(Elaborator *e, const Definition *definition, const Map *nexts) {
  Map states = {0};
  EACH(equation, definition->equations) {
    if (equation->kind != EQUATION_STATE) continue;
    const char *name = equation->name.text;
    map_put_name(e->arena, &states, name, equation);
    if (!map_find_name(nexts, name))
      add_help(error_at(e->diagnostics, AT(equation->name.span), "the state `%s` has no next value", name),
               "add an equation `%s' = ...`", name);
  }
  EACH(equation, definition->equations)
    if (equation->kind == EQUATION_NEXT && !map_find_name(&states, equation->name.text))
      add_help(error_at(e->diagnostics, AT(equation->name.span),
                        "`%s` is not a state, so it has no next value", equation->name.text),
               "declare it: `state %s: [SIZE]`", equation->name.text);
}

static bool check_return(Elaborator *e, const Definition *definition, const Equation *equation,
                         bool is_alone) {
  Origin origin = AT(equation->name.span);
  Inputs outputs = definition->outputs;
  if (!equation->is_named)
    return (outputs.count < 2 && is_alone) || definition->kind != DEFINITION_MODEL ||
           BREACH(error_at(e->diagnostics, origin, "%s",
                           outputs.count < 2 ? "the output has a second `return`"
                                             : "with several outputs, each `return` names one"),
                  "write `return %s = ...` once", outputs.items[0].name.text);
  if (definition->kind != DEFINITION_MODEL)
    return BREACH(error_at(e->diagnostics, origin, "only a model's `return` names an output"),
                  "write `let %s = ...`, which a caller can read as a member, and `return` a value",
                  equation->name.text);
  Suggestion nearest = {.wanted = equation->name.text};
  EACH(output, outputs) {
    if (!strcmp(output.name.text, equation->name.text)) return true;
    suggestion_offer(&nearest, output.name.text);
  }
  add_suggestion(error_at(e->diagnostics, origin, "the model has no output `%s`", equation->name.text),
                 nearest);
  return false;
}

static void check_returns(Elaborator *e, const Definition *definition, const Map *returns) {
  bool is_sound = true;
  EACH(equation, definition->equations)
    if (equation->kind == EQUATION_RETURN)
      is_sound &= check_return(e, definition, equation, returns->count == 1);
  EACH(output, definition->outputs)
    if (is_sound && definition->outputs.count > 1 && !map_find_name(returns, output.name.text))
      add_help(
          error_at(e->diagnostics, AT(output.name.span), "the output `%s` has no `return`", output.name.text),
          "add `return %s = ...`", output.name.text);
}

static void check_equations(Elaborator *e, const Definition *definition) {
  Map names = {0}, families = {0}, nexts = {0}, returns = {0}, losses = {0};
  EACH(setting, definition->settings)
    declare_local(e, &names, &definition->settings.items[setting_index].name);
  EACH(input, definition->inputs) declare_local(e, &names, &definition->inputs.items[input_index].name);
  EACH(output, definition->outputs)
    if (output.name.text) declare_local(e, &names, &definition->outputs.items[output_index].name);

  bool misplaced = false;
  EACH(equation, definition->equations) {
    EquationKind kind = equation->kind;
    bool is_result = kind == EQUATION_RETURN || kind == EQUATION_LOSS;
    Map *unique = kind == EQUATION_NEXT     ? &nexts
                  : kind == EQUATION_RETURN ? &returns
                  : is_result               ? &losses
                                            : NULL;
    const Equation *first = unique ? map_find_name(unique, equation->name.text) : NULL;
    if (definition->c_file.text && kind != EQUATION_PARAM) {
      misplaced = true; // and already reported
    } else if (!kind_may_hold(definition->kind, kind)) {
      if (kind == EQUATION_NEXT && misplaced) continue;
      misplaced |= kind == EQUATION_STATE || kind == EQUATION_NEXT;
      const char *home = kind == EQUATION_LOSS ? "model" : misplaced ? "cell" : "layer";
      add_help(error_at(e->diagnostics, AT(equation->name.span),
                        "`%s` cannot hold a `%s`, as it is declared with `%s`", definition->name.text,
                        equation_keyword(kind == EQUATION_NEXT ? EQUATION_STATE : kind),
                        definition_keyword(definition->kind)),
               "a `%s` can", home);
    } else if (first && is_result) {
      add_note(error_at(e->diagnostics, AT(equation->name.span), "`%s` has a second `%s%s%s`",
                        definition->name.text, equation_keyword(kind), equation->is_named ? " " : "",
                        equation->is_named ? equation->name.text : ""),
               first->name.span, "the first is here");
    } else if (first) {
      report_twice(e, equation->name, first->name.span, "'");
    } else if (unique) {
      map_put_name(e->arena, unique, equation->name.text, equation);
    } else if (!equation->first || !map_find_name(&families, equation->name.text)) {
      declare_local(e, &names, &equation->name);
      if (equation->first) map_put_name(e->arena, &families, equation->name.text, equation);
    }
  }
  if (!misplaced) check_states(e, definition, &nexts);
  if (!returns.count && !definition->c_file.text)
    error_at(e->diagnostics, AT(definition->name.span), "`%s` has no `return`", definition->name.text);
  else if (!definition->c_file.text)
    check_returns(e, definition, &returns);
  if (losses.count > SEQ_MAX_LOSSES)
    error_at(e->diagnostics, AT(definition->name.span), "a loss may have at most %d terms", SEQ_MAX_LOSSES);
}

static void declare_global(Elaborator *e, Module *module, Slot description) {
  Slot *first = map_find_name(&module->names, description.name.text);
  description.module = module;
  if (!first) {
    map_put_name(e->arena, &module->names, description.name.text, slot_new(e, description));
    return;
  }
  bool in_order = first->name.span.start < description.name.span.start;
  report_twice(e, in_order ? description.name : first->name,
               in_order ? first->name.span : description.name.span, "");
  // There is no telling which a use means.
  first->progress = READ;
  first->value = FAILED;
}

Closure *closure_of(Arena *arena, const Module *module, const Definition *definition) {
  return NEW(arena, Closure, .name = definition->name.text, .definition = definition, .module = module);
}

static bool is_well_formed(Elaborator *e, const Definition *definition) {
  int errors = e->diagnostics->error_count;
  if (definition->c_file.text) check_foreign(e, definition);
  check_inputs(e, definition);
  check_equations(e, definition);
  return e->diagnostics->error_count == errors;
}

const Definition *declare_module(Elaborator *e, Module *module) {
  const File *file = module->file;
  const Definition *first_model = NULL, *sound_model = NULL;
  EACH(constant, file->constants)
    declare_global(e, module, (Slot){.kind = SLOT_EXPRESSION, .name = constant.name, .expr = constant.value});
  EACH(definition, file->definitions) {
    bool is_sound = is_well_formed(e, definition);
    if (definition->kind != DEFINITION_MODEL) {
      Value value = {.kind = VALUE_DEFINITION, .closure = closure_of(e->arena, module, definition)};
      declare_global(e, module, (Slot){.name = definition->name, .value = is_sound ? value : FAILED});
    } else if (first_model) {
      add_note(error_at(e->diagnostics, AT(definition->name.span), "a file has at most one `model`"),
               first_model->name.span, "the first is here");
    } else {
      first_model = definition;
      sound_model = is_sound ? definition : NULL;
    }
  }
  if (file->train_blocks.count > 1)
    add_note(error_at(e->diagnostics, AT(file->train_blocks.items[1].span),
                      "a file has at most one `train` block"),
             file->train_blocks.items[0].span, "the first is here");
  return sound_model;
}
