// The programs and commands in the README and the manual work as printed.
#include "support/expect.h"
#include "support/shell.h"

#include <glob.h>
#include <stdbool.h>

TestSuite(documents, .init = scratch_enter, .fini = scratch_leave);

// The page's code block of that number, counted from 1.
static const char *code_block(const char *page, int number) {
  return shell_ok("awk '/^```/ { fences++; next } fences == 2 * %d - 1' '" SOURCE_DIR "/%s'", number, page);
}

static void stand_in_for_checkout(void) {
  shell_ok("ln -s '" SOURCE_DIR "/examples' . && mkdir build && ln -s '" SEQC "' build");
}

// Does what a reader does. A block that starts with a file's name in a comment is saved there, or with "more
// of", added to it. A block of sh is run, and where a line ends in a comment, that must be its output.
static void follow_page(const char *page) {
  write_file("follow.awk", "/^```/ { if (saving) print \"END_OF_BLOCK\"\n"
                           "  kind = kind == \"\" ? $0 \" \" : \"\"; first = 1; saving = 0; next }\n"
                           "first && kind ~ /^```(seq|c) / { saving = 1\n"
                           "  print \"cat \" (/more of/ ? \">>\" : \">\") $NF \" <<'END_OF_BLOCK'\" }\n"
                           "kind == \"```sh \" && split($0, part, /   # /) == 2 {\n"
                           "  $0 = \"test \\\"$(\" part[1] \")\\\" = '\" part[2] \"'\" }\n"
                           "saving || kind == \"```sh \" { print }\n"
                           "{ first = 0 }\n");
  shell_ok("awk -f follow.awk '" SOURCE_DIR "/%s' >commands && sh -ex commands", page);
}

Test(documents, every_seq_block_compiles_without_a_warning) {
  glob_t pages;
  cr_assert_eq(glob(SOURCE_DIR "/{README.md,docs/*.md}", GLOB_BRACE, NULL, &pages), 0);
  // A block that names its file is saved so, for others to import.
  for (size_t i = 0; i < pages.gl_pathc; i++)
    shell_ok("awk -v page=%zu '/^```/ { file = /seq$/ ? page \"-\" NR \".seq\" : \"\"; next }"
             " file && /^# [a-z]+\\.seq$/ { file = $2; close(file) } file { print >file }' '%s'",
             i, pages.gl_pathv[i]);
  globfree(&pages);
  // A block that calls C code gets the skeleton of it, with its backward function.
  EXPECT_TEXT(shell_ok("for block in *.seq; do"
                       "  if grep -q '^extern' $block; then seqc extern $block 2>/dev/null || exit;"
                       "    sed -i 's/^#if 0/#if 1/' *.c; fi;"
                       "  if grep -q '^model' $block; then seqc build $block -o model;"
                       "  else seqc check $block; fi 2>&1 || exit;"
                       "done"),
              "");
  cr_expect_geq(strtol(shell_ok("ls *.seq | wc -l"), NULL, 10), 10);
}

Test(documents, the_tutorial_can_be_followed) {
  stand_in_for_checkout();
  follow_page("docs/tutorial.md");
  cr_expect_eq(strtol(shell_ok("grep -c '^test ' commands"), NULL, 10), 5);
  shell_ok("test -s build/tutorial/distance.safetensors");
}

Test(documents, the_tutorials_cell_is_the_examples_and_one_line_from_the_preludes) {
  shell_ok("body() { sed -n \"/^cell $1\\[/,/^}/p\" '" SOURCE_DIR "/'$2 | sed \"s/^cell $1//\"; } &&"
           "body Bounded docs/tutorial.md >tutorial && body Bounded examples/mixers/library/bounded.seq "
           ">example &&"
           "body DeltaNet compiler/prelude/linear_attention.seq >prelude && cmp tutorial example");
  EXPECT_TEXT(shell_ok("diff prelude tutorial | grep '^[<>]'"),
              "<   S' = S + outer(k, beta * (v - k @ S))\n"
              ">   S' = S + outer(k, beta * tanh(v - k @ S))\n");
}

