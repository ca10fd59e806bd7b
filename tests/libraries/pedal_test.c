// examples/pedal, driven by the LV2 host in host/, on captures that the tests write with seeded weights.
#include "libraries/common.h"

#include <jansson.h>
#include <math.h>

#define HOST "'" BUILD_DIR "/tests/libraries/pedal_host'"
#define BUNDLES BUILD_DIR "/tests/libraries/pedal/lv2"
#define NO_ALLOCATION "Audio thread: 0 allocated, 0 freed\n"

// The input is silent up to ONSET, which is longer than any model's memory. At 48 kHz, RAMP is 20 ms.
enum { ONSET = 4500, LENGTH = 6500, RAMP = 960 };
// A capture that is asked for between these two comes in at ONSET.
#define UNTIL_ONSET "play=4499 "
#define FROM_ONSET " play=1 play=2000"
#define ALL " play=6500"

typedef struct {
  float at[LENGTH];
} Sound;

static Sound input;

static void write_input(void) {
  FILE *file = fopen("in.f32", "wb");
  cr_assert_not_null(file);
  cr_expect_eq(fwrite(&input, sizeof input, 1, file), 1);
  fclose(file);
}

static void enter(void) {
  scratch_enter();
  setenv("LV2_PATH", BUNDLES, 1);
  for (int t = ONSET; t < LENGTH; t++) input.at[t] = 0.5F * sinf(0.03F * (float)(t - ONSET));
  write_input();
}

TestSuite(pedal, .init = enter, .fini = scratch_leave, .timeout = 300);

// Captures

static uint32_t seed = 1;

static json_t *draw(int count) {
  json_t *numbers = json_array();
  for (int i = 0; i < count; i++) {
    seed = (seed * 1664525) + 1013904223;
    json_array_append_new(numbers, json_real(((int)(seed >> 16) % 769 - 384) / 1024.0));
  }
  return numbers;
}

static json_t *draw_rows(int rows, int columns) {
  json_t *matrix = json_array();
  for (int i = 0; i < rows; i++) json_array_append_new(matrix, draw(columns));
  return matrix;
}

// As NAME.seq and NAME.safetensors.
static void import(const char *name, json_t *capture) {
  require_tools("test -x " HOST);
  cr_assert_eq(json_dump_file(capture, "capture.json", 0), 0);
  json_decref(capture);
  shell_ok("seqc import capture.json -o %s", name);
}

static void make_lstm(const char *name, int width, int inputs, int skip) {
  import(name, json_pack("{s:{s:s, s:i, s:i, s:i}, s:{s:o, s:o, s:o, s:o, s:o, s:o}}", "model_data",
                         "unit_type", "LSTM", "input_size", inputs, "hidden_size", width, "skip", skip,
                         "state_dict", "rec.weight_ih_l0", draw_rows(4 * width, inputs), "rec.weight_hh_l0",
                         draw_rows(4 * width, width), "rec.bias_ih_l0", draw(4 * width), "rec.bias_hh_l0",
                         draw(4 * width), "lin.weight", draw_rows(1, width), "lin.bias", draw(1)));
}

// The last weight scales the output.
static void make_wavenet(const char *name, json_t *arrays, int weight_count) {
  json_t *weights = draw(weight_count - 1);
  json_array_append_new(weights, json_real(0.25));
  import(name,
         json_pack("{s:s, s:s, s:i, s:{s:o, s:f}, s:o}", "version", "0.7.0", "architecture", "WaveNet",
                   "sample_rate", 48000, "config", "layers", arrays, "head_scale", 0.25, "weights", weights));
}

static json_t *standard_array(int inputs, int channels, int head, const char *activation) {
  return json_pack("{s:i, s:i, s:i, s:i, s:i, s:o, s:s, s:b, s:b}", "input_size", inputs, "condition_size", 1,
                   "channels", channels, "head_size", head, "kernel_size", 3, "dilations",
                   json_loads("[1, 2, 4, 8, 16, 32, 64, 128, 256, 512]", 0, NULL), "activation", activation,
                   "gated", false, "head_bias", head == 1);
}

static void make_standard(const char *name, const char *activation) {
  make_wavenet(name,
               json_pack("[oo]", standard_array(1, 16, 8, activation), standard_array(16, 8, 1, activation)),
               13802);
}

