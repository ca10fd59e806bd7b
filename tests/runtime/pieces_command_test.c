// Ports along the words of `pieces`.
#include "runtime/compiled.h"

#include <math.h>

TestSuite(pieces, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

#define EXPECT_FIGURE(json, key, value)                                                                      \
  cr_expect_float_eq(figure(json, key), value, 1e-5, "%s in %s", key, json)
// Cuts numbers to three decimals.
#define CUT " | sed -E 's/(\\.[0-9]{3})[0-9]+/\\1/g'"

// In the first test example, the paths pp, pq, qp and qq weigh 3, 1.5, 0.25 and 2. In the second they weigh
// 9, 0.25, 6.75 and 3, so the best one is not the best tag of each word.
Test(pieces, a_path_goes_over_the_words_alone) {
  build("piece_paths", "");
  write_file("train.tsv", "ab a_b b\t1 1 1 1 NaN 1\tp p q\tp p q\t0 0 0 NaN 0 0\n");
  write_file("test.tsv", "ab a\t3 1 1 2\tp p\tp p\t0 3 3 10\nb abb\t1 3 9 1\tq q\tq p\t0 1 2 13\n");
  EXPECT_PART(shell_ok("./m train --data train.tsv --weights w --updates 0 2>&1"),
              ": ▁|a|b|▁|a|_|b|▁|b (9 positions)\n"
              "  x      from column 2, 1 missing: 1 1; 1 1; ? 1 (one for each word)\n"
              "  tags   from column 3: p p q (one for each word)\n");
  const char *ensembles[] = {"--weights w", "--weights w --weights w"};
  for (int i = 0; i < COUNT_OF(ensembles); i++) {
    const char *json = shell_ok("./m eval %s --data test.tsv --json", ensembles[i]);
    EXPECT_FIGURE(json, "loss.tags", -log(3 / 6.75 * 3 / 19) / 4);
    EXPECT_FIGURE(json, "loss.plain", -log(0.75 / 3 * 0.75 * 0.9) / 4);
    EXPECT_FIGURE(json, "loss.sums", 2.0 * 2 / 8);
    EXPECT_PART(json, "\"accuracy\": 0.5, \"exact\": 0.5,");
    EXPECT_PART(json, "\"accuracy\": 0.75, \"exact\": 0.5,");
    EXPECT_PART(json, "\"sums\": {\"mse\": 0.5, \"mae\": 0.25}");
  }
  EXPECT_TEXT(shell_ok("./m predict --weights w --data test.tsv --scores" CUT),
              "p p\tp q\t[[0.0, 3.0], [3.0, 10.0]]\t-0.810\np p\tq p\t[[0.0, 1.0], [2.0, 11.0]]\t-0.747\n");
  expect_numbers(shell_ok("tail -1 test.tsv | ./m predict --weights w --probabilities | cut -f 4-"),
                 "0.486842 0.828947 0.513158 0.171053 0.25 0.9 0.75 0.1", 1e-6);
  EXPECT_TEXT(shell_ok("tail -1 test.tsv | ./m predict --weights w --n-best 9 | grep -oE "
                       "'\"(tags\": [^]]*|score\": [^,]*)' | cut -d : -f 2 | tr -d '\"[\\n'" CUT),
              " p, p -0.747 q, p -1.034 q, q -1.845 p, q -4.330");
  EXPECT_TEXT(shell_ok("head -1 test.tsv | ./m predict --weights w --output-format csv"),
              "example,row,tags,plain,sums.0,sums.1\n1,1,p,p,0,3\n1,2,p,q,3,10\n");
  EXPECT_PART(shell_ok("./m score --weights w --data test.tsv --json" CUT),
              "\"tags\": {\"score\": -0.810, \"positions\": 2}");

  // The words begin at the pieces 0, 4, 6 and 10.
  write_file("odd.jsonl",
             "{\"text\": [\"a b\", \"▁\", \"a▁b\", \"b\"], \"x\": [[2, 1], [2, 1], [2, 1], [2, 1]]}\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data odd.jsonl"),
              "p p p p\tp p p p\t[[0.0, 2.0], [4.0, 10.0], [6.0, 14.0], [10.0, 22.0]]\n");
  Outcome run = shell("printf 'ab a\\t1 2\\nb\\t1 2\\n' | ./m predict --weights w --json --rows examples");
  EXPECT_TEXT(run.out,
              "{\"error\": \"<stdin>:1:6: `x` has 1 position, but lies along `text`, which has 2 words\"}\n"
              "{\"tags\": [\"q\"], \"plain\": [\"q\"], \"sums\": [[0.0, 1.0]]}\n");
  cr_expect_eq(run.status, 1);
}

