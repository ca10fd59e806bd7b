#include "base/report.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_SHOWN = 50, MOST_CALLS_SHOWN = 8, LINE_CONTEXT_BYTES = 160 };

// One heading and the source line under it.
typedef struct {
  const char *kind, *message;
  Span span;
  Remarks labels;
} MessagePart;

typedef LIST(MessagePart) MessageParts;

// The first part is always in the user's own files. What lies in the prelude, and the calls, follow as notes.
static MessageParts split_into_parts(const Diagnostic *diagnostic) {
  Arena *arena = diagnostic->arena;
  Origin origin = diagnostic->origin, shown = outside_prelude(origin);
  bool moved = shown.call != origin.call;
  MessageParts parts = {0};
  PUSH(arena, parts,
       (MessagePart){diagnostic->is_warning ? "warning" : "error", diagnostic->message, shown.span,
                     moved ? (Remarks){0} : diagnostic->labels});
  if (moved)
    PUSH(arena, parts,
         (MessagePart){"note", arena_format(arena, "in `%s`, here", origin.call->callee), origin.span,
                       diagnostic->labels});
  EACH(note, diagnostic->notes) PUSH(arena, parts, (MessagePart){"note", note.text, note.span, {0}});
  int calls = 0;
  for (const CallSite *call = shown.call; call && calls < MOST_CALLS_SHOWN; call = call->caller, calls++)
    if (!call->span.source->is_prelude)
      PUSH(arena, parts,
           (MessagePart){"note", arena_format(arena, "in this call of `%s`", call->callee), call->span, {0}});
  return parts;
}

// The part of a line that is worth showing, in bytes, without the line end.
typedef struct {
  int line, line_start, line_end;
} Excerpt;

typedef struct {
  FILE *out;
  const char *error, *warning, *accent, *bold, *plain;
} TextReporter;

// Prints the bytes from `start` to `end`, or `fill` for each column that they take. A tab takes one, and
// whatever a terminal would act on is shown as U+FFFD.
static int print_columns(FILE *out, const char *text, int start, int end, char fill) {
  int columns = 0;
  while (start < end) {
    utf8proc_int32_t point = 0;
    int bytes = (int)utf8proc_iterate((const utf8proc_uint8_t *)text + start, end - start, &point);
    bool printable = bytes > 0 && utf8proc_category(point) != UTF8PROC_CATEGORY_CC;
    int width = printable ? utf8proc_charwidth(point) : 1;
    if (fill)
      for (int i = 0; i < width; i++) fputc(fill, out);
    else if (printable)
      fwrite(text + start, 1, (size_t)bytes, out);
    else
      fputs(text[start] == '\t' ? " " : "\xEF\xBF\xBD", out);
    columns += width;
    start += bytes > 0 ? bytes : 1;
  }
  return columns;
}

void print_harmless(FILE *out, const char *text) { print_columns(out, text, 0, (int)strlen(text), 0); }

static void print_lines(FILE *out, const char *text) {
  while (*text) {
    int length = (int)strcspn(text, "\n");
    print_columns(out, text, 0, length - (length && text[length - 1] == '\r'), 0);
    fputc('\n', out);
    text += length + (text[length] != '\0');
  }
}

static void print_underline(const TextReporter *printer, Excerpt line, int gutter, Remark label) {
  const char *text = label.span.source->text;
  int end = label.span.end < line.line_end ? label.span.end : line.line_end;
  fprintf(printer->out, "  %*s | %s", gutter, "", printer->accent);
  print_columns(printer->out, text, line.line_start, label.span.start, ' ');
  if (!print_columns(printer->out, text, label.span.start, end, '^')) fputc('^', printer->out);
  if (*label.text) fputc(' ', printer->out);
  print_harmless(printer->out, label.text);
  fprintf(printer->out, "%s\n", printer->plain);
}

static Excerpt excerpt_at(Span span) {
  const Source *source = span.source;
  Location at = locate(span);
  Excerpt line = {at.line, at.line_start, span.start};
  if (span.start - line.line_start > LINE_CONTEXT_BYTES) line.line_start = span.start - LINE_CONTEXT_BYTES;
  if (line.line_end < line.line_start) line.line_end = line.line_start;
  while (line.line_end < source->length && line.line_end - span.start < LINE_CONTEXT_BYTES &&
         source->text[line.line_end] != '\n')
    line.line_end++;
  if (line.line_end > line.line_start && source->text[line.line_end - 1] == '\r') line.line_end--;
  return line;
}

