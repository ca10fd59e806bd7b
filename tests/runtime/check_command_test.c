// `gradcheck` and `bench`, which need no data.
#include "runtime/compiled.h"

#include <jansson.h>
#include <stdbool.h>

TestSuite(check_commands, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

Test(check_commands, gradcheck_confirms_every_tensor_of_an_attention_model) {
  build("reverse", "");
  const char *report = shell_ok("./m gradcheck");
  EXPECT_PART(report, "\nwriter.context.scores.v  ");
  EXPECT_PART(report, "\n23 of 23 tensors ok\n");

  write_words("d.tsv", 0, 100);
  shell_ok("./m train --data d.tsv --weights w");
  EXPECT_PART(shell_ok("./m gradcheck --data d.tsv --batch 5 --threads 1 --json"), "{\"ok\": true, ");
  EXPECT_PART(shell_ok("./m gradcheck --weights w --length 3 --json"), "{\"ok\": true, ");
  EXPECT_PART(shell_ok("./m gradcheck --weights w --data d.tsv --json"), "{\"ok\": true, ");
}

Test(check_commands, gradcheck_raises_no_alarm_at_kinks) {
  build("classify", "");
  for (int seed = 1; seed <= 10; seed++)
    EXPECT_PART(shell_ok("./m gradcheck --vocabulary 5 --seed %d", seed), " of 7 tensors ok");
}

// At each of these seeds, one direction alone has been seen to accuse a right gradient.
Test(check_commands, gradcheck_raises_no_alarm_among_thousands_of_kinks) {
  build("jagged", "");
  static const int seeds[] = {2, 102, 345};
  for (int32_t i = 0; i < COUNT_OF(seeds); i++) {
    const char *report = shell_ok("./m gradcheck --threads 1 --seed %d", seeds[i]);
    cr_expect_null(strstr(report, "too small"), "%s", report);
  }
}

Test(check_commands, gradcheck_catches_two_percent_in_one_tensor) {
  build("skewed", "");
  Outcome outcome = shell("./m gradcheck");
  cr_expect_eq(outcome.status, 1);
  EXPECT_PART(outcome.out, "\n8 of 9 tensors ok\n");
  EXPECT_TEXT(outcome.err,
              "error: the gradient differs from the loss's slope in `v`; the program calls `detach`, "
              "which has that effect on the weights behind it\n");
  EXPECT_PART(shell("./m gradcheck --json").out, "\"v\": {\"verdict\": \"wrong\", ");

  build("skewed", "-D SHARE=1");
  EXPECT_PART(shell_ok("./m gradcheck"), "\n9 of 9 tensors ok\n");
}

Test(check_commands, gradcheck_says_what_it_could_not_check) {
  write_file("faint.seq", "model Faint(x: [2]) -> y: [2] {\n  param a: [2]\n  param b: [2]\n"
                          "  return a * x + 1e-9 * b\n}\n");
  const char *report = shell_ok("seqc build faint.seq -o m && ./m gradcheck");
  EXPECT_PART(report, "  too small to check\n");
  EXPECT_PART(report, "1 of 2 tensors ok; 1 could not be checked");
}

static void expect_positions(const char *flags, double per_update) {
  const char *figures = shell_ok("./m bench --seconds 0 --json %s", flags);
  double positions = figure(figures, "positions_per_second") * figure(figures, "seconds_per_update");
  cr_expect_float_eq(positions, per_update, 1e-6 * per_update, "%s", figures);
}

Test(check_commands, bench_counts_output_positions_or_else_input_positions) {
  build("babble", "");
  expect_positions("--length 7 --batch 3", 21);
  expect_positions("--length 1 --batch 9 --threads 2", 9);
  // An embedding of 4, the cell's 4 × 12 × 17 weights, and an output layer of 13 for each entry.
  cr_expect_eq(figure(shell_ok("./m bench --seconds 0 --json --vocabulary 10"), "parameters"),
               40 + 816 + 130);
  EXPECT_PART(shell_ok("./m bench --seconds 0.01 --optimizer sgd --rate 0.1 --clip 0 --seed 3"),
              "positions_per_second  ");

  build("classify", "");
  expect_positions("--length 5", 160);
}

Test(check_commands, a_profile_names_each_kernel_and_counts_its_operations) {
  write_file("two.seq", "model Two(x: series[30]) -> y: series[10] along x {\n"
                        "  let rnn = RNN[20](x)\n"
                        "  let out = dense[10](rnn)\n"
                        "  return out\n}\n");
  const char *command = "seqc run two.seq bench --seconds 0 --length 7 --batch 9 --threads 2 --profile";
  json_t *figures = json_loads(shell_ok("%s --json", command), 0, NULL), *entry = NULL;
  double shares = 0, operations[2][2] = {{0}}; // of products, by line and by whether they are in a loop
  size_t at = 0;
  json_array_foreach(json_object_get(figures, "runtime"), at, entry)
    shares += json_real_value(json_object_get(entry, "share"));
  json_array_foreach(json_object_get(figures, "kernels"), at, entry) {
    const char *path = NULL, *file = NULL, *kind = NULL;
    int line = 0, in_loop = 0;
    double share = 0, seconds = 0, count = 0, rate = 0;
    cr_assert_eq(json_unpack(entry, "{s:s, s:s, s:s, s:i, s:b, s:F, s:F, s:F, s:F}", "path", &path, "file",
                             &file, "kind", &kind, "line", &line, "in_loop", &in_loop, "share", &share,
                             "seconds", &seconds, "operations", &count, "gflops", &rate),
                 0);
    shares += share;
    EXPECT_TEXT(file, "two.seq");
    cr_expect_float_eq(rate * seconds * 1e9, count, 1e-6 * count + 1e-9);
    if (strcmp(kind, "product") != 0 && strcmp(kind, "outer") != 0) continue;
    cr_assert(line == 2 || line == 3);
    EXPECT_TEXT(path, line == 2 ? "rnn.h" : "out");
    operations[line - 2][in_loop] += count;
  }
  json_decref(figures);
  cr_expect_float_eq(shares, 1, 1e-6);
  // For each of 63 positions: a product, the weights' gradient and, except for the data, the input's.
  cr_expect_eq(operations[0][true], 63 * 2 * (2 * 20 * 20));
  cr_expect_eq(operations[0][false], 63 * ((2 * 2 * 20 * 30) + (2 * 20 * 20)));
  cr_expect_eq(operations[1][false], 63 * 3 * (2 * 10 * 20));

  const char *table = shell_ok("%s", command);
  EXPECT_PART(table, "  product  backward  yes   two.seq:2  rnn.h\n");
  EXPECT_PART(table, "  runtime  the optimiser's step, and packing\n");
}
