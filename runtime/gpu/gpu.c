// A GPU's memory and its queue.
#include "gpu/gpu.h"

#include <string.h>

enum { MEGABYTE = 1 << 20 };

// Failures

bool seq_gpu_note(SeqGpu *gpu, CUresult result) {
  if (result == SEQ_CUDA_SUCCESS || gpu->is_lost) return !gpu->is_lost;
  const char *text = NULL;
  gpu->driver.cuGetErrorString(result, &text);
  gpu->is_lost = true;
  if (result == SEQ_CUDA_ERROR_OUT_OF_MEMORY)
    return seq_fail(&gpu->failure, SEQ_NO_MEMORY,
                    "%s has too little memory for a model; nvidia-smi shows what else is using it",
                    gpu->name);
  return seq_fail(&gpu->failure, SEQ_BAD_DEVICE, "%s has failed: %s (CUDA's error %u)", gpu->name,
                  text ? text : "the driver gives no reason", result);
}

bool seq_check_gpu(const SeqWeights *weights, SeqError *error) {
  SeqGpu *gpu = seq_gpu_of(weights);
  if (!gpu || !gpu->failure.status) return true;
  *error = gpu->failure;
  if (!gpu->is_lost) gpu->failure.status = SEQ_OK;
  return false;
}

void seq_gpu_enter(SeqGpu *gpu) { seq_gpu_note(gpu, gpu->driver.cuCtxSetCurrent(gpu->context)); }

bool seq_gpu_wait(SeqGpu *gpu) { return seq_gpu_note(gpu, gpu->driver.cuStreamSynchronize(gpu->stream)); }

// Memory

// The driver does not promise to wait before it frees what is still in use.
static void wait_for_all(SeqGpu *gpu) {
  seq_gpu_wait(gpu);
  seq_gpu_note(gpu, gpu->driver.cuStreamSynchronize(gpu->input_stream));
}

void seq_gpu_release(SeqGpu *gpu, SeqGpuBlock *block) {
  if (!block->address) return;
  wait_for_all(gpu);
  seq_gpu_note(gpu, gpu->driver.cuMemFree(block->address));
  *block = (SeqGpuBlock){0};
}

void seq_gpu_unpin(SeqGpu *gpu, SeqPinned *pinned) {
  if (!pinned->data) return;
  wait_for_all(gpu);
  seq_gpu_note(gpu, gpu->driver.cuMemFreeHost(pinned->data));
  *pinned = (SeqPinned){0};
}

static size_t megabytes(size_t bytes) { return (bytes / MEGABYTE) + (bytes % MEGABYTE > 0); }

// One that has grown once follows the batches' lengths, and will again.
static size_t with_room_to_grow(size_t bytes, size_t before) { return before ? bytes + (bytes / 4) : bytes; }

bool seq_gpu_reserve(SeqGpu *gpu, SeqGpuBlock *block, size_t bytes, const char *purpose) {
  if (!bytes) bytes = sizeof(float); // the driver refuses none
  if (gpu->isolates ? bytes == block->bytes : bytes <= block->bytes) return !gpu->is_lost;
  size_t wanted = gpu->isolates ? bytes : with_room_to_grow(bytes, block->bytes), left = 0, all = 0;
  seq_gpu_release(gpu, block);
  CUdeviceptr address = 0;
  CUresult result = gpu->driver.cuMemAlloc(&address, wanted);
  if (result == SEQ_CUDA_ERROR_OUT_OF_MEMORY && wanted > bytes)
    result = gpu->driver.cuMemAlloc(&address, wanted = bytes);
  if (result == SEQ_CUDA_SUCCESS) *block = (SeqGpuBlock){address, wanted};
  if (result != SEQ_CUDA_ERROR_OUT_OF_MEMORY) return seq_gpu_note(gpu, result);
  return seq_gpu_note(gpu, gpu->driver.cuMemGetInfo(&left, &all)) &&
         seq_fail(&gpu->failure, SEQ_NO_MEMORY, "%s, with %zu of its %zu MB free, cannot find %zu MB for %s",
                  gpu->name, left / MEGABYTE, all / MEGABYTE, megabytes(bytes), purpose);
}

bool seq_gpu_provide(SeqGpu *gpu, SeqGpuBlock *block, size_t bytes, const char *purpose) {
  return block->address ||
         (seq_gpu_reserve(gpu, block, bytes, purpose) &&
          seq_gpu_note(gpu, gpu->driver.cuMemsetD32Async(block->address, 0, block->bytes / sizeof(float),
                                                         gpu->stream)));
}

