// What elaboration finds out about one place in a program, for an editor to show.
#pragma once

#include "elaborate/elaborate.h"

// Either may be left out.
typedef struct {
  const Expr *expr;
  Span declaration; // the name of an equation, an input, a setting or a constant
} Watched;

// A definition is elaborated for each call, so a place may have several of these.
typedef struct {
  const char *type; // as in "[64] along text"
  const char *path; // of the first value to have that type, or NULL
} Sighting;

typedef struct {
  LIST(Sighting) sightings;
  // If the expression is a member:
  Span declaration;
  const Definition *owner; // which is known even if it has no such member. Or else:
  const char *builtin_owner;
} Findings;

// Elaborates the program, which can be done only once. Its errors are dropped.
Findings examine(Arena *arena, Program *program, Watched watched);
