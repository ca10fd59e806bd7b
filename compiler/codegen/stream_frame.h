// What frame.h offers, for the kernels of a stream, whose first parameter is the state.
#pragma once

#include "codegen/frame.h"

Ptr stream_scratch(Frame *frame, int floats);
Index stream_fact(Frame *frame, SeqTable table, Index row);
// For a node that has a buffer.
Rows locate_in_stream(Frame *frame, const Node *node, Index row, const Node *through);
