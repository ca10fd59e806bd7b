// Finds the name that a misspelt one was meant to be, for every "did you mean" of seqc and of a model.
#pragma once

// Starts as {.wanted = ...}.
typedef struct {
  const char *wanted;
  const char *best; // NULL while nothing is near
  int distance;     // in edits
} Suggestion;

// A candidate is near if about a third of the wanted name's letters, or fewer, must be edited, or if one
// name abbreviates the other. The nearest wins, and of equals the first. It is borrowed.
void suggestion_offer(Suggestion *suggestion, const char *candidate);
