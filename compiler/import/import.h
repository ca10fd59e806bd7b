// `seqc import --torch`. This folder is the only place that knows how PyTorch names and lays out its tensors.
#pragma once

#include "base/diagnostic.h"
#include "elaborate/elaborate.h"
#include "ir/graph.h"

// For the BatchNorm1d modules at or under `module`.
typedef struct {
  const char *module;
  double value;
} Epsilon;
typedef LIST(Epsilon) Epsilons;

typedef struct {
  const char *file;    // the program's
  Strings definitions; // as -D takes them
  const char *torch, *output;
  Strings maps;                                        // each PATH=MODULE
  Strings vocabularies;                                // each PORT=FILE
  const char *unknown_token, *end_token, *start_token; // as those spell them, or NULL
  Epsilons epsilons;
  const char *from; // weights for what no module fills, or NULL
  bool is_partial;
  int submodel, sample_rate; // for a capture, which shares only `output` with the rest
} ImportOptions;

void import_from_torch(Arena *arena, const Program *program, const Graph *model, const ImportOptions *options,
                       Diagnostics *diagnostics);
