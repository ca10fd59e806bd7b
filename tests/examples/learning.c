// Trains each example with the commands in its README, and holds it to a mark on examples it has not seen.
#include "support/shell.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>

TestSuite(learning, .init = scratch_enter, .fini = scratch_leave);

typedef struct {
  const char *folder, *program, *suffix;
  const char *ablation; // the -D that takes away the state or the attention, if there is one
  const char *metric;   // of `eval --json`
  double mark;
  bool lower_is_better;
} Example;

// Runs the README's first block of commands in a stand-in for the checkout, with more options for seqc.
static void follow_readme(const char *folder, const char *options) {
  shell_ok("rm -rf build examples && mkdir build && ln -s '%s' build/seqc && ln -s '%s/examples' examples",
           SEQC, SOURCE_DIR);
  shell_ok("awk '/^```/ { if (inside) exit; inside = /sh$/; next } inside' examples/%s/README.md |"
           "sed '/seqc build/s/$/ %s/' > commands && sh -e commands",
           folder, options);
}

static double held_out_score(const Example *example, const char *options) {
  follow_readme(example->folder, options);
  const char *text = shell_ok("cd build/%s && ./%s eval --json --weights %s.safetensors --data test.%s",
                              example->folder, example->program, example->program, example->suffix);
  json_t *report = json_loads(text, 0, NULL);
  const json_t *score = json_object_get(report, example->metric);
  cr_assert(json_is_number(score), "no %s in %s", example->metric, text);
  double value = json_number_value(score);
  json_decref(report);
  return value;
}

static bool meets_mark(const Example *example, double score) {
  return example->lower_is_better ? score <= example->mark : score >= example->mark;
}

static void expect_mark(const Example *example, const char *options) {
  double score = held_out_score(example, options);
  cr_expect(meets_mark(example, score), "%s is %g, which misses %g", example->metric, score, example->mark);
}

static void check_learning(Example example) {
  expect_mark(&example, "");
  if (!example.ablation) return;
  double ablated = held_out_score(&example, example.ablation);
  cr_expect(!meets_mark(&example, ablated), "%s is %g even with %s", example.metric, ablated,
            example.ablation);
}

Test(learning, an_rnn_needs_its_state_to_follow_a_lift) {
  check_learning((Example){"rnn", "lift", "tsv", "-D Cell=Stateless", "accuracy", .mark = 0.95});
}

Test(learning, an_lstm_needs_its_state_to_add_marked_numbers) {
  check_learning((Example){"lstm", "adding", "jsonl", "-D Cell=Stateless", "mse", .mark = 0.005,
                           .lower_is_better = true});
}

Test(learning, a_gru_needs_its_state_to_make_verbs_agree) {
  check_learning((Example){"gru", "agreement", "tsv", "-D Cell=Stateless", "accuracy", .mark = 0.95});
}

Test(learning, a_decoder_needs_attention_to_reverse_text) {
  check_learning((Example){"attention", "reverse", "tsv", "-D Context=Summary", "exact", .mark = 0.9});
}

static Example translator(const char *name, double mark) {
  return (Example){name, name, "tsv", .metric = "exact", .mark = mark};
}

Test(learning, sutskevers_model_translates_short_sentences) { check_learning(translator("sutskever", 0.95)); }

Test(learning, bahdanaus_model_translates) { check_learning(translator("bahdanau", 0.95)); }

Test(learning, luongs_model_needs_to_look_far_to_translate) {
  Example luong = translator("luong", 0.9);
  luong.ablation = "-D Attention=LocalM[D=1]";
  check_learning(luong);
}

Test(learning, luongs_model_translates_with_a_predicted_window) {
  Example luong = translator("luong", 0.9);
  expect_mark(&luong, "-D Score=Dot -D Attention=LocalP");
}

Test(learning, luongs_other_variants_build) {
  static const char *const choices[] = {"Layers=1", "Score=Cosine", "Score=Additive[H]", "Score=Location[23]",
                                        "Attention=LocalM"};
  for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
    shell_ok("seqc build '%s/examples/luong/luong.seq' -D '%s'", SOURCE_DIR, choices[i]);
}

Test(learning, gnmt_translates) { check_learning(translator("gnmt", 0.9)); }

Test(learning, a_custom_scorer_learns_alike_in_seq_and_in_c) {
  Example scorer = {"scorer", "scorer", "tsv", .metric = "exact", .mark = 0.9};
  expect_mark(&scorer, "");
  shell_ok("mv build/scorer/scorer in-seq");
  expect_mark(&scorer, "-D Score=DistanceInC");
  // Fully trained, attention is so sharp that on a rare line rounding alone parts two builds of one program.
  shell_ok("./in-seq train --data build/scorer/train.tsv --epochs 1 --weights w");
  const char *score = "score --weights w --data build/scorer/test.tsv";
  const char *alike = shell_ok("./in-seq %s >a && build/scorer/scorer %s >b &&"
                               "paste a b | awk '($1 - $2) ^ 2 < 1e-6' | wc -l",
                               score, score);
  cr_expect_str_eq(alike, "500\n");
}

static long count_of(const char *command) { return strtol(shell_ok("%s | wc -l", command), NULL, 10); }

Test(learning, a_model_with_no_input_writes_new_balanced_lines) {
  follow_readme("sampling", "");
  shell_ok(
      "cd build/sampling && ./brackets predict --weights brackets.safetensors --count 500 > ../../samples");
  cr_assert_eq(count_of("cat samples"), 500);
  // A line is balanced if taking out adjacent pairs leaves nothing of it.
  long good = count_of("sort -u samples | grep . | grep -vxFf build/sampling/train.txt |"
                       "sed -E -e :again -e 's/\\(\\)|\\[]|\\{}//' -e 't again' | grep -x ''");
  cr_assert_geq(good, 400, "only %ld of 500 lines are balanced, distinct and not in the training data", good);
}

Test(learning, no_input_is_in_two_of_the_generated_files) {
  shell_ok("for task in '%s'/examples/*/task.awk; do"
           "  example=$(basename \"${task%%/*}\"); '%s/examples/generate' $example data/$example || exit;"
           "done",
           SOURCE_DIR, SOURCE_DIR);
  cr_assert_eq(count_of("cat data/*/test.*"), 500 * count_of("ls data"));
  cr_assert_str_empty(shell_ok("for example in data/*; do"
                               "  cut -f1 $example/* | sed 's/,\"total\".*//' | sort | uniq -d;"
                               "done"));
}
