// Windows, `continuous` ports and dynamic evaluation.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(stream_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// With x = 1 1 1 1 the states are 1 2 3 4, and their slopes in `kept` are 0 1 3 6. Cut after two, those are 0
// 1 2 5.
Test(stream_command, a_window_cuts_the_gradient_and_carries_the_state) {
  build("fading", "");
  write_file("d.tsv", "1 1 1 1\t1 2 3 5\n");
  const char *kept = "echo 1 0 | ./m predict --weights w";
  expect_numbers(shell_ok("./m train --data d.tsv --weights w --epochs 1 --rate 0.1 && %s", kept), "1 1.3",
                 1e-6);
  cr_expect_eq(figure(shell_ok("./m train --data d.tsv --weights w --epochs 1 --rate 0.1 --window 2 --json"),
                      "updates"),
               2);
  expect_numbers(shell_ok("%s", kept), "1 1.5", 1e-6);

  // Each example starts afresh, and a short one drops out of its batch.
  write_file("d.tsv", "1 1 1\t1 2 3\n1\t1\n2 2 2 2 2\t2 4 6 8 10\n");
  const char *summary = shell_ok("./m train --data d.tsv --weights w --epochs 2 --window 2 --json");
  cr_expect_eq(figure(summary, "updates"), 6);
  cr_expect_eq(figure(summary, "loss"), 0);
}

Test(stream_command, a_model_that_looks_ahead_says_where) {
  write_file("ahead.seq",
             "model Ahead(x: series[1]) -> y: series[1] along x {\n  return dense[1](reverse(x))\n}\n");
  expect_failure(1, "seqc build ahead.seq -o m && ./m train --data - --weights w --window 2",
                 "error: Ahead cannot run with --window: ahead.seq:2: `reverse` here would see positions of "
                 "`x` past the end of a window\n");
}

Test(stream_command, lanes_are_runs_of_one_stream) {
  shell_ok("sed 's/x: series.1./&(continuous: true)/' '" SOURCE_DIR
           "/tests/runtime/programs/fading.seq' > s.seq && seqc build s.seq -o m");
  write_file("d.tsv", "1 1\t0 0\n\n1 2 2\t0 0 0\n2\t0\n");
  // The lanes give 1 2 3 and 2 4 6, and the whole stream 1 2 3 5 7 9.
  const char *summary =
      shell_ok("./m train --data d.tsv --weights w --batch 2 --window 2 --epochs 2 --rate 0 --json");
  cr_expect_eq(figure(summary, "updates"), 4);
  cr_expect_float_eq(figure(summary, "loss"), 70.0 / 6, 1e-6);
  for (int window = 1; window <= 7; window += 3)
    cr_expect_float_eq(
        figure(shell_ok("./m eval --weights w --data d.tsv --window %d --batch 2 --json", window), "mse"),
        169.0 / 6, 1e-6);
  cr_expect_float_eq(figure(shell_ok("./m eval --weights w --weights w --data d.tsv --json"), "mse"),
                     169.0 / 6, 1e-6);
  cr_expect_eq(figure(shell_ok("./m train --data d.tsv --weights w --batch 99 --epochs 1 --json"), "updates"),
               1);
}

Test(stream_command, characters_keep_every_space_and_line_end) {
  build("stream", "");
  shell_ok(
      "for i in $(seq 30); do printf 'text\\n  ab \\n\\n'; done > d.txt && sed 's/$/\\r/' d.txt > crlf.txt");
  Outcome outcome = shell("./m train --data d.txt --weights w --epochs 30");
  EXPECT_PART(outcome.err, " 360 positions, 720 updates");
  shell_ok("./m train --data crlf.txt --weights again --epochs 30 && cmp w again");
  EXPECT_TEXT(shell_ok("./m predict --weights w --temperature 0 --prefix 'text\n ' --length 22"),
              "text\n  ab \n\ntext\n  ab \n");
  const char *whole = shell_ok("./m eval --weights w --data d.txt --window 1000");
  expect_numbers(shell_ok("./m eval --weights w --data d.txt --window 1"), whole, 1e-5);
  expect_numbers(shell_ok("./m eval --weights w --weights w --data d.txt"), whole, 1e-5);
}

// A model with nothing but a bias, so that a step moves each logit by the rate times (1 or 0) less its
// probability.
static void build_unigram(const char *options) {
  shell_ok("printf 'model Unigram() -> text: words(%s) {\\n  param b: [size(text)] = 0\\n"
           "  return b + dropout(b, 0.5)\\n}\\n' > u.seq && seqc build u.seq -o m",
           options);
}

Test(stream_command, dynamic_evaluation_scores_first_and_then_learns) {
  build_unigram("continuous: true");
  write_file("d.txt", " a  b \n\n");
  write_file("t.txt", "a a\n");
  shell_ok("./m train --data d.txt --weights w --updates 0 && cp w before");
  cr_expect_float_eq(figure(shell_ok("./m eval --weights w --data t.txt --json"), "perplexity"), 4, 1e-5);
  // The logits are twice the bias, so with this rate `a` leads by 1 after the first step.
  double second = exp(1) / (exp(1) + 3), lead = 1 + (1 - second) + ((1 - second) / 3),
         third = 1 / (exp(lead) + 3);
  const char *figures = shell_ok(
      "./m eval --weights w --data t.txt --dynamic --window 1 --rate 0.25 --clip 0 --json && cmp w before");
  cr_expect_float_eq(figure(figures, "loss"), -(log(0.25) + log(second) + log(third)) / 3, 1e-6);

  build_unigram("min_count: 1");
  shell_ok("./m train --data d.txt --weights w --updates 0 && yes a | head -20 > t.txt");
  cr_expect_lt(figure(shell_ok("./m eval --weights w --data t.txt --dynamic --json"), "perplexity"), 3);
}

Test(stream_command, merged_words_share_their_probability) {
  build_unigram("min_count: 2, continuous: true");
  write_file("d.txt", "a a b c\nd\n");
  const char *figures = shell_ok(
      "./m train --data d.txt --weights w --updates 0 && echo a b z | ./m eval --weights w --data - --json");
  cr_expect_float_eq(figure(figures, "perplexity"), 3, 1e-5);
  cr_expect_eq(figure(figures, "unknown_rate"), 0.5);
  cr_expect_float_eq(figure(figures, "shared_perplexity"), 3 * sqrt(3), 1e-5);
}
