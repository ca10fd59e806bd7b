// The tasks of Jozefowicz, Zaremba and Sutskever (2015), made small enough to learn in a second or two.
#include "search/samples.h"

#include <string.h>

enum {
  LETTERS = 8, // of the memory test and of tags
  REMEMBERED = 5,
  MOST_DIGITS = 3,
  LONGEST_TAG = 3,
  XML_STEPS = 4,
};

static void draw_word(char *word, int length, Rng *rng) {
  for (int i = 0; i < length; i++) word[i] = (char)('a' + draw_below(rng, LETTERS));
  word[length] = '\0';
}

// The text goes on with the answer, so each of its characters is foreseen from those before.
static Positions write_question(FILE *out, const char *question, const char *answer) {
  int asked = (int)strlen(question), answered = (int)strlen(answer);
  fprintf(out, "%s=%.*s\t", question, answered - 1, answer);
  for (int i = 0; i < asked; i++) fputc('_', out);
  fprintf(out, "%s\n", answer);
  return (Positions){asked + answered, answered};
}

Positions sample_memory(FILE *out, Rng *rng) {
  char word[REMEMBERED + 1];
  draw_word(word, REMEMBERED, rng);
  return write_question(out, word, word);
}

static int draw_number(Rng *rng) { return draw_below(rng, (int)pow(10, 1 + draw_below(rng, MOST_DIGITS))); }

Positions sample_arithmetic(FILE *out, Rng *rng) {
  int a = draw_number(rng), b = draw_number(rng), adds = draw_below(rng, 2), length = 0;
  char plain[32], question[3 * sizeof plain] = "", answer[16];
  snprintf(plain, sizeof plain, "%d%c%d", a, adds ? '+' : '-', b);
  for (const char *symbol = plain; *symbol; symbol++) {
    question[length++] = *symbol;
    for (int strays = 0; strays < 2 && draw_below(rng, 4) == 0; strays++)
      question[length++] = (char)('a' + draw_below(rng, 26));
  }
  snprintf(answer, sizeof answer, "%d.", adds ? a + b : a - b);
  return write_question(out, question, answer);
}

// A coin opens or closes a tag, and after so many steps they only close.
Positions sample_xml(FILE *out, Rng *rng) {
  char open[XML_STEPS][LONGEST_TAG + 1];
  int64_t length = 0;
  for (int step = 0, depth = 0; step < XML_STEPS || depth; step++) {
    if (step < XML_STEPS && (!depth || draw_below(rng, 2))) {
      draw_word(open[depth], 2 + draw_below(rng, LONGEST_TAG - 1), rng);
      length += fprintf(out, "<%s>", open[depth++]);
    } else {
      length += fprintf(out, "</%s>", open[--depth]);
    }
  }
  fputc('\n', out);
  return (Positions){length, length};
}
