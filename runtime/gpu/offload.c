// A machine's part on a GPU: its buffers there, and the copies that the processor has of some.
#include "gpu/shapes.h"

#include <stdlib.h>
#include <string.h>

enum {
  BLOCK_ROWS = 1 << 15,       // a block of steps only bounds the memory, so it is large
  LEAST_BLOCK_COST = 1 << 11, // as SeqOp.cost has it: about a tile for each of its warps
  ALIGNED_FLOATS = 32,
};

#define BATCH                                                                                                \
  "a batch; use a larger GPU or the processor, or start again with a lower --batch or --beam, or with "      \
  "sequences shortened by --segment, --window or --max-length"

// Lists of int32, end to end.
typedef struct {
  SeqPinned here;
  SeqGpuBlock there;
} Lists;

typedef struct SeqOffload {
  SeqGpu *gpu;
  SeqPinned inputs, results;
  SeqGpuBlock sent[2]; // the inputs, of this batch and of the next
  int turn;            // which has the latest
  size_t *places;      // [buffers], in floats from the start of those
  SeqGpuBlock *slots;  // [slots]. The first has all, unless they are isolated
  CUdeviceptr *slot_starts, *buffers, *arrays;
  size_t *copy_floats;
  Lists of_batch, of_step;
} SeqOffload;

static size_t aligned(size_t floats) {
  return (floats + ALIGNED_FLOATS - 1) / ALIGNED_FLOATS * ALIGNED_FLOATS;
}

static bool attach(SeqMachine *machine) {
  SeqOffload *offload = machine->offload = calloc(1, sizeof *offload);
  if (!offload) return false;
  size_t buffers = (size_t)machine->buffer_limit, slots = (size_t)machine->slot_limit;
  *offload =
      (SeqOffload){.gpu = seq_gpu_of(machine->weights),
                   .places = calloc(buffers, sizeof(size_t)),
                   .slots = calloc(slots, sizeof(SeqGpuBlock)),
                   .slot_starts = calloc(slots, sizeof(CUdeviceptr)),
                   .buffers = calloc(buffers, sizeof(CUdeviceptr)),
                   .arrays = calloc((size_t)seq_array_number(machine->space_limit, 0), sizeof(CUdeviceptr)),
                   .copy_floats = calloc(buffers, sizeof(size_t))};
  machine->block_rows = BLOCK_ROWS;
  machine->least_shared_cost = LEAST_BLOCK_COST;
  return offload->places && offload->slots && offload->slot_starts && offload->buffers && offload->arrays &&
         offload->copy_floats;
}

static void detach(SeqMachine *machine) {
  SeqOffload *offload = machine->offload;
  SeqGpu *gpu = offload->gpu;
  SeqPinned *pinned[] = {&offload->inputs, &offload->results, &offload->of_batch.here,
                         &offload->of_step.here};
  SeqGpuBlock *blocks[] = {&offload->sent[0], &offload->sent[1], &offload->of_batch.there,
                           &offload->of_step.there};
  void *arrays[] = {offload->places,  offload->slots,  offload->slot_starts,
                    offload->buffers, offload->arrays, offload->copy_floats};
  for (size_t i = 0; i < sizeof pinned / sizeof *pinned; i++) seq_gpu_unpin(gpu, pinned[i]);
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) seq_gpu_release(gpu, blocks[i]);
  for (int32_t i = 0; offload->slots && i < machine->slot_limit; i++)
    seq_gpu_release(gpu, &offload->slots[i]);
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  free(offload);
}

// Which buffers the processor touches

// Those that no kernel writes, and that have all their numbers before any runs.
static bool is_given(const SeqMachine *machine, int32_t buffer) {
  SeqBufferRole role = machine->plan->buffers[buffer].role;
  return role == SEQ_BUFFER_PORT || role == SEQ_BUFFER_KNOWN || role == SEQ_BUFFER_CARRIED;
}

// Its first rows come from the window before.
static bool is_history(const SeqMachine *machine, int32_t buffer) {
  for (int32_t i = 0; i < machine->plan->export_count; i++)
    if (machine->plan->exports[i].buffer == buffer && machine->plan->exports[i].steps) return true;
  return false;
}

static bool is_previous(const SeqMachine *machine, int32_t buffer) {
  return machine->plan->buffers[buffer].role == SEQ_BUFFER_PREVIOUS;
}

// A layer's stay on the GPU.
static bool is_result(const SeqMachine *machine, int32_t buffer) {
  const SeqPlan *plan = machine->plan;
  if (machine->weights->model->layer) return false;
  if (machine->sizes[buffer].slot < 0 && plan->buffers[buffer].role != SEQ_BUFFER_WEIGHT) return false;
  for (int32_t i = 0; i < plan->result_count; i++)
    if (plan->results[i] == buffer) return true;
  for (int32_t i = 0; i < plan->export_count; i++)
    if (plan->exports[i].buffer == buffer) return true;
  return plan->buffers[buffer].role == SEQ_BUFFER_SHOWN;
}

