// `train`: its settings, what it saves, and what it leaves alone when it fails.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(train_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// With w = 0 the loss is (4 + 16) / 2, and its gradient is (-2, -4).
static void build_line(void) {
  build("line", "");
  write_file("d.tsv", "1 0\t2\n0 1\t4\n");
}

static void expect_line(const char *flags, double first, double second) {
  shell_ok("./m train --data d.tsv --weights w %s", flags);
  const char *out = shell_ok("printf '1 0\\n0 1\\n' | ./m predict --weights w | tr -d '[]'");
  char *rest = NULL;
  cr_expect_float_eq(strtod(out, &rest), first, 1e-6, "%s gave %s", flags, out);
  cr_expect_float_eq(strtod(rest, NULL), second, 1e-6, "%s gave %s", flags, out);
}

Test(train_command, updates_are_those_worked_out_on_paper) {
  build_line();
  expect_line("--updates 0", 0, 0);
  expect_line("--updates 1 --optimizer sgd --rate 0.25", 0.5, 1);
  expect_line("--updates=2 --optimizer=sgd --rate=0.25", 0.875, 1.75);
  expect_line("--updates 1 --optimizer sgd --rate 0.25 --from w", 1.15625, 2.3125);
  expect_line("--epochs 1 --optimizer sgd --rate 0.25 --batch 1 --clip 0", 1, 2);
  expect_line("--epochs 1 --optimizer sgd --rate 0.25 --batch 1", 1, 1.25);
  expect_line("--updates 1 --optimizer sgd --rate 1 --clip 1", 1 / sqrt(5), 2 / sqrt(5));
  expect_line("--updates 1", 0.001, 0.001);

  const char *summary = shell_ok("./m train --data - --weights w --updates 1 --threads 3 --json < d.tsv");
  cr_expect_eq(figure(summary, "loss"), 10);
  cr_expect(isnan(figure(summary, "valid_loss")));
  cr_expect_eq(figure(summary, "parameters"), 2);
  cr_expect_eq(figure(summary, "examples"), 2);
  cr_expect_eq(figure(summary, "threads"), 3);
  cr_expect_gt(figure(summary, "positions_per_second"), 0);
}

Test(train_command, weights_trained_in_place_give_way_only_to_better_ones) {
  build_line();
  expect_line("--updates 1 --optimizer sgd --rate 0.5", 1, 2);
  expect_line("--updates 1 --optimizer sgd --rate 3 --from ./w --valid d.tsv", 1, 2);
  EXPECT_PART(shell("./m train --data d.tsv --valid d.tsv --from w --weights w --updates 1 --rate 9").err,
              "Left w as it was, since no epoch beat its validation loss of 2.500\n");
  expect_line("--updates 1 --optimizer sgd --rate 0.5 --from w --valid d.tsv", 1.5, 3);
}

Test(train_command, a_program_is_not_overwritten) {
  build_line();
  write_file("line.seq", "const K = 1\n");
  expect_failure(1, "./m train --data d.tsv --weights line.seq",
                 "error: will not write line.seq: it is a Seq program\n");
}

static void expect_updates(const char *flags, double count) {
  double found = figure(shell_ok("./m train --data d.tsv --weights w --json %s", flags), "updates");
  cr_expect_eq(found, count, "`%s` made %g updates", flags, found);
}

Test(train_command, epochs_and_updates) {
  build_line();
  expect_updates("--batch 1", 20);
  expect_updates("--updates 1e2", 100);
  expect_updates("--epochs 0", 0);
  expect_updates("--batch 1 --epochs 2 --updates 3", 3);
  expect_updates("--batch 1 --epochs 2 --updates 5", 4);

  build("reverse", ""); // batch: 16, epochs: 3
  write_words("d.tsv", 0, 17);
  expect_updates("", 6);
  expect_updates("--updates 9", 9);

  build("tag", ""); // updates: 60
  write_file("d.tsv", "a b\tX Y\n");
  expect_updates("", 60);
  expect_updates("--epochs 7", 7);
  expect_updates("--epochs 70", 60);
}

// The weights go from 0 to 0.5, 0.875 and 1.15625 times (1, 2), and the second of these is the best.
Test(train_command, validation_keeps_the_best_weights) {
  build_line();
  write_file("v.jsonl", "{\"x\": [1, 0], \"y\": [1]}\n");
  expect_line("--valid v.jsonl --epochs 4 --optimizer sgd --rate 0.25", 0.875, 1.75);
  Outcome outcome = shell(
      "./m train --data d.tsv --valid v.jsonl --weights w --epochs 4 --optimizer sgd --rate 0.25 --json");
  cr_expect_eq(figure(outcome.out, "valid_loss"), 0.125 * 0.125);
  cr_expect_eq(figure(outcome.out, "saved_update"), 2);
  EXPECT_PART(outcome.err, "epoch 1/4  loss 10.00  valid 0.2500 (best)  ");
  EXPECT_PART(outcome.err, "epoch 3/4  loss 3.164  valid 0.02441  ");
  EXPECT_PART(outcome.err, "Saved the weights of epoch 2, the best by validation, to w\n");

  // A run that stops within an epoch is validated there too.
  outcome = shell("./m train --data d.tsv --valid d.tsv --weights w --batch 1 --updates 3 --json");
  cr_expect_eq(figure(outcome.out, "saved_update"), 3);
}

