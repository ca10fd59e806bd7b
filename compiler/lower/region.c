// A region: all of an attention's kernels in one function.
//   tasks examples, and points of the fixed axes
//     copy the keys together
//     for tile of queries
//       each kernel, on those queries and all the keys that they see
//     copy out the sums for the keys
// A value for each pair is a matrix with a row for each key and a column for each query. So a sum over the
// keys needs no sum across a tile, a key's queries within a band are one run, and no key is ever packed. On a
// GPU it is the other way round: a task is a block's, whose warps each take a query with its run of keys.
#include "lower/lowering.h"

Traversal choose_region_traversal(const Plan *plan, Section section) {
  Traversal traversal = {true, true, .descending_axis = NO_AXIS};
  for (int k = 0; k < section.kernel_count; k++)
    EACH(node, kernel_in(plan, section, k)->nodes) {
      bool calls_c = op_form(node->op) == FORM_FOREIGN;
      traversal.splits_rows &= !calls_c && !is_shared_along(plan, node, NO_AXIS);
      Axes tasks = region_in(plan, section)->task_axes;
      for (int i = 0; i < tasks.count; i++)
        traversal.splits_slices &= node->axes.ragged_count || !is_shared_along(plan, node, tasks.list[i]);
      traversal.splits_slices &= !calls_c;
    }
  traversal.splits_slices &= traversal.splits_rows || !plan->is_for_gpu;
  return traversal;
}

// Bands

static const Band *band_of(const Lowering *l) {
  const Signature *signature = l->plan->graph->signature;
  const Region *region = l->tile->region;
  bool is_bounded = is_bounded_in(signature, axes_with(EXAMPLE_AXES, region->query), region->key);
  return is_bounded ? &signature->axes.items[region->key].band : NULL;
}

static Range keys_of_queries(Lowering *l, Range queries) {
  LoopBuilder *b = l->b;
  Point point = {.member = l->tile->member};
  int key = l->tile->region->key;
  if (!band_of(l)) return (Range){integer(b, 0), axis_length_at(l, &point, key)};
  Ref first = band_at(l, &point, key, queries.first).first;
  return (Range){first, band_at(l, &point, key, minus(b, queries.end, integer(b, 1))).end};
}

Range queries_of_key(Lowering *l, const Point *point, Ref key) {
  LoopBuilder *b = l->b;
  const Band *band = band_of(l);
  Range queries = l->tile->queries;
  if (!band) return queries;
  Ref level = minus(b, key, band_centre(l, point, l->tile->region->key, integer(b, 0)));
  if (band->ahead != SEQ_UNBOUNDED)
    queries.first = most(b, queries.first, minus(b, level, integer(b, band->ahead)));
  if (band->behind != SEQ_UNBOUNDED)
    queries.end = least(b, queries.end, plus(b, level, integer(b, band->behind + 1)));
  return queries;
}

// Products

static Ref count_of(Lowering *l, Range range) { return minus(l->b, range.end, range.first); }

static Point point_of_pair(const Lowering *l, Point point, Ref query, Ref key) {
  point.at[axes_find(l->space, l->tile->region->query)] = query;
  point.at[axes_find(l->space, l->tile->region->key)] = key;
  return point;
}

static Ref as_number(Lowering *l, Ref index, int width) {
  return build(l->b, DO(COUNT_FROM, ON(index), .width = width));
}

// A product takes every pair of the tile, and sweeps have written only those within the band.
static void clear_outside_band(Lowering *l, Point point, const Node *weights, Range keys) {
  LoopBuilder *b = l->b;
  int width = l->tiling->width;
  Ref first = l->tile->queries.first;
  WITHIN(b, key, DO(FOR, ON(keys.first, keys.end), .width = 1, .name = "edge")) {
    point = point_of_pair(l, point, first, key.at);
    Range seen = queries_of_key(l, &point, key.at);
    Ref row = address_at(l, &point, weights, NULL).start;
    for (int column = 0; column < l->tiling->query_tile; column += width) {
      Ref place = as_number(l, integer(b, column), width), at = offset(b, row, integer(b, column));
      Ref tile = build(b, DO(LOAD, ON(at, NULL), .width = width));
      Ref is_early = map2(b, OP_LESS, place, as_number(l, minus(b, seen.first, first), 1)),
          is_in_time = map2(b, OP_LESS, place, as_number(l, minus(b, seen.end, first), 1));
      tile = build(b, DO(MAP, ON(is_early, number(b, 0), tile), .op = OP_SELECT));
      tile = build(b, DO(MAP, ON(is_in_time, tile, number(b, 0)), .op = OP_SELECT));
      build(b, DO(STORE, ON(at, tile, NULL), .width = width));
    }
  }
}

