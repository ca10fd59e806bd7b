// What `predict` writes as CSV, .npy, WAV and CoNLL-U.
#include "runtime/compiled.h"

static void enter(void) {
  scratch_enter();
  shell_ok("ln -s '" SOURCE_DIR "/tests/recorded/arrays' arrays");
}

TestSuite(output_command, .init = enter, .fini = scratch_leave, .timeout = 300);

Test(output_command, an_array_is_what_numpy_would_write) {
  build("sensor", "");
  shell_ok("./m predict --data arrays/int16_big.npy --output o.npy && cmp o.npy arrays/float32_little.npy");
  shell_ok("./m predict --data - --format npy --output-format npy < arrays/one_sequence.npy > o.npy && cmp "
           "o.npy arrays/one_sequence.npy");
  expect_failure(1, "printf '1\\t2\\n1 2\\t3 4\\n' | ./m predict --output o.npy",
                 "error: cannot write o.npy: an array's examples have one length, but the first has 1 "
                 "position and example 2 has 2; "
                 ".csv and .jsonl take any lengths\n");
  shell_ok("cmp o.npy arrays/one_sequence.npy");
  EXPECT_PART(shell("./m predict --data o.npy --output-format npy | cat").err,
              ".npy needs a file of its own");
}

Test(output_command, csv_says_which_rows_an_answer_is_for) {
  build("double", "");
  EXPECT_TEXT(shell_ok("printf '1 2 3 4\\n\\n0.1 0\\n' | ./m predict --output o.csv && cat o.csv"),
              "example,row,y.0,y.1\n1,1,2,4\n1,2,6,8\n3,1,0.200000003,0\n");
  EXPECT_TEXT(shell_ok("sed s/y/x/g o.csv | ./m predict --group example"),
              "[[4.0, 8.0], [12.0, 16.0]]\n[[0.400000006, 0.0]]\n");
  EXPECT_TEXT(shell_ok("./m predict --output-format csv"), "example,row,y.0,y.1\n");
  EXPECT_PART(shell("./m predict --output o.csv --json").err, "an output of .csv has no place for --json");

  build("classify", "");
  write_file("d.csv", "id,text,kind\n=a,x,P\n=a,y,P\n=a,x,P\n");
  shell_ok("./m train --data d.csv --group id --segment 2 --updates 0 --weights w");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d.csv --group id --scores --output-format csv"),
              "id,first_row,last_row,kind,score\n\"'=a\",1,2,P,0\n\"'=a\",3,3,P,0\n");
  EXPECT_PART(shell("./m score --weights w --output o.csv").err, "`score` writes lines of text or JSON");
  EXPECT_PART(shell("./m predict --weights w --output o.npy").err,
              ".npy holds numbers, but `kind` is `label`");
}

Test(output_command, text_in_csv_stays_text) {
  build("classify", "");
  write_file("d.tsv", "a\t=1+1\nb\t@SUM(A1)\nc\t-2+3\nd\t+x\ne\t-1.5\nf\tsay \"a\", b\ng\ta;=1\nh\tplain\n");
  shell_ok("./m train --data d.tsv --weights w --rate 0.03 --updates 300");
  EXPECT_TEXT(shell_ok("(cat d.tsv; echo) | ./m predict --weights w --output o.csv && cat o.csv"),
              "kind\n\"'=1+1\"\n\"'@SUM(A1)\"\n\"'-2+3\"\n\"'+x\"\n-1.5\n\"say \"\"a\"\", "
              "b\"\n\"a;=1\"\nplain\n\"\"\n");
}

Test(output_command, a_sound_comes_out_as_it_went_in) {
  build("gain", "");
  shell_ok("for bits in 16 24 32; do ./m predict --data arrays/pcm_$bits.wav --output o.wav && cmp o.wav "
           "arrays/pcm_$bits.wav || exit; done");
  EXPECT_TEXT(shell_ok("./m predict --data x=arrays/faster.wav --output o.wav && od -An -tu2 -j20 -N8 o.wav "
                       "| xargs && ./m predict --data o.wav"),
              "3 1 44100 0\n[[0.0], [0.5], [-0.25], [-1.0]]\n");
  shell_ok("./m predict --data arrays/pcm_16.wav --segment 3 --output o.wav && cmp o.wav arrays/pcm_16.wav");
  EXPECT_PART(shell("./m predict --data arrays/pcm_16.wav --segment 3 --stride 1 --output o.wav").err,
              "its segments do not meet end to end");
  EXPECT_PART(shell("./m predict --data arrays/flat.npy --output o.wav").err, "a sound needs a rate");
  expect_failure(1, "./m predict --data x=o.wav --output ./o.wav",
                 "error: will not write ./o.wav: it is also an input\n");
  shell_ok("cmp o.wav arrays/pcm_16.wav");
}

Test(output_command, a_loud_sound_is_not_clipped) {
  build("gain", "-D Gain=3");
  static const char loud[] = "[[0.0], [4.5], [-2.25], [-9.0]]\n";
  Outcome run = shell("./m predict --data arrays/float.wav --output o.wav && ./m predict --data o.wav");
  EXPECT_TEXT(run.out, loud);
  EXPECT_TEXT(run.err, "");
  run = shell("./m predict --data arrays/pcm_16.wav --segment 1 --output p.wav && ./m predict --data p.wav");
  EXPECT_TEXT(run.out, loud);
  EXPECT_TEXT(run.err, "warning: p.wav holds floats, since it reaches 3 and samples of 16 bits end at 1\n");
}

