#include "layer/on_gpu.h"

#include "layer/tensors.h"

#include <string.h>

// Streams

bool seq_layer_gpu_open(SeqLayerGpu *on, const SeqModel *model, int32_t number, SeqError *error) {
  SeqGpu *gpu = on->gpu = seq_gpu_open(model, number, error);
  if (!gpu) return false;
  on->own_stream = gpu->stream;
  if (seq_gpu_note(gpu, gpu->driver.cuEventCreate(&on->last_call, SEQ_CU_EVENT_DISABLE_TIMING)) &&
      seq_gpu_note(gpu, gpu->driver.cuEventCreate(&on->lists_sent, SEQ_CU_EVENT_DISABLE_TIMING)))
    return true;
  *error = gpu->failure;
  return false;
}

// An event that was never recorded is not waited for.
void seq_layer_gpu_enter(SeqLayerGpu *on, void *stream) {
  SeqGpu *gpu = on->gpu;
  seq_gpu_note(gpu, gpu->driver.cuCtxGetCurrent(&on->callers_context));
  seq_gpu_enter(gpu);
  gpu->stream = stream;
  seq_gpu_note(gpu, gpu->driver.cuStreamWaitEvent(gpu->stream, on->last_call, 0));
}

void seq_layer_gpu_leave(SeqLayerGpu *on) {
  SeqGpu *gpu = on->gpu;
  seq_gpu_note(gpu, gpu->driver.cuEventRecord(on->last_call, gpu->stream));
  gpu->stream = on->own_stream;
  seq_gpu_note(gpu, gpu->driver.cuCtxSetCurrent(on->callers_context));
}

void seq_layer_gpu_drain(SeqLayerGpu *on) {
  seq_layer_gpu_enter(on, on->own_stream);
  seq_gpu_wait(on->gpu);
}

void seq_layer_gpu_close(SeqLayerGpu *on) {
  SeqDriver driver = on->gpu->driver;
  if (on->last_call) driver.cuEventDestroy(on->last_call);
  if (on->lists_sent) driver.cuEventDestroy(on->lists_sent);
  seq_gpu_close(on->gpu);
  driver.cuCtxSetCurrent(on->callers_context);
}

// Nothing else waits for a machine's layouts to leave the processor before the next ones are written over
// them.
bool seq_layer_gpu_begin(const SeqLayerGpu *on, SeqMachine *machine) {
  SeqGpu *gpu = on->gpu;
  return seq_gpu_note(gpu, gpu->driver.cuEventSynchronize(on->lists_sent)) && gpu->device.begin(machine) &&
         seq_gpu_note(gpu, gpu->driver.cuEventRecord(on->lists_sent, gpu->stream));
}

// Copies

static CUdeviceptr address_of(const float *floats) { return (CUdeviceptr)(uintptr_t)floats; }

static void copy_floats(SeqGpu *gpu, CUdeviceptr to, CUdeviceptr from, size_t count) {
  if (count && !gpu->is_lost)
    seq_gpu_note(gpu, gpu->driver.cuMemcpyDtoDAsync(to, from, count * sizeof(float), gpu->stream));
}

static void clear_floats(SeqGpu *gpu, CUdeviceptr to, size_t count) {
  if (count && !gpu->is_lost) seq_gpu_note(gpu, gpu->driver.cuMemsetD32Async(to, 0, count, gpu->stream));
}

void seq_gpu_take_weights(const SeqWeights *weights, const float *const *tensors) {
  SeqGpu *gpu = seq_gpu_of(weights);
  for (int32_t i = 0; i < weights->model->weight_count; i++)
    copy_floats(gpu, gpu->tensors[SEQ_STEP_WEIGHTS].address + (weights->offsets[i] * sizeof(float)),
                address_of(tensors[i]), seq_weight_length(weights, i));
}

void seq_gpu_give_gradients(const SeqWeights *weights, float *const *tensors) {
  SeqGpu *gpu = seq_gpu_of(weights);
  SeqGpuBlock *own = &gpu->tensors[SEQ_STEP_GRADIENT];
  if (!seq_gpu_provide(gpu, own, weights->length * sizeof(float), "the gradient")) return;
  for (int32_t i = 0; i < weights->model->weight_count; i++)
    if (tensors[i])
      copy_floats(gpu, address_of(tensors[i]), own->address + (weights->offsets[i] * sizeof(float)),
                  seq_weight_length(weights, i));
  clear_floats(gpu, own->address, weights->length);
}

