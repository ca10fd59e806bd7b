// What a value varies along. A model has one table of axes, and an axis is a number in it.
#pragma once

#include "seq/model.h"

#include <stdbool.h>

typedef enum {
  AXIS_PORT,   // the positions of a sequence in the data. Its number is that of the first port along it
  AXIS_COPY,   // as many positions as another has, such as the keys of self-attention
  AXIS_BAND,   // a copy of which each position of another axis sees only a run, as `past` and `near` give
  AXIS_FRAMES, // one position for each `hop` of another's, and one for any that are left
  AXIS_FIXED,  // declared by the program, and as long in every example
  AXIS_CHUNKS, // one position for each CHUNK_FORM_STEPS of another's, and one for any that are left
} AxisKind;

// A value that varies along both a band and its query exists only at the pairs that lie in the band. A look
// at any other pair finds nothing, just as one past the end of a sequence does.
typedef struct {
  int query;         // at this axis's position t,
  int behind, ahead; // the band runs from t - behind to t + ahead. Either may be SEQ_UNBOUNDED
  int whole;         // an axis of the same positions with no band, along which such a value is shown
} Band;

typedef struct {
  AxisKind kind;
  const char *name; // a copy has its original's
  int sequence;     // whose length it has, as SeqFraming numbers them, or -1 if it is fixed
  int length;       // if it is fixed
  int original;     // of a copy, a band, frames or chunks
  Band band;
  int hop; // of frames
} Axis;

// Whether it holds only the present and earlier positions of its own query.
static inline bool is_past(Axis axis) {
  return axis.kind == AXIS_BAND && axis.original == axis.band.query && !axis.band.ahead;
}

// The most positions that a band holds.
static inline int band_width(Band band) {
  return band.behind < SEQ_UNBOUNDED - band.ahead ? band.behind + band.ahead + 1 : SEQ_UNBOUNDED;
}

// The others are *ragged*: the runtime lays out a row for each of their positions. A fixed axis is a stride
// within a row, and the runtime knows nothing of it. Its number has this bit, so that it sorts last.
enum { NO_AXIS = -1, FIXED_AXIS_BIT = 1 << 30 };

static inline bool axis_is_fixed(int axis) { return axis >= FIXED_AXIS_BIT; }

// The strips that a pass cuts a matrix or a chunk into are a fixed axis too. It is in no table: its number
// has its length.
enum { STRIP_AXIS_BIT = 1 << 29 };
static inline bool axis_is_strip(int axis) { return axis_is_fixed(axis) && axis & STRIP_AXIS_BIT; }
static inline int strip_axis(int length) { return FIXED_AXIS_BIT | STRIP_AXIS_BIT | length; }

// Nor are an axis's chunks, whose number has that one's. A chunk is as long as a GPU's warp is wide.
enum { CHUNK_AXIS_BIT = 1 << 28, CHUNK_FORM_STEPS = 32 };
static inline bool axis_is_chunks(int axis) { return axis >= CHUNK_AXIS_BIT && !axis_is_fixed(axis); }
static inline int chunk_axis(int axis) { return CHUNK_AXIS_BIT | axis; }

// A *nested* axis has positions for each position of its parent, as a word has characters. Its number has the
// parent's, which a value along it varies along too, without listing it.
enum { NESTED_AXIS_BIT = 1 << 27, PARENT_SHIFT = 20, PARENT_LIMIT = NESTED_AXIS_BIT >> PARENT_SHIFT };
static inline int nested_axis(int parent, int index) {
  return NESTED_AXIS_BIT | (parent << PARENT_SHIFT) | index;
}
// NO_AXIS if it is not nested.
static inline int parent_of_axis(int axis) {
  bool is_nested = axis != NO_AXIS && !axis_is_fixed(axis) && axis & NESTED_AXIS_BIT;
  return is_nested ? (axis >> PARENT_SHIFT) % PARENT_LIMIT : NO_AXIS;
}

// Its place in the table.
static inline int axis_index(int axis) { return axis % (1 << PARENT_SHIFT); }

// In a graph the list is ascending. A plan reorders the ragged ones, outermost first. Unused entries are 0.
typedef struct {
  SeqSpaceKind kind;
  int count;        // SEQ_MAX_AXES + 1 stands for too many
  int ragged_count; // the first so many
  int list[SEQ_MAX_AXES + 1];
} Axes;

#define SINGLE_AXES ((Axes){.kind = SEQ_SPACE_SINGLE})
#define EXAMPLE_AXES ((Axes){.kind = SEQ_SPACE_EXAMPLES})

// Its place in the list, or -1.
int axes_find(Axes axes, int axis);
static inline bool axes_hold(Axes axes, int axis) { return axes_find(axes, axis) >= 0; }
// A ragged axis makes a value vary by example.
Axes axes_with(Axes axes, int axis);
Axes axes_without(Axes axes, int axis);
// The same, but a nested axis leaves its parent.
Axes axes_reduced(Axes axes, int axis);
Axes axes_beyond(Axes axes, Axes allowed);
Axes axes_union(Axes a, Axes b);
bool axes_equal(Axes a, Axes b);
static inline bool axes_within(Axes inner, Axes outer) { return axes_equal(axes_union(inner, outer), outer); }
// That of the first nested one, or NO_AXIS.
int parent_of_axes(Axes axes);
static inline bool is_nested(Axes axes) { return parent_of_axes(axes) != NO_AXIS; }
// Moves one of the ragged axes to the front.
Axes axes_led_by(Axes axes, int axis);
// The two halves, of which the first keeps the kind.
Axes ragged_axes(Axes axes);
Axes fixed_axes(Axes axes);
static inline bool has_fixed_axes(Axes axes) { return axes.count > axes.ragged_count; }
// Whether values along these have the same rows in the same order.
static inline bool same_rows(Axes a, Axes b) { return axes_equal(ragged_axes(a), ragged_axes(b)); }