static size_t count_floats(const SeqMachine *machine, int32_t buffer) {
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  return about->role == SEQ_BUFFER_WEIGHT ? seq_row_length(machine->weights, about)
                                          : machine->sizes[buffer].floats;
}

typedef bool Chooser(const SeqMachine *machine, int32_t buffer);

// Lays those that are chosen after `floats` others, and returns how many floats there are then.
static size_t line_up(const SeqMachine *machine, Chooser *is_chosen, size_t floats, float *start) {
  for (int32_t i = 0; i < machine->plan->buffer_count; i++) {
    if (!is_chosen(machine, i)) continue;
    if (start) machine->buffers[i] = start + floats + machine->sizes[i].earlier;
    if (is_chosen == is_given) machine->offload->places[i] = floats;
    floats += aligned(count_floats(machine, i));
  }
  return floats;
}

static size_t line_up_inputs(const SeqMachine *machine, float *start) {
  return line_up(machine, is_previous,
                 line_up(machine, is_history, line_up(machine, is_given, 0, start), start), start);
}

// Inputs

// The last ones must have left first.
static bool place_inputs(SeqMachine *machine) {
  SeqOffload *offload = machine->offload;
  SeqGpu *gpu = offload->gpu;
  if (!seq_gpu_note(gpu, gpu->driver.cuStreamSynchronize(gpu->input_stream)) ||
      !seq_gpu_pin(gpu, &offload->inputs, line_up_inputs(machine, NULL) * sizeof(float)))
    return false;
  memset((void *)machine->buffers, 0, (size_t)machine->plan->buffer_count * sizeof(float *));
  line_up_inputs(machine, offload->inputs.data);
  return true;
}

static bool send_inputs(SeqMachine *machine) {
  SeqOffload *offload = machine->offload;
  SeqGpu *gpu = offload->gpu;
  size_t bytes = line_up(machine, is_given, 0, NULL) * sizeof(float);
  SeqGpuBlock *block = &offload->sent[!offload->turn];
  if (!seq_gpu_reserve(gpu, block, bytes, BATCH)) return false;
  offload->turn = !offload->turn;
  seq_gpu_upload(gpu, gpu->input_stream, block->address, offload->inputs.data, bytes);
  return seq_gpu_note(gpu, gpu->driver.cuEventRecord(gpu->has_inputs, gpu->input_stream));
}

// The layouts

static size_t count_entries(const SeqMachine *machine, int32_t array) {
  const SeqBatchShape *shape = &machine->shape;
  size_t examples = (size_t)shape->example_count, sizes = (size_t)seq_size_count(machine->weights->model);
  size_t sequences = examples * (size_t)shape->sequence_count;
  const size_t of_batch[SEQ_BATCH_ARRAY_COUNT] = {[SEQ_ARRAY_STRIDES] = (size_t)machine->plan->buffer_count,
                                                  [SEQ_ARRAY_VOCABULARY_SIZES] = sizes,
                                                  [SEQ_ARRAY_LENGTHS] = sequences,
                                                  [SEQ_ARRAY_IDS] = examples,
                                                  [SEQ_ARRAY_EXAMPLE_OF] = (size_t)shape->hypothesis_count,
                                                  [SEQ_ARRAY_STARTS] = sequences};
  if (array < SEQ_BATCH_ARRAY_COUNT) return of_batch[array];
  array -= SEQ_BATCH_ARRAY_COUNT;
  return seq_layout_entries(&machine->layouts[array / SEQ_SPACE_ARRAY_COUNT],
                            (SeqSpaceArray)(array % SEQ_SPACE_ARRAY_COUNT));
}

static bool changes_by_step(const SeqMachine *machine, int32_t array) {
  if (array < SEQ_BATCH_ARRAY_COUNT) return array == SEQ_ARRAY_EXAMPLE_OF;
  return machine->plan->spaces[(array - SEQ_BATCH_ARRAY_COUNT) / SEQ_SPACE_ARRAY_COUNT].kind ==
         SEQ_SPACE_HYPOTHESES;
}

