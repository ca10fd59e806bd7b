// Sweeps: fused elementwise work and reductions.
//
// A sweep goes phase by phase. In each it first computes the single numbers, and then makes one pass over the
// columns for each width. A value goes from node to node in tiles within a pass, and through memory between
// passes.
//
// A number fills no tile, so where numbers are much of the work, a sweep takes several rows at a time:
//   for row, rows in first..end step 16
//     numbers, as tiles across the rows
//     for lane in 0..rows
//       passes over the columns of row + lane
// Numbers cross between the two through scratch. So does any whose rows do not lie side by side. Those of a
// fixed axis always do, so where that has enough positions, they take the place of the rows.
#include "lower/sweep.h"

#include <math.h>

static bool is_number(const Node *node) { return shape_is_single(node->shape); }
static bool is_inlined(const Plan *plan, const Node *node) {
  return placement_of(plan, node)->kind == PLACED_INLINE;
}

double neutral_for(const Node *node) { return combiner_of(node) == OP_MAX ? -INFINITY : 0; }

static Ref recall(const Map *map, const Node *node) { return map_find(map, &node, sizeof node); }
static Ref remember(Sweep *s, Map *map, const Node *node, Ref value) {
  return *map_place(s->b->scratch, map, &node, sizeof node) = value;
}

// Returns the block to go back to.
static Block *enter(Sweep *s, Block *block) {
  Block *left = s->b->block;
  s->b->block = block;
  return left;
}

// Memory

static Ref load(Sweep *s, const TileScope *scope, Ref start) {
  return build(s->b, DO(LOAD, ON(offset(s->b, start, scope->column), scope->extent), .width = scope->width));
}

static void store(Sweep *s, const TileScope *scope, Ref start, Ref value) {
  build(s->b, DO(STORE, ON(offset(s->b, start, scope->column), value, scope->extent), .width = scope->width));
}

static Ref stage(Sweep *s, const Node *node);

static Ref matrix_row(Sweep *s, TileScope *scope, Ref matrix, Size width, const Node *number) {
  // Its arithmetic is done for all the rows at once.
  if (scope->lane && is_inlined(s->plan, number) && op_is_arithmetic(number->op)) stage(s, number);
  Ref row = build(s->b, DO(TRUNCATE, ON(value_in(s, scope, number))));
  return offset(s->b, matrix, times(s->b, row, size_of(s->l, width)));
}

// Along the innermost of two axes, a value that has only that one jumps through memory, as attention's keys
// do. The hardware's prefetcher cannot follow, so each row asks for the next but one. Outside the loops there
// is no need, as one example's steps run together.
static void prefetch_next_row(Sweep *s, const TileScope *scope, const Node *node) {
  Axes own = placement_of(s->plan, under_views(node))->space, swept = s->l->space;
  if (!scope->row || !s->l->step || s->plan->is_for_gpu || swept.ragged_count < 2 || own.ragged_count != 1 ||
      own.list[0] != swept.list[swept.ragged_count - 1])
    return;
  Ref left = minus(s->b, axis_length_at(s->l, &scope->point, own.list[0]),
                   position_at(s->l, &scope->point, own.list[0]));
  Point next = point_after(s->l, scope->point, least(s->b, integer(s->b, 2), left), false);
  Ref start = offset(s->b, address_at(s->l, &next, node, NULL).start, scope->column);
  for (int at = 0; at < scope->width; at += LINE_FLOATS)
    build(s->b, DO(PREFETCH, ON(offset(s->b, start, integer(s->b, at)))));
}

