// Readies a plan for one batch: lays out its rows, and gives its buffers their memory.
#include "core/running.h"

#include <stdlib.h>
#include <string.h>

// The slots in order. Each port has two, for its values and for which are known. Then come those for work and
// for what is carried or given, and the last are for what is shown.
enum { SCRATCH_SLOT, PREVIOUS_SLOT, PORT_SLOTS };

enum {
  // Enough for a product to hide the loading of its weights, and few enough to stay in cache.
  BLOCK_ROWS = 224,
  // With fewer, a product spends its time loading weights, so threads had better each load a part of those.
  LEAST_SHARED_ROWS = 32,
  // What a thread must be given to be worth waking, in the units of SeqOp.cost. It is a few microseconds.
  LEAST_SHARED_COST = 1 << 18,
  // So many times that beside a loop, during which the others may fall asleep and its rows stay with one
  // core.
  BESIDE_LOOP_FACTOR = 4,
  STAGGER_FLOATS = 7 * 16,
};

static int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

static size_t round_to_lines(size_t floats) { return (floats + 15) / 16 * 16; }
static int32_t count_threads(const SeqMachine *machine) { return machine->team ? machine->team->count : 1; }

SeqMachine *seq_machine_new(const SeqWeights *weights) {
  SeqMachine *machine = calloc(1, sizeof *machine);
  if (!machine) return NULL;
  const SeqModel *model = weights->model;
  int32_t spaces = 1, buffers = 1, ops = 1, slots = 0;
  for (const SeqPlan *plan = model->plans; plan < model->plans + SEQ_PLAN_COUNT; plan++) {
    spaces = larger(spaces, plan->space_count);
    ops = larger(ops, plan->op_count);
    buffers = larger(buffers, plan->buffer_count);
    slots = larger(slots, plan->slot_count + plan->export_count +
                              (model->layer ? model->given_count + plan->result_count : 0));
  }
  slots += PORT_SLOTS + (2 * model->port_count) + model->named_count + model->part_count;
  *machine = (SeqMachine){
      .weights = weights,
      .block_rows = BLOCK_ROWS,
      .least_shared_rows = LEAST_SHARED_ROWS,
      .least_shared_cost = LEAST_SHARED_COST,
      .layouts = calloc((size_t)spaces, sizeof(SeqLayout)),
      .block_capacity = calloc((size_t)spaces, sizeof(int32_t)),
      .blocks = calloc((size_t)seq_sequence_count(model) + 1, sizeof(SeqBlocks)),
      .nestings = calloc((size_t)model->port_count + 1, sizeof(SeqNesting)),
      .arrays = calloc((size_t)seq_array_number(spaces, 0), sizeof(int32_t *)),
      .slot_lengths = calloc((size_t)slots, sizeof(size_t)),
      .strides = calloc((size_t)buffers, sizeof(int32_t)),
      .sizes = calloc((size_t)buffers, sizeof(SeqBufferSize)),
      .op_sizes = calloc((size_t)ops, sizeof(SeqOpSizes)),
      .scratch_floats = round_to_lines((size_t)model->scratch_floats),
  };
  if (!machine->layouts || !machine->block_capacity || !machine->blocks || !machine->nestings ||
      !machine->arrays || !machine->slot_lengths || !machine->strides || !machine->sizes ||
      !machine->op_sizes) {
    seq_machine_free(machine);
    return NULL;
  }
  machine->space_limit = spaces;
  machine->nesting_limit = model->port_count;
  machine->buffer_limit = buffers;
  machine->slot_limit = slots;
  machine->frame = (SeqFrame){.arrays = machine->arrays,
                              .scalars = {[SEQ_SCALAR_TRAINING] = 1, [SEQ_SCALAR_PROGRESS] = 1}};
  if (!weights->device || weights->device->attach(machine)) return machine;
  seq_machine_free(machine);
  return NULL;
}

