// examples/pronounce: its scorer, its split of a dictionary, and its program on a small made-up language.
#include "support/shell.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define EXAMPLE "'" SOURCE_DIR "/examples/pronounce'"

TestSuite(pronounce, .init = scratch_enter, .fini = scratch_leave);

static void write_reference(void) {
  write_file("reference.tsv", "either\tIY DH ER\n"
                              "either\tAY DH ER\n"
                              "cat\tK AE T\n"
                              "read\tR EH D\n"
                              "read\tR IY D\n"
                              "read\tR IY D\n"
                              "dog\tD AO G\n");
}

Test(pronounce, the_scorer_counts_a_word_once_and_accepts_any_of_its_pronunciations) {
  write_reference();
  write_file("predicted", "AY DH ER\nAY DH ER\nK AE T\nR EY D\nR EY D\nR EY D\nD AO G\n");
  cr_assert_str_eq(shell_ok(EXAMPLE "/word-errors reference.tsv predicted"),
                   "25.00% word errors (1 of 4 words)\n");
}

Test(pronounce, the_scorer_rejects_a_part_of_the_answer_and_the_answer_of_another_word) {
  write_reference();
  write_file("predicted", "IY DH\nIY DH\nD AO G\n\n\n\nD AO G\n");
  cr_assert_str_eq(shell_ok(EXAMPLE "/word-errors reference.tsv - < predicted"),
                   "75.00% word errors (3 of 4 words)\n");
}

Test(pronounce, the_scorer_shows_the_pronunciation_that_was_matched) {
  write_reference();
  write_file("predicted", "AY DH ER\nAY DH ER\nK AA T\nR EH D\nR EH D\nR EH D\nD AO G\n");
  cr_assert_str_eq(shell_ok(EXAMPLE "/word-errors --show 2 reference.tsv predicted | tr -s ' '"),
                   " word model dictionary\n"
                   "right either AY DH ER AY DH ER\n"
                   "wrong cat K AA T K AE T\n"
                   "\n"
                   "25.00% word errors (1 of 4 words)\n");
}

Test(pronounce, the_scorer_refuses_files_that_do_not_line_up) {
  write_reference();
  write_file("predicted", "AY DH ER\n");
  Outcome outcome = shell(EXAMPLE "/word-errors reference.tsv predicted");
  cr_assert_eq(outcome.status, 1);
  cr_assert_str_empty(outcome.out);
  cr_assert_str_eq(outcome.err, "word-errors: reference.tsv has 7 lines, but there are 1 predictions\n");
}

static void write_dictionary(void) {
  shell_ok("awk -f '%s/examples/random.awk' -f '%s/tests/examples/spelling.awk' > dictionary", SOURCE_DIR,
           SOURCE_DIR);
}

Test(pronounce, the_split_keeps_the_pronunciations_of_a_word_together) {
  write_dictionary();
  shell_ok("sed 's/ .*/(2) AH/' dictionary | sort - dictionary > with-variants");
  shell_ok("echo 'a.m. EY EH M' >> with-variants && " EXAMPLE "/split-dictionary with-variants data");
  cr_assert_eq(strtol(shell_ok("cat data/* | wc -l"), NULL, 10), 8000);
  const char *words =
      shell_ok("for file in train valid test; do cut -f1 data/$file.tsv | uniq; done | wc -l");
  cr_assert_eq(strtol(words, NULL, 10), 4000);
  cr_assert_eq(shell("sort -c data/train.tsv").status, 1, "the words are not shuffled");
}

Test(pronounce, the_program_learns_the_rules_of_a_spelling) {
  write_dictionary();
  shell_ok(EXAMPLE "/split-dictionary dictionary .");
  shell_ok("seqc build " EXAMPLE "/pronounce.seq -o pronounce");
  shell_ok("./pronounce train --data train.tsv --valid valid.tsv --weights w.safetensors");
  shell_ok("./pronounce predict --weights w.safetensors --data test.tsv > predicted");
  const char *report = shell_ok(EXAMPLE "/word-errors test.tsv predicted");
  cr_assert_not_null(strstr(report, "% word errors"), "%s", report);
  cr_assert_leq(strtod(report, NULL), 10, "%s", report);
}
