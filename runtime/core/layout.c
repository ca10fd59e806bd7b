#include "core/layout.h"

#include "seq/random.h"

#include <stdlib.h>
#include <string.h>

bool seq_ints_reserve(SeqInts *ints, size_t count) {
  if (ints->items && count <= ints->capacity) return true;
  free(ints->items);
  ints->capacity = count + (count / 4) + 1;
  ints->items = malloc(ints->capacity * sizeof(int32_t));
  return ints->items != NULL;
}

static int32_t length_of(const SeqBatchShape *shape, int32_t example, int32_t port) {
  return shape->lengths.items[((size_t)example * (size_t)shape->port_count) + (size_t)port];
}

// Saturates, so that the caller's check on the total catches an overflow.
static int64_t rows_per_step(const SeqSpace *space, const SeqBatchShape *shape, int32_t example) {
  int64_t rows = 1;
  for (int32_t axis = 1; axis < space->rank; axis++) {
    rows *= length_of(shape, example, space->ports[axis]);
    if (rows > INT32_MAX) rows = (int64_t)INT32_MAX + 1;
  }
  return rows;
}

static int32_t steps_of(const SeqSpace *space, const SeqBatchShape *shape, int32_t example) {
  return space->rank ? length_of(shape, example, space->ports[0]) : 1;
}

SeqExtent seq_example_extent(const SeqSpace *space, const SeqBatchShape *shape, int32_t example) {
  return (SeqExtent){steps_of(space, shape, example), rows_per_step(space, shape, example)};
}

// A counting sort by length, longest first.
static bool lay_out_examples(SeqLayout *layout, const SeqBatchShape *shape) {
  const SeqSpace *space = layout->space;
  int64_t total = 0;
  layout->step_count = 0;
  for (int32_t e = 0; e < shape->example_count; e++) {
    int32_t steps = steps_of(space, shape, e);
    if (steps > layout->step_count) layout->step_count = steps;
    total += steps * rows_per_step(space, shape, e);
    if (total > INT32_MAX / 2) return false;
  }
  layout->row_count = (int32_t)total;
  size_t entries = (size_t)layout->step_count + 1;
  if (!seq_ints_reserve(&layout->step_first, entries) ||
      !seq_ints_reserve(&layout->offsets, (size_t)shape->example_count))
    return false;

  // counts[n] is first the rows a step of all examples of length n, then of those at least that long.
  int32_t *counts = memset(layout->step_first.items, 0, entries * sizeof(int32_t));
  int32_t *offsets = layout->offsets.items;
  for (int32_t e = 0; e < shape->example_count; e++) {
    int32_t steps = steps_of(space, shape, e);
    offsets[e] = counts[steps];
    if (steps) counts[steps] += (int32_t)rows_per_step(space, shape, e);
  }
  for (int32_t n = layout->step_count - 1; n > 0; n--) counts[n] += counts[n + 1];
  for (int32_t e = 0; e < shape->example_count; e++) {
    int32_t steps = steps_of(space, shape, e);
    if (steps < layout->step_count) offsets[e] += counts[steps + 1];
  }
  for (int32_t step = 1; step <= layout->step_count; step++) counts[step] += counts[step - 1];
  return true;
}

// One step that holds `count` members in order.
static bool lay_out_step(SeqLayout *layout, const SeqBatchShape *shape, int32_t count) {
  SeqInts spare = layout->earlier;
  layout->earlier = layout->offsets;
  layout->offsets = spare;
  if (!seq_ints_reserve(&layout->step_first, 2) || !seq_ints_reserve(&layout->offsets, (size_t)count))
    return false;
  int64_t total = 0;
  for (int32_t h = 0; h < count; h++) {
    layout->offsets.items[h] = (int32_t)total;
    total += layout->space->rank ? rows_per_step(layout->space, shape, shape->example_of.items[h]) : 1;
    if (total > INT32_MAX / 2) return false;
  }
  layout->step_count = 1;
  layout->step_first.items[0] = 0;
  layout->step_first.items[1] = layout->row_count = (int32_t)total;
  return true;
}

static int32_t count_members(const SeqSpace *space, const SeqBatchShape *shape) {
  if (space->kind == SEQ_SPACE_SINGLE) return 1;
  return space->kind == SEQ_SPACE_EXAMPLES ? shape->example_count : shape->hypothesis_count;
}

