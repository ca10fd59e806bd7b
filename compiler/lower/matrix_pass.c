// A sweep's pass over a matrix that meets vectors.
//   for group of a few tiles of columns
//     load what is broadcast along the columns
//     for row
//       load what is broadcast along the rows
//       the group's tiles, each added to its columns' sum and to the row's
// So a matrix is read once, and everything else is in registers. A row's sum is at first a whole tile. Those
// of as many rows as a tile has entries are then added up together, which costs a third of doing each alone.
#include "lower/sweep.h"

// Enough independent sums to hide the latency of adding to one, and few enough to leave registers for two
// broadcasts.
enum { GROUP_TILES = 4 };

// What a job keeps while a group is gone through.
typedef struct {
  Ref down[GROUP_TILES];   // the CARRYs of sums down the columns,
  Ref within[GROUP_TILES]; // and of those within a block of rows
  Ref scratch;             // for the rows' tiles, or for the total of all groups
  Ref across;              // on a GPU, the CARRY of the sums of a block's rows instead
} Sums;

typedef struct {
  Sweep *s;
  LoopBuilder *b;
  TileScope *row;
  Jobs jobs;
  Sums *sums; // by job
  Ref height, length;
  int width;
  bool sums_rows, has_one_group;
  // The group at hand
  TileScope columns[GROUP_TILES];
  int tile_count;
} MatrixPass;

static bool is_sum_of_each_row(Job job) { return job.node->op == OP_SUM_ACROSS && !job.node->dimension; }
static bool is_total(Job job) { return op_form(job.node->op) == FORM_REDUCTION; }
static bool goes_down(Job job) {
  return is_total(job) || (op_reduces_across(job.node->op) && job.node->dimension);
}

bool needs_matrix_pass(const Plan *plan, Jobs jobs) {
  EACH(job, jobs)
    if (op_reduces_across(job.node->op) ||
        (placement_of(plan, job.node)->has_broadcast && job.value->shape.rank == 2))
      return true;
  return false;
}