// Whether the rows that both have leave some of the target's out.
static bool leaves_gaps(const SeqMachine *machine, const SeqLayout *layout, const int32_t *fields) {
  for (int32_t example = 0; example < machine->shape.example_count; example++) {
    SeqExtent own = seq_example_extent(layout->space, &machine->shape, example);
    if (fields[SEQ_MOVE_IS_INWARD]
            ? own.steps > fields[SEQ_MOVE_STEPS] || own.rows_a_step > fields[SEQ_MOVE_WITHIN]
            : own.steps < fields[SEQ_MOVE_STEPS] || own.rows_a_step < fields[SEQ_MOVE_WITHIN])
      return true;
  }
  return false;
}

void seq_gpu_move_rows(const SeqMachine *machine, int32_t buffer, const SeqTensor *tensor, bool is_inward) {
  SeqGpu *gpu = seq_gpu_of(machine->weights);
  const SeqBuffer *about = &machine->plan->buffers[buffer];
  const SeqLayout *layout = &machine->layouts[about->space];
  const SeqSpace *space = layout->space;
  int turned = seq_is_turned(space);
  const int32_t fields[SEQ_TASK_FIELD_COUNT] = {
      [SEQ_MOVE_EXAMPLES] = machine->shape.example_count,
      [SEQ_MOVE_STEPS] = tensor->data ? (int32_t)tensor->sizes[turned] : 0,
      [SEQ_MOVE_WITHIN] = (int32_t)tensor->sizes[!turned],
      [SEQ_MOVE_IS_TURNED] = turned,
      [SEQ_MOVE_WIDTH] = (int32_t)seq_row_length(machine->weights, about),
      [SEQ_MOVE_STRIDE] = machine->strides[buffer],
      [SEQ_MOVE_IS_INWARD] = is_inward,
      [SEQ_MOVE_SEQUENCES] = machine->shape.sequence_count,
      [SEQ_MOVE_RANK] = space->rank};
  int64_t rows = (int64_t)fields[SEQ_MOVE_EXAMPLES] * fields[SEQ_MOVE_STEPS] * fields[SEQ_MOVE_WITHIN];
  SeqBindings own = seq_gpu_bindings(machine, NULL);
  CUdeviceptr ends[2] = {own.buffers[buffer], own.buffers[buffer]};
  ends[!is_inward] = address_of(tensor->data);
  if (leaves_gaps(machine, layout, fields))
    clear_floats(gpu, ends[1],
                 is_inward ? machine->sizes[buffer].floats : (size_t)(rows * fields[SEQ_MOVE_WIDTH]));
  if (!rows) return;

  CUdeviceptr arrays[SEQ_MOVE_ARRAY_COUNT] = {
      [SEQ_MOVE_STEP_FIRST] = own.arrays[seq_array_number(about->space, SEQ_ARRAY_STEP_FIRST)],
      [SEQ_MOVE_OFFSETS] = own.arrays[seq_array_number(about->space, SEQ_ARRAY_OFFSETS)]};
  for (int axis = 0; axis < 2; axis++)
    arrays[SEQ_MOVE_STEP_LENGTHS + axis] =
        own.arrays[SEQ_ARRAY_LENGTHS] +
        (axis < space->rank ? (size_t)space->sequences[axis] * sizeof(int32_t) : 0);
  const SeqGpuKernel *kernel = &gpu->code->kernels[gpu->code->move_kernel];
  int64_t wanted = (rows / kernel->warps) + 1;
  int32_t most = seq_gpu_most_blocks(gpu, kernel);
  memcpy(gpu->launch->tasks, fields, sizeof fields);
  seq_gpu_launch(gpu, gpu->code->move_kernel, (SeqBindings){.buffers = ends, .arrays = arrays},
                 wanted < most ? (int32_t)wanted : most, 0);
}
