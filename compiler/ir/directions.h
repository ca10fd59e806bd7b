// Which values run against the order of the data. The language forgets that, but a report must put each value
// beside its token.
#pragma once

#include "ir/graph.h"

typedef struct Directions Directions;

const Directions *find_directions(const Graph *graph);
// Whether all that the node has from the ports along this axis has come through `reverse` an odd number of
// times.
bool runs_backward(const Directions *directions, const Node *node, int axis);
