// Calls a plan's kernels: stage by stage, block by block within a stage, and step by step within a loop.
#include "core/float_mode.h"
#include "core/pack.h"
#include "core/running.h"

#include <string.h>

// A library has no crash to report, and a thread's own variable would have it need the dynamic loader.
#ifdef SEQ_LIBRARY
static void note_foreign(int32_t foreign) { (void)foreign; }
#else
_Thread_local int32_t seq_running_foreign = -1;
static void note_foreign(int32_t foreign) { seq_running_foreign = foreign; }
#endif

static void pack_computed(const SeqMachine *machine, const SeqOp *op) {
  float *packed = machine->buffers[op->operands[0]];
  memset(packed, 0, seq_packed_length(machine->weights, op->pack) * sizeof(float));
  seq_pack(machine->weights, op->pack, machine->buffers[op->pack->source], packed, 0, INT64_MAX);
}

static void call_kernel(const SeqMachine *machine, const SeqOp *op, int32_t first_row, int32_t end_row) {
  if (first_row == end_row || (op->shown >= 0 && !machine->buffers[op->shown])) return;
  if (op->foreign >= 0) note_foreign(op->foreign);
  if (op->kernel)
    op->kernel(&machine->frame, op->operands, first_row, end_row);
  else
    pack_computed(machine, op);
  if (op->foreign >= 0) note_foreign(-1);
}

static void end_lap(const SeqMachine *machine, const SeqOp *op, int32_t rows) {
  if (machine->stopwatch)
    machine->stopwatch->lap(machine->stopwatch, (int32_t)(op - machine->plan->ops), rows);
}

static void run_whole(const SeqMachine *machine, const SeqSection *section) {
  const SeqOp *ops = machine->plan->ops + section->first_op;
  for (const SeqOp *op = ops; op < ops + section->op_count; op++) {
    call_kernel(machine, op, 0, machine->layouts[op->space].row_count);
    end_lap(machine, op, machine->layouts[op->space].row_count);
  }
}

typedef struct {
  int32_t first, end;
} Steps;

static void run_by_example(const SeqMachine *machine, const SeqOp *op, Steps steps) {
  const SeqLayout *layout = &machine->layouts[op->space];
  for (int32_t e = 0; e < machine->shape.example_count; e++) {
    SeqExtent extent = seq_example_extent(layout->space, &machine->shape, e);
    for (int32_t step = steps.first; step < steps.end && step < extent.steps; step++) {
      int32_t first = layout->step_first.items[step] + layout->offsets.items[e];
      call_kernel(machine, op, first, first + (int32_t)extent.rows_a_step);
    }
  }
}

static void run_steps(const SeqMachine *machine, const SeqSection *section, Steps steps) {
  const SeqOp *ops = machine->plan->ops + section->first_op;
  for (const SeqOp *op = ops; op < ops + section->op_count; op++) {
    const int32_t *first_row = machine->layouts[op->space].step_first.items;
    if (op->rereads && steps.end - steps.first > 1)
      run_by_example(machine, op, steps);
    else
      call_kernel(machine, op, first_row[steps.first], first_row[steps.end]);
    end_lap(machine, op, first_row[steps.end] - first_row[steps.first]);
  }
}

static int32_t *origins_of(const SeqMachine *machine, int32_t space) {
  return machine->origins + ((size_t)space * SEQ_ORIGIN_COUNT);
}

// A buffer that keeps two steps has a half for the even ones and a half for the odd.
static void set_step_origins(SeqMachine *machine, int32_t space, int32_t step, int32_t first,
                             int32_t first_before) {
  int32_t *origins = origins_of(machine, space), half = machine->step_capacity[space];
  origins[SEQ_ORIGIN_STEP] = -first;
  origins[SEQ_ORIGIN_NOW] = (step % 2 ? half : 0) - first;
  origins[SEQ_ORIGIN_BEFORE] = (step % 2 ? 0 : half) - first_before;
}