bool seq_gpu_pin(SeqGpu *gpu, SeqPinned *pinned, size_t bytes) {
  if (!bytes) bytes = sizeof(float);
  if (bytes <= pinned->bytes) return true;
  bytes = with_room_to_grow(bytes, pinned->bytes);
  seq_gpu_unpin(gpu, pinned);
  void *data = NULL;
  CUresult result = gpu->driver.cuMemAllocHost(&data, bytes);
  if (result == SEQ_CUDA_SUCCESS) *pinned = (SeqPinned){data, bytes};
  return result == SEQ_CUDA_ERROR_OUT_OF_MEMORY ? seq_fail(&gpu->failure, SEQ_NO_MEMORY, SEQ_BATCH_TOO_LARGE)
                                                : seq_gpu_note(gpu, result);
}

void seq_gpu_upload(SeqGpu *gpu, CUstream stream, CUdeviceptr to, const void *from, size_t bytes) {
  if (bytes && !gpu->is_lost) seq_gpu_note(gpu, gpu->driver.cuMemcpyHtoDAsync(to, from, bytes, stream));
}

void seq_gpu_download(SeqGpu *gpu, void *to, CUdeviceptr from, size_t bytes) {
  if (bytes && !gpu->is_lost) seq_gpu_note(gpu, gpu->driver.cuMemcpyDtoHAsync(to, from, bytes, gpu->stream));
}

// Kernels

static bool is_cooperative(const SeqGpuKernel *kernel) {
  return kernel->grouping == SEQ_GROUP_GRID || kernel->grouping == SEQ_GROUP_CHOSEN;
}

// Blocks that wait for each other must all be running, and one on each multiprocessor is sure to be.
int32_t seq_gpu_most_blocks(const SeqGpu *gpu, const SeqGpuKernel *kernel) {
  return gpu->multiprocessors *
         (is_cooperative(kernel) ? 1 : gpu->multiprocessor_threads / (kernel->warps * SEQ_WARP));
}

static uint64_t look_up(SeqWord word, SeqBindings bindings) {
  int32_t number = word.operand < 0 ? word.number : bindings.operands[word.operand];
  switch (word.kind) {
  case SEQ_WORD_BUFFER: return bindings.buffers[number];
  case SEQ_WORD_ARRAY: return bindings.arrays[number];
  case SEQ_WORD_WARP_STRIDE:
  case SEQ_WORD_BLOCK_STRIDE: return bindings.copy_floats[number];
  case SEQ_WORD_NUMBER: break;
  }
  return (uint64_t)(int64_t)number;
}

void seq_gpu_launch(SeqGpu *gpu, int32_t kernel, SeqBindings bindings, int32_t blocks,
                    int32_t resident_bytes) {
  if (gpu->is_lost) return;
  const SeqDriver *driver = &gpu->driver;
  const SeqGpuKernel *about = &gpu->code->kernels[kernel];
  SeqLaunch *launch = gpu->launch;
  launch->counters = gpu->counters.address;
  launch->workspace = gpu->workspace.address;
  launch->resident_start = about->shared_bytes / (int32_t)sizeof(float);
  if (about->grouping != SEQ_GROUP_CHOSEN)
    launch->group_blocks = about->grouping == SEQ_GROUP_BLOCK ? 1 : blocks;
  for (int32_t i = 0; i < about->word_count; i++) launch->words[i] = look_up(about->words[i], bindings);
  CUfunction function = gpu->functions[kernel];
  unsigned grid = (unsigned)blocks, threads = (unsigned)about->warps * SEQ_WARP,
           shared = (unsigned)(about->shared_bytes + resident_bytes);
  void *parameters[] = {launch};
  if (!is_cooperative(about) || launch->group_blocks == 1)
    seq_gpu_note(gpu, driver->cuLaunchKernel(function, grid, 1, 1, threads, 1, 1, shared, gpu->stream,
                                             parameters, NULL));
  else if (seq_gpu_note(gpu, driver->cuMemsetD32Async(launch->counters, 0,
                                                      gpu->counters.bytes / sizeof(uint32_t), gpu->stream)))
    seq_gpu_note(gpu, driver->cuLaunchCooperativeKernel(function, grid, 1, 1, threads, 1, 1, shared,
                                                        gpu->stream, parameters));
}
