// How late a stream's values come, since `overlap` has to wait for the frames that hold a position.
#pragma once

#include "ir/graph.h"

// By node id, in positions of its own axis: row t holds position t - lag, and the rows before that nothing.
const int64_t *find_lags(const Graph *graph);

// The largest lag among the outputs, which they all get.
int64_t find_latency(const Graph *graph, const int64_t *lags);
