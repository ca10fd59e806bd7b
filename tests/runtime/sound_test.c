// Folders of sounds, tables that name them, and their rates and channels.
#include "formats/shared_libraries.h"
#include "runtime/models.h"
#include "support/shell.h"

#include <fcntl.h>
#include <math.h>

TestSuite(sound, .init = scratch_enter, .fini = scratch_leave, .timeout = 60);

static const SeqPort mono_ports[] = {NUMBERS("x", SERIES, 1, 0)},
                     stereo_ports[] = {NUMBERS("x", SERIES, 2, 0)},
                     wide_ports[] = {NUMBERS("x", SERIES, 3, 0)},
                     sorter_ports[] = {NUMBERS("x", SERIES, 1, 0), TOKENS("kind", LABEL, -1, 1)},
                     scribe_ports[] = {NUMBERS("x", SERIES, 1, 0), TOKENS("said", WORDS, 1, 1)},
                     pedal_ports[] = {NUMBERS("clean", SERIES, 1, 0), NUMBERS("gain", VECTOR, 1, -1),
                                      NUMBERS("driven", SERIES, 1, 0)};
static const SeqModel mono = MODEL_OF(mono_ports), stereo = MODEL_OF(stereo_ports),
                      wide = MODEL_OF(wide_ports), sorter = MODEL_OF(sorter_ports),
                      scribe = MODEL_OF(scribe_ports), pedal = MODEL_OF(pedal_ports);

enum { WAV = SF_FORMAT_WAV | SF_FORMAT_FLOAT, FLAC = SF_FORMAT_FLAC | SF_FORMAT_PCM_16 };

static void write_sound(const char *path, SF_INFO info, const float *samples) {
  SeqError error;
  const SeqSoundLibrary *library = seq_sound_library(&error);
  cr_assert_not_null(library);
  sf_count_t frames = info.frames;
  SNDFILE *sound = library->open_fd(open(path, O_RDWR | O_CREAT | O_TRUNC, 0600), SFM_WRITE, &info, SF_TRUE);
  cr_assert_not_null(sound, "%s: %s", path, library->strerror(NULL));
  cr_assert_eq(library->writef_float(sound, samples, frames), frames);
  cr_assert_eq(library->close(sound), 0);
}

// Mono, at 8,000 Hz.
#define WRITE(path, format_, ...)                                                                            \
  write_sound(path, (SF_INFO){COUNT_OF(((float[]){__VA_ARGS__})), 8000, 1, .format = (format_)},             \
              (float[]){__VA_ARGS__})

static float tone_at(int64_t position, int rate) {
  return (float)(0.5 * sin(2 * M_PI * 440 * (double)position / rate));
}

static void write_tone(const char *path, int format, int rate, int64_t frames) {
  float *samples = malloc((size_t)frames * sizeof *samples);
  cr_assert_not_null(samples);
  for (int64_t at = 0; at < frames; at++) samples[at] = tone_at(at, rate);
  write_sound(path, (SF_INFO){frames, rate, 1, .format = format}, samples);
  free(samples);
}

// Reads a sound after one that sets the rate to 8,000 Hz. It must be the tone, apart from its ends, where a
// filter rings.
static void expect_tone(const char *name, int64_t frames, double tolerance) {
  enum { MARGIN = 400 };
  WRITE("first.wav", WAV, 0);
  shell_ok("printf 'first.wav\\n%s\\n' > list.tsv", name);
  SeqError error = {0};
  SeqVocabularies *vocabularies = seq_vocabularies_new(&mono);
  SeqReader *reader =
      seq_reader_open((SeqSource){.path = "list.tsv"}, SEQ_FOR_TRAINING, vocabularies, &error);
  SeqRecord record;
  cr_assert_eq(seq_reader_next(reader, true, &record, &error), SEQ_READ_ONE);
  int64_t at = 0;
  double worst = 0;
  for (SeqRead read = SEQ_READ_PART; read == SEQ_READ_PART;) {
    read = seq_reader_next(reader, true, &record, &error);
    cr_assert(read == SEQ_READ_PART || read == SEQ_READ_ONE, "%s", error_text(&error));
    cr_expect_leq(record.fields->length, 2 * SEQ_PART_VALUES);
    for (int32_t i = 0; i < record.fields->length; i++, at++)
      if (at >= MARGIN && at < frames - MARGIN)
        worst = fmax(worst, fabsf(record.fields->numbers[i] - tone_at(at, 8000)));
  }
  cr_expect_eq(at, frames, "%s has %lld samples", name, (long long)at);
  cr_expect_lt(worst, tolerance, "%s is off by %g", name, worst);
  cr_expect_eq(vocabularies->units->sample_rate, 8000);
  seq_reader_close(reader);
  seq_vocabularies_free(vocabularies);
}

