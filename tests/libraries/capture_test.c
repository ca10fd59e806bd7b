// `seqc import` of captures. The tests write their own, with seeded weights, and play each one both through a
// streaming library and by the plain loops here, which read the weights in the order of the file.
#include "libraries/common.h"

#include <math.h>
#include <stdarg.h>

TestSuite(capture, .init = scratch_enter, .fini = scratch_leave, .timeout = 300);

enum { LENGTH = 48, WIDEST = 8, MOST_WEIGHTS = 2048, MOST_TEXT = 1 << 16 };

typedef struct {
  int width;
  double at[LENGTH][2 * WIDEST];
} Signal;

typedef struct {
  char bytes[MOST_TEXT];
  size_t length;
} Text;

__attribute__((format(printf, 2, 3))) static void append(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text->length += (size_t)vsnprintf(text->bytes + text->length, MOST_TEXT - text->length, format, arguments);
  va_end(arguments);
  cr_assert_lt(text->length, (size_t)MOST_TEXT);
}

// Weights

static uint32_t seed = 1;
static double drawn[MOST_WEIGHTS];
static int drawn_count;

// So many multiples of 1 / 1024 from -0.75 to 0.75, which a float holds exactly.
static const double *draw(int count) {
  cr_assert_leq(drawn_count + count, MOST_WEIGHTS);
  for (int i = 0; i < count; i++) {
    seed = (seed * 1664525) + 1013904223;
    drawn[drawn_count++] = ((int)(seed >> 16) % 1537 - 768) / 1024.0;
  }
  return drawn + drawn_count - count;
}

static void append_list(Text *text, const double *numbers, int count) {
  for (int i = 0; i < count; i++) append(text, "%s%.10g", i ? ", " : "", numbers[i]);
}

// The dry sound, and then the knobs.
static Signal make_input(int width) {
  Signal input = {.width = width};
  for (int t = 0; t < LENGTH; t++)
    for (int i = 0; i < width; i++) input.at[t][i] = round(64 * sin((0.7 * t * (i + 1)) + 1)) / 64;
  return input;
}

// Has all the weights that were drawn since the last. `heading` is the other members.
static void write_nam(const char *path, const char *heading) {
  Text text = {0};
  append(&text, "{%s, \"weights\": [", heading);
  append_list(&text, drawn, drawn_count);
  append(&text, "]}");
  write_file(path, text.bytes);
  drawn_count = 0;
}

#define JSON(...) #__VA_ARGS__

// Layers

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double relu(double x) { return fmax(x, 0); }
static double leaky(double x) { return x < 0 ? 0.01 * x : x; }
static double very_leaky(double x) { return x < 0 ? 0.2 * x : x; }
static double silu(double x) { return x * sigmoid(x); }
static double softsign(double x) { return x / (1 + fabs(x)); }
static double hardtanh(double x) { return fmin(fmax(x, -1), 1); }
static double hardswish(double x) { return x * fmin(fmax(x + 3, 0), 6) / 6; }

// A causal nn.Conv1d, which draws its weights.
static Signal convolve(const Signal *x, int width, int taps, int dilation, bool has_bias) {
  const double *kernel = draw(width * x->width * taps), *bias = has_bias ? draw(width) : NULL;
  Signal y = {.width = width};
  for (int t = 0; t < LENGTH; t++)
    for (int to = 0; to < width; to++) {
      y.at[t][to] = bias ? bias[to] : 0;
      for (int from = 0; from < x->width; from++)
        for (int tap = 0; tap < taps; tap++) {
          int earlier = t - ((taps - 1 - tap) * dilation);
          if (earlier >= 0)
            y.at[t][to] += kernel[(((to * x->width) + from) * taps) + tap] * x->at[earlier][from];
        }
    }
  return y;
}

static void add_to(Signal *sum, const Signal *term) {
  sum->width = term->width;
  for (int t = 0; t < LENGTH; t++)
    for (int i = 0; i < term->width; i++) sum->at[t][i] += term->at[t][i];
}