static void clear_beside_runs(Lowering *l, Point point, const Node *weights) {
  LoopBuilder *b = l->b;
  const RegionTask *tile = l->tile;
  int width = l->tiling->width;
  WITHIN(b, query, LOOP(DO_TASKS, tile->queries.first, tile->queries.end, 1, "query")) {
    Range seen = band_at(l, &point, tile->region->key, query.at),
          sides[] = {{tile->keys.first, seen.first}, {seen.end, tile->keys.end}};
    for (int i = 0; i < COUNT_OF(sides); i++)
      WITHIN(b, key, LOOP(DO_FOR, sides[i].first, sides[i].end, width, "edge")) {
        Point pair = point_of_pair(l, point, query.at, key.at);
        build(b, DO(STORE, ON(address_at(l, &pair, weights, NULL).start, number(b, 0), key.extent),
                    .width = width));
      }
  }
  add_barrier(l);
}

static void clear_edges(Lowering *l, Point point, const Node *weights) {
  LoopBuilder *b = l->b;
  const RegionTask *tile = l->tile;
  Ref last = minus(b, tile->queries.end, integer(b, 1));
  Range of_first = band_at(l, &point, tile->region->key, tile->queries.first),
        of_last = band_at(l, &point, tile->region->key, last);
  if (band_of(l)->behind != SEQ_UNBOUNDED)
    clear_outside_band(l, point, weights, (Range){tile->keys.first, least(b, of_last.first, tile->keys.end)});
  clear_outside_band(l, point, weights, (Range){of_first.end, tile->keys.end});
}

static Ref matrix_of(Lowering *l, const Point *point, const Node *node, Ref rows, Ref columns,
                     bool is_transposed) {
  RowAddress found = address_at(l, point, node, NULL);
  if (l->plan->is_for_gpu && node->axes.ragged_count == 2)
    return build(l->b, DO(MATRIX, ON(found.start, count_of(l, l->tile->keys), columns, rows),
                          .is_transposed = !is_transposed));
  Ref stride = node->axes.ragged_count == 2 ? integer(l->b, l->tiling->query_tile) : found.stride;
  return build(l->b, DO(MATRIX, ON(found.start, stride, rows, columns), .is_transposed = is_transposed,
                        .is_padded = true));
}

static void contract(Lowering *l, Ref left, Ref right, Ref start, Ref result) {
  Ref zero = integer(l->b, 0);
  build(l->b, DO(CONTRACT, ON(left, zero, zero, NULL, right, start, result), .integer = l->tiling->query_tile,
                 .precision = l->plan->is_for_gpu ? l->tiling->precision : SEQ_F32));
}

static void lower_dots(Lowering *l, const Point *point, const Node *node, Ref keys) {
  LoopBuilder *b = l->b;
  bool is_key_first = axes_hold(node->inputs[0]->axes, l->tile->region->key);
  const Node *query = node->inputs[is_key_first], *key = node->inputs[!is_key_first];
  Ref depth = length_of(l, key->shape);
  if (l->plan->is_for_gpu) {
    Ref queries = count_of(l, l->tile->queries);
    contract(l, matrix_of(l, point, query, queries, depth, false),
             matrix_of(l, point, key, keys, depth, true), NULL,
             matrix_of(l, point, node, keys, queries, true));
    return;
  }
  // Columns past the last query cost less to compute than to mask.
  int panel = l->tiling->panel_width(l->tiling, fixed_size(l->tiling->query_tile));
  Ref queries = least(b, times(b, divide_up(b, count_of(l, l->tile->queries), panel), integer(b, panel)),
                      integer(b, l->tiling->query_tile));
  contract(l, matrix_of(l, point, key, keys, depth, false), matrix_of(l, point, query, queries, depth, true),
           NULL, matrix_of(l, point, node, keys, queries, false));
}

