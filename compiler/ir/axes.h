// What a value varies along. An axis is numbered as the first port that lies along it; the copies that
// self-attention makes are numbered after the ports.
#pragma once

#include "seq/model.h"

#include <stdbool.h>

enum { NO_AXIS = -1 };

// In a graph the list is ascending. A plan reorders it, outermost first. Unused entries are 0.
typedef struct {
  SeqSpaceKind kind;
  int count; // SEQ_MAX_AXES + 1 stands for too many
  int list[SEQ_MAX_AXES + 1];
} Axes;

#define SINGLE_AXES ((Axes){.kind = SEQ_SPACE_SINGLE})
#define EXAMPLE_AXES ((Axes){.kind = SEQ_SPACE_EXAMPLES})

// Its place in the list, or -1.
int axes_find(Axes axes, int axis);
static inline bool axes_hold(Axes axes, int axis) { return axes_find(axes, axis) >= 0; }
Axes axes_with(Axes axes, int axis);
Axes axes_without(Axes axes, int axis);
Axes axes_beyond(Axes axes, Axes allowed);
Axes axes_union(Axes a, Axes b);
bool axes_equal(Axes a, Axes b);
static inline bool axes_within(Axes inner, Axes outer) { return axes_equal(axes_union(inner, outer), outer); }
// Moves one of the axes to the front.
Axes axes_led_by(Axes axes, int axis);