static double dot(const double *a, const double *b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

// WaveNets

typedef struct {
  int taps, dilation;
  double (*activate)(double), (*gate)(double); // without the first, a PReLU
  bool blends;
  double slopes[WIDEST];
} Layer;

typedef struct {
  int channels, bottleneck, head_size, head_taps, head_dilation;
  bool has_head_bias;
  Layer layers[10]; // up to one without taps
} LayerArray;

static Signal activate(const Layer *layer, const Signal *sums, int width) {
  Signal active = {.width = width};
  for (int t = 0; t < LENGTH; t++)
    for (int i = 0; i < width; i++) {
      double x = sums->at[t][i],
             value = layer->activate ? layer->activate(x)
                     : x < 0         ? layer->slopes[i] * x
                                     : x,
             share = layer->gate ? layer->gate(sums->at[t][width + i]) : 1;
      active.at[t][i] = (share * value) + (layer->blends ? (1 - share) * x : 0);
    }
  return active;
}

static Signal play_wavenet(const LayerArray *arrays, int count) {
  Signal dry = make_input(1), x = dry, head = {0};
  for (const LayerArray *array = arrays; array < arrays + count; array++) {
    x = convolve(&x, array->channels, 1, 1, false);
    for (const Layer *layer = array->layers; layer->taps; layer++) {
      int width = array->bottleneck * (layer->gate ? 2 : 1);
      Signal sums = convolve(&x, width, layer->taps, layer->dilation, true);
      Signal heard = convolve(&dry, width, 1, 1, false);
      add_to(&sums, &heard);
      Signal active = activate(layer, &sums, array->bottleneck);
      Signal change = convolve(&active, array->channels, 1, 1, true);
      add_to(&head, &active);
      add_to(&x, &change);
    }
    head = convolve(&head, array->head_size, array->head_taps, array->head_dilation, array->has_head_bias);
  }
  double scale = *draw(1);
  for (int t = 0; t < LENGTH; t++) head.at[t][0] *= scale;
  return head;
}

// clang-format off
#define PLAIN_WAVENET                                                                                        \
  JSON("version": "0.5.4", "architecture": "WaveNet", "sample_rate": 48000.0, "config": {"layers": [         \
    {"input_size": 1, "condition_size": 1, "head_size": 2, "channels": 4, "kernel_size": 3,                  \
     "dilations": [1, 2, 4], "activation": "Tanh", "gated": false, "head_bias": false},                      \
    {"input_size": 4, "condition_size": 1, "head_size": 1, "channels": 2, "kernel_size": 2,                  \
     "dilations": [3, 6, 1, 2], "activation": "Tanh", "gated": true, "head_bias": true}],                    \
    "head": null, "head_scale": 0.02})
// clang-format on

static Signal write_plain_wavenet(const char *path) {
  static const LayerArray arrays[] = {
      {4, 4, 2, 1, 1, false, {{3, 1, .activate = tanh}, {3, 2, .activate = tanh}, {3, 4, .activate = tanh}}},
      {2,
       2,
       1,
       1,
       1,
       true,
       {{2, 3, tanh, .gate = sigmoid},
        {2, 6, tanh, .gate = sigmoid},
        {2, 1, tanh, .gate = sigmoid},
        {2, 2, tanh, .gate = sigmoid}}}};
  Signal wet = play_wavenet(arrays, COUNT_OF(arrays));
  write_nam(path, PLAIN_WAVENET);
  return wet;
}

// Recurrent layers

// Each takes what the input and the state add to each gate, in PyTorch's order, and moves one unit on.
typedef void Unit(const double *fresh, const double *recalled, double *h, double *c);

static void lstm(const double *fresh, const double *recalled, double *h, double *c) {
  *c = (sigmoid(fresh[1] + recalled[1]) * *c) +
       (sigmoid(fresh[0] + recalled[0]) * tanh(fresh[2] + recalled[2]));
  *h = sigmoid(fresh[3] + recalled[3]) * tanh(*c);
}

static void gru(const double *fresh, const double *recalled, double *h, double *c) {
  double kept = sigmoid(fresh[1] + recalled[1]);
  *c = tanh(fresh[2] + (sigmoid(fresh[0] + recalled[0]) * recalled[2]));
  *h = (kept * *h) + ((1 - kept) * *c);
}

static void elman(const double *fresh, const double *recalled, double *h, double *c) {
  *h = *c = tanh(*fresh + *recalled);
}

typedef struct {
  const double *matrix, *bias;
  int stride;
} Product;

static Signal recur(const Signal *x, Unit *unit, int gates, int width, Product input, Product hidden,
                    const double *first_h, const double *first_c) {
  Signal y = {.width = width};
  double c[WIDEST];
  memcpy(c, first_c, (size_t)width * sizeof *c);
  for (int t = 0; t < LENGTH; t++)
    for (int i = 0; i < width; i++) {
      const double *h = t ? y.at[t - 1] : first_h;
      double fresh[4] = {0}, recalled[4] = {0};
      for (ptrdiff_t gate = 0, row = i; gate < gates; gate++, row += width) {
        fresh[gate] = dot(input.matrix + (row * input.stride), x->at[t], x->width) + input.bias[row];
        recalled[gate] = dot(hidden.matrix + (row * hidden.stride), h, width) + hidden.bias[row];
      }
      y.at[t][i] = h[i];
      unit(fresh, recalled, &y.at[t][i], &c[i]);
    }
  return y;
}

static const double zeros[4 * WIDEST];

static Signal write_lstm(const char *path, const char *metadata) {
  enum { WIDTH = 3, LAYERS = 2 };
  Signal x = make_input(1);
  for (int i = 0; i < LAYERS; i++) {
    int stride = x.width + WIDTH;
    const double *matrix = draw(4 * WIDTH * stride), *bias = draw(4 * WIDTH), *h = draw(WIDTH),
                 *c = draw(WIDTH);
    x = recur(&x, lstm, 4, WIDTH, (Product){matrix, bias, stride}, (Product){matrix + x.width, zeros, stride},
              h, c);
  }
  Signal wet = convolve(&x, 1, 1, 1, true);
  Text heading = {0};
  // clang-format off
  append(&heading,
         JSON("version": "0.5.0", "metadata": %s, "architecture": "LSTM",
              "config": {"input_size": 1, "hidden_size": %d, "num_layers": %d}),
         metadata, WIDTH, LAYERS);
  // clang-format on
  write_nam(path, heading.bytes);
  return wet;
}

typedef struct {
  const char *name;
  Unit *unit;
  int gates, inputs, layers;
  bool skips, has_bias;
} SimpleRnn;

// With 0 columns, a vector.
static const double *draw_tensor(Text *text, const char *name, int layer, int rows, int columns) {
  const double *numbers = draw(rows * (columns ? columns : 1));
  append(text, "\"rec.%s_l%d\": [", name, layer);
  for (ptrdiff_t row = 0; columns && row < rows; row++) {
    append(text, "%s[", row ? ", " : "");
    append_list(text, numbers + (row * columns), columns);
    append(text, "]");
  }
  append_list(text, numbers, columns ? 0 : rows);
  append(text, "], ");
  return numbers;
}

static Signal write_guitarml(const char *path, SimpleRnn model) {
  enum { WIDTH = 3 };
  Text text = {0};
  // clang-format off
  append(&text,
         "{\"model_data\": " JSON({"model": "SimpleRNN", "input_size": %d, "skip": %d, "output_size": 1,
               "unit_type": "%s", "num_layers": %d, "hidden_size": %d, "bias_fl": %s}) ", \"state_dict\": {",
         model.inputs, model.skips, model.name, model.layers, WIDTH, model.has_bias ? "true" : "false");
  // clang-format on
  Signal input = make_input(model.inputs), x = input;
  for (int i = 0, rows = model.gates * WIDTH; i < model.layers; i++) {
    const double *ih = draw_tensor(&text, "weight_ih", i, rows, x.width),
                 *hh = draw_tensor(&text, "weight_hh", i, rows, WIDTH),
                 *b_ih = draw_tensor(&text, "bias_ih", i, rows, 0),
                 *b_hh = draw_tensor(&text, "bias_hh", i, rows, 0);
    x = recur(&x, model.unit, model.gates, WIDTH, (Product){ih, b_ih, x.width}, (Product){hh, b_hh, WIDTH},
              zeros, zeros);
  }
  const double *last = drawn + drawn_count;
  Signal wet = convolve(&x, 1, 1, 1, model.has_bias);
  if (model.has_bias) append(&text, "\"lin.bias\": [%.10g], ", last[WIDTH]);
  append(&text, "\"lin.weight\": [[");
  append_list(&text, last, WIDTH);
  append(&text, "]]}}");
  write_file(path, text.bytes);
  drawn_count = 0;
  if (model.skips) add_to(&wet, &input);
  return wet;
}

static const SimpleRnn pedal = {"LSTM", lstm, 4, 2, 1, true, true};

// Playing

// Through a stream of amp.seq with amp.safetensors.
static void expect_sound(const Signal *wanted, int input_count) {
  EXPECT_TEXT(shell_ok("seqc fmt --check amp.seq && seqc build amp.seq --emit static --cpu x86-64 --weights "
                       "amp.safetensors 2>&1"),
              "");
  Signal input = make_input(input_count);
  Text caller = {0}, numbers = {0};
  append(&caller, "#include \"libamp.h\"\n#include <stdio.h>\n"
                  "static _Alignas(AMPLIFIER_STATE_ALIGNMENT) char state[AMPLIFIER_STATE_SIZE];\n"
                  "int main(void) {\n  float wet;\n  amplifier_reset(state);\n");
  for (int t = 0; t < LENGTH; t++) {
    append(&caller, "  amplifier_step(state, ");
    for (int i = 0; i < input_count; i++) append(&caller, "&(float){%.10g}, ", input.at[t][i]);
    append(&caller, "&wet);\n  printf(\"%%.9g\\n\", wet);\n");
    append(&numbers, "%.9g\n", wanted->at[t][0]);
  }
  append(&caller, "}\n");
  write_file("play.c", caller.bytes);
  expect_numbers(shell_ok("cc play.c libamp.a -lm -o play && ./play"), numbers.bytes, 1e-5);
  cr_expect_gt(fabs(wanted->at[LENGTH - 1][0] - wanted->at[LENGTH - 2][0]), 1e-3,
               "the sound is too faint to tell");
}

Test(capture, a_wavenet_sounds_as_it_should) {
  Signal wet = write_plain_wavenet("amp.nam");
  EXPECT_TEXT(shell_ok("seqc import amp.nam 2>&1"), "Wrote amp.seq and amp.safetensors: a WaveNet with 3 "
                                                    "layers of 4 and 4 layers of 2, for 48000 Hz\n");
  expect_sound(&wet, 1);
  EXPECT_PART(read_file("libamp.h"), "AMPLIFIER_DRY_SAMPLE_RATE 48000");
  EXPECT_PART(read_file("libamp.h"), "AMPLIFIER_WET_SAMPLE_RATE 48000");
}

Test(capture, each_layer_of_a_wavenet_may_be_of_its_own_kind) {
  static const LayerArray arrays[] = {
      {3,
       2,
       3,
       2,
       3,
       false,
       {{2, 1, .activate = leaky},
        {2, 2, .activate = very_leaky},
        {4, 5, .slopes = {0.25, -0.5}},
        {1, 1, .gate = relu, .slopes = {0.125, 0.125}},
        {2, 7, hardtanh, sigmoid, .blends = true}}},
      {2, 3, 1, 3, 2, true, {{2, 1, softsign, .gate = hardswish}, {2, 1, softsign, .gate = silu}}}};
  Signal wet = play_wavenet(arrays, COUNT_OF(arrays));
  // clang-format off
  write_nam("amp.nam", JSON("version": "0.7.0", "architecture": "WaveNet", "config": {"layers": [
    {"input_size": 1, "condition_size": 1, "channels": 3, "bottleneck": 2,
     "head": {"out_channels": 3, "kernel_size": 2, "head_dilation": 3, "bias": false},
     "kernel_sizes": [2, 2, 4, 1, 2], "dilations": [1, 2, 5, 1, 7],
     "activation": ["LeakyReLU", {"type": "LeakyReLU", "negative_slope": 0.2},
                    {"type": "PReLU", "negative_slopes": [0.25, -0.5]},
                    {"type": "PReLU", "negative_slope": 0.125}, {"type": "Hardtanh"}],
     "gating_mode": ["none", "none", "none", "gated", "blended"],
     "secondary_activation": [null, null, null, "ReLU", "Sigmoid"],
     "head1x1": {"active": false, "out_channels": 1, "groups": 1}, "layer1x1": {"active": true, "groups": 1},
     "groups_input": 1, "conv_pre_film": {"active": false, "shift": true}, "conv_post_film": false,
     "slimmable": null},
    {"input_size": 3, "condition_size": 1, "channels": 2, "bottleneck": 3,
     "head": {"out_channels": 1, "kernel_size": 3, "head_dilation": 2, "bias": true},
     "kernel_size": 2, "dilations": [1, 1], "activation": "Softsign",
     "gating_mode": ["gated", "gated"], "secondary_activation": ["Hardswish", "SiLU"],
     "slimmable": {"method": "slice_channels_uniform", "kwargs": {"allowed_channels": [1, 2]}}}],
    "head_scale": 0.02}));
  // clang-format on
  shell_ok("seqc import amp.nam");
  expect_sound(&wet, 1);
}

Test(capture, an_lstm_starts_in_the_state_that_its_file_gives) {
  Signal wet = write_lstm("amp.nam", "null");
  EXPECT_PART(shell_ok("seqc import amp.nam 2>&1"),
              "an LSTM with 2 layers of 3, whose file gives no sample rate");
  expect_sound(&wet, 1);
  cr_expect_null(strstr(read_file("libamp.h"), "SAMPLE_RATE"));
}

Test(capture, guitarmls_models_sound_as_they_should) {
  const SimpleRnn models[] = {
      pedal, {"GRU", gru, 3, 3, 2, false, true}, {"RNN", elman, 1, 1, 1, true, false}};
  static const char *const ports[] = {"(dry: series[1], knob: series[1] along dry)",
                                      "knob2: series[1] along dry",
                                      "(dry: series[1]) -> wet: series[1] along dry"};
  for (int i = 0; i < COUNT_OF(models); i++) {
    Signal wet = write_guitarml("amp.json", models[i]);
    shell_ok("seqc import amp.json");
    expect_sound(&wet, models[i].inputs);
    EXPECT_PART(read_file("amp.seq"), ports[i]);
  }
}

Test(capture, those_of_one_size_give_one_program) {
  for (int i = 0; i < 2; i++) {
    write_plain_wavenet("a");
    write_lstm("b", "{}");
    write_guitarml("c", pedal);
    shell_ok("for name in a b c; do seqc import $name -o ${name}%d || exit; done", i);
  }
  shell_ok("for name in a b c; do cmp ${name}0.seq ${name}1.seq && ! cmp -s ${name}0.safetensors "
           "${name}1.safetensors || exit; done");
}

Test(capture, the_standard_wavenet_is_the_program_in_the_manual) {
  // clang-format off
  shell_ok("echo '{" JSON("version": "0.5.0", "architecture": "WaveNet", "config": {"layers": [
    {"input_size": 1, "condition_size": 1, "head_size": 8, "channels": 16, "kernel_size": 3,
     "dilations": [1, 2, 4, 8, 16, 32, 64, 128, 256, 512], "activation": "Tanh", "gated": false,
     "head_bias": false},
    {"input_size": 16, "condition_size": 1, "head_size": 1, "channels": 8, "kernel_size": 3,
     "dilations": [1, 2, 4, 8, 16, 32, 64, 128, 256, 512], "activation": "Tanh", "gated": false,
     "head_bias": true}],
    "head": null, "head_scale": 0.02}, "weights":) "['$(seq -s , 13802)']}' | seqc import - -o amp");
  // clang-format on
  EXPECT_TEXT(read_file("amp.seq"),
              shell_ok("sed -n '/^# A capture in/,/^```/p' '" SOURCE_DIR "/docs/import.md' | sed '$d'"));
}

Test(capture, it_can_be_trained_further) {
  write_lstm("amp.nam", "{}");
  write_file("pair.jsonl", "{\"dry\": [[0.5], [-1], [0.25]], \"wet\": [[0.3], [-0.4], [0.1]]}\n");
  shell_ok("seqc import amp.nam && cp amp.safetensors imported && seqc build amp.seq -o m");
  const char *eval = "./m eval --data pair.jsonl --weights amp.safetensors --json";
  double before = figure(shell_ok("%s", eval), "loss");
  shell_ok("./m train --from amp.safetensors --weights amp.safetensors --data pair.jsonl --updates 100 "
           "--rate 0.01");
  cr_expect_lt(figure(shell_ok("%s", eval), "loss"), before / 10);

  EXPECT_PART(shell_ok("cp amp.safetensors trained && seqc import amp.nam 2>&1"),
              "Kept the earlier amp.safetensors as amp.safetensors.old\n");
  shell_ok("cmp trained amp.safetensors.old && cmp imported amp.safetensors");
}

Test(capture, a_container_gives_its_largest_model_or_the_one_that_is_asked_for) {
  write_lstm("small", "{}");
  write_plain_wavenet("large");
  // clang-format off
  shell_ok("printf '" JSON({"version": "0.7.0", "architecture": "SlimmableContainer", "weights": [],
    "config": {"submodels": [{"max_value": 0.5, "model": %%s}, {"max_value": 1, "model": %%s}]},
    "metadata": {"name": "Both"}})
           "' \"$(cat small)\" \"$(cat large)\" >both");
  // clang-format on
  EXPECT_PART(shell_ok("seqc import large && seqc import both 2>&1"), "It is submodel 2 of 2");
  EXPECT_PART(read_file("both.seq"), "\n# Name: Both\n");
  shell_ok("cmp large.safetensors both.safetensors");
  shell_ok("seqc import small && seqc import both --submodel 1 && cmp small.safetensors both.safetensors");
  expect_refusal(1, "seqc import both --submodel 3", "there is no submodel 3, as the last is 2");
  expect_refusal(1, "seqc import small --submodel 1", "it is one model");
  expect_refusal(2, "seqc import both --submodel 0", "--submodel takes a whole number from 1");
}

Test(capture, a_sample_rate_can_be_given_where_the_file_has_none) {
  write_guitarml("amp.json", pedal);
  EXPECT_PART(shell_ok("seqc import amp.json 2>&1"), "with --sample-rate");
  EXPECT_PART(shell_ok("seqc import amp.json --sample-rate 44100 2>&1"), "for 44100 Hz\n");
  shell_ok("sed 's/\"skip\"/\"sample_rate\": 44100, &/' amp.json >rated.json && seqc import rated.json && "
           "cmp amp.safetensors rated.safetensors && seqc import rated.json --sample-rate 44100");
  expect_refusal(1, "seqc import rated.json --sample-rate 48000",
                 "made at 44100 Hz, but --sample-rate says 48000");
  expect_refusal(2, "seqc import amp.json --sample-rate 44.1", "takes a whole number of Hz");
  expect_refusal(2, "seqc import amp.json --sample-rate 48", "takes a whole number of Hz");
}

// Files

Test(capture, its_kind_is_told_by_what_it_holds) {
  write_lstm("amp.nam", "{}");
  write_guitarml("pedal.json", pedal);
  shell_ok("seqc import amp.nam && seqc import pedal.json");
  shell_ok("(printf '\\357\\273\\277\\r\\n '; sed 's/, /,\\r\\n/g' amp.nam) >Other.JSON && seqc import "
           "Other.JSON "
           "&& cmp amp.seq Other.seq && cmp amp.safetensors Other.safetensors");
  shell_ok("cp pedal.json p.nam && seqc import p.nam && cmp pedal.safetensors p.safetensors");
  expect_refusal(2, "seqc import amp.seq", "amp.seq is a program, for which `seqc import` needs --torch");
  static const char *const others[][2] = {{"", "it is empty"},
                                          {"<!DOCTYPE html>", "a web page"},
                                          {"PK\\003\\004", "a zip archive"},
                                          {"version https://git-lfs", "a pointer of Git LFS"},
                                          {"hello", "it is not JSON"}};
  for (int i = 0; i < COUNT_OF(others); i++) {
    shell_ok("printf '%s' >odd.nam", others[i][0]);
    expect_refusal(1, "seqc import odd.nam", others[i][1]);
  }
  shell_ok("iconv -t UTF-16 amp.nam >wide.nam");
  expect_refusal(1, "seqc import wide.nam", "save it as UTF-8");
  expect_refusal(1, "seqc build amp.nam", "`seqc import amp.nam`");
  expect_refusal(1, "seqc build amp.seq --emit static --weights amp.nam", "`seqc import`");
  EXPECT_PART(shell_ok("seqc import pedal.json 2>&1"), ", with a knob, whose");
  write_file("dry.txt", "1 2\n");
  expect_refusal(2,
                 "seqc run pedal.seq predict --weights pedal.safetensors --data dry=dry.txt --data knob=0.5",
                 "`knob` is a series, so it takes a file with a value for each position");
  expect_refusal(2, "seqc import amp.nam --partial", "a capture takes only -o, --submodel and --sample-rate");
  expect_refusal(2, "seqc import", "needs a capture or a .seq file");
  expect_refusal(1, "seqc import lost.nam", "cannot read lost.nam");
}

Test(capture, both_files_take_one_name) {
  write_lstm("Twin v1.2.nam", "{}");
  shell_ok("mkdir in out && mv *.nam in && cd out && mkdir far && seqc import ../in/* && "
           "for name in a.1 b.seq c.safetensors far/; do seqc import ../in/* -o $name || exit; done");
  EXPECT_TEXT(shell_ok("cd out && find . -type f | LC_ALL=C sort | tr '\\n' ,"),
              "./Twin v1.2.safetensors,./Twin v1.2.seq,./a.1.safetensors,./a.1.seq,./b.safetensors,./b.seq,"
              "./c.safetensors,./c.seq,./far/Twin v1.2.safetensors,./far/Twin v1.2.seq,");
  expect_refusal(2, "seqc import - <in/'Twin v1.2.nam'", "-o NAME");
  expect_refusal(2, "seqc import in/* -o -", "-o NAME");
  expect_refusal(1, "seqc import in/* -o nowhere/amp", "cannot write nowhere/amp.seq");
}

Test(capture, it_replaces_no_file_of_the_users) {
  write_lstm("amp.nam", "{}");
  shell_ok("seqc import amp.nam && cp amp.seq copy.seq && seqc import amp.nam -o copy");
  write_plain_wavenet("amp.nam");
  expect_refusal(1, "seqc import amp.nam -o copy", "will not write copy.seq");
  expect_refusal(1, "echo '# mine' >>amp.seq && seqc import amp.nam", "has been edited since");
  EXPECT_PART(read_file("amp.seq"), "# mine");
  shell_ok("cmp amp.safetensors copy.safetensors");

  expect_refusal(1, "echo notes >x.safetensors && seqc import amp.nam -o x", "it holds text, not weights");
  expect_refusal(1, "cp amp.nam y.seq && seqc import y.seq", "it is also an input");
  expect_refusal(1, "mkdir z.seq && seqc import amp.nam -o z", "it is a folder");
  EXPECT_TEXT(shell_ok("cmp amp.nam y.seq && echo [xyz].*"), "x.safetensors y.seq z.seq\n");
}

Test(capture, what_it_says_of_itself_stays_a_comment) {
  write_lstm("amp.nam",
             "{\"name\": \"Röhre\\nconst H = 1\\r}\\u001b \", \"modeled_by\": \"A\\tB\", \"gear_make\": [], "
             "\"gear_model\": \"\", \"loudness\": -18.5, \"input_level_dbu\": null}");
  shell_ok("seqc import amp.nam && seqc fmt --check amp.seq");
  EXPECT_PART(read_file("amp.seq"), ".\n# Name: Röhre\uFFFDconst H = 1\uFFFD}\uFFFD\n# Made by: A B\n"
                                    "# Loudness: -18.5 dB\n\nmodel Amplifier(");
}

// Refusals

typedef struct {
  const char *edit, *message; // the first is for sed
} Refusal;

static void expect_refusals(const Refusal *refusals, int count) {
  for (int i = 0; i < count; i++) {
    Text command = {0};
    append(&command, "sed -E '%s' good >bad && seqc import bad", refusals[i].edit);
    expect_refusal(1, command.bytes, refusals[i].message);
  }
  EXPECT_TEXT(shell_ok("echo bad*"), "bad\n");
}

#define IN_ARRAY(member) "s/\"gated\": true/&, " member "/"
#define IN_CONFIG(member) "s/\"config\": \\{/&" member ", /"

Test(capture, what_a_nam_file_has_beyond_these_is_refused_by_name) {
  static const Refusal refusals[] = {
      {"s/WaveNet/ConvNet/", "bad has the architecture `ConvNet`, which is not supported"},
      {"s/WaveNet/Linear/", "the architecture `Linear`"},
      {"s/0.5.4/0.4.0/", "version 0.4.0 of the format"},
      {"s/0.5.4/0.50.0/", "version 0.50.0 of the format"},
      {"s/Tanh/Fasttanh/", "the activation `Fasttanh`"},
      {"s/\"Tanh\"/{\"type\": \"Hardtanh\", \"min_val\": 0}/", "`config.layers[0].activation.min_val`"},
      {"s/\"head\": null/\"head\": {}/", "a head after its arrays of layers (`config.head`)"},
      {"s/\"head_size\": 1/\"head_size\": 2/", "several output channels"},
      {"s/\"condition_size\": 1/\"condition_size\": 3/", "a condition of several channels"},
      {"s/\"input_size\": 1/\"input_size\": 2/", "several input channels"},
      {IN_CONFIG("\"in_channels\": 2"), "several input channels (`config.in_channels` is 2)"},
      {IN_CONFIG("\"condition_dsp\": {}"), "(`config.condition_dsp`)"},
      {IN_CONFIG("\"parametric\": {}"), "`config.parametric`, which is not supported"},
      {IN_ARRAY("\"activation_post_film\": {}"), "FiLM (`config.layers[1].activation_post_film`)"},
      {IN_ARRAY("\"groups_input\": 2"), "grouped convolutions (`config.layers[1].groups_input` is 2)"},
      {IN_ARRAY("\"groups_input_mixin\": 2"), "grouped convolutions"},
      {IN_ARRAY("\"layer1x1\": {\"active\": true, \"groups\": 2}"), "grouped convolutions"},
      {IN_ARRAY("\"layer1x1\": {\"active\": false}"), "`config.layers[1].layer1x1` is not active"},
      {IN_ARRAY("\"head1x1\": {\"active\": true}"), "(`config.layers[1].head1x1`)"},
      {IN_ARRAY("\"gating_mode\": \"mixed\""), "the `gating_mode` `mixed`"},
      {IN_ARRAY("\"slimmable\": {\"method\": \"prune\"}"), "the `slimmable` method `prune`"},
      {IN_ARRAY("\"stride\": 2"), "`config.layers[1].stride`, which is not supported"},
  };
  write_plain_wavenet("good");
  expect_refusals(refusals, COUNT_OF(refusals));
}

Test(capture, a_flaw_in_a_wavenet_is_named) {
  static const Refusal refusals[] = {
      {"s/\\]\\}$/, 1]}/",
       "`weights` has a length of 373, but a WaveNet with 3 layers of 4 and 4 layers of 2 needs 372"},
      {"s/, [^,]*$/]}/", "`weights` has a length of 371"},
      {"s/, [^,]*$/, NaN]}/", "not finite"},
      {"s/, [^,]*$/, -Infinity]}/", "not finite"},
      {"s/, [^,]*$/, 1e39]}/", "`weights[371]` must be a number that is finite in 32 bits"},
      {"s/, [^,]*$/, null]}/", "`weights[371]` must be a number"},
      {"s/, [^,]*$//", "cut short"},
      {"s/\"weights\"/\"other\"/", "`weights` is missing"},
      {"s/48000.0/0.5/", "`sample_rate` must be a whole number"},
      {"s/\"channels\": 4/\"channels\": 1e30/",
       "`config.layers[0].channels` must be a whole number from 1 to 4096"},
      {"s/(\"channels\"|\"input_size\"): 4/\\1: 4096/g; s/(\"kernel_size\"): 3/\\1: 1024/",
       "needs 51589996668"},
      {"s/\\[1, 2, 4\\]/[1, 0, 4]/", "`config.layers[0].dilations[1]` must be a whole number"},
      {"s/\\[1, 2, 4\\]/[1, 2, 1048576]/", "must be a whole number from 1 to 524288"},
      {"s/\\[1, 2, 4\\]/[]/", "`config.layers[0].dilations` must be an array that is not empty"},
      {"s/\"Tanh\"/[\"Tanh\"]/", "`config.layers[0].activation` has a length of 1, but there are 3 layers"},
      {"s/\"Tanh\"/{\"type\": \"PReLU\", \"negative_slopes\": [1, 2]}/", "must be of shape [4]"},
      {"s/\"input_size\": 4/\"input_size\": 3/", "but the array before it has 4 channels"},
      {"s/\"head_size\": 2/\"head_size\": 3/", "but the head before it gives 3"},
      {"s/\"gated\": true/\"gated\": \"yes\"/", "`config.layers[1].gated` must be true or false"},
      {IN_ARRAY("\"kernel_sizes\": [2, 2, 2, 2]"), "has both `kernel_size` and `kernel_sizes`"},
  };
  write_plain_wavenet("good");
  expect_refusals(refusals, COUNT_OF(refusals));
}

Test(capture, a_flaw_in_an_lstm_is_named) {
  static const Refusal refusals[] = {
      {"s/\"hidden_size\": 3/\"hidden_size\": 4096/; s/\"num_layers\": 2/\"num_layers\": 1024/",
       "`weights` has a length of 160, but an LSTM with 1024 layers of 4096 needs 137397"},
      {"s/\"input_size\": 1/\"input_size\": 2/", "several input channels"},
      {IN_CONFIG("\"out_channels\": 2"), "several output channels"},
      {"s/\"config\"/\"other\"/", "`config` is missing"},
  };
  write_lstm("good", "{}");
  expect_refusals(refusals, COUNT_OF(refusals));
}

Test(capture, other_json_is_refused_by_name) {
  static const Refusal refusals[] = {
      {"s/SimpleRNN/GatedConvNet/", "the model `GatedConvNet`"},
      {"s/LSTM/Mamba/", "the `unit_type` `Mamba`"},
      {"s/\"skip\": 1/\"skip\": 2/", "a skip connection from several inputs"},
      {"s/\"skip\": 1, //", "`model_data.skip` is missing"},
      {"s/\"skip\"/\"bidirectional\": true, &/", "`model_data.bidirectional`, which is not supported"},
      {"s/\"output_size\": 1/\"output_size\": 2/", "several outputs"},
      {"s/\"hidden_size\": 3/\"hidden_size\": 4096/",
       "`state_dict.rec.weight_ih_l0` must be of shape [16384, 2]"},
      {"s/\"num_layers\": 1/\"num_layers\": 1024/", "`state_dict.rec.weight_ih_l1` is missing"},
      {"s/\"bias_fl\": true/\"bias_fl\": false/", "`state_dict.lin.bias`, which is not supported"},
      {"s/(bias_.h_l0\": \\[)[^,]*/\\13e38/g", "the biases that make `rnn.input.b` have no finite sum"},
      {"s/.*/{\"in_shape\": [null, null, 1], \"layers\": []}/",
       "a list of `layers`, as RTNeural and AIDA-X write"},
      {"s/.*/{}/", "neither the `architecture` of a .nam file nor the `model_data`"},
  };
  write_guitarml("good", pedal);
  expect_refusals(refusals, COUNT_OF(refusals));
}

Test(capture, a_module_takes_no_capture_with_other_equations) {
  require_tools(HAS_WASM);
  write_guitarml("own.json", pedal);
  SimpleRnn unskipped = pedal;
  unskipped.skips = false;
  write_guitarml("other.json", unskipped);
  write_file("main.mjs", "import load from './own.mjs';\nimport { readFileSync } from 'node:fs';\n"
                         "const model = await load();\nfor (const name of ['own', 'other'])\n"
                         "  try { model.load(readFileSync(name + '.safetensors')); console.log('loaded'); }\n"
                         "  catch (error) { console.log(error.message); }\n");
  EXPECT_TEXT(shell_ok("seqc import own.json && seqc import other.json && echo '# é' >>own.seq && "
                       "seqc build own.seq --emit wasm --loadable && node main.mjs"),
              "loaded\nthe weights are of a capture with other equations than the model's, such as other "
              "dilations\n");
}