static void lower_weighted_sum(Lowering *l, const Point *point, const Node *node, Ref keys) {
  bool sums_keys = node->axis == l->tile->region->key;
  Ref queries = count_of(l, l->tile->queries), width = length_of(l, node->shape);
  Ref sums = matrix_of(l, point, node, sums_keys ? queries : keys, width, false);
  contract(l, matrix_of(l, point, node->inputs[0], keys, queries, sums_keys),
           matrix_of(l, point, node->inputs[1], sums_keys ? keys : queries, width, false), sums, sums);
}

// No gradient passes to the keys before a window.
static Range within_window(Lowering *l, Range keys) {
  if (l->plan->is_of_window) keys.first = most(l->b, keys.first, integer(l->b, 0));
  return keys;
}

void lower_contraction(Lowering *l, const Node *node) {
  Points points = {.point = {.member = l->tile->member}, .is_in_order = true};
  open_fixed_axes(l, &points, (Traversal){.descending_axis = NO_AXIS});
  Range keys = node->axis == l->tile->region->query ? within_window(l, l->tile->keys) : l->tile->keys;
  Point point = point_of_pair(l, points.point, l->tile->queries.first, keys.first);
  if (node->op == OP_WEIGHTED_SUM && band_of(l))
    (l->plan->is_for_gpu ? clear_beside_runs : clear_edges)(l, point, node->inputs[0]);
  (node->op == OP_DOTS ? lower_dots : lower_weighted_sum)(l, &point, node, count_of(l, keys));
  add_barrier(l);
  close_points(l, &points);
}

// The task

typedef enum { BEFORE_TILES, IN_TILES, AFTER_TILES } Turn;

static void lower_turn(Lowering *l, Section section, Turn turn) {
  for (int k = 0; k < section.kernel_count; k++) {
    const Kernel *kernel = kernel_in(l->plan, section, k);
    Turn own = axes_hold(kernel->space, l->tile->region->query) ? IN_TILES
               : leaves_region(kernel->nodes.items[0])          ? AFTER_TILES
                                                                : BEFORE_TILES;
    l->space = kernel->space;
    if (own == turn) lower_kernel(l, kernel);
  }
  add_barrier(l);
}

// Every key gets its sums, even one that no query sees.
static void lower_task(Lowering *l, Section section, Ref member) {
  LoopBuilder *b = l->b;
  const Region *region = region_in(l->plan, section);
  RegionTask task = {.region = region, member};
  l->tile = &task;
  Point point = {.member = member};
  Range queries = {integer(b, 0), axis_length_at(l, &point, region->query)};
  task.keys = task.all_keys = (Range){least(b, keys_of_queries(l, queries).first, queries.first),
                                      axis_length_at(l, &point, region->key)};
  lower_turn(l, section, BEFORE_TILES);
  WITHIN(b, tile,
         DO(FOR, ON(integer(b, 0), divide_up(b, queries.end, l->tiling->query_tile)), .width = 1,
            .name = "tile")) {
    Ref size = integer(b, l->tiling->query_tile), first = times(b, tile.at, size);
    task.queries = (Range){first, least(b, plus(b, first, size), queries.end)};
    task.keys = keys_of_queries(l, task.queries);
    lower_turn(l, section, IN_TILES);
  }
  task.keys = within_window(l, task.all_keys);
  lower_turn(l, section, AFTER_TILES);
  l->tile = NULL;
}

void lower_region(Lowering *l, Section section) {
  LoopBuilder *b = l->b;
  Traversal traversal = choose_region_traversal(l->plan, section);
  Ref examples[] = {argument(l, SEQ_TASK_FIRST), argument(l, SEQ_TASK_END)},
      slices[] = {argument(l, SEQ_TASK_FIRST_SLICE), argument(l, SEQ_TASK_END_SLICE)};
  Points outer = {0};
  if (!traversal.splits_rows) keep_to_one_worker(l, &outer);
  WITHIN(b, example,
         (Instruction){traversal.splits_rows ? DO_TASKS : DO_FOR, 1, examples, 2, .name = "example"})
  WITHIN(b, slice,
         (Instruction){traversal.splits_slices ? DO_TASKS : DO_FOR, 1, slices, 2, .name = "slice"}) {
    place_task(l, region_in(l->plan, section)->task_axes, slice.at);
    lower_task(l, section, example.at);
  }
  close_points(l, &outer);
}
