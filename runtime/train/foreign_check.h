// Checks the backward function of each call of C code by itself, so that a fault is blamed on the function
// and the operand, and not on every weight before it.
#pragma once

#include "core/machine.h"
#include "train/gradcheck.h"

// Keeps some of the rows that each call really gets, since made-up ones might lie outside what it can take.
typedef struct SeqSamples SeqSamples;

// NULL when memory runs out. Watches the machine until it is freed.
SeqSamples *seq_samples_new(const SeqModel *model, SeqMachine *machine);
void seq_samples_free(SeqSamples *samples);

typedef struct {
  bool is_checked; // the model needs this operand's gradient, and the call has been seen
  bool overwrites; // it is set, where it should be added to
  SeqFinding finding;
} SeqForeignFinding;

// `findings` has one for each operand of call `index`, and starts as zeros.
bool seq_check_foreign(const SeqSamples *samples, int32_t index, int64_t seed, SeqForeignFinding *findings,
                       SeqError *error);
