#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 64 };

static int least(int a, int b) { return a < b ? a : b; }

// Edits from one word to the other, letter case aside. Swapping two neighbours is one edit.
static int count_edits(const char *a, int a_length, const char *b, int b_length) {
  int edits[LONGEST + 1][LONGEST + 1] = {{0}};
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      int changed = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
      edits[i][j] = least(edits[i - 1][j - 1] + changed, 1 + least(edits[i - 1][j], edits[i][j - 1]));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        edits[i][j] = least(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  return edits[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
  int wanted_length = (int)strlen(suggestion->wanted), length = (int)strlen(candidate);
  if (wanted_length > LONGEST || length > LONGEST) return;
  int distance = count_edits(suggestion->wanted, wanted_length, candidate, length);
  if (distance > (wanted_length + 1) / 3 || (suggestion->best && distance >= suggestion->distance)) return;
  suggestion->best = candidate;
  suggestion->distance = distance;
}