Test(train_command, the_seed_and_the_thread_count_decide_the_bits) {
  build("reverse", "");
  write_words("d.tsv", 0, 100);
  const char *train = "./m train --data d.tsv --epochs 2 --optimizer sgd --rate 0.5";
  shell_ok("%s --threads 2 --weights two && %s --threads 2 --weights again && cmp two again", train, train);
  cr_expect_eq(shell("%s --threads 2 --seed 2 --weights other && cmp two other", train).status, 1);

  // Dropout and the loss's scale must not depend on how a batch is split.
  const char *eval = "./m eval --data d.tsv --json";
  double loss = figure(shell_ok("%s --weights two", eval), "loss");
  for (int threads = 1; threads <= 7; threads += 3) {
    shell_ok("%s --threads %d --weights w", train, threads);
    cr_expect_float_eq(figure(shell_ok("%s --weights w", eval), "loss"), loss, 1e-5);
  }
}

// Each example moves only its own weight, so the weights show which examples were taken.
Test(train_command, examples_are_shuffled) {
  build_line();
  const char *firsts =
      shell_ok("for seed in $(seq 12); do"
               "  ./m train --data d.tsv --weights w --batch 1 --updates 1 --optimizer sgd --rate 0.5"
               "    --seed $seed && echo 1 0 | ./m predict --weights w;"
               "done | sort -u");
  EXPECT_TEXT(firsts, "[0.0]\n[2.0]\n");
  // Updates 1 and 3 open the first two epochs, and either example may open each.
  const char *pairs =
      shell_ok("for seed in $(seq 16); do for updates in 1 3; do"
               "  ./m train --data d.tsv --weights w --batch 1 --updates $updates --optimizer sgd"
               "    --rate 0.25 --seed $seed && echo 1 0 | ./m predict --weights w;"
               "done | paste -s; done | sort -u | wc -l");
  EXPECT_TEXT(pairs, "4\n");
}

Test(train_command, from_keeps_the_vocabularies_and_init_replaces_the_default) {
  build("tag", "");
  write_file("d.tsv", "a b\tX Y\n");
  write_file("more.tsv", "b c\tY X\n");
  write_file("new.tsv", "b c\tY Z\n");
  shell_ok("./m train --data d.tsv --weights w");
  shell_ok("./m train --from w --weights copy --updates 0 && cmp w copy");
  shell_ok("./m train --from w --weights copy --data more.tsv --updates 0 && cmp w copy");
  expect_failure(1, "./m train --from w --weights copy --data new.tsv",
                 "new.tsv:1:7: error: `tags` has the label `Z`, which the training data did not\n");

  shell_ok("./m train --data d.tsv --weights w --updates 0 --init 0");
  cr_expect_float_eq(figure(shell_ok("./m eval --data d.tsv --weights w --json"), "loss"), log(2), 1e-6);
}

Test(train_command, format_and_header_flags_reach_the_reader) {
  build("tag", "");
  write_file("d.data", "text\ttags\na\tX\n");
  const char *train = "./m train --data d.data --format tsv --weights w --updates 0 --json";
  cr_expect_eq(figure(shell_ok("%s", train), "examples"), 1);
  cr_expect_eq(figure(shell_ok("%s --no-header", train), "examples"), 2);
  cr_expect_eq(
      figure(shell_ok("gzip < d.data | ./m train --data - --weights w --updates 0 --json"), "examples"), 1);
  expect_failure(1, "printf 'a\\ttags\\n' | ./m train --data - --header --weights w",
                 "<stdin>:1: error: the header has no column `text`, only `a`, `tags`\n");
}

