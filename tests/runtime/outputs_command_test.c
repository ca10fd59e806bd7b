// The commands on several outputs, and on `crf`, `ctc` and `quantiles`.
//
// No model here has weights, so each figure can be worked out from its program.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(outputs, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

#define EXPECT_FIGURE(json, key, value)                                                                      \
  cr_expect_float_eq(figure(json, key), value, 1e-5, "%s in %s", key, json)
// Cuts numbers to three decimals.
#define CUT " | sed -E 's/(\\.[0-9]{3})[0-9]+/\\1/g'"

static const char *figures_of(const char *json, const char *output) {
  return shell_ok("printf %%s '%s' | sed -E 's/.*\"%s\": (\\{[^]}]*\\}).*/\\1/; s/, \"by_.*/}/'", json,
                  output);
}

static void expect_flags_refused(const char *form) {
  static const char *const flags[] = {"temperature 1", "top-k 2",      "top-p 0.5",
                                      "prefix a",      "max-length 3", "min-length 1",
                                      "alignments",    "replace-unk",  "coverage-penalty 1"};
  for (int i = 0; i < COUNT_OF(flags); i++) {
    char command[64], message[96];
    snprintf(command, sizeof command, "./m predict --weights w --%s", flags[i]);
    snprintf(message, sizeof message, "--%.*s has no meaning for %s", (int)strcspn(flags[i], " "), flags[i],
             form);
    expect_refusal(2, command, message);
  }
}

// The band is 8, 10 and 12. In the first test example, the paths aa, ab, ba and bb weigh 3, 1.5, 0.25 and 2.
// In the second they weigh 9, 0.25, 6.75 and 3, so the best one is not the best tag of each position.
static void train_several(void) {
  build("several", "");
  write_file("train.jsonl",
             "{\"x\": [[3, 1], [1, 2]], \"tags\": [\"a\", \"a\"], \"kind\": \"p\", \"band\": [[8], [8]]}\n"
             "{\"x\": [[1, 3], [9, 1]], \"tags\": [\"a\", \"b\"], \"kind\": \"=q\", \"band\": [[12], [12]]}\n"
             "{\"x\": [[1, 1]], \"tags\": [\"a\"], \"kind\": \"p\", \"band\": [[null]]}\n");
  write_file(
      "test.jsonl",
      "{\"x\": [[3, 1], [1, 2]], \"tags\": [\"a\", \"a\"], \"kind\": \"p\", \"band\": [[7], [10]]}\n"
      "{\"x\": [[1, 3], [9, 1]], \"tags\": [\"b\", \"b\"], \"kind\": \"=q\", \"band\": [[12], [15]]}\n");
  Outcome run = shell("./m train --data train.jsonl --valid test.jsonl --valid-metric accuracy --weights w "
                      "--updates 1 --log -");
  EXPECT_FIGURE(run.out, "valid_accuracy", (0.5 + 1) / 2);
  EXPECT_FIGURE(run.out, "valid_loss.tags", -log(3 / 6.75 * 3 / 19) / 4);
  EXPECT_FIGURE(run.out, "loss.kind", -log(0.75 * 0.75 * 0.5) / 3);
  EXPECT_PART(run.err, "`tags` is no better than always giving the commonest label, `a`: it is right 50.0% "
                       "of the time, against 50.0%\n"
                       "On the validation data, `band` is no better than always giving the mean");
  EXPECT_FIGURE(shell_ok("./m train --data train.jsonl --valid test.jsonl --valid-metric f1 --weights v "
                         "--updates 1 --log -"),
                "valid_f1", (1.0 / 3 + 1) / 2);
  expect_refusal(2, "./m train --data d --valid d --weights v --valid-metric bleu",
                 "--valid-metric bleu needs an output of text\n");
  expect_refusal(2, "./m train --data d --valid d --weights v --valid-metric f1 --valid-beam 2",
                 "--valid-beam 2 needs an output that a beam searches for");
}

