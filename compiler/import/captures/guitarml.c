// GuitarML's JSON files, which are those of Wright's CoreAudioML: `model_data` gives the sizes of a
// `SimpleRNN`, and `state_dict` holds PyTorch's tensors as nested arrays.
#include "import/captures/reader.h"

#include <string.h>

enum { MOST_INPUTS = 64 };

static const CellMapping *read_cell(Field field) {
  const char *name = field_text(field, NULL);
  for (int i = CELL_LSTM; i <= CELL_RNN; i++)
    if (!strcmp(name, cell_mappings[i].name)) return &cell_mappings[i];
  add_help(refuse_feature(field.capture, "the `unit_type` `%s`", name), "LSTM, GRU and RNN are");
  return &cell_mappings[CELL_LSTM];
}

// Takes it out, so that those left over can be refused.
static Numbers take_tensor(Field state, const char *name, int rows, int columns) {
  Numbers tensor = field_tensor(member_of(state, name), rows, columns);
  json_object_del(state.json, name);
  return tensor;
}

static RecurrentLayer take_layer(Field state, const CellMapping *cell, int index, int inputs, int width) {
  Arena *arena = state.capture->arena;
  int rows = cell->gate_count * width;
  RecurrentLayer layer = {cell, inputs, width, .input.stride = inputs, .hidden.stride = width};
  layer.input.matrix =
      take_tensor(state, arena_format(arena, "rec.weight_ih_l%d", index), rows, inputs).values;
  layer.hidden.matrix =
      take_tensor(state, arena_format(arena, "rec.weight_hh_l%d", index), rows, width).values;
  layer.input.bias = take_tensor(state, arena_format(arena, "rec.bias_ih_l%d", index), rows, 0).values;
  layer.hidden.bias = take_tensor(state, arena_format(arena, "rec.bias_hh_l%d", index), rows, 0).values;
  return layer;
}

// It counts the inputs that are added to the output.
static bool read_skip(Field field) {
  if (json_number_value(field.json) > 1) require_one(field, "a skip connection from several inputs");
  return field_switch(field, REQUIRED);
}

void read_guitarml(Capture *capture, json_t *root) {
  Field top = {capture, root, ""}, sizes = member_of(top, "model_data"), state = member_of(top, "state_dict");
  const char *model = field_text(member_of(sizes, "model"), "SimpleRNN");
  if (strcmp(model, "SimpleRNN") != 0)
    add_help(refuse_feature(capture, "the model `%s`", model), "only SimpleRNN is");
  refuse_others(sizes,
                (const char *[]){"model", "input_size", "skip", "output_size", "unit_type", "num_layers",
                                 "hidden_size", "bias_fl", "sample_rate", "samplerate", NULL});
  require_one(member_of(sizes, "output_size"), "several outputs");
  read_sample_rate(member_of(sizes, "sample_rate"));
  read_sample_rate(member_of(sizes, "samplerate"));
  const CellMapping *cell = read_cell(member_of(sizes, "unit_type"));
  int inputs = field_size(member_of(sizes, "input_size"), MOST_INPUTS, REQUIRED),
      width = field_size(member_of(sizes, "hidden_size"), MOST_CHANNELS, REQUIRED),
      count = field_size(member_of(sizes, "num_layers"), MOST_LAYERS, 1);
  capture->maker = "GuitarML";
  capture->kind = describe_recurrent(capture, cell, width, count);

  begin_model(capture, inputs - 1);
  const char *below = model_inputs(capture, inputs - 1);
  for (int i = 0; i < count; i++) {
    const char *name = numbered(capture, "rnn", i, count);
    add_line(capture, "  let %s = %s[%d](%s)", name, cell->name, width, below);
    add_recurrent(capture, name, take_layer(state, cell, i, i ? width : inputs, width));
    below = name;
  }
  add_line(capture, "  return %sdense[1](%s)", read_skip(member_of(sizes, "skip")) ? "dry + " : "", below);
  add_line(capture, "}");

  static const float zero = 0;
  bool has_bias = field_switch(member_of(sizes, "bias_fl"), true);
  add_weight(capture, "result", "W", take_tensor(state, "lin.weight", 1, width));
  add_weight(capture, "result", "b", has_bias ? take_tensor(state, "lin.bias", 1, 0) : (Numbers){&zero, 1});
  refuse_others(state, (const char *[]){NULL});
}
