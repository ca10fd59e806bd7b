// A module of kernels, and its way to PTX or to the emulator. Tests build on this, to add kernels of their
// own or to plant faults in a model's.
#pragma once

#include "codegen/module.h"

typedef struct {
  Backend backend;
  Emitter e;
  LIST(SeqGpuKernel) kernels;
  SeqModel *model; // the caller's to set
  SeqGpuCode code;
} GpuModule;

GpuModule *open_gpu_module(Arena *arena, const char *name, const Target *target);
// With all of a model's kernels, and its tables.
GpuModule *emit_gpu_model(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target);
// Adds object files that define `seq_model`, and closes the module.
bool compile_gpu_module(GpuModule *module, Objects *objects, Diagnostics *diagnostics);

// instrument.c

// Has the emulator check each load and store that would reach a GPU's memory, and say where that lies.
void instrument_module(Emitter *e);
