// The processor that code is made for.
#pragma once

#include "codegen/systems.h"
#include "seq/instructions.h"
#include "seq/model.h"

enum { MAX_TILE_ROWS = 8, MAX_TILE_VECTORS = 5, MAX_PANEL_VECTORS = 8 };

typedef struct {
  const char *name;
  int lanes;        // floats in a vector
  int tile_vectors; // the usual width of a product's register tile
  // Its height, by its width in vectors, such that sums, a row of weights and a broadcast fit in registers.
  int tile_rows[MAX_TILE_VECTORS + 1];
  bool cheap_masks; // a masked load or store costs no more than a plain one
} VectorUnit;

typedef enum { DEVICE_CPU, DEVICE_CUDA, DEVICE_CUDA_EMULATED, DEVICE_COUNT } Device;

// As --device spells them.
extern const char *const device_names[DEVICE_COUNT];
// As --precision and a library's header spell them.
extern const char *const precision_names[SEQ_INT8 + 1];

typedef struct {
  const System *system;
  const char *cpu, *features; // as LLVM spells them
  const VectorUnit *vectors;
  const char *c_flag; // has a C compiler use the same vectors; it may not know all of LLVM's names
  int instructions;   // the SeqInstructions that the processor has
  bool optimises;     // true unless the caller clears it, for -O0
  bool is_library;    // the caller's to set
  bool dispatches;    // the same. It has kernels for several processors, and describes the oldest
  SeqPrecision precision;
  Device device; // the caller's to set. For a GPU, the rest describes the processor beside it
} Target;

typedef LIST(Target) Targets;

static inline Architecture architecture_of(const Target *target) { return target->system->architecture; }

// The processor that every other one of the system can stand in for.
const char *baseline_cpu(const System *system);

// `cpu` is NULL or "native" for this machine's.
bool choose_target(Arena *arena, const System *system, const char *cpu, Target *target,
                   Diagnostics *diagnostics);
// It is f32 until this is called. Fails if the device lacks the instructions.
bool choose_precision(Target *target, SeqPrecision precision, Diagnostics *diagnostics);

// What each set of its kernels is for, in the order of runtime/library/dispatch.h.
Targets variants_of(Arena *arena, const Target *target);

// The SeqInstructions that the kernels use: some serve only one precision.
int needed_instructions(const Target *target);
