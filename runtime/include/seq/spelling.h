// How far a mistyped name is from a real one, for the suggestions of both the compiler and the executable.
#pragma once

#include <ctype.h>
#include <stdbool.h>

enum { SEQ_LONGEST_SPELLING = 64 };

static inline bool seq_same_letter(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}
static inline int seq_fewer(int a, int b) { return a < b ? a : b; }

// Swapping two neighbours is one edit, and letter case is none. Neither length exceeds SEQ_LONGEST_SPELLING.
static inline int seq_count_edits(const char *a, int a_length, const char *b, int b_length) {
  int edits[SEQ_LONGEST_SPELLING + 1][SEQ_LONGEST_SPELLING + 1] = {{0}};
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        edits[i][j] = i + j;
        continue;
      }
      edits[i][j] = seq_fewer(edits[i - 1][j - 1] + !seq_same_letter(a[i - 1], b[j - 1]),
                              1 + seq_fewer(edits[i - 1][j], edits[i][j - 1]));
      if (i > 1 && j > 1 && seq_same_letter(a[i - 1], b[j - 2]) && seq_same_letter(a[i - 2], b[j - 1]))
        edits[i][j] = seq_fewer(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  return edits[a_length][b_length];
}
