// Where each value lies.
//
// A row is the start of its step, plus its example's offset within a step, plus its place along the other
// ragged axes. Every way of looking along an axis is arithmetic on one position, and a flag that says whether
// there is such a position. How much a buffer keeps only changes where a step starts. A stream is the same,
// with one example, and with a ring for every buffer.
#include "ir/build.h"
#include "ir/windows.h"
#include "lower/lowering.h"

#include <string.h>

int space_number(Spaces *spaces, Axes space) {
  SeqSpace wanted = {.kind = space.kind, .rank = space.ragged_count};
  for (int i = 0; i < wanted.rank; i++) {
    Axis axis = axis_in(spaces->signature, space.list[i]);
    wanted.sequences[i] = axis.sequence;
    if (axis.kind == AXIS_CHUNKS) wanted.chunk = CHUNK_FORM_STEPS;
    if (is_bounded_in(spaces->signature, space, space.list[i])) wanted.bands[i] = band_width(axis.band);
  }
  EACH(known, spaces->list)
    if (!memcmp(&known, &wanted, offsetof(SeqSpace, needs_positions))) return known_index;
  PUSH(spaces->arena, spaces->list, wanted);
  return spaces->list.count - 1;
}

// What the runtime provides

static const Signature *signature_of(const Lowering *l) { return l->plan->graph->signature; }

Ref argument(Lowering *l, SeqTaskField field) {
  static const char *const names[SEQ_TASK_FIELD_COUNT] = {
      "first", "end", "first_slice", "end_slice", "step", "end_step", "block", "block_before", "group_size"};
  return build(l->b, DO(ARGUMENT, .integer = field, .name = names[field]));
}

Ref operand(Lowering *l, const char *kind, int value) {
  return l->stream ? integer(l->b, value) : build(l->b, DO(OPERAND, .integer = value, .name = kind));
}

static Ref from_batch(Lowering *l, SeqBatchArray which, Ref at) {
  static const char *const names[SEQ_BATCH_ARRAY_COUNT] = {"strides", "vocabulary_sizes", "lengths",
                                                           "ids",     "example_of",       "starts"};
  Ref array = build(l->b, DO(ARRAY, ON(integer(l->b, which)), .name = names[which]));
  return build(l->b, DO(LOOKUP, ON(array, at)));
}

static Ref from_space(Lowering *l, Axes space, SeqSpaceArray which, Ref at) {
  static const char *const names[SEQ_SPACE_ARRAY_COUNT] = {
      "step_first", "chunk_first", "offsets", "order", "positions", "ancestors", "word_lengths", "most"};
  int number = space_number(l->spaces, space);
  l->spaces->list.items[number].needs_positions |= which == SEQ_ARRAY_POSITIONS;
  const char *name = names[which];
  if (l->names_buffers && !same_rows(space, l->space))
    name = arena_format(l->b->arena, "%s%s", name, axes_text(l->plan->graph, ragged_axes(space)));
  Ref array = build(l->b, DO(ARRAY, ON(operand(l, "array", seq_array_number(number, which))), .name = name));
  return build(l->b, DO(LOOKUP, ON(array, at)));
}

Ref step_first(Lowering *l, Axes space, Ref position) {
  return from_space(l, space, SEQ_ARRAY_STEP_FIRST, position);
}

Ref size_of(Lowering *l, Size size) {
  LoopBuilder *b = l->b;
  if (l->stream) return integer(b, size_given(size, l->stream->image->vocabulary_sizes));
  Ref total = integer(b, size.fixed);
  for (const SizeTerm *term = size.terms; term; term = term->next)
    total = plus(b, total,
                 times(b, from_batch(l, SEQ_ARRAY_VOCABULARY_SIZES, operand(l, "port", term->port)),
                       integer(b, term->scale)));
  return total;
}

Ref length_of(Lowering *l, Shape shape) {
  Ref rows = size_of(l, shape.sizes[0]);
  return times(l->b, rows, size_of(l, shape.sizes[1]));
}

