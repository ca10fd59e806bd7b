// examples/reproduce, on a few lines that stand in for each data set.
#include "support/expect.h"
#include "support/shell.h"
#include "support/tools.h"

TestSuite(reproduce, .init = scratch_enter, .fini = scratch_leave);

#define REPRODUCE "SEQC='" SEQC "' '" SOURCE_DIR "/examples/reproduce' "

Test(reproduce, each_task_trains_and_scores) {
  shell_ok("mkdir data && cd data && seq 40 > input.txt && for part in train valid test; do"
           "  printf ' a b \\n b a c \\n' | tee $part.de $part.en > $part.txt; printf 'AB  A B\\r\\n' > "
           "$part.tsv; "
           "done && gzip train.de");
  EXPECT_PART(shell_ok(REPRODUCE "shakespeare data"), "loss ");
  EXPECT_PART(shell_ok(REPRODUCE "multi30k data"), "bleu ");
  EXPECT_PART(shell_ok(REPRODUCE "cmudict data"), "word_error_rate ");
  const char *scores = shell_ok(REPRODUCE "ptb data");
  EXPECT_PART(scores, "perplexity ");

  // The cache now has both the data and the run.
  Outcome again = shell(REPRODUCE "ptb");
  EXPECT_TEXT(again.out, scores);
  EXPECT_PART(again.err, "resumed after update 13\n");
  EXPECT_PART(shell("rm data/test.tsv && " REPRODUCE "cmudict data").err, "/data has no test.tsv\n");
}

Test(reproduce, each_task_on_tables_and_sounds_trains_and_scores) {
  shell_ok("mkdir data && cd data && for part in train dev test; do"
           "  printf '1\\ta\\t_\\tX\\t_\\t_\\t0\\t_\\t_\\t_\\n\\n' > $part.conllu;"
           "  for side in input target; do cp '" SOURCE_DIR
           "/tests/recorded/arrays/pcm_16.wav' $part-$side.wav; done; "
           "done && yes 'LOC:city Where ?' | head | tee TREC_10.label > train_5500.label && printf 'NUM:x "
           "\\360 ?\\n' >> train_5500.label");
  shell_ok("cd data && cat test.conllu test.conllu >>train.conllu && sed 's/a/b/; s/X/Y/' test.conllu "
           ">>train.conllu");
  // Tags from an earlier run, which `predict` could not tell from references.
  shell_ok("sed s/X/Y/ data/test.conllu | install -D -m 644 /dev/stdin "
           "\"$XDG_CACHE_HOME/seq/results/ud-english/tagged.conllu\"");
  EXPECT_PART(shell_ok(REPRODUCE "ud-english data"), "accuracy ");
  shell_ok("cmp data/test.conllu \"$XDG_CACHE_HOME/seq/results/ud-english/tagged.conllu\"");
  EXPECT_PART(shell_ok(REPRODUCE "trec data"), "accuracy ");
  EXPECT_PART(shell_ok(REPRODUCE "guitar data"), "error_to_signal ");

  // Empty rows stand in for most of the hours. The last value misses by 1 to 24, whose mean square is
  // 204.1667.
  shell_ok(
      "seq 0 14399 | awk 'BEGIN { print \"hour,OT\" } { print ($1 >= 8200 && $1 < 8750 || $1 >= 11100 && $1 "
      "< 11650 ? $1 \",\" $1 %% 1000 : \"\") }' > data/ETTh1.csv");
  cr_expect_float_eq(strtod(shell_ok(REPRODUCE "etth1 data | sed -n 's/^mse//p' | tail -1"), NULL), 204.1667,
                     0.01);
}

// Two markets, for 42 days and the one after. On day d, one's price is d * d plus a jump that repeats every
// 14 days, and the other's is twice that. Over the test days, 28 to 41, the jumps cancel. So in the mean a
// day earlier is lower by 1.5 * (2d - 1) = 102, and a week earlier by 1.5 * (14d - 49) = 651.
static void write_markets(void) {
  write_file("markets.awk",
             "BEGIN {\n"
             "  past = \"data/electricity-short-with-ex-vars.csv\"\n"
             "  future = \"data/electricity-short-future-ex-vars.csv\"\n"
             "  print \"unique_id,ds,y,Exogenous1,Exogenous2\" > past\n"
             "  print \"unique_id,ds,Exogenous1,Exogenous2\" > future\n"
             "  for (m = 1; m <= 2; m++) for (d = 0; d <= 42; d++) for (h = 0; h < 24; h++) {\n"
             "    row = sprintf(\"M%d,202%d-%02d-%02d %02d:00,\", m, m, 1 + d / 31, 1 + d % 31, h)\n"
             "    price = m * (d * d + (d % 14) ^ 3 % 50)\n"
             "    if (d < 42) print row price \",\" price \",\" h > past\n"
             "    else print row price \",\" h > future\n"
             "  }\n"
             "}\n");
  shell_ok("mkdir data && awk -f markets.awk");
}

Test(reproduce, electricity_is_scored_at_each_midnight_and_forecasts_the_next_day) {
  write_markets();
  shell_ok(REPRODUCE "electricity data >scores");
  // Only from midnight is the last value that of the day before, for all 24 hours.
  EXPECT_TEXT(shell_ok("awk '/^(last_value|seasonal)_mae/ { printf \"%%.1f \", $2 }' scores"),
              "102.0 102.0 651.0 ");
  EXPECT_PART(read_file("scores"), ",ds,y_0.1,y_0.5,y_0.9\n");
  EXPECT_TEXT(shell_ok("grep -o '202.-..-..' scores | uniq -c | xargs"), "24 2021-02-12 24 2022-02-12\n");
}

