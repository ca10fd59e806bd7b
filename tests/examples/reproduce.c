// examples/reproduce, on a few lines that stand in for each data set.
#include "support/expect.h"
#include "support/shell.h"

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
  EXPECT_PART(shell_ok(REPRODUCE "ud-english data"), "accuracy ");
  shell_ok("cmp data/test.conllu \"$XDG_CACHE_HOME/seq/results/ud-english/tagged.conllu\"");
  EXPECT_PART(shell_ok(REPRODUCE "trec data"), "accuracy ");
  EXPECT_PART(shell_ok(REPRODUCE "guitar data"), "error_to_signal ");

  // Empty rows stand in for most of the hours. The last value misses by 1 to 24, whose mean square is
  // 204.1667.
  shell_ok("seq 0 14399 | awk 'BEGIN { print \"OT\" } { print ($1 >= 8400 && $1 < 8700 || $1 >= 11300 && $1 "
           "< 11600 ? $1 %% 1000 : \"\") }' > data/ETTh1.csv");
  cr_expect_float_eq(strtod(shell_ok(REPRODUCE "etth1 data | sed -n 's/^mse//p' | tail -1"), NULL), 204.1667,
                     0.01);
}

// A script in curl's place says what it was asked for.
Test(reproduce, data_is_downloaded_where_no_folder_is_named) {
  write_file("curl",
             "#!/bin/sh\nwhile [ \"$1\" != --output ]; do shift; done\nyes \"$3\" | head -3 > \"$2\"\n");
  shell_ok("chmod +x curl && PATH=$PWD:$PATH " REPRODUCE "shakespeare");
  EXPECT_PART(shell_ok("cat \"$XDG_CACHE_HOME/seq/results/shakespeare/input.txt\""),
              "/data/tinyshakespeare/input.txt\n");
}