// What the forward pass keeps of a long sequence does not stay in cache, and a narrow step is over before the
// hardware has begun to fetch it. So each row asks for its like in the next step.
static void prefetch_next_step(Sweep *s, const TileScope *scope, const Node *node, Ref start, bool to_write) {
  enum { MOST_STRIDE = 80 };
  Lowering *l = s->l;
  LoopBuilder *b = s->b;
  int loop = placement_of(s->plan, s->plan->kernels.items[s->kernel].nodes.items[0])->loop;
  const Buffer *buffer = &s->plan->buffers.items[placement_of(s->plan, under_views(node))->buffer];
  if (!scope->row || l->scan || l->tile || l->stream || s->plan->is_for_gpu || loop == NO_LOOP ||
      l->space.kind != SEQ_SPACE_EXAMPLES || l->space.ragged_count != 1 || buffer->keep != SEQ_KEEP_ALL ||
      !same_rows(node->axes, l->space))
    return;
  Ref stride = address_at(l, &scope->point, node, NULL).stride;
  if (stride->kind != DO_INTEGER || stride->integer > MOST_STRIDE) return;
  bool descends = s->plan->loops.items[loop].run == SEQ_RUN_BACKWARD;
  Ref next = offset(
      b,
      offset(b, start, times(b, descends ? minus(b, l->first, l->end) : minus(b, l->end, l->first), stride)),
      scope->column);
  for (int at = 0; at < scope->width; at += LINE_FLOATS)
    build(b, DO(PREFETCH, ON(offset(b, next, integer(b, at))), .integer = to_write));
}

// Where denormals cannot be flushed, a fading state would linger on them.
static Ref flush_faded(Sweep *s, Ref x) {
  LoopBuilder *b = s->b;
  if (!s->l->tiling->keeps_denormals) return x;
  Ref has_faded = map2(b, OP_LESS, build(b, DO(MAP, ON(x), .op = OP_ABS)), number(b, 0x1p-60));
  return build(b, DO(MAP, ON(has_faded, number(b, 0), x), .op = OP_SELECT));
}

// A running sum views its own last value.
static Ref load_view(Sweep *s, TileScope *scope, const Node *node) {
  Lowering *l = s->l;
  bool moves = node->axis != NO_AXIS && !is_offset_view(node);
  RowAddress viewed =
      address_at(l, &scope->point, node->op == OP_CUMSUM_OVER ? node : node->inputs[0], moves ? node : NULL);
  if (node->op == OP_SLICE) viewed.start = offset(s->b, viewed.start, size_of(l, node->offset[0]));
  if (node->op == OP_SPLIT)
    viewed.start = offset(s->b, viewed.start,
                          times(s->b, position_at(l, &scope->point, node->axis), length_of(l, node->shape)));
  if (node->op == OP_ROW)
    viewed.start = matrix_row(s, scope, viewed.start, node->shape.sizes[0], node->inputs[1]);
  if (has_stored_start(node)) {
    Ref start = address_at(l, &scope->point, node->inputs[1], NULL).start;
    viewed = (RowAddress){.start = build(s->b, DO(EITHER, ON(viewed.exists, viewed.start, start)))};
  }
  Ref value = load(s, scope, viewed.start);
  if (node->op == OP_DELAY) value = flush_faded(s, value);
  if (!viewed.exists) return value;
  Ref otherwise = node->op == OP_DELAY ? value_in(s, scope, node->inputs[1]) : number(s->b, node->number);
  return build(s->b, DO(PICK, ON(viewed.exists, value, otherwise)));
}

// Values at one row, or across its columns

static Ref as_number(Sweep *s, Ref index) { return build(s->b, DO(COUNT_FROM, ON(index), .width = 1)); }

static Ref generate(Sweep *s, const TileScope *scope, const Node *node) {
  Lowering *l = s->l;
  Op op = node->op;
  if (op == OP_CONSTANT) return number(s->b, node->number);
  if (op == OP_SIZE) return as_number(s, size_of(l, node->offset[0]));
  if (op == OP_POSITION) return as_number(s, position_at(l, &scope->point, node->axis));
  if (op == OP_LAG) {
    int query = axis_in(s->plan->graph->signature, node->axis).band.query;
    return as_number(
        s, minus(s->b, position_at(l, &scope->point, query), position_at(l, &scope->point, node->axis)));
  }
  if (op == OP_LENGTH) return as_number(s, axis_length_at(l, &scope->point, node->axis));
  if (op == OP_IOTA) return build(s->b, DO(COUNT_FROM, ON(scope->column), .width = scope->width));
  if (op == OP_RANDOM)
    return build(s->b,
                 DO(RANDOM, ON(random_key_at(l, &scope->point, node), scope->column), .width = scope->width));
  SeqScalar scalar = op == OP_LOSS_SCALE  ? SEQ_SCALAR_LOSS_SCALE + node->term
                     : op == OP_TRAINING  ? SEQ_SCALAR_TRAINING
                     : op == OP_PROGRESS  ? SEQ_SCALAR_PROGRESS
                     : op == OP_SMOOTHING ? SEQ_SCALAR_SMOOTHING
                                          : SEQ_SCALAR_ANCHOR;
  return build(s->b, DO(SCALAR, .width = 1, .integer = scalar, .name = op_name(op)));
}