static bool send_arrays(const SeqMachine *machine, bool of_step) {
  SeqOffload *offload = machine->offload;
  Lists *lists = of_step ? &offload->of_step : &offload->of_batch;
  int32_t count = seq_array_number(machine->plan->space_count, 0);
  size_t bytes = 0;
  for (int32_t i = 0; i < count; i++)
    if (changes_by_step(machine, i) == of_step) bytes += count_entries(machine, i) * sizeof(int32_t);
  if (!seq_gpu_pin(offload->gpu, &lists->here, bytes) ||
      !seq_gpu_reserve(offload->gpu, &lists->there, bytes, BATCH))
    return false;
  size_t at = 0;
  for (int32_t i = 0; i < count; i++) {
    if (changes_by_step(machine, i) != of_step) continue;
    size_t own = count_entries(machine, i) * sizeof(int32_t);
    if (own) memcpy((char *)lists->here.data + at, machine->arrays[i], own);
    offload->arrays[i] = lists->there.address + at;
    at += own;
  }
  seq_gpu_upload(offload->gpu, offload->gpu->stream, lists->there.address, lists->here.data, bytes);
  return true;
}

// The buffers

static void lengthen_slot(const SeqMachine *machine, int32_t slot, size_t floats) {
  if (floats > machine->slot_lengths[slot]) machine->slot_lengths[slot] = floats;
}

// A buffer that is each worker's own has a copy for as many as its op can be launched with.
static void make_room_for_copies(const SeqMachine *machine, const SeqOp *op) {
  const SeqGpu *gpu = machine->offload->gpu;
  const SeqGpuKernel *kernel = &gpu->code->kernels[op->gpu_kernel];
  for (const SeqWord *word = kernel->words; word < kernel->words + kernel->word_count; word++) {
    if (word->kind != SEQ_WORD_WARP_STRIDE && word->kind != SEQ_WORD_BLOCK_STRIDE) continue;
    int32_t blocks = kernel->grouping == SEQ_GROUP_CHOSEN
                         ? seq_gpu_most_blocks(gpu, kernel)
                         : seq_launch_shape(machine, op, machine->layouts[op->space].row_count,
                                            machine->layouts[op->space].shape->example_count)
                               .blocks;
    SeqBufferSize size = machine->sizes[op->operands[word->operand]];
    size_t copies = (size_t)blocks * (size_t)(word->kind == SEQ_WORD_WARP_STRIDE ? kernel->warps : 1),
           floats = 0;
    if (size.slot >= 0)
      lengthen_slot(machine, size.slot,
                    __builtin_mul_overflow(copies, size.copy, &floats) ? SIZE_MAX : floats);
  }
}

static bool reserve_slots(const SeqMachine *machine) {
  SeqOffload *offload = machine->offload;
  SeqGpu *gpu = offload->gpu;
  memset(machine->slot_lengths, 0, (size_t)machine->slot_limit * sizeof(size_t));
  for (int32_t i = 0; i < machine->plan->buffer_count; i++)
    if (machine->sizes[i].slot >= 0 && !is_given(machine, i))
      lengthen_slot(machine, machine->sizes[i].slot, machine->sizes[i].floats);
  for (int32_t i = 0; i < machine->plan->op_count; i++) make_room_for_copies(machine, &machine->plan->ops[i]);
  double all = 0; // which cannot overflow
  for (int32_t i = 0; i < machine->slot_limit; i++) all += (double)machine->slot_lengths[i] + ALIGNED_FLOATS;
  if (all > (double)(SIZE_MAX / 8) ||
      (!gpu->isolates && !seq_gpu_reserve(gpu, offload->slots, (size_t)all * sizeof(float), BATCH)))
    return false;
  CUdeviceptr next = offload->slots->address;
  for (int32_t i = 0; i < machine->slot_limit; i++) {
    size_t floats = machine->slot_lengths[i];
    if (gpu->isolates && floats && !seq_gpu_reserve(gpu, &offload->slots[i], floats * sizeof(float), BATCH))
      return false;
    offload->slot_starts[i] = gpu->isolates ? offload->slots[i].address : next;
    next += aligned(floats) * sizeof(float);
  }
  return true;
}

static bool place_buffers(const SeqMachine *machine) {
  SeqOffload *offload = machine->offload;
  SeqGpu *gpu = offload->gpu;
  const SeqWeights *weights = machine->weights;
  if (!reserve_slots(machine)) return false;
  for (int32_t i = 0; i < machine->plan->buffer_count; i++) {
    const SeqBuffer *buffer = &machine->plan->buffers[i];
    SeqBufferSize size = machine->sizes[i];
    bool is_gradient = buffer->role == SEQ_BUFFER_GRADIENT;
    SeqGpuBlock *tensors = &gpu->tensors[is_gradient ? SEQ_STEP_GRADIENT : SEQ_STEP_WEIGHTS];
    if (is_gradient && !seq_gpu_provide(gpu, tensors, weights->length * sizeof(float), "the gradient"))
      return false;
    if (is_gradient || buffer->role == SEQ_BUFFER_WEIGHT)
      offload->buffers[i] = tensors->address + (weights->offsets[buffer->index] * sizeof(float));
    else if (is_given(machine, i))
      offload->buffers[i] = offload->sent[offload->turn].address + (offload->places[i] * sizeof(float));
    else
      offload->buffers[i] =
          size.slot < 0 ? 0 : offload->slot_starts[size.slot] + (size.earlier * sizeof(float));
    offload->copy_floats[i] = size.copy;
  }
  return true;
}

