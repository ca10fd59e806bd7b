// Gives a plan's buffers their memory for one batch, and runs its sections.
#include "core/pack.h"
#include "core/running.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SSE__
#include <xmmintrin.h>

// Denormals take a hundred times as long, and a fading state is full of them.
static unsigned flush_denormals(void) {
  unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | 0x8040); // flush to zero, denormals are zero
  return mode;
}
static void restore_float_mode(unsigned mode) { _mm_setcsr(mode); }
#else
static unsigned flush_denormals(void) { return 0; }
static void restore_float_mode(unsigned mode) { (void)mode; }
#endif

_Thread_local int32_t seq_running_foreign = -1;

static int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

SeqMachine *seq_machine_new(const SeqWeights *weights) {
  SeqMachine *machine = calloc(1, sizeof *machine);
  if (!machine) return NULL;
  const SeqModel *model = weights->model;
  int32_t spaces = 1, tables = 1, buffers = 1, slots = 0;
  for (const SeqPlan *plan = model->plans; plan < model->plans + SEQ_PLAN_COUNT; plan++) {
    spaces = larger(spaces, plan->space_count);
    tables = larger(tables, plan->table_count);
    buffers = larger(buffers, plan->buffer_count);
    slots = larger(slots, plan->slot_count);
  }
  slots += model->port_count + 1 + model->named_count;
  *machine = (SeqMachine){
      .weights = weights,
      .layouts = calloc((size_t)spaces, sizeof(SeqLayout)),
      .step_capacity = calloc((size_t)spaces, sizeof(int32_t)),
      .origins = calloc((size_t)spaces * SEQ_ORIGIN_COUNT, sizeof(int32_t)),
      .tables = calloc((size_t)tables, sizeof(SeqInts)),
      .table_entries = calloc((size_t)tables, sizeof(int32_t *)),
      .slots = calloc((size_t)slots, sizeof(SeqBlock)),
      .slot_lengths = calloc((size_t)slots, sizeof(size_t)),
      .buffers = calloc((size_t)buffers, sizeof(float *)),
      .strides = calloc((size_t)buffers, sizeof(int32_t)),
  };
  if (!machine->layouts || !machine->step_capacity || !machine->origins || !machine->tables ||
      !machine->table_entries || !machine->slots || !machine->slot_lengths || !machine->buffers ||
      !machine->strides) {
    seq_machine_free(machine);
    return NULL;
  }
  machine->space_limit = spaces;
  machine->table_limit = tables;
  machine->slot_limit = slots;
  machine->frame = (SeqFrame){.buffers = machine->buffers,
                              .tables = machine->table_entries,
                              .strides = machine->strides,
                              .origins = machine->origins,
                              .vocabulary_sizes = weights->vocabulary_sizes};
  return machine;
}

void seq_machine_free(SeqMachine *machine) {
  if (!machine) return;
  for (int32_t i = 0; i < machine->space_limit; i++) seq_layout_release(&machine->layouts[i]);
  for (int32_t i = 0; i < machine->table_limit; i++) free(machine->tables[i].items);
  for (int32_t i = 0; i < machine->slot_limit; i++) seq_block_release(&machine->slots[i]);
  SeqRoster *roster = &machine->roster;
  void *arrays[] = {roster->lengths.items,   roster->ids.items, roster->example_of.items,
                    roster->parent_of.items, machine->layouts,  machine->step_capacity,
                    machine->origins,        machine->tables,   machine->table_entries,
                    machine->slots,          machine->buffers,  machine->slot_lengths,
                    machine->strides};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  free(machine);
}

void seq_machine_watch(SeqMachine *machine, SeqWatcher *watcher) { machine->frame.watcher = watcher; }

int32_t seq_position_count(const SeqModel *model, const SeqExample *example, int32_t port) {
  int32_t axis = model->ports[port].axis;
  if (axis < 0) return 1;
  return example->fields[axis].length +
         (seq_port_is_generated(model, port) && seq_port_is_text(&model->ports[port]));
}

bool seq_machine_admit(SeqMachine *machine, SeqBatch batch) {
  const SeqModel *model = machine->weights->model;
  SeqRoster *roster = &machine->roster;
  roster->example_count = batch.count;
  roster->port_count = model->port_count;
  roster->position = roster->hypothesis_count = 0;
  if (!seq_ints_reserve(&roster->lengths, (size_t)batch.count * (size_t)model->port_count) ||
      !seq_ints_reserve(&roster->ids, (size_t)batch.count))
    return false;
  int32_t *length = roster->lengths.items;
  for (int32_t e = 0; e < batch.count; e++) {
    roster->ids.items[e] = (int32_t)batch.examples[e].id;
    for (int32_t port = 0; port < model->port_count; port++)
      *length++ = seq_position_count(model, &batch.examples[e], port);
  }
  return true;
}

