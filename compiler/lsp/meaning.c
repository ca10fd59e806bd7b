// Hovering, and going to a definition. Both ask what the name at the cursor stands for.
#include "elaborate/watch.h"
#include "lsp/cursor.h"
#include "lsp/protocol.h"
#include "lsp/symbols.h"
#include "lsp/workspace.h"

#include <string.h>

typedef struct {
  Cursor cursor;
  const VisibleName *symbol; // or NULL
  Findings findings;
} Meaning;

static const VisibleName *symbol_at(Arena *arena, Name name, Span declaration) {
  return NEW(arena, VisibleName, name.text, .span = declaration);
}

// A setting or a state of what is called, or an option of a built-in function, which that one's usage shows.
static const VisibleName *look_up_label(Arena *arena, VisibleNames scope, Cursor cursor) {
  enum { MOST_HOPS = 8 }; // through constants, which may form a cycle
  const VisibleName *callee = NULL;
  const Expr *head = head_name(cursor.labelled);
  for (int hops = 0; head && hops < MOST_HOPS; hops++) {
    callee = find_symbol(scope, head->name.text, true);
    head = callee && callee->value ? head_name(callee->value) : NULL;
  }
  if (!callee || !callee->definition) return callee && callee->usage ? callee : NULL;
  return find_symbol(list_members(arena, callee->definition), cursor.name.text, false);
}

static const VisibleName *look_up(Arena *arena, const Program *program, Cursor cursor) {
  const char *name = cursor.name.text;
  if (cursor.is_train_setting) return find_symbol(train_setting_symbols(), name, false);
  if (cursor.is_declaration) return symbol_at(arena, cursor.name, cursor.name.span);
  EACH(import, program->main->file->imports)
    if (import.span.start == cursor.name.span.start)
      return symbol_at(arena, import, (Span){program->main->imports.items[import_index]->file->source, 0, 0});
  const VisibleName *type =
      cursor.is_type ? find_symbol(type_symbols(cursor.definition->kind == DEFINITION_MODEL), name, false)
                     : NULL;
  if (type) return type;
  VisibleNames scope = list_scope(arena, program, cursor.definition, cursor.equation);
  if (cursor.labelled) return look_up_label(arena, scope, cursor);
  return find_symbol(scope, cursor.expr && cursor.expr->primed ? arena_format(arena, "%s'", name) : name,
                     cursor.call);
}

// Only elaboration can tell what a member belongs to.
static Meaning find_meaning(const Request *request, bool wants_types) {
  Arena *arena = request->arena;
  Program *program = load_request(request, &(Diagnostics){.arena = arena});
  if (!program) return (Meaning){0};
  Meaning meaning = {.cursor = find_cursor(program->main->file, request->offset)};
  Cursor cursor = meaning.cursor;
  bool is_member = cursor.expr && cursor.expr->kind == EXPR_MEMBER;
  if (cursor.name.text && !is_member) meaning.symbol = look_up(arena, program, cursor);
  if (!wants_types && !is_member) return meaning;

  Watched watched = {.expr = cursor.call ? cursor.call : cursor.expr};
  if (meaning.symbol && meaning.symbol->span.source && !cursor.call && !cursor.labelled)
    watched = (Watched){.declaration = meaning.symbol->span};
  meaning.findings = examine(arena, program, watched);
  if (meaning.findings.declaration.source)
    meaning.symbol = symbol_at(arena, cursor.name, meaning.findings.declaration);
  if (meaning.findings.builtin_owner && cursor.name.text)
    meaning.symbol = find_symbol(builtin_members(meaning.findings.builtin_owner), cursor.name.text, false);
  if (!meaning.symbol && is_member_of_wrapper(cursor) && cursor.name.text &&
      !strcmp(cursor.name.text, "loss"))
    meaning.symbol = wrapper_loss_symbol();
  return meaning;
}

json_t *answer_definition(const Request *request) {
  const VisibleName *symbol = find_meaning(request, false).symbol;
  return symbol ? describe_location(request, symbol->span) : NULL;
}

// It is all one block of code, and no line of it can start with a fence. So a comment is never taken for
// Markdown.
json_t *answer_hover(const Request *request) {
  Arena *arena = request->arena;
  Meaning meaning = find_meaning(request, true);
  Cursor cursor = meaning.cursor;
  Strings lines = {0};
  const char *label = cursor.call ? "gives" : !cursor.name.text ? "this is" : NULL;
  bool is_next = cursor.expr
                     ? cursor.expr->primed
                     : cursor.is_declaration && cursor.equation && cursor.equation->kind == EQUATION_NEXT;
  const char *prime = is_next ? "'" : "";
  EACH(sighting, meaning.findings.sightings) {
    bool is_value = sighting.type[0] == '=';
    const char *type =
        label ? arena_format(arena, "%s %s", label, sighting.type + (is_value ? 2 : 0))
              : arena_format(arena, "%s%s%s %s", cursor.name.text, prime, is_value ? "" : ":", sighting.type);
    bool shows_path = sighting.path && strcmp(sighting.path, cursor.name.text ? cursor.name.text : "") != 0;
    PUSH(arena, lines, shows_path ? arena_format(arena, "%s   # %s%s", type, sighting.path, prime) : type);
  }
  if (meaning.symbol && !(cursor.is_declaration && !cursor.is_train_setting)) {
    const char *comment = comment_of(arena, meaning.symbol), *usage = usage_of(arena, meaning.symbol);
    if (lines.count) PUSH(arena, lines, "");
    if (comment) PUSH(arena, lines, comment);
    PUSH(arena, lines, usage + strspn(usage, "` "));
  }
  if (!lines.count) return NULL;
  Span span = cursor.name.text || !cursor.expr ? cursor.name.span : cursor.expr->span;
  return json_pack("{s{ss ss} so}", "contents", "kind", "markdown", "value",
                   arena_format(arena, "```seq\n%s\n```", arena_join(arena, lines, "\n")), "range",
                   range_of_span(span));
}
