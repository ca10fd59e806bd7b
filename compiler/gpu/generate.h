// From plans to the kernels of an NVIDIA GPU, by way of the loop IR.
#pragma once

#include "codegen/codegen.h"

Tiling gpu_tiling(const Target *target);

// Adds object files with the model's tables, and its kernels as PTX or for the emulator.
bool generate_gpu_objects(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target,
                          Objects *objects, Diagnostics *diagnostics);
// The kernels for a real GPU, whose assembly is PTX.
Code generate_gpu_text(Arena *arena, Plan *const plans[SEQ_PLAN_COUNT], const Target *target, CodeForm form,
                       Diagnostics *diagnostics);
