// Errors and warnings, kept as data until report.c prints them.
#pragma once

#include "base/map.h"
#include "base/source.h"
#include "common/suggest.h"

typedef struct {
  Span span;
  const char *text;
} Remark;

typedef LIST(Remark) Remarks;

typedef struct {
  bool is_warning;
  Origin origin; // without a source, the diagnostic is about the run as a whole
  const char *message, *help;
  const char *detail; // what another tool said, in whole lines
  Remarks labels;     // under the origin's line
  Remarks notes;      // each with a line of its own
  bool wants_help;    // it is new and among the first, so a search through the program for help is worthwhile
  Arena *arena;
} Diagnostic;

// Starts as {.arena = ...}.
typedef struct {
  Arena *arena;
  LIST(Diagnostic *) list;
  int error_count, repeat_count;
  bool is_closed;    // no more are kept, so whatever looks for more may stop
  bool is_cut_short; // it was closed for holding too many
  Map seen;
} Diagnostics;

#define PRINTS(index) __attribute__((format(printf, index, (index) + 1)))

// A definition is checked once for each call, so the same message at the same place is kept only once.
Diagnostic *error_at(Diagnostics *diagnostics, Origin origin, const char *format, ...) PRINTS(3);
Diagnostic *warning_at(Diagnostics *diagnostics, Origin origin, const char *format, ...) PRINTS(3);
#define AT(span) ((Origin){span, NULL})
#define NOWHERE ((Origin){{NULL, 0, 0}, NULL})

// Takes over one that another list has kept.
void adopt_diagnostic(Diagnostics *diagnostics, Diagnostic *diagnostic);

void add_label(Diagnostic *diagnostic, Span span, const char *format, ...) PRINTS(3);
void add_note(Diagnostic *diagnostic, Span span, const char *format, ...) PRINTS(3);
void add_help(Diagnostic *diagnostic, const char *format, ...) PRINTS(2);
// Adds "did you mean", if anything was near.
void add_suggestion(Diagnostic *diagnostic, Suggestion suggestion);
