// Values are noted as they come up, and described at the end, when their axes are known.
#include "elaborate/watch.h"

#include "elaborate/elaborator.h"

#include <string.h>

enum { MOST_SIGHTINGS = 8 };

typedef struct {
  Elaborator *e;
  const Slot *slot; // or else:
  Value value;
} Note;

struct Watch {
  Watched watched;
  LIST(Note) notes;
  Findings findings;
};

static bool is_same_place(Span a, Span b) { return a.source && a.source == b.source && a.start == b.start; }

void watch_value(Elaborator *e, const Expr *expr, Value value) {
  Watch *watch = e->program->watch;
  if (watch && expr == watch->watched.expr) PUSH(e->arena, watch->notes, (Note){e, .value = value});
}

void watch_slot(Elaborator *e, const Slot *slot) {
  Watch *watch = e->program->watch;
  if (watch && slot->kind != SLOT_BUILTIN && is_same_place(slot->name.span, watch->watched.declaration))
    PUSH(e->arena, watch->notes, (Note){e, .slot = slot});
}

void watch_member(Elaborator *e, Name name, const Closure *owner, const Slot *member) {
  Watch *watch = e->program->watch;
  if (!watch || !watch->watched.expr || !is_same_place(name.span, watch->watched.expr->name.span)) return;
  watch->findings.owner = owner->definition;
  watch->findings.builtin_owner = owner->builtin ? owner->name : NULL;
  if (!member) return;
  if (watch->watched.expr->primed && member->next) member = member->next;
  if (!owner->builtin) watch->findings.declaration = member->name.span;
  PUSH(e->arena, watch->notes, (Note){e, .slot = member});
}

// Axes are solved only within a model, and mean nothing past an error.
static const char *describe_axes(const Elaborator *e, const Node *node) {
  if (!e->spoilt || (e->diagnostics->error_count && e->spoilt[node->id])) return "";
  Strings names = {0};
  for (int i = 0; i < node->axes.count && i < SEQ_MAX_AXES; i++)
    PUSH(e->arena, names, axis_in(e->signature, node->axes.list[i]).name);
  return names.count ? arena_format(e->arena, " along %s", arena_join(e->arena, names, ", ")) : "";
}

// NULL if there is nothing to say.
static const char *describe_type(Elaborator *e, Value value) {
  switch (value.kind) {
  case VALUE_TENSOR:
  case VALUE_TOKEN:
    return arena_format(e->arena, "%s%s",
                        value.kind == VALUE_TOKEN ? "token" : shape_text(e->graph, value.node->shape),
                        describe_axes(e, value.node));
  case VALUE_CONSTANT: return arena_format(e->arena, "= %.10g", value.number);
  case VALUE_SIZE:
    return e->is_trial ? NULL : arena_format(e->arena, "= %s", size_text(e->graph, value.size));
  case VALUE_DEFINITION: return arena_format(e->arena, "= %s", value.closure->name);
  case VALUE_AXIS: return arena_format(e->arena, "an axis of %d", axis_in(e->signature, value.axis).length);
  case VALUE_WRAPPED:
    return arena_format(e->arena, "%s of %s", value.wrapper->name,
                        describe_type(e, tensor_value(value.wrapper->value)));
  case VALUE_FAILED:
  case VALUE_FAMILY:
  case VALUE_DIAGONAL:
  case VALUE_INITIALISER:
  case VALUE_NONE:
  case VALUE_STRING: break;
  }
  return NULL;
}

static void add_sighting(Findings *findings, Note note) {
  Elaborator *e = note.e;
  const Slot *slot = note.slot;
  const char *type = describe_type(e, slot ? slot->value : note.value);
  EACH(known, findings->sightings)
    if (type && !strcmp(known.type, type)) return;
  bool has_path = e->spoilt && slot && slot->equation && slot->instance && slot->instance->weight_path;
  if (type)
    PUSH(e->arena, findings->sightings, (Sighting){type, has_path ? path_text(e->arena, slot->path) : NULL});
}

// A `return` that names none of several outputs is still being typed, and is dropped.
static void finish_outputs(Builder *builder, Definition *model, Expr *unknown) {
  Equations kept = {0};
  Map returned = {0};
  EACH(equation, model->equations) {
    bool is_return = equation->kind == EQUATION_RETURN;
    if (is_return)
      map_put_name(builder->arena, &returned, equation->is_named ? equation->name.text : "", equation);
    if (!is_return || equation->is_named) PUSH(builder->arena, kept, equation);
  }
  EACH(output, model->outputs)
    if (!map_find_name(&returned, output.name.text))
      PUSH(builder->arena, kept,
           ast_equation(builder, (Equation){EQUATION_RETURN,
                                            unknown->span,
                                            {output.name.text, unknown->span},
                                            unknown,
                                            .is_named = true}));
  model->equations = kept;
}

// A definition is not elaborated until it has a `return`, and a next value for each state. Its result is then
// a name that nothing has, so nothing is claimed of that.
static void finish_definition(Builder *builder, Definition *definition) {
  Span nowhere = {builder->file->source, builder->file->source->length, builder->file->source->length};
  Expr *zero = ast_number(builder, nowhere, 0);
  Map given = {0};
  EACH(equation, definition->equations)
    if (equation->kind == EQUATION_NEXT || equation->kind == EQUATION_RETURN)
      map_put_name(builder->arena, &given, equation->kind == EQUATION_NEXT ? equation->name.text : "",
                   equation);
  EACH(equation, definition->equations)
    if (equation->kind == EQUATION_STATE && !map_find_name(&given, equation->name.text))
      PUSH(builder->arena, definition->equations,
           ast_equation(builder,
                        (Equation){EQUATION_NEXT, nowhere, {equation->name.text, nowhere}, .value = zero}));
  Expr *unknown = ast_named(builder, nowhere, EXPR_NAME, NULL, (Name){"", nowhere}, false);
  if (definition->outputs.count > 1)
    finish_outputs(builder, definition, unknown);
  else if (!definition->c_file.text && !map_find_name(&given, ""))
    PUSH(builder->arena, definition->equations,
         ast_result(builder, nowhere, nowhere, EQUATION_RETURN, unknown));
}

Findings examine(Arena *arena, Program *program, Watched watched) {
  Watch *watch = program->watch = NEW(arena, Watch, .watched = watched);
  Builder builder = {arena, NEW(arena, Diagnostics, .arena = arena), .file = (File *)program->main->file};
  EACH(definition, builder.file->definitions) finish_definition(&builder, definition);
  elaborate(arena, program, builder.diagnostics);
  EACH(note, watch->notes) {
    if (watch->findings.sightings.count == MOST_SIGHTINGS) break;
    add_sighting(&watch->findings, note);
    // A family's members may stand in other equations too.
    for (int i = 0; note.slot && i < note.slot->members.count; i++)
      PUSH(arena, watch->notes, (Note){note.e, .slot = note.slot->members.items[i]});
  }
  return watch->findings;
}
