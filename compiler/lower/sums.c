// A GPU's sweep that only adds up, with the loops turned so that each entry of a sum is one warp's.
//   tasks the points that the sum keeps, and a tile of its columns
//     for the points that it is over
//       total += value
//     add the total to memory
// A table's gradient has no loop over its rows to share out. So each task has those rows whose numbers end in
// the same bits, and goes through all the points for them. Neither needs an atomic addition, and the order of
// the terms is always the same.
#include "lower/sweep.h"

enum { TABLE_TASKS = 128, TABLE_TASKS_IN_REGION = 4 }; // powers of two

// A band's positions follow from its query's, so that must come first, except in a region.
static bool can_be_turned(const Plan *plan, const Kernel *kernel, int places) {
  const Signature *signature = plan->graph->signature;
  Axes space = kernel->space;
  for (int i = 0; i < space.ragged_count && !kernel->nodes.items[0]->region; i++)
    if (is_bounded_in(signature, space, space.list[i]) && !(places & (1 << i)) &&
        places & (1 << axes_find(space, axis_in(signature, space.list[i]).band.query)))
      return false;
  return true;
}

bool is_kernel_of_sums(const Plan *plan, const Kernel *kernel) {
  if (!plan->is_for_gpu || kernel->kind != KERNEL_SWEEP) return false;
  int places = summed_places(plan, kernel->nodes.items[0]), ragged_count = kernel->space.ragged_count;
  bool has_vector = false;
  EACH(node, kernel->nodes) {
    if (!places || summed_places(plan, node) != places || placement_of(plan, node)->has_broadcast)
      return false;
    has_vector |= !shape_is_single(node->shape);
  }
  // An ordinary sweep takes the numbers of many keys at a time.
  if (!has_vector && ragged_count > 1 && places == 1 << (ragged_count - 1)) return false;
  return can_be_turned(plan, kernel, places);
}

// One sum's loops.
typedef struct {
  Sweep *s;
  Job job;
  Traversal traversal;
  int width;
  Nest column;
} Summing;

static Points open_terms(const Summing *sum, const Points *kept) {
  Points terms = {.point = kept->point, .is_in_order = true};
  open_places(sum->s->l, &terms, sum->traversal, sum->traversal.places_in_order);
  return terms;
}

static TileScope scope_at(const Summing *sum, Point point) {
  return (TileScope){.point = point, .block = sum->s->b->block, .width = 1, .column = integer(sum->s->b, 0)};
}

static Ref term_at(const Summing *sum, TileScope *row) {
  TileScope columns = {row,        row->point,         sum->s->b->block,
                       sum->width, sum->column.extent, .column = sum->column.at};
  return job_value(sum->s, &columns, sum->job);
}

static void add_to_result(const Summing *sum, TileScope *row, Ref tile) {
  LoopBuilder *b = sum->s->b;
  Ref target = offset(b, job_target(sum->s, row, sum->job), sum->column.at);
  build(b, DO(ADD_TO, ON(target, tile, sum->column.extent), .width = sum->width,
              .op = combiner_of(sum->job.node)));
}

// Each loop carries the total, and takes it over from the one around it.
static void add_up(const Summing *sum, const Points *kept) {
  LoopBuilder *b = sum->s->b;
  Ref total = number(b, neutral_for(sum->job.node));
  Points terms = open_terms(sum, kept);
  Ref carried[COUNT_OF(terms.nests)] = {0};
  Block *innermost = b->block;
  for (int i = 0; i < terms.count; i++) {
    if (!terms.nests[i].instruction) continue;
    b->block = terms.nests[i].instruction->body;
    total = carried[i] = build(b, DO(CARRY, ON(total), .width = sum->width));
  }
  b->block = innermost;
  TileScope row = scope_at(sum, terms.point);
  total = map2(b, combiner_of(sum->job.node), total, term_at(sum, &row));
  while (terms.count--) {
    Ref own = carried[terms.count];
    if (own) build(b, DO(YIELD, ON(own, total, NULL), .width = sum->width));
    close_nest(b, &terms.nests[terms.count]);
    if (own) total = build(b, DO(RESULT, ON(own), .width = sum->width));
  }
  row = scope_at(sum, kept->point);
  add_to_result(sum, &row, total);
}

static void add_to_table(const Summing *sum, const Points *kept) {
  Lowering *l = sum->s->l;
  LoopBuilder *b = l->b;
  InstructionKind loop = independent_loop(l, kept);
  int count = loop == DO_FOR ? 1 : l->tile ? TABLE_TASKS_IN_REGION : TABLE_TASKS;
  WITHIN(b, part, LOOP(loop, integer(b, 0), integer(b, count), 1, "part")) {
    Points terms = open_terms(sum, kept);
    TileScope row = scope_at(sum, terms.point);
    Ref picked = build(b, DO(TRUNCATE, ON(value_in(sum->s, &row, sum->job.node->inputs[1]))));
    WITHIN(b, is_own,
           DO(IF, ON(is_less(b, place_in_ring(l, minus(b, picked, part.at), count), integer(b, 1)))))
    add_to_result(sum, &row, term_at(sum, &row));
    close_points(l, &terms);
  }
}

void lower_sums(Lowering *l, const Kernel *kernel, Traversal traversal) {
  LoopBuilder *b = l->b;
  Sweep s = {l, b, l->plan, .kernel = placement_of(l->plan, kernel->nodes.items[0])->kernel};
  Points kept = {0};
  open_places(l, &kept, traversal, ~traversal.places_in_order);
  EACH(node, kernel->nodes) {
    Shape shape = node->inputs[0]->shape;
    bool is_table = node->op == OP_ROW_SUM;
    Summing sum = {&s,
                   {node, node->inputs[0], fixed_size(0), NULL},
                   traversal,
                   .width = is_table ? widest_tile_for(shape) : l->tiling->width};
    WITHIN(b, column,
           LOOP(independent_loop(l, &kept), integer(b, 0), length_of(l, shape), sum.width, "column")) {
      sum.column = column;
      (is_table ? add_to_table : add_up)(&sum, &kept);
    }
  }
  close_points(l, &kept);
}