static Ref carry(const MatrixPass *p, Ref start) {
  return build(p->b, DO(CARRY, ON(start), .width = p->width));
}
static Ref final_value_of(const MatrixPass *p, Ref carried) {
  return build(p->b, DO(RESULT, ON(carried), .width = p->width));
}
static void yield(const MatrixPass *p, Ref carried, Ref value) {
  build(p->b, DO(YIELD, ON(carried, value, NULL), .width = p->width));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_DOWN(p, job, tile)                                                                              \
  EACH(job, (p)->jobs)                                                                                       \
    for (int tile = 0; goes_down(job) && (tile) < (p)->tile_count; (tile)++)
// NOLINTEND(bugprone-macro-parentheses)

static Ref without_excess(const MatrixPass *p, const TileScope *columns, Ref tile) {
  LoopBuilder *b = p->b;
  if (!columns->extent) return tile;
  Ref is_there = map2(b, OP_LESS, build(b, DO(COUNT_FROM, ON(columns->column), .width = p->width)),
                      build(b, DO(COUNT_FROM, ON(p->length), .width = 1)));
  return build(b, DO(MAP, ON(is_there, tile, number(b, 0)), .op = OP_SELECT));
}

// A warp's shuffles cost less than a square of shared memory would.
static void keep_row_sum(const MatrixPass *p, const Sums *sums, Ref lane, Ref tile) {
  LoopBuilder *b = p->b;
  if (!sums->across) {
    build(b, DO(STORE, ON(offset(b, sums->scratch, times(b, lane, integer(b, p->width))), tile, NULL),
                .width = p->width));
    return;
  }
  Ref is_own = map2(b, OP_EQUAL, build(b, DO(COUNT_FROM, ON(integer(b, 0)), .width = p->width)),
                    build(b, DO(COUNT_FROM, ON(lane), .width = 1)));
  Ref sum = tile->width > 1 ? build(b, DO(REDUCE, ON(tile, NULL), .width = 1, .op = OP_ADD))
                            : map2(b, OP_MULTIPLY, tile, number(b, p->width));
  yield(p, sums->across, build(b, DO(MAP, ON(is_own, sum, sums->across), .op = OP_SELECT)));
}

// `lane` is the row's place in its block.
static void do_row(MatrixPass *p, Ref row, Ref lane) {
  Sweep *s = p->s;
  LoopBuilder *b = p->b;
  TileScope line = {p->row, p->row->point, b->block, 1, .column = row};
  Ref *values = NEW_ARRAY(b->scratch, Ref, p->jobs.count),
      *across = NEW_ARRAY(b->scratch, Ref, p->jobs.count);
  for (int tile = 0; tile < p->tile_count; tile++) {
    TileScope *columns = &p->columns[tile];
    TileScope entries = {p->row,
                         p->row->point,
                         b->block,
                         p->width,
                         columns->extent,
                         plus(b, times(b, row, p->length), columns->column),
                         .along = {&line, columns}};
    EACH(job, p->jobs) values[job_index] = job_value(s, &entries, job);
    EACH(job, p->jobs) {
      Ref value = values[job_index], down = p->sums[job_index].within[tile];
      if (goes_down(job)) {
        yield(p, down, map2(b, combiner_of(job.node), down, value));
      } else if (is_sum_of_each_row(job)) {
        value = without_excess(p, columns, value);
        across[job_index] = tile ? map2(b, OP_ADD, across[job_index], value) : value;
      } else {
        finish_job(s, &entries, job, value);
      }
    }
  }
  EACH(job, p->jobs)
    if (is_sum_of_each_row(job)) keep_row_sum(p, &p->sums[job_index], lane, across[job_index]);
}

static Ref sum_each_row(const MatrixPass *p, Ref scratch) {
  LoopBuilder *b = p->b;
  Ref tiles[MAX_TILE_WIDTH];
  for (int i = 0; i < p->width; i++)
    tiles[i] = build(
        b, DO(LOAD, ON(offset(b, scratch, integer(b, (int64_t)i * p->width)), NULL), .width = p->width));
  return build(b, DO(SUM_EACH, .operands = tiles, .operand_count = p->width, .width = p->width));
}

static void add_up_rows(const MatrixPass *p, Job job, const Sums *kept, Nest block) {
  LoopBuilder *b = p->b;
  Ref sums = kept->across ? final_value_of(p, kept->across) : sum_each_row(p, kept->scratch);
  Ref operands[] = {offset(b, job_target(p->s, p->row, job), block.at), sums, block.extent};
  build(b, (Instruction){p->has_one_group ? DO_STORE : DO_ADD_TO, p->width, operands, COUNT_OF(operands),
                         .op = OP_ADD});
}

static void do_block(MatrixPass *p, Nest block) {
  LoopBuilder *b = p->b;
  // A constant count lets the loop be laid out for it.
  bool is_whole = p->height->kind == DO_INTEGER && p->height->integer % p->width == 0;
  Ref count = is_whole ? integer(b, p->width) : block.extent;
  WITHIN(b, lane, DO(FOR, ON(integer(b, 0), count), .width = 1, .carries = true, .name = "lane")) {
    EACH_DOWN(p, job, tile) p->sums[job_index].within[tile] = carry(p, p->sums[job_index].down[tile]);
    EACH(job, p->jobs)
      if (is_sum_of_each_row(job) && p->s->plan->is_for_gpu)
        p->sums[job_index].across = carry(p, number(b, 0));
    do_row(p, plus(b, block.at, lane.at), lane.at);
  }
  EACH_DOWN(p, job, tile)
  yield(p, p->sums[job_index].down[tile], final_value_of(p, p->sums[job_index].within[tile]));
  EACH(job, p->jobs)
    if (is_sum_of_each_row(job)) add_up_rows(p, job, &p->sums[job_index], block);
}

static void do_group(MatrixPass *p, Ref first, int tile_count, Ref extent) {
  LoopBuilder *b = p->b;
  p->tile_count = tile_count;
  for (int tile = 0; tile < tile_count; tile++)
    p->columns[tile] =
        (TileScope){p->row,   p->row->point, b->block,
                    p->width, extent,        .column = plus(b, first, integer(b, (int64_t)tile * p->width))};
  Instruction lines = LOOP(p->s->loop, integer(b, 0), p->height, p->sums_rows ? p->width : 1, "line");
  EACH(job, p->jobs) lines.carries |= goes_down(job);
  WITHIN(b, rows, lines) {
    EACH_DOWN(p, job, tile) {
      Sums *sums = &p->sums[job_index];
      sums->within[tile] = sums->down[tile] = carry(p, number(b, neutral_for(job.node)));
    }
    if (p->sums_rows)
      do_block(p, rows);
    else
      do_row(p, rows.at, NULL);
  }
  EACH(job, p->jobs) {
    Op op = combiner_of(job.node);
    Ref all = NULL;
    for (int tile = 0; goes_down(job) && tile < tile_count; tile++) {
      Ref sum = final_value_of(p, p->sums[job_index].down[tile]);
      all = tile ? map2(b, op, all, sum) : sum;
      if (!is_total(job)) finish_job(p->s, &p->columns[tile], job, sum);
    }
    if (is_total(job))
      build(b, DO(ADD_TO,
                  ON(p->sums[job_index].scratch, build(b, DO(REDUCE, ON(all, extent), .width = 1, .op = op)),
                     NULL),
                  .width = 1, .op = op));
  }
}

static void start_sums(MatrixPass *p, Job job, Sums *sums) {
  LoopBuilder *b = p->b;
  if (is_total(job)) {
    sums->scratch = build(b, DO(SCRATCH, .width = 1));
    store_one(b, sums->scratch, number(b, neutral_for(job.node)));
  }
  if (!is_sum_of_each_row(job)) return;
  p->sums_rows = true;
  if (!p->s->plan->is_for_gpu) sums->scratch = build(b, DO(SCRATCH, .width = p->width * p->width));
  if (p->has_one_group) return;
  Ref target = job_target(p->s, p->row, job);
  WITHIN(b, line, DO(FOR, ON(integer(b, 0), p->height), .width = p->width, .name = "line"))
  build(b, DO(STORE, ON(offset(b, target, line.at), number(b, 0), line.extent), .width = p->width));
}

// A `tanh` is a long chain of instructions that each wait for the last. A wider tile has two side by side.
static bool pays_to_interleave(const MatrixPass *p, Size length) {
  bool is_costly = false;
  EACH(job, p->jobs) is_costly |= placement_of(p->s->plan, job.node)->has_costly_vector;
  return is_costly && !length.terms && 2 * p->width <= MAX_TILE_WIDTH && length.fixed % (2LL * p->width) == 0;
}

void make_matrix_pass(Sweep *s, TileScope *row, Jobs jobs) {
  LoopBuilder *b = s->b;
  const Size *sizes = jobs.items[0].value->shape.sizes;
  MatrixPass p = {s,
                  b,
                  row,
                  jobs,
                  NEW_ARRAY(b->scratch, Sums, jobs.count),
                  size_of(s->l, sizes[0]),
                  size_of(s->l, sizes[1]),
                  .width = s->l->tiling->width};
  int tiles = GROUP_TILES;
  if (pays_to_interleave(&p, sizes[1])) {
    p.width *= 2;
    tiles /= 2;
  }
  if (!sizes[1].terms && sizes[1].fixed / p.width < tiles) tiles = (int)(sizes[1].fixed / p.width);
  Ref span = integer(b, (int64_t)tiles * p.width);
  Ref groups = tiles && s->plan->fuses ? build(b, DO(DIVIDE, ON(p.length, span))) : integer(b, 0),
      done = times(b, groups, span);
  p.has_one_group = done == p.length ? is_integer(groups, 1) : !sizes[1].terms && sizes[1].fixed <= p.width;
  EACH(job, jobs) start_sums(&p, job, &p.sums[job_index]);
  if (!is_integer(groups, 0)) WITHIN(b, group, LOOP(s->loop, integer(b, 0), groups, 1, "group"))
  do_group(&p, times(b, group.at, span), tiles, NULL);
  if (done != p.length) WITHIN(b, column, LOOP(s->loop, done, p.length, p.width, "column"))
  do_group(&p, column.at, 1, column.extent);
  EACH(job, jobs)
    if (is_total(job)) finish_reduction(s, row, job, load_one(b, p.sums[job_index].scratch));
}
