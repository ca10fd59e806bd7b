// What `seqc check` says, placed in one document.
#include "driver/c_build.h"
#include "lsp/protocol.h"
#include "lsp/workspace.h"

enum { SEVERITY_ERROR = 1, SEVERITY_WARNING = 2, MOST_PROBLEMS = 200 };

static bool imports(const Module *module, const Source *source, Map *seen, Arena *arena) {
  void **mark = map_place(arena, seen, &module, sizeof module);
  if (*mark) return false;
  *mark = seen;
  EACH(import, module->imports)
    if (imports(import, source, seen, arena)) return true;
  return module->file->source == source;
}

// The call in this document that led there, or else the import, or else the document's start.
static Span place_in_document(const Request *request, const Program *program, Origin origin) {
  for (; origin.span.source != request->source && origin.call; origin.call = origin.call->caller)
    origin.span = origin.call->span;
  if (origin.span.source == request->source) return origin.span;
  Map seen = {0};
  for (int i = 0; program && i < program->main->imports.count; i++)
    if (imports(program->main->imports.items[i], origin.span.source, &seen, request->arena))
      return program->main->file->imports.items[i].span;
  return (Span){request->source, 0, 0};
}

static void add_related(const Request *request, json_t *related, Span span, const char *text) {
  json_t *location = describe_location(request, span);
  if (location) json_array_append_new(related, json_pack("{so ss}", "location", location, "message", text));
}

static json_t *describe_problem(const Request *request, const Program *program,
                                const Diagnostic *diagnostic) {
  Arena *arena = request->arena;
  const Source *source = diagnostic->origin.span.source;
  const char *message = diagnostic->message;
  json_t *related = json_array();
  if (source && source != request->source) {
    message = arena_format(arena, "in %s: %s", source->is_prelude ? "the prelude" : base_name(source->name),
                           message);
    add_related(request, related, diagnostic->origin.span, diagnostic->message);
  }
  if (diagnostic->help) message = arena_format(arena, "%s\nhelp: %s", message, diagnostic->help);
  EACH(label, diagnostic->labels) add_related(request, related, label.span, label.text);
  EACH(note, diagnostic->notes) add_related(request, related, note.span, note.text);
  return json_pack("{so si ss ss so}", "range",
                   range_of_span(place_in_document(request, program, diagnostic->origin)), "severity",
                   diagnostic->is_warning ? SEVERITY_WARNING : SEVERITY_ERROR, "source", "seqc", "message",
                   message, "relatedInformation", related);
}

json_t *list_problems(const Request *request) {
  Diagnostics diagnostics = {.arena = request->arena};
  Program *program = load_request(request, &diagnostics);
  const Graph *model = diagnostics.error_count ? NULL : elaborate(request->arena, program, &diagnostics);
  if (model) warn_of_missing_c_files(request->arena, program, model, &diagnostics);
  json_t *problems = json_array();
  EACH(diagnostic, diagnostics.list)
    if (diagnostic_index < MOST_PROBLEMS)
      json_array_append_new(problems, describe_problem(request, program, diagnostic));
  return problems;
}
