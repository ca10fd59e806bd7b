// `score` and `inspect`.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(score_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

static double number_from(const char *command) { return strtod(shell_ok("%s", command), NULL); }

// Whatever it reads, it gives the four entries <unk>, </s>, a and b the probabilities 0.1 to 0.4.
static void build_dice(void) {
  write_file("dice.seq", "model Dice(_x: [1]) -> y: chars {\n"
                         "  let before = previous(y)\n"
                         "  let logits = log(cumsum(1 + 0 * one_hot(before)))\n"
                         "  return logits\n"
                         "  loss 7\n"
                         "}\n");
  shell_ok("seqc build dice.seq -o m && printf '0\\taab\\n' | ./m train --data - --weights w --updates 0");
}

Test(score_command, a_score_is_the_log_probability_with_the_end_token) {
  build_dice();
  cr_expect_float_eq(number_from("printf '0\\tab\\n' | ./m score --weights w"), log(0.3 * 0.4 * 0.2), 1e-6);
  cr_expect_float_eq(number_from("printf '0\\t\\n' | ./m score --weights w"), log(0.2), 1e-6);
  const char *unknown = shell_ok("printf '0\\tz\\n' | ./m score --weights w --json");
  cr_expect_float_eq(figure(unknown, "score"), log(0.1 * 0.2), 1e-6);
  cr_expect_eq(figure(unknown, "positions"), 2);
  EXPECT_TEXT(shell_ok("printf '\\n0\\ta\\n\\n' | ./m score --weights w | cut -c 1-5"), "\n-2.81\n\n");
  expect_failure(1, "echo 0 | ./m score --weights w",
                 "<stdin>:1:2: error: `y` belongs in column 2, but the line has 1 tab-separated column; a "
                 "title needs a header below it\n");
}

Test(score_command, scores_keep_their_order_and_add_up_to_the_loss) {
  build("reverse", "");
  write_words("d.tsv", 0, 300);
  shell_ok(
      "./m train --data d.tsv --weights w --updates 30 && ./m score --weights w --data d.tsv --output all");
  double mean = number_from(
      "paste d.tsv all | awk '{ sum -= $NF; count += NF - 1 } END { printf \"%.9g\", sum / count }'");
  cr_expect_float_eq(mean, figure(shell_ok("./m eval --weights w --data d.tsv --json"), "loss"), 1e-5);
  cr_expect_float_eq(number_from("sed -n 217p d.tsv | ./m score --weights w"), number_from("sed -n 217p all"),
                     1e-4);
}

Test(score_command, a_model_with_no_input_scores_lines_of_text) {
  build("babble", "");
  shell_ok("printf 'ab\\n' | ./m train --data - --weights w --updates 0 --init 0");
  cr_expect_float_eq(number_from("echo abba | ./m score --weights w"), 5 * log(0.25), 1e-5);
  EXPECT_TEXT(shell_ok("echo ab | ./m inspect --weights w --show text"), "[\"a\", \"b\", \"</s>\"]\n");
  EXPECT_TEXT(shell_ok("./m inspect --weights w --show text --count 9 | tr -d '[]\", ' | sed 's|</s>||'"),
              shell_ok("./m predict --weights w --count 9"));
}

Test(score_command, numbers_have_no_probability) {
  build("double", "");
  Outcome outcome = shell("./m score");
  cr_expect_eq(outcome.status, 2);
  EXPECT_PART(outcome.err, "`y` holds numbers, to which the model gives no probability");
}

Test(score_command, inspect_takes_the_datas_output_or_else_the_prediction) {
  build_dice();
  const char *show = "./m inspect --weights w --show before --max-length 2";
  EXPECT_TEXT(shell_ok("printf '0\\taba\\n\\n0\\n0\\t\\n' | %s", show),
              "[\"</s>\", \"a\", \"b\", \"a\"]\n\n[\"</s>\", \"b\", \"b\"]\n[\"</s>\"]\n");
  EXPECT_TEXT(shell_ok("printf '{\"_x\": 0}\\n{\"_x\": 0, \"y\": \"a\"}' | %s --format jsonl", show),
              "[\"</s>\", \"b\", \"b\"]\n[\"</s>\", \"a\"]\n");
}

