// The WaveNet of a .nam file. It has one or more arrays of residual layers, each of which also hears the dry
// sound. An array's head takes the sum of its layers' activations, and starts the next array's sum.
//
// Each kind of layer becomes a definition, and each array a family. Neighbours that differ only in a dilation
// that doubles share an equation.
#include "import/captures/activations.h"
#include "import/captures/nam.h"

#include <string.h>

enum { MOST_ARRAYS = 16 };
#define SLICING "slice_channels_uniform"

typedef struct {
  int definition; // its place among them
  int taps, dilation;
} Layer;

typedef struct {
  const char *name, *skips, *head; // of its equations
  int input_size, channels, bottleneck;
  int head_size, head_taps, head_dilation;
  bool has_head_bias;
  LIST(Layer) layers;
} LayerArray;

typedef struct {
  Capture *capture;
  Supply *supply;
  Strings definitions; // the equations of each
  LIST(LayerArray) arrays;
} WaveNet;

// Weights

// The file has a kernel as PyTorch does, [outputs][inputs][taps], and `Conv` wants [outputs][taps][inputs].
static void take_convolution(WaveNet *net, const char *path, int outputs, int inputs, int taps,
                             bool has_bias) {
  Numbers kernel = take_numbers(net->supply, (int64_t)outputs * inputs * taps);
  float *turned = NEW_ARRAY(net->capture->arena, float, kernel.count);
  for (int64_t at = 0; at < kernel.count; at++) {
    int64_t tap = at % taps, input = at / taps % inputs, output = at / taps / inputs;
    turned[(((output * taps) + tap) * inputs) + input] = kernel.values[at];
  }
  add_weight(net->capture, path, "W", (Numbers){turned, kernel.count});
  if (has_bias) add_weight(net->capture, path, "b", take_numbers(net->supply, outputs));
}

// Layers

typedef enum { UNGATED, GATED, BLENDED } Gating;

static Gating read_gating(Field array, int index, int count) {
  static const char *const names[] = {[UNGATED] = "none", [GATED] = "gated", [BLENDED] = "blended"};
  Field mode = member_of(array, "gating_mode");
  if (!mode.json) return field_switch(member_of(array, "gated"), false) ? GATED : UNGATED;
  const char *name = field_text(item_or_all(mode, index, count), NULL);
  for (int i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(name, names[i])) return (Gating)i;
  refuse_feature(array.capture, "the `gating_mode` `%s`", name);
  return UNGATED;
}

// Gives its call. A PReLU adds an equation and a weight.
static const char *activate(Field field, const char *path, const char *operand, int width, const char *slopes,
                            Strings *equations) {
  Arena *arena = field.capture->arena;
  Activation activation = read_activation(field, operand, width, slopes);
  if (activation.slopes.values) PUSH(arena, *equations, arena_format(arena, "param %s: [C] = 0.25", slopes));
  add_weight(field.capture, path, slopes, activation.slopes);
  return activation.call;
}

static int find_definition(WaveNet *net, Strings equations) {
  const char *body = arena_join(net->capture->arena, equations, "\n  ");
  EACH(definition, net->definitions)
    if (!strcmp(definition, body)) return definition_index;
  PUSH(net->capture->arena, net->definitions, body);
  return net->definitions.count - 1;
}

// With a gate, the convolution is twice as wide, and its second half is the gate's.
static int define_layer(WaveNet *net, Field array, int index, int count, const char *path, int width,
                        Gating gating) {
  Arena *arena = net->capture->arena;
  Strings equations = {0};
  const char *value = activate(item_or_all(member_of(array, "activation"), index, count), path,
                               gating ? "sums[:C]" : "sums", width, "slopes", &equations),
             *gate = "sigmoid(sums[C:])", *outputs = gating ? "2 * C" : "C";
  Field second = member_of(array, "secondary_activation");
  if (gating && second.json && member_of(array, "gating_mode").json)
    gate = activate(item_or_all(second, index, count), path, "sums[C:]", width, "gate_slopes", &equations);
  PUSH(arena, equations, arena_format(arena, "let conv = Conv[%s, taps, dilation](x)", outputs));
  PUSH(arena, equations, arena_format(arena, "let sums = conv + dense[%s](dry, bias: none)", outputs));
  if (gating == BLENDED) PUSH(arena, equations, arena_format(arena, "let share = %s", gate));
  PUSH(arena, equations,
       gating == BLENDED ? arena_format(arena, "let active = share * %s + (1 - share) * sums[:C]", value)
       : gating == GATED ? arena_format(arena, "let active = %s * %s", value, gate)
                         : arena_format(arena, "let active = %s", value));
  PUSH(arena, equations, "return x + dense[size(x)](active)");
  return find_definition(net, equations);
}