// Running

static bool begin(SeqMachine *machine) {
  SeqOffload *offload = machine->offload;
  SeqGpu *gpu = offload->gpu;
  // A batch that was loaded ahead may have met a lack of memory, which is now behind it.
  if (!gpu->is_lost) gpu->failure.status = SEQ_OK;
  if (!place_buffers(machine) || !send_arrays(machine, false) || !send_arrays(machine, true) ||
      !seq_gpu_pin(gpu, &offload->results, line_up(machine, is_result, 0, NULL) * sizeof(float)))
    return false;
  for (int32_t i = 0; i < machine->plan->buffer_count; i++) {
    size_t earlier = is_history(machine, i) ? machine->sizes[i].earlier : 0;
    if (earlier)
      seq_gpu_upload(gpu, gpu->stream, offload->buffers[i] - (earlier * sizeof(float)),
                     machine->buffers[i] - earlier, earlier * sizeof(float));
  }
  line_up(machine, is_result, 0, offload->results.data);
  return seq_gpu_note(gpu, gpu->driver.cuStreamWaitEvent(gpu->stream, gpu->has_inputs, 0));
}

// From the first row of this position, in a ring.
static size_t place_of_step(const SeqMachine *machine, int32_t buffer) {
  return (size_t)(seq_machine_row(machine, buffer, 0) - machine->buffers[buffer]);
}

static size_t floats_of_step(const SeqMachine *machine, int32_t buffer) {
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  size_t rows = (size_t)machine->layouts[about->space].row_count;
  return rows ? ((rows - 1) * (size_t)machine->strides[buffer]) + seq_row_length(machine->weights, about) : 0;
}

static bool begin_step(SeqMachine *machine) {
  SeqOffload *offload = machine->offload;
  for (int32_t i = 0; i < machine->plan->buffer_count; i++)
    if (is_previous(machine, i))
      seq_gpu_upload(offload->gpu, offload->gpu->stream,
                     offload->buffers[i] + (place_of_step(machine, i) * sizeof(float)),
                     seq_machine_row(machine, i, 0), floats_of_step(machine, i) * sizeof(float));
  return send_arrays(machine, true);
}

SeqBindings seq_gpu_bindings(const SeqMachine *machine, const int32_t *operands) {
  const SeqOffload *offload = machine->offload;
  return (SeqBindings){operands, offload->buffers, offload->arrays, offload->copy_floats};
}

static bool launch(const SeqMachine *machine, const SeqOp *op, const int32_t *tasks, int64_t rows) {
  SeqOffload *offload = machine->offload;
  SeqLaunchShape shape = seq_launch_shape(machine, op, rows, tasks[SEQ_TASK_END]);
  if (!shape.blocks) return false;
  SeqLaunch *parameters = offload->gpu->launch;
  memcpy(parameters->tasks, tasks, sizeof parameters->tasks);
  memcpy(parameters->scalars, machine->frame.scalars, sizeof parameters->scalars);
  parameters->random_key = machine->frame.random_key;
  parameters->tasks[SEQ_TASK_GROUP] = shape.group_members;
  parameters->group_blocks = shape.group_blocks;
  seq_gpu_launch(offload->gpu, op->gpu_kernel, seq_gpu_bindings(machine, op->operands), shape.blocks,
                 shape.resident_bytes);
  return true;
}

static void ask_for_results(SeqMachine *machine, bool of_step) {
  SeqOffload *offload = machine->offload;
  const SeqPlan *plan = machine->plan;
  for (int32_t i = 0; i < plan->buffer_count; i++) {
    if ((plan->spaces[plan->buffers[i].space].kind == SEQ_SPACE_HYPOTHESES) != of_step ||
        !is_result(machine, i))
      continue;
    size_t first = of_step ? place_of_step(machine, i) : 0,
           floats =
               of_step ? floats_of_step(machine, i) : count_floats(machine, i) - machine->sizes[i].earlier;
    seq_gpu_download(offload->gpu, machine->buffers[i] + first, offload->buffers[i] + (first * sizeof(float)),
                     floats * sizeof(float));
  }
}

const SeqDevice seq_offloading = {.attach = attach,
                                  .detach = detach,
                                  .place_inputs = place_inputs,
                                  .send_inputs = send_inputs,
                                  .begin = begin,
                                  .begin_step = begin_step,
                                  .launch = launch,
                                  .ask_for_results = ask_for_results};