void seq_machine_free(SeqMachine *machine) {
  if (!machine) return;
  if (machine->offload) machine->weights->device->detach(machine);
  for (int32_t i = 0; i < machine->space_limit; i++) seq_layout_release(&machine->layouts[i]);
  for (int32_t i = 0; i < machine->shape.sequence_count; i++) free(machine->blocks[i].first_step.items);
  for (int32_t i = 0; i < machine->nesting_limit; i++) seq_nesting_release(&machine->nestings[i]);
  seq_bytes_release(&machine->spelt);
  seq_region_release(&machine->slots);
  (void)seq_claim_working_memory(&machine->claimed_bytes, 0);
  SeqBatchShape *shape = &machine->shape;
  void *arrays[] = {
      shape->lengths.items,    shape->ids.items,  shape->example_of.items, shape->parent_of.items,
      shape->starts.items,     machine->layouts,  machine->arrays,         machine->blocks,
      machine->block_capacity, machine->buffers,  machine->slot_lengths,   machine->strides,
      machine->sizes,          machine->op_sizes, machine->nestings,       machine->kept_ops.items};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  free(machine);
}

void seq_machine_set_mode(SeqMachine *machine, bool training, float smoothing) {
  machine->frame.scalars[SEQ_SCALAR_TRAINING] = training;
  machine->frame.scalars[SEQ_SCALAR_SMOOTHING] = smoothing;
}

void seq_machine_set_progress(SeqMachine *machine, float progress) {
  machine->frame.scalars[SEQ_SCALAR_PROGRESS] = progress;
}

void seq_machine_watch(SeqMachine *machine, SeqWatcher *watcher) { machine->frame.watcher = watcher; }

void seq_machine_join(SeqMachine *machine, SeqTeam *team) {
  machine->team = team && team->count > 1 ? team : NULL;
}

void seq_machine_time(SeqMachine *machine, SeqStopwatch *stopwatch) { machine->stopwatch = stopwatch; }

void seq_machine_set_interlude(SeqMachine *machine, SeqInterlude *interlude) {
  machine->interlude = interlude;
}

const SeqPlan *seq_machine_plan(const SeqMachine *machine) { return machine->plan; }

const SeqWindow *seq_window_on(const SeqModel *model, const SeqExample *example, int32_t port) {
  return model->ports[port].axis == model->ports[model->lead].axis ? example->window : NULL;
}

int32_t seq_position_count(const SeqModel *model, const SeqExample *example, int32_t sequence) {
  SeqFraming framing = seq_framing_of(model, sequence);
  if (framing.hop > 1) return seq_count_frames(seq_position_count(model, example, framing.port), framing.hop);
  int32_t port = framing.port, axis = model->ports[port].axis;
  if (axis < 0) return 1;
  if (seq_window_on(model, example, port)) return example->window->count;
  return example->fields[axis].length + seq_port_has_end(model, port);
}

bool seq_machine_admit(SeqMachine *machine, SeqBatch batch) {
  const SeqModel *model = machine->weights->model;
  SeqBatchShape *shape = &machine->shape;
  machine->loaded_ahead = NULL;
  shape->example_count = batch.count;
  shape->sequence_count = seq_sequence_count(model);
  shape->position = shape->hypothesis_count = 0;
  if (!seq_ints_reserve(&shape->lengths, (size_t)batch.count * (size_t)shape->sequence_count) ||
      !seq_ints_reserve(&shape->ids, (size_t)batch.count) ||
      !seq_ints_reserve(&shape->starts, (size_t)batch.count * (size_t)shape->sequence_count))
    return false;
  int32_t *length = shape->lengths.items;
  for (int32_t e = 0; e < batch.count; e++) {
    shape->ids.items[e] = (int32_t)batch.examples[e].id;
    for (int32_t i = 0; i < shape->sequence_count; i++)
      *length++ = seq_position_count(model, &batch.examples[e], i);
  }
  return true;
}

// A list may have moved whenever its layout has changed.
static void list_arrays(SeqMachine *machine, int32_t space) {
  const SeqLayout *layout = &machine->layouts[space];
  const int32_t *own[SEQ_SPACE_ARRAY_COUNT] = {[SEQ_ARRAY_STEP_FIRST] = layout->step_first.items,
                                               [SEQ_ARRAY_CHUNK_FIRST] = layout->chunk_first.items,
                                               [SEQ_ARRAY_OFFSETS] = layout->offsets.items,
                                               [SEQ_ARRAY_ORDER] = layout->order.items,
                                               [SEQ_ARRAY_POSITIONS] = layout->positions.items,
                                               [SEQ_ARRAY_ANCESTORS] = layout->ancestors.items,
                                               [SEQ_ARRAY_WORD_LENGTHS] = layout->shape->lengths.items,
                                               [SEQ_ARRAY_MOST] = layout->most};
  memcpy(&machine->arrays[seq_array_number(space, 0)], own, sizeof own);
}

