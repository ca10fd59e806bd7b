#include "core/layout.h"

#include <stdlib.h>
#include <string.h>

bool seq_ints_reserve(SeqInts *ints, size_t count) {
  if (ints->items && count <= ints->capacity) return true;
  free(ints->items);
  ints->capacity = count + (count / 4) + 1;
  ints->items = malloc(ints->capacity * sizeof(int32_t));
  return ints->items != NULL;
}

// Saturates, so that the caller's check on the total catches an overflow.
static int64_t rows_per_step(const SeqSpace *space, const SeqBatchShape *shape, int32_t example) {
  int64_t rows = 1;
  for (int32_t axis = 1; axis < space->rank; axis++) {
    int64_t length = *seq_length_in(shape, example, space->sequences[axis]);
    // A window's band reaches back into those before it.
    if (space->bands[axis]) length += seq_start_in(shape, example, space->sequences[axis]);
    rows *= space->bands[axis] && space->bands[axis] < length ? space->bands[axis] : length;
    if (rows > INT32_MAX) rows = (int64_t)INT32_MAX + 1;
  }
  return rows;
}

static int32_t steps_of(const SeqSpace *space, const SeqBatchShape *shape, int32_t example) {
  int32_t length = space->rank ? *seq_length_in(shape, example, space->sequences[0]) : 1;
  return space->chunk ? seq_count_frames(length, space->chunk) : length;
}

SeqExtent seq_example_extent(const SeqSpace *space, const SeqBatchShape *shape, int32_t example) {
  return (SeqExtent){steps_of(space, shape, example), rows_per_step(space, shape, example)};
}

// A counting sort by length, longest first. `places` has room for one more than the longest.
static void sort_examples(SeqLayout *layout, const SeqBatchShape *shape, int32_t *places) {
  memset(places, 0, ((size_t)layout->step_count + 1) * sizeof *places);
  for (int32_t e = 0; e < shape->example_count; e++) places[steps_of(layout->space, shape, e)]++;
  for (int32_t length = layout->step_count, longer = 0; length >= 0; length--) {
    longer += places[length];
    places[length] = longer - places[length];
  }
  for (int32_t e = 0; e < shape->example_count; e++)
    layout->order.items[places[steps_of(layout->space, shape, e)]++] = e;
}

static bool list_positions(SeqLayout *layout) {
  if (!seq_ints_reserve(&layout->positions, (size_t)layout->row_count)) return false;
  for (int32_t step = 0, row = 0; step < layout->step_count; step++)
    for (int32_t end = layout->step_first.items[step + 1]; row < end; row++)
      layout->positions.items[row] = step;
  return true;
}

static bool list_checkpoints(SeqLayout *layout) {
  if (!seq_ints_reserve(&layout->chunk_first, ((size_t)layout->step_count / SEQ_CHUNK_STEPS) + 1))
    return false;
  layout->checkpoint_rows = 0;
  for (int32_t step = 0; step < layout->step_count; step += SEQ_CHUNK_STEPS) {
    layout->chunk_first.items[step / SEQ_CHUNK_STEPS] = layout->checkpoint_rows;
    layout->checkpoint_rows += layout->step_first.items[step + 1] - layout->step_first.items[step];
  }
  return true;
}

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
  layout->longest = layout->step_count;
  if (!seq_ints_reserve(&layout->step_first, (size_t)layout->step_count + 1) ||
      !seq_ints_reserve(&layout->offsets, (size_t)shape->example_count) ||
      !seq_ints_reserve(&layout->order, (size_t)shape->example_count))
    return false;
  int32_t *first = layout->step_first.items, rows = 0, running = 0;
  sort_examples(layout, shape, first);

  // From the last step back, as ever more examples join in. `first` has each step's rows until it is summed.
  for (int32_t length = layout->step_count; length >= 0; length--) {
    for (; running < shape->example_count && steps_of(space, shape, layout->order.items[running]) == length;
         running++) {
      layout->offsets.items[layout->order.items[running]] = rows;
      if (length) rows += (int32_t)rows_per_step(space, shape, layout->order.items[running]);
    }
    first[length] = length ? rows : 0;
  }
  for (int32_t step = 1; step <= layout->step_count; step++) first[step] += first[step - 1];
  return list_checkpoints(layout) && (!space->needs_positions || list_positions(layout));
}

static int32_t count_members(const SeqSpace *space, const SeqBatchShape *shape) {
  if (space->kind == SEQ_SPACE_SINGLE) return 1;
  return space->kind == SEQ_SPACE_EXAMPLES ? shape->example_count : shape->hypothesis_count;
}