static void expect_several_measured(const char *weights) {
  const char *json = shell_ok("./m eval %s --data test.jsonl --json", weights);
  double tags = -log(3 / 6.75 * 3 / 19) / 4, kind = -log(0.75), pinball = (0.55 + 1.25 + 0.85) / 3;
  EXPECT_FIGURE(json, "loss", tags + kind + (pinball / 2));
  EXPECT_FIGURE(json, "loss.tags", tags);
  EXPECT_FIGURE(json, "loss.band", pinball / 2);
  EXPECT_FIGURE(figures_of(json, "tags"), "accuracy", 0.5);
  EXPECT_FIGURE(figures_of(json, "tags"), "f1", 1.0 / 3);
  EXPECT_FIGURE(figures_of(json, "kind"), "accuracy", 1);
  EXPECT_FIGURE(figures_of(json, "band"), "pinball", pinball);
  EXPECT_PART(shell_ok("./m eval %s --data test.jsonl" CUT, weights),
              "\nband:\nmse               9.5\nmae               2.5\nstandardized_mse  2.375\npinball       "
              "    0.883\nband_coverage     0.5\n\n"
              "level  coverage    pinball\n0.1    0.25        0.55\n0.5    0.5         1.25\n0.9    0.75     "
              "   0.85\n");
}

#define BAND "[[[8.0], [10.0], [12.0]], [[8.0], [10.0], [12.0]]]"
#define PREDICT_FIRST "head -1 test.jsonl | ./m predict --weights w --format jsonl "

static void expect_several_predicted(void) {
  EXPECT_TEXT(shell_ok("./m predict --weights w --weights w --data test.jsonl"),
              "a a\tp\t" BAND "\na a\t=q\t" BAND "\n");
  EXPECT_TEXT(shell_ok(PREDICT_FIRST "--scores --probabilities" CUT),
              "a a\tp\t" BAND
              "\t-0.810\ttags.a=0.666 0.481\ttags.b=0.333 0.518\tkind.p=0.75\tkind.=q=0.25\n");
  EXPECT_TEXT(shell_ok(PREDICT_FIRST "--json --probabilities" CUT),
              "{\"tags\": [\"a\", \"a\"], \"kind\": \"p\", \"band\": " BAND
              ", \"probabilities\": {\"tags\": [{\"a\": 0.666, \"b\": 0.333}, {\"a\": 0.481, \"b\": 0.518}], "
              "\"kind\": {\"p\": 0.75, \"=q\": 0.25}}}\n");
  EXPECT_PART(shell_ok(PREDICT_FIRST "--n-best 2" CUT),
              "}, {\"tags\": [\"b\", \"b\"], \"kind\": \"p\", \"band\": " BAND
              ", \"score\": -1.216, \"log_probability\": -1.216}]\n");
  EXPECT_TEXT(
      shell_ok(PREDICT_FIRST "--output-format tsv --scores --probabilities | head -2" CUT),
      "example\trow\ttags\tkind\tband_0.1\tband_0.5\tband_0.9\tscore\ttags.a\ttags.b\tkind.p\tkind.=q\n"
      "1\t1\ta\tp\t8\t10\t12\t-0.810\t0.666\t0.333\t0.75\t0.25\n");
  EXPECT_PART(shell_ok("./m predict --weights w --data test.jsonl --output-format csv"),
              "\n2,1,a,\"'=q\",8,10,12\n2,2,a,\"'=q\",8,10,12\n");
  EXPECT_TEXT(shell_ok("./m score --weights w --data test.jsonl --json | head -1" CUT),
              "{\"score\": -1.098, \"positions\": 3, \"tags\": {\"score\": -0.810, \"positions\": 2}, "
              "\"kind\": {\"score\": -0.287, \"positions\": 1}}\n");
  expect_refusal(1, PREDICT_FIRST "--output o.npy", ".npy holds one output, and `tags` comes with `kind`");
  expect_refusal(1, PREDICT_FIRST "--output o.wav", ".wav holds one output");
  expect_refusal(1, PREDICT_FIRST "--output o.conllu", "but `band` holds numbers");
  expect_refusal(2, PREDICT_FIRST "--beam 2", "--beam has no meaning for `tags`");
  expect_refusal(2, PREDICT_FIRST "--length-penalty 1", "--length-penalty has no meaning for `tags`");
  expect_flags_refused("`tags`, which `crf`");
}

