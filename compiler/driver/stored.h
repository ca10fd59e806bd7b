// Lets seqc read and write weights files with the runtime's own code.
#pragma once

#include "base/diagnostic.h"
#include "ir/graph.h"
#include "weights/weights_file.h"

// Starts as {0}, and is released after a failure too.
typedef struct {
  SeqModel model; // without plans
  SeqVocabularies *vocabularies;
  SeqWeights *weights;
} Stored;

// Gives it its model and empty vocabularies.
bool stored_open(Stored *stored, Arena *arena, const Signature *signature, Diagnostics *diagnostics);
void stored_release(Stored *stored);

// Reports it, and is false.
bool report_failure(const SeqError *error, Diagnostics *diagnostics);
bool report_no_memory(Diagnostics *diagnostics);
