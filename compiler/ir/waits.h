// What a value that lies along no sequence has to wait for, when the sequence comes a position at a time.
#pragma once

#include "ir/graph.h"

// Whether it makes one value of a whole sequence, as `last`, `length` and the reductions do.
bool is_summary(const Node *node);

// By node id, the FIRST or the summary that it waits longest for. NULL if there is none, or if it is ragged.
const Node **find_awaited(const Graph *graph);

// How many of its port's positions one of those needs: 0 for NULL, and SEQ_UNBOUNDED for a summary.
int count_awaited(const Signature *signature, const Node *awaited);