Test(outputs, a_path_a_label_and_quantiles) {
  train_several();
  expect_several_measured("--weights w");
  expect_several_measured("--weights w --weights w");
  expect_several_predicted();
}

// The paths aa, ba and bb score -5, -95 and 5, so the best one starts 90 nats behind.
Test(outputs, a_path_that_falls_far_behind_still_counts) {
  write_file("d.jsonl", "{\"x\": [[45, -45], [-50, 50]], \"tags\": [\"a\", \"a\"]}\n"
                        "{\"x\": [[45, -45], [-50, 50]], \"tags\": [\"b\", \"a\"]}\n"
                        "{\"x\": [[45, -45], [-50, 50]], \"tags\": [\"b\", \"b\"]}\n");
  for (int is_infinite = 0; is_infinite < 2; is_infinite++) {
    build("forbidden", is_infinite ? "-D Cost=inf" : "");
    expect_numbers(
        shell_ok("./m train --data d.jsonl --weights w --updates 1 && ./m score --weights w --data d.jsonl"),
        "-10.000045 -100.000045 -0.000045", 1e-4);
  }
}

// The first example's best path is two blanks, with 0.36, though three paths spell `a`, with 0.64.
Test(outputs, ctc) {
  build("spell", "");
  write_file("d.jsonl", "{\"x\": [[0.6, 0.4, 0], [0.6, 0.4, 0]], \"said\": \"a\"}\n"
                        "{\"x\": [[0, 1, 0], [1, 0, 0], [0, 0.8, 0.2]], \"said\": \"ab\"}\n{\"x\": [[0, 1, "
                        "0]], \"said\": \"a\"}\n");
  EXPECT_PART(shell_ok("./m --help"), "-> said: chars by ctc over x\n");
  Outcome run = shell("./m train --data d.jsonl --valid d.jsonl --valid-metric token_error_rate --weights w "
                      "--updates 1 --log -");
  EXPECT_FIGURE(run.out, "valid_token_error_rate", 0.5);
  cr_expect_null(strstr(run.err, "no better"));
  EXPECT_FIGURE(shell_ok("./m train --data d.jsonl --valid d.jsonl --valid-metric accuracy --valid-beam 4 "
                         "--weights v --updates 1 --log -"),
                "valid_accuracy", 0.75);
  EXPECT_PART(
      shell("head -1 d.jsonl > one.jsonl; ./m train --data one.jsonl --from w --weights u --updates 1").err,
      "the model is no better than always giving nothing: its token error rate is 100.0%");
  const char *json = shell_ok("./m eval --weights w --data d.jsonl --json");
  EXPECT_FIGURE(json, "loss", -log(0.64 * 0.2) / 4);
  EXPECT_FIGURE(json, "perplexity", pow(0.64 * 0.2, -1.0 / 4));
  EXPECT_FIGURE(json, "token_error_rate", 0.5);
  EXPECT_FIGURE(json, "exact", 1.0 / 3);
  EXPECT_FIGURE(shell_ok("./m eval --weights w --data d.jsonl --json --beam 4"), "token_error_rate", 0.25);
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.jsonl --scores" CUT),
              "\t-1.021\naa\t-0.223\na\t0\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.jsonl --scores --beam 4 --length-penalty 1" CUT),
              "a\t-0.446\naa\t-0.191\na\t0\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data one.jsonl --n-best 2" CUT),
              "[{\"said\": \"a\", \"score\": -0.446, \"log_probability\": -0.446}, {\"said\": \"\", "
              "\"score\": -1.021, \"log_probability\": -1.021}]\n");
  EXPECT_TEXT(shell_ok("./m score --weights w --data one.jsonl --json" CUT),
              "{\"score\": -0.446, \"positions\": 1}\n");
  expect_flags_refused("`said`, which `ctc`");
  expect_refusal(2, "./m predict --weights w --length-penalty 1", "--length-penalty needs a --beam");
  expect_refusal(2, "./m train --data d.jsonl --weights v --label-smoothing 0.1",
                 "--label-smoothing 0.1 needs");
}

