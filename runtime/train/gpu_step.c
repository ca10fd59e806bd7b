#include "train/gpu_step.h"

#include "core/bytes.h"

#include <math.h>

#define TRAINING "the gradient and the optimiser; try a smaller model, or --optimizer sgd"

static bool list_segments(const SeqWeights *weights, SeqBytes *segments) {
  for (int32_t i = 0; i < weights->model->weight_count; i++)
    for (size_t at = 0, length = seq_weight_length(weights, i); at < length; at += SEQ_SEGMENT_FLOATS) {
      SeqSegment segment = {(int32_t)((weights->offsets[i] + at) / 16),
                            length - at < SEQ_SEGMENT_FLOATS ? (int32_t)(length - at) : SEQ_SEGMENT_FLOATS,
                            i};
      if (!seq_bytes_append(segments, &segment, sizeof segment)) return false;
    }
  return true;
}

// A segment's squares come last, so that all is there if they are.
static bool provide_segments(const SeqWeights *weights) {
  SeqGpu *gpu = seq_gpu_of(weights);
  if (!seq_gpu_provide(gpu, &gpu->tensors[SEQ_STEP_GRADIENT], weights->length * sizeof(float), TRAINING))
    return false;
  if (gpu->tensors[SEQ_STEP_SQUARES].address) return true;
  SeqBytes segments = {0};
  bool ok = (list_segments(weights, &segments) || seq_out_of_memory(&gpu->failure)) &&
            seq_gpu_reserve(gpu, &gpu->segments, segments.length, TRAINING);
  if (ok) seq_gpu_upload(gpu, gpu->stream, gpu->segments.address, segments.data, segments.length);
  gpu->segment_count = (int32_t)(segments.length / sizeof(SeqSegment));
  size_t bytes = (size_t)gpu->segment_count * sizeof(float);
  ok = ok && seq_gpu_wait(gpu) && seq_gpu_pin(gpu, &gpu->squares, bytes) &&
       seq_gpu_reserve(gpu, &gpu->tensors[SEQ_STEP_SQUARES], bytes, TRAINING);
  seq_bytes_release(&segments);
  return ok;
}

static void launch_on_segments(SeqGpu *gpu, int32_t kernel) {
  const SeqGpuKernel *about = &gpu->code->kernels[kernel];
  CUdeviceptr buffers[SEQ_STEP_BUFFER_COUNT];
  for (int i = 0; i < SEQ_STEP_BUFFER_COUNT; i++) buffers[i] = gpu->tensors[i].address;
  int32_t wanted = (gpu->segment_count / about->warps) + 1, most = seq_gpu_most_blocks(gpu, about);
  gpu->launch->tasks[SEQ_TASK_END] = gpu->segment_count;
  seq_gpu_launch(gpu, kernel, (SeqBindings){.buffers = buffers, .arrays = &gpu->segments.address},
                 wanted < most ? wanted : most, 0);
}

double seq_gpu_gradient_norm(const SeqWeights *weights, const bool *frozen) {
  SeqGpu *gpu = seq_gpu_of(weights);
  if (!provide_segments(weights)) return NAN;
  launch_on_segments(gpu, gpu->code->squares_kernel);
  seq_gpu_download(gpu, gpu->squares.data, gpu->tensors[SEQ_STEP_SQUARES].address,
                   (size_t)gpu->segment_count * sizeof(float));
  if (!seq_gpu_wait(gpu)) return NAN;
  const float *square = gpu->squares.data;
  double total = 0;
  for (int32_t i = 0; i < weights->model->weight_count; i++)
    for (size_t at = 0, length = seq_weight_length(weights, i); at < length;
         at += SEQ_SEGMENT_FLOATS, square++)
      if (!frozen || !frozen[i]) total += *square;
  return sqrt(total);
}

bool seq_gpu_send(const SeqWeights *weights, SeqStepBuffer which, const float *values) {
  SeqGpu *gpu = seq_gpu_of(weights);
  if (!seq_gpu_reserve(gpu, &gpu->tensors[which], weights->length * sizeof(float), TRAINING)) return false;
  seq_gpu_upload(gpu, gpu->stream, gpu->tensors[which].address, values, weights->length * sizeof(float));
  return seq_gpu_wait(gpu);
}

// A signal has the run saved from a thread of its own.
bool seq_gpu_fetch(const SeqWeights *weights, SeqStepBuffer which, float *values) {
  SeqGpu *gpu = seq_gpu_of(weights);
  seq_gpu_enter(gpu);
  if (!seq_gpu_provide(gpu, &gpu->tensors[which], weights->length * sizeof(float), TRAINING)) return false;
  seq_gpu_download(gpu, values, gpu->tensors[which].address, weights->length * sizeof(float));
  return seq_gpu_wait(gpu);
}

static size_t settings_bytes(const SeqWeights *weights) {
  return (size_t)weights->model->weight_count * sizeof(SeqStepSettings);
}

// The last step's must have left first. The wait for the norm has mostly seen to that.
SeqStepSettings *seq_gpu_step_settings(const SeqWeights *weights) {
  SeqGpu *gpu = seq_gpu_of(weights);
  return seq_gpu_wait(gpu) && seq_gpu_pin(gpu, &gpu->step_settings, settings_bytes(weights))
             ? gpu->step_settings.data
             : NULL;
}

bool seq_gpu_step(const SeqWeights *weights) {
  SeqGpu *gpu = seq_gpu_of(weights);
  SeqGpuBlock *settings = &gpu->tensors[SEQ_STEP_SETTINGS];
  if (!provide_segments(weights) || !seq_gpu_reserve(gpu, settings, settings_bytes(weights), TRAINING))
    return false;
  seq_gpu_upload(gpu, gpu->stream, settings->address, gpu->step_settings.data, settings_bytes(weights));
  launch_on_segments(gpu, gpu->code->step_kernel);
  gpu->is_ahead = true;
  return !gpu->is_lost;
}