static bool is_made_of_inputs(const Node *node) { return op_is_elementwise(node->op) || is_reshape(node); }

static Ref across_rows(Sweep *s, const Node *node, bool computes);

static Ref compute(Sweep *s, TileScope *scope, const Node *node) {
  if (node->op == OP_BROADCAST) return value_in(s, scope->along[node->dimension], node->inputs[0]);
  if (!is_made_of_inputs(node)) {
    if (!scope->row && scope->width > 1) return across_rows(s, node, true);
    return (op_form(node->op) == FORM_GENERATED ? generate(s, scope, node) : load_view(s, scope, node));
  }
  Ref inputs[3] = {0};
  for (int i = 0; i < node->input_count; i++) inputs[i] = value_in(s, scope, node->inputs[i]);
  if (!op_is_arithmetic(node->op)) return inputs[0];
  return build(s->b, DO(MAP, .operands = inputs, .operand_count = node->input_count, .op = node->op));
}

static Ref fetch(Sweep *s, TileScope *scope, const Node *node) {
  if (!scope->row && scope->width > 1) return across_rows(s, node, false);
  prefetch_next_row(s, scope, node);
  Ref start = address_at(s->l, &scope->point, node, NULL).start;
  prefetch_next_step(s, scope, node, start, false);
  return load(s, scope, start);
}

// Numbers across rows

static TileScope lane_scope(Sweep *s, Ref lane) {
  return (TileScope){.point = point_after(s->l, s->rows.point, lane, s->is_within_row),
                     .block = s->b->block,
                     .width = 1,
                     .column = integer(s->b, 0),
                     .lane = lane};
}

static Ref new_scratch(Sweep *s) {
  Block *left = enter(s, s->rows.block);
  Ref scratch = build(s->b, DO(SCRATCH, .width = s->rows.width));
  enter(s, left);
  return scratch;
}

static Ref load_scratch(Sweep *s, Ref scratch) {
  return build(s->b, DO(LOAD, ON(scratch, NULL), .width = s->rows.width));
}

// From what the first row has, what all of them do. NULL if that takes more than one load.
static Ref widen(Sweep *s, Ref first) {
  LoopBuilder *b = s->b;
  if (!first->operand_count || first->block->depth < s->run->block->depth) return first;
  Ref from = first->operands[0];
  if (first->kind == DO_PICK) {
    Ref yes = slope_along(from, s->run) ? NULL : widen(s, first->operands[1]),
        no = yes ? widen(s, first->operands[2]) : NULL;
    return no ? build(b, DO(PICK, ON(from, yes, no))) : NULL;
  }
  if (first->kind != DO_LOAD && first->kind != DO_COUNT_FROM) return NULL;
  int64_t slope = slope_along(from, s->run);
  if (slope != 1) return slope ? NULL : first;
  return first->kind == DO_LOAD ? load(s, &s->rows, from)
                                : build(b, DO(COUNT_FROM, ON(from), .width = s->rows.width));
}

static Ref across_rows(Sweep *s, const Node *node, bool computes) {
  TileScope first = lane_scope(s, integer(s->b, 0));
  Ref tile = widen(s, (computes ? compute : fetch)(s, &first, node));
  if (tile) return tile;
  Ref scratch = new_scratch(s);
  FOR_EACH(s->b, lane, s->rows.extent) {
    TileScope row = lane_scope(s, lane.at);
    store_one(s->b, offset(s->b, scratch, lane.at), (computes ? compute : fetch)(s, &row, node));
  }
  return load_scratch(s, scratch);
}

// Puts a number for each row into scratch.
static Ref stage(Sweep *s, const Node *node) {
  Ref scratch = recall(&s->staged, node);
  if (scratch) return scratch;
  Ref tile = value_in(s, &s->rows, node);
  scratch = new_scratch(s);
  Block *left = enter(s, s->rows.block);
  build(s->b, DO(STORE, ON(scratch, tile, NULL), .width = s->rows.width));
  enter(s, left);
  return remember(s, &s->staged, node, scratch);
}

