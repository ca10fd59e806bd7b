// Holds a library, built by seqc and called as a user would, to the reference evaluator.
#pragma once

#include "compiler/trial.h"

typedef enum { ON_X86, ON_ARM, ON_WASM } Platform;

typedef struct {
  Platform platform;
  const char *flags; // for seqc
  bool streams;      // or else it predicts
} Shipping;

// Whether `--calls stream` takes it.
bool can_stream(const Trial *trial);

// Adds a long example, and writes the trial's weights as w.safetensors.
void prepare_shipping(Trial *trial);
// All the numbers that the library gives for the trial's examples. A stream is also split in several ways,
// which must give the same bits.
Numbers run_library(const Trial *trial, const char *program, Shipping shipping);
// The largest difference of those numbers from the evaluator's.
double measure_gap(const Trial *trial, Shipping shipping, Numbers found);
