// `seqc import`. This folder is the only place that knows how PyTorch names and lays out its tensors.
#pragma once

#include "base/diagnostic.h"
#include "ir/graph.h"

typedef struct {
  const char *file;    // the program's
  Strings definitions; // as -D takes them
  const char *torch, *output;
  Strings maps;                                        // each PATH=MODULE
  Strings vocabularies;                                // each PORT=FILE
  const char *unknown_token, *end_token, *start_token; // as those spell them, or NULL
} ImportOptions;

void import_from_torch(Arena *arena, const Graph *model, const ImportOptions *options,
                       Diagnostics *diagnostics);