// The scratch from which one of several rows takes a number, or NULL if it does as well to work that out.
static Ref scratch_for(Sweep *s, const Node *node) {
  bool is_tiled = is_inlined(s->plan, node)
                      ? op_form(node->op) == FORM_COSTLY
                      : recall(&s->rows.values, node) && placement_of(s->plan, node)->kernel == s->kernel;
  return is_tiled ? stage(s, node) : recall(&s->staged, node);
}

// A number is made outside the passes, as it is the same for all of a row's columns.
Ref value_in(Sweep *s, TileScope *scope, const Node *node) {
  if (scope->row && is_number(node)) scope = scope->row;
  Ref value = recall(&scope->values, node);
  if (value) return value;
  Ref scratch = scope->lane ? scratch_for(s, node) : scope->row ? NULL : recall(&s->staged, node);
  Block *left = enter(s, scope->block);
  if (scratch)
    value = scope->lane ? load_one(s->b, offset(s->b, scratch, scope->lane)) : load_scratch(s, scratch);
  else
    value = (is_inlined(s->plan, node) ? compute : fetch)(s, scope, node);
  enter(s, left);
  return remember(s, &scope->values, node, value);
}

// Jobs

Ref job_target(Sweep *s, TileScope *scope, Job job) {
  Lowering *l = s->l;
  const Node *node = job.node;
  Ref start = offset(s->b, address_at(l, &scope->point, node, NULL).start, size_of(l, job.offset));
  if (node->op == OP_ROW_SUM) return matrix_row(s, scope, start, node->shape.sizes[1], node->inputs[1]);
  if (node->op != OP_JOIN) return start;
  return offset(s->b, start,
                times(s->b, position_at(l, &scope->point, node->axis), length_of(l, job.value->shape)));
}

static bool accumulates(Job job) { return op_form(job.node->op) == FORM_ACCUMULATED; }
static bool writes(const Sweep *s, Job job) { return placement_of(s->plan, job.node)->buffer != NO_BUFFER; }

static void write(Sweep *s, const TileScope *scope, Job job, Ref target, Ref value) {
  if (!accumulates(job)) {
    prefetch_next_step(s, scope, job.node, target, true);
    store(s, scope, target, value);
    return;
  }
  prefetch_next_row(s, scope, job.node);
  build(s->b, DO(ADD_TO, ON(offset(s->b, target, scope->column), value, scope->extent), .width = scope->width,
                 .op = combiner_of(job.node)));
}

Ref job_value(Sweep *s, TileScope *scope, Job job) {
  if (job.value == job.node) {
    Ref known = recall(&scope->values, job.node);
    return known ? known : remember(s, &scope->values, job.node, compute(s, scope, job.node));
  }
  Ref value = value_in(s, scope, job.value);
  return job.node->op == OP_CUMSUM_OVER ? map2(s->b, OP_ADD, load_view(s, scope, job.node), value) : value;
}

// At one row, or across its columns.
void finish_job(Sweep *s, TileScope *scope, Job job, Ref value) {
  if (job.total)
    build(s->b, DO(YIELD, ON(job.total, map2(s->b, combiner_of(job.node), job.total, value), scope->extent),
                   .width = scope->width));
  else if (writes(s, job))
    write(s, scope, job, job_target(s, scope, job), value);
}

// False if the results are still to be written, a row at a time.
static bool do_job_across_rows(Sweep *s, Job job) {
  TileScope *rows = &s->rows, first = lane_scope(s, integer(s->b, 0));
  Ref tile = job_value(s, rows, job);
  if (!writes(s, job)) return true;
  Ref target = job_target(s, &first, job);
  int64_t slope = slope_along(target, s->run);
  bool is_one_total = slope == 0 && accumulates(job) && tile->width > 1;
  if (slope == 1) write(s, rows, job, target, tile);
  if (is_one_total)
    write(s, &first, job, target,
          build(s->b, DO(REDUCE, ON(tile, rows->extent), .width = 1, .op = combiner_of(job.node))));
  return slope == 1 || is_one_total;
}

// Passes

