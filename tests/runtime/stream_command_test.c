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

static void write_waves(const char *path, int rows) {
  shell_ok("awk 'BEGIN { print \"x,y\"; for (i = 0; i < %d; i++) print sin(i / 3) \",\" cos(i / 5) }' > %s",
           rows, path);
}

#define FRAMED_CORE                                                                                          \
  "  let h = GRU[4](framed)\n"                                                                               \
  "  let out = dense[3](Global[Dot](h, past(h)), Global[Dot](h, past(h, 3)), shift(h, 2), first(h))\n"

static void build_framed(const char *port_options) {
  write_file("framed.seq",
             "model Framed(x: series[1]) -> y: series[1] along x {\n"
             "  let framed = frames[6, 3](x)\n" FRAMED_CORE "  return overlap[3](out, along: x)\n}\n");
  shell_ok("sed -i 's/x: series.1./&%s/' framed.seq && seqc build framed.seq -o m", port_options);
}

Test(stream_command, frames_learn_in_windows_as_rows_of_their_hop_would) {
  build_framed("");
  write_file("rows.seq", "model Rows(x: series[3]) -> y: series[3] along x {\n"
                         "  let framed = concat(shift(x, 1), x)\n" FRAMED_CORE "  return out\n}\n");
  shell_ok("seqc build rows.seq -o rows");
  write_file("d.jsonl", "{\"x\": [1, 0, 2, -1, 1, 0, 2, 2, -1, 0, 1, -2, 1, 1, 0], "
                        "\"y\": [0, 1, 1, 2, 0, -1, 1, 0, 2, -2, 1, 0, 0, 1, 2]}\n"
                        "{\"x\": [2, 1, 0, 0, -1, 1, 1, 2, 0], \"y\": [1, 1, 0, -1, 2, 0, 0, 1, -1]}\n");
  shell_ok("sed -E 's/-?[0-9], -?[0-9], -?[0-9]/[&]/g' d.jsonl > rows.jsonl");
  const char *train = "--epochs 5 --rate 0.05 --json";
  double loss = figure(shell_ok("./m train --data d.jsonl --weights w --window 6 %s", train), "loss");
  cr_expect_float_eq(
      figure(shell_ok("./rows train --data rows.jsonl --weights r --window 2 %s", train), "loss"), loss,
      1e-5);
  cr_expect_gt(fabs(figure(shell_ok("./m train --data d.jsonl --weights v %s", train), "loss") - loss), 1e-3);

  // Stopped between two windows.
  shell_ok("./m train --data d.jsonl --weights a --window 3 --updates 9 && "
           "./m train --data d.jsonl --weights b --window 3 --updates 3 && "
           "./m train --data d.jsonl --weights b --updates 9 --resume");
  EXPECT_TEXT(shell_ok("./m predict --weights b --data d.jsonl"),
              shell_ok("./m predict --weights a --data d.jsonl"));
  expect_failure(1, "./m train --data d.jsonl --weights u --window 4",
                 "error: --window 4 would end within one of Framed's frames; make it a multiple of 3\n");
}

Test(stream_command, a_stream_and_a_long_series_are_cut_between_frames) {
  build_framed("(continuous: true)");
  write_waves("d.csv", 4300);
  // 4,300 positions in 4 lanes of 1,077 or less, and windows of 129.
  cr_expect_eq(figure(shell_ok("./m train --data d.csv --weights w --batch 4 --epochs 1 --json"), "updates"),
               9);
  double whole = figure(shell_ok("./m eval --weights w --weights w --data d.csv --json"), "loss");
  const char *cuts[] = {"", "--window 3", "--dynamic --rate 0"};
  for (int i = 0; i < COUNT_OF(cuts); i++)
    cr_expect_float_eq(figure(shell_ok("./m eval --weights w --data d.csv %s --json", cuts[i]), "loss"),
                       whole, 1e-5, "%s", cuts[i]);
  // The errors are those of predictions, which are made in windows of their own.
  cr_expect_float_eq(figure(shell_ok("./m eval --weights w --data d.csv --json"), "mse"), whole, 1e-5);
  // A pipe's rows are answered as they come.
  expect_numbers(shell_ok("(head -5 d.csv; sleep 0.3; sed -n 6,12p d.csv; sleep 0.3; tail -n +13 d.csv) | "
                          "./m predict --weights w --format csv"),
                 shell_ok("./m predict --weights w --data d.csv"), 1e-5);
}

Test(stream_command, frames_that_only_the_loss_reads_allow_any_window) {
  write_file("s.seq", "model Smooth(x: series[1]) -> y: series[1] along x {\n  let out = dense[1](x)\n"
                      "  loss mean(frames[4](out - y) ^ 2)\n  return out\n}\n");
  write_waves("d.csv", 9);
  cr_expect_eq(
      figure(shell_ok(
                 "seqc build s.seq -o m && ./m train --data d.csv --weights w --window 3 --epochs 1 --json"),
             "updates"),
      3);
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