static bool lay_out(SeqMachine *machine, SeqBatch batch) {
  const SeqModel *model = machine->weights->model;
  const SeqBatchShape *shape = &machine->shape;
  const int32_t *common[SEQ_BATCH_ARRAY_COUNT] = {[SEQ_ARRAY_STRIDES] = machine->strides,
                                                  [SEQ_ARRAY_VOCABULARY_SIZES] =
                                                      machine->weights->vocabulary_sizes,
                                                  [SEQ_ARRAY_LENGTHS] = shape->lengths.items,
                                                  [SEQ_ARRAY_IDS] = shape->ids.items,
                                                  [SEQ_ARRAY_EXAMPLE_OF] = shape->example_of.items,
                                                  [SEQ_ARRAY_STARTS] = shape->starts.items};
  memcpy(machine->arrays, common, sizeof common);
  for (int32_t port = 0; port < model->port_count; port++)
    if (model->ports[port].is_nested && !seq_nest(machine, batch, port)) return false;
  for (int32_t i = 0; i < machine->plan->space_count; i++) {
    const SeqSpace *space = &machine->plan->spaces[i];
    const SeqBatchShape *members =
        seq_is_nested(model, space) ? &machine->nestings[space->sequences[0]].words : shape;
    if (!seq_layout_build(&machine->layouts[i], space, members)) return false;
    list_arrays(machine, i);
  }
  return true;
}

// A chunk is computed again from its start, so no block may end within one.
static int32_t block_alignment(const SeqPlan *plan, int32_t sequence) {
  for (const SeqBuffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count; buffer++)
    if (buffer->keep == SEQ_KEEP_CHECKPOINTS && seq_is_stepped_by(&plan->spaces[buffer->space], sequence))
      return SEQ_CHUNK_STEPS;
  return 1;
}

// A sequence's blocks go by the rows of its narrowest space, in which the products are.
static bool cut_into_blocks(SeqMachine *machine, int32_t sequence) {
  const SeqPlan *plan = machine->plan;
  const SeqLayout *narrowest = NULL;
  for (int32_t i = 0; i < plan->space_count; i++)
    if (seq_is_stepped_by(&plan->spaces[i], sequence) &&
        (!narrowest || plan->spaces[i].rank < narrowest->space->rank))
      narrowest = &machine->layouts[i];
  if (!narrowest) return true;
  SeqBlocks *blocks = &machine->blocks[sequence];
  if (!seq_blocks_build(blocks, narrowest, machine->block_rows * count_threads(machine),
                        block_alignment(plan, sequence)))
    return false;
  for (int32_t i = 0; i < plan->space_count; i++) {
    if (!seq_is_stepped_by(&plan->spaces[i], sequence)) continue;
    const int32_t *first_row = machine->layouts[i].step_first.items, *first_step = blocks->first_step.items;
    machine->block_capacity[i] = 0;
    for (int32_t b = 0; b < blocks->count; b++)
      machine->block_capacity[i] =
          larger(machine->block_capacity[i], first_row[first_step[b + 1]] - first_row[first_step[b]]);
  }
  return true;
}

static int64_t width_of(const SeqMachine *machine, const SeqBuffer *buffer) {
  return buffer->points * seq_size(machine->weights, buffer->shape[0]) *
         seq_size(machine->weights, buffer->shape[1]);
}

static bool is_wanted(const SeqMachine *machine, const SeqBuffer *buffer) {
  const SeqNamed *const *named = machine->wanted;
  while (*named && &machine->plan->buffers[(*named)->buffer] != buffer) named++;
  return *named;
}

// -1 for a buffer that has none of the machine's memory.
static int32_t slot_of(const SeqMachine *machine, const SeqBuffer *buffer) {
  int32_t first_work = PORT_SLOTS + (2 * machine->weights->model->port_count);
  switch (buffer->role) {
  case SEQ_BUFFER_PREVIOUS: return PREVIOUS_SLOT;
  case SEQ_BUFFER_PORT: return PORT_SLOTS + (2 * buffer->index);
  case SEQ_BUFFER_KNOWN: return PORT_SLOTS + (2 * buffer->index) + 1;
  case SEQ_BUFFER_WORK: return buffer->only_aligns && !machine->aligns ? -1 : first_work + buffer->index;
  case SEQ_BUFFER_GIVEN:
  case SEQ_BUFFER_CARRIED: return first_work + machine->plan->slot_count + buffer->index;
  case SEQ_BUFFER_SHOWN: return is_wanted(machine, buffer) ? machine->slot_limit - 1 - buffer->index : -1;
  case SEQ_BUFFER_WEIGHT:
  case SEQ_BUFFER_GRADIENT:
  case SEQ_BUFFER_PACKED: break;
  }
  return -1;
}