int widest_tile_for(Shape shape) {
  if (shape.sizes[0].terms || shape.sizes[1].terms) return MAX_GPU_TILE_WIDTH;
  int width = SEQ_WARP;
  while (width < MAX_GPU_TILE_WIDTH && 2LL * width <= shape.sizes[0].fixed * shape.sizes[1].fixed) width *= 2;
  return width;
}

// A `tanh` is a long chain of instructions that each wait for the last. A wider tile keeps the processor
// busy, but is more code, so it is only for where most of the time goes.
static int choose_width(const Sweep *s, Jobs jobs) {
  enum { NARROWEST_TILE = 4 };
  const Tiling *tiling = s->l->tiling;
  Shape shape = jobs.items[0].value->shape;
  if (s->plan->is_for_gpu)
    return s->loop == DO_TASKS || !s->plan->fuses ? tiling->width : widest_tile_for(shape);
  bool is_costly = false, is_vast = shape.sizes[0].terms || shape.sizes[1].terms;
  EACH(job, jobs) is_costly |= placement_of(s->plan, job.node)->has_costly_vector;
  int64_t columns = shape.sizes[0].fixed * shape.sizes[1].fixed;
  // A stream's narrow rows lie side by side, and the next kernel would wait for a masked store.
  if (s->l->stream && !is_vast && 2 * columns <= tiling->width && tiling->width > NARROWEST_TILE) {
    int width = tiling->width;
    while (width > NARROWEST_TILE && width / 2 >= columns) width /= 2;
    return width;
  }
  // A pass for each pair is short, and would wait for its one sum.
  if (s->plan->fuses && s->l->space.ragged_count > 1 && !is_vast) {
    int width = tiling->width;
    while (width < (is_costly ? 2 : 4) * tiling->width && 2 * width <= MAX_TILE_WIDTH &&
           columns % (2LL * width) == 0)
      width *= 2;
    return width;
  }
  if (!s->plan->fuses || !is_costly ||
      !(is_vast || placement_of(s->plan, jobs.items[0].node)->loop != NO_LOOP))
    return tiling->width;
  int64_t tiles = (columns + tiling->width - 1) / tiling->width;
  // A stream has no other row to turn to, and a narrow cell spends much of its time here. So they take the
  // widest that fills the pass.
  if (!is_vast && (s->l->stream || columns == MAX_TILE_WIDTH || columns == 2LL * MAX_TILE_WIDTH)) {
    int width = tiling->width == 1 ? 2 : MAX_TILE_WIDTH; // without vectors, each lane is more code
    while (width > tiling->width && columns % width) width /= 2;
    return width;
  }
  return is_vast || tiles % 2 == 0 || tiles > 8 ? tiling->costly_width : tiling->width;
}

void finish_reduction(Sweep *s, TileScope *row, Job job, Ref total) {
  LoopBuilder *b = s->b;
  remember(s, &row->values, job.node, total);
  if (row->lane) store_one(b, offset(b, remember(s, &s->staged, job.node, new_scratch(s)), row->lane), total);
  if (writes(s, job)) store(s, row, job_target(s, row, job), total);
}

static void make_pass(Sweep *s, TileScope *row, Jobs jobs) {
  LoopBuilder *b = s->b;
  if (needs_matrix_pass(s->plan, jobs)) {
    make_matrix_pass(s, row, jobs);
    return;
  }
  int width = choose_width(s, jobs);
  Instruction pass =
      LOOP(s->loop, integer(b, 0), length_of(s->l, jobs.items[0].value->shape), width, "column");
  EACH(job, jobs) pass.carries |= op_form(job.node->op) == FORM_REDUCTION;
  WITHIN(b, loop, pass) {
    TileScope columns = {row, row->point, b->block, width, loop.extent, .column = loop.at};
    EACH(job, jobs)
      if (op_form(job.node->op) == FORM_REDUCTION)
        jobs.items[job_index].total =
            build(b, DO(CARRY, ON(number(b, neutral_for(job.node))), .width = width));
    // A matrix may be written where its step before is read.
    if (jobs.items[0].value->shape.rank == 2)
      EACH(job, jobs) job_value(s, &columns, job);
    EACH(job, jobs) finish_job(s, &columns, job, job_value(s, &columns, job));
  }
  EACH(job, jobs) {
    if (!job.total) continue;
    Ref totals = build(b, DO(RESULT, ON(job.total), .width = width));
    finish_reduction(s, row, job,
                     build(b, DO(REDUCE, ON(totals, NULL), .width = 1, .op = combiner_of(job.node))));
  }
}