// Points

static bool is_decoded(Axes space) { return space.kind == SEQ_SPACE_HYPOTHESES; }

static Ref member_at(Lowering *l, const Point *point);

Ref position_at(Lowering *l, const Point *point, int axis) {
  if (axis == parent_of_axes(l->space))
    return from_space(l, axes_with(EXAMPLE_AXES, axis), SEQ_ARRAY_POSITIONS, member_at(l, point));
  Ref known = point->at[axes_find(l->space, axis)];
  if (known || l->step) return known ? known : l->step;
  return l->stream ? point->row : from_space(l, l->space, SEQ_ARRAY_POSITIONS, point->row);
}

// Within its step, in a space of one axis.
static Ref own_offset(Lowering *l, const Point *point) {
  return minus(l->b, point->row, step_first(l, l->space, position_at(l, point, l->space.list[0])));
}

static Ref member_at(Lowering *l, const Point *point) {
  if (point->member) return point->member;
  if (is_decoded(l->space) || !l->space.ragged_count) return point->row;
  return from_space(l, l->space, SEQ_ARRAY_ORDER, own_offset(l, point));
}

Ref member_in_order(Lowering *l, Ref place) {
  return is_decoded(l->space) ? place : from_space(l, l->space, SEQ_ARRAY_ORDER, place);
}

static Ref example_at(Lowering *l, const Point *point) {
  Ref member = member_at(l, point);
  int parent = parent_of_axes(l->space);
  if (parent == NO_AXIS) return is_decoded(l->space) ? from_batch(l, SEQ_ARRAY_EXAMPLE_OF, member) : member;
  Axes words = axes_with(EXAMPLE_AXES, parent);
  return from_space(l, words, SEQ_ARRAY_ORDER,
                    minus(l->b, member, step_first(l, words, position_at(l, point, parent))));
}

// The example that the point has in a space, or if that is nested the word.
static Ref member_in(Lowering *l, const Point *point, Axes space) {
  int parent = parent_of_axes(space);
  if (parent == NO_AXIS) return example_at(l, point);
  if (is_nested(l->space)) return member_at(l, point);
  Axes words = axes_with(EXAMPLE_AXES, parent);
  if (point->row && same_rows(words, l->space)) return point->row;
  return plus(l->b, step_first(l, words, position_at(l, point, parent)),
              from_space(l, words, SEQ_ARRAY_OFFSETS, example_at(l, point)));
}

// From an array of [examples][sequences].
static Ref of_sequence(Lowering *l, const Point *point, SeqBatchArray which, int sequence) {
  Ref first = times(l->b, example_at(l, point), integer(l->b, count_sequences(signature_of(l))));
  return from_batch(l, which, plus(l->b, first, operand(l, "sequence", sequence)));
}

Ref axis_length_at(Lowering *l, const Point *point, int axis) {
  LoopBuilder *b = l->b;
  Axis about = axis_in(signature_of(l), axis);
  if (about.kind == AXIS_FIXED) return integer(b, about.length);
  if (l->stream) return divide_up(b, argument(l, SEQ_TASK_END), hop_of_axis(signature_of(l), axis));
  if (about.kind == AXIS_CHUNKS)
    return divide_up(b, axis_length_at(l, point, about.original), CHUNK_FORM_STEPS);
  Axes own = axes_with(EXAMPLE_AXES, axis);
  if (is_nested(own)) return from_space(l, own, SEQ_ARRAY_WORD_LENGTHS, member_in(l, point, own));
  return of_sequence(l, point, SEQ_ARRAY_LENGTHS, about.sequence);
}

// Bands

// How many positions earlier windows have had.
static Ref window_start(Lowering *l, const Point *point, int axis) {
  bool is_cut = l->plan->is_of_window && is_windowed(signature_of(l), axis);
  return is_cut ? of_sequence(l, point, SEQ_ARRAY_STARTS, axis_in(signature_of(l), axis).sequence)
                : integer(l->b, 0);
}

