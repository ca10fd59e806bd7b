// A layer, from its request to the graph that make_plans takes.
#pragma once

#include "elaborate/elaborate.h"

// With `carries`, it takes and returns its states. NULL after an error.
Graph *prepare_layer(Arena *arena, Program *program, LayerRequest request, bool carries,
                     Diagnostics *diagnostics);
