// Calls a plan's kernels: stage by stage, block by block within a stage, and step by step within a loop.
#include "core/float_mode.h"
#include "core/running.h"

#include <string.h>

// A library has no crash to report, and a thread's own variable would have it need the dynamic loader.
#ifdef SEQ_LIBRARY
static void note_foreign(int32_t foreign) { (void)foreign; }
#else
_Thread_local int32_t seq_running_foreign = -1;
static void note_foreign(int32_t foreign) { seq_running_foreign = foreign; }
#endif

// Sharing a kernel among threads

typedef struct {
  const SeqMachine *machine;
  const SeqOp *op;
  const int32_t *tasks;
  SeqTaskField side; // the first of the two that bound what is shared out
  int32_t count;
  bool has_own_buffers;
} Sharing;

// What a thread gets depends only on the batch and the count, so results repeat.
static void run_part(void *context, int32_t thread) {
  const Sharing *sharing = context;
  const SeqMachine *machine = sharing->machine;
  int32_t tasks[SEQ_TASK_FIELD_COUNT];
  memcpy(tasks, sharing->tasks, sizeof tasks);
  int64_t first = tasks[sharing->side], length = tasks[sharing->side + 1] - first;
  tasks[sharing->side] = (int32_t)(first + (length * thread / sharing->count));
  tasks[sharing->side + 1] = (int32_t)(first + (length * (thread + 1) / sharing->count));
  SeqFrame frame = machine->frame;
  frame.scratch += (size_t)thread * machine->scratch_floats;
  if (sharing->has_own_buffers) frame.buffers += (size_t)thread * (size_t)machine->plan->buffer_count;
  sharing->op->kernel(&frame, sharing->op->operands, tasks);
}

static int32_t least(int64_t a, int32_t b) { return a < b ? (int32_t)a : b; }

static const SeqOpSizes *sizes_of(const SeqMachine *machine, const SeqOp *op) {
  return &machine->op_sizes[op - machine->plan->ops];
}

// How many threads so many rows would keep busy.
static float threads_worth(const SeqMachine *machine, const SeqOp *op, int64_t rows) {
  enum { WEIGHT_LOADING_ROWS = 4 }; // loading its weights takes a product as long as so many more rows
  return sizes_of(machine, op)->threads_a_row *
         (float)(rows + (op->grid == SEQ_GRID_COLUMNS ? WEIGHT_LOADING_ROWS : 0));
}

// False if it is better left to one thread.
static bool share_out(const SeqMachine *machine, const SeqOp *op, const int32_t *tasks, int64_t rows) {
  SeqTeam *team = machine->team;
  bool has_columns = op->grid == SEQ_GRID_COLUMNS;
  float busy = threads_worth(machine, op, rows);
  int32_t worth = busy < (float)team->count ? (int32_t)busy : team->count,
          least_rows = has_columns ? machine->least_shared_rows : 1;
  int32_t by_rows =
      op->splits_rows ? least((tasks[SEQ_TASK_END] - tasks[SEQ_TASK_FIRST]) / least_rows, worth) : 1;
  int32_t by_slices = op->splits_slices ? least(tasks[SEQ_TASK_END_SLICE], worth) : 1;
  // With rows, a thread reads what it has just written itself. But it then needs a gradient of its own, and
  // summing that is the greater cost where the matrix has more rows than the batch.
  bool spares_gradient = has_columns && op->adds_to_count &&
                         machine->layouts[op->space].row_count < seq_size(machine->weights, op->columns);
  // The slices of a scan or a region are equal, and its examples may not be.
  bool takes_slices =
      by_slices > by_rows ||
      (by_slices == by_rows && (spares_gradient || op->grid == SEQ_GRID_SCAN || op->grid == SEQ_GRID_REGION));
  Sharing sharing = {machine,
                     op,
                     tasks,
                     takes_slices ? SEQ_TASK_FIRST_SLICE : SEQ_TASK_FIRST,
                     takes_slices ? by_slices : by_rows,
                     .has_own_buffers = !(takes_slices && has_columns)};
  if (sharing.count < 2) return false;
  for (int32_t i = 0; sharing.has_own_buffers && i < op->adds_to_count; i++)
    team->is_added_to[op->adds_to[i]] = true;
  team->run(team, sharing.count, run_part, &sharing);
  return true;
}

// Ops

// The steps of a space that are due. ALL_STEPS for an end stands for however many it has.
typedef struct {
  int32_t first, end;
  int32_t position;            // of a loop, which in decoding is not the number of its layout's one step
  int32_t block, block_before; // as in SeqTaskField
} Steps;

enum { ALL_STEPS = -1 };

static int64_t count_pairs(const SeqMachine *machine, const SeqOp *op) {
  const SeqBatchShape *shape = &machine->shape;
  int32_t query = machine->plan->spaces[op->space].sequences[0];
  int64_t pairs = 0;
  for (int32_t e = 0; e < shape->example_count; e++) {
    const int32_t *lengths = seq_length_in(shape, e, 0);
    int64_t start = seq_start_in(shape, e, query),
            keys = lengths[op->keys.sequence] + seq_start_in(shape, e, op->keys.sequence);
    for (int64_t t = start; t < start + lengths[query]; t++) {
      int64_t first = t > op->keys.behind ? t - op->keys.behind : 0, end = t + op->keys.ahead + 1;
      if (first < keys) pairs += (end < keys ? end : keys) - first;
    }
  }
  return pairs;
}

enum { NOT_RUN = -1 };