static void print_part(const TextReporter *printer, MessagePart part) {
  FILE *out = printer->out;
  const char *tint = *part.kind == 'e'   ? printer->error
                     : *part.kind == 'w' ? printer->warning
                                         : printer->accent;
  fputs(printer->bold, out);
  print_harmless(out, part.span.source ? part.span.source->name : "seqc");
  if (part.span.source) fprintf(out, ":%d:%d", locate(part.span).line, locate(part.span).column);
  fprintf(out, ": %s%s:%s ", tint, part.kind, printer->plain);
  print_harmless(out, part.message);
  fputc('\n', out);
  if (!part.span.source) return;

  Remark whole = {part.span, ""};
  Remarks labels = part.labels.count ? part.labels : (Remarks){&whole, 1, 1};
  Excerpt line = {0};
  int gutter = snprintf(NULL, 0, "%d", locate(labels.items[labels.count - 1].span).line);
  EACH(label, labels) {
    if (locate(label.span).line != line.line || label.span.start > line.line_end) {
      line = excerpt_at(label.span);
      fprintf(out, "  %*d | ", gutter, line.line);
      print_columns(out, label.span.source->text, line.line_start, line.line_end, 0);
      fputc('\n', out);
    }
    print_underline(printer, line, gutter, label);
  }
}

static int compare_places(const void *left, const void *right) {
  const Diagnostic *first = *(Diagnostic *const *)left, *second = *(Diagnostic *const *)right;
  Span a = outside_prelude(first->origin).span, b = outside_prelude(second->origin).span;
  if (a.source != b.source) return strcmp(a.source ? a.source->name : "", b.source ? b.source->name : "");
  return a.start != b.start ? a.start - b.start : strcmp(first->message, second->message);
}

// Equations are checked as they are needed, but read from the top.
static Diagnostic **in_source_order(const Diagnostics *diagnostics) {
  size_t count = (size_t)diagnostics->list.count;
  Diagnostic **sorted = arena_copy(diagnostics->arena, diagnostics->list.items, count * sizeof *sorted);
  qsort(sorted, count, sizeof *sorted, compare_places);
  return sorted;
}

void report_as_text(FILE *out, const Diagnostics *diagnostics, bool colour) {
  TextReporter printer = {out, "", "", "", "", ""};
  if (colour) printer = (TextReporter){out, "\033[1;31m", "\033[1;33m", "\033[1;36m", "\033[1m", "\033[0m"};
  Diagnostic **sorted = in_source_order(diagnostics);
  for (int i = 0; i < diagnostics->list.count && i < MOST_SHOWN; i++) {
    MessageParts parts = split_into_parts(sorted[i]);
    EACH(part, parts) print_part(&printer, part);
    if (sorted[i]->detail) print_lines(out, sorted[i]->detail);
    if (!sorted[i]->help) continue;
    fprintf(out, "%shelp:%s ", printer.accent, printer.plain);
    print_harmless(out, sorted[i]->help);
    fputc('\n', out);
  }
  if (diagnostics->list.count > MOST_SHOWN)
    fprintf(out, "seqc: note: %s%d more are not shown\n", diagnostics->is_cut_short ? "at least " : "",
            diagnostics->list.count - MOST_SHOWN);
}

static json_t *part_as_json(MessagePart part) {
  json_t *object = json_pack("{ss}", "severity", part.kind);
  json_object_set_new(object, "message", json_string(part.message));
  if (!part.span.source) return object;
  Location at = locate(part.span);
  json_object_set_new(object, "file", json_string(part.span.source->name));
  json_object_set_new(object, "line", json_integer(at.line));
  json_object_set_new(object, "column", json_integer(at.column));
  return object;
}

void report_as_json(FILE *out, const Diagnostics *diagnostics) {
  Diagnostic **sorted = in_source_order(diagnostics);
  for (int i = 0; i < diagnostics->list.count; i++) {
    MessageParts parts = split_into_parts(sorted[i]);
    json_t *object = part_as_json(parts.items[0]), *notes = json_array();
    for (int note = 1; note < parts.count; note++)
      json_array_append_new(notes, part_as_json(parts.items[note]));
    json_object_set_new(object, "notes", notes);
    if (sorted[i]->detail) json_object_set_new(object, "detail", json_string(sorted[i]->detail));
    if (sorted[i]->help) json_object_set_new(object, "help", json_string(sorted[i]->help));
    json_dumpf(object, out, JSON_ENSURE_ASCII); // a terminal acts on U+0080 to U+009F too
    fputc('\n', out);
    json_decref(object);
  }
}