Test(train_command, a_failure_gives_one_message_and_loses_nothing) {
  build_line();
  write_file("bad.tsv", "1 0\t2\n0 x\t4\n");
  write_file("d.csv", "x,y\n");
  shell_ok("./m train --data d.tsv --weights w && head -c -1 w > cut && ln -s d.tsv link && mkdir folder");
  const char *before = shell_ok("ls && cksum w d.tsv m");
  static const char *const cases[][2] = {
      {"./m train --weights w --data none.tsv", "error: cannot read none.tsv: No such file or directory\n"},
      {"./m train --weights w --data bad.tsv", "bad.tsv:2:3: error: `x` needs a number, found `x`; if that "
                                               "stands for a missing one, give the port `missing: \"x\"`\n"},
      {"./m train --weights w --data d.tsv --valid bad.tsv",
       "bad.tsv:2:3: error: `x` needs a number, found `x`; if that stands for a missing one, give the port "
       "`missing: \"x\"`\n"},
      {"./m train --weights w --data -", "error: <stdin> holds no examples\n"},
      {"./m train --weights w --data d.csv", "error: d.csv holds no examples\n"},
      {"./m train --weights w --data d.tsv --from cut",
       "error: cut is truncated: it ends before tensor `w` does\n"},
      {"./m train --data d.tsv --weights none/w", "error: cannot write none/w: No such file or directory\n"},
      {"./m train --data d.tsv --weights folder", "error: cannot write folder: Is a directory\n"},
      {"./m train --data d.tsv --weights link", "error: will not write link: it is also an input\n"},
      {"./m train --data - --weights d.tsv < d.tsv", "error: will not write d.tsv: it is also an input\n"},
      {"./m train --data d.tsv --weights m", "error: will not write m: it is this program\n"},
      {"./m train --updates 0 --weights /dev/full",
       "error: cannot write /dev/full: No space left on device\n"},
      {"./m predict --weights w --output w", "error: will not write w: it is also an input\n"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++) expect_failure(1, cases[i][0], cases[i][1]);

  static const char *const divergences[][2] = {
      {"--rate 1e10",
       "error: training diverged at update 3: the loss is not finite; try a lower --rate or --clip\n"},
      {"--rate 3e38 --updates 1",
       "error: training diverged at update 1: `w` is not finite; try a lower --rate or --clip\n"},
      {"--rate 1e30 --valid d.tsv", "error: the loss on d.tsv is not finite after update 1\n"},
  };
  for (int32_t i = 0; i < COUNT_OF(divergences); i++) {
    Outcome outcome =
        shell("./m train --data d.tsv --weights w --optimizer sgd --clip 0 %s", divergences[i][0]);
    cr_expect_eq(outcome.status, 1);
    EXPECT_PART(outcome.err, divergences[i][1]);
  }
  EXPECT_TEXT(shell_ok("ls && cksum w d.tsv m"), before);
}

Test(train_command, a_gradient_that_is_not_finite_is_named) {
  write_file("root.seq", "model Root(x: [1]) -> y: [1] {\n  param w: [1] = 0\n  return x + sqrt(w)\n}\n");
  Outcome outcome = shell("seqc build root.seq -o m && printf '1\\t2\\n' | ./m train --data - --weights w");
  cr_expect_eq(outcome.status, 1);
  EXPECT_PART(outcome.err, "training diverged at update 1: the gradient of `w` is not finite");
  outcome = shell("sed -i s/sqrt/log/ root.seq && seqc build root.seq -o m && printf '1\\t2\\n' | ./m train "
                  "--data - --weights w");
  EXPECT_PART(outcome.err,
              "training diverged at update 1: the loss is not finite, nor is the gradient of `w`");
  shell_ok("test ! -e w && test ! -e w.checkpoint");
}

Test(train_command, only_a_terminal_gets_a_bar) {
  build_line();
  const char *train = "./m train --data d.tsv --weights w --epochs 2";
  const char *coloured = shell_ok("unset NO_COLOR; TERM=xterm script -qec '%s' /dev/null", train);
  EXPECT_PART(coloured, "\repoch 1/2 \033[32m█");
  EXPECT_PART(coloured, "░\033[0m  50%  loss 10.00  ");
  EXPECT_PART(coloured, " positions/s  0:0");
  EXPECT_PART(shell_ok("NO_COLOR=1 TERM=xterm script -qec '%s' /dev/null", train), "\repoch 1/2 █");
  Outcome plain = shell("%s", train);
  EXPECT_TEXT(plain.out, "");
  EXPECT_PART(plain.err, "\nepoch 1/2  loss 10.00  ");
  cr_expect_null(strpbrk(plain.err, "\r\033"));
}

static const char *first_bar(int columns) {
  return shell_ok("NO_COLOR=1 TERM=xterm script -qec 'stty cols %d; ./m train --data d.tsv --weights w "
                  "--epochs 2' /dev/null"
                  " | grep -a -o -m1 '[^[:cntrl:]]*50%%[^[:cntrl:]]*' | sed 's/[0-9]*:[0-9][0-9]/T/'",
                  columns);
}

Test(train_command, a_narrow_terminal_loses_whole_figures_and_keeps_the_time_left) {
  build_line();
  EXPECT_TEXT(first_bar(50), "epoch 1/2 █████░░░░░░  50%  loss 10.00  T left\n");
  EXPECT_TEXT(first_bar(30), " 50%  loss 10.00  T left\n");
  EXPECT_TEXT(first_bar(20), " 50%  T left\n");
}
