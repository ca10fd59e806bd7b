#include "common/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 64, SHORTEST_ABBREVIATION = 3 };

static int fold(char letter) { return letter == '-' ? '_' : tolower((unsigned char)letter); }
static bool is_same(char a, char b) { return fold(a) == fold(b); }
static int fewer(int a, int b) { return a < b ? a : b; }

// The optimal string alignment distance, in which swapping two neighbours is one edit.
static int count_edits(const char *a, int a_length, const char *b, int b_length) {
  int edits[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      edits[i][j] = fewer(edits[i - 1][j - 1] + !is_same(a[i - 1], b[j - 1]),
                          1 + fewer(edits[i - 1][j], edits[i][j - 1]));
      if (i > 1 && j > 1 && is_same(a[i - 1], b[j - 2]) && is_same(a[i - 2], b[j - 1]))
        edits[i][j] = fewer(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  return edits[a_length][b_length];
}

static bool starts_with(const char *text, const char *start) {
  while (*start && is_same(*text, *start)) text++, start++;
  return !*start;
}

// As `valid` does `validation`, and `rate` does `learning-rate`. The part must start a word, since short
// names lie inside many words by chance.
static bool abbreviates(const char *part, const char *whole) {
  if (strlen(part) < SHORTEST_ABBREVIATION) return false;
  for (const char *at = whole; *at; at++)
    if ((at == whole || strchr("-_.", at[-1])) && starts_with(at, part)) return true;
  return false;
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
  const char *wanted = suggestion->wanted;
  int wanted_length = (int)strlen(wanted), length = (int)strlen(candidate);
  if (wanted_length > LONGEST_NAME || length > LONGEST_NAME) return;
  int distance = abs(length - wanted_length), most_edits = (wanted_length + 1) / 3;
  if (!abbreviates(wanted, candidate) && !abbreviates(candidate, wanted)) {
    if (distance > most_edits) return; // the lengths alone rule most out
    distance = count_edits(wanted, wanted_length, candidate, length);
    if (distance > most_edits) return;
  }
  if (suggestion->best && distance >= suggestion->distance) return;
  suggestion->best = candidate;
  suggestion->distance = distance;
}