bool seq_layout_build(SeqLayout *layout, const SeqSpace *space, const SeqBatchShape *shape) {
  layout->space = space;
  if (space->kind == SEQ_SPACE_EXAMPLES) return lay_out_examples(layout, shape);
  return lay_out_step(layout, shape, count_members(space, shape));
}

void seq_layout_release(SeqLayout *layout) {
  free(layout->step_first.items);
  free(layout->offsets.items);
  free(layout->earlier.items);
}

bool seq_blocks_build(SeqBlocks *blocks, const SeqLayout *layout, int32_t block_rows) {
  int32_t steps = layout->step_count;
  if (!seq_ints_reserve(&blocks->first_step, ((size_t)steps / 2) + 2)) return false;
  const int32_t *first_row = layout->step_first.items;
  int32_t *first_step = blocks->first_step.items;
  int32_t wanted = (layout->row_count + (block_rows / 2)) / block_rows,
          rows = layout->row_count / (wanted ? wanted : 1);
  blocks->count = first_step[0] = 0;
  for (int32_t step = 2; step <= steps - 2; step++) {
    int32_t start = first_step[blocks->count];
    bool is_full = step - start >= 2 && first_row[step] - first_row[start] >= rows;
    if (is_full && layout->row_count - first_row[step] > rows / 2) first_step[++blocks->count] = step;
  }
  if (steps) first_step[++blocks->count] = steps;
  return true;
}

static int32_t row_within_member(const SeqSpace *space, const SeqBatchShape *shape, int32_t example,
                                 const int32_t *at) {
  int32_t row = 0;
  for (int32_t axis = 1; axis < space->rank; axis++)
    row = (row * length_of(shape, example, space->ports[axis])) + at[axis];
  return row;
}

// The row of `layout` at positions `at` of the cursor's example or hypothesis.
static int32_t row_at(const SeqLayout *layout, const SeqCursor *cursor, const int32_t *at) {
  const SeqSpace *space = layout->space;
  const SeqBatchShape *shape = cursor->shape;
  int32_t inner = row_within_member(space, shape, cursor->example, at);
  switch (space->kind) {
  case SEQ_SPACE_SINGLE: return 0;
  case SEQ_SPACE_EXAMPLES:
    return layout->step_first.items[space->rank ? at[0] : 0] + layout->offsets.items[cursor->example] + inner;
  case SEQ_SPACE_HYPOTHESES: break;
  }
  if (at[0] == shape->position) return layout->offsets.items[cursor->member] + inner;
  return layout->earlier.items[shape->parent_of.items[cursor->member]] + inner;
}

SeqCursor seq_cursor(const SeqLayout *layout, const SeqBatchShape *shape) {
  return (SeqCursor){.layout = layout, .shape = shape, .member = -1};
}

static bool enter_next_member(SeqCursor *cursor) {
  const SeqSpace *space = cursor->layout->space;
  const SeqBatchShape *shape = cursor->shape;
  bool decoding = space->kind == SEQ_SPACE_HYPOTHESES;
  while (++cursor->member < count_members(space, shape)) {
    cursor->example = decoding ? shape->example_of.items[cursor->member] : cursor->member;
    bool empty = false;
    for (int32_t axis = 0; axis < space->rank; axis++) {
      bool decoded = decoding && axis == 0;
      cursor->at[axis] = decoded ? shape->position : 0;
      cursor->end[axis] =
          decoded ? shape->position + 1 : length_of(shape, cursor->example, space->ports[axis]);
      empty |= cursor->end[axis] == 0;
    }
    if (!empty) return true;
  }
  return false;
}

bool seq_cursor_next(SeqCursor *cursor) {
  int32_t axis = cursor->member < 0 ? -1 : cursor->layout->space->rank - 1;
  for (; axis >= 0 && ++cursor->at[axis] == cursor->end[axis]; axis--) cursor->at[axis] = 0;
  if (axis > 0 && axis == cursor->layout->space->rank - 1) {
    cursor->row++;
    return true;
  }
  if (axis < 0 && !enter_next_member(cursor)) return false;
  cursor->row = row_at(cursor->layout, cursor, cursor->at);
  return true;
}

// The rows of one example or hypothesis that differ only along the last axis. A table is filled a run at a
// time.
typedef struct {
  const SeqCursor *cursor; // at the first
  int32_t axis, length;    // the axis is -1 if the run is a single row
  const int32_t *steps;    // if the axis is the stepped one, the first row of each step
} Run;

