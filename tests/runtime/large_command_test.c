// Data that is larger than the memory that a command may have.
#include "runtime/compiled.h"

TestSuite(large_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// ASan reserves terabytes of addresses, so the cap is only for the other build. A thread's own arena would
// reserve 64 MiB of them.
#ifdef SEQ_SANITIZED
#define CAPPED_AT(kilobytes) "export TMPDIR=.; "
#else
#define CAPPED_AT(kilobytes) "export TMPDIR=. MALLOC_ARENA_MAX=1; ulimit -v " #kilobytes "; ulimit -t 60; "
#endif
#define CAPPED CAPPED_AT(100000)

// 2^25 positions, which as floats take 128 MiB for each port.
static void write_sound(void) {
  shell_ok(
      "(head -c 40 '" SOURCE_DIR
      "/tests/recorded/arrays/pcm_16.wav'; printf '\\0\\0\\0\\4'; seq 9000000 | head -c 67108864) > a.wav");
}

Test(large_command, a_corpus_trains_shuffled_and_resumes) {
  build("fading", "");
  write_sound();
  const char *run =
      CAPPED "./m train --data x=a.wav --data y=a.wav --segment 16 --threads 2 --rate 1e-4 --json";
  cr_expect_eq(figure(shell_ok("%s --updates 40 --weights w", run), "examples"), 1 << 21);
  shell_ok("%s --updates 15 --weights parted && %s --updates 40 --weights parted --resume && cmp w parted",
           run, run);
  shell_ok("%s --updates 40 --weights other --seed 2 && ! cmp w other", run);
  EXPECT_TEXT(shell_ok("ls | grep -c seq- || true"), "0\n");

  Outcome full = shell("ulimit -f 40000; %s --weights w", run);
  cr_expect_eq(full.status, 1);
  EXPECT_TEXT(full.err, "error: cannot keep the data in a temporary file in .: File too large; set TMPDIR to "
                        "a folder with room\n");
  shell_ok("cmp w parted");
}

Test(large_command, a_long_sound_is_predicted_and_measured) {
  build("gain", "");
  write_sound();
  shell_ok(CAPPED "./m predict --data a.wav --output b.wav --threads 2 && cmp -i 8 a.wav b.wav");
  cr_expect_eq(figure(shell_ok(CAPPED "./m eval --data x=a.wav --data y=b.wav --threads 2 --json"), "mse"),
               0);
}

// With a step for every row, these updates would take minutes.
Test(large_command, an_update_does_not_grow_with_the_vocabulary) {
  write_file("p.seq", "model P(x: words) -> y: label = dense[size(y)](last(embed[16](x)))\n");
  shell_ok("seqc build p.seq -o m && seq 200000 | awk '{ print $1 \"\\t\" $1 %% 2 }' >d.tsv");
  shell_ok("ulimit -t 20; ./m train --data d.tsv --weights /dev/null --batch 1 --updates 50000 --beta1 0.5 "
           "--threads 1 --as-read");
}

// Rows of all lengths cross the edges of the spools' blocks, and their tokens are renumbered on disk.
Test(large_command, text_on_disk_is_the_text_that_was_read) {
  build("tag", "");
  shell_ok("awk 'BEGIN { for (i = 0; i < 30000; i++) { w = t = \"\"; for (n = i %% 7; n >= 0; n--) { w = w "
           "\" w\" (i + n) %% 4; "
           "t = t \" T\" (i + n) %% 4 }; print w \"\\t\" t } }' > part && for i in $(seq 40); do cat part; "
           "done > d.tsv");
  const char *figures =
      shell_ok(CAPPED "./m train --data d.tsv --valid-share 0.01 --weights w --threads 2 --json");
  cr_expect_eq(figure(figures, "examples"), 1188000);
  cr_expect_lt(figure(figures, "valid_loss"), 0.01);
  EXPECT_TEXT(shell_ok("echo w3 w0 w2 w1 | ./m predict --weights w"), "T3 T0 T2 T1\n");
}

// Group 0 has every other row, and the rest end at different times, so that chunks are of many sizes.
Test(large_command, groups_whose_rows_are_mingled_come_out_in_order) {
  build("gain", "");
  shell_ok(
      "awk 'BEGIN { print \"g,x\"; for (i = 0; i < 600000; i++) print (i %% 2 ? 1 + int(i / 2) %% (999 - "
      "int(i / 1000)) : 0) \",\" i }' > d.csv && tail -n +2 d.csv | sort -s -n -t , -k 1,1 > sorted");
  shell_ok(CAPPED "./m predict --data d.csv --group g --threads 1 --output o.csv");
  shell_ok("tail -n +2 o.csv | awk -F , '{ print $1 \",\" $NF + 0 }' | cmp - sorted");
}

Test(large_command, a_batch_that_cannot_fit_says_what_to_lower) {
  write_file("wide.seq", "model Wide(x: series[1]) -> y: series[1] along x {\n  return "
                         "dense[1](RNN[1024](tanh(dense[65536](x))[0:8]))\n}\n");
  write_sound();
  // No cap: it asks for terabytes, which Linux may grant and then kill it for using.
  expect_failure(1,
                 "seqc build wide.seq -o m && TMPDIR=. ./m train --data x=a.wav --data y=a.wav --weights w "
                 "2> err || (tail -1 err >&2; exit 1)",
                 "error: a batch does not fit in memory; lower --batch, or shorten its sequences with "
                 "--segment, --window or --max-length\n");
}

Test(large_command, input_past_a_limit_is_refused_under_a_cap) {
  build("gain", "");
  static const char *const cases[][2] = {
      {"printf '\\223NUMPY\\1\\0\\100\\0%-64s' "
       "\"{'descr':'|i1','fortran_order':False,'shape':(1073741825,)}\" > a.npy; "
       "truncate -s +1073741825 a.npy; ./m predict --threads 1 --data a.npy",
       "a.npy has sequences of 1073741825 positions, and the limit is 1073741824"},
      {"printf '\\377\\377\\377\\177\\0\\0\\0\\0{' > w; truncate -s 3G w; ./m predict --threads 1 --weights "
       "w",
       "w has a header of 2147483647 bytes, and the limit is 100000000"},
      {"(echo x; yes , | tr -d '\\n' | head -c 1100000) | ./m predict --threads 1 --separator ,", "1048576"},
      {"yes title | ./m predict --threads 1 --format csv", "the header has no column `x`"},
  };
  for (int32_t i = 0; i < COUNT_OF(cases); i++) {
    Outcome run = shell(CAPPED "%s", cases[i][0]);
    cr_expect_eq(run.status, 1, "%s", cases[i][0]);
    EXPECT_PART(run.err, cases[i][1]);
  }
  expect_failure(1, CAPPED_AT(700000) "yes 1 | tr '\\n' ' ' | ./m predict --threads 1",
                 "<stdin>:1: error: the line is longer than 256 MiB\n");
}

Test(large_command, a_loss_over_a_whole_example_is_not_taken_in_windows) {
  shell_ok("(echo x,y; echo 0,1200000; yes 0,0 | head -1199999) > d.csv");
  static const char *const losses[] = {"max(y[0], over: x)", "max(y[0], over: x) + x[0]", "first(y)[0]"};
  for (int32_t i = 0; i < COUNT_OF(losses); i++) {
    shell_ok(
        "printf 'model Peak(x: series[1]) -> y: series[1] along x {\\n return x\\n loss %s\\n}' > peak.seq",
        losses[i]);
    cr_expect_eq(figure(shell_ok("seqc run peak.seq eval --data d.csv --json"), "loss"), 1200000, "%s",
                 losses[i]);
  }
}