// Folders

Test(sound, a_folder_gives_its_sounds_in_order_with_their_subfolders_as_labels) {
  shell_ok("mkdir -p d/dog/2020 d/cat d/.cache d/empty elsewhere && ln -s ../elsewhere d/owl && ln -s .. "
           "d/cat/up");
  WRITE("d/dog/b.WAV", WAV, 3);
  WRITE("d/dog/2020/z.flac", FLAC, 0.5F, -0.25F);
  WRITE("d/cat/b.wav", WAV, 2);
  WRITE("d/cat/ a.wav", WAV, 1, 1);
  WRITE("d/.cache/a.wav", WAV, 9);
  WRITE("elsewhere/a.wav", WAV, 4);
  shell_ok("echo notes | tee d/README.md d/cat/._b.wav d/cat/notes.txt && gzip d/cat/b.wav");
  const char *wanted = "[1 1|cat][2|cat][0.5 -0.25|dog][3|dog][4|owl]";
  EXPECT_TEXT(read_as(&sorter, "d", NULL), wanted);
  EXPECT_TEXT(read_as(&sorter, "./d//", NULL), wanted);
  EXPECT_TEXT(read_as(&mono, "d/dog", NULL), "[0.5 -0.25][3]");
}

Test(sound, a_folder_that_will_not_do_says_why) {
  shell_ok("mkdir -p d/train d/test && touch d/notes.txt");
  EXPECT_PART(read_as(&sorter, "d", NULL), "d is a folder with no sounds in it");
  WRITE("d/train/a.wav", WAV, 1);
  EXPECT_PART(read_as(&sorter, "d", NULL),
              "all the sounds of d lie under `train`, so `kind` would have one label");
  EXPECT_PART(read_as(&sorter, "d/train", NULL),
              "d/train/a.wav lies in no subfolder of d/train, so it has no label for `kind`");
  EXPECT_PART(read_as(&scribe, "d", NULL), "so it has nothing for `said`; list the sounds in a table");
  EXPECT_PART(read_as(&pedal, "d", NULL), "so it has nothing for `gain`");
  WRITE("d/test/a.wav", WAV, 2);
  EXPECT_PART(read_as(&sorter, "d", NULL),
              "look like parts of a data set; pass --data d/train, or --as-read");
  SeqSource meant = {.path = "d", .as_read = true};
  EXPECT_TEXT(read_source(&sorter, meant, SEQ_FOR_TRAINING, NULL), "[2|test][1|train]");
  shell_ok("ln -s gone.wav d/test/b.wav");
  EXPECT_TEXT(read_source(&sorter, meant, SEQ_FOR_TRAINING, NULL),
              "cannot read d/test/b.wav: No such file or directory");
  write_file("d/test/a.m4a", "a format that libsndfile lacks");
  EXPECT_PART(read_source(&sorter, meant, SEQ_FOR_TRAINING, NULL),
              "d/test/a.m4a is damaged, or must first be converted to WAV or FLAC");
}

// Tables