Test(pieces, previous_is_the_tag_of_the_word_before) {
  build("piece_turns", "");
  write_file("d.tsv", "ab a b_\tp q p\n");
  shell_ok("./m train --data d.tsv --weights w --epochs 1 --window 2");
  const char *windows[] = {"", "--dynamic --window 2"};
  for (int i = 0; i < COUNT_OF(windows); i++)
    EXPECT_FIGURE(shell_ok("./m eval --data d.tsv --weights w --json %s", windows[i]), "loss",
                  -log(2.0 / 3 * 0.6 * 6 / 7) / 3);
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.tsv --scores" CUT), "p q p\t-1.070\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.tsv --prefix 'q q'"), "q q p\n");
  // log(2/5), log(2/7), log(4/15) and log(1/21), each over (5 + 2) / 6.
  EXPECT_TEXT(shell_ok("echo ab a | ./m predict --weights w --n-best 9 --length-penalty 1 | grep -oE "
                       "'\"(tags\": [^]]*|score\": [^,]*)' | cut -d : -f 2 | tr -d '\"[\\n'" CUT),
              " p, q -0.785 q, p -1.073 p, p -1.132 q, q -2.609");

  // One sequence is held out from its third word on, in training as in `eval`.
  write_file("one.tsv", "a_ b abbb ab\tp p q p\n");
  EXPECT_FIGURE(shell_ok("./m train --data one.tsv --valid-share 0.5 --weights h --updates 1 --log -"),
                "valid_loss", -log(1.0 / 3 * 6 / 7) / 2);
  EXPECT_FIGURE(shell_ok("./m eval --data one.tsv --held-out --weights h --json"), "loss",
                -log(1.0 / 3 * 6 / 7) / 2);

  write_file("long.tsv", "ab a b_\tp q p\nb a\tp q\n");
  EXPECT_FIGURE(shell_ok("./m train --data long.tsv --max-length 4 --weights l --updates 1 --log -"), "loss",
                -log(2.0 / 3 * 0.6) / 2);
  expect_refusal(2, "./m train --data d.tsv --weights s --segment 2", "cannot know where in `text`");
}

Test(pieces, a_stream_of_numbers) {
  build("piece_steps", "");
  write_file("d.jsonl",
             "{\"text\": \"ab b\", \"count\": [1, 2]}\n{\"text\": \"aab a\", \"count\": [3, 6]}\n");
  shell_ok("./m train --data d.jsonl --weights w --updates 1 --window 3");
  EXPECT_FIGURE(shell_ok("./m eval --data d.jsonl --weights w --json --window 3"), "mse", 2.0 * 2 / 4);
  EXPECT_TEXT(shell_ok("./m predict --data d.jsonl --weights w"), "[[1.0], [2.0]]\n[[1.0], [2.0]]\n");
}

#define TOKEN(id, form, tag) id "\t" form "\t_\t" tag "\t_\t_\t_\t_\t_\t_\n"
#define SENTENCES(a, b, c, d, e)                                                                             \
  TOKEN("1", "see", a)                                                                                       \
  TOKEN("2", "New York", b) TOKEN("3", "City", c) "\n" TOKEN("1", "▁", d) TOKEN("2", "Paris", e) "\n"

Test(pieces, a_tagger_learns_the_same_from_every_format) {
  build("piece_tagger", "");
  write_file("d.conllu", SENTENCES("O", "B-LOC", "I-LOC", "O", "B-LOC"));
  write_file("d.conll", "see\tO\nNew York\tB-LOC\nCity\tI-LOC\n\n▁\tO\nParis\tB-LOC\n");
  write_file("d.tsv", "see New▁York City\tO B-LOC I-LOC\n▁ Paris\tO B-LOC\n");
  write_file("d.csv", "form,upos\nsee New_York City,O B-LOC I-LOC\n▁ Paris,O B-LOC\n");
  write_file("rows.csv", "s,form,upos\n1,see,O\n1,New York,B-LOC\n1,City,I-LOC\n2,▁,O\n2,Paris,B-LOC\n");
  write_file("d.jsonl", "{\"form\": [\"see\", \"New York\", \"City\"], \"upos\": \"O B-LOC I-LOC\"}\n"
                        "{\"form\": \"▁ Paris\", \"upos\": [\"O\", \"B-LOC\"]}\n");
  const char *files[] = {"d.conllu", "d.conll", "d.tsv", "d.csv", "d.jsonl", "rows.csv --group s"};
  double loss = 0;
  for (int i = 0; i < COUNT_OF(files); i++) {
    shell_ok("./m train --data %s --weights w%d --epochs 60 --rate 0.05 --threads 1", files[i], i);
    const char *json = shell_ok("./m eval --data %s --weights w%d --json", files[i], i);
    if (i == 0) loss = figure(json, "loss");
    cr_expect_eq(figure(json, "loss"), loss, "%s", files[i]);
    EXPECT_TEXT(shell_ok("./m predict --data %s --weights w%d", files[i], i), "O B-LOC I-LOC\nO B-LOC\n");
  }
  write_file("new.conllu", SENTENCES("_", "_", "_", "_", "_"));
  EXPECT_TEXT(shell_ok("./m predict --data new.conllu --weights w0 --output-format conllu"),
              read_file("d.conllu"));

  // Of three spans and two that are found, one is right.
  write_file("other.conllu", SENTENCES("O", "B-LOC", "B-LOC", "O", "B-LOC"));
  const char *json = shell_ok("./m eval --data other.conllu --weights w0 --json");
  EXPECT_FIGURE(json, "accuracy", 0.8);
  EXPECT_FIGURE(json, "f1", 0.4);
  const char *report = shell_ok("./m inspect --data other.conllu --weights w0 --json | tr -d ' '");
  EXPECT_PART(report, "\"confusion\":[[2,1,0],[0,0,0],[0,0,2]]");
  EXPECT_PART(report, "\"tokens\":[\"▁\",\"_\",\"▁\",\"P\",");
  EXPECT_PART(report, "\"tokens\":[\"O\",\"\",\"B-LOC\",\"\",");

  write_file("short.tsv", "see Paris\tO\n");
  expect_refusal(1, "./m train --data short.tsv --weights s",
                 "short.tsv:1:11: error: `tags` has 1 position, but lies along `text`, which has 2 words\n");
  EXPECT_PART(shell_ok("./m gradcheck 2>&1"), " tensors ok");
  cr_expect_gt(figure(shell_ok("./m bench --json --seconds 0.01"), "positions_per_second"), 0);
}