// A window's own positions count from its start, and so its past has negative ones.
Ref band_centre(Lowering *l, const Point *point, int axis, Ref query) {
  Axis about = axis_in(signature_of(l), axis);
  return about.original == about.band.query ? query
                                            : plus(l->b, query, window_start(l, point, about.band.query));
}

Range band_at(Lowering *l, const Point *point, int axis, Ref query) {
  LoopBuilder *b = l->b;
  Axis about = axis_in(signature_of(l), axis);
  Ref centre = band_centre(l, point, axis, query), first = integer(b, 0);
  if (is_past(about)) first = minus(b, first, window_start(l, point, about.band.query));
  if (about.band.behind != SEQ_UNBOUNDED)
    first = most(b, first, minus(b, centre, integer(b, about.band.behind)));
  Ref end = plus(b, centre, integer(b, about.band.ahead + 1));
  if (is_past(about)) return (Range){first, end};
  Ref length = axis_length_at(l, point, axis);
  return (Range){least(b, first, length), least(b, end, length)};
}

Range axis_range_at(Lowering *l, const Point *point, int axis) {
  if (!is_bounded_in(signature_of(l), l->space, axis))
    return (Range){integer(l->b, 0), axis_length_at(l, point, axis)};
  return band_at(l, point, axis, position_at(l, point, axis_in(signature_of(l), axis).band.query));
}

static Ref subkey(Lowering *l, Ref key, Ref index) { return build(l->b, DO(SUBKEY, ON(key, index))); }

// A stream draws what the first example of a file would.
Ref random_key_at(Lowering *l, const Point *point, const Node *draw) {
  LoopBuilder *b = l->b;
  Ref zero = integer(b, 0), seed = l->stream ? integer(b, l->stream->image->random_key) : build(b, DO(SEED));
  Ref key = subkey(l, seed, operand(l, "stream", draw->stream)), place = zero;
  if (axes_equal(draw->axes, SINGLE_AXES)) return key;
  if (draw->axes.kind != SEQ_SPACE_SINGLE)
    place = subkey(l, zero, l->stream ? zero : from_batch(l, SEQ_ARRAY_IDS, example_at(l, point)));
  if (is_nested(draw->axes)) place = subkey(l, place, position_at(l, point, parent_of_axes(draw->axes)));
  Axes keyed = axes_with(draw->axes, draw->axis);
  for (int i = 0; i < keyed.count; i++)
    place = subkey(l, place, keyed.list[i] == draw->axis ? zero : position_at(l, point, keyed.list[i]));
  return subkey(l, key, place);
}

// Looking along an axis

// A point, with perhaps one of its positions changed.
typedef struct {
  const Point *point;
  int axis; // or NO_AXIS
  Ref position;
  Ref exists;
  bool is_sure_of_row; // if the position does not exist, it has been replaced by one that does
  Ref floats;          // from the start of the value, or NULL
  bool looks_back;     // to the step before, in a loop
} Look;

static Ref position_in(Lowering *l, const Look *look, int axis) {
  return axis == look->axis ? look->position : position_at(l, look->point, axis);
}

Ref place_in_ring(Lowering *l, Ref position, int64_t steps) {
  return build(l->b, DO(MASK, ON(position, integer(l->b, steps - 1))));
}

static Look look_by_distance(Lowering *l, Look look, const Node *through) {
  LoopBuilder *b = l->b;
  Ref own = position_at(l, look.point, look.axis), wanted = minus(b, own, integer(b, through->distance));
  // A stream's ring starts as zeros, which is what lies before the first position unless a state says
  // otherwise.
  bool is_in_ring = l->stream && !axis_is_fixed(look.axis);
  if (is_bounded_in(signature_of(l), through->axes, look.axis)) {
    look.position = wanted;
    return look;
  }
  if (through->inputs[0]->op == OP_HISTORY)
    look.exists = is_less(b, minus(b, integer(b, -1), window_start(l, look.point, look.axis)), wanted);
  else if (is_resumed(through))
    look.exists = is_less(b, integer(b, 0), place_in_ring(l, own, SEQ_CHUNK_STEPS));
  else if (!is_in_ring || (through->op == OP_DELAY && !is_constant(through->inputs[1], 0)))
    look.exists = through->distance > 0 ? is_less(b, integer(b, -1), wanted)
                                        : is_less(b, wanted, axis_length_at(l, look.point, look.axis));
  look.position = is_in_ring ? wanted : choose(b, look.exists, wanted, own);
  look.looks_back = through->op == OP_DELAY && !is_resumed(through);
  return look;
}