// One step that holds all members in order.
static bool lay_out_step(SeqLayout *layout, const SeqBatchShape *shape) {
  int32_t count = count_members(layout->space, shape);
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

// However far a program looks back, no more is kept than the outputs can hold.
static bool reserve_history(SeqLayout *layout, const SeqBatchShape *shape) {
  layout->longest = 1;
  for (int32_t e = 0; e < shape->example_count; e++)
    if (steps_of(layout->space, shape, e) > layout->longest)
      layout->longest = steps_of(layout->space, shape, e);
  int32_t history = layout->space->history;
  uint64_t count =
      (uint64_t)(history < layout->longest ? history : layout->longest) * (uint64_t)shape->hypothesis_count;
  return count <= INT32_MAX / 8 && seq_ints_reserve(&layout->ancestors, (size_t)count) &&
         seq_ints_reserve(&layout->spare_ancestors, (size_t)count);
}

bool seq_layout_build(SeqLayout *layout, const SeqSpace *space, const SeqBatchShape *shape) {
  layout->space = space;
  layout->shape = shape;
  if (!(space->kind == SEQ_SPACE_EXAMPLES ? lay_out_examples : lay_out_step)(layout, shape)) return false;
  layout->most[SEQ_MOST_STEP_ROWS] = layout->step_count ? layout->step_first.items[1] : 0;
  layout->most[SEQ_MOST_MEMBERS] = count_members(space, shape);
  return space->kind != SEQ_SPACE_HYPOTHESES || reserve_history(layout, shape);
}

// Each hypothesis takes over the ancestors of its parent. Outside a beam that is mostly itself.
static void inherit_ancestors(SeqLayout *layout, const SeqBatchShape *shape) {
  const int32_t *parents = shape->parent_of.items;
  int32_t unmoved = 0,
          known = shape->position < layout->space->history ? shape->position : layout->space->history;
  while (unmoved < shape->hypothesis_count && parents[unmoved] == unmoved) unmoved++;
  if (unmoved == shape->hypothesis_count) return;
  SeqInts from = layout->ancestors, to = layout->spare_ancestors;
  for (size_t place = 0, members = (size_t)layout->most[SEQ_MOST_MEMBERS]; place < (size_t)known; place++)
    for (int32_t h = 0; h < shape->hypothesis_count; h++)
      to.items[(place * members) + (size_t)h] = from.items[(place * members) + (size_t)parents[h]];
  layout->ancestors = to;
  layout->spare_ancestors = from;
}

bool seq_layout_advance(SeqLayout *layout, const SeqBatchShape *shape) {
  int32_t history = layout->space->history;
  if (!lay_out_step(layout, shape)) return false;
  if (!history) return true;
  if (shape->position) inherit_ancestors(layout, shape);
  size_t place = (size_t)(shape->position % history) * (size_t)layout->most[SEQ_MOST_MEMBERS];
  memcpy(layout->ancestors.items + place, layout->offsets.items,
         (size_t)shape->hypothesis_count * sizeof(int32_t));
  return true;
}

void seq_layout_release(SeqLayout *layout) {
  SeqInts *lists[] = {&layout->step_first, &layout->chunk_first, &layout->offsets,        &layout->order,
                      &layout->positions,  &layout->ancestors,   &layout->spare_ancestors};
  for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) free(lists[i]->items);
}

size_t seq_layout_entries(const SeqLayout *layout, SeqSpaceArray array) {
  const SeqSpace *space = layout->space;
  bool has_examples = space->kind == SEQ_SPACE_EXAMPLES;
  size_t members = (size_t)layout->most[SEQ_MOST_MEMBERS], steps = (size_t)layout->step_count;
  switch (array) {
  case SEQ_ARRAY_STEP_FIRST: return steps + 1;
  case SEQ_ARRAY_CHUNK_FIRST: return has_examples ? (steps / SEQ_CHUNK_STEPS) + 1 : 0;
  case SEQ_ARRAY_OFFSETS: return members;
  case SEQ_ARRAY_ORDER: return has_examples ? members : 0;
  case SEQ_ARRAY_POSITIONS: return has_examples && space->needs_positions ? (size_t)layout->row_count : 0;
  case SEQ_ARRAY_ANCESTORS:
    return members * (size_t)(space->history < layout->longest ? space->history : layout->longest);
  case SEQ_ARRAY_WORD_LENGTHS: return has_examples && layout->shape->sequence_count == 1 ? members : 0;
  case SEQ_ARRAY_MOST: return SEQ_MOST_COUNT;
  case SEQ_SPACE_ARRAY_COUNT: break;
  }
  return 0;
}

int32_t seq_count_running(const SeqLayout *layout, int32_t step) {
  const SeqBatchShape *shape = layout->shape;
  int32_t low = 0, high = count_members(layout->space, shape);
  while (layout->space->kind == SEQ_SPACE_EXAMPLES && low < high) {
    int32_t middle = low + ((high - low) / 2);
    if (steps_of(layout->space, shape, layout->order.items[middle]) > step)
      low = middle + 1;
    else
      high = middle;
  }
  return high;
}

bool seq_blocks_build(SeqBlocks *blocks, const SeqLayout *layout, int32_t block_rows, int32_t alignment) {
  int32_t steps = layout->step_count;
  if (!seq_ints_reserve(&blocks->first_step, ((size_t)steps / 2) + 2)) return false;
  const int32_t *first_row = layout->step_first.items;
  int32_t *first_step = blocks->first_step.items;
  int32_t wanted = (layout->row_count + (block_rows / 2)) / block_rows,
          rows = layout->row_count / (wanted ? wanted : 1);
  blocks->count = first_step[0] = 0;
  for (int32_t step = 2; step <= steps - 2; step++) {
    int32_t start = first_step[blocks->count];
    bool is_full = step - start >= 2 && step % alignment == 0 && first_row[step] - first_row[start] >= rows;
    if (is_full && layout->row_count - first_row[step] > rows / 2) first_step[++blocks->count] = step;
  }
  if (steps) first_step[++blocks->count] = steps;
  return true;
}

SeqCursor seq_cursor(const SeqLayout *layout, const SeqBatchShape *shape) {
  return (SeqCursor){.layout = layout, .shape = shape, .example = -1};
}

bool seq_cursor_next(SeqCursor *cursor) {
  const SeqLayout *layout = cursor->layout;
  if (++cursor->within >= cursor->extent.rows_a_step) {
    cursor->within = 0;
    cursor->step++;
  }
  while (cursor->step >= cursor->extent.steps || !cursor->extent.rows_a_step) {
    if (++cursor->example == cursor->shape->example_count) return false;
    cursor->extent = seq_example_extent(layout->space, cursor->shape, cursor->example);
    cursor->step = 0;
  }
  cursor->row =
      layout->step_first.items[cursor->step] + layout->offsets.items[cursor->example] + cursor->within;
  return true;
}