static Layer read_layer(WaveNet *net, Field field, const LayerArray *array, int index, int count) {
  Arena *arena = net->capture->arena;
  const char *path = arena_format(arena, "%s.%d", array->name, index + 1);
  Field one_size = member_of(field, "kernel_size"), sizes = member_of(field, "kernel_sizes");
  if (one_size.json && sizes.json)
    report_flaw(net->capture, "`%s` has both `kernel_size` and `kernel_sizes`", field.name);
  Gating gating = read_gating(field, index, count);
  Layer layer = {.definition = define_layer(net, field, index, count, path, array->bottleneck, gating)};
  layer.taps = field_size(sizes.json ? item_or_all(sizes, index, count) : one_size, MOST_TAPS, REQUIRED);
  layer.dilation = field_size(item_of(member_of(field, "dilations"), index), MOST_DILATION, REQUIRED);

  int width = array->bottleneck * (gating ? 2 : 1);
  take_convolution(net, arena_format(arena, "%s.conv", path), width, array->channels, layer.taps, true);
  take_convolution(net, arena_format(arena, "%s.sums", path), width, 1, 1, false);
  take_convolution(net, arena_format(arena, "%s.result", path), array->channels, array->bottleneck, 1, true);
  return layer;
}

// Arrays

static void refuse_extras(Field array) {
#define FILMS                                                                                                \
  "conv_pre_film", "conv_post_film", "input_mixin_pre_film", "input_mixin_post_film", "activation_pre_film", \
      "activation_post_film", "layer1x1_post_film", "head1x1_post_film"
  static const char *const films[] = {FILMS};
  static const char *const known[] = {"input_size",
                                      "condition_size",
                                      "channels",
                                      "bottleneck",
                                      "dilations",
                                      "kernel_size",
                                      "kernel_sizes",
                                      "activation",
                                      "secondary_activation",
                                      "gated",
                                      "gating_mode",
                                      "head",
                                      "head_size",
                                      "head_bias",
                                      "head1x1",
                                      "layer1x1",
                                      "groups_input",
                                      "groups_input_mixin",
                                      "slimmable",
                                      FILMS,
                                      NULL};
  refuse_others(array, known);
  for (int i = 0; i < COUNT_OF(films); i++) {
    Field film = member_of(array, films[i]);
    if (film.json && !json_is_false(film.json) && field_switch(member_of(film, "active"), true))
      refuse_feature(array.capture, "FiLM (`%s`)", film.name);
  }
  // With this method, an array at its full size is an ordinary one.
  const char *slimming = field_text(member_of(member_of(array, "slimmable"), "method"), SLICING);
  if (strcmp(slimming, SLICING) != 0) refuse_feature(array.capture, "the `slimmable` method `%s`", slimming);
  Field to_head = member_of(array, "head1x1"), to_next = member_of(array, "layer1x1");
  if (to_head.json && field_switch(member_of(to_head, "active"), REQUIRED))
    refuse_feature(array.capture, "a convolution from each layer to the head (`%s`)", to_head.name);
  if (!field_switch(member_of(to_next, "active"), true))
    refuse_feature(array.capture, "layers without a residual convolution (`%s` is not active)", to_next.name);
  require_one(member_of(to_next, "groups"), "grouped convolutions");
  require_one(member_of(array, "groups_input"), "grouped convolutions");
  require_one(member_of(array, "groups_input_mixin"), "grouped convolutions");
  require_one(member_of(array, "condition_size"), "a condition of several channels");
}