// Only two blanks spell nothing.
Test(outputs, ctc_learns_from_a_batch_of_empty_texts) {
  build("spell", "");
  write_file("t.jsonl", "{\"x\": [[1, 1, 0]], \"said\": \"a\"}\n");
  write_file("silent.jsonl", "{\"x\": [[0.5, 0.5, 0], [0.2, 0.8, 0]], \"said\": \"\"}\n");
  shell_ok("./m train --data t.jsonl --weights w --updates 0");
  EXPECT_FIGURE(shell_ok("./m eval --weights w --data silent.jsonl --json"), "loss", -log(0.1));

  // At first both frames give each of three tokens a third, so the gradient is 2 * [1, -2, 1] / 3.
  write_file("biased.seq", "model Biased(x: series[3]) -> said: chars = ctc(dense[size(said)](0 * x))\n");
  const char *log_line =
      shell_ok("seqc build biased.seq -o b && ./b train --data t.jsonl --weights v --updates 0 && "
               "./b train --data silent.jsonl --from v --weights u --updates 1 --log -");
  EXPECT_FIGURE(log_line, "loss", 2 * log(3));
  EXPECT_FIGURE(log_line, "gradient_norm", 2 * sqrt(6) / 3);
}

// The tokens are `a` and the space. The paths a-space, a-a, a-blank and blank-a have 0.72, 0.09, 0.09 and
// 0.01.
Test(outputs, ctc_scores_an_outer_space_and_eval_forgives_it) {
  build("spell", "");
  write_file("t.jsonl", "{\"x\": [[1, 1, 1], [1, 1, 1], [1, 1, 1]], \"said\": \"a a\"}\n");
  write_file("d.jsonl", "{\"x\": [[0.1, 0.9, 0], [0.1, 0.1, 0.8]], \"said\": \"a\"}\n");
  shell_ok("./m train --data t.jsonl --weights w --updates 0");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.jsonl --scores" CUT), "a \t-0.328\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.jsonl --beam 9 --n-best 2" CUT),
              "[{\"said\": \"a \", \"score\": -0.328, \"log_probability\": -0.328}, "
              "{\"said\": \"a\", \"score\": -1.660, \"log_probability\": -1.660}]\n");
  EXPECT_FIGURE(shell_ok("./m eval --weights w --data d.jsonl --json"), "exact", 1);
  EXPECT_FIGURE(
      shell_ok("./m train --data t.jsonl --valid d.jsonl --valid-metric token_error_rate --weights v "
               "--updates 1 --log -"),
      "valid_token_error_rate", 0);
  EXPECT_PART(shell_ok("./m inspect --weights w --data d.jsonl --json | tr -d ' '"),
              "\"token_error_rate\":0");
}

// It gives `a`, a space and the end, each with 0.9. The three other tokens share the rest, so `a` alone has
// 0.03.
Test(outputs, generated_characters_are_scored_and_judged_as_they_are_read) {
  write_file(
      "m.seq",
      "model M(x: [1]) -> said: chars {\n  let next = (position(said) + 1) * (position(said) < 2) + 1\n"
      "  return log(if range(size(said)) == next then 27 else 1) + 0 * x[0]\n}\n");
  write_file("t.tsv", "1\ta a\n");
  write_file("d.tsv", "1\ta\n");
  shell_ok("seqc build m.seq -o m && ./m train --data t.tsv --weights w --updates 0");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.tsv --scores" CUT), "a \t-3.506\n");
  EXPECT_FIGURE(shell_ok("./m eval --weights w --data d.tsv --json"), "exact", 1);
}

// Each frame names its piece.
Test(outputs, ctc_scores_the_pieces_that_it_found) {
  write_file("m.seq", "model M(x: series[1]) -> said: pieces[8] {\n"
                      "  return ctc(if range(size(said)) == x[0] then 0 else -30)\n}\n");
  write_file("t.tsv", "1 1 1 1 1 1 1 1 1 1 1 1\tab ab ab\n");
  shell_ok("seqc build m.seq -o m && ./m train --data t.tsv --weights w --updates 0");
  // Each path is certain, however its text would be cut.
  expect_numbers(shell_ok("printf '2 3\\n3 2\\n3 4\\n4 3\\n4 2\\n2 4\\n' | ./m predict --weights w --scores "
                          "--beam 3 | cut -f 2"),
                 "0 0 0 0 0 0", 1e-6);
}

