// Holds a library, built by seqc and called as a user would, to the reference evaluator.
#pragma once

#include "compiler/trial.h"

// A target, and perhaps after a colon the processor to emulate, as tests/systems/run takes them.
typedef const char *Platform;
#define ON_X86 "x86_64-linux-gnu"
#define ON_ARM "aarch64-linux-gnu"
#define ON_WASM "wasm32-wasi"
#define RUN_ON "'" SOURCE_DIR "/tests/systems/run'"

typedef struct {
  Platform platform;
  const char *flags; // for seqc
  bool streams;      // or else it predicts
} Shipping;

// Whether `--calls stream` takes it.
bool can_stream(const Trial *trial);

// Adds a long example, and writes the trial's weights as w.safetensors.
void prepare_shipping(Trial *trial);
// Opens a program, and does that with random weights.
Trial *open_for_shipping(const char *path);

// As libm_.a or m.wasm, with only the calls that `shipping` makes unless its flags say which.
void ship_library(const Trial *trial, Shipping shipping);
// All the numbers that it gives for the trial's examples. A stream is also split in several ways, which must
// give the same bits.
Numbers call_library(const Trial *trial, Shipping shipping);
// The largest difference of those numbers from the evaluator's.
double measure_gap(const Trial *trial, Shipping shipping, Numbers found);
// All three of those.
double ship_and_measure(const Trial *trial, Shipping shipping);
void expect_agreement(const Trial *trial, Shipping shipping);

// A program that loses nothing in int8.
Trial *open_exact_product(void);
