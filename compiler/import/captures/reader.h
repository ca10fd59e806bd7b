// What the readers of the formats share. A reader turns a capture's JSON into a program and its weights.
//
// Only the first flaw is reported. After one, each function here still gives something that is safe to use,
// so a reader need not look at every result.
#pragma once

#include "base/diagnostic.h"
#include "import/captures/capture.h"
#include "import/cells.h"

#include <jansson.h>

// Far above any real capture's, and low enough that no count of weights overflows and every `shift` is
// allowed.
enum { MOST_CHANNELS = 4096, MOST_TAPS = 1024, MOST_DILATION = 1 << 19, MOST_LAYERS = 1024 };

typedef struct {
  const float *values; // NULL after a flaw
  int64_t count;
} Numbers;

typedef struct {
  Arena *arena;
  const CaptureOptions *options;
  Diagnostics *diagnostics;
  bool has_failed;

  const char *kind;             // as in "an LSTM of 20"
  const char *maker;            // of the format
  Strings credits;              // what the file says of itself, a line each
  int32_t sample_rate;          // 0 if it has none
  int submodel, submodel_count; // 0 unless it is a container
  Strings lines;                // of the program, after its first comment
  Map weights;                  // Numbers, by path
} Capture;

void read_nam(Capture *capture, json_t *root);
void read_guitarml(Capture *capture, json_t *root);

// Both give the error, which is thrown away if it is not the first. Each text follows the file's name.
Diagnostic *report_flaw(Capture *capture, const char *format, ...) PRINTS(2);
Diagnostic *refuse_feature(Capture *capture, const char *format, ...) PRINTS(2);

// JSON

// A value, and the way to it from the top of the file, such as `config.layers[0]`.
typedef struct {
  Capture *capture;
  json_t *json; // NULL if it is missing or null
  const char *name;
} Field;

Field member_of(Field object, const char *key);
Field item_of(Field array, int index);
// One that is no array stands for each item.
Field item_or_all(Field field, int index, int count);

// `otherwise` is for a field that is missing. Where it is this, or NULL, that is a flaw.
enum { REQUIRED = -1 };
// From 1 to `most`.
int field_size(Field field, int most, int otherwise);
// Takes 0 and 1 too.
bool field_switch(Field field, int otherwise);
const char *field_text(Field field, const char *otherwise);
float field_float(Field field, float otherwise);
// Of an array, from 1 to `most`.
int field_length(Field field, int most);
Numbers field_vector(Field field);
// With 0 columns, a vector.
Numbers field_tensor(Field field, int rows, int columns);
// Takes the rate, if there is one.
void read_sample_rate(Field field);

// Refuses a size that is given and is not 1. `meaning` says what another would be.
void require_one(Field field, const char *meaning);
// Refuses a member that is not among the `known`, which end with NULL, as it might change the sound.
void refuse_others(Field object, const char *const *known);

// The program and its weights

void add_line(Capture *capture, const char *format, ...) PRINTS(2);
// The first line of the model, whose name and ports are the same for every capture.
void begin_model(Capture *capture, int knob_count);
// What the ports' values are called together.
const char *model_inputs(Capture *capture, int knob_count);
// `stem`, with its place among several.
const char *numbered(Capture *capture, const char *stem, int index, int count);
// Nothing is added if the values are NULL.
void add_weight(Capture *capture, const char *owner, const char *member, Numbers numbers);

// One layer of PyTorch's. Each matrix has a band of rows for every gate.
typedef struct {
  const CellMapping *cell;
  int input_size, hidden_size;
  struct {
    const float *matrix, *bias; // the bias may be NULL
    int stride;                 // between the matrix's rows
  } input, hidden;
} RecurrentLayer;

void add_recurrent(Capture *capture, const char *path, RecurrentLayer layer);
// As a capture's `kind`.
const char *describe_recurrent(Capture *capture, const CellMapping *cell, int width, int layer_count);