static void make_a2(const char *name) {
  const char *arrays =
      "[{\"input_size\": 1, \"condition_size\": 1, \"channels\": 8, \"activation\": \"LeakyReLU\","
      "  \"head\": {\"out_channels\": 1, \"kernel_size\": 16, \"bias\": true},"
      "  \"kernel_sizes\": [6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 15, 15, 6, 6, 6, 6, 6, 6, 6],"
      "  \"dilations\": [1, 3, 7, 17, 41, 101, 239, 1, 3, 7, 17, 41, 101, 239, 1, 13,"
      "                  1, 3, 7, 17, 41, 101, 239]}]";
  make_wavenet(name, json_loads(arrays, 0, NULL), 12146);
}

// Sounds

static const char *said; // by the last host

static Sound read_output(void) {
  Sound sound = {0};
  FILE *file = fopen("out.f32", "rb");
  cr_assert_not_null(file);
  cr_expect_eq(fread(&sound, sizeof sound, 1, file), 1);
  fclose(file);
  return sound;
}

// Whatever the commands are, the audio thread must not allocate.
static Sound play_at(int rate, const char *commands) {
  require_tools("test -x " HOST);
  said = shell_ok(HOST " %d %s", rate, commands);
  EXPECT_PART(said, NO_ALLOCATION);
  return read_output();
}

static Sound play(const char *commands) { return play_at(48000, commands); }

// What the executable of NAME.seq gives for `input`, which is its port `sound`. `knob` is NAN if it has none.
static Sound predict(const char *name, const char *sound, double knob) {
  json_t *samples = json_array(), *knobs = json_array();
  for (int t = 0; t < LENGTH; t++) {
    json_array_append_new(samples, json_pack("[f]", (double)input.at[t]));
    if (!isnan(knob)) json_array_append_new(knobs, json_pack("[f]", knob));
  }
  json_t *example = json_pack("{s:o, s:o}", sound, samples, "knob", knobs);
  cr_assert_eq(json_dump_file(example, "in.jsonl", 0), 0);
  json_decref(example);
  const char *text = shell_ok("seqc run %s.seq predict --weights %s.safetensors --data in.jsonl", name, name);
  Sound output;
  for (int t = 0; t < LENGTH; t++) {
    char *end = NULL;
    text += strcspn(text, "-0123456789");
    output.at[t] = strtof(text, &end);
    cr_assert_neq(end, text);
    text = end;
  }
  return output;
}

// The greatest from `start` on, where a NaN is infinite.
static double difference(const Sound *a, const Sound *b, int start) {
  double most = 0;
  for (int t = start; t < LENGTH; t++) {
    double gap = fabs((double)a->at[t] - b->at[t]);
    most = isnan(gap) ? INFINITY : fmax(most, gap);
  }
  return most;
}

#define EXPECT_NEAR(found, wanted, start, tolerance)                                                         \
  do {                                                                                                       \
    const Sound sounds[] = {found, wanted};                                                                  \
    double gap = difference(sounds, sounds + 1, start);                                                      \
    cr_expect_leq(gap, tolerance, "the sounds differ by %g", gap);                                           \
  } while (0)

static Sound crossfade(Sound from, const Sound *to, int start) {
  for (int t = start; t < LENGTH; t++)
    from.at[t] += fminf(1, (float)(t - start + 1) / RAMP) * (to->at[t] - from.at[t]);
  return from;
}

// Tests

// The executable has had silence for long, and the pedal's new capture has had only `settle`.
Test(pedal, a_wavenet_comes_in_settled_and_plays_what_the_executable_predicts) {
  make_standard("amp", "Tanh");
  Sound wanted = predict("amp", "dry", NAN);
  Sound rest;
  for (int t = 0; t < LENGTH; t++) rest.at[t] = wanted.at[t < ONSET ? ONSET - 1 : t];
  cr_assert_gt(difference(&wanted, &rest, 0), 0.01, "it should click if it is not settled");
  EXPECT_NEAR(play(UNTIL_ONSET "load=amp.safetensors" FROM_ONSET), crossfade(input, &wanted, ONSET), 0, 1e-5);
  EXPECT_TEXT(said, "Note: Seq Pedal: loaded amp.safetensors as nam_standard\n"
                    "Chosen: 'amp.safetensors'\n" NO_ALLOCATION);
}

