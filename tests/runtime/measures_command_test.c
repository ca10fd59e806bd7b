// What the commands say of outputs of labels, and how they answer bad lines on a pipe.
//
// Each test builds one model and asks much of it, as building takes most of the time.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(measures, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// A tagger that knows each word's tag and nothing of its context.
static void train_tagger(void) {
  build("tag", "");
  write_file("train.tsv", "ann lee saw rome\tB-PER I-PER O B-LOC\nann saw saw\tB-PER O O\nsaw lee\tO I-PER\n"
                          "ann\tB-PER\n");
  // The model finds PER, PER, LOC and PER, of which the first and the third are right.
  write_file("test.tsv", "ann lee saw\tB-PER I-PER O\nann lee\tB-PER O\nrome ann\tB-LOC O\n");
  shell_ok("./m train --data train.tsv --weights w");
}

static void expect_span_figures(void) {
  const char *text = shell_ok("./m eval --weights w --data test.tsv");
  EXPECT_PART(text, "precision         0.5\nrecall            0.666666667\nf1                0.571428571\n"
                    "average           span\nmacro_precision   0.791666667\nmacro_recall      0.833333333\n"
                    "macro_f1          0.741666667\n\n"
                    "type  precision   recall      f1          support\n"
                    "LOC   1           1           1           1\n"
                    "PER   0.33333     0.5         0.4         2\n\n"
                    "class  precision   recall      f1          support\n"
                    "B-LOC  1           1           1           1\n"
                    "B-PER  0.66667     1           0.8         2\n"
                    "I-PER  0.5         1           0.66667     1\n"
                    "O      1           0.33333     0.5         3\n");
  EXPECT_PART(
      shell_ok("./m eval --weights w --data test.tsv --json"),
      "{\"type\": \"PER\", \"precision\": 0.333333333, \"recall\": 0.5, \"f1\": 0.4, \"support\": 2}");
  EXPECT_PART(shell_ok("./m inspect --weights w --data test.tsv --json"),
              "\"names\":[\"B-LOC\",\"B-PER\",\"I-PER\",\"O\"],\"confusion\":[[1,0,0,0],[0,2,0,0],[0,0,1,0],["
              "0,1,1,1]]");
  static const struct {
    const char *name, *key;
    double value;
  } metrics[] = {{"precision", "valid_precision", 0.5},
                 {"recall", "valid_recall", 2.0 / 3},
                 {"f1", "valid_f1", 4.0 / 7}};
  for (int i = 0; i < COUNT_OF(metrics); i++)
    cr_expect_float_eq(
        figure(
            shell_ok("./m train --data train.tsv --valid test.tsv --valid-metric %s --from w --weights v%d "
                     "--updates 1 --log log%d && tail -1 log%d",
                     metrics[i].name, i, i, i),
            metrics[i].key),
        metrics[i].value, 1e-8);
}

static void expect_least_error_rate_kept(void) {
  shell_ok("./m train --data train.tsv --valid train.tsv --valid-metric token_error_rate --valid-every 1 "
           "--weights e --log e.log");
  cr_expect_gt(figure(shell_ok("head -1 e.log"), "valid_token_error_rate"), 0);
  cr_expect_eq(figure(shell_ok("./m eval --weights e --data train.tsv --json"), "token_error_rate"), 0);
}

static void expect_probabilities_by_position(void) {
  const char *rounded = "sed -E 's/[0-9.]+e-[0-9]+|0\\.0[0-9]+/0/g; s/0\\.9[0-9]+|1\\.0/1/g'";
  write_file("in.txt", "ann saw\n\nrome\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data in.txt --probabilities | %s", rounded),
              "B-PER O\tO=0 1\tB-PER=1 0\tI-PER=0 0\tB-LOC=0 0\n\nB-LOC\tO=0\tB-PER=0\tI-PER=0\tB-LOC=1\n");
  EXPECT_TEXT(
      shell_ok("echo ann saw | ./m predict --weights w --probabilities --json --beam 3 | %s", rounded),
      "{\"tags\": [\"B-PER\", \"O\"], \"probabilities\": [{\"O\": 0, \"B-PER\": 1, \"I-PER\": 0, \"B-LOC\": "
      "0}, "
      "{\"O\": 1, \"B-PER\": 0, \"I-PER\": 0, \"B-LOC\": 0}]}\n");
  EXPECT_TEXT(
      shell_ok("./m predict --weights w --data in.txt --probabilities --output p.csv && %s p.csv", rounded),
      "example,row,tags,tags.O,tags.B-PER,tags.I-PER,tags.B-LOC\n"
      "1,1,B-PER,0,1,0,0\n1,2,O,1,0,0,0\n3,1,B-LOC,0,0,0,1\n");
}