// Returns how many rows it had, or NOT_RUN if it is persistent and does not fit its device.
static int64_t run_op(const SeqMachine *machine, const SeqOp *op, Steps steps) {
  const SeqLayout *layout = &machine->layouts[op->space];
  if (steps.end == ALL_STEPS) steps.end = layout->step_count;
  int32_t first_row = layout->step_first.items[steps.first], end_row = layout->step_first.items[steps.end];
  int64_t rows = end_row - first_row;
  // Even with no queries, a region leaves zeros for its keys.
  if ((!rows && op->grid != SEQ_GRID_REGION) || (op->optional >= 0 && machine->sizes[op->optional].slot < 0))
    return rows;
  int32_t tasks[SEQ_TASK_FIELD_COUNT] = {[SEQ_TASK_FIRST] = first_row,
                                         [SEQ_TASK_END] = end_row,
                                         [SEQ_TASK_END_SLICE] = sizes_of(machine, op)->slice_count,
                                         [SEQ_TASK_STEP] = steps.position,
                                         [SEQ_TASK_BLOCK] = steps.block,
                                         [SEQ_TASK_BLOCK_BEFORE] = steps.block_before};
  if (op->grid == SEQ_GRID_STEPS) {
    tasks[SEQ_TASK_FIRST] = steps.first;
    tasks[SEQ_TASK_END] = steps.end;
    tasks[SEQ_TASK_END_SLICE] = seq_count_running(layout, steps.first);
  } else if (op->grid == SEQ_GRID_SCAN) {
    tasks[SEQ_TASK_FIRST] = 0;
    tasks[SEQ_TASK_END] = layout->step_first.items[steps.first + 1] - first_row;
    tasks[SEQ_TASK_STEP] = steps.first;
    tasks[SEQ_TASK_END_STEP] = steps.end;
  } else if (op->grid == SEQ_GRID_REGION) {
    tasks[SEQ_TASK_END] = machine->shape.example_count;
    rows = count_pairs(machine, op);
  }
  if (machine->offload) return machine->weights->device->launch(machine, op, tasks, rows) ? rows : NOT_RUN;
  if (op->foreign >= 0) note_foreign(op->foreign);
  bool is_large = machine->team && threads_worth(machine, op, rows) >= 2;
  if (!is_large || !share_out(machine, op, tasks, rows)) op->kernel(&machine->frame, op->operands, tasks);
  if (op->foreign >= 0) note_foreign(-1);
  return rows;
}

static bool run_timed(const SeqMachine *machine, int32_t op, Steps steps) {
  if (machine->op_sizes[op].is_left_out) return true;
  int64_t rows = run_op(machine, &machine->plan->ops[op], steps);
  if (!machine->stopwatch || rows == NOT_RUN) return rows != NOT_RUN;
  if (machine->offload) machine->weights->device->wait(machine->weights->device);
  machine->stopwatch->lap(machine->stopwatch, op, rows);
  return true;
}

static void run_ops(const SeqMachine *machine, const SeqSection *section, Steps steps) {
  for (int32_t op = section->first_op; op < section->first_op + section->op_count; op++)
    run_timed(machine, op, steps);
}

// Sections and stages

// The loop over time, unless one op runs all of that. Decoding comes through here too, a position at a
// time.
static void run_section(const SeqMachine *machine, const SeqSection *section, Steps block) {
  if (section->run == SEQ_RUN_ONCE) {
    run_ops(machine, section, block);
    return;
  }
  if (section->has_persistent_op && run_timed(machine, section->first_op + section->op_count, block)) return;
  if (block.end == ALL_STEPS)
    block.end = machine->layouts[machine->plan->ops[section->first_op].space].step_count;
  for (int32_t done = 0; done < block.end - block.first; done++) {
    int32_t step = section->run == SEQ_RUN_BACKWARD ? block.end - 1 - done : block.first + done;
    run_ops(
        machine, section,
        (Steps){step, step + 1, block.position + step, block.block, done ? block.block : block.block_before});
  }
}

static void run_sections(const SeqMachine *machine, const SeqStage *stage, Steps block) {
  const SeqSection *sections = machine->plan->sections + stage->first_section;
  for (const SeqSection *section = sections; section < sections + stage->section_count; section++)
    if (section->run != SEQ_RUN_DECODED) run_section(machine, section, block);
}

static void run_stage(const SeqMachine *machine, const SeqStage *stage) {
  if (stage->run == SEQ_RUN_ONCE) {
    run_sections(machine, stage, (Steps){.end = ALL_STEPS});
    return;
  }
  const SeqBlocks *blocks = &machine->blocks[stage->sequence];
  for (int32_t done = 0, before = 0; done < blocks->count; done++) {
    const int32_t *first =
        blocks->first_step.items + (stage->run == SEQ_RUN_FORWARD ? done : blocks->count - 1 - done);
    run_sections(machine, stage, (Steps){first[0], first[1], .block = first[0], .block_before = before});
    before = first[0];
  }
}

void seq_execute_stages(SeqMachine *machine, int32_t first, int32_t end) {
  SeqFloatMode mode = seq_enter_float_mode();
  if (machine->stopwatch) machine->stopwatch->lap(machine->stopwatch, -1, 0);
  for (int32_t i = first; i < end; i++) run_stage(machine, &machine->plan->stages[i]);
  seq_leave_float_mode(mode);
}

void seq_execute_decoding(SeqMachine *machine) {
  const SeqPlan *plan = machine->plan;
  SeqFloatMode mode = seq_enter_float_mode();
  run_section(machine, &plan->sections[plan->section_count - 1],
              (Steps){.end = 1, .position = machine->shape.position});
  seq_leave_float_mode(mode);
}