static void read_head(Field field, LayerArray *array) {
  Field head = member_of(field, "head");
  if (head.json)
    refuse_others(head, (const char *[]){"out_channels", "kernel_size", "head_dilation", "bias", NULL});
  array->head_size = field_size(head.json ? member_of(head, "out_channels") : member_of(field, "head_size"),
                                MOST_CHANNELS, REQUIRED);
  array->has_head_bias =
      field_switch(head.json ? member_of(head, "bias") : member_of(field, "head_bias"), REQUIRED);
  array->head_taps = field_size(member_of(head, "kernel_size"), MOST_TAPS, head.json ? REQUIRED : 1);
  array->head_dilation = field_size(member_of(head, "head_dilation"), MOST_DILATION, 1);
}

static void check_join(Field field, const LayerArray *array, const LayerArray *before) {
  if (array->input_size != before->channels)
    report_flaw(field.capture, "`%s.input_size` is %d, but the array before it has %d channels", field.name,
                array->input_size, before->channels);
  if (array->bottleneck != before->head_size)
    report_flaw(field.capture,
                "the layers of `%s` give %d channels to its head, but the head before it gives %d",
                field.name, array->bottleneck, before->head_size);
}

static void read_array(WaveNet *net, Field field, int index, int count) {
  Capture *capture = net->capture;
  refuse_extras(field);
  LayerArray array = {numbered(capture, "layers", index, count), numbered(capture, "skips", index, count),
                      .head = numbered(capture, "head", index, count)};
  array.input_size = field_size(member_of(field, "input_size"), MOST_CHANNELS, REQUIRED);
  array.channels = field_size(member_of(field, "channels"), MOST_CHANNELS, REQUIRED);
  array.bottleneck = field_size(member_of(field, "bottleneck"), MOST_CHANNELS, array.channels);
  read_head(field, &array);
  if (index)
    check_join(field, &array, &net->arrays.items[index - 1]);
  else
    require_one(member_of(field, "input_size"), "several input channels");
  if (index == count - 1 && array.head_size != 1)
    refuse_feature(capture, "several output channels (the head of `%s` gives %d)", field.name,
                   array.head_size);

  take_convolution(net, arena_format(capture->arena, "%s.0", array.name), array.channels, array.input_size, 1,
                   false);
  int layer_count = field_length(member_of(field, "dilations"), MOST_LAYERS);
  for (int i = 0; i < layer_count && !capture->has_failed; i++)
    PUSH(capture->arena, array.layers, read_layer(net, field, &array, i, layer_count));
  take_convolution(net, array.head, array.head_size, array.bottleneck, array.head_taps, array.has_head_bias);
  PUSH(capture->arena, net->arrays, array);
}

// The program

static bool doubles(Layer before, Layer layer) {
  return layer.definition == before.definition && layer.taps == before.taps &&
         layer.dilation == 2 * before.dilation;
}

// The members from `first` to `last`, which count from 1.
static void write_layers(const WaveNet *net, const LayerArray *array, int first, int last) {
  Capture *capture = net->capture;
  Arena *arena = capture->arena;
  Layer layer = array->layers.items[first - 1];
  const char *name = array->name,
             *definition = numbered(capture, "Residual", layer.definition, net->definitions.count);
  if (first == last) {
    add_line(capture, "  let %s[%d] = %s[%d, %d, %d](%s[%d], dry)", name, first, definition,
             array->bottleneck, layer.taps, layer.dilation, name, first - 1);
    return;
  }
  add_line(capture, "  let %s[k in %d..%d] = %s[%d, %d, %s2 ^ (k - %d)](%s[k - 1], dry)", name, first, last,
           definition, array->bottleneck, layer.taps,
           layer.dilation > 1 ? arena_format(arena, "%d * ", layer.dilation) : "", first, name);
}