static Ref quotient(Lowering *l, Ref x, int divisor) {
  return build(l->b, DO(DIVIDE, ON(x, integer(l->b, divisor))));
}

static Ref both(LoopBuilder *b, Ref flag, Ref other) {
  Ref zero = integer(b, 0);
  return flag ? is_less(b, zero, choose(b, flag, choose(b, other, integer(b, 1), zero), zero)) : other;
}

static Look look_into_frame(Lowering *l, Look look, const Node *frames) {
  LoopBuilder *b = l->b;
  Framing framing = framing_of(frames);
  Ref first = times(b, position_at(l, look.point, frames->to_axis), integer(b, framing.hop));
  Ref wanted = plus(b, plus(b, first, integer(b, framing.hop - framing.size)),
                    position_at(l, look.point, strip_axis(framing.size)));
  Ref before = is_history_export(frames) ? window_start(l, look.point, look.axis) : integer(b, 0);
  if (framing.size > framing.hop) look.exists = is_less(b, minus(b, integer(b, -1), before), wanted);
  look.exists = both(b, look.exists, is_less(b, wanted, axis_length_at(l, look.point, look.axis)));
  look.position = choose(b, look.exists, wanted, first);
  return look;
}

// The frames that hold a position are the one whose hop it lies in, and the next few.
static Look look_among_frames(Lowering *l, Look look, const Node *overlap) {
  LoopBuilder *b = l->b;
  Framing framing = framing_of(overlap);
  int count = count_overlaps(framing);
  Ref zero = integer(b, 0), own = position_at(l, look.point, overlap->to_axis);
  // A stream waits until they are all there, as passes/retime.c has arranged.
  if (l->stream) own = most(b, minus(b, own, integer(b, framing.size - 1)), zero);
  Ref first = quotient(l, own, framing.hop);
  Ref frame = count > 1 ? plus(b, first, position_at(l, look.point, strip_axis(count))) : first;
  Ref part = plus(b, minus(b, own, times(b, frame, integer(b, framing.hop))),
                  integer(b, framing.size - framing.hop));
  if (framing.size % framing.hop) look.exists = is_less(b, integer(b, -1), part);
  if (count > 1 && !l->stream)
    look.exists = both(b, look.exists, is_less(b, frame, axis_length_at(l, look.point, look.axis)));
  look.position = look.exists ? choose(b, look.exists, frame, first) : frame;
  look.floats =
      times(b, look.exists ? choose(b, look.exists, part, zero) : part, length_of(l, overlap->shape));
  return look;
}

static Look look_along(Lowering *l, const Point *point, const Node *through) {
  LoopBuilder *b = l->b;
  Look look = {point, through ? through->axis : NO_AXIS, .is_sure_of_row = true};
  if (!through) return look;
  if (op_info(through->op)->payload == PAYLOAD_DISTANCE) return look_by_distance(l, look, through);
  if (through->op == OP_FRAMES) return look_into_frame(l, look, through);
  if (through->op == OP_OVERLAP) return look_among_frames(l, look, through);
  Ref zero = integer(b, 0);
  if (through->op == OP_RENAME) {
    look.position = position_at(l, point, through->to_axis);
  } else if (is_bounded_in(signature_of(l), through->axes, look.axis)) { // a REVERSE
    Range band = axis_range_at(l, point, look.axis);
    look.position =
        minus(b, minus(b, plus(b, band.first, band.end), integer(b, 1)), position_at(l, point, look.axis));
  } else if (through->op == OP_FIRST && (l->stream || axis_is_fixed(look.axis))) {
    look.position = zero;
  } else {
    Ref length = axis_length_at(l, point, look.axis), last = minus(b, length, integer(b, 1));
    look.is_sure_of_row = through->op == OP_REVERSE || axis_is_fixed(look.axis);
    if (!look.is_sure_of_row) look.exists = is_less(b, zero, length);
    look.position = through->op == OP_REVERSE ? minus(b, last, position_at(l, point, look.axis))
                    : through->op == OP_FIRST ? zero
                    : look.exists             ? choose(b, look.exists, last, zero)
                                              : last;
  }
  return look;
}