static int64_t count_earlier_steps(const SeqMachine *machine, const SeqBuffer *buffer) {
  if (!buffer->history) return 0;
  int32_t sequence = machine->plan->spaces[buffer->space].sequences[0],
          steps = machine->shape.latest_start / seq_framing_of(machine->weights->model, sequence).hop;
  return buffer->history < steps ? buffer->history : steps;
}

static int64_t count_earlier_rows(const SeqMachine *machine, const SeqBuffer *buffer) {
  return count_earlier_steps(machine, buffer) * machine->layouts[buffer->space].most[SEQ_MOST_STEP_ROWS];
}

static int64_t count_rows(const SeqMachine *machine, const SeqBuffer *buffer) {
  const SeqLayout *layout = &machine->layouts[buffer->space];
  switch (buffer->keep) {
  case SEQ_KEEP_ALL: return count_earlier_rows(machine, buffer) + layout->row_count;
  case SEQ_KEEP_BLOCK: return machine->block_capacity[buffer->space];
  case SEQ_KEEP_RING:
    return (int64_t)(buffer->steps < layout->longest ? buffer->steps : layout->longest) *
           layout->most[SEQ_MOST_STEP_ROWS];
  case SEQ_KEEP_CHECKPOINTS: return layout->checkpoint_rows;
  case SEQ_KEEP_CHUNK: return SEQ_CHUNK_STEPS;
  case SEQ_KEEP_TILE: {
    enum { PADDING_ROWS = 8 }; // a product reads whole vectors, even from the end of the last row
    int64_t keys = layout->step_count + count_earlier_steps(machine, buffer);
    return ((keys < buffer->steps ? (keys > 0 ? keys : 1) : buffer->steps) * buffer->step_rows) +
           PADDING_ROWS;
  }
  case SEQ_KEEP_TASK: break;
  }
  return 1;
}

// From one thread's copy of a task's buffer to the next.
static size_t thread_stride(const SeqMachine *machine, const SeqBuffer *buffer) {
  if (buffer->keep != SEQ_KEEP_TASK && buffer->keep != SEQ_KEEP_CHUNK && buffer->keep != SEQ_KEEP_TILE)
    return 0;
  return round_to_lines((size_t)(count_rows(machine, buffer) * seq_row_stride(width_of(machine, buffer)))) +
         STAGGER_FLOATS;
}

static size_t count_floats(const SeqMachine *machine, const SeqBuffer *buffer) {
  int64_t rows = count_rows(machine, buffer), width = width_of(machine, buffer);
  // Where there is no such row, a kernel loads row 0 and discards it.
  if (rows == 0) rows = 1;
  size_t floats = (size_t)(((rows - 1) * seq_row_stride(width)) + width);
#ifndef SEQ_GUARD_PAGES
  floats = round_to_lines(floats);
#endif
  return floats + ((size_t)(count_threads(machine) - 1) * thread_stride(machine, buffer));
}

static bool reserve_slots(SeqMachine *machine) {
  double bytes = 0; // which cannot overflow
  for (int32_t i = 0; i < machine->slot_limit; i++) bytes += (double)machine->slot_lengths[i] * sizeof(float);
  return bytes < (double)(SIZE_MAX / 2) &&
         ((size_t)bytes <= machine->claimed_bytes ||
          seq_claim_working_memory(&machine->claimed_bytes, (size_t)bytes)) &&
         seq_region_reserve(&machine->slots, machine->slot_lengths, (size_t)machine->slot_limit, false);
}

static bool reserve_buffer_lists(SeqMachine *machine) {
  if (count_threads(machine) <= machine->thread_limit) return true;
  free(machine->buffers);
  machine->buffers = calloc((size_t)count_threads(machine) * (size_t)machine->buffer_limit, sizeof(float *));
  machine->thread_limit = machine->buffers ? count_threads(machine) : 0;
  machine->frame.buffers = machine->buffers;
  return machine->buffers;
}

