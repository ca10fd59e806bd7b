// `seqc import`. This folder is the only place that knows how PyTorch names and lays out its tensors.
#pragma once

#include "driver/options.h"
#include "ir/graph.h"

void import_from_torch(Arena *arena, const Graph *model, const Options *options, Diagnostics *diagnostics);