// It starts at ONSET, and so smoothly that every rate holds all of it.
static void write_tone(int rate) {
  for (int t = ONSET; t < LENGTH; t++)
    input.at[t] = 0.5F * powf(sinf(720.0F * (float)(t - ONSET) / (float)rate), 3);
  write_input();
}

// How far what a host at `rate` heard is from a sound at 48 kHz. A latency is rounded, so this takes the best
// delay within half a sample of it.
static double resampled_difference(const Sound *heard, int rate, int latency, const Sound *wanted) {
  double least = INFINITY;
  for (int fortieths = -20; fortieths <= 20; fortieths++) {
    Sound delayed = *heard;
    for (int t = ONSET; t < LENGTH; t++) {
      double place = fmax(ONSET - 1, ONSET + ((t - ONSET - latency + (fortieths / 40.0)) * 48000 / rate));
      int before = (int)place;
      if (before + 1 >= LENGTH) break;
      delayed.at[t] =
          wanted->at[before] + ((float)(place - before) * (wanted->at[before + 1] - wanted->at[before]));
    }
    least = fmin(least, difference(heard, &delayed, 0));
  }
  return least;
}

Test(pedal, a_capture_keeps_its_tone_at_any_rate_of_the_host) {
  make_standard("wavenet", "Tanh");
  make_lstm("unrated", 20, 2, 1);
  shell_ok("seqc import capture.json --sample-rate 48000 -o lstm");
  const char *names[] = {"wavenet", "lstm"};
  const int rates[] = {8000, 44100, 96000, 192000};
  for (int i = 0; i < COUNT_OF(names); i++) {
    write_tone(48000);
    const char *commands = shell_ok("printf 'load=%s.safetensors play=0" ALL " latency'", names[i]);
    Sound wanted = play(commands);
    EXPECT_PART(said, "Latency: 0\n");
    for (int j = 0; j < COUNT_OF(rates); j++) {
      write_tone(rates[j]);
      Sound heard = play_at(rates[j], commands);
      const char *latency = strstr(said, "Latency: ");
      cr_assert_not_null(latency);
      double error = resampled_difference(&heard, rates[j], (int)strtol(latency + 9, NULL, 10), &wanted);
      cr_expect_leq(error, 1e-3, "%s at %d Hz is off by %g", names[i], rates[j], error);
      const char *ways[] = {"block=1", "block=300 in-place"};
      for (int k = 0; k < COUNT_OF(ways); k++)
        EXPECT_NEAR(play_at(rates[j], shell_ok("printf '%s %s'", ways[k], commands)), heard, 0, 0);
    }
  }
  play_at(44100, "load=unrated.safetensors" ALL);
  EXPECT_PART(
      said,
      "Warning: Seq Pedal: unrated.safetensors gives no sample rate, so it plays at the host's 44100 Hz");
  play_at(500, "load=lstm.safetensors" ALL);
  EXPECT_PART(said, "its sample rate of 48000 Hz is too far from the host's 500 Hz");
}

Test(pedal, a_resampled_capture_comes_in_settled) {
  make_standard("amp", "Tanh");
  Sound heard = play("load=amp.safetensors" ALL);
  float rest = heard.at[ONSET - 1];
  cr_assert_gt(fabsf(rest), 0.01);
  const int ramp = RAMP * 44100 / 48000;
  Sound fresh = play_at(44100, "load=amp.safetensors play=2000 reactivate play=4500");
  for (int t = 0; t < ramp; t++)
    cr_assert_float_eq(fresh.at[2000 + t], rest * (float)(t + 1) / (float)ramp, 1e-5, "at %d", t);
}

Test(pedal, the_knob_is_held_while_settling_and_turns_smoothly) {
  make_lstm("amp", 20, 2, 1);
  Sound high = predict("amp", "dry", 1), low = play("knob=0 load=amp.safetensors" ALL);
  cr_assert_gt(fabsf(high.at[ONSET] - low.at[ONSET]), 0.01);
  EXPECT_NEAR(play("knob=1 " UNTIL_ONSET "load=amp.safetensors" FROM_ONSET), crossfade(input, &high, ONSET),
              0, 1e-5);
  EXPECT_NEAR(play("knob=7 load=amp.safetensors" ALL), high, ONSET, 1e-5);

  Sound turned = play("knob=0 load=amp.safetensors play=2000 knob=1 play=4500");
  EXPECT_NEAR(turned, high, ONSET, 1e-5);
  for (int t = 2000; t < ONSET; t++)
    cr_assert_lt(fabsf(turned.at[t] - turned.at[t - 1]), 2 * fabsf(high.at[ONSET] - low.at[ONSET]) / RAMP);
}

