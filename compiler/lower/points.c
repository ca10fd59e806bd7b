// The loops over a kernel's points: its rows, or its examples and steps, or the queries and keys of a tile.
#include "lower/lowering.h"

void keep_to_one_worker(Lowering *l, Points *points) {
  if (!l->plan->is_for_gpu || points->is_in_order) return;
  if (!points->count)
    points->nests[points->count++] =
        open_nest(l->b, LOOP(DO_TASKS, integer(l->b, 0), integer(l->b, 1), 1, "only"));
  points->is_in_order = true;
}

// Returns the loop's position, counted from the other end if it is the axis that descends.
static Ref open_loop(Lowering *l, Points *points, Instruction loop, bool descends) {
  LoopBuilder *b = l->b;
  if (loop.kind == DO_FOR) keep_to_one_worker(l, points);
  if (points->is_in_order) loop.kind = DO_FOR;
  Ref at = (points->nests[points->count++] = open_nest(b, loop)).at;
  if (!descends) return at;
  return minus(b, minus(b, plus(b, loop.operands[0], loop.operands[1]), integer(b, 1)), at);
}

static Instruction loop_over(Lowering *l, bool are_tasks, const char *name, Ref first, Ref end, int step) {
  Ref *bounds = arena_copy(l->b->scratch, (Ref[]){first, end}, 2 * sizeof(Ref));
  return (Instruction){are_tasks ? DO_TASKS : DO_FOR, step, bounds, 2, .name = name};
}

static Ref open_all_at_once(Lowering *l, Points *points, Range range) {
  LoopBuilder *b = l->b;
  points->nests[points->count++] = open_nest(b, DO(IF, ON(is_less(b, range.first, range.end))));
  points->nests[points->count++] = (Nest){NULL, range.first, minus(b, range.end, range.first), true};
  return range.first;
}

// Of a pair's two axes, the inner has only what goes with the outer's position.
static Range range_in_tile(Lowering *l, const Point *point, int axis) {
  bool has_pairs = l->space.ragged_count > 1;
  if (axis == l->tile->region->key)
    return has_pairs && point->at[0] ? axis_range_at(l, point, axis) : l->tile->keys;
  return has_pairs && point->at[1] ? queries_of_key(l, point, point->at[1]) : l->tile->queries;
}

// With a step of 0, all its positions are taken at once.
static void open_axis(Lowering *l, Points *points, Traversal traversal, int place, int step) {
  Axes tasks = l->scan ? l->scan->task_axes : l->tile ? l->tile->region->task_axes : SINGLE_AXES;
  int axis = l->space.list[place], of_task = axes_find(tasks, axis);
  if (of_task >= 0) {
    points->point.at[place] = l->task_at[of_task];
    return;
  }
  const char *name = axis_in(l->plan->graph->signature, axis).name;
  if (l->names_buffers) name = axis_text(l->plan->graph, axis);
  Range range = (!l->tile || axis_is_fixed(axis) ? axis_range_at : range_in_tile)(l, &points->point, axis);
  bool are_tasks = l->plan->is_for_gpu && !(traversal.places_in_order & (1 << place));
  points->point.at[place] =
      step ? open_loop(l, points, loop_over(l, are_tasks, name, range.first, range.end, step),
                       axis == traversal.descending_axis)
           : open_all_at_once(l, points, range);
}

static void open_members(Lowering *l, Points *points, Traversal traversal) {
  Instruction members = loop_over(l, traversal.splits_slices, "member", l->first_member, l->end_member, 1);
  Ref place = open_loop(l, points, members, false);
  // Every other step goes through the examples backwards, and so starts with the keys that are still cached.
  if (l->step && !l->scan) {
    Ref mirrored =
        minus(l->b, minus(l->b, plus(l->b, l->first_member, l->end_member), integer(l->b, 1)), place);
    place = choose(l->b, is_less(l->b, integer(l->b, 0), place_in_ring(l, l->step, 2)), mirrored, place);
  }
  points->point.member = member_in_order(l, place);
}