Test(outputs, keep_their_names_and_a_pipe_gets_an_answer_a_line) {
  write_file(
      "m.seq",
      "model M(x: [1]) -> loss: label, score: label, scores: label, error: label, log_probability: label {\n"
      "  let zero = 0 * x[0]\n  return loss = 0 * range(size(loss)) + zero\n"
      "  return score = 0 * range(size(score))\n  return scores = 0 * range(size(scores))\n"
      "  return error = 0 * range(size(error))\n  return log_probability = 0 * "
      "range(size(log_probability))\n}\n");
  write_file("d.tsv", "1\ta\ta\ta\ta\ta\n2\tb\tb\tb\tb\tb\n");
  shell_ok("seqc build m.seq -o m && ./m train --data d.tsv --weights w --updates 0");
  const char *json = shell_ok("./m eval --weights w --data d.tsv --json");
  EXPECT_FIGURE(json, "total_loss", 5 * log(2));
  EXPECT_PART(json, "\"loss\": {\"perplexity\": 2");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.tsv --scores --output-format csv | head -1"),
              "loss,score,scores,error,log_probability,score_\n");
  EXPECT_PART(shell_ok("./m predict --weights w --data d.tsv --scores --json" CUT),
              "\"log_probability\": \"a\", \"scores_\": -0.693, \"log_probability_\": -0.693}\n");
  write_file("d.jsonl", "{\"x\": 1}\n\n{}\n \n");
  EXPECT_TEXT(shell_ok("cat d.jsonl | ./m predict --weights w --format jsonl --json | cut -c 1-9"),
              "{\"loss\": \n\n{\"error_\"\n\n");
  EXPECT_TEXT(
      shell_ok("printf 'x\\n1\\n\\n2\\n\\n' | ./m predict --weights w --format csv --json | cut -c 1-7"),
      "{\"loss\"\n\n{\"loss\"\n\n");
  EXPECT_TEXT(shell_ok("sed s/{}// d.jsonl > f.jsonl; ./m predict --weights w --data f.jsonl --json | wc -l;"
                       "./m predict --weights w --format jsonl --json < f.jsonl | wc -l"),
              "1\n1\n");
}

Test(outputs, series_in_parts_and_named_terms) {
  build("pair", "");
  write_file("d.csv", "x,total,band.0,band.1\n1,1,1,0\n2,5,2,0\n");
  EXPECT_PART(
      shell_ok("./m eval --data d.csv --json"),
      "{\"loss\": 2.5, \"loss.near\": 2.0, \"loss.spread\": 0.5, \"total\": {\"mse\": 2.0, \"mae\": 1.0}, "
      "\"band\": {\"mse\": 1.25, \"mae\": 0.75, \"pinball\": 0.25, \"band_coverage\": 0.75, ");
  EXPECT_TEXT(
      shell_ok("./m predict --data d.csv --json"),
      "{\"total\": [[1.0], [3.0]], \"band\": [[[1.0, -1.0], [2.0, 0.0]], [[2.0, -2.0], [3.0, -1.0]]]}\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --output-format csv"),
              "total,band.0_0.25,band.1_0.25,band.0_0.75,band.1_0.75\n1,1,-1,2,0\n3,2,-2,3,-1\n");
  // As one line of JSON it is taken whole, and as rows in several parts.
  shell_ok("(echo x; seq 70000 | sed 's/.*\\(.\\)/\\1/') > long.csv && (printf '{\"x\": [['; sed 1d long.csv "
           "| paste -sd ' ' | sed 's/ /], [/g; s/$/]]}/') > long.jsonl");
  shell_ok("./m predict --data long.csv > parts && ./m predict --data long.jsonl | cmp - parts");
  EXPECT_PART(shell_ok("cut -f 1 parts | tail -c 30"), "[315000.0], [315000.0]]\n");
}

