// Sweeps: for each row, one or more passes over its columns.
//
// A sweep goes phase by phase. In each it first computes the lone numbers, then makes one pass for each
// width. A value goes from node to node in registers within a pass, and through memory between passes.
#include "codegen/kernels.h"
#include "codegen/vector_math.h"

#include <math.h>

// One thing that a pass does with one value. A concatenation has one for each piece.
typedef struct {
  const Node *node, *value;
  Size offset;
  Ptr total; // a reduction's
} Job;

typedef LIST(Job) Jobs;

typedef struct {
  Frame *frame;
  Emitter *e;
  Index row;
  Map for_row;                   // numbers, addresses and keys, by node
  LLVMBasicBlockRef before_pass; // where they are emitted during a pass
  // The columns being emitted.
  Jobs jobs;
  int pass_lanes;
  Index column;
  Flag mask;
  int lanes;
  Map for_column;
} Sweep;

// Steps out of the pass, to emit what is the same for all of a row's columns.
static Sweep leave_pass(Sweep *sweep) {
  Sweep inside = *sweep;
  inside.before_pass = sweep->before_pass ? rewind_to(sweep->e, sweep->before_pass) : NULL;
  sweep->column = index_of(sweep->e, 0);
  sweep->mask = ALL_LANES;
  sweep->lanes = 1;
  return inside;
}

static void return_to_pass(Sweep *sweep, const Sweep *inside) {
  if (inside->before_pass) resume(sweep->e, inside->before_pass);
  sweep->column = inside->column;
  sweep->mask = inside->mask;
  sweep->lanes = inside->lanes;
}

static Vec value_of(Sweep *sweep, const Node *node);

// The address of the row of a matrix that a number names.
static Ptr matrix_row(Sweep *sweep, Ptr matrix, Size width, const Node *number) {
  Emitter *e = sweep->e;
  LLVMValueRef whole = LLVMBuildExtractElement(e->ir, value_of(sweep, number).ref, index_of(e, 0).ref, "");
  Index row = {LLVMBuildFPToSI(e->ir, whole, e->i64, "")};
  return ptr_add(e, matrix, index_mul(e, row, frame_size(sweep->frame, width)));
}

// OWN is where a node is stored, NEXT where it is for the sweep's next row, VIEWED what it shows of other
// memory, and ADDED_TO the part of a ROW_SUM that this row adds to.
typedef enum { NUMBER, OWN, NEXT, VIEWED, ADDED_TO, KEY } Fact;

typedef struct {
  const Node *node;
  int64_t fact;
} FactKey;

static void *recall(const Sweep *sweep, const Node *node, Fact fact) {
  return map_find(&sweep->for_row, &(FactKey){node, fact}, sizeof(FactKey));
}

static void *remember(Sweep *sweep, const Node *node, Fact fact, void *value) {
  return *map_place(sweep->e->scratch, &sweep->for_row, &(FactKey){node, fact}, sizeof(FactKey)) = value;
}

static Rows row_of(Sweep *sweep, const Node *node, Fact which) {
  const Rows *known = recall(sweep, node, which);
  if (known) return *known;
  Sweep inside = leave_pass(sweep);
  const Node *stored = which != VIEWED || node->op == OP_CUMSUM_OVER ? node : node->inputs[0];
  Index row = sweep->row, one = index_of(sweep->e, 1);
  if (which == NEXT)
    row = index_min(sweep->e, index_add(sweep->e, row, one), index_sub(sweep->e, sweep->frame->end_row, one));
  Rows rows = locate_rows(sweep->frame, stored, row, which == VIEWED && node->axis != NO_AXIS ? node : NULL);
  if (which == VIEWED && node->op == OP_SLICE)
    rows.start = ptr_add(sweep->e, rows.start, frame_size(sweep->frame, node->offset[0]));
  if (which == VIEWED && node->op == OP_ROW)
    rows.start = matrix_row(sweep, rows.start, node->shape.sizes[0], node->inputs[1]);
  if (which == ADDED_TO) rows.start = matrix_row(sweep, rows.start, node->shape.sizes[1], node->inputs[1]);
  return_to_pass(sweep, &inside);
  remember(sweep, node, which, arena_copy(sweep->e->scratch, &rows, sizeof rows));
  return rows;
}