Test(pedal, gain_comes_before_the_capture_and_level_after_it) {
  EXPECT_NEAR(play(ALL), input, 0, 0);
  Sound louder = input;
  for (int t = 0; t < LENGTH; t++) louder.at[t] *= 10;
  EXPECT_NEAR(play("play=4500 gain=20 play=2000"), crossfade(input, &louder, ONSET), 0, 1e-5);
  EXPECT_NEAR(play("play=4500 level=20 play=2000"), crossfade(input, &louder, ONSET), 0, 1e-5);

  make_lstm("amp", 20, 1, 1);
  Sound driven = play("gain=20 level=-20 load=amp.safetensors" ALL);
  input = louder;
  write_input();
  Sound wanted = play("load=amp.safetensors" ALL);
  for (int t = 0; t < LENGTH; t++) wanted.at[t] /= 10;
  EXPECT_NEAR(driven, wanted, ONSET, 1e-6);
}

Test(pedal, it_plays_each_kind_of_capture_that_it_lists) {
  make_a2("nam_a2");
  make_standard("nam_standard", "Tanh");
  make_lstm("guitarml_20", 20, 1, 1);
  make_lstm("guitarml_20_knob", 20, 2, 1);
  make_lstm("guitarml_40", 40, 1, 1);
  make_lstm("guitarml_40_knob", 40, 2, 1);
  const char *names = "ls '" SOURCE_DIR "/examples/pedal/models' | sed 's/.seq$//'";
  EXPECT_TEXT(shell_ok("for name in $(%s); do " HOST " 48000 load=$name.safetensors" ALL
                       " | sed -En 's/^Note: .* as (\\w+).*/\\1/p'; done",
                       names),
              shell_ok("%s", names));
}

Test(pedal, a_swap_is_a_crossfade_whatever_the_blocks_are) {
  make_standard("a", "Tanh");
  make_lstm("b", 20, 2, 1);
  make_lstm("c", 40, 1, 1);
  Sound a = play("load=a.safetensors" ALL), b = play("load=b.safetensors" ALL);
  cr_assert_gt(difference(&a, &b, ONSET), 0.1);
  const char *swap = "load=a.safetensors play=0 " UNTIL_ONSET "load=b.safetensors" FROM_ONSET;
  Sound swapped = play(swap);
  EXPECT_NEAR(swapped, crossfade(a, &b, ONSET), ONSET - 1, 1e-5);
  const char *ways[] = {"block=1", "block=257 in-place", "block=8192"};
  for (int i = 0; i < COUNT_OF(ways); i++)
    EXPECT_NEAR(play(shell_ok("printf '%s %s'", ways[i], swap)), swapped, 0, 0);

  // Of those that come during a crossfade, the last follows it. An empty path is the dry sound.
  EXPECT_NEAR(play("load=a.safetensors " UNTIL_ONSET
                   "load=b.safetensors play=1 play=100 load=c.safetensors play=100 "
                   "load= block=2000 play=1 play=1799"),
              crossfade(swapped, &input, ONSET + RAMP), ONSET - 1, 1e-6);
  // The old sound goes on while the worker is busy.
  EXPECT_NEAR(play("block=100 load=a.safetensors play=2400 slow=20 load=b.safetensors play=4100"), swapped,
              ONSET - 1, 1e-5);
}

