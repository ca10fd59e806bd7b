// Whether a model can stream, and if not, why.
#pragma once

#include "ir/graph.h"

typedef struct {
  int axis;    // that its sequences all lie along. NO_AXIS if its ports alone rule a stream out
  int latency; // by which its outputs along that come late
  // NULL if it can stream. Otherwise a whole message, with its place and perhaps some advice.
  const char *obstacle, *help;
  Origin origin;
} Streamability;

Streamability examine_for_streaming(const Graph *model);