static Vec load(Sweep *sweep, Ptr row) {
  return vec_load(sweep->e, ptr_add(sweep->e, row, sweep->column), sweep->lanes, sweep->mask);
}
static void store(Sweep *sweep, Ptr row, Vec value) {
  vec_store(sweep->e, ptr_add(sweep->e, row, sweep->column), value, sweep->mask);
}

// Along the innermost of two axes, a value that has only that one jumps through memory, as attention's keys
// do. The processor cannot foresee that, so each row asks for the next. Outside the loops there is no need,
// as one example's steps run together.
static void fetch_next_row(Sweep *sweep, const Node *node) {
  Emitter *e = sweep->e;
  Axes own = placement_of(sweep->frame->plan, node)->space, swept = sweep->frame->space;
  if (sweep->lanes == 1 || placement_of(sweep->frame->plan, sweep->jobs.items[0].node)->loop == NO_LOOP ||
      swept.count < 2 || own.count != 1 || own.list[0] != swept.list[swept.count - 1])
    return;
  Ptr next = ptr_add(e, row_of(sweep, node, NEXT).start, sweep->column);
  for (int at = 0; at < sweep->lanes; at += LINE_FLOATS) prefetch(e, ptr_add(e, next, index_of(e, at)));
}

// WebAssembly cannot have the processor flush denormals, on which a fading state would linger.
static Vec flush_faded(Emitter *e, Vec x) {
  if (e->target->architecture != ARCH_WASM32) return x;
  Flag has_faded = vec_compare(e, LLVMRealOLT, vec_intrinsic(e, "llvm.fabs", x), vec_like(e, x, 0x1p-60));
  return vec_select(e, has_faded, vec_like(e, x, 0), x);
}

static Vec load_view(Sweep *sweep, const Node *node) {
  Rows rows = row_of(sweep, node, VIEWED);
  Vec otherwise =
      node->op == OP_DELAY ? value_of(sweep, node->inputs[1]) : vec_constant(sweep->e, 0, sweep->lanes);
  Vec value = load(sweep, rows.start);
  return vec_select(sweep->e, rows.exists, node->op == OP_DELAY ? flush_faded(sweep->e, value) : value,
                    otherwise);
}

static LLVMValueRef as_i32(Emitter *e, Index index) {
  return splat(e, LLVMBuildTrunc(e->ir, index.ref, e->i32, ""), 1);
}

static Vec as_floats(Emitter *e, LLVMValueRef ints) {
  return (Vec){LLVMBuildSIToFP(e->ir, ints, LLVMVectorType(e->f32, (unsigned)lanes_of(ints)), "")};
}

static LLVMValueRef row_key(Sweep *sweep, const Node *node) {
  LLVMValueRef key = recall(sweep, node, KEY);
  if (key) return key;
  Emitter *e = sweep->e;
  Sweep inside = leave_pass(sweep);
  key = emit_subkey(e, splat(e, frame_random_key(sweep->frame), 1),
                    as_i32(e, frame_operand(sweep->frame, node->payload)));
  if (node->axes.kind != SEQ_SPACE_SINGLE) {
    SeqTable table = {.kind = SEQ_TABLE_KEY};
    Axes keyed = axes_with(node->axes, node->axis);
    for (int i = 0; i < SEQ_MAX_AXES; i++)
      table.from[i] = i >= keyed.count              ? -1
                      : keyed.list[i] == node->axis ? SEQ_AT_START
                                                    : axes_find(sweep->frame->space, keyed.list[i]);
    key = emit_subkey(e, key, as_i32(e, table_entry(sweep->frame, table, sweep->row)));
  }
  return_to_pass(sweep, &inside);
  return remember(sweep, node, KEY, key);
}