Test(pedal, the_worker_frees_old_captures_and_the_audio_thread_never_allocates) {
  make_lstm("amp", 20, 1, 1);
  play("load=amp.safetensors play=1100 held load=amp.safetensors load=amp.safetensors load=missing play=100 "
       "load=amp.safetensors play=5300 held");
  const char *first = strstr(said, "Held: "), *second = first ? strstr(first + 1, "Held: ") : NULL;
  cr_assert_not_null(second);
  cr_expect_gt(strtol(first + 6, NULL, 10), 0);
  cr_expect_eq(strtol(second + 6, NULL, 10), strtol(first + 6, NULL, 10), "%s", said);

  // The count does see each function, and the plug-in's own calls.
  EXPECT_TEXT(shell_ok(HOST " 48000 waste"), "Audio thread: 4 allocated, 4 freed\n");
  Sound wanted = play(UNTIL_ONSET "load=amp.safetensors" FROM_ONSET);
  const char *free_wheeling =
      shell_ok(HOST " 48000 free-wheel play=4500 load=amp.safetensors play=2000 | tail -1");
  cr_expect(!strstr(free_wheeling, " 0 allocated") && !strstr(free_wheeling, " 0 freed"), "%s",
            free_wheeling);
  EXPECT_NEAR(read_output(), wanted, 0, 0);
}

Test(pedal, its_state_comes_back_and_the_sound_starts_without_a_click) {
  make_standard("amp", "Tanh");
  play("save=$PWD/empty" ALL);
  Sound wanted = play("load=$PWD/amp.safetensors" ALL " save=$PWD/session"), silence = {0}, settled = wanted;
  for (int t = 0; t < ONSET; t++) settled.at[t] = wanted.at[ONSET - 1];
  cr_assert_gt(fabsf(settled.at[0]), 0.01);
  EXPECT_NEAR(play("restore=session" ALL), crossfade(silence, &settled, 0), 0, 1e-5);
  EXPECT_PART(said, "/amp.safetensors'\n");
  EXPECT_NEAR(play("restore=session play=4500 restore=empty play=2000"), crossfade(wanted, &input, ONSET),
              ONSET, 1e-5);
  EXPECT_PART(said, "Chosen: ''\n");
  play("play=100 ask play=6400");
  EXPECT_TEXT(said, "Chosen: ''\n" NO_ALLOCATION);

  // A session outlives its capture's absence.
  shell_ok("mv amp.safetensors away");
  EXPECT_NEAR(play("restore=session" ALL " save=$PWD/again"), input, 0, 0);
  EXPECT_PART(said, "amp.safetensors: No such file or directory\n");
  shell_ok("mv away amp.safetensors");
  EXPECT_NEAR(play("restore=again" ALL), wanted, ONSET, 1e-5);

  // Activating it forgets what it has heard.
  for (int t = 0; t < 2000; t++) input.at[t] = t == 1999 ? 1 : 0.5F;
  write_input();
  EXPECT_NEAR(play("restore=session play=2000 reactivate play=4500"), crossfade(silence, &settled, 2000),
              2000, 1e-5);
}

Test(pedal, a_bad_file_is_named_with_its_fault_and_the_old_sound_goes_on) {
  make_lstm("amp", 20, 1, 1);
  make_lstm("wide", 24, 1, 1);
  make_lstm("no-skip", 20, 1, 0);
  make_standard("relu", "ReLU");
  shell_ok("mkdir folder && : >empty && head -c 100 amp.safetensors >headless && head -c -4 amp.safetensors "
           ">short");
  shell_ok("(cat short && printf '\\0\\0\\300\\177') >nan");
  shell_ok("edit() { LC_ALL=C sed \"$1\" amp.safetensors >$2; } && edit 's/{\"__/[\"__/' damaged && "
           "edit s/F32/F16/ half && edit s/seq.1/seq\\\\/2/ newer && edit s/result.b/result.c/ renamed && "
           "edit 's/\"type.dry\":\"series\"/\"mean.dry\":\"[0.25]\"/' units");
  static const struct {
    const char *file, *cause;
  } faults[] = {
      {"missing", "No such file or directory"},
      {"folder", "Is a directory"},
      {"empty", "the file is cut short"},
      {"headless", "the file is cut short"},
      {"short", "the file is cut short"},
      {"capture.json", "it is not a .safetensors file; `seqc import` makes one of a .nam or GuitarML file"},
      {"damaged", "its header is damaged"},
      {"newer", "its format is seq/2"},
      {"half", "is in F16, and not F32"},
      {"nan", "it has a number that is not finite"},
      {"renamed", "The nearest is guitarml_20, but it lacks `result.b`."},
      {"units", "The nearest is guitarml_20, but it also has `mean.dry`."},
      {"wide.safetensors", "but its `result.W` has another shape."},
      {"no-skip.safetensors", "The nearest is guitarml_20, but it has other equations."},
      {"relu.safetensors", "cannot load relu.safetensors: it fits none of the pedal's models. The nearest is "
                           "nam_standard, but it has other equations. Put its .seq file in models/"},
  };
  Sound wanted = play("load=amp.safetensors" ALL);
  for (int i = 0; i < COUNT_OF(faults); i++) {
    EXPECT_NEAR(play(shell_ok("printf 'load=amp.safetensors play=5000 load=%s play=1500'", faults[i].file)),
                wanted, 0, 0);
    const char *error = strstr(said, "Error: ");
    cr_assert_not_null(error, "%s was taken", faults[i].file);
    EXPECT_PART(error, faults[i].cause);
    EXPECT_PART(error, "\nChosen: 'amp.safetensors'\n");
  }

  input.at[3000] = NAN;
  input.at[3001] = INFINITY;
  write_input();
  EXPECT_NEAR(play("load=amp.safetensors" ALL), wanted, 0, 0);
}