static int32_t row_in_run(const Run *run, int32_t position) {
  return run->cursor->row + (run->steps ? run->steps[position] : position);
}

// Along a run, each of the target's positions is a straight line, and so is its row within a step.
static void lead_to_target(int32_t *entries, const SeqTable *table, const SeqLayout *target, const Run *run) {
  const SeqCursor *cursor = run->cursor;
  const SeqSpace *space = target->space;
  int64_t first = 0, end = run->length;
  int64_t start[SEQ_MAX_AXES] = {0};
  int32_t slope[SEQ_MAX_AXES] = {0}, at[SEQ_MAX_AXES] = {0};
  for (int32_t axis = 0; axis < space->rank; axis++) {
    int32_t from = table->from[axis];
    start[axis] = from < 0 ? 0 : cursor->at[from];
    slope[axis] = from >= 0 && from == run->axis;
    if (table->kind == SEQ_TABLE_SAME || axis != table->axis) continue;
    int64_t length = length_of(cursor->shape, cursor->example, space->ports[axis]);
    if (table->kind == SEQ_TABLE_SHIFT) start[axis] -= table->amount;
    if (table->kind == SEQ_TABLE_REVERSE || table->kind == SEQ_TABLE_LAST)
      start[axis] = length - 1 - start[axis];
    if (table->kind == SEQ_TABLE_REVERSE) slope[axis] = -slope[axis];
    if (slope[axis] > 0 && start[axis] < 0) first = -start[axis];
    if (slope[axis] > 0 && length - start[axis] < end) end = length - start[axis];
    if (!slope[axis] && (start[axis] < 0 || start[axis] >= length)) end = 0;
  }
  for (int32_t position = 0; position < run->length; position++)
    if (position < first || position >= end) entries[row_in_run(run, position)] = -1;
  if (first >= end) return;

  for (int32_t axis = 0; axis < space->rank; axis++)
    at[axis] = (int32_t)(start[axis] + (slope[axis] * first));
  int32_t row = row_at(target, cursor, at),
          pace = row_within_member(space, cursor->shape, cursor->example, slope);
  const int32_t *step = target->step_first.items + (slope[0] ? at[0] : 0);
  row -= *step;
  for (int32_t done = 0; done < end - first; done++)
    entries[row_in_run(run, (int32_t)first + done)] = row + (pace * done) + step[(ptrdiff_t)slope[0] * done];
}

static int32_t fact_about(const SeqTable *table, const SeqCursor *cursor) {
  if (table->kind == SEQ_TABLE_POSITION) return cursor->at[table->axis];
  if (table->kind == SEQ_TABLE_LENGTH) return length_of(cursor->shape, cursor->example, table->amount);
  uint32_t key = seq_subkey(0, (uint32_t)cursor->shape->ids.items[cursor->example]);
  for (int32_t i = 0; i < SEQ_MAX_AXES && table->from[i] != -1; i++)
    key = seq_subkey(key, table->from[i] == SEQ_AT_START ? 0 : (uint32_t)cursor->at[table->from[i]]);
  return (int32_t)key;
}

bool seq_table_build(SeqInts *entries, const SeqTable *table, const SeqLayout *layouts,
                     const SeqBatchShape *shape) {
  const SeqLayout *layout = &layouts[table->space];
  if (!seq_ints_reserve(entries, (size_t)layout->row_count)) return false;
  bool is_fact =
      table->kind == SEQ_TABLE_POSITION || table->kind == SEQ_TABLE_LENGTH || table->kind == SEQ_TABLE_KEY;
  int32_t last = layout->space->rank - 1;
  if (last == 0 && layout->space->kind == SEQ_SPACE_HYPOTHESES) last = -1;
  for (SeqCursor cursor = seq_cursor(layout, shape); seq_cursor_next(&cursor);) {
    if (is_fact) {
      entries->items[cursor.row] = fact_about(table, &cursor);
      continue;
    }
    Run run = {&cursor, last, last < 0 ? 1 : cursor.end[last], last == 0 ? layout->step_first.items : NULL};
    lead_to_target(entries->items, table, &layouts[table->target], &run);
    if (last >= 0) cursor.at[last] = run.length - 1;
  }
  return true;
}