static Vec generate(Sweep *sweep, const Node *node) {
  Emitter *e = sweep->e;
  Frame *frame = sweep->frame;
  SeqTable table = {0};
  switch (node->op) {
  case OP_SIZE: return as_floats(e, as_i32(e, frame_size(frame, node->offset[0])));
  case OP_TRAINING:
  case OP_SMOOTHING:
  case OP_ANCHOR:
  case OP_LOSS_SCALE: return (Vec){splat(e, frame_number(frame, node->op), 1)};
  case OP_IOTA: return as_floats(e, count_from(e, sweep->column, sweep->lanes));
  case OP_RANDOM: {
    LLVMValueRef key = splat(e, row_key(sweep, node), sweep->lanes);
    return emit_uniform(e, emit_subkey(e, key, count_from(e, sweep->column, sweep->lanes)));
  }
  case OP_POSITION:
    table = (SeqTable){.kind = SEQ_TABLE_POSITION, .axis = axes_find(frame->space, node->axis)};
    break;
  case OP_LENGTH:
    table = (SeqTable){.kind = SEQ_TABLE_LENGTH,
                       .amount = frame->plan->graph->signature->axes.items[node->axis].port};
    break;
  default: return vec_constant(e, node->number, 1);
  }
  // A stream's position may pass 32 bits.
  return (Vec){splat(e, LLVMBuildSIToFP(e->ir, table_entry(frame, table, sweep->row).ref, e->f32, ""), 1)};
}

static Vec compute(Sweep *sweep, const Node *node) {
  if (op_form(node->op) == FORM_GENERATED) return generate(sweep, node);
  if (op_form(node->op) == FORM_VIEW && !is_reshape(sweep->frame->plan->graph, node))
    return load_view(sweep, node);
  Vec inputs[3] = {{0}};
  for (int i = 0; i < node->input_count; i++) inputs[i] = value_of(sweep, node->inputs[i]);
  return op_is_arithmetic(node->op) ? emit_arithmetic(sweep->e, node->op, inputs) : inputs[0];
}

static Vec obtain(Sweep *sweep, const Node *node) {
  if (placement_of(sweep->frame->plan, node)->kind == PLACED_INLINE) return compute(sweep, node);
  fetch_next_row(sweep, node);
  return load(sweep, row_of(sweep, node, OWN).start);
}

static Vec keep_for_column(Sweep *sweep, const Node *node, Vec value) {
  *map_place(sweep->e->scratch, &sweep->for_column, &node, sizeof node) = value.ref;
  return value;
}

static Vec value_of(Sweep *sweep, const Node *node) {
  if (!shape_is_single(node->shape)) {
    Vec known = {map_find(&sweep->for_column, &node, sizeof node)};
    return known.ref ? known : keep_for_column(sweep, node, obtain(sweep, node));
  }
  int lanes = sweep->lanes;
  Sweep inside = leave_pass(sweep);
  LLVMValueRef number = recall(sweep, node, NUMBER);
  if (!number) number = remember(sweep, node, NUMBER, obtain(sweep, node).ref);
  number = splat(sweep->e, number, lanes);
  return_to_pass(sweep, &inside);
  return (Vec){number};
}

static bool takes_largest(const Node *node) { return node->op == OP_LARGEST || node->op == OP_MAX_OVER; }
static double neutral_for(const Node *node) { return takes_largest(node) ? -INFINITY : 0; }

static void define(Sweep *sweep, const Node *node, Vec value) {
  if (shape_is_single(node->shape))
    remember(sweep, node, NUMBER, value.ref);
  else
    keep_for_column(sweep, node, value);
  if (placement_of(sweep->frame->plan, node)->buffer != NO_BUFFER)
    store(sweep, row_of(sweep, node, OWN).start, value);
}

