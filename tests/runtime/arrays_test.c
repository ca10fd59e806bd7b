// .npy and WAV, on files that other programs wrote.
#include "runtime/models.h"
#include "support/shell.h"

static void enter(void) {
  scratch_enter();
  shell_ok("cp '" SOURCE_DIR "'/tests/recorded/arrays/* .");
}

TestSuite(arrays, .init = enter, .fini = scratch_leave, .timeout = 60);

static const SeqPort mono_ports[] = {NUMBERS("x", SERIES, 1, 0)}, pair_ports[] = {NUMBERS("x", SERIES, 2, 0)},
                     vector_ports[] = {NUMBERS("x", VECTOR, 2, -1)},
                     pedal_ports[] = {NUMBERS("x", SERIES, 1, 0), NUMBERS("y", SERIES, 1, 0)},
                     labelled_ports[] = {NUMBERS("x", SERIES, 2, 0), TOKENS("kind", LABEL, -1, 1)};
static const SeqModel mono = MODEL_OF(mono_ports), pair = MODEL_OF(pair_ports),
                      vector = MODEL_OF(vector_ports), pedal = MODEL_OF(pedal_ports),
                      labelled = MODEL_OF(labelled_ports);

static const char counted[] = "[0 1 2 3 4 5][6 7 8 9 10 11]", samples[] = "[0 0.5 -0.25 -1]";

static const char *read_both(const SeqModel *model, const char *first, const char *second) {
  return read_source(model, (SeqSource){.path = first, .port_paths = (const char *[]){first, second}},
                     SEQ_FOR_TRAINING, NULL);
}

Test(arrays, every_type_and_order_gives_the_same_numbers) {
  static const char *const with_sign[] = {"float16_little.npy", "float32_little.npy", "float64_little.npy",
                                          "float32_big.npy",    "float64_big.npy",    "int8_little.npy",
                                          "int16_little.npy",   "int16_big.npy",      "int32_little.npy",
                                          "int64_little.npy"};
  static const char *const without[] = {"uint8_little.npy", "uint16_little.npy", "uint32_little.npy",
                                        "uint64_big.npy",   "fortran.npy",       "version_2.npy",
                                        "fortran.npy.gz"};
  shell_ok("gzip -k fortran.npy");
  for (int32_t i = 0; i < COUNT_OF(with_sign); i++)
    EXPECT_TEXT(read_as(&pair, with_sign[i], NULL), "[-4 -3 -2 -1 0 1][2 3 4 5 6 7]");
  for (int32_t i = 0; i < COUNT_OF(without); i++) EXPECT_TEXT(read_as(&pair, without[i], NULL), counted);
}

Test(arrays, a_shape_is_read_as_its_port_needs) {
  EXPECT_TEXT(read_as(&pair, "one_sequence.npy", NULL), "[0 1 2 3 4 5]");
  EXPECT_TEXT(read_as(&vector, "one_sequence.npy", NULL), "[0 1][2 3][4 5]");
  EXPECT_TEXT(read_as(&mono, "flat.npy", NULL), "[0.5 -1.5 2]");
  EXPECT_TEXT(read_both(&labelled, "fortran.npy", "flags.npy"), "[0 1 2 3 4 5|1][6 7 8 9 10 11|0]");
  write_file("kinds.txt", "up\ndown\n");
  EXPECT_TEXT(read_both(&labelled, "fortran.npy", "kinds.txt"), "[0 1 2 3 4 5|up][6 7 8 9 10 11|down]");
}

Test(arrays, a_label_keeps_all_its_digits) {
  shell_ok("(head -c 128 flags.npy | LC_ALL=C sed 's/|b1/<i8/'; printf "
           "'\\1\\0\\0\\0\\0\\0\\0\\1\\377\\377\\377\\376\\377\\377\\377\\377') > ids.npy");
  EXPECT_TEXT(read_both(&labelled, "fortran.npy", "ids.npy"),
              "[0 1 2 3 4 5|72057594037927937][6 7 8 9 10 11|-16777217]");
}

Test(arrays, bad_arrays_are_named) {
  shell_ok("head -c -1 fortran.npy > cut.npy && head -c 40 fortran.npy > stub.npy && cat flat.npy flat.npy > "
           "two.npy && "
           "echo 1 2 > text.npy && printf 'a\\nb\\nc\\n' > three.txt && printf "
           "'\\223NUMPY\\2\\0\\0\\0\\0\\177{' > huge.npy");
  EXPECT_TEXT(read_as(&mono, "fortran.npy", NULL),
              "fortran.npy has the shape (2, 3, 2), but `x` needs (examples, positions, 1), or (positions, "
              "1) for one sequence");
  EXPECT_TEXT(read_as(&pair, "nan.npy", NULL), "[1 2 3 ?]");
  EXPECT_PART(read_as(&pair, "complex.npy", NULL), "complex.npy holds neither floats, integers nor booleans");
  EXPECT_TEXT(read_as(&pair, "cut.npy", NULL),
              "cut.npy is truncated: its shape (2, 3, 2) needs 48 bytes of numbers, and it has 47");
  EXPECT_PART(read_as(&pair, "stub.npy", NULL), "stub.npy is truncated");
  EXPECT_PART(read_as(&mono, "two.npy", NULL), "two.npy goes on for 140 bytes");
  EXPECT_TEXT(read_as(&pair, "text.npy", NULL), "text.npy is not a .npy file");
  EXPECT_TEXT(read_as(&pair, "huge.npy", NULL),
              "huge.npy has a header of 2130706432 bytes, and the limit is 65536");
  EXPECT_TEXT(read_both(&labelled, "fortran.npy", "three.txt"),
              "fortran.npy has 2 examples, but three.txt has 3; the ports' files must agree");
  EXPECT_TEXT(read_both(&labelled, "fortran.npy", "flat.npy"),
              "fortran.npy has 2 examples, but flat.npy has 3; the ports' files must agree");
  EXPECT_PART(read_as(&labelled, "fortran.npy", NULL),
              "give each its own file, as --data x=FILE --data kind=FILE");
}