// The model says B-PER I-PER O, and B-LOC.
static void expect_new_labels_missed(void) {
  write_file("new.tsv", "ann lee saw\tB-ORG I-ORG O\nrome\tB-LOC\n");
  write_file("known.tsv", "saw\tO\nrome\tB-LOC\n");
  Outcome run = shell("./m eval --weights w --data new.tsv --json");
  EXPECT_TEXT(run.err,
              "new.tsv:1:13: warning: `tags` has the label `B-ORG`, which the training data did not; such "
              "labels count as missed, and the loss leaves them out (2 of 4)\n");
  static const char *const halves[] = {"accuracy", "exact", "token_error_rate", "precision", "recall"};
  for (int i = 0; i < COUNT_OF(halves); i++) cr_expect_eq(figure(run.out, halves[i]), 0.5, "%s", halves[i]);
  cr_expect_float_eq(figure(run.out, "macro_f1"), 2.0 / 6, 1e-8);
  EXPECT_PART(run.out,
              "{\"type\": \"ORG\", \"precision\": 0.0, \"recall\": 0.0, \"f1\": 0.0, \"support\": 1}");
  cr_expect_float_eq(figure(run.out, "loss"),
                     figure(shell_ok("./m eval --weights w --data known.tsv --json"), "loss"), 1e-6);
  const char *report = shell_ok("./m inspect --weights w --data new.tsv --json");
  EXPECT_PART(report, "\"accuracy\":0.5");
  EXPECT_PART(report, "[\"B-ORG\",\"I-ORG\",\"O\"]");
  EXPECT_PART(report, "\"names\":[\"B-LOC\",\"B-ORG\",\"B-PER\",\"I-ORG\",\"I-PER\",\"O\"],\"confusion\":[[1,"
                      "0,0,0,0,0],[0,0,1,0,0,0],");
  EXPECT_PART(shell_ok("./m train --data train.tsv --valid new.tsv --valid-metric accuracy --weights n --log "
                       "log && tail -1 log"),
              "\"valid_accuracy\": 0.5,");
  expect_refusal(1, "seq 255 | sed 's/^/ann\\t/' | ./m eval --weights w --data -",
                 "255:5: error: `tags` has the label `255`, which the training data did not, and too many "
                 "others like it");
}

Test(measures, a_tagger_is_measured_by_span) {
  train_tagger();
  expect_span_figures();
  expect_least_error_rate_kept();
  expect_new_labels_missed();
  expect_probabilities_by_position();
}

// The three classes learn their shares of the data: 4/7, 2/7 and 1/7 for x = 1, and the reverse for x = -1.
static void train_classifier(void) {
  write_file("m.seq", "model M(x: [1]) -> kind: label {\n  return dense[size(kind)](x)\n}\n");
  write_file("train.tsv", "1\tc\n1\tc\n1\tc\n1\tc\n1\ta,b\n1\ta,b\n1\t=1+1\n"
                          "-1\t=1+1\n-1\t=1+1\n-1\t=1+1\n-1\t=1+1\n-1\ta,b\n-1\ta,b\n-1\tc\n");
  shell_ok("seqc build m.seq -o m && ./m train --data train.tsv --weights w --optimizer sgd --rate 1 "
           "--updates 200");
}

static void expect_probabilities(void) {
  const char *rounded = "sed -E 's/(0\\.[0-9]{3})[0-9]+/\\1/g'";
  write_file("in.txt", "1\n-1\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data in.txt --probabilities --scores | %s", rounded),
              "c\t-0.559\t=1+1=0.142\tc=0.571\ta,b=0.285\n=1+1\t-0.559\t=1+1=0.571\tc=0.142\ta,b=0.285\n");
  EXPECT_TEXT(shell_ok("echo 1 | ./m predict --weights w --weights w --probabilities --json | %s", rounded),
              "{\"kind\": \"c\", \"probabilities\": {\"=1+1\": 0.142, \"c\": 0.571, \"a,b\": 0.285}}\n");
  EXPECT_TEXT(
      shell_ok("./m predict --weights w --data in.txt --probabilities --output-format csv | %s", rounded),
      "kind,kind.=1+1,kind.c,\"kind.a,b\"\nc,0.142,0.571,0.285\n\"'=1+1\",0.571,0.142,0.285\n");
  EXPECT_TEXT(
      shell_ok("./m predict --weights w --data in.txt --probabilities --output p.tsv && %s p.tsv", rounded),
      "kind\tkind.=1+1\tkind.c\t\"kind.a,b\"\nc\t0.142\t0.571\t0.285\n\"'=1+1\"\t0.571\t0.142\t0.285\n");
  expect_refusal(2, "./m predict --weights w --data in.txt --probabilities --output p.npy",
                 "an output of .npy has no place for --probabilities");
}

