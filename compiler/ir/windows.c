#include "ir/windows.h"

#include "ir/flow.h"

bool has_windowed_positions(const Signature *signature, int axis) {
  if (axis == NO_AXIS || axis_is_fixed(axis)) return false;
  SeqFraming framing = framing_in(signature, axis_in(signature, axis).sequence);
  return framing.port == lead_port(signature)->axis && signature->window_multiple % framing.hop == 0;
}

bool is_windowed(const Signature *signature, int axis) {
  if (!has_windowed_positions(signature, axis)) return false;
  Axis about = axis_in(signature, axis);
  return (about.kind == AXIS_FRAMES ? about.original : axis) == lead_port(signature)->axis;
}

int find_windowed(const Signature *signature, Axes axes) {
  for (int i = 0; i < axes.ragged_count; i++)
    if (is_windowed(signature, axes.list[i])) return axes.list[i];
  return NO_AXIS;
}

static bool is_windowed_past(const Signature *signature, int axis) {
  Axis about = axis_in(signature, axis);
  return is_past(about) && is_windowed(signature, about.band.query);
}

// As when positions are paired with their frames. A window has only its own pairs, and leaves no others.
static bool spans_two_hops(const Signature *signature, const Node *node) {
  Axes axes = node->input_count ? node->inputs[0]->axes : node->axes;
  for (int i = 0; i < axes.ragged_count; i++)
    if (has_windowed_positions(signature, axes.list[i]) &&
        hop_of_axis(signature, axes.list[i]) != hop_of_axis(signature, node->axis))
      return true;
  return false;
}

// A copy of an axis does no harm until something works along it, and a band that ends at the present never.
bool looks_past_window(const Signature *signature, const Node *node) {
  if (node->op == OP_OVERLAP && has_windowed_positions(signature, node->to_axis))
    return !is_windowed(signature, node->axis) || count_overlaps(framing_of(node)) > 1;
  if (!has_windowed_positions(signature, node->axis) || op_form(node->op) == FORM_NOTE ||
      node->op == OP_POSITION)
    return false;
  if (node->op == OP_FRAMES) return !is_windowed(signature, node->to_axis);
  if (node->op == OP_RENAME && node->axes.ragged_count > 1)
    return !is_windowed_past(signature, node->axis) || !is_windowed_past(signature, node->to_axis);
  if (node->op == OP_RENAME)
    return axis_is_band(signature, node->to_axis) && !is_windowed_past(signature, node->to_axis);
  if (!is_windowed(signature, node->axis)) return !is_windowed_past(signature, node->axis);
  return looks_ahead(node) || spans_two_hops(signature, node);
}
