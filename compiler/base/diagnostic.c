#include "base/diagnostic.h"

#include "base/bounds.h"

enum { MOST_HELPED = 100, MOST_REPEATS = 100 * MAX_ERRORS };

// The formatted text, inside a function whose last named parameter is `format`.
#define FORMAT_INTO(text, arena)                                                                             \
  va_list arguments;                                                                                         \
  va_start(arguments, format);                                                                               \
  const char *text = arena_format_list(arena, format, arguments); /* NOLINT(bugprone-macro-parentheses) */   \
  va_end(arguments)

static Diagnostic *add(Diagnostics *diagnostics, bool is_warning, Origin origin, const char *message) {
  Arena *arena = diagnostics->arena;
  Diagnostic *diagnostic =
      NEW(arena, Diagnostic, .is_warning = is_warning, .origin = origin, .message = message, .arena = arena);
  if (diagnostics->is_closed) return diagnostic;
  Span span = outside_prelude(origin).span;
  const char *key = arena_format(arena, "%p %d %s", (const void *)span.source, span.start, message);
  if (map_find_name(&diagnostics->seen, key)) {
    diagnostics->repeat_count += !is_warning;
  } else {
    map_put_name(arena, &diagnostics->seen, key, diagnostic);
    PUSH(arena, diagnostics->list, diagnostic);
    diagnostics->error_count += !is_warning;
    diagnostic->wants_help = diagnostics->error_count <= MOST_HELPED;
  }
  diagnostics->is_cut_short = diagnostics->error_count >= MAX_ERRORS;
  diagnostics->is_closed = diagnostics->is_cut_short || diagnostics->repeat_count >= MOST_REPEATS;
  return diagnostic;
}

Diagnostic *error_at(Diagnostics *diagnostics, Origin origin, const char *format, ...) {
  FORMAT_INTO(message, diagnostics->arena);
  return add(diagnostics, false, origin, message);
}

Diagnostic *warning_at(Diagnostics *diagnostics, Origin origin, const char *format, ...) {
  FORMAT_INTO(message, diagnostics->arena);
  return add(diagnostics, true, origin, message);
}

void add_label(Diagnostic *diagnostic, Span span, const char *format, ...) {
  FORMAT_INTO(text, diagnostic->arena);
  PUSH(diagnostic->arena, diagnostic->labels, (Remark){span, text});
}

void add_note(Diagnostic *diagnostic, Span span, const char *format, ...) {
  FORMAT_INTO(text, diagnostic->arena);
  PUSH(diagnostic->arena, diagnostic->notes, (Remark){span, text});
}

void add_help(Diagnostic *diagnostic, const char *format, ...) {
  FORMAT_INTO(text, diagnostic->arena);
  diagnostic->help = text;
}

void add_suggestion(Diagnostic *diagnostic, Suggestion suggestion) {
  if (suggestion.best) add_help(diagnostic, "did you mean `%s`?", suggestion.best);
}

void adopt_diagnostic(Diagnostics *diagnostics, Diagnostic *diagnostic) {
  PUSH(diagnostics->arena, diagnostics->list, diagnostic);
  diagnostics->error_count += !diagnostic->is_warning;
}