// One example after another, so that what all its steps read, such as attention's keys, stays in cache.
static void open_steps(Lowering *l, Points *points, Traversal traversal, int places) {
  Point *point = &points->point;
  int axis = l->space.list[0];
  if (!l->stream && places & ACROSS_EXAMPLES) open_members(l, points, traversal);
  if (!l->step && places & 1) {
    Ref end = l->stream ? l->end : least(l->b, l->end, axis_length_at(l, point, axis));
    point->at[0] = open_loop(
        l, points,
        loop_over(l, traversal.splits_rows, axis_in(l->plan->graph->signature, axis).name, l->first, end, 1),
        axis == traversal.descending_axis);
  }
  for (int i = 1; i < l->space.ragged_count; i++)
    if (places & (1 << i))
      open_axis(l, points, traversal, i, i + 1 == l->space.ragged_count ? traversal.tile_rows : 1);
}

// An earlier position always has an earlier row, so a running sum need only take its rows in order.
static void open_rows(Lowering *l, Points *points, Traversal traversal) {
  if (!traversal.splits_rows && !traversal.tile_rows) {
    points->nests[points->count++] = (Nest){NULL, l->first, minus(l->b, l->end, l->first), true};
    points->point.row = l->first;
    return;
  }
  Instruction rows = loop_over(l, traversal.splits_rows, "row", l->first, l->end, traversal.tile_rows);
  points->point.row =
      open_loop(l, points, rows, l->space.ragged_count && l->space.list[0] == traversal.descending_axis);
}

static void open_some_fixed_axes(Lowering *l, Points *points, Traversal traversal, int places) {
  for (int i = l->space.ragged_count; i < l->space.count; i++)
    if (places & (1 << i))
      open_axis(l, points, traversal, i,
                i + 1 == l->space.count && traversal.tile_points ? traversal.tile_points : 1);
}

void open_fixed_axes(Lowering *l, Points *points, Traversal traversal) {
  open_some_fixed_axes(l, points, traversal, ALL_PLACES);
}

// The place of a region's axis whose positions lie side by side.
static int innermost_in_tile(const Lowering *l) { return l->plan->is_for_gpu && l->space.ragged_count > 1; }

static void open_tile(Lowering *l, Points *points, Traversal traversal, int places) {
  int inner = innermost_in_tile(l);
  points->point.member = l->tile->member;
  open_some_fixed_axes(l, points, traversal, places);
  if (l->space.ragged_count > 1 && places & (1 << !inner)) open_axis(l, points, traversal, !inner, 1);
  if (places & (1 << inner)) open_axis(l, points, traversal, inner, traversal.tile_rows);
}

static void note_run(Points *points) {
  if (points->count) points->run = points->nests[points->count - 1];
}

void open_places(Lowering *l, Points *points, Traversal traversal, int places) {
  points->is_in_order |= l->is_one_warp || traversal.is_joint;
  if (l->tile)
    open_tile(l, points, traversal, places);
  else if (goes_by_steps(l->plan, l->space, traversal))
    open_steps(l, points, traversal, places);
  else if (places & ACROSS_EXAMPLES)
    open_rows(l, points, traversal);
  note_run(points);
  if (l->tile) return;
  open_some_fixed_axes(l, points, traversal, places);
  if (traversal.tile_points) note_run(points);
}

Points open_points(Lowering *l, Traversal traversal) {
  Points points = {0};
  open_places(l, &points, traversal, ALL_PLACES);
  return points;
}

void close_points(Lowering *l, Points *points) {
  while (points->count) close_nest(l->b, &points->nests[--points->count]);
}

Point point_after(Lowering *l, Point point, Ref count, bool is_within_row) {
  Ref *along = is_within_row ? &point.at[l->space.count - 1]
               : point.row   ? &point.row
                             : &point.at[l->tile ? innermost_in_tile(l) : l->space.ragged_count - 1];
  *along = plus(l->b, *along, count);
  return point;
}
