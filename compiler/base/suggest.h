// Finds the name that a misspelt one was meant to be.
#pragma once

typedef struct {
  const char *wanted;
  const char *best; // NULL while nothing is near
  int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