Test(output_command, a_rate_is_kept_with_the_weights) {
  build("fading", "");
  shell_ok("./m train --data x=arrays/float.wav --data y=arrays/pcm_24.wav --updates 0 --weights w");
  EXPECT_PART(shell("./m predict --weights w --data arrays/faster.wav").err,
              "arrays/faster.wav has a rate of 44100 Hz, and is converted to the 8000 Hz of `x`");
  EXPECT_TEXT(shell("./m predict --weights w --data arrays/flat.npy --output o.wav && od -An -tu4 -j24 -N4 "
                    "o.wav | xargs")
                  .out,
              "8000\n");
  // The sums are 0, 0.5, 0.25 and -0.75.
  cr_expect_float_eq(
      figure(shell_ok("./m eval --weights w --data x=arrays/float.wav --data y=arrays/float.wav --json"),
             "error_to_signal"),
      (0.25 + 0.0625) / (0.25 + 0.0625 + 1), 1e-7);
}

Test(output_command, conllu_comes_back_with_its_tags_filled_in) {
  build("treebank", "");
  write_file(
      "d.conllu",
      "# text = Du café\n1-2\tDu\t_\t_\t_\t_\t_\t_\t_\t_\n1\tDe\tde\tADP\tP\t_\t3\tcase\t_\t_\n"
      "2\tle\tle\tDET\tD\t_\t3\tdet\t_\t_\n2.1\test\t_\t_\t_\t_\t_\t_\t_\t_\n"
      "3\tcafé\tcafé\tNOUN\tN\t_\t0\troot\t_\tSpaceAfter=No\n\n1\tle\tle\tDET\tD\t_\t0\troot\t_\t_\n\n");
  shell_ok("./m train --data d.conllu --weights w && sed -E 's/\\t(ADP|DET|NOUN)\\t/\\t_\\t/; s/$/\\r/' "
           "d.conllu > blank.conllu");
  shell_ok("./m predict --weights w --data blank.conllu --output o.conllu && cmp o.conllu d.conllu");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data blank.conllu"), "ADP DET NOUN\nDET\n");
  expect_failure(1, "./m eval --weights w --data blank.conllu",
                 "blank.conllu:3:9: error: `tags` has the label `_`, which the training data did not\n");
  expect_refusal(1, "./m train --data blank.conllu --weights none --updates 1",
                 "error: `tags` has only the label `_`, so there is nothing to learn;");
  EXPECT_PART(shell("echo le | ./m predict --weights w --output o.conllu").err,
              "the input, which must be CoNLL-U too");
  EXPECT_TEXT(
      shell_ok("printf '# global.columns = ID XPOS UPOS FORM\\n1\\tD\\t_\\tle\\n\\n# global.columns = FORM "
               "ID\\nle\\t1\\n' > "
               "p.conllup && ./m predict --weights w --data p.conllup --output o.conllup && cat o.conllup"),
      "# global.columns = ID XPOS UPOS FORM\n1\tD\tDET\tle\n\n# global.columns = FORM ID "
      "UPOS\nle\t1\tDET\n\n");

  build("classify", "");
  shell_ok("sed -n '1,7p' d.conllu | sed '1a # kind = drink' > e.conllu && ./m train --data e.conllu "
           "--weights w --updates 0");
  shell_ok("sed s/drink/?/ e.conllu | ./m predict --weights w --format conllu --output-format conllu | cmp - "
           "e.conllu");
}

// A limit on a file's size fails a write just as a full disk does.
Test(output_command, a_full_disk_loses_nothing) {
  build("gain", "");
  shell_ok(
      "(head -c 40 arrays/pcm_16.wav; printf '\\377\\377\\377\\377'; head -c 200000 /dev/zero) > long.wav");
  static const char *const suffixes[] = {"csv", "npy", "wav", "jsonl"};
  for (int32_t i = 0; i < COUNT_OF(suffixes); i++) {
    const char *before =
        shell_ok("./m predict --data arrays/pcm_16.wav --output o.%s && touch -d yesterday o.* && cksum o.*",
                 suffixes[i]);
    Outcome run = shell("ulimit -f 8 && ./m predict --data long.wav --output o.%s", suffixes[i]);
    cr_expect_eq(run.status, 1);
    EXPECT_PART(run.err, ": File too large\n");
    EXPECT_TEXT(shell_ok("cksum o.* && rm o.*"), before);
  }
}

Test(output_command, a_prediction_that_is_stopped_leaves_nothing_behind) {
  build("gain", "");
  EXPECT_TEXT(
      shell("mkfifo in; ./m predict --data in --output o.csv & exec 3> in; kill $!; wait $!; echo $?; ls")
          .out,
      "143\narrays\nin\nm\n");
}

Test(output_command, weights_are_not_written_over_data) {
  build("fading", "");
  expect_failure(1, "cp arrays/float.wav keep.wav && ./m train --updates 0 --weights keep.wav",
                 "error: will not write keep.wav: it holds a sound, not weights; name another file, or "
                 "delete that one\n");
  shell_ok("cmp keep.wav arrays/float.wav && ./m train --updates 0 --weights w.txt && ./m train --updates 0 "
           "--weights w.txt");
}

// The one line shows that no training began.
Test(output_command, no_room_for_the_weights_is_found_before_training) {
  build("reverse", "");
  write_words("d.tsv", 0, 10);
  expect_failure(1, "./m train --data d.tsv --weights /dev/full",
                 "error: cannot write /dev/full: No space left on device\n");
  expect_failure(1, "ulimit -f 1; ./m train --data d.tsv --weights w",
                 "error: cannot write w: File too large\n");
  EXPECT_TEXT(shell_ok("ls"), "arrays\nd.tsv\nm\n");
}