// The other threads of a team see the same buffers, but for those that each must have to itself.
static void list_buffers_of_team(SeqMachine *machine) {
  const SeqPlan *plan = machine->plan;
  float **next = machine->buffers + plan->buffer_count;
  for (int32_t thread = 1; thread < count_threads(machine); thread++)
    for (int32_t i = 0; i < plan->buffer_count; i++) {
      const SeqBuffer *buffer = &plan->buffers[i];
      *next++ = buffer->role == SEQ_BUFFER_GRADIENT
                    ? machine->team->gradients[thread] + machine->weights->offsets[buffer->index]
                : machine->buffers[i] ? machine->buffers[i] + ((size_t)thread * machine->sizes[i].copy)
                                      : NULL;
    }
}

static bool size_buffers(SeqMachine *machine) {
  for (int32_t i = 0; i < machine->plan->buffer_count; i++) {
    const SeqBuffer *buffer = &machine->plan->buffers[i];
    int32_t slot = slot_of(machine, buffer);
    int64_t width = width_of(machine, buffer);
    machine->sizes[i] = (SeqBufferSize){.slot = slot};
    machine->strides[i] = 0;
    if (slot < 0) continue;
    if (width > INT32_MAX / 2 || count_rows(machine, buffer) > INT32_MAX / 2) return false;
    if ((uint64_t)(count_rows(machine, buffer) * seq_row_stride(width)) > SIZE_MAX / 8) return false;
    machine->strides[i] = (int32_t)seq_row_stride(width);
    int64_t earlier = buffer->keep == SEQ_KEEP_ALL ? count_earlier_rows(machine, buffer) : 0;
    machine->sizes[i] =
        (SeqBufferSize){slot, count_floats(machine, buffer), (size_t)(earlier * machine->strides[i]),
                        thread_stride(machine, buffer)};
  }
  return true;
}

// Buffers lie at the ends of their slots, where a guard page may follow.
static bool place_buffers(SeqMachine *machine, float *gradients) {
  const SeqPlan *plan = machine->plan;
  const SeqWeights *weights = machine->weights;
  memset(machine->slot_lengths, 0, (size_t)machine->slot_limit * sizeof(size_t));
  for (const SeqBufferSize *size = machine->sizes; size < machine->sizes + plan->buffer_count; size++) {
    // Like buffers often fill whole pages. Staggered, a sweep's many streams miss each other in L1.
    size_t length = size->floats + STAGGER_FLOATS;
    if (size->slot >= 0 && length > machine->slot_lengths[size->slot])
      machine->slot_lengths[size->slot] = length;
  }
  machine->slot_lengths[SCRATCH_SLOT] = machine->scratch_floats * (size_t)count_threads(machine);
  if (!reserve_slots(machine)) return false;
  machine->frame.scratch = machine->slots.parts[SCRATCH_SLOT].floats;

  for (int32_t i = 0; i < plan->buffer_count; i++) {
    const SeqBuffer *buffer = &plan->buffers[i];
    SeqBufferSize size = machine->sizes[i];
    float **floats = &machine->buffers[i];
    if (size.slot >= 0)
      *floats = machine->slots.parts[size.slot].floats + machine->slot_lengths[size.slot] - size.floats +
                size.earlier;
    else if (buffer->role == SEQ_BUFFER_PACKED)
      *floats = weights->packed.parts[buffer->index].floats;
    else if (buffer->role == SEQ_BUFFER_WEIGHT)
      *floats = weights->values + weights->offsets[buffer->index];
    else
      *floats = buffer->role == SEQ_BUFFER_GRADIENT ? gradients + weights->offsets[buffer->index] : NULL;
  }
  list_buffers_of_team(machine);
  return true;
}

static void size_section(SeqMachine *machine, const SeqSection *section, float least_cost) {
  for (int32_t i = section->first_op; i < section->first_op + section->op_count + section->has_persistent_op;
       i++) {
    const SeqOp *op = &machine->plan->ops[i];
    int64_t slices = op->slice_columns ? (seq_size(machine->weights, op->columns) + op->slice_columns - 1) /
                                             op->slice_columns
                                       : 1;
    machine->op_sizes[i] =
        (SeqOpSizes){(int32_t)slices, (float)seq_size(machine->weights, op->cost) / least_cost, false};
  }
}