// The earlier program's checkpoint outlasts a run that fails before it saves.
Test(reproduce, an_edited_copy_trains_afresh_and_keeps_the_earlier_weights) {
  const char *run = "examples/reproduce trec data";
  shell_ok("cp -r '" SOURCE_DIR
           "/examples' . && mkdir data && seq 20 | sed 's/.*/LOC:x Where ?\\nNUM:x When ?/' | "
           "tee data/TREC_10.label >data/train_5500.label && %s",
           run);
  shell_ok("cp \"$XDG_CACHE_HOME/seq/results/trec/weights.safetensors\" first && "
           "sed -i 's/^const H = .*/const H = 8/' examples/trec/trec.seq && : >data/train_5500.label");
  cr_assert_neq(shell("%s", run).status, 0);
  EXPECT_PART(shell_ok("cp data/TREC_10.label data/train_5500.label && %s", run), "accuracy ");
  shell_ok("cmp first \"$XDG_CACHE_HOME/seq/results/trec/weights.safetensors.old\"");
}

static const char *baselines(const char *name) {
  require_tools("/usr/bin/python3 -c 'import sklearn'");
  return shell_ok(REPRODUCE "%s data --baselines", name);
}

// Standardised, the hours alternate between 1 and -1, so the last value misses every other hour by 2.
Test(reproduce, least_squares_forecasts_what_the_last_value_cannot) {
  shell_ok(
      "mkdir data && seq 0 14399 | awk 'BEGIN { print \"OT\" } { print $1 %% 2 ? 5 : -5 }' >data/ETTh1.csv");
  const char *found = baselines("etth1");
  EXPECT_PART(found, "the last value: loss 2.0000\n");
  EXPECT_PART(found, "least squares, with a ridge of 0: loss 0.0000\n");
}

Test(reproduce, the_linear_forecasts_of_prices_read_what_is_known_ahead) {
  write_markets();
  const char *found = baselines("electricity");
  EXPECT_PART(found, "a day earlier: mae 102.0000\n");
  EXPECT_PART(found, "a week earlier: mae 651.0000\n");
  // A covariate gives the jumps away. Without it the error is about 20, and with it under half of that.
  static const char label[] = "least squares: mae ";
  cr_assert_eq(strncmp(found, label, strlen(label)), 0, "%s", found);
  double error = strtod(found + strlen(label), NULL);
  cr_expect(error > 0 && error < 15, "%s", found);
}

// Each test set has one label in four that training contradicts.
Test(reproduce, the_linear_baselines_are_scored_on_the_test_set) {
  shell_ok("mkdir data && cd data && seq 10 | sed 's/.*/LOC:x Where ?\\nNUM:x When ?/' >train_5500.label && "
           "printf '%%s ?\\n' 'LOC:x Where' 'LOC:x Where' 'NUM:x When' 'LOC:x When' >TREC_10.label && "
           "sentences() { printf '1\\t%%s\\t_\\t%%s\\n\\n' \"$@\"; } && "
           "sentences a X b Y c X | tee dev.conllu >train.conllu && sentences a X b Y c X b X >test.conllu");
  EXPECT_TEXT(baselines("trec"), "a linear model on words and pairs: accuracy 0.7500\n");
  EXPECT_TEXT(baselines("ud-english"), "each word's commonest tag: accuracy 0.7500\n"
                                       "a linear model on five words: accuracy 0.7500\n"
                                       "the same with their spelling: accuracy 0.7500\n");
}

// Training doubles the sound. The test keeps it, so the error is as large as the signal.
Test(reproduce, the_best_gain_is_fitted_to_the_training_notes) {
  require_tools("/usr/bin/python3 -c 'import sklearn'");
  write_file("sounds.py", "import numpy as np\nfrom scipy.io.wavfile import write\n"
                          "x = np.random.default_rng(1).integers(-999, 999, 3000).astype(np.int16)\n"
                          "for name in 'train-input', 'train-target', 'test-input', 'test-target':\n"
                          "    write(f'data/{name}.wav', 44100, 2 * x if name == 'train-target' else x)\n");
  shell_ok("mkdir data && /usr/bin/python3 sounds.py");
  EXPECT_PART(baselines("guitar"), "the best gain: error_to_signal 1.0000\n");
}

Test(reproduce, kneser_ney_shares_all_the_probability_among_the_next_tokens) {
  shell_ok("mkdir data && for part in train valid test; do yes ' a b c ' | head -200 >data/$part.txt; done");
  EXPECT_PART(baselines("ptb"), "-grams: perplexity 1.0");
  // The probability of a text is the sum of those of its continuations.
  write_file("sums.py", "import math\nfrom kneser_ney import loss\n"
                        "train = 'abracadabra, a barbaric card'\n"
                        "def chance(text): return math.exp(-len(text) * loss(train, text, 4))\n"
                        "for past in 'abr', 'aca', 'ddd', 'a':\n"
                        "    print(f'{sum(chance(past + c) for c in set(train)) / chance(past):.9f}')\n");
  EXPECT_TEXT(shell_ok("PYTHONPATH='" SOURCE_DIR
                       "/examples/baselines' /usr/bin/python3 -B sums.py | uniq -c | xargs"),
              "4 1.000000000\n");
}

// A script in curl's place says what it was asked for.
Test(reproduce, data_is_downloaded_where_no_folder_is_named) {
  write_file("curl",
             "#!/bin/sh\nwhile [ \"$1\" != --output ]; do shift; done\nyes \"$3\" | head -3 > \"$2\"\n");
  shell_ok("chmod +x curl && PATH=$PWD:$PATH " REPRODUCE "shakespeare");
  EXPECT_PART(shell_ok("cat \"$XDG_CACHE_HOME/seq/results/shakespeare/input.txt\""),
              "/data/tinyshakespeare/input.txt\n");
}