// Phases

typedef struct {
  Nodes assembled;
  Jobs numbers;
  LIST(Jobs) passes;
} Phase;

static void add_job(Arena *arena, Phase *phase, Job job) {
  if (is_number(job.value)) {
    PUSH(arena, phase->numbers, job);
    return;
  }
  int at = 0;
  while (at < phase->passes.count &&
         !shape_equal(phase->passes.items[at].items[0].value->shape, job.value->shape))
    at++;
  if (at == phase->passes.count) PUSH(arena, phase->passes, (Jobs){0});
  PUSH(arena, phase->passes.items[at], job);
}

static void add_jobs(Arena *arena, Phase *phase, Node *node) {
  OpForm form = op_form(node->op);
  if (op_info(node->op)->reads == READS_MEMORY) {
    PUSH(arena, phase->assembled, node);
    return;
  }
  bool takes_input = form == FORM_REDUCTION || form == FORM_ASSEMBLED || works_at_inputs(node);
  Size offset = fixed_size(0);
  add_job(arena, phase, (Job){node, takes_input ? node->inputs[0] : node, offset, NULL});
  for (int i = 1; i < node->input_count && node->op == OP_CONCAT; i++) {
    offset = size_plus(arena, offset, 1, shape_length(arena, node->inputs[i - 1]->shape));
    add_job(arena, phase, (Job){node, node->inputs[i], offset, NULL});
  }
}

typedef LIST(Phase) Phases;

static Phases sort_into_phases(Arena *arena, const Plan *plan, const Kernel *kernel) {
  int count = 0;
  EACH(node, kernel->nodes)
    if (placement_of(plan, node)->phase >= count) count = placement_of(plan, node)->phase + 1;
  Phases phases = {NEW_ARRAY(arena, Phase, count), count, 0};
  EACH(node, kernel->nodes) add_jobs(arena, &phases.items[placement_of(plan, node)->phase], node);
  return phases;
}

static void lower_phase(Sweep *s, Phase phase) {
  TileScope *rows = &s->rows;
  if (rows->width == 1) {
    EACH(node, phase.assembled) assemble(s->l, &rows->point, node, s->loop);
    EACH(job, phase.numbers) finish_job(s, rows, job, job_value(s, rows, job));
    EACH(pass, phase.passes) make_pass(s, rows, pass);
    return;
  }
  Jobs scattered = {0};
  EACH(job, phase.numbers)
    if (!do_job_across_rows(s, job)) PUSH(s->b->scratch, scattered, job);
  if (!scattered.count && !phase.passes.count) return;
  FOR_EACH(s->b, lane, rows->extent) {
    TileScope row = lane_scope(s, lane.at);
    EACH(job, scattered) write(s, &row, job, job_target(s, &row, job), value_in(s, &row, job.value));
    EACH(pass, phase.passes) make_pass(s, &row, pass);
  }
}

// On a GPU, the scratch that each operation may need comes out of a block's shared memory.
static int rows_of_numbers(const Plan *plan, const Kernel *kernel) {
  enum { MOST_SCRATCH_FLOATS = 2048 };
  int operations = 0;
  EACH(node, kernel->nodes) operations += placement_of(plan, node)->operations;
  bool is_of_pairs = kernel->nodes.items[0]->region && kernel->space.ragged_count > 1;
  for (int width = is_of_pairs ? MAX_GPU_TILE_WIDTH : SEQ_WARP; width >= SEQ_WARP; width /= 2)
    if (operations * width <= MOST_SCRATCH_FLOATS) return width;
  return 1;
}

