// Training a model with characters within words and two outputs, from its data to its weights.
#include "runtime/compiled.h"

TestSuite(nested_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

#define TRAIN "./m train --threads 1 --data "

Test(nested_command, learns_from_spellings_and_lends_them) {
  build("spelt_pair", "");
  // Only a word's capital shows its tag, and `text` has lost that.
  write_file("a.tsv", "The cat\tU L\tx\nthe Cat\tL U\ty\n");
  const char *said =
      shell_ok(TRAIN "a.tsv --weights a.safetensors --updates 100 --epochs 100 --rate 0.05 2>&1");
  EXPECT_PART(said, "  spelling  from the words of `text`: The|cat (6 positions)\n");
  EXPECT_TEXT(shell_ok("echo 'Cat cat The' | ./m predict --weights a.safetensors | cut -f1"), "U L U\n");

  // Its rows are matched by their characters: all but `z`.
  write_file("b.tsv", "the Caz\tL U\tx\nthe\tL\ty\n");
  EXPECT_PART(shell_ok(TRAIN "b.tsv --weights b.safetensors --updates 1 --borrow letters=a.safetensors 2>&1"),
              "found 7 of the 8 tokens of `spelling`");

  write_file("c.tsv", "The cat\tU L\tx\n");
  expect_refusal(1, TRAIN "c.tsv --weights c.safetensors", "`kind` has only the label `x`");
  EXPECT_PART(shell_ok("./m gradcheck 2>&1"), "5 of 5 tensors ok");
}
