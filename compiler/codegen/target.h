// The processor that code is made for.
#pragma once

#include "base/diagnostic.h"
#include "seq/model.h"

enum { MAX_TILE_ROWS = 8, MAX_TILE_VECTORS = 5 };

typedef struct {
  const char *name;
  const char *level; // of x86-64, as C compilers spell it
  int lanes;         // floats in a vector
  int tile_vectors;  // the usual width of a product's register tile
  // Its height, by its width in vectors, such that sums, a row of weights and a broadcast fit in registers.
  int tile_rows[MAX_TILE_VECTORS + 1];
  bool cheap_masks; // a masked load or store costs no more than a plain one
} VectorUnit;

typedef struct {
  const char *cpu, *features; // as LLVM spells them
  const VectorUnit *vectors;
  const char *c_architecture; // for -march; a C compiler may not know all of LLVM's names
  bool has_bf16, has_amx;
  bool optimises; // true unless the caller clears it, for -O0
  SeqPrecision precision;
} Target;

// `cpu` is NULL or "native" for this machine's.
bool choose_target(Arena *arena, const char *cpu, Target *target, Diagnostics *diagnostics);
// It is f32 until this is called. Fails if the processor lacks the instructions.
bool choose_precision(Target *target, SeqPrecision precision, Diagnostics *diagnostics);
