// `seqc explain`, on a model whose counts can be worked out on paper.
#include "support/expect.h"
#include "support/shell.h"

#include <jansson.h>

static void enter(void) {
  scratch_enter();
  write_file("tag.seq", "const H = 20\n"
                        "cell Plain(x) {\n"
                        "  state h: [H]\n"
                        "  h' = tanh(dense[H](x, h))\n"
                        "  return h'\n"
                        "}\n"
                        "model Tag(text: words) -> tags: labels along text {\n"
                        "  let x = embed[100](text)\n"
                        "  let rnn = Plain(x)\n"
                        "  let σ = dense[size(tags)](rnn)\n"
                        "  return σ\n"
                        "}\n");
}

TestSuite(explain, .init = enter, .fini = scratch_leave);

Test(explain, lists_weights_values_and_costs) {
  const char *text = shell_ok("seqc explain tag.seq");
  EXPECT_PART(text, "Tag has 2,420 + 100 * size(text) + 21 * size(tags) parameters.\n"
                    "\nWeights\n"
                    "  path     shape              parameters\n"
                    "  rnn.h.W  [20, 120]          2,400\n"
                    "  rnn.h.b  [20]               20\n"
                    "  x.table  [size(text), 100]  100 * size(text)\n"
                    "  σ.W      [size(tags), 20]   20 * size(tags)\n"
                    "  σ.b      [size(tags)]       size(tags)\n");
  text = shell_ok("seqc explain tag.seq | tr -s ' '");
  EXPECT_PART(text, "\n rnn.h' [20] position of text\n");
  // 2 * 20 * 120 for the cell's products, and 20 for its tanh. The logits' softmax takes 6, and 4 for each.
  EXPECT_PART(text, "\n position of text 4,826 + 44 * size(tags) ");
}

Test(explain, prediction_includes_the_outputs_that_follow_a_generated_one) {
  write_file("two.seq", "model Two() -> text: words, mood: [7] {\n  let h = embed[10](previous(text))\n"
                        "  return text = dense[size(text)](h)\n  return mood = dense[7](last(h))\n}\n");
  EXPECT_PART(shell_ok("seqc explain two.seq | tr -s ' ' | sed -n '/^Prediction/,/^Training/p'"),
              "\n product 140 example two.seq:4 mood\n");
}

Test(explain, shows_the_factors_that_a_weight_has) {
  write_file(
      "slow.seq",
      "model Slow(x: [2]) -> y: [2] {\n  param a: [2](rate: 0.25)\n  param b: [2]\n  return a * x + b\n}\n");
  EXPECT_PART(shell_ok("seqc explain slow.seq"), "  path  shape  parameters  factors\n"
                                                 "  a     [2]    2           rate: 0.25, weight_decay: 1\n"
                                                 "  b     [2]    2\n");
  EXPECT_PART(shell_ok("seqc explain slow.seq --json"),
              "\"factors\": {\"rate\": 0.25, \"weight_decay\": 1.0}");
}

Test(explain, shows_what_runs_inside_and_outside_each_loop) {
  const char *text = shell_ok("seqc explain tag.seq | tr -s ' '");
  EXPECT_PART(text, "\nPrediction\n kernel operations for each source equations\n"
                    " in blocks of positions, forward along text\n"
                    " outside the loops\n"
                    " sweep 0 position of text tag.seq:8 x\n"
                    " product 4,000 position of text tag.seq:4 rnn.h\n"
                    " inside the loop forward along text, at each step\n"
                    " sweep 0 position of text tag.seq:3 rnn.h\n"
                    " product 800 position of text tag.seq:4 rnn.h\n"
                    " sweep 20 position of text tag.seq:4 rnn.h\n"
                    " outside the loops\n"
                    " product 40 * size(tags) position of text tag.seq:10 σ\n"
                    " sweep 6 + 4 * size(tags) position of text tag.seq:11 result\n"
                    "\nTraining\n");
  EXPECT_PART(text, " product 800 position of text tag.seq:4 gradient of rnn.h\n outside the loops\n");
  EXPECT_PART(text, " outer 4,800 position of text tag.seq:4 gradient of rnn.h\n");
}

Test(explain, gives_one_json_object_and_takes_definitions) {
  json_t *model = json_loads(shell_ok("seqc explain tag.seq -D H=7 --json"), 0, NULL);
  const char *path = NULL;
  int rows = 0, columns = 0, count = 0;
  cr_assert_eq(json_unpack(json_array_get(json_object_get(model, "weights"), 0), "{s:s, s:[ii], s:i}", "path",
                           &path, "shape", &rows, &columns, "parameters", &count),
               0);
  cr_expect(!strcmp(path, "rnn.h.W") && rows == 7 && columns == 107 && count == 749);
  cr_expect_gt(json_array_size(json_object_get(model, "training")), 1);
  json_decref(model);
}

Test(explain, needs_a_model_without_errors) {
  write_file("none.seq", "fn twice(x) = 2 * x\n");
  Outcome outcome = shell("seqc explain none.seq");
  cr_expect(outcome.status == 1 && !*outcome.out);
  EXPECT_PART(outcome.err, "error: this file has no `model` to explain");
  EXPECT_PART(shell("seqc explain tag.seq -D H=0 --json").out, "\"severity\": \"error\"");
}
