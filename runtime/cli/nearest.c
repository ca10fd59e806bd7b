// Edit distance between names, in which swapping two neighbours is one edit and letter case is none.
#include "cli/nearest.h"

#include <ctype.h>

enum { LONGEST_NAME = 32 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static bool alike(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

static size_t edit_distance(SeqText a, SeqText b) {
  size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {
      {0}}; // between the first i of `a` and the first j of `b`
  for (size_t i = 0; i <= a.length; i++) {
    for (size_t j = 0; j <= b.length; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      size_t best = least(cost[i - 1][j], cost[i][j - 1]) + 1;
      best = least(best, cost[i - 1][j - 1] + !alike(a.start[i - 1], b.start[j - 1]));
      if (i > 1 && j > 1 && alike(a.start[i - 1], b.start[j - 2]) && alike(a.start[i - 2], b.start[j - 1]))
        best = least(best, cost[i - 2][j - 2] + 1);
      cost[i][j] = best;
    }
  }
  return cost[a.length][b.length];
}

// As `valid` is of `validation`, and `rate` of `learning-rate`.
static bool is_part_of(SeqText part, SeqText whole) {
  return part.length >= 3 && memmem(whole.start, whole.length, part.start, part.length);
}

void nearest_offer(Nearest *nearest, const char *name) {
  SeqText given = nearest->given;
  SeqText offered = seq_text(name);
  if (given.length > LONGEST_NAME || offered.length > LONGEST_NAME) return;
  size_t distance = edit_distance(given, offered);
  bool is_near =
      3 * distance <= offered.length + 1 || is_part_of(given, offered) || is_part_of(offered, given);
  if (is_near && (!nearest->name || distance < nearest->distance))
    *nearest = (Nearest){given, name, distance};
}