static int choose_tile_rows(const Plan *plan, const Tiling *tiling, const Kernel *kernel) {
  if (!plan->fuses || kernel->space.kind == SEQ_SPACE_SINGLE) return 1;
  bool is_costly = false;
  int64_t columns = 0;
  int first_pass = INT32_MAX, last_pass = -1;
  EACH(node, kernel->nodes) {
    const Placement *placement = placement_of(plan, node);
    // These need their rows one after another, or have room for only one.
    bool has_one_row =
        placement->buffer != NO_BUFFER && plan->buffers.items[placement->buffer].keep == SEQ_KEEP_TASK;
    if (has_one_row || node->op == OP_CUMSUM_OVER || node->op == OP_CHECKPOINT ||
        op_info(node->op)->reads == READS_MEMORY)
      return 1;
    is_costly |= placement->has_costly_number;
    Shape shape =
        op_form(node->op) == FORM_REDUCTION || works_at_inputs(node) ? node->inputs[0]->shape : node->shape;
    if (shape_is_single(shape)) continue;
    columns += shape.sizes[0].terms || shape.sizes[1].terms ? tiling->cached_floats
                                                            : shape.sizes[0].fixed * shape.sizes[1].fixed;
    if (placement->phase < first_pass) first_pass = placement->phase;
    if (placement->phase > last_pass) last_pass = placement->phase;
  }
  if (plan->is_for_gpu) return columns ? 1 : rows_of_numbers(plan, kernel);
  if (!columns) return tiling->width;
  // A later pass comes back to what an earlier one read, by when all the rows have been through the cache.
  bool stays_cached = first_pass == last_pass || columns * tiling->width <= tiling->cached_floats;
  return is_costly && stays_cached ? tiling->width : 1;
}

void choose_sweep_tile(const Plan *plan, const Tiling *tiling, const Kernel *kernel, Traversal *traversal) {
  enum { LEAST_TILED_POINTS = 3 }; // with fewer, gathering from the rows costs less than the empty lanes
  Axes space = kernel->space;
  int width = choose_tile_rows(plan, tiling, kernel);
  int points =
      has_fixed_axes(space) ? axis_in(plan->graph->signature, space.list[space.count - 1]).length : 0;
  const TimeLoop *scan = scan_of(plan, kernel->nodes.items[0]);
  if (scan && axes_hold(scan->task_axes, space.list[space.count - 1])) points = 0;
  if (kernel->nodes.items[0]->region) points = 0;
  if (width == 1 || points < LEAST_TILED_POINTS) {
    traversal->tile_rows = scan && scan->task_examples == 1 && space.ragged_count == 1 ? 1 : width;
    return;
  }
  while (width / 2 >= points) width /= 2;
  traversal->tile_points = width;
}

// Whether several warps can share one point: none would need anything that another makes.
static bool can_be_shared(const Kernel *kernel, Phases phases) {
  EACH(node, kernel->nodes) {
    bool goes_by_tiles = (node->op == OP_MATMUL || node->op == OP_TRANSPOSE);
    if (op_form(node->op) == FORM_REDUCTION || op_reduces_across(node->op) ||
        (op_info(node->op)->reads == READS_MEMORY && !goes_by_tiles))
      return false;
  }
  return phases.count == 1;
}

void lower_sweep(Lowering *l, const Kernel *kernel, Traversal traversal) {
  Points points = open_points(l, traversal);
  if (kernel->nodes.items[0]->op == OP_CHECKPOINT) {
    Ref position = position_at(l, &points.point, l->space.list[0]);
    Ref place = place_in_ring(l, position, SEQ_CHUNK_STEPS);
    points.is_in_order = true;
    points.nests[points.count++] = open_nest(l->b, DO(IF, ON(is_less(l->b, place, integer(l->b, 1)))));
  }
  if (l->tile && l->space.ragged_count == 1 && traversal.tile_rows == 1 && !l->plan->is_for_gpu)
    prefetch_copies(l, kernel, points.point);
  Sweep s = {l,
             l->b,
             l->plan,
             placement_of(l->plan, kernel->nodes.items[0])->kernel,
             .run = points.run.at,
             .is_within_row = traversal.tile_points};
  int width = s.is_within_row ? traversal.tile_points : traversal.tile_rows;
  s.rows = (TileScope){.point = points.point,
                       .block = l->b->block,
                       .width = width,
                       .extent = width > 1 ? points.run.extent : NULL,
                       .column = integer(l->b, 0)};
  Phases phases = sort_into_phases(l->b->scratch, l->plan, kernel);
  s.loop = can_be_shared(kernel, phases) ? independent_loop(l, &points) : DO_FOR;
  EACH(phase, phases) lower_phase(&s, phase);
  close_points(l, &points);
}
