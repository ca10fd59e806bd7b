// Copies a block of floats into the words that a strip reads, within a kernel. Weights are packed by the
// runtime.
#pragma once

#include "codegen/builder.h"

typedef struct {
  Ptr start;
  Index stride, rows, columns;
} Matrix;

static inline Ptr matrix_entry(Emitter *e, Matrix matrix, Index row, Index column) {
  return ptr_add(e, matrix.start, index_add(e, index_mul(e, row, matrix.stride), column));
}

// Memory for so many floats, on a cache line, until the product is done.
Ptr take_workspace(Emitter *e, int floats);

// The words that so many numbers of depth take.
Index count_words(Emitter *e, Index depth);

// Calls the module's function of this name, whose body `copier` emits on first use.
typedef void Copier(Emitter *e, Matrix from, Ptr to, Index to_stride);
void call_copier(Emitter *e, const char *name, Copier *copier, Matrix from, Ptr to, Index to_stride);

// Each writes whole vectors, so `to` needs room for both sizes rounded up to the lanes.

// to[r][k] = from[r][k]: an `x` whose depth runs along the rows. Floats need no such copy.
void narrow_rows(Emitter *e, Matrix from, Ptr to, Index to_stride);
// to[c][k] = from[k][c]: an `x` whose depth runs down the columns.
void transpose_rows(Emitter *e, Matrix from, Ptr to, Index to_stride);
// to[k][c] = from[k][c], for so many vectors of columns, with zeros after the last of `from`: a `w`.
void pack_panel(Emitter *e, int vectors, int whole_vectors, Matrix from, Ptr to);
