// Runs the loop IR in the plainest way. It says what each instruction means, and tests hold both the lowering
// and the back ends to it.
#pragma once

#include "loops/loops.h"

typedef struct {
  // For a kernel,
  const SeqFrame *frame;
  const int32_t *operands;
  // or else for a function of a stream.
  float *state;
  const float *image;
  int64_t arguments[SEQ_TASK_FIELD_COUNT];
  SeqForeignFunction *(*find_foreign)(const char *symbol);
} Invocation;

// Products must be in f32.
void interpret(const Function *function, const Invocation *invocation);
