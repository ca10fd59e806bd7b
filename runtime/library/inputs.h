// Checks a caller's inputs, and brings them to the form that a model reads.
#pragma once

#include "library/call.h"

// One example. It starts as {0}, and is to be released after a failure too.
typedef struct {
  SeqField *fields; // [ports]
  SeqBytes *values; // [ports], which those point into. Then as many again, for what is missing
} SeqInputs;

SeqCallStatus seq_inputs_take(SeqInputs *inputs, const SeqLibrary *library, const SeqGiven *given,
                              size_t example, SeqCallResult *failure);
void seq_inputs_release(SeqInputs *inputs, const SeqModel *model);