// `dense` takes one position. `Conv` always has a bias, so a head of several taps without one lists them.
static const char *head_call(Arena *arena, const LayerArray *array) {
  const char *sum = arena_format(arena, "%s[%d]", array->skips, array->layers.count);
  if (array->head_taps > 1 && array->has_head_bias)
    return arena_format(arena, "Conv[%d, %d%s](%s)", array->head_size, array->head_taps,
                        array->head_dilation > 1 ? arena_format(arena, ", %d", array->head_dilation) : "",
                        sum);
  Strings inputs = {0};
  for (int tap = array->head_taps - 1; tap > 0; tap--)
    PUSH(arena, inputs, arena_format(arena, "shift(%s, %d)", sum, tap * array->head_dilation));
  PUSH(arena, inputs, sum);
  if (!array->has_head_bias) PUSH(arena, inputs, "bias: none");
  return arena_format(arena, "dense[%d](%s)", array->head_size, arena_join(arena, inputs, ", "));
}

// `before` is NULL for the first.
static void write_array(const WaveNet *net, const LayerArray *array, const LayerArray *before) {
  Capture *capture = net->capture;
  int count = array->layers.count;
  add_line(capture, "  let %s[0] = dense[%d](%s, bias: none)", array->name, array->channels,
           before ? arena_format(capture->arena, "%s[%d]", before->name, before->layers.count) : "dry");
  for (int first = 1, last = 1; first <= count; first = ++last) {
    while (last < count && doubles(array->layers.items[last - 1], array->layers.items[last])) last++;
    write_layers(net, array, first, last);
  }
  add_line(capture, "  let %s[0] = %s", array->skips, before ? before->head : "0");
  add_line(capture, "  let %s[k in 1..%d] = %s[k - 1] + %s[k].active", array->skips, count, array->skips,
           array->name);
  add_line(capture, "  let %s = %s\n", array->head, head_call(capture->arena, array));
}

static void write_program(const WaveNet *net) {
  Capture *capture = net->capture;
  EACH(body, net->definitions)
    add_line(capture, "layer %s[C, taps, dilation](x, dry) {\n  %s\n}\n",
             numbered(capture, "Residual", body_index, net->definitions.count), body);
  begin_model(capture, 0);
  const LayerArray *before = NULL;
  for (int i = 0; i < net->arrays.count; before = &net->arrays.items[i++])
    write_array(net, &net->arrays.items[i], before);
  add_line(capture, "  param head_scale: [](rate: 0) = 0.02");
  add_line(capture, "  return head_scale * %s", net->arrays.items[net->arrays.count - 1].head);
  add_line(capture, "}");
}

static const char *describe(const WaveNet *net) {
  Arena *arena = net->capture->arena;
  Strings parts = {0};
  EACH(array, net->arrays)
    PUSH(arena, parts,
         arena_format(arena, "%d layer%s of %d", array.layers.count, array.layers.count == 1 ? "" : "s",
                      array.channels));
  return arena_format(arena, "a WaveNet with %s", arena_join(arena, parts, " and "));
}

void read_wavenet(Field config, Supply *supply) {
  Capture *capture = config.capture;
  WaveNet net = {capture, .supply = supply};
  Field condition = member_of(config, "condition_dsp"), head = member_of(config, "head"),
        arrays = member_of(config, "layers");
  if (condition.json)
    refuse_feature(capture, "a second model that makes its condition (`%s`)", condition.name);
  if (head.json) refuse_feature(capture, "a head after its arrays of layers (`%s`)", head.name);
  refuse_others(config, (const char *[]){"layers", "head_scale", "in_channels", NULL});
  require_one(member_of(config, "in_channels"), "several input channels");
  int count = field_length(arrays, MOST_ARRAYS);
  for (int i = 0; i < count; i++) read_array(&net, item_of(arrays, i), i, count);
  // It is the last weight that is played, whatever the config's `head_scale` says.
  add_weight(capture, "head_scale", "", take_numbers(supply, 1));
  capture->kind = describe(&net);
  if (net.arrays.count > 0 && !capture->has_failed) write_program(&net);
}