// Builds the spaces of hypotheses and their tables, or else all the others.
static bool lay_out(SeqMachine *machine, bool hypotheses) {
  const SeqPlan *plan = machine->plan;
  for (int32_t i = 0; i < plan->space_count; i++)
    if ((plan->spaces[i].kind == SEQ_SPACE_HYPOTHESES) == hypotheses &&
        !seq_layout_build(&machine->layouts[i], &plan->spaces[i], &machine->roster))
      return false;
  for (int32_t i = 0; i < plan->table_count; i++) {
    const SeqTable *table = &plan->tables[i];
    if ((plan->spaces[table->space].kind == SEQ_SPACE_HYPOTHESES) != hypotheses) continue;
    if (!seq_table_build(&machine->tables[i], table, machine->layouts, &machine->roster)) return false;
    machine->table_entries[i] = machine->tables[i].items;
  }
  return true;
}

static int64_t width_of(const SeqMachine *machine, const SeqBuffer *buffer) {
  return seq_size(machine->weights, buffer->shape[0]) * seq_size(machine->weights, buffer->shape[1]);
}

static bool is_wanted(const SeqMachine *machine, const SeqBuffer *buffer) {
  const SeqNamed *const *named = machine->wanted;
  while (*named && &machine->plan->buffers[(*named)->buffer] != buffer) named++;
  return *named;
}

// -1 for a buffer that has none of the machine's memory.
static int32_t slot_of(const SeqMachine *machine, const SeqBuffer *buffer) {
  switch (buffer->role) {
  case SEQ_BUFFER_PREVIOUS: return 0;
  case SEQ_BUFFER_PORT: return 1 + buffer->index;
  case SEQ_BUFFER_WORK: return 1 + machine->roster.port_count + buffer->index;
  case SEQ_BUFFER_SHOWN: return is_wanted(machine, buffer) ? machine->slot_limit - 1 - buffer->index : -1;
  default: return -1;
  }
}

static size_t count_floats(const SeqMachine *machine, const SeqBuffer *buffer) {
  int64_t rows = 1, width = width_of(machine, buffer);
  if (buffer->keep == SEQ_KEEP_ALL) rows = machine->layouts[buffer->space].row_count;
  if (buffer->keep == SEQ_KEEP_STEP) rows = machine->step_capacity[buffer->space];
  if (buffer->keep == SEQ_KEEP_TWO_STEPS) rows = 2 * (int64_t)machine->step_capacity[buffer->space];
  // Where a table says "no such row", a kernel loads row 0 and discards it.
  if (rows == 0) rows = 1;
  size_t floats = (size_t)(((rows - 1) * seq_row_stride(width)) + width);
#ifndef SEQ_GUARD_PAGES
  floats = (floats + 15) / 16 * 16;
#endif
  return floats;
}

// Buffers lie at the ends of their slots, where a guard page may follow.
static bool place_buffers(SeqMachine *machine, float *gradients) {
  const SeqPlan *plan = machine->plan;
  const SeqWeights *weights = machine->weights;
  memset(machine->slot_lengths, 0, (size_t)machine->slot_limit * sizeof(size_t));
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    const SeqBuffer *buffer = &plan->buffers[i];
    int32_t slot = slot_of(machine, buffer);
    if (slot < 0) continue;
    if (width_of(machine, buffer) > INT32_MAX / 2) return false;
    // Large allocations all start alike within a page. Staggered, a sweep's many streams miss each other in
    // L1.
    size_t length = count_floats(machine, buffer) + ((size_t)(slot * 7 % 64) * 16);
    if (length > machine->slot_lengths[slot]) machine->slot_lengths[slot] = length;
  }
  for (int32_t slot = 0; slot < machine->slot_limit; slot++)
    if (machine->slot_lengths[slot] && !seq_block_reserve(&machine->slots[slot], machine->slot_lengths[slot]))
      return false;

  for (int32_t i = 0; i < plan->buffer_count; i++) {
    const SeqBuffer *buffer = &plan->buffers[i];
    int32_t slot = slot_of(machine, buffer);
    float **floats = &machine->buffers[i];
    if (slot >= 0)
      *floats = machine->slots[slot].floats + machine->slot_lengths[slot] - count_floats(machine, buffer);
    else if (buffer->role == SEQ_BUFFER_PACKED)
      *floats = weights->packed[buffer->index].floats;
    else if (buffer->role == SEQ_BUFFER_WEIGHT)
      *floats = weights->values + weights->offsets[buffer->index];
    else
      *floats = buffer->role == SEQ_BUFFER_GRADIENT ? gradients + weights->offsets[buffer->index] : NULL;
    machine->strides[i] = slot < 0 ? 0 : (int32_t)seq_row_stride(width_of(machine, buffer));
  }
  return true;
}

