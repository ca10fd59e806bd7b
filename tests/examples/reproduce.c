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

// A script in curl's place says what it was asked for.
Test(reproduce, data_is_downloaded_where_no_folder_is_named) {
  write_file("curl",
             "#!/bin/sh\nwhile [ \"$1\" != --output ]; do shift; done\nyes \"$3\" | head -3 > \"$2\"\n");
  shell_ok("chmod +x curl && PATH=$PWD:$PATH " REPRODUCE "shakespeare");
  EXPECT_PART(shell_ok("cat \"$XDG_CACHE_HOME/seq/results/shakespeare/input.txt\""),
              "/data/tinyshakespeare/input.txt\n");
}
