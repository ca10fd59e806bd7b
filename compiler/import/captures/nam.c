// Neural Amp Modeler's .nam files, as NeuralAmpModelerCore plays them.
#include "import/captures/nam.h"

#include <inttypes.h>
#include <string.h>

Numbers take_numbers(Supply *supply, int64_t count) {
  supply->taken += count;
  if (!supply->all.values || supply->taken > supply->all.count) return (Numbers){0};
  return (Numbers){supply->all.values + supply->taken - count, count};
}

// Each layer has one matrix for its input and its state together, one bias, and the state that it starts in.
static void read_lstm(Field config, Supply *supply) {
  Capture *capture = config.capture;
  refuse_others(config, (const char *[]){"input_size", "hidden_size", "num_layers", "in_channels",
                                         "out_channels", NULL});
  require_one(member_of(config, "in_channels"), "several input channels");
  require_one(member_of(config, "input_size"), "several input channels");
  require_one(member_of(config, "out_channels"), "several output channels");
  const CellMapping *cell = &cell_mappings[CELL_LSTM];
  int width = field_size(member_of(config, "hidden_size"), MOST_CHANNELS, REQUIRED),
      count = field_size(member_of(config, "num_layers"), MOST_LAYERS, REQUIRED);
  capture->kind = describe_recurrent(capture, cell, width, count);

  begin_model(capture, 0);
  const char *below = "dry";
  for (int i = 0; i < count; i++) {
    const char *name = numbered(capture, "rnn", i, count), *h = numbered(capture, "start_h", i, count),
               *c = numbered(capture, "start_c", i, count);
    add_line(capture, "  param %s: [%d] = 0", h, width);
    add_line(capture, "  param %s: [%d] = 0", c, width);
    add_line(capture, "  let %s = LSTM[%d](%s, h: %s, c: %s)", name, width, below, h, c);
    below = name;

    int inputs = i ? width : 1, stride = inputs + width;
    int64_t rows = (int64_t)cell->gate_count * width;
    const float *matrix = take_numbers(supply, rows * stride).values,
                *bias = take_numbers(supply, rows).values;
    if (bias)
      add_recurrent(
          capture, name,
          (RecurrentLayer){cell, inputs, width, {matrix, bias, stride}, {matrix + inputs, NULL, stride}});
    add_weight(capture, h, "", take_numbers(supply, width));
    add_weight(capture, c, "", take_numbers(supply, width));
  }
  add_line(capture, "  return dense[1](%s)", below);
  add_line(capture, "}");
  add_weight(capture, "result", "W", take_numbers(supply, width));
  add_weight(capture, "result", "b", take_numbers(supply, 1));
}

// A new minor version may give the same fields another meaning, and a new patch may not.
static void check_version(Field field) {
  static const char *const known[] = {"0.5.", "0.6.", "0.7."};
  const char *version = field_text(field, NULL);
  for (int i = 0; i < COUNT_OF(known); i++)
    if (!strncmp(version, known[i], strlen(known[i]))) return;
  add_help(refuse_feature(field.capture, "version %s of the format", version), "versions 0.5 to 0.7 are");
}

// From a model's metadata, or else from its container's. Nothing here changes the sound, so what has an odd
// type is passed over.
static void read_credits(Capture *capture, const json_t *own, const json_t *outer) {
  static const struct {
    const char *key, *label, *unit;
  } facts[] = {
      {"name", "Name", ""},
      {"modeled_by", "Made by", ""},
      {"gear_make", "Make", ""},
      {"gear_model", "Model", ""},
      {"loudness", "Loudness", " dB"},
      {"input_level_dbu", "Input level", " dBu"},
      {"output_level_dbu", "Output level", " dBu"},
  };
  for (int i = 0; i < COUNT_OF(facts); i++) {
    const json_t *value = json_object_get(own, facts[i].key);
    if (!value || json_is_null(value)) value = json_object_get(outer, facts[i].key);
    const char *text = json_is_number(value)
                           ? arena_format(capture->arena, "%.6g%s", json_number_value(value), facts[i].unit)
                           : json_string_value(value);
    if (text && *text)
      PUSH(capture->arena, capture->credits,
           arena_format(capture->arena, "%s: %.400s", facts[i].label, text));
  }
}

// A container holds whole models of one sound, from the smallest to the largest.
static Field choose_submodel(Field container) {
  Capture *capture = container.capture;
  Field submodels = member_of(member_of(container, "config"), "submodels");
  int count = field_length(submodels, MOST_LAYERS),
      chosen = capture->options->submodel ? capture->options->submodel : count;
  if (chosen > count) report_flaw(capture, "there is no submodel %d, as the last is %d", chosen, count);
  capture->submodel = chosen;
  capture->submodel_count = count;
  return member_of(item_of(submodels, chosen - 1), "model");
}

// Gives its architecture.
static const char *read_heading(Field model) {
  check_version(member_of(model, "version"));
  read_sample_rate(member_of(model, "sample_rate"));
  return field_text(member_of(model, "architecture"), NULL);
}

void read_nam(Capture *capture, json_t *root) {
  capture->maker = "Neural Amp Modeler";
  Field model = {capture, root, ""};
  const char *architecture = read_heading(model);
  if (!strcmp(architecture, "SlimmableContainer")) {
    model = choose_submodel(model);
    architecture = read_heading(model);
  }
  read_credits(capture, json_object_get(model.json, "metadata"), json_object_get(root, "metadata"));

  bool is_lstm = !strcmp(architecture, "LSTM");
  if (!is_lstm && strcmp(architecture, "WaveNet") != 0)
    add_help(refuse_feature(capture, "the architecture `%s`", architecture), "WaveNet and LSTM are");
  Field weights = member_of(model, "weights");
  Supply supply = {field_vector(weights), 0};
  (is_lstm ? read_lstm : read_wavenet)(member_of(model, "config"), &supply);
  if (supply.taken != supply.all.count)
    report_flaw(capture, "`%s` has a length of %" PRId64 ", but %s needs %" PRId64, weights.name,
                supply.all.count, capture->kind, supply.taken);
}
