// The commands on folders of sounds, and on tables that name them.
#include "runtime/compiled.h"

TestSuite(sound_command, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

// Mono floats that take turns to be `level` and half of that.
static void write_wav(const char *path, uint32_t rate, uint32_t frames, float level) {
  const uint32_t format[] = {16, 3 | 1 << 16, rate, 4 * rate, 4 | 32 << 16}, bytes = 4 * frames,
                 size = bytes + 36;
  FILE *file = fopen(path, "w");
  if (!file) abort();
  fputs("RIFF", file);
  fwrite(&size, sizeof size, 1, file);
  fputs("WAVEfmt ", file);
  fwrite(format, sizeof format, 1, file);
  fputs("data", file);
  fwrite(&bytes, sizeof bytes, 1, file);
  for (uint32_t at = 0; at < frames; at++)
    fwrite(&(float){at % 2 ? level / 2 : level}, sizeof(float), 1, file);
  cr_assert_eq(fclose(file), 0);
}

Test(sound_command, a_folder_trains_a_classifier_whose_answers_name_their_files) {
  write_file("m.seq", "model Sign(x: series[1]) -> kind: label {\n  return dense[size(kind)](last(x))\n}\n");
  shell_ok("seqc build m.seq -o m && mkdir -p d/up d/down d/flat new");
  write_wav("d/up/a.wav", 8000, 9, 1);
  write_wav("d/down/a.wav", 8000, 7, -1);
  Outcome run = shell("./m train --data d --valid d/ --weights w --rate 0.1 --updates 60 --threads 1");
  EXPECT_PART(run.err, "kind  from its subfolder: down (one of 2)");
  EXPECT_PART(run.err, "(7 positions at 8000 Hz)\n");
  cr_expect_eq(figure(shell_ok("./m eval --weights w --data d --json"), "accuracy"), 1);
  EXPECT_TEXT(shell_ok("./m score --weights w --data d | wc -l"), "2\n");
  EXPECT_PART(shell_ok("./m inspect --weights w --data d --output r.html && grep -o 'd.up.a.wav' r.html"),
              "up");

  write_wav("new/b.wav", 16000, 400, -2);
  write_wav("new/c\377.wav", 16000, 400, 2);
  write_wav("new/a, 1.wav", 8000, 3, 1);
  run = shell("./m predict --weights w --data new --output-format csv");
  EXPECT_TEXT(run.out, "file,kind\n\"new/a, 1.wav\",up\nnew/b.wav,down\nnew/c?.wav,up\n");
  EXPECT_TEXT(run.err, "warning: new/b.wav has a rate of 16000 Hz, and is converted to the 8000 Hz of `x`, "
                       "as is any other that differs\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d"), "d/down/a.wav\tdown\nd/up/a.wav\tup\n");
  EXPECT_TEXT(shell_ok("./m predict --weights w --data d/up --json"),
              "{\"kind\": \"up\", \"file\": \"d/up/a.wav\"}\n");
  EXPECT_PART(shell_ok("./m score --weights w --data d --json"),
              "\"positions\": 1, \"file\": \"d/up/a.wav\"}\n");
  EXPECT_PART(shell_ok("./m score --weights w --data d"), "\nd/up/a.wav\t");
  EXPECT_TEXT(shell_ok("ls d/*/*.wav | ./m predict --weights w --data /dev/stdin"), "down\nup\n");

  // It comes first, but its rate is not taken for the port's.
  write_wav("d/down/0.wav", 44100, 0, 0);
  const char *warning = "warning: d/down/0.wav holds no samples, and is read as a series of length 0\n";
  run = shell("./m train --data d --weights v --updates 1");
  cr_expect_eq(run.status, 0);
  EXPECT_PART(run.err, warning);
  EXPECT_PART(run.err, "(0 positions at 8000 Hz)\n");
  run = shell("./m predict --weights w --data d | cut -f 1");
  EXPECT_TEXT(run.out, "d/down/0.wav\nd/down/a.wav\nd/up/a.wav\n");
  EXPECT_TEXT(run.err, warning);
  expect_failure(1, "./m predict --weights w --data d/down/0.wav", "error: d/down/0.wav holds no samples\n");
  shell_ok("rm d/down/0.wav");

  // The loader stops at the first file of the name, so an empty one stands for a library that is missing.
  write_file("libsoxr.so.0", "");
  shell_ok("LD_LIBRARY_PATH=. ./m predict --weights w --data d");
  expect_refusal(1, "LD_LIBRARY_PATH=. ./m predict --weights w --data new/b.wav",
                 "new/b.wav has a rate of 16000 Hz, but `x` has 8000 Hz, and resampling needs libsoxr, which "
                 "on Debian is libsoxr0: ");
  write_wav("d/flat/a.wav", 8000, 1, 0);
  EXPECT_PART(shell("./m eval --weights w --data d").err,
              "d/flat/a.wav: warning: `kind` has the label `flat`, which the training data did not");
}

Test(sound_command, pairs_with_knobs_train_one_model_that_writes_sound) {
  write_file("m.seq", "model Pedal(clean: series[1], gain: [1]) -> driven: series[1] along clean {\n"
                      "  return dense[1](clean * gain[0])\n}\n");
  shell_ok("seqc build m.seq -o m && mkdir d");
  write_wav("d/clean.wav", 8000, 100, 0.5F);
  write_wav("d/soft.wav", 8000, 100, 0.25F);
  write_wav("d/loud.wav", 8000, 100, 1);
  write_file("d/pairs.csv", "clean,driven,gain\nclean.wav,soft.wav,0.25\nclean.wav,loud.wav,1\n");
  const char *train = "./m train --data d/pairs.csv --rate 0.1 --updates 300 --threads 1 --json";
  cr_expect_eq(figure(shell_ok("%s --weights w --segment 30", train), "examples"), 8);
  cr_expect_eq(figure(shell_ok("%s --weights windowed --window 30", train), "examples"), 2);

  // It is long enough to come in parts, and the knob's value is one that training did not have.
  write_wav("song.wav", 8000, 150000, 0.5F);
  static const char *const weights[] = {"w", "windowed"};
  for (int32_t i = 0; i < COUNT_OF(weights); i++)
    expect_numbers(
        shell_ok("./m predict --weights %s --data clean=song.wav --data gain=0.75 --output o.wav && "
                 "tail -c 8 o.wav | od -An -tf4",
                 weights[i]),
        "0.75 0.375", 0.01);
  shell_ok("printf 'song.wav\\t0.75\\n' | ./m predict --weights windowed --output p.wav && cmp o.wav p.wav");
  expect_refusal(1, "./m predict --weights w --data d/pairs.csv --output q.wav",
                 "a sound is one sequence, but there are several");

  // What was converted comes out at the model's rate, and lasts as long.
  write_wav("fast.wav", 16000, 300000, 0.5F);
  EXPECT_TEXT(shell("./m predict --weights w --data clean=fast.wav --data gain=1 --output q.wav && "
                    "test $(wc -c < q.wav) = $(wc -c < o.wav) && od -An -tu4 -j24 -N4 q.wav | xargs")
                  .out,
              "8000\n");
}
