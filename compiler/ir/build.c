#include "ir/build.h"

#include <string.h>

typedef LIST(int64_t) Key;

static void add_size(Arena *arena, Key *key, Size size) {
  PUSH(arena, *key, size.fixed);
  for (const SizeTerm *term = size.terms; term; term = term->next) {
    PUSH(arena, *key, term->port);
    PUSH(arena, *key, term->scale);
  }
  PUSH(arena, *key, -1);
}

static void **find_equal(Graph *graph, const Node *node) {
  Arena *arena = graph->arena;
  int flags = node->is_branch | node->is_transposed << 1 | node->is_uneven << 2 | node->is_recomputed << 3 |
              node->keeps_f32 << 4;
  int64_t words[64] = {((int64_t)node->region << 32) | (node->op << 8) | flags,
                       node->payload,
                       node->axis,
                       node->shape.rank,
                       node->axes.kind,
                       node->axes.count};
  memcpy(&words[6], &node->number, sizeof(double));
  Key key = {words, 7, COUNT_OF(words)};
  for (int i = 0; i < node->axes.count; i++) PUSH(arena, key, node->axes.list[i]);
  for (int i = 0; i < 2; i++) {
    add_size(arena, &key, node->shape.sizes[i]);
    add_size(arena, &key, node->offset[i]);
  }
  for (int i = 0; i < node->input_count; i++) PUSH(arena, key, node->inputs[i]->id);
  return map_place(arena, &graph->shared, key.items, (size_t)key.count * sizeof(int64_t));
}

static Node *append(Graph *graph, Node description) {
  Node *node = arena_copy(graph->arena, &description, sizeof description);
  node->inputs = arena_copy(graph->arena, node->inputs, (size_t)node->input_count * sizeof(Node *));
  node->id = graph->nodes.count;
  node->origin = graph->origin;
  node->path = graph->path;
  node->is_backward = graph->is_backward;
  PUSH(graph->arena, graph->nodes, node);
  return node;
}

Node *make_along(Graph *graph, int axis, Node description) {
  description.axis = axis;
  description.shape = derive_shape(graph->arena, &description);
  description.axes = derive_axes(&description);
  // A delay's input is not there yet, and each addition to a gradient counts.
  if (!graph->simplifies || description.op == OP_DELAY || description.op == OP_GRADIENT ||
      description.op == OP_ROW_LIST)
    return append(graph, description);
  Node *simpler = description.region ? NULL : simplify(graph, &description); // or it might leave its region
  if (simpler) return make_spread(graph, simpler, description.shape, description.axes);
  void **equal = find_equal(graph, &description);
  if (!*equal) *equal = append(graph, description);
  return *equal;
}

Node *make(Graph *graph, Node description) { return make_along(graph, NO_AXIS, description); }

Node *make_constant(Graph *graph, double number) {
  return make(graph, NODE(OP_CONSTANT, .shape = NUMBER_SHAPE, .number = number));
}

Node *make_size(Graph *graph, Size size) {
  if (!size.terms) return make_constant(graph, (double)size.fixed);
  return make(graph, NODE(OP_SIZE, .shape = NUMBER_SHAPE, .offset = {size}));
}

Node *make_unary(Graph *graph, Op op, Node *x) { return make(graph, NODE(op, INPUTS(x))); }

Node *make_binary(Graph *graph, Op op, Node *a, Node *b) { return make(graph, NODE(op, INPUTS(a, b))); }

Node *make_select(Graph *graph, Node *condition, Node *yes, Node *no) {
  return make(graph, NODE(OP_SELECT, INPUTS(condition, yes, no)));
}

Node *make_spread(Graph *graph, Node *x, Shape shape, Axes axes) {
  if (shape_equal(x->shape, shape) && axes_equal(x->axes, axes)) return x;
  return make(graph, NODE(OP_SPREAD, INPUTS(x), .shape = shape, .axes = axes));
}

Node *make_slice(Graph *graph, Node *x, Size offset, Shape shape) {
  if (shape_equal(x->shape, shape)) return x;
  return make(graph, NODE(OP_SLICE, INPUTS(x), .shape = shape, .offset = {offset}));
}

