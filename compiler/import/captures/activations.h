// The activations of a WaveNet's layers.
#pragma once

#include "import/captures/reader.h"

typedef struct {
  const char *call; // on the operand
  Numbers slopes;   // of a PReLU, which are trained; else none
} Activation;

// `operand` is a vector of `width`. `slopes` is the name that the call has for those.
Activation read_activation(Field field, const char *operand, int width, const char *slopes);