static void build_paths(void) {
  write_file("paths.seq", "attention Pairs(query, memory: seq) {\n"
                          "  state total: [] = 100\n"
                          "  let pairs = 10 * query[0] + memory[0]\n"
                          "  total' = total + sum(pairs, over: memory)\n"
                          "  return total'\n"
                          "}\n"
                          "model Paths(keys: series[1], queries: series[1]) -> y: [1] {\n"
                          "  let a = Pairs(queries, keys)\n"
                          "  let _twice = 2 * a.pairs\n"
                          "  let _own = Pairs(keys, keys).pairs\n"
                          "  let _power[k in 1..2] = [[k, 0], [0, -inf]] ^ k\n"
                          "  let _both = Pairs(queries, keys) - Pairs(queries, keys, total: 1)\n"
                          "  return last(a)\n"
                          "}\n");
  write_file("d.tsv", "1 2 3\t4 5\n");
  shell_ok("seqc build paths.seq -o m");
}

static const char *shown(const char *path) {
  return shell_ok("./m inspect --data d.tsv --show \"%s\"", path);
}

Test(score_command, inspect_nests_by_the_stepped_axis_first_and_then_by_shape) {
  build_paths();
  EXPECT_TEXT(shown("a.pairs"), "[[41.0, 42.0, 43.0], [51.0, 52.0, 53.0]]\n");
  EXPECT_TEXT(shown("_twice"), "[[82.0, 84.0, 86.0], [102.0, 104.0, 106.0]]\n");
  EXPECT_TEXT(shown("_own"), "[[11.0, 12.0, 13.0], [21.0, 22.0, 23.0], [31.0, 32.0, 33.0]]\n");
  EXPECT_TEXT(shown("a.total"), "[100.0, 226.0]\n");
  EXPECT_TEXT(shown("a.total'"), "[226.0, 382.0]\n");
  EXPECT_TEXT(shown("_both.2.total.start"), "1.0\n");
  EXPECT_TEXT(shown("_both.2"), "[127.0, 283.0]\n");
  EXPECT_TEXT(shown("_power[2]"), "[[4.0, 0.0], [0.0, null]]\n");
  EXPECT_TEXT(shown("_power.2"), shown("_power[2]"));
  EXPECT_TEXT(shell_ok("printf '\\t4\\n' | ./m inspect --show a.pairs --show result"),
              "{\"a.pairs\": [[]], \"result\": 100.0}\n");
  EXPECT_PART(shell_ok("./m inspect --list --json"),
              "{\"path\": \"a.pairs\", \"type\": \"[] along queries, keys\"}\n");
}

Test(score_command, inspect_takes_every_path_that_a_program_could_write) {
  write_file("m.seq",
             "decoder Writer(y, memory: seq) {\n  let same = memory\n"
             "  let rnn = GRU[2](dense[2](y, Global[Dot](dense[2](y), same)))\n  return rnn\n}\n"
             "model M(x: series[1]) -> y: series[2] {\n  let memory = Bidirectional[RNN[1]](dense[1](x))\n"
             "  let w = Writer(previous(y), memory)\n  return w\n}\n");
  write_file("d.tsv", "1 2 3\t4 5 6 7\n");
  shell_ok("seqc build m.seq -O0 && ./m train --weights w --updates 0");
  static const char *const pairs[][2] = {{"w.rnn.h", "w.rnn.1.h"},
                                         {"memory.forward", "memory.1.forward"},
                                         {"w.same.backward.h.W", "memory.1.backward.h.W"},
                                         {"w.memory.2", "memory.2"},
                                         {"result.rnn.update", "w.rnn.1.update"}};
  const char *show = "./m inspect --weights w --data d.tsv --show";
  for (int32_t i = 0; i < COUNT_OF(pairs); i++)
    EXPECT_TEXT(shell_ok("%s %s", show, pairs[i][0]), shell_ok("%s %s", show, pairs[i][1]));
  EXPECT_TEXT(shell_ok("%s w.rnn.h.start", show), "[0.0, 0.0]\n");
  cr_expect_float_eq(strtod(shell_ok("%s loss | tr -d '[],' | awk '{ print ($1 + $2) / 2 }'", show), NULL),
                     figure(shell_ok("./m eval --weights w --data d.tsv --json"), "loss"), 1e-3);
  EXPECT_PART(shell("%s w.rnn.updat", show).err, "did you mean `w.rnn.1.update`?");
}

Test(score_command, inspect_suggests_a_path) {
  build_paths();
  static const char *const cases[][2] = {{"--show a.paris", "did you mean `a.pairs`?"},
                                         {"--show total.start", "did you mean `_both.1.total.start`?"},
                                         {"--show _power", "pick a member, such as `_power.1`"},
                                         {"--show nothing_like_it", "--list shows"}};
  for (int32_t i = 0; i < COUNT_OF(cases); i++) {
    Outcome outcome = shell("./m inspect --data d.tsv %s", cases[i][0]);
    cr_expect_eq(outcome.status, 2);
    EXPECT_PART(outcome.err, cases[i][1]);
  }
}
