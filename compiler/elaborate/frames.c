// `frames` and `overlap`: a shorter sequence with a position for each hop of another, and the way back.
//
// The frames of one axis with one hop are one axis, and so are frames of frames whose hops multiply to that.
#include "base/bounds.h"
#include "elaborate/builtins.h"

bool read_framing(Site site, const char *name, const Value *settings, Framing *framing) {
  if (!has_sizes(settings)) return false;
  Size size = settings[0].size, hop = settings[1].kind == VALUE_SIZE ? settings[1].size : size;
  if (size.terms || hop.terms) {
    if (!site.e->is_trial) ERROR(site, "the size and hop of `%s` cannot depend on a vocabulary", name);
    return false;
  }
  if (size.fixed > MAX_FRAME || hop.fixed > MAX_FRAME) {
    ERROR(site, "the size and hop of `%s` may each be at most %d", name, MAX_FRAME);
    return false;
  }
  *framing = (Framing){(int)size.fixed, (int)hop.fixed};
  return true;
}

bool shape_of_framing(Arena *arena, Op op, Shape shape, Framing framing, Shape *result) {
  Size part;
  if (shape.rank == 2 || (op == OP_OVERLAP && !divide_size(arena, shape.sizes[0], framing.size, &part)))
    return false;
  *result =
      vector_shape(op == OP_OVERLAP ? part : size_plus(arena, fixed_size(0), framing.size, shape.sizes[0]));
  return true;
}

static Node *shifted(Graph *graph, Node *x, Node *axis, int distance) {
  return distance ? make(graph, NODE(OP_SHIFT, INPUTS(x), .distance = distance, .along = axis)) : x;
}

// With a hop of 1 there is no other axis, and shifts go on working while decoding and across windows.
static Node *frame_by_shifts(Graph *graph, Node *x, Node *axis, int size) {
  Nodes taps = {0};
  for (int tap = 0; tap < size; tap++) PUSH(graph->arena, taps, shifted(graph, x, axis, size - 1 - tap));
  return make_concat(graph, taps);
}

static Node *overlap_by_shifts(Graph *graph, Node *y, Node *axis, int size, Shape shape) {
  Node *sum = NULL;
  for (int tap = 0; tap < size; tap++) {
    Node *part = make_slice(graph, y, size_plus(graph->arena, fixed_size(0), tap, shape.sizes[0]), shape);
    part = shifted(graph, part, axis, tap + 1 - size);
    if (tap + 1 < size) part->offset[0] = fixed_size(size); // as is_overlap_tap has it
    sum = sum ? add(graph, sum, part) : part;
  }
  return sum;
}

static Node *add_overlaps(Graph *graph, Node *y, Node *axis, Framing framing, Shape shape) {
  Node *parts =
      make_overlaps(graph, NO_AXIS, NODE(OP_OVERLAP, INPUTS(y), .shape = shape, .along = axis), framing);
  if (count_overlaps(framing) == 1) return parts;
  Node *strip = axis_of_node(graph, mark_fixed_axis(graph, strip_axis(count_overlaps(framing))));
  return make(graph, NODE(OP_SUM_OVER, INPUTS(parts), .along = strip));
}

static void report_misfit(const Call *call, Shape shape, Framing framing) {
  const char *name = call->builtin->name,
             *found = shape.rank ? shape_text(call->site.e->graph, shape) : "a number";
  if (shape.rank == 2)
    add_help(
        ERROR(argument_site(call, 0), "`%s` takes a vector at each position, but this is %s", name, found),
        "make it one with `reshape[N]`");
  else
    ERROR(argument_site(call, 0), "`overlap` cuts each vector into %d equal parts, but this is %s",
          framing.size, found);
}

