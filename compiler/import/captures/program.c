// The parts of a program, and of its weights, that the formats have in common.
#include "import/captures/reader.h"

#include <string.h>

void add_line(Capture *capture, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  PUSH(capture->arena, capture->lines, arena_format_list(capture->arena, format, arguments));
  va_end(arguments);
}

const char *numbered(Capture *capture, const char *stem, int index, int count) {
  return count == 1 ? stem : arena_format(capture->arena, "%s%d", stem, index + 1);
}

// Each in turn, between `before` and `after`.
static const char *list_knobs(Capture *capture, int count, const char *before, const char *after) {
  Strings knobs = {0};
  for (int i = 0; i < count; i++)
    PUSH(capture->arena, knobs,
         arena_format(capture->arena, "%s%s%s", before, numbered(capture, "knob", i, count), after));
  return arena_join(capture->arena, knobs, "");
}

void begin_model(Capture *capture, int knob_count) {
  add_line(capture, "model Amplifier(dry: series[1]%s) -> wet: series[1] along dry {",
           list_knobs(capture, knob_count, ", ", ": series[1] along dry"));
}

const char *model_inputs(Capture *capture, int knob_count) {
  if (!knob_count) return "dry";
  return arena_format(capture->arena, "concat(dry%s)", list_knobs(capture, knob_count, ", ", ""));
}

void add_weight(Capture *capture, const char *owner, const char *member, Numbers numbers) {
  if (!numbers.values) return;
  const char *path = arena_format(capture->arena, "%s%s%s", owner, *member ? "." : "", member);
  map_put_name(capture->arena, &capture->weights, path, arena_copy(capture->arena, &numbers, sizeof numbers));
}

// The rule's band of each matrix, side by side.
static Numbers gate_matrix(Arena *arena, RecurrentLayer layer, GateMapping rule) {
  int64_t inputs = rule.matrices & INPUT ? layer.input_size : 0,
          states = rule.matrices & HIDDEN ? layer.hidden_size : 0, width = inputs + states;
  float *values = NEW_ARRAY(arena, float, layer.hidden_size *width);
  for (int64_t row = 0, from = (int64_t)rule.gate * layer.hidden_size; row < layer.hidden_size;
       row++, from++) {
    float *to = values + (row * width);
    memcpy(to, layer.input.matrix + (from * layer.input.stride), (size_t)inputs * sizeof(float));
    memcpy(to + inputs, layer.hidden.matrix + (from * layer.hidden.stride), (size_t)states * sizeof(float));
  }
  return (Numbers){values, layer.hidden_size * width};
}

static Numbers gate_bias(Arena *arena, RecurrentLayer layer, GateMapping rule) {
  float *values = NEW_ARRAY(arena, float, layer.hidden_size);
  for (int row = 0, from = rule.gate * layer.hidden_size; row < layer.hidden_size; row++, from++) {
    if (rule.biases & INPUT && layer.input.bias) values[row] += layer.input.bias[from];
    if (rule.biases & HIDDEN && layer.hidden.bias) values[row] += layer.hidden.bias[from];
  }
  return (Numbers){values, layer.hidden_size};
}

void add_recurrent(Capture *capture, const char *path, RecurrentLayer layer) {
  if (!layer.input.matrix || !layer.hidden.matrix) return;
  for (int i = 0; i < MOST_RULES && layer.cell->rules[i].matrix; i++) {
    GateMapping rule = layer.cell->rules[i];
    add_weight(capture, path, rule.matrix, gate_matrix(capture->arena, layer, rule));
    add_weight(capture, path, rule.bias, gate_bias(capture->arena, layer, rule));
  }
}

const char *describe_recurrent(Capture *capture, const CellMapping *cell, int width, int layer_count) {
  if (layer_count == 1) return arena_format(capture->arena, "%s of %d", cell->module, width);
  return arena_format(capture->arena, "%s with %d layers of %d", cell->module, layer_count, width);
}