Test(arrays, every_kind_of_sample_gives_the_same_numbers) {
  // A program that writes to a pipe cannot know the length.
  shell_ok("gzip -k float.wav && (head -c 40 pcm_16.wav; printf '\\377\\377\\377\\377'; tail -c 8 "
           "pcm_16.wav) > 'à pipe.WAV'");
  static const char *const files[] = {"pcm_16.wav", "pcm_24.wav",   "pcm_32.wav",
                                      "float.wav",  "float.wav.gz", "à pipe.WAV"};
  for (int32_t i = 0; i < COUNT_OF(files); i++) EXPECT_TEXT(read_as(&mono, files[i], NULL), samples);
  EXPECT_TEXT(read_as(&pair, "stereo.wav", NULL), samples);
}

Test(arrays, bad_sounds_are_named) {
  shell_ok("head -c -2 pcm_16.wav > cut.wav && head -c 30 pcm_16.wav > stub.wav && cp flat.npy other.wav");
  EXPECT_TEXT(read_as(&mono, "cut.wav", NULL), "cut.wav is truncated: it should have 4 samples, and has 3");
  // IMA ADPCM, with one of its two blocks of 256 bytes.
  shell_ok("(printf 'RIFF\\50\\2\\0\\0WAVEfmt "
           "\\24\\0\\0\\0\\21\\0\\1\\0\\100\\37\\0\\0\\327\\17\\0\\0\\0\\1\\4\\0\\2\\0\\371\\1data\\0\\2\\0\\"
           "0'; head -c 256 /dev/zero) > packed.wav");
  EXPECT_TEXT(read_as(&mono, "packed.wav", NULL),
              "packed.wav is truncated: it should have 560 bytes, and has 304");
  EXPECT_PART(read_as(&mono, "stub.wav", NULL), "stub.wav is truncated or damaged");
  EXPECT_TEXT(read_as(&mono, "other.wav", NULL), "other.wav is not a WAV file, or is truncated");
  EXPECT_TEXT(read_as(&mono, "stereo.wav", NULL), "[0.25 -0.625]");
  EXPECT_TEXT(read_as(&mono, "nan.wav", NULL), "nan.wav: sample 2 of channel 1 is not finite");
  EXPECT_TEXT(read_both(&pedal, "float.wav", "faster.wav"),
              "faster.wav has a rate of 44100 Hz, but float.wav has 8000 Hz; resample one");
  EXPECT_TEXT(read_both(&pedal, "float.wav", "flat.npy"),
              "flat.npy: `y` has 3 positions, but lies along `x`, which has 4 in float.wav");
}

Test(arrays, nothing_but_chunks_and_tags_may_follow_a_sound) {
  shell_ok("(cat pcm_16.wav; printf 'LIST\\5\\0\\0\\0INFOx\\0') > listed.wav && (cat pcm_16.wav; printf "
           "'TAG%%125s' '') > tagged.wav && "
           "cat pcm_16.wav pcm_16.wav > two.wav && (cat pcm_16.wav; printf '\\1\\2\\3\\4') > more.wav && "
           "head -c -3 listed.wav > cut.wav && "
           "(head -c 40 pcm_24.wav; printf '\\377\\377\\377\\377'; tail -c 12 pcm_24.wav | head -c 11) > "
           "piped.wav");
  EXPECT_TEXT(read_as(&mono, "listed.wav", NULL), samples);
  EXPECT_TEXT(read_as(&mono, "tagged.wav", NULL), samples);
  EXPECT_PART(read_as(&mono, "two.wav", NULL), " bytes after its sound; save one sound to a file");
  EXPECT_PART(read_as(&mono, "more.wav", NULL), "more.wav goes on for 4 bytes after its sound;");
  EXPECT_PART(read_as(&mono, "cut.wav", NULL), "cut.wav goes on for 11 bytes after its sound;");
  EXPECT_TEXT(read_as(&mono, "piped.wav", NULL), "piped.wav is truncated: it ends within sample 4");
}

Test(arrays, nothing_may_follow_a_gzipped_array_or_sound) {
  shell_ok("for name in flat.npy float.wav; do (gzip < $name; cat $name) > $name.gz; done");
  EXPECT_PART(read_as(&mono, "flat.npy.gz", NULL),
              "flat.npy.gz: the gzip data ends here, and other bytes follow it");
  EXPECT_PART(read_as(&mono, "float.wav.gz", NULL),
              "float.wav.gz: the gzip data ends here, and other bytes follow it");
}