Node *make_broadcast(Graph *graph, Node *vector, int dimension, Shape shape) {
  return make(graph, NODE(OP_BROADCAST, INPUTS(vector), .shape = shape, .dimension = dimension));
}

Node *make_sum_across(Graph *graph, Node *matrix, int dimension) {
  return make(graph, NODE(OP_SUM_ACROSS, INPUTS(matrix), .dimension = dimension));
}

Node *make_concat(Graph *graph, Nodes pieces) {
  if (pieces.count > MOST_CONCAT_PIECES) {
    Nodes groups = {0};
    for (int first = 0; first < pieces.count; first += MOST_CONCAT_PIECES) {
      int left = pieces.count - first;
      Nodes group = {pieces.items + first, left < MOST_CONCAT_PIECES ? left : MOST_CONCAT_PIECES, 0};
      PUSH(graph->arena, groups, make_concat(graph, group));
    }
    return make_concat(graph, groups);
  }
  return make(graph, NODE(OP_CONCAT, .inputs = pieces.items, .input_count = pieces.count));
}

bool may_take_apart(Graph *graph, const Node *node) {
  if (node->op != OP_CONCAT || node->input_count > graph->spare_pieces) return false;
  graph->spare_pieces -= node->input_count;
  return true;
}

Node *make_rename(Graph *graph, Node *x, int from, int to) {
  return make_along(graph, from, NODE(OP_RENAME, INPUTS(x), .to_axis = to));
}

Node *make_frames(Graph *graph, int from, Node description, Framing framing, Shape shape) {
  description.offset[0] = fixed_size(framing.size);
  description.offset[1] = fixed_size(framing.hop);
  Node *strips = make_along(graph, from, description);
  return make_along(graph, strip_axis(framing.size), NODE(OP_JOIN, INPUTS(strips), .shape = shape));
}

Node *make_overlaps(Graph *graph, int from, Node description, Framing framing) {
  description.offset[0] = fixed_size(framing.size);
  description.offset[1] = fixed_size(framing.hop);
  return make_along(graph, from, description);
}

static const Framing chunking = {CHUNK_FORM_STEPS, CHUNK_FORM_STEPS};

Node *make_chunks(Graph *graph, Node *x, double past_end) {
  Size rows = fixed_size(CHUNK_FORM_STEPS);
  int axis = x->axes.list[0];
  return make_frames(graph, axis, NODE(OP_FRAMES, INPUTS(x), .to_axis = chunk_axis(axis), .number = past_end),
                     chunking, x->shape.rank ? matrix_shape(rows, x->shape.sizes[0]) : vector_shape(rows));
}

Node *make_from_chunks(Graph *graph, Node *chunks, Shape shape) {
  int axis = chunks->axes.list[0];
  return make_overlaps(
      graph, axis,
      NODE(OP_OVERLAP, INPUTS(chunks), .shape = shape, .to_axis = axis_in(graph->signature, axis).original),
      chunking);
}

Node *make_has_earlier(Graph *graph, Axes axes, int axis, int distance) {
  Node *ones = make_spread(graph, make_constant(graph, 1), NUMBER_SHAPE, ragged_axes(axes));
  return make_along(graph, axis, NODE(OP_SHIFT, INPUTS(ones), .distance = distance));
}

Node *make_position(Graph *graph, int axis) {
  return make_along(graph, axis,
                    NODE(OP_POSITION, .shape = NUMBER_SHAPE, .axes = axes_with(SINGLE_AXES, axis)));
}

Node *make_length(Graph *graph, int axis) {
  if (axis_is_fixed(axis)) return make_constant(graph, axis_in(graph->signature, axis).length);
  return make_along(
      graph, axis,
      NODE(OP_LENGTH, .shape = NUMBER_SHAPE, .axes = axes_with(EXAMPLE_AXES, parent_of_axis(axis))));
}

Node *make_delay(Graph *graph, int axis, int direction, Shape shape, Axes axes, Node *start) {
  return make_along(graph, axis,
                    NODE(OP_DELAY, INPUTS(NULL, start), .shape = shape, .axes = axes, .distance = direction));
}
