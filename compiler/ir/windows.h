// Which axes a window cuts, and what would see past its end.
#pragma once

#include "ir/graph.h"

// Whether an axis has the positions of the output, or of frames of it that every window holds whole. It may
// be a copy or a band.
bool has_windowed_positions(const Signature *signature, int axis);
// Whether it is the output's own axis or those frames, along which a model carries on from window to window.
bool is_windowed(const Signature *signature, int axis);
// The first of them that is, or NO_AXIS.
int find_windowed(const Signature *signature, Axes axes);

// Whether it is a FRAMES whose first frame in a window starts before that window.
static inline bool frames_reach_back(const Node *node) {
  return node->op == OP_FRAMES && framing_of(node).size > framing_of(node).hop;
}
// Whether a node needs positions of a later window.
bool looks_past_window(const Signature *signature, const Node *node);