static Range band_in(Lowering *l, const Look *look, int axis) {
  return band_at(l, look->point, axis, position_in(l, look, axis_in(signature_of(l), axis).band.query));
}

// A look along a band or its query may leave the band.
static Look look_through(Lowering *l, const Point *point, const Node *through) {
  LoopBuilder *b = l->b;
  Look look = look_along(l, point, through);
  Axes axes = through ? through->inputs[0]->axes : SINGLE_AXES;
  for (int i = 0; i < axes.ragged_count; i++) {
    int axis = axes.list[i];
    if (!is_bounded_in(signature_of(l), axes, axis) ||
        (look.axis != axis && look.axis != axis_in(signature_of(l), axis).band.query))
      continue;
    Range band = band_in(l, &look, axis);
    Ref position = position_in(l, &look, axis);
    look.exists = both(b, both(b, look.exists, is_less(b, position, band.end)),
                       is_less(b, minus(b, band.first, integer(b, 1)), position));
    look.is_sure_of_row = false;
  }
  return look;
}

// Rows

// Among an example's rows in one step. A band has rows for only as many positions as it can hold.
static Ref row_in_step(Lowering *l, const Look *look, Axes space) {
  LoopBuilder *b = l->b;
  Ref row = integer(b, 0);
  for (int i = 1; i < space.ragged_count; i++) {
    int axis = space.list[i];
    Axis about = axis_in(signature_of(l), axis);
    bool is_bounded = is_bounded_in(signature_of(l), space, axis);
    if (i > 1) {
      Ref length = axis_length_at(l, look->point, axis);
      if (is_bounded && l->plan->is_of_window && has_windowed_positions(signature_of(l), axis))
        length = plus(b, length, of_sequence(l, look->point, SEQ_ARRAY_STARTS, about.sequence));
      if (is_bounded) length = least(b, length, integer(b, band_width(about.band)));
      row = times(b, row, length);
    }
    Ref position = position_in(l, look, axis);
    row = plus(b, row, is_bounded ? minus(b, position, band_in(l, look, axis).first) : position);
  }
  return row;
}

// The steps before a window lie before its first, and each has every example.
static Ref step_start(Lowering *l, const Buffer *buffer, Axes space, Ref position) {
  LoopBuilder *b = l->b;
  if (!buffer->history) return step_first(l, space, position);
  Ref zero = integer(b, 0), before = least(b, position, zero);
  if (buffer->node->op != OP_HISTORY) before = most(b, before, integer(b, -buffer->history));
  return plus(b, step_first(l, space, most(b, position, zero)),
              times(b, before, from_space(l, space, SEQ_ARRAY_MOST, integer(b, SEQ_MOST_STEP_ROWS))));
}

static Ref ring_start(Lowering *l, const Buffer *buffer, Axes space, Ref position) {
  if (!buffer->reach) return integer(l->b, 0);
  Ref step_rows = from_space(l, space, SEQ_ARRAY_MOST, integer(l->b, SEQ_MOST_STEP_ROWS));
  return times(l->b, place_in_ring(l, position, count_ring_steps(buffer, 1)), step_rows);
}

