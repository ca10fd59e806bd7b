// CoNLL-U: its words, and what is not a word.
#include "runtime/models.h"
#include "support/shell.h"

TestSuite(conllu, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

#define WORD(id, form, upos) id "\t" form "\tlemma\t" upos "\t_\t_\t0\troot\t_\t_\n"

static const char sentences[] = "# kind = food\n# text = Café du 10 000\n" WORD("1", "Café", "NOUN")
    WORD("2-3", "du", "_") WORD("2", "de", "ADP") WORD("3", "le", "DET") WORD("3.1", "est", "AUX")
        WORD("4", "10 000", "NUM") "\n"
                                   "# kind = mark\n# text = #\n" WORD("1", "#", "SYM") "\n";
static const char clean[] = "[Café de le 10 000|NOUN ADP DET NUM][#|SYM]";

Test(conllu, ranges_empty_nodes_and_comments_are_skipped) {
  EXPECT_TEXT(read_as(&treebank, "a.conllu", sentences), clean);
  static const char *const changes[] = {"sed 's/$/\\r/'", "head -c -2", "sed 's/^$/ \\n\\n/'",
                                        "sed 's/$/ \\t/'", "sed '1s/^/\\xEF\\xBB\\xBF/; s/é/e\\xCC\\x81/'"};
  for (int32_t i = 0; i < COUNT_OF(changes); i++) {
    shell_ok("%s a.conllu > b.CONLLU", changes[i]);
    EXPECT_TEXT(read_as(&treebank, "b.CONLLU", NULL), clean);
  }
}

Test(conllu, a_port_may_read_a_comment) {
  EXPECT_TEXT(read_as(&classifier, "a.conllu", sentences), "[Café du 10 000|food][#|mark]");
  EXPECT_PART(read_as(&classifier, "a.conllu", "# text = a\n" WORD("1", "a", "X")),
              "a.conllu:1: the sentence has no comment `# kind = ...`");
  EXPECT_PART(read_as(&tagger, "a.conllu", sentences),
              "name one in the program, as in `text: words(from: \"form\")`");
}

Test(conllu, bad_lines_are_named_with_their_place) {
  static const char *const cases[][2] = {
      {"1\ta\ta\tX\n", "a.conllu:1:8: a word has 10 fields with tabs between them, but this has 4"},
      {WORD("1", "a", "X") WORD("1", "b", "X"),
       "a.conllu:2:1: word 2 of the sentence has the id 1; a blank line ends a sentence"},
      {WORD("1", "a", ""), "a.conllu:1:11: `tags` has an empty label"},
      {"a X\n", "a.conllu:1:1: a line of CoNLL-U starts with a word's id, or with `#`"},
      {"# only a comment\n\n", "a.conllu holds no examples"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++)
    EXPECT_TEXT(read_as(&treebank, "a.conllu", cases[i][0]), cases[i][1]);
}