// `earlier` is where the block that ran before this one starts.
static void run_loop(SeqMachine *machine, const SeqSection *section, Steps block, int32_t earlier) {
  const SeqPlan *plan = machine->plan;
  int32_t direction = section->run == SEQ_RUN_FORWARD ? 1 : -1;
  for (int32_t done = 0; done < block.end - block.first; done++) {
    int32_t step = direction > 0 ? block.first + done : block.end - 1 - done;
    for (int32_t space = 0; space < plan->space_count; space++) {
      if (!seq_is_stepped_by(&plan->spaces[space], section->port)) continue;
      const int32_t *first_row = machine->layouts[space].step_first.items;
      set_step_origins(machine, space, step, first_row[step],
                       step < direction ? 0 : first_row[step - direction]);
      origins_of(machine, space)[SEQ_ORIGIN_BLOCK_BEFORE] = -first_row[done ? block.first : earlier];
    }
    run_steps(machine, section, (Steps){step, step + 1});
  }
}

static void run_in_blocks(SeqMachine *machine, const SeqStage *stage) {
  const SeqPlan *plan = machine->plan;
  const SeqSection *sections = plan->sections + stage->first_section;
  const SeqBlocks *blocks = &machine->blocks[stage->port];
  for (int32_t done = 0, earlier = 0; done < blocks->count; done++) {
    const int32_t *first =
        blocks->first_step.items + (stage->run == SEQ_RUN_FORWARD ? done : blocks->count - 1 - done);
    Steps block = {first[0], first[1]};
    for (int32_t space = 0; space < plan->space_count; space++)
      if (seq_is_stepped_by(&plan->spaces[space], stage->port))
        origins_of(machine, space)[SEQ_ORIGIN_BLOCK] = -machine->layouts[space].step_first.items[block.first];
    for (const SeqSection *section = sections; section < sections + stage->section_count; section++) {
      if (section->run == SEQ_RUN_ONCE)
        run_steps(machine, section, block);
      else
        run_loop(machine, section, block, earlier);
    }
    earlier = block.first;
  }
}

static void run_at_once(SeqMachine *machine, const SeqStage *stage) {
  const SeqPlan *plan = machine->plan;
  const SeqSection *sections = plan->sections + stage->first_section;
  for (const SeqSection *section = sections; section < sections + stage->section_count; section++) {
    if (section->run == SEQ_RUN_ONCE)
      run_whole(machine, section);
    else if (section->run != SEQ_RUN_DECODED)
      run_loop(machine, section, (Steps){0, machine->layouts[plan->ops[section->first_op].space].step_count},
               0);
  }
}

void seq_execute_stages(SeqMachine *machine) {
  const SeqPlan *plan = machine->plan;
  SeqFloatMode mode = seq_enter_float_mode();
  if (machine->stopwatch) machine->stopwatch->lap(machine->stopwatch, -1, 0);
  for (int32_t i = 0; i < plan->stage_count; i++)
    (plan->stages[i].run == SEQ_RUN_ONCE ? run_at_once : run_in_blocks)(machine, &plan->stages[i]);
  seq_leave_float_mode(mode);
}

void seq_execute_decoding(SeqMachine *machine, const float *previous) {
  const SeqPlan *plan = machine->plan;
  for (int32_t space = 0; space < plan->space_count; space++)
    if (plan->spaces[space].kind == SEQ_SPACE_HYPOTHESES)
      set_step_origins(machine, space, machine->shape.position, 0, 0);
  size_t width = (size_t)machine->weights->model->ports[seq_output_port(machine->weights->model)].width;
  for (int32_t i = 0; i < plan->buffer_count; i++)
    for (int32_t h = 0; plan->buffers[i].role == SEQ_BUFFER_PREVIOUS && h < machine->shape.hypothesis_count;
         h++)
      memcpy(seq_machine_row(machine, i, h), previous + ((size_t)h * width), width * sizeof(float));
  SeqFloatMode mode = seq_enter_float_mode();
  run_whole(machine, &plan->sections[plan->section_count - 1]);
  seq_leave_float_mode(mode);
}