static void fill_port(const SeqMachine *machine, int32_t buffer, SeqBatch batch) {
  int32_t index = machine->plan->buffers[buffer].index;
  const SeqPort *port = &machine->weights->model->ports[index];
  for (SeqCursor cursor = seq_machine_rows(machine, buffer); seq_cursor_next(&cursor);) {
    const SeqField *field = &batch.examples[cursor.example].fields[index];
    float *row = seq_machine_row(machine, buffer, cursor.row);
    size_t at = (size_t)cursor.at[0], width = (size_t)port->width;
    if (port->vocabulary < 0)
      memcpy(row, field->numbers + (at * width), width * sizeof(float));
    else
      *row = (float)(cursor.at[0] < field->length ? field->tokens[at] : SEQ_END_TOKEN);
  }
}

static void run_op(const SeqMachine *machine, const SeqOp *op, int32_t first_row, int32_t end_row) {
  if (first_row == end_row || (op->shown >= 0 && !machine->buffers[op->shown])) return;
  seq_running_foreign = op->foreign;
  if (op->kernel)
    op->kernel(&machine->frame, op->operands, first_row, end_row);
  else
    seq_pack(machine->weights, op->pack, machine->buffers[op->pack->source],
             machine->buffers[op->operands[0]], 0, 1);
  seq_running_foreign = -1;
}

static void run_once(const SeqMachine *machine, const SeqSection *section) {
  const SeqOp *ops = machine->plan->ops + section->first_op;
  for (const SeqOp *op = ops; op < ops + section->op_count; op++)
    run_op(machine, op, 0, machine->layouts[op->space].row_count);
}

// A buffer that keeps two steps has a half for the even ones and a half for the odd.
static void set_origins(SeqMachine *machine, int32_t space, int32_t step, int32_t first,
                        int32_t first_before) {
  int32_t *origins = machine->origins + ((size_t)space * SEQ_ORIGIN_COUNT);
  int32_t half = machine->step_capacity[space];
  origins[SEQ_ORIGIN_STEP] = -first;
  origins[SEQ_ORIGIN_NOW] = (step % 2 ? half : 0) - first;
  origins[SEQ_ORIGIN_BEFORE] = (step % 2 ? 0 : half) - first_before;
}

static void run_loop(SeqMachine *machine, const SeqSection *section) {
  const SeqPlan *plan = machine->plan;
  const SeqOp *ops = plan->ops + section->first_op;
  int32_t step_count = machine->layouts[ops->space].step_count;
  int32_t direction = section->run == SEQ_RUN_FORWARD ? 1 : -1;
  for (int32_t done = 0; done < step_count; done++) {
    int32_t step = direction > 0 ? done : step_count - 1 - done;
    for (int32_t space = 0; space < plan->space_count; space++) {
      const SeqSpace *about = &plan->spaces[space];
      if (about->kind != SEQ_SPACE_EXAMPLES || !about->rank || about->ports[0] != section->port) continue;
      const int32_t *first = machine->layouts[space].step_first.items;
      set_origins(machine, space, step, first[step], done ? first[step - direction] : 0);
    }
    for (const SeqOp *op = ops; op < ops + section->op_count; op++) {
      const int32_t *first = machine->layouts[op->space].step_first.items;
      run_op(machine, op, first[step], first[step + 1]);
    }
  }
}

bool seq_machine_run(SeqMachine *machine, SeqPlanKind kind, SeqBatch batch, float *gradients) {
  const SeqPlan *plan = machine->plan = &machine->weights->model->plans[kind];
  machine->frame.random_key = batch.random_key;
  if (!lay_out(machine, false) || !lay_out(machine, true)) return false;
  for (int32_t i = 0; i < plan->space_count; i++)
    machine->step_capacity[i] = machine->layouts[i].step_count ? machine->layouts[i].step_first.items[1] : 0;
  if (!place_buffers(machine, gradients)) return false;
  for (int32_t i = 0; i < plan->buffer_count; i++)
    if (plan->buffers[i].role == SEQ_BUFFER_PORT) fill_port(machine, i, batch);

  unsigned mode = flush_denormals();
  for (const SeqSection *section = plan->sections; section < plan->sections + plan->section_count;
       section++) {
    if (section->run == SEQ_RUN_ONCE)
      run_once(machine, section);
    else if (section->run != SEQ_RUN_DECODED)
      run_loop(machine, section);
  }
  restore_float_mode(mode);
  return true;
}

bool seq_machine_step(SeqMachine *machine, const float *previous) {
  const SeqPlan *plan = machine->plan;
  if (!lay_out(machine, true)) return false;
  for (int32_t space = 0; space < plan->space_count; space++)
    if (plan->spaces[space].kind == SEQ_SPACE_HYPOTHESES)
      set_origins(machine, space, machine->roster.position, 0, 0);
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    if (plan->buffers[i].role != SEQ_BUFFER_PREVIOUS) continue;
    size_t width = (size_t)width_of(machine, &plan->buffers[i]);
    for (int32_t h = 0; h < machine->roster.hypothesis_count; h++)
      memcpy(seq_machine_row(machine, i, h), previous + ((size_t)h * width), width * sizeof(float));
  }
  unsigned mode = flush_denormals();
  run_once(machine, &plan->sections[plan->section_count - 1]);
  restore_float_mode(mode);
  return true;
}
