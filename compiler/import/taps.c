#include "import/taps.h"

#include <stdlib.h>

// Tracing

typedef struct {
  const Node *node;
  int64_t entry, lag;
  int axes[SEQ_MAX_AXES + 1]; // the fixed ones that it has a position on. On any other that is 0
  int64_t positions[SEQ_MAX_AXES + 1];
  int axis_count;
} Cursor;

static int64_t position_on(const Cursor *at, int axis) {
  for (int i = 0; i < at->axis_count; i++)
    if (at->axes[i] == axis) return at->positions[i];
  return 0;
}

// Forgets the axes that the node does not vary along, so there is always room.
static void set_position(Cursor *at, int axis, int64_t position) {
  int kept = 0;
  for (int i = 0; i < at->axis_count; i++) {
    if (at->axes[i] == axis || !axes_hold(at->node->axes, at->axes[i])) continue;
    at->axes[kept] = at->axes[i];
    at->positions[kept++] = at->positions[i];
  }
  at->axes[kept] = axis;
  at->positions[kept] = position;
  at->axis_count = kept + 1;
}

static int64_t size_of(const Tracer *tracer, const Node *node, int dimension) {
  return size_given(node->shape.sizes[dimension], tracer->vocabulary_sizes);
}

int64_t count_node_entries(const Tracer *tracer, const Node *node) {
  return size_of(tracer, node, 0) * size_of(tracer, node, 1);
}

// Moves to the input that the entry is a copy of. False if there is none.
static bool step_back(const Tracer *tracer, Cursor *at) {
  const Node *node = at->node;
  if (!node->input_count) return false;
  Node *const *input = node->inputs;
  int64_t length = count_node_entries(tracer, *input);
  Op op = node->op;
  if (op == OP_SPREAD) {
    at->entry %= length;
  } else if (op == OP_SLICE) {
    at->entry += size_given(node->offset[0], tracer->vocabulary_sizes);
  } else if (op == OP_TRANSPOSE) {
    int64_t columns = size_of(tracer, node, 1);
    at->entry = (at->entry % columns * size_of(tracer, node, 0)) + (at->entry / columns);
  } else if (op == OP_CONCAT) {
    for (; at->entry >= count_node_entries(tracer, *input); input++)
      at->entry -= count_node_entries(tracer, *input);
  } else if (op == OP_SPLIT) {
    at->entry += position_on(at, node->axis) * count_node_entries(tracer, node);
  } else if (op == OP_JOIN) {
    set_position(at, node->axis, at->entry / length);
    at->entry %= length;
  } else if ((op == OP_SHIFT || op == OP_DELAY) && !axis_is_fixed(node->axis)) {
    at->lag += (int64_t)node->distance * hop_of_axis(tracer->graph->signature, node->axis);
  } else if (op == OP_FRAMES) {
    int size = framing_of(node).size;
    at->lag +=
        (size - 1 - position_on(at, strip_axis(size))) * hop_of_axis(tracer->graph->signature, node->axis);
  } else if (op != OP_DETACH) {
    return false;
  }
  at->node = *input;
  return true;
}

Tap trace_entry(const Tracer *tracer, const Node *node, int64_t entry, int axis, int position) {
  const Graph *graph = tracer->graph;
  Cursor at = {node, entry, .axes = {axis}, .positions = {position}, .axis_count = 1};
  // A state may be a copy of itself.
  for (int steps = 0; steps < graph->nodes.count && step_back(tracer, &at);) steps++;
  Axes axes = at.node->axes;
  for (int i = axes.ragged_count; i < axes.count; i++)
    at.entry = (at.entry * axis_in(graph->signature, axes.list[i]).length) + position_on(&at, axes.list[i]);
  return (Tap){at.node, at.entry, at.lag};
}

// Ordering

typedef struct {
  int64_t lag, place;
} Ranked;

static int compare_ranked(const void *one, const void *other) {
  const Ranked *a = one, *b = other;
  if (a->lag != b->lag) return a->lag > b->lag ? -1 : 1;
  return (a->place > b->place) - (a->place < b->place);
}

// Sorts by the lag of the first in each run, so that a run stays together.
static const int64_t *sort_runs(Arena *arena, const Tap *taps, int64_t count, int64_t run) {
  Ranked *ranked = NEW_ARRAY(arena, Ranked, count);
  for (int64_t i = 0; i < count; i++) ranked[i] = (Ranked){taps[i - (i % run)].lag, i};
  qsort(ranked, (size_t)count, sizeof *ranked, compare_ranked);
  int64_t *order = NEW_ARRAY(arena, int64_t, count);
  for (int64_t i = 0; i < count; i++) order[i] = ranked[i].place;
  return order;
}

static bool is_filter(const Tap *taps, const int64_t *order, int64_t tap_count, int64_t channel_count) {
  int64_t spacing = tap_count > 1 ? taps[order[0]].lag - taps[order[channel_count]].lag : 1;
  for (int64_t i = 0; i < tap_count * channel_count; i++) {
    Tap tap = taps[order[i]], earliest = taps[order[i % channel_count]];
    if (!tap.source || tap.source != earliest.source || tap.entry != earliest.entry ||
        earliest.lag - tap.lag != i / channel_count * spacing)
      return false;
  }
  return spacing > 0;
}

// Whole taps are tried first, since an input that is itself made of shifts has several lags in one tap.
const int64_t *order_taps(Arena *arena, const Tap *taps, int64_t tap_count, int64_t channel_count) {
  const int64_t runs[] = {channel_count, 1};
  for (int i = 0; i < COUNT_OF(runs); i++) {
    const int64_t *order = sort_runs(arena, taps, tap_count * channel_count, runs[i]);
    if (is_filter(taps, order, tap_count, channel_count)) return order;
  }
  return NULL;
}