Test(pedal, lv2s_own_tools_accept_the_bundle) {
  require_tools("test -x " HOST " && command -v lv2info && command -v sord_validate");
  EXPECT_TEXT(shell_ok("lv2ls 2>&1"), "urn:seq:pedal\n");
  EXPECT_PART(shell_ok("lv2info urn:seq:pedal"), "Seq Pedal");
  EXPECT_PART(shell_ok("lv2_validate '" BUNDLES "'/seq-pedal.lv2/*.ttl"), "Found 0 errors");
  EXPECT_TEXT(shell_ok("nm -D --defined-only -j '" BUNDLES "/seq-pedal.lv2/pedal.so' | grep -v '^_'"),
              "lv2_descriptor\n");
}

Test(pedal, an_installed_seq_builds_it_for_models_of_ones_own) {
  require_tools("test -x " HOST);
  shell_ok("cmake --install '" BUILD_DIR "' --prefix 'a prefix' && mkdir mine && "
           "cp 'a prefix/share/doc/seq/examples/guitar/guitar.seq' mine");
  write_file("mine/Scaled 1.seq",
             "model M(clean: series[1](standardize: true)) -> distorted: series[1](standardize: true) "
             "along clean = dense[1](clean)\n");
  write_file("mine/plain.seq", "model M(x: series[1]) -> y: series[1] along x = dense[1](x)\n");
  write_file("mine/skip.seq", "model M(x: series[1]) -> y: series[1] along x = x + dense[1](x)\n");
  const char *configure = "cmake -S 'a prefix/share/doc/seq/examples/pedal' -B built -DMODELS=mine "
                          "-DCMAKE_PREFIX_PATH=\"$PWD/a prefix\"";
  shell_ok("%s && cmake --build built", configure);
  setenv("LV2_PATH", shell_ok("printf %%s \"$PWD/built/lv2\""), 1);

  write_file("pairs.jsonl", "{\"clean\": [[0.5], [-0.25], [1]], \"distorted\": [[1], [0], [0.75]]}\n");
  shell_ok(
      "cp mine/guitar.seq . && cp 'mine/Scaled 1.seq' scaled.seq && for name in guitar scaled; do "
      "seqc run $name.seq train --data pairs.jsonl --updates 5 --weights $name.safetensors || exit; done");
  EXPECT_NEAR(play("load=guitar.safetensors" ALL), predict("guitar", "clean", NAN), ONSET, 1e-5);
  EXPECT_NEAR(play("load=scaled.safetensors" ALL), predict("scaled", "clean", NAN), ONSET, 1e-5);

  shell_ok("LC_ALL=C sed 's/\"mean/\"MEAN/g; s/\"deviation/\"DEVIATION/g' scaled.safetensors >unscaled");
  play("load=unscaled" ALL);
  EXPECT_PART(said, "it fits both plain and skip");

  write_file("mine/stereo.seq", "model M(x: series[2]) -> y: series[1] along x = dense[1](x)\n");
  EXPECT_PART(shell("%s 2>&1 | tr -s ' \\n' ' '", configure).out,
              "stereo.seq must take a sound and at most one knob");
}
