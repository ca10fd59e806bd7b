// A layer's part on a GPU, where its caller's tensors are too. A failure is noted in the SeqGpu.
#pragma once

#include "core/running.h"
#include "gpu/gpu.h"
#include "layer/layer.h"

typedef struct {
  SeqGpu *gpu;
  CUevent last_call, lists_sent;
  // While it is entered:
  CUcontext callers_context;
  CUstream own_stream;
} SeqLayerGpu;

// The GPU's context is then the thread's. The other calls leave that as they found it.
bool seq_layer_gpu_open(SeqLayerGpu *on, const SeqModel *model, int32_t number, SeqError *error);
// Has all that follows go to the caller's stream, after the last call's work, whichever stream that went to.
void seq_layer_gpu_enter(SeqLayerGpu *on, void *stream);
void seq_layer_gpu_leave(SeqLayerGpu *on);
// Enters it on its own stream, once the last call has ended, so that memory may be freed.
void seq_layer_gpu_drain(SeqLayerGpu *on);
// In place of leaving.
void seq_layer_gpu_close(SeqLayerGpu *on);

bool seq_layer_gpu_begin(const SeqLayerGpu *on, SeqMachine *machine);
void seq_gpu_take_weights(const SeqWeights *weights, const float *const *tensors);
// And clears its own.
void seq_gpu_give_gradients(const SeqWeights *weights, float *const *tensors);
void seq_gpu_move_rows(const SeqMachine *machine, int32_t buffer, const SeqTensor *tensor, bool is_inward);
