#include "ir/axes.h"

#include <string.h>

int axes_find(Axes axes, int axis) {
  for (int i = 0; i < axes.count; i++)
    if (axes.list[i] == axis) return i;
  return -1;
}

int parent_of_axes(Axes axes) {
  for (int i = 0; i < axes.ragged_count; i++)
    if (parent_of_axis(axes.list[i]) != NO_AXIS) return parent_of_axis(axes.list[i]);
  return NO_AXIS;
}

Axes axes_with(Axes axes, int axis) {
  if (axes.kind == SEQ_SPACE_SINGLE && !axis_is_fixed(axis)) axes.kind = SEQ_SPACE_EXAMPLES;
  if (axis == NO_AXIS || axes_hold(axes, axis) || axes.count > SEQ_MAX_AXES) return axes;
  if (axis == parent_of_axes(axes)) return axes;
  if (parent_of_axis(axis) != NO_AXIS) axes = axes_without(axes, parent_of_axis(axis));
  axes.ragged_count += !axis_is_fixed(axis);
  int at = axes.count++;
  for (; at > 0 && axes.list[at - 1] > axis; at--) axes.list[at] = axes.list[at - 1];
  axes.list[at] = axis;
  return axes;
}

Axes axes_without(Axes axes, int axis) {
  Axes rest = {.kind = axes.kind};
  for (int i = 0; i < axes.count; i++) {
    if (axes.list[i] == axis) continue;
    rest.list[rest.count++] = axes.list[i];
    rest.ragged_count += i < axes.ragged_count;
  }
  return rest;
}

Axes axes_reduced(Axes axes, int axis) {
  bool leaves_parent = axes_hold(axes, axis) && parent_of_axis(axis) != NO_AXIS;
  return leaves_parent ? axes_with(axes_without(axes, axis), parent_of_axis(axis)) : axes_without(axes, axis);
}

Axes axes_union(Axes a, Axes b) {
  if (b.kind > a.kind) a.kind = b.kind;
  for (int i = 0; i < b.count; i++) a = axes_with(a, b.list[i]);
  return a;
}

bool axes_equal(Axes a, Axes b) { return !memcmp(&a, &b, sizeof a); }

Axes axes_led_by(Axes axes, int axis) {
  for (int at = axes_find(axes, axis); at > 0; at--) {
    axes.list[at] = axes.list[at - 1];
    axes.list[at - 1] = axis;
  }
  return axes;
}

Axes axes_beyond(Axes axes, Axes allowed) {
  for (int i = 0; i < allowed.count; i++) axes = axes_without(axes, allowed.list[i]);
  return axes_without(axes, parent_of_axes(allowed));
}

Axes ragged_axes(Axes axes) {
  while (has_fixed_axes(axes)) axes.list[--axes.count] = 0;
  return axes;
}

Axes fixed_axes(Axes axes) {
  Axes fixed = SINGLE_AXES;
  for (int i = axes.ragged_count; i < axes.count; i++) fixed.list[fixed.count++] = axes.list[i];
  return fixed;
}