Test(sound, a_cell_names_a_sound_beside_its_table) {
  shell_ok("mkdir -p d/clips");
  WRITE("d/clips/1 a.wav", WAV, 1, 2);
  WRITE("d/b.flac", FLAC, 0.5F);
  const char *wanted = "[1 2|4 2 7][0.5|one]";
  EXPECT_TEXT(read_as(&scribe, "d/t.tsv", "clips/1 a.wav\t4 2 7\nb.flac\tone\n"), wanted);
  EXPECT_TEXT(read_as(&scribe, "d/t.csv", "said,x\r\n4 2 7,\"clips/1 a.wav\"\r\none, b.flac\r\n"), wanted);
  EXPECT_TEXT(read_as(&scribe, "d/t.jsonl",
                      "{\"x\": \"clips/1 a.wav\", \"said\": \"4 2 7\"}\n{\"x\": [0.5], \"said\": \"one\"}\n"),
              wanted);
  shell_ok("printf '%%s/d/clips/1 a.wav\\nb.flac\\n' \"$PWD\" > d/list && printf '4 2 7\\none\\n' > said");
  EXPECT_TEXT(read_source(&scribe,
                          (SeqSource){.path = "said", .port_paths = (const char *[]){"d/list", "said"}},
                          SEQ_FOR_TRAINING, NULL),
              wanted);
  EXPECT_TEXT(read_as(&sorter, "d/t.tsv", "b.flac\tb.flac\n"), "[0.5|b.flac]");
}

Test(sound, a_cell_that_cannot_be_read_is_named_with_its_row) {
  WRITE("a.wav", WAV, 1, 2);
  WRITE("b.wav", WAV, 3);
  EXPECT_TEXT(read_as(&sorter, "t.tsv", "a.wav\tyes\ngone.wav\tno\n"),
              "t.tsv:2: cannot read gone.wav: No such file or directory");
  EXPECT_PART(read_as(&sorter, "t.tsv", "path\tlabel\na.wav\tyes\n"),
              "t.tsv:1: `x` needs a number, found `path`; if this row is a header, pass --header");
  EXPECT_PART(read_as(&pedal, "t.tsv", "a.wav\ta.wav\t0.5\n"),
              "`gain` needs a number, found `a.wav`; only a `series` reads a sound. If the fields are in "
              "another order");
  EXPECT_PART(read_source(&sorter, (SeqSource){.path = "t.tsv", .rows = SEQ_ROWS_POSITIONS}, SEQ_FOR_TRAINING,
                          "a.wav\tyes\n"),
              "a sound is a whole series, so it needs a row that is an example");
  EXPECT_TEXT(read_as(&pedal, "t.tsv", "a.wav\t1\tb.wav\n"),
              "b.wav: `driven` has 1 position, but lies along `clean`, which has 2 in a.wav");
}

Test(sound, each_pair_keeps_its_knob_in_all_its_segments) {
  WRITE("c1.wav", WAV, 1, 2, 3);
  WRITE("d1.wav", WAV, 4, 5, 6);
  WRITE("c2.wav", WAV, 7, 8);
  WRITE("d2.wav", WAV, 9, 0);
  SeqSource source = {.path = "t.csv", .columns = "clean,driven,gain", .cut = {2, 2, 0}};
  EXPECT_TEXT(read_source(&pedal, source, SEQ_FOR_TRAINING, "c1.wav,d1.wav,0.5\nc2.wav,d2.wav,0.25\n"),
              "[1 2|0.5|4 5][3|0.5|6][7 8|0.25|9 0]");
  source = (SeqSource){.path = "c1.wav", .port_paths = (const char *[]){"c1.wav", "-1.5", "d1.wav"}};
  EXPECT_TEXT(read_source(&pedal, source, SEQ_FOR_TRAINING, NULL), "[1 2 3|-1.5|4 5 6]");
  source.port_paths = (const char *[]){"c1.wav", "1 2", "d1.wav"};
  EXPECT_PART(read_source(&pedal, source, SEQ_FOR_TRAINING, NULL),
              "the command line: `gain` needs 1 number, found 2");
  write_file("2", "7\n");
  source.port_paths = (const char *[]){"c1.wav", "2", "d1.wav"};
  EXPECT_TEXT(read_source(&pedal, source, SEQ_FOR_TRAINING, NULL), "[1 2 3|7|4 5 6]");
}

// Formats, rates and channels

