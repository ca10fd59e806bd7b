// The commands on examples that lack some of their labels.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(partly_labelled, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

#define EXPECT_FIGURE(json, key, value)                                                                      \
  cr_expect_float_eq(figure(json, key), value, 1e-5, "%s in %s", key, json)

// `x` gives the odds of the two labels at each position, and its first those of the two kinds.
static void build_with(const char *tags, const char *loss) {
  char text[512];
  snprintf(text, sizeof text,
           "model M(x: series[2]) -> kind: label, tags: labels along x {\n"
           "  let tag = range(size(tags))\n  let class = range(size(kind))\n"
           "  let scores = log((tag == 0) * x[0] + (tag == 1) * x[1])\n"
           "  let logits = log((class == 0) * first(x)[0] + (class == 1) * first(x)[1])\n"
           "  let path = %s\n  return kind = logits\n  return tags = path\n  %s\n}\n",
           tags, loss);
  write_file("m.seq", text);
  shell_ok("seqc build m.seq -o m");
}

#define CRF "crf(scores, 0 * outer(tag, tag))"
#define PARTLY "3 1 1 4\t\ta b\n1 3 1 1\tq\t\n3 1\tp\ta\n1 1\tp\t\n"

static void expect_partly_measured(const char *flags) {
  const char *json = shell_ok("./m eval --weights w %s --json", flags);
  EXPECT_FIGURE(json, "loss.kind", -log(0.75 * 0.75 * 0.5) / 3);
  EXPECT_FIGURE(json, "loss.tags", -log(0.75 * 0.8 * 0.75) / 3);
  EXPECT_PART(json, "\"accuracy\": 1.0, \"exact\": 1.0, \"word_error_rate\": 0.0, \"token_error_rate\": 0.0");
}

Test(partly_labelled, missing_labels_count_in_no_loss_and_no_figure) {
  build_with("scores", "");
  write_file("d.tsv", PARTLY);
  Outcome run = shell("./m train --data d.tsv --weights w --updates 1 --log -");
  EXPECT_FIGURE(run.out, "loss.kind", -log(0.75 * 0.75 * 0.5) / 3);
  EXPECT_PART(run.err, "1 missing: ? (one of 2)");
  expect_partly_measured("--data d.tsv");
  write_file(
      "d.jsonl",
      "{\"x\": [[1, 9], [3, 1], [1, 9], [1, 4]], \"kind\": null, \"tags\": [null, \"a\", null, \"b\"]}\n"
      "{\"x\": [[1, 3]], \"kind\": \"q\", \"tags\": null}\n"
      "{\"x\": [[3, 1]], \"kind\": \"p\", \"tags\": [\"a\"]}\n"
      "{\"x\": [[1, 1]], \"kind\": \"p\", \"tags\": [null]}\n");
  expect_partly_measured("--data d.jsonl");
  expect_partly_measured("--data d.jsonl --weights w");
  const char *json = shell_ok("./m score --weights w --data d.jsonl --json | head -1");
  EXPECT_FIGURE(json, "score", log(0.75 * 0.8));
  EXPECT_FIGURE(json, "positions", 2);
  EXPECT_TEXT(shell_ok("./m inspect --weights w --data d.jsonl --show kind | head -1"), "\"p\"\n");

  write_file("rows.csv", "g,x.0,x.1,kind,tags\n1,1,9,,\n1,3,1,,a\n1,1,4,,b\n2,1,3,q,\n3,3,1,p,a\n4,1,1,p,\n");
  expect_partly_measured("--data rows.csv --group g");

  write_file("no_kind.tsv", "3 1 3 1\t\ta a\n1 3\t\tb\n");
  expect_refusal(1, "./m train --data no_kind.tsv --weights v", "no_kind.tsv lacks every value of `kind`");
  EXPECT_FIGURE(shell_ok("./m eval --weights w --data no_kind.tsv --json"), "loss", -log(0.75));
  expect_refusal(
      1, "for i in $(seq 30); do cat no_kind.tsv; done > many.tsv; ./m train --data many.tsv --weights v",
      "many.tsv lacks every value of `kind`");
}

Test(partly_labelled, a_path_is_whole_or_missing) {
  build_with(CRF, "loss kind = known(kind) * cross_entropy(logits, kind)\n  loss tags = (if tags == \"a\" "
                  "then 2 else 1) * path.loss");
  write_file("d.tsv", PARTLY);
  shell_ok("./m train --data d.tsv --weights w --updates 1");
  expect_partly_measured("--data d.tsv --weights w");
  // A term of the program's own is a mean over all positions.
  EXPECT_FIGURE(shell_ok("./m eval --weights w --data d.tsv --json"), "loss.tags",
                -log(pow(0.75, 4) * 0.8) / 6);
  expect_numbers(shell_ok("./m inspect --weights w --data d.tsv --show path.loss"),
                 "0.287682 0.223144 0 0 0.287682 0", 1e-5);
  write_file("d.jsonl", "{\"x\": [[1, 1], [1, 1]], \"kind\": \"p\", \"tags\": [null, \"a\"]}\n");
  expect_refusal(1, "./m eval --weights w --data d.jsonl",
                 "d.jsonl:1: error: `tags` lacks 1 of its 2 labels, but `crf` scores a whole path");
}

Test(partly_labelled, a_loss_without_known_gets_no_stand_in) {
  build_with(CRF, "loss path.loss + cross_entropy(logits, kind) + cross_entropy(scores, tags)");
  write_file("d.tsv", "3 1 3 1\tp\ta a\n1 3\tq\tb\n");
  shell_ok("./m train --data d.tsv --weights w --updates 0");
  expect_refusal(
      1, "(cat d.tsv; printf '1 1\\t\\ta\\n') | ./m train --data - --weights v",
      "lacks 1 value of `kind`, which the program's `loss` reads; multiply its terms by `known(kind)`");
  expect_refusal(1, "(cat d.tsv; printf '1 1\\tp\\t\\n') | ./m train --data - --weights v",
                 "lacks 1 value of `tags`");
  expect_refusal(
      1, "printf '1 1 1 1\\tnew\\ta a\\n' | ./m eval --data - --weights w",
      "`kind` has the label `new`, which the training data did not, so the program's `loss` has no "
      "value for it; multiply the terms that read `kind` by `known(kind)`, or leave out this example\n");
}

Test(partly_labelled, a_sentence_may_lack_its_comment) {
  build("annotate", "");
  write_file("d.conllup", "# global.columns = FORM UPOS DEPREL\nthe\tD\tdet\ncat\tN\troot\n\n"
                          "# mood = x\ncat\tN\troot\n\n# mood = y\nthe\t_\troot\n\n");
  EXPECT_PART(shell("./m train --data d.conllup --weights w --updates 0").err, "1 missing: ? (one of 2)");
  EXPECT_FIGURE(shell_ok("./m eval --weights w --data d.conllup --json"), "loss.mood", log(1 + exp(-1)));
  EXPECT_PART(shell_ok("./m inspect --weights w --data d.conllup --show tags"), "[\"_\"]\n");
}