Value run_framing(Call *call) {
  Op op = call->builtin->op;
  Node *x = argument_tensor(call, 0);
  Framing framing;
  Shape shape;
  if (op == OP_OVERLAP && !call->options[0])
    add_help(ERROR(call->site, "`overlap` needs the sequence that its frames were made from"),
             "name it, as in `overlap[400, 160](y, along: x)`");
  if (!x || !read_framing(call->site, call->builtin->name, call->settings, &framing) ||
      (op == OP_OVERLAP && !call->options[0]))
    return FAILED;
  if (!shape_of_framing(call->site.e->arena, op, x->shape, framing, &shape)) {
    report_misfit(call, x->shape, framing);
    return FAILED;
  }
  if (!check_length(call->site, shape) || (framing.hop == 1 && !take_steps(call->site, framing.size)))
    return FAILED;

  Node *axis = op == OP_OVERLAP ? axis_of(call->site, call->options[0])
                                : axis_of_node(graph_at(argument_site(call, 0)), x);
  if (framing.hop > 1 || (op == OP_OVERLAP && framing.size > 1)) note_look_ahead(call, axis);
  Graph *graph = graph_at(call->site);
  if (framing.hop == 1) {
    x = spread_over(graph, x, axis);
    return tensor_value(op == OP_OVERLAP ? overlap_by_shifts(graph, x, axis, framing.size, shape)
                                         : frame_by_shifts(graph, x, axis, framing.size));
  }
  return tensor_value(
      op == OP_OVERLAP
          ? add_overlaps(graph, x, axis, framing, shape)
          : make_frames(graph, NO_AXIS, NODE(OP_FRAMES, INPUTS(x), .along = axis), framing, shape));
}

// Axes

static int find_framing(Elaborator *e, SeqFraming wanted) {
  Signature *signature = e->signature;
  void **known = map_place(e->arena, &e->framings, &wanted, sizeof wanted);
  if (!*known) {
    *known = NEW(e->arena, int, count_sequences(signature));
    PUSH(e->arena, signature->framings, wanted);
  }
  return *(int *)*known;
}

static int find_frames_axis(Elaborator *e, int axis, int hop) {
  Axis from = axis_in(e->signature, axis);
  if (from.kind == AXIS_FRAMES) return find_frames_axis(e, from.original, from.hop * hop);
  int key[] = {axis, hop};
  void **known = map_place(e->arena, &e->frames_axes, key, sizeof key);
  if (*known) return *(int *)*known;
  SeqFraming framing = framing_in(e->signature, from.sequence);
  framing.hop *= hop;
  Axis frames = {AXIS_FRAMES, arena_format(e->arena, "%s/%d", from.name, hop), find_framing(e, framing),
                 .original = axis, .hop = hop};
  return *(int *)(*known = NEW(e->arena, int, add_axis(e->arena, e->signature, frames)));
}

int axis_of_sequence(Elaborator *e, int sequence) {
  SeqFraming framing = framing_in(e->signature, sequence);
  int axis = axis_of_port(e->signature, framing.port);
  return framing.hop == 1 ? axis : find_frames_axis(e, axis, framing.hop);
}

static bool can_be_framed(const Signature *signature, int axis, Framing framing) {
  return axis != NO_AXIS && !axis_is_fixed(axis) && !axis_is_band(signature, axis) &&
         parent_of_axis(axis) == NO_AXIS && (int64_t)hop_of_axis(signature, axis) * framing.hop <= MAX_FRAME;
}

Axes solve_framing(Elaborator *e, Node *node) {
  int whole = node->along->axis;
  if (node->axis == NO_AXIS && can_be_framed(e->signature, whole, framing_of(node))) {
    int frames = find_frames_axis(e, whole, framing_of(node).hop);
    node->axis = node->op == OP_FRAMES ? whole : frames;
    node->to_axis = node->op == OP_FRAMES ? frames : whole;
  }
  return derive_axes(node);
}

bool check_framing(Elaborator *e, const Node *node) {
  const char *name = op_name(node->op);
  int whole = node->along->axis;
  const char *along = axes_in_words(e->graph, axes_with(EXAMPLE_AXES, whole));
  if (node->axis == NO_AXIS &&
      (axis_is_fixed(whole) || axis_is_band(e->signature, whole) || parent_of_axis(whole) != NO_AXIS))
    return BREACH(error_at(e->diagnostics, node->origin,
                           "`%s` with a hop above 1 works along a whole sequence, and not along %s", name,
                           along),
                  "a fixed axis has `split`, and a memory or a word can take `frames[N, 1]`");
  if (node->axis == NO_AXIS) {
    error_at(e->diagnostics, node->origin, "the hops of frames of frames may multiply to at most %d",
             MAX_FRAME);
    return false;
  }
  Axes given = ragged_axes(node->inputs[0]->axes), wanted = axes_with(EXAMPLE_AXES, node->axis);
  return axes_equal(given, wanted) ||
         BREACH(error_at(e->diagnostics, node->origin,
                         "`%s` needs a value along %s, but this one varies along %s", name,
                         axes_in_words(e->graph, wanted), axes_in_words(e->graph, given)),
                "give it what was made from `frames` of that sequence, with a hop of %d",
                framing_of(node).hop);
}