Test(sound, other_formats_are_read_whole_or_refused) {
  static const struct {
    const char *name;
    int format;
    double tolerance;
  } files[] = {{"a.flac", FLAC, 1e-4},
               {"a.aiff", SF_FORMAT_AIFF | SF_FORMAT_PCM_16, 1e-4},
               {"a.au", SF_FORMAT_AU | SF_FORMAT_PCM_16, 1e-4},
               {"a.caf", SF_FORMAT_CAF | SF_FORMAT_PCM_16, 1e-4},
               {"a.w64", SF_FORMAT_W64 | SF_FORMAT_PCM_16, 1e-4},
               {"a.OGG", SF_FORMAT_OGG | SF_FORMAT_VORBIS, 0.1},
               {"a.opus", SF_FORMAT_OGG | SF_FORMAT_OPUS, 0.1}};
  for (int32_t i = 0; i < COUNT_OF(files); i++) {
    write_tone(files[i].name, files[i].format, 8000, 6000);
    expect_tone(files[i].name, 6000, files[i].tolerance);
    shell_ok("truncate -s -100 %s", files[i].name);
    EXPECT_PART(read_as(&mono, files[i].name, NULL), " is truncated");
  }
  write_tone("a.mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III, 8000, 6000);
  expect_tone("a.mp3", 6000, 0.1);
  write_tone("a.ogg", SF_FORMAT_OGG | SF_FORMAT_VORBIS, 8000, 100);
  shell_ok("cat a.ogg a.ogg > two.ogg");
  EXPECT_PART(read_as(&mono, "two.ogg", NULL), "two.ogg holds several sounds end to end");
}

Test(sound, flac_from_a_pipe_has_no_length) {
  write_tone("a.flac", FLAC, 8000, 70000);
  shell_ok("head -c 4 /dev/zero | dd of=a.flac bs=1 seek=22 conv=notrunc");
  expect_tone("a.flac", 70000, 1e-4);
}

Test(sound, another_rate_is_converted_to_that_of_the_first_sound) {
  write_tone("fast.wav", WAV, 44100, 441000);
  expect_tone("fast.wav", 80000, 1e-5);
  write_tone("slow.wav", WAV, 4000, 2000);
  expect_tone("slow.wav", 4000, 1e-5);
  write_sound("slow.wav", (SF_INFO){2, 4000, 1, .format = WAV}, (float[]){0, 0});
  EXPECT_TEXT(read_as(&mono, "list.tsv", NULL), "[0][0 0 0 0]");
  EXPECT_PART(last_warning, "slow.wav has a rate of 4000 Hz, and is converted to the 8000 Hz of `x`");

  write_tone("odd.wav", WAV, 1, 10);
  EXPECT_TEXT(
      read_as(&mono, "t.tsv", "first.wav\nodd.wav\n"),
      "t.tsv:2: odd.wav has a rate of 1 Hz, but `x` has 8000 Hz, and those are too far apart to convert");
  write_tone("short.wav", WAV, 44100, 1);
  EXPECT_TEXT(read_as(&mono, "t.tsv", "first.wav\nshort.wav\n"), "[0][]");
  EXPECT_PART(last_warning, "short.wav holds no samples at 8000 Hz, and is read as a series of length 0");
  write_sound("nan.wav", (SF_INFO){2, 4000, 1, .format = WAV}, (float[]){0, NAN});
  EXPECT_TEXT(read_as(&mono, "t.tsv", "first.wav\nnan.wav\n"),
              "nan.wav: sample 2 of channel 1 is not finite");
  EXPECT_TEXT(read_as(&pedal, "t.tsv", "first.wav\t1\tfirst.wav\nslow.wav\t1\tfast.wav\n"),
              "t.tsv:2: fast.wav has a rate of 44100 Hz, but slow.wav has 4000 Hz; resample one");
}

Test(sound, channels_are_mixed_down_or_repeated) {
  WRITE("one.wav", WAV, 1, 2, 3);
  write_sound("three.wav", (SF_INFO){2, 8000, 3, .format = WAV}, (float[]){1, 2, 6, 0, -3, 0});
  EXPECT_TEXT(read_as(&mono, "three.wav", NULL), "[3 -1]");
  EXPECT_PART(last_warning, "three.wav has 3 channels, and is mixed down to one for `x`");
  EXPECT_TEXT(read_as(&stereo, "one.wav", NULL), "[1 1 2 2 3 3]");
  EXPECT_TEXT(read_as(&stereo, "three.wav", NULL), "three.wav has 3 channels, but `x` is `series[2]`");
  EXPECT_TEXT(read_as(&wide, "one.wav", NULL), "one.wav has 1 channel, but `x` is `series[3]`");
}