static void do_job(Sweep *sweep, Job job) {
  Emitter *e = sweep->e;
  const Node *node = job.node;
  if (job.value == node) {
    define(sweep, node, compute(sweep, node));
    return;
  }
  Vec value = value_of(sweep, job.value);
  Vec (*combine)(Emitter *, Vec, Vec) = takes_largest(node) ? vec_max : vec_add;
  if (op_form(node->op) == FORM_REDUCTION) {
    Vec total = {variable_get(e, job.total)};
    variable_set(e, job.total, vec_select(e, sweep->mask, combine(e, total, value), total).ref);
    return;
  }
  Ptr target = ptr_add(e, row_of(sweep, node, node->op == OP_ROW_SUM ? ADDED_TO : OWN).start,
                       frame_size(sweep->frame, job.offset));
  if (op_form(node->op) == FORM_ACCUMULATED) fetch_next_row(sweep, node);
  if (node->op == OP_CUMSUM_OVER)
    value = vec_add(e, load_view(sweep, node), value);
  else if (node->op != OP_CONCAT)
    value = combine(e, load(sweep, target), value);
  store(sweep, target, value);
}

static void do_columns(void *context, Index column, Flag mask) {
  Sweep *sweep = context;
  sweep->column = column;
  sweep->mask = mask;
  sweep->lanes = sweep->pass_lanes;
  sweep->for_column = (Map){0};
  EACH(job, sweep->jobs) do_job(sweep, job);
}

// A `tanh` is a long chain of instructions that each wait for the last. Two vectors at a time, in turns, keep
// the processor busy; but that doubles the code, so it is only for where most of the time goes.
static int choose_lanes(const Sweep *sweep, Jobs jobs) {
  const VectorUnit *unit = sweep->e->unit;
  const Plan *plan = sweep->frame->plan;
  Shape shape = jobs.items[0].value->shape;
  bool is_costly = false, is_vast = shape.sizes[0].terms || shape.sizes[1].terms;
  EACH(job, jobs) is_costly |= placement_of(plan, job.node)->is_costly;
  int64_t width = shape.sizes[0].fixed * shape.sizes[1].fixed,
          vectors = (width + unit->lanes - 1) / unit->lanes;
  bool is_hot = is_vast || placement_of(plan, jobs.items[0].node)->loop != NO_LOOP;
  // A stream has no other row to turn to, so it takes as many as fill the pass.
  if (sweep->frame->stream && plan->fuses && is_costly && is_hot && !is_vast) {
    int lanes = MAX_LANES;
    while (lanes > unit->lanes && width % lanes) lanes /= 2;
    return lanes;
  }
  bool pairs_up = is_vast || vectors % 2 == 0 || vectors > 8;
  return plan->fuses && unit->cheap_masks && is_costly && is_hot && pairs_up ? 2 * unit->lanes : unit->lanes;
}

static void make_pass(Sweep *sweep, Jobs jobs) {
  Emitter *e = sweep->e;
  sweep->pass_lanes = choose_lanes(sweep, jobs);
  EACH(job, jobs)
    if (op_form(job.node->op) == FORM_REDUCTION)
      jobs.items[job_index].total =
          new_variable(e, vec_constant(e, neutral_for(job.node), sweep->pass_lanes).ref);
  Index width = frame_length(sweep->frame, jobs.items[0].value->shape);
  sweep->jobs = jobs;
  sweep->before_pass = LLVMGetInsertBlock(e->ir);
  for_each_vector(e, width, sweep->pass_lanes, do_columns, sweep);
  sweep->before_pass = NULL;
  leave_pass(sweep);
  EACH(job, jobs)
    if (job.total.ref)
      define(sweep, job.node,
             vec_reduce(e, (Vec){variable_get(e, job.total)}, takes_largest(job.node) ? vec_max : vec_add));
}

