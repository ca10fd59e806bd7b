// The libraries that seqc built from models/, behind one interface.
#pragma once

#include <stddef.h>

typedef struct {
  const char *path;
  size_t rank;
  const size_t *shape;
  size_t offset, count; // in floats
} Tensor;

typedef void Process(void *state, const float *sound, float *out, size_t count);
typedef void ProcessWithKnob(void *state, const float *sound, const float *knob, float *out, size_t count);
typedef size_t SettleWithKnob(void *state, const float *sound, const float *knob);

typedef struct {
  const char *name;
  const char *equations; // the program, without comments and spaces
  size_t tensor_count, number_count;
  size_t weights_size, state_size, alignment; // in bytes
  Tensor (*tensor)(size_t index);
  int (*load)(void *weights, const float *numbers, size_t count);
  void (*reset)(void *state, const void *weights);
  size_t (*settle)(void *state);
  // A model has either the first or the other two.
  Process *process;
  ProcessWithKnob *process_with_knob;
  SettleWithKnob *settle_with_knob;
} Model;

extern const Model models[];
extern const size_t model_count;
