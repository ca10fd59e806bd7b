// One GPU, with a model's kernels loaded and a copy of one set of weights. Its work joins a queue, and is
// waited for only where its results are needed.
#pragma once

#include "common/error.h"
#include "core/weights.h"
#include "gpu/driver.h"
#include "seq/gpu.h"

// Both start as {0}, and forget what they hold as they grow.
typedef struct {
  CUdeviceptr address;
  size_t bytes;
} SeqGpuBlock;

// The processor's memory, which the GPU can copy while the processor goes on.
typedef struct {
  void *data;
  size_t bytes;
} SeqPinned;

typedef struct {
  SeqDevice device;
  SeqDriver driver;
  const SeqGpuCode *code;
  char name[64];
  int multiprocessors, multiprocessor_threads, shared_bytes;
  int resident_bytes; // the most of those that a loop's weights may take. Tests lower it
  bool isolates;      // each buffer gets an allocation of its exact size, for a checker of bounds
  CUdevice handle;
  CUcontext context;
  CUmodule module;
  CUfunction *functions; // [kernels]
  CUstream stream;
  CUstream input_stream; // brings the next batch while the other works on this one
  CUevent has_inputs;
  SeqLaunch *launch; // with room for any kernel's words
  SeqGpuBlock counters, workspace;
  SeqGpuBlock tensors[SEQ_STEP_BUFFER_COUNT], segments;
  SeqPinned step_settings, squares;
  int32_t segment_count;
  bool is_ahead;    // it has taken steps that the processor's weights and moments lack
  SeqError failure; // the latest, or once it is lost, the first
  bool is_lost;     // it has failed for good, and nothing more is asked of it
} SeqGpu;

// The ranks on one machine take its GPUs in turn. NULL on failure.
SeqGpu *seq_gpu_open(const SeqModel *model, int32_t local_rank, SeqError *error);
void seq_gpu_close(SeqGpu *gpu);
// Due on any other thread before it uses the GPU.
void seq_gpu_enter(SeqGpu *gpu);

static inline SeqGpu *seq_gpu_of(const SeqWeights *weights) { return (SeqGpu *)weights->device; }
// Fails with what has gone wrong on the weights' GPU, if they have one and anything has.
bool seq_check_gpu(const SeqWeights *weights, SeqError *error);

// These are false if they fail, and then set `failure`. `purpose` ends the sentence "it cannot find 5 MB
// for".
bool seq_gpu_reserve(SeqGpu *gpu, SeqGpuBlock *block, size_t bytes, const char *purpose);
// Fills it with zeros, unless it is there already.
bool seq_gpu_provide(SeqGpu *gpu, SeqGpuBlock *block, size_t bytes, const char *purpose);
bool seq_gpu_pin(SeqGpu *gpu, SeqPinned *pinned, size_t bytes);
bool seq_gpu_wait(SeqGpu *gpu);
// Of the driver's call that has just been made.
bool seq_gpu_note(SeqGpu *gpu, CUresult result);

void seq_gpu_release(SeqGpu *gpu, SeqGpuBlock *block);
void seq_gpu_unpin(SeqGpu *gpu, SeqPinned *pinned);

// The processor's side must be left alone until the next wait.
void seq_gpu_upload(SeqGpu *gpu, CUstream stream, CUdeviceptr to, const void *from, size_t bytes);
void seq_gpu_download(SeqGpu *gpu, void *to, CUdeviceptr from, size_t bytes);

// What a kernel's words are looked up in.
typedef struct {
  const int32_t *operands;
  const CUdeviceptr *buffers, *arrays;
  const size_t *copy_floats; // [buffers]
} SeqBindings;

// As many blocks as run at once.
int32_t seq_gpu_most_blocks(const SeqGpu *gpu, const SeqGpuKernel *kernel);
// `gpu->launch` has the tasks, the scalars and the size of a group.
void seq_gpu_launch(SeqGpu *gpu, int32_t kernel, SeqBindings bindings, int32_t blocks,
                    int32_t resident_bytes);

// offload.c

// All but `send_weights` and `wait`.
extern const SeqDevice seq_offloading;
// Those of a machine that has begun.
SeqBindings seq_gpu_bindings(const SeqMachine *machine, const int32_t *operands);