static bool is_matrix_work(const Node *node) {
  return op_form(node->op) == FORM_ASSEMBLED && node->op != OP_CONCAT && node->op != OP_CUMSUM_OVER;
}

static void add_jobs(Arena *arena, const Node *node, Jobs *jobs) {
  OpForm form = op_form(node->op);
  bool takes_input = form == FORM_REDUCTION || form == FORM_ACCUMULATED || form == FORM_ASSEMBLED;
  Size offset = fixed_size(0);
  PUSH(arena, *jobs, (Job){.node = node, .value = takes_input ? node->inputs[0] : node, .offset = offset});
  for (int i = 1; i < node->input_count && node->op == OP_CONCAT; i++) {
    offset = size_plus(arena, offset, 1, shape_length(arena, node->inputs[i - 1]->shape));
    PUSH(arena, *jobs, (Job){.node = node, .value = node->inputs[i], .offset = offset});
  }
}

static void emit_phase(Sweep *sweep, const Kernel *kernel, int phase) {
  Arena *arena = sweep->e->scratch;
  Jobs jobs = {0};
  EACH(node, kernel->nodes) {
    if (placement_of(sweep->frame->plan, node)->phase != phase) continue;
    if (is_matrix_work(node))
      emit_matrix_row(sweep->frame, node, sweep->row);
    else
      add_jobs(arena, node, &jobs);
  }
  LIST(Jobs) passes = {0};
  EACH(job, jobs) {
    if (shape_is_single(job.value->shape)) {
      do_job(sweep, job);
      continue;
    }
    int at = 0;
    while (at < passes.count &&
           !shape_same_length(arena, passes.items[at].items[0].value->shape, job.value->shape))
      at++;
    if (at == passes.count) PUSH(arena, passes, (Jobs){0});
    PUSH(arena, passes.items[at], job);
  }
  EACH(pass, passes) make_pass(sweep, pass);
}

static void sweep_row(Frame *frame, const Kernel *kernel, Index row) {
  int last_phase = 0;
  EACH(node, kernel->nodes)
    if (placement_of(frame->plan, node)->phase > last_phase)
      last_phase = placement_of(frame->plan, node)->phase;
  Sweep sweep = {frame, frame->e, row, .column = index_of(frame->e, 0), .lanes = 1};
  for (int phase = 0; phase <= last_phase; phase++) emit_phase(&sweep, kernel, phase);
}

void emit_sweep(Frame *frame, const Kernel *kernel) {
  Emitter *e = frame->e;
  if (frame->has_one_row) {
    sweep_row(frame, kernel, frame->first_row);
    return;
  }
  // An earlier position always has an earlier row, so a running sum need only take its rows in order.
  bool descending = kernel->nodes.items[0]->op == OP_CUMSUM_OVER && kernel->nodes.items[0]->payload < 0;
  Index mirror = index_sub(e, index_add(e, frame->first_row, frame->end_row), index_of(e, 1));
  EMIT_FOR(e, row, frame->first_row, frame->end_row, index_of(e, 1))
    sweep_row(frame, kernel, descending ? index_sub(e, mirror, row.at) : row.at);
}

typedef struct {
  Emitter *e;
  Ptr row;
  double value;
} Fill;

static void fill_columns(void *context, Index column, Flag mask) {
  const Fill *fill = context;
  vec_store(fill->e, ptr_add(fill->e, fill->row, column),
            vec_constant(fill->e, fill->value, fill->e->unit->lanes), mask);
}

void emit_fill(Frame *frame, const Node *node) {
  Emitter *e = frame->e;
  EMIT_FOR(e, row, frame->first_row, frame->end_row, index_of(e, 1)) {
    Fill fill = {e, locate_rows(frame, node, row.at, NULL).start, neutral_for(node)};
    for_each_vector(e, frame_length(frame, node->shape), e->unit->lanes, fill_columns, &fill);
  }
}