static void expect_macro_figures(void) {
  write_file("test.tsv", "1\tc\n2\ta,b\n-1\t=1+1\n");
  const char *json = shell_ok("./m eval --weights w --data test.tsv --json");
  cr_expect_float_eq(figure(json, "precision"), (1 + 0 + 0.5) / 3, 1e-8);
  cr_expect_float_eq(figure(json, "recall"), 2.0 / 3, 1e-8);
  cr_expect_float_eq(figure(json, "f1"), (1 + 0 + (2.0 / 3)) / 3, 1e-8);
  EXPECT_PART(json, "\"average\": \"macro\", \"by_class\": [{\"class\": \"=1+1\"");
}

// Each answer is awaited before the next line is sent, so one that is not flushed would hang.
static void expect_a_conversation(void) {
  write_file("talk.sh", "mkfifo in out\n./m predict --weights w --format jsonl --json <in >out 2>err &\n"
                        "exec 3>in 4<out\n"
                        "for line in '{\"y\": [1]}' '{\"x\": [1]}' '[' '{\"x\": [-1]}'; do\n"
                        "  echo \"$line\" >&3; read -r answer <&4; printf '%s\\n' \"$answer\"\ndone\n"
                        "exec 3>&-; wait $!; echo $?; cat err\n");
  EXPECT_TEXT(shell_ok("sh talk.sh"),
              "{\"error\": \"<stdin>:1: the object has no key `x`\"}\n{\"kind\": \"c\"}\n"
              "{\"error\": \"<stdin>:3: each line must be one JSON object, with a key for each port; "
              "`jq -c '.[]'` makes such lines of an array\"}\n{\"kind\": \"=1+1\"}\n1\n"
              "<stdin>:1: error: the object has no key `x` (the first of 2 bad lines)\n");
}

// Errors are cut down to their lines' numbers.
static void expect_answers(const char *lines, const char *command, const char *wanted) {
  EXPECT_TEXT(shell_ok("printf '%s' >lines; { cat lines | ./m %s --weights w; echo $?; } |"
                       "sed -E 's/^.\"error\": \"[^:]*:([0-9]+):.*/line \\1/; s/^.\"(kind|score)\": "
                       "\"?(c|-[01]...).*/\\2/' | xargs",
                       lines, command),
              wanted);
}

static void expect_bad_lines_answered(void) {
  expect_answers("1\\n1 2\\n\\377\\n1\\n", "predict --json", "c line 2 line 3 c 1\n");
  expect_answers("\\377\\nz\\n1\\n", "predict --json", "line 1 line 2 c 1\n");
  expect_answers("z\\nz\\n1\\n", "predict --json", "line 1 line 2 c 1\n");
  expect_answers("1\\t2\\t3\\n1\\n", "predict --json", "line 1 c 1\n");
  expect_answers("x\\tc\\n1\\tc\\n", "score --json", "1\n");
  expect_answers("x,n\\n1,a\\n1,a,a\\nz,a\\n1,a\\n", "predict --json --format csv", "c line 3 line 4 c 1\n");
  expect_answers("1\\n1\\tc\\n1\\tnew\\n-1\\tc\\n", "score --json", "line 1 -0.55 line 3 -1.94 1\n");
  expect_answers("1\\n1\\n", "predict --json", "c c 0\n");
  expect_answers("1\\n1\\0 1\\n1\\n", "predict --json", "c 1\n");
  expect_answers("1\\n1 2\\n1\\n", "predict", "c 1\n");
  expect_answers("1\\n1 2\\n1\\n", "predict --json --data lines", "c 1\n");
  expect_answers("1\\n1 2\\n1\\n", "predict --output o.jsonl", "1\n");
  shell_ok("test ! -e o.jsonl");
}

// The feed refuses a short past once its line is read, and a sound is opened after its line.
Test(measures, a_short_past_and_a_lost_sound_are_bad_lines_too) {
  write_file("m.seq", "model M(past: series[1](from: \"x\")) -> next: [1](from: \"x\") {\n"
                      "  param unused: [1] = 0\n  return sum(past, over: past) + 0 * unused\n}\n"
                      "train {\n  segment: 2\n  horizon: 1\n}\n");
  write_file("d.jsonl", "{\"x\": [1, 3, 2, 5, 4]}\n");
  write_file("in", "{\"x\": [1]}\n{\"x\": [2]}\n{\"x\": \"lost.wav\"}\n{\"x\": [3, 4]}\n");
  Outcome run = shell("seqc build m.seq -o m && ./m train --data d.jsonl --weights w --updates 1 &&"
                      "cat in | ./m predict --weights w --format jsonl --json --latest | cut -c1-42");
  EXPECT_TEXT(run.out,
              "{\"error\": \"a series in <stdin> has 1 posit\n{\"error\": \"a series in <stdin> has 1 posit\n"
              "{\"error\": \"<stdin>:3: cannot read lost.wav\n{\"next\": [7.0]}\n");
  EXPECT_PART(run.err, "(the first of 3 bad lines)");
}

Test(measures, a_classifier_is_measured_by_class_and_answers_bad_lines) {
  train_classifier();
  expect_macro_figures();
  expect_probabilities();
  expect_a_conversation();
  expect_bad_lines_answered();
}