// The row of the space that the buffer's first row holds, unless it is a ring.
static Ref first_kept_row(Lowering *l, const Look *look, const Buffer *buffer, Axes space) {
  if (buffer->keep != SEQ_KEEP_BLOCK) return integer(l->b, 0);
  Ref block = argument(l, SEQ_TASK_BLOCK);
  if (look->looks_back) block = choose(l->b, look->exists, argument(l, SEQ_TASK_BLOCK_BEFORE), block);
  return step_first(l, space, block);
}

// A beam copies nothing. It finds an earlier position in the rows of the hypothesis that it came from.
static Ref hypothesis_offset(Lowering *l, const Look *look, const Buffer *buffer, Axes space) {
  LoopBuilder *b = l->b;
  Ref member = member_at(l, look->point);
  if (look->axis != space.list[0] || !buffer->reach)
    return space.ragged_count > 1 ? from_space(l, space, SEQ_ARRAY_OFFSETS, member) : member;
  int number = space_number(l->spaces, space);
  Ref place = place_in_ring(l, look->position, l->spaces->list.items[number].history);
  Ref members = from_space(l, space, SEQ_ARRAY_MOST, integer(b, SEQ_MOST_MEMBERS));
  return from_space(l, space, SEQ_ARRAY_ANCESTORS, plus(b, times(b, place, members), member));
}

// A row of a buffer, as a sum whose first term changes less often than the second.
typedef struct {
  Ref origin, rest;
} StoredRow;

static StoredRow find_row(Lowering *l, const Look *look, const Buffer *buffer, Axes space) {
  LoopBuilder *b = l->b;
  const Point *point = look->point;
  Ref zero = integer(b, 0);
  if (!space.ragged_count) return (StoredRow){zero, example_at(l, point)};
  if (buffer->keep == SEQ_KEEP_CHUNK)
    return (StoredRow){place_in_ring(l, position_in(l, look, space.list[0]), SEQ_CHUNK_STEPS), zero};
  if (buffer->keep == SEQ_KEEP_CHECKPOINTS) {
    Ref chunk = build(b, DO(DIVIDE, ON(position_in(l, look, space.list[0]), integer(b, SEQ_CHUNK_STEPS))));
    return (StoredRow){from_space(l, space, SEQ_ARRAY_CHUNK_FIRST, chunk),
                       from_space(l, space, SEQ_ARRAY_OFFSETS, member_in(l, point, space))};
  }
  bool is_ring = buffer->keep == SEQ_KEEP_RING, has_own_rows = point->row && same_rows(space, l->space);
  Ref origin = is_ring ? ring_start(l, buffer, space, position_in(l, look, space.list[0]))
                       : minus(b, zero, first_kept_row(l, look, buffer, space));
  if (has_own_rows && (look->axis == NO_AXIS || axis_is_fixed(look->axis)))
    return (StoredRow){
        is_ring && !is_decoded(space) ? minus(b, origin, step_first(l, space, l->step)) : origin, point->row};

  if (space.list[0] == parent_of_axes(l->space) && look->axis == NO_AXIS)
    return (StoredRow){origin, member_at(l, point)};
  Ref inner = row_in_step(l, look, space);
  if (is_decoded(space))
    return (StoredRow){origin, plus(b, hypothesis_offset(l, look, buffer, space), inner)};
  Ref within = has_own_rows ? own_offset(l, point)
                            : from_space(l, space, SEQ_ARRAY_OFFSETS, member_in(l, point, space));
  Ref start = is_ring ? zero : step_start(l, buffer, space, position_in(l, look, space.list[0]));
  return (StoredRow){origin, plus(b, plus(b, start, within), inner)};
}

// Buffers

static Ref fixed_point_in(Lowering *l, const Look *look, Axes fixed) {
  Ref place = integer(l->b, 0);
  for (int i = 0; i < fixed.count; i++)
    place = plus(l->b, times(l->b, place, axis_length_at(l, look->point, fixed.list[i])),
                 position_in(l, look, fixed.list[i]));
  return place;
}