static void size_ops(SeqMachine *machine) {
  const SeqPlan *plan = machine->plan;
  for (const SeqStage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
    const SeqSection *sections = plan->sections + stage->first_section;
    bool has_loop = false;
    for (int32_t i = 0; i < stage->section_count; i++) has_loop |= sections[i].run != SEQ_RUN_ONCE;
    for (int32_t i = 0; i < stage->section_count; i++)
      size_section(machine, &sections[i],
                   (float)machine->least_shared_cost *
                       (has_loop && sections[i].run == SEQ_RUN_ONCE ? BESIDE_LOOP_FACTOR : 1));
  }
}

static bool carries(const SeqMachine *machine) {
  return machine->plan >= &machine->weights->model->plans[SEQ_PLAN_TRAIN_WINDOW];
}

bool seq_machine_load(SeqMachine *machine, SeqPlanKind kind, SeqBatch batch, float *gradients) {
  machine->plan = &machine->weights->model->plans[kind];
  SeqDevice *device = machine->weights->device;
  seq_find_starts(machine, batch, carries(machine));
  if (!lay_out(machine, batch)) return false;
  size_ops(machine);
  if (machine->frozen && seq_plan_trains(kind) && !seq_leave_out_frozen(machine, NULL)) return false;
  for (int32_t i = 0; i < machine->shape.sequence_count; i++)
    if (!cut_into_blocks(machine, i)) return false;
  if (!size_buffers(machine) || !reserve_buffer_lists(machine) ||
      !(device ? device->place_inputs(machine) : place_buffers(machine, gradients)))
    return false;
  seq_fill_ports(machine, batch);
  if (carries(machine)) seq_move_states(machine, batch, true);
  return !device || device->send_inputs(machine);
}

void seq_machine_load_ahead(SeqMachine *machine, SeqBatch batch) {
  if (batch.count && seq_machine_admit(machine, batch) &&
      seq_machine_load(machine, SEQ_PLAN_TRAIN, batch, NULL))
    machine->loaded_ahead = batch.examples;
}

bool seq_machine_start(SeqMachine *machine, uint32_t random_key) {
  SeqDevice *device = machine->weights->device;
  machine->frame.random_key = random_key;
  machine->loaded_ahead = NULL;
  if (device && !device->begin(machine)) return false;
  seq_execute_stages(machine, 0, machine->plan->stage_count);
  if (device) device->ask_for_results(machine, false);
  return true;
}

bool seq_machine_finish(SeqMachine *machine, SeqBatch batch) {
  SeqDevice *device = machine->weights->device;
  if (device && !device->wait(device)) return false;
  if (carries(machine)) seq_move_states(machine, batch, false);
  return true;
}

bool seq_machine_run(SeqMachine *machine, SeqPlanKind kind, SeqBatch batch, float *gradients) {
  return seq_machine_load(machine, kind, batch, gradients) && seq_machine_start(machine, batch.random_key) &&
         seq_machine_finish(machine, batch);
}

bool seq_machine_first_values(SeqMachine *machine, uint32_t random_key) {
  SeqBatch none = {.random_key = random_key};
  return seq_machine_admit(machine, none) && seq_machine_run(machine, SEQ_PLAN_FIRST_VALUES, none, NULL);
}

const float *seq_machine_first_value(const SeqMachine *machine, int32_t export) {
  return machine->buffers[machine->plan->exports[export].buffer];
}

bool seq_machine_step(SeqMachine *machine, const float *previous) {
  for (int32_t i = 0; i < machine->plan->space_count; i++) {
    if (machine->plan->spaces[i].kind != SEQ_SPACE_HYPOTHESES) continue;
    if (!seq_layout_advance(&machine->layouts[i], &machine->shape)) return false;
    list_arrays(machine, i);
  }
  const SeqPlan *plan = machine->plan;
  size_t width = (size_t)machine->weights->model->ports[machine->weights->model->lead].width;
  for (int32_t i = 0; i < plan->buffer_count; i++)
    for (int32_t h = 0; plan->buffers[i].role == SEQ_BUFFER_PREVIOUS && h < machine->shape.hypothesis_count;
         h++)
      memcpy(seq_machine_row(machine, i, h), previous + ((size_t)h * width), width * sizeof(float));
  SeqDevice *device = machine->weights->device;
  if (device && !device->begin_step(machine)) return false;
  seq_execute_decoding(machine);
  if (device) device->ask_for_results(machine, true);
  return !device || device->wait(device);
}
