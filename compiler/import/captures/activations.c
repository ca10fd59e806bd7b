#include "import/captures/activations.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_SLOPE 0.01F

// Those without settings. Each # stands for the operand.
static const struct {
  const char *name, *call;
} plain[] = {
    {"Tanh", "tanh(#)"},
    {"ReLU", "relu(#)"},
    {"Sigmoid", "sigmoid(#)"},
    {"SiLU", "silu(#)"},
    {"Softsign", "softsign(#)"},
    {"Hardtanh", "max(min(#, 1), -1)"},
    {"Hardswish", "# * hard_sigmoid(#)"},
};

static const char *apply(Arena *arena, const char *call, const char *operand) {
  for (const char *mark; (mark = strchr(call, '#'));)
    call = arena_format(arena, "%.*s%s%s", (int)(mark - call), call, operand, mark + 1);
  return call;
}

// With the fewest digits that give the same float.
static const char *spell(Arena *arena, float number) {
  for (int digits = 1;; digits++) {
    const char *text = arena_format(arena, "%.*g", digits, (double)number);
    if (strtof(text, NULL) == number) return text;
  }
}

// One for each channel, though the file may have one for all.
static Numbers read_slopes(Field settings, int width) {
  Field one = member_of(settings, "negative_slope"), each = member_of(settings, "negative_slopes");
  if (!one.json && each.json && json_array_size(each.json) != 1) return field_tensor(each, width, 0);
  float slope = field_float(one.json ? one : item_of(each, 0), DEFAULT_SLOPE),
        *values = NEW_ARRAY(settings.capture->arena, float, width);
  for (int i = 0; i < width; i++) values[i] = slope;
  return (Numbers){values, width};
}

// It is a name, or an object with the name as its `type`.
Activation read_activation(Field field, const char *operand, int width, const char *slopes) {
  Capture *capture = field.capture;
  Arena *arena = capture->arena;
  bool has_settings = json_is_object(field.json);
  Field settings = {capture, has_settings ? field.json : NULL, field.name};
  const char *name = field_text(has_settings ? member_of(field, "type") : field, NULL), *call = NULL;
  const char *known[4] = {"type"};
  Numbers trained = {0};
  for (int i = 0; i < COUNT_OF(plain); i++)
    if (!strcmp(name, plain[i].name)) call = plain[i].call;
  if (!strcmp(name, "LeakyReLU")) {
    known[1] = "negative_slope";
    float slope = field_float(member_of(settings, "negative_slope"), DEFAULT_SLOPE);
    call = slope == DEFAULT_SLOPE ? "leaky_relu(#)"
                                  : arena_format(arena, "leaky_relu[%s](#)", spell(arena, slope));
  } else if (!strcmp(name, "PReLU")) {
    known[1] = "negative_slope";
    known[2] = "negative_slopes";
    trained = read_slopes(settings, width);
    call = arena_format(arena, "(relu(#) + %s * min(0, #))", slopes);
  }
  if (!call)
    add_help(refuse_feature(capture, "the activation `%s`", name),
             "Tanh, Hardtanh, ReLU, LeakyReLU, PReLU, Sigmoid, SiLU, Hardswish and Softsign are");
  if (has_settings) refuse_others(settings, known);
  return (Activation){apply(arena, call ? call : "#", operand), trained};
}