Ref fixed_point_at(Lowering *l, const Point *point, Axes fixed) {
  return fixed_point_in(l, &(Look){point, .axis = NO_AXIS}, fixed);
}

static const char *buffer_name(Lowering *l, const Buffer *buffer) {
  if (!l->names_buffers) return NULL;
  const Node *node = buffer->role == SEQ_BUFFER_PACKED ? buffer->node->inputs[0] : buffer->node;
  const char *path = node->path ? node->path : op_name(node->op);
  if (op_reads_port(node->op)) path = signature_of(l)->ports.items[node->port].name;
  if (node->op == OP_WEIGHT || buffer->role == SEQ_BUFFER_GRADIENT)
    path = signature_of(l)->weights.items[node->op == OP_WEIGHT ? node->weight : buffer->index].path;
  return arena_format(l->b->arena, "%s%s%%%d", node->is_backward ? "d." : "", path, buffer->node->id);
}

static RowAddress address_in_stream(Lowering *l, const Look *look, const Placement *placement) {
  LoopBuilder *b = l->b;
  Ring ring = l->stream->rings[placement->buffer];
  Ref start =
      offset(b, build(b, ring.is_in_image ? DO(IMAGE, .integer = l->stream->image->is_loaded) : DO(STATE)),
             integer(b, ring.offset));
  if (ring.rows * ring.step_rows == 1) return (RowAddress){start, integer(b, 0), look->exists};
  Ref stride = integer(b, ring.stride),
      place = place_in_ring(l, position_in(l, look, placement->space.list[0]), ring.rows);
  Ref row = plus(b, times(b, place, integer(b, ring.step_rows)), row_in_step(l, look, placement->space));
  if (!look->is_sure_of_row) row = choose(b, look->exists, row, integer(b, 0));
  return (RowAddress){offset(b, start, times(b, row, stride)), stride, look->exists};
}

// For each fixed point in turn, a row for each key that is kept, and within that for each query of the tile.
// On a GPU a warp takes a query, so there the keys lie side by side.
static StoredRow row_in_tile(Lowering *l, const Look *look, const Buffer *buffer) {
  LoopBuilder *b = l->b;
  const RegionTask *tile = l->tile;
  bool has_query = axes_hold(buffer->node->axes, tile->region->query);
  Ref row = fixed_point_in(l, look, axes_in_row(l->plan, buffer));
  if (l->plan->is_for_gpu && buffer->node->axes.ragged_count > 1) {
    Ref query = plus(b, times(b, row, integer(b, l->tiling->query_tile)),
                     minus(b, position_in(l, look, tile->region->query), tile->queries.first));
    return (StoredRow){
        minus(b, times(b, query, minus(b, tile->keys.end, tile->keys.first)), tile->keys.first),
        position_in(l, look, tile->region->key)};
  }
  if (axes_hold(buffer->node->axes, tile->region->key)) {
    Range keys = has_query ? tile->keys : tile->all_keys;
    Ref before = minus(b, times(b, row, minus(b, keys.end, keys.first)), keys.first),
        key = position_in(l, look, tile->region->key);
    if (!has_query) return (StoredRow){before, key};
    row = plus(b, before, key);
  }
  return (StoredRow){minus(b, times(b, row, integer(b, l->tiling->query_tile)), tile->queries.first),
                     position_in(l, look, tile->region->query)};
}

// Of one warp's or one block's copy, or 0 if that depends on the batch or is of no interest.
static int64_t count_own_floats(const Lowering *l, const Buffer *buffer) {
  const Size *sizes = buffer->node->shape.sizes;
  if (!l->plan->is_for_gpu || sizes[0].terms || sizes[1].terms) return 0;
  int64_t width = sizes[0].fixed * sizes[1].fixed;
  if (buffer->keep == SEQ_KEEP_TASK) return width;
  if (buffer->keep != SEQ_KEEP_TILE || axes_hold(buffer->node->axes, l->tile->region->key)) return 0;
  return seq_row_stride(width) * l->tiling->query_tile *
         count_fixed_points(signature_of(l), axes_in_row(l->plan, buffer));
}