Test(documents, the_forecast_can_be_followed) {
  follow_page("docs/series.md");
  cr_expect_eq(strtol(shell_ok("grep -c '^test ' commands"), NULL, 10), 1);
  cr_expect_float_eq(strtod(shell_ok("tail -1 forecast.csv | cut -d , -f 3"), NULL), 30, 2);
}

Test(documents, the_tutorials_forecast_beats_the_week_before) {
  follow_page("docs/forecast.md");
  cr_expect_eq(strtol(shell_ok("grep -c '^test ' commands"), NULL, 10), 1);
  shell_ok("./sales eval --data sales.csv --weights sales.safetensors --held-out |"
           " awk '{ figures[$1] = $2 } END { exit !(figures[\"mae\"] < figures[\"seasonal_mae\"]) }'");
  EXPECT_PART(read_file("forecast.html"), "\"2025-01-13\"]");
}

Test(documents, the_library_can_be_followed) {
  follow_page("docs/libraries.md");
  cr_expect_eq(strtol(shell_ok("grep -c '^test ' commands"), NULL, 10), 1);
}

Test(documents, predicting_from_c_can_be_followed) {
  follow_page("docs/predicting.md");
  cr_expect_eq(strtol(shell_ok("grep -c '^test ' commands"), NULL, 10), 2);
}

Test(documents, the_layer_in_c_has_the_right_gradient) {
  follow_page("docs/extern.md");
  const char *report = shell_ok("seqc run table.seq gradcheck --json");
  EXPECT_PART(report, "\"operand\": \"x\", \"verdict\": \"ok\"");
  EXPECT_PART(report, "\"operand\": \"points\", \"verdict\": \"ok\"");
}

Test(documents, the_readmes_model_learns) {
  write_file("agree.seq", code_block("README.md", 3));
  stand_in_for_checkout();
  EXPECT_TEXT(shell_ok("set -e\n{ %s} >said; tail -1 said", code_block("README.md", 4)), "is\n");
}

Test(documents, the_language_pages_model_has_the_paths_that_it_lists) {
  write_file("tag.seq", code_block("docs/language.md", 1));
  const char *paths = shell_ok("seqc run tag.seq inspect --list | tr -s ' '");
  EXPECT_PART(paths, "\nboth.1.forward.keep.W [64, 96]\n");
  EXPECT_PART(paths, "\nboth.1.forward.h' [64] along text\n");
  EXPECT_PART(paths, "\nboth.2.table [size(text), 32]\n");
  EXPECT_PART(paths, "\nresult.b [size(tags)]\n");
}

Test(documents, the_preludes_pages_have_every_definition) {
  const char *names =
      "sed -nE 's/^(fn|layer|cell|scorer|attention|encoder|decoder) (\\w+).*/\\2/p' '" SOURCE_DIR
      "/compiler/prelude/'*.seq";
  cr_assert_geq(strtol(shell_ok("%s | wc -l", names), NULL, 10), 40);
  EXPECT_TEXT(shell_ok("for name in $(%s); do grep -q \"\\`$name\\b\" '" SOURCE_DIR
                       "/docs/prelude.md' '" SOURCE_DIR "/docs/cells.md' '" SOURCE_DIR
                       "/docs/transformers.md' || echo $name; done",
                       names),
              "");
}

Test(documents, the_six_steps_give_the_values_in_their_table) {
  stand_in_for_checkout();
  write_file("round.awk", "{ out = \"\"; while (match($0, /[0-9][-+.e0-9]*/)) {\n"
                          "    out = out substr($0, 1, RSTART - 1)\n"
                          "    out = out (sprintf(\"%.6f\", substr($0, RSTART, RLENGTH)) + 0)\n"
                          "    $0 = substr($0, RSTART + RLENGTH) }\n  print out $0 }\n");
  const char *found = shell_ok("set -e\n{ %s} | awk -f round.awk", code_block("examples/steps/README.md", 1));
  EXPECT_TEXT(found, shell_ok("sed -nE 's/^\\| [1-6] \\|.*\\| (.*) \\|$/\\1/p' examples/steps/README.md"));
  EXPECT_PART(found, "\n[15, 60, 15, 35]\n");
  EXPECT_PART(found, "\n[5, 0, 1]\n");
}