Test(outputs, forecasts_of_each_output) {
  build("bands", "");
  write_file("d.csv", "g,a,b\nu,1,10\nu,2,20\nu,3,30\nu,4,40\nv,5,1\nv,7,2\nv,9,3\nv,11,4\n");
  EXPECT_TEXT(shell_ok("./m predict --data d.csv --group g --latest --output-format csv"),
              "g,example,row,a,b_0.1,b_0.5,b_0.9\nu,1,5,4,39,40,41\nu,1,6,4,39,40,41\nv,2,5,11,3,4,5\nv,2,6,"
              "11,3,4,5\n");
  EXPECT_PART(shell_ok("./m predict --data d.csv --group g --latest"),
              "\n[11.0, 11.0]\t[[3.0, 3.0], [4.0, 4.0], [5.0, 5.0]]\n");
  const char *json = shell_ok("./m eval --data d.csv --group g --json");
  EXPECT_FIGURE(figures_of(json, "level"), "last_value_mae", (1 + 2 + 2 + 4) / 4.0);
  EXPECT_FIGURE(figures_of(json, "band"), "last_value_mae", (10 + 20 + 1 + 2) / 4.0);
  EXPECT_FIGURE(figures_of(json, "band"), "mase", 1.5);
  EXPECT_FIGURE(figures_of(json, "band"), "band_coverage", 0.25);
}

Test(outputs, quantiles_in_an_array) {
  build("spread", "");
  write_file("d.csv", "x\n1\n5\n");
  shell_ok("./m predict --data d.csv --output o.npy && grep -aq \"'shape': (2, 2)\" o.npy");
  expect_numbers(shell_ok("od -An -f -j 128 o.npy"), "1 2 5 6", 0);
  expect_refusal(1, "./m predict --data d.csv --output o.wav", "no place for the quantiles of `y`");
}

Test(outputs, fill_a_treebank) {
  build("annotate", "");
  EXPECT_PART(shell_ok("./m --help"), "(text: words, spelling: chars within text) -> mood: label, tags: "
                                      "labels along text, roles: labels along text\n"
                                      "The training data of text needs the token \"the\".\n");
  write_file("d.conllup", "# global.columns = FORM UPOS DEPREL\n# mood = x\nthe\tD\tdet\ncat\tN\troot\n\n# "
                          "mood = x\ncat\tN\troot\n\n# mood = y\ncat\tN\troot\n\n");
  write_file("new.conllup", "# global.columns = ID FORM\n# mood = x\n1-2\tthecat\n1\tthe\n2\tcat\n\n");
  shell_ok("./m train --data d.conllup --weights w --updates 0");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data new.conllup --output-format conllu"),
              "# global.columns = ID FORM UPOS DEPREL\n# mood = "
              "y\n1-2\tthecat\t_\t_\n1\tthe\tD\tdet\n2\tcat\tN\troot\n\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data new.conllup --output-format csv"),
              "mood,upos,deprel\ny,D N,det root\n");
}

Test(outputs, tabs_within_one_and_rows_along_two_sequences) {
  build("two_axes", "");
  write_file("d.jsonl", "{\"x\": [1, 2], \"z\": [3], \"kind\": \"a\\tb\", \"y\": [1, 2], \"w\": [3]}\n");
  shell_ok("cp d.jsonl two.jsonl && sed 's/a.tb/c/' d.jsonl >>two.jsonl &&"
           "./m train --data two.jsonl --weights w --updates 0");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.jsonl"), "a\\tb\t[[1.0], [2.0]]\t[[3.0]]\n");
  expect_refusal(1, "./m predict --weights w --data d.jsonl --output-format csv",
                 "`y` and `w` each need a row for a position, and lie along different sequences");
}

// The frames hold the positions 0 and 1, 2 and 3, and 4.
Test(outputs, alignments_with_frames) {
  build("framed_copy", "");
  write_file("d.tsv", "a b\tc\n");
  shell_ok("./m train --data d.tsv --weights w --updates 0");
  const char *predict = "echo v w x y z | ./m predict --weights w --max-length 1 --alignments --replace-unk";
  EXPECT_TEXT(shell_ok("%s", predict), "x\t2-0\n");
  EXPECT_TEXT(shell_ok("%s --json", predict),
              "{\"said\": \"x\", \"alignment_hop\": 2, \"alignment\": [[0.0, 1.0, 0.0]]}\n");
}