static RowAddress address_in_batch(Lowering *l, const Look *look, const Placement *placement) {
  LoopBuilder *b = l->b;
  const Buffer *buffer = &l->plan->buffers.items[placement->buffer];
  Ref zero = integer(b, 0),
      start = build(b, DO(BUFFER, ON(operand(l, "buffer", placement->buffer)), .name = buffer_name(l, buffer),
                          .access = access_to(l, buffer), .integer = count_own_floats(l, buffer)));
  if (placement->space.kind == SEQ_SPACE_SINGLE || buffer->keep == SEQ_KEEP_TASK)
    return (RowAddress){start, zero, look->exists};

  bool is_tile = buffer->keep == SEQ_KEEP_TILE;
  Ref width = length_of(l, buffer->node->shape);
  int64_t points = is_tile ? 1 : count_fixed_points(signature_of(l), axes_in_row(l->plan, buffer));
  Ref stride = width->kind == DO_INTEGER
                   ? integer(b, seq_row_stride(width->integer * points))
                   : from_batch(l, SEQ_ARRAY_STRIDES, operand(l, "buffer", placement->buffer));
  StoredRow row = is_tile ? row_in_tile(l, look, buffer) : find_row(l, look, buffer, placement->space);
  if (!look->is_sure_of_row)
    row = (StoredRow){zero, choose(b, look->exists, plus(b, row.origin, row.rest), zero)};
  return (RowAddress){offset(b, offset(b, start, times(b, row.origin, stride)), times(b, row.rest, stride)),
                      stride, look->exists};
}

// From one position of a value's innermost fixed axis to the next.
static Ref point_length(Lowering *l, const Node *node) {
  if (node->op != OP_BLOCK) return length_of(l, node->shape);
  LoopBuilder *b = l->b;
  SeqPrecision precision = block_precision(l->tiling, node);
  int panel = block_panel_width(l->tiling, node);
  Ref depth = size_of(l, node->shape.sizes[0]);
  Ref words = depth->kind == DO_INTEGER ? integer(b, seq_packed_depth(precision, depth->integer))
                                        : divide_up(b, depth, precision == SEQ_F32 ? 1 : 2);
  return times(b, times(b, divide_up(b, size_of(l, node->shape.sizes[1]), panel), words), integer(b, panel));
}

static RowAddress address_as(Lowering *l, const Look *look, const Node *node) {
  LoopBuilder *b = l->b;
  const Placement *placement = placement_of(l->plan, node);
  if (placement->kind == PLACED_INLINE && node->op == OP_RENAME) {
    Look renamed = *look;
    renamed.axis = node->axis;
    renamed.position = position_in(l, look, node->to_axis);
    return address_as(l, &renamed, node->inputs[0]);
  }
  if (placement->kind == PLACED_INLINE) { // an offset view
    RowAddress whole = address_as(l, look, node->inputs[0]);
    whole.start =
        offset(b, whole.start,
               node->op == OP_SLICE ? size_of(l, node->offset[0])
                                    : times(b, position_in(l, look, node->axis), length_of(l, node->shape)));
    return whole;
  }
  RowAddress found = (l->stream ? address_in_stream : address_in_batch)(l, look, placement);
  const Buffer *buffer = &l->plan->buffers.items[placement->buffer];
  Axes fixed = axes_in_row(l->plan, buffer);
  if (fixed.count && buffer->keep != SEQ_KEEP_TILE)
    found.start = offset(b, found.start, times(b, fixed_point_in(l, look, fixed), point_length(l, node)));
  return found;
}

RowAddress address_at(Lowering *l, const Point *point, const Node *node, const Node *through) {
  Look look = look_through(l, point, through);
  RowAddress found = address_as(l, &look, node);
  if (look.floats) found.start = offset(l->b, found.start, look.floats);
  return found;
}
