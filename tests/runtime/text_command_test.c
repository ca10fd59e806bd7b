// Aligned files and subwords.
#include "runtime/compiled.h"

TestSuite(text_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

Test(text_command, aligned_files_are_a_table) {
  build("reverse", "");
  write_words("d.tsv", 0, 40);
  shell_ok("./m train --data d.tsv --weights w && cut -f 1 d.tsv > d.de && cut -f 2 d.tsv > d.en");
  // With a mark, CRLF, gzip, a blank line in both and more at the end of one.
  shell_ok("{ printf '\\357\\273\\277'; sed '3s/^/\\n/; s/$/\\r/' d.de; } | gzip > saved.de.gz && { sed "
           "'3s/^/\\n/' d.en; echo; echo; } > saved.en");
  shell_ok("./m train --data letters=saved.en --data word=saved.de.gz --weights again && cmp w again");
  EXPECT_TEXT(shell_ok("./m eval --weights w --data word=- --data letters=d.en < d.de"),
              shell_ok("./m eval --weights w --data d.tsv"));
  EXPECT_TEXT(shell_ok("./m predict --weights w --data word=saved.de.gz"),
              shell_ok("./m predict --weights w --data d.tsv | sed '3s/^/\\n/'"));

  EXPECT_TEXT(
      shell_ok("sed '2s/.*//' d.de | ./m predict --weights w --data word=- --data letters=d.en | sed -n 2p"),
      "\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data word=d.de --output out.jsonl && cat out.jsonl"),
              shell_ok("./m predict --weights w --data word=d.de --json"));

  expect_failure(
      1, "head -38 d.en > short && ./m train --data word=d.de --data letters=short --weights w",
      "error: short has 38 lines, but d.de has 40; aligned files need a line each for every example\n");
  expect_failure(1, "./m train --data word=d.de --data letters=d.en --weights d.de",
                 "error: will not write d.de: it is also an input\n");
  EXPECT_PART(shell("./m train --data word=d.de --weights w").err,
              "error: `letters` has no file; give it one too, as letters=FILE\n");
}

static void write_sentences(void) {
  shell_ok("for a in the this that; do for b in cat cats hat hats café; do"
           "  printf '%%s\\t%%s\\n' \"$a $b\" \"$b  $a $b\"; done; done > d.tsv");
}

Test(text_command, pieces_are_learned_and_kept_with_the_weights) {
  build("subwords", "");
  write_sentences();
  shell_ok("./m train --data d.tsv --weights w --updates 1500 && ./m train --data - --weights again "
           "--updates 1500 < d.tsv && cmp w again");
  EXPECT_TEXT(shell_ok("echo 'this café' | ./m predict --weights w --beam 3"), "café this café\n");
  cr_expect_eq(figure(shell_ok("./m eval --weights w --data d.tsv --json"), "exact"), 1);
  double positions =
      figure(shell_ok("printf 'the cat\\tthe cats that\\n' | ./m score --weights w --json"), "positions");
  cr_expect(positions >= 4 && positions < 14, "%g", positions);
  shell_ok(
      "printf 'zz\\tzz top\\n' | ./m train --data - --from w --weights again --updates 0 && cmp w again");
  shell_ok("./m train --data d.tsv --weights part --updates 9 && ./m train --data d.tsv --weights part "
           "--resume --updates 1500 && cmp w part");

  build("subwords", "-D N=5");
  expect_failure(
      1, "./m train --data d.tsv --weights w",
      "error: `source` is `pieces[5]`, but d.tsv has more characters than that, and each needs a piece\n");
}

// A model that has hardly learned cuts words in all sorts of ways.
Test(text_command, a_list_has_each_text_once_at_the_score_of_that_text) {
  build("subwords", "");
  write_sentences();
  shell_ok("./m train --data d.tsv --weights w --updates 3 && echo the cat | ./m predict --weights w "
           "--n-best 200 --max-length 3"
           " | sed 's/}, /\\n/g' | grep -v '<unk>' > list");
  cr_expect_gt(NUMBER("wc -l < list"), 50);
  EXPECT_TEXT(shell_ok("cut -d '\"' -f 4 list | tee texts | xargs -L 1 | sort | uniq -d"), "");
  expect_numbers(shell_ok("sed 's/^/the cat\\t/' texts | ./m score --weights w"),
                 shell_ok("sed 's/.*\"score\": //; s/,.*//' list"), 1e-4);
}

// The file was written by version 0.1.0, and every later version must read it.
Test(text_command, pieces_of_format_1) {
  build("subwords", "");
  EXPECT_TEXT(shell_ok("echo that hats | ./m predict --weights '" SOURCE_DIR
                       "/tests/runtime/programs/subwords.safetensors'"),
              "hats that hats\n");
}

Test(text_command, a_stream_of_pieces_has_its_line_ends) {
  write_file("s.seq", "model Lines() -> text: pieces[20](continuous: true) {\n"
                      "  return dense[size(text)](GRU[16](embed[8](previous(text))))\n}\n");
  shell_ok("seqc build s.seq -o m && for i in $(seq 20); do printf 'ab cd\\n\\nefg\\n'; done > d.txt"
           " && ./m train --data d.txt --weights w --batch 1 --window 20 --rate 0.02 --updates 300");
  EXPECT_PART(shell_ok("./m predict --weights w --temperature 0 --length 30"), "ab cd\nefg\nab cd\n");
  EXPECT_PART(shell_ok("./m predict --weights w --length 30 --prefix 'efg\nefg'"), "efg\nefg");
}
