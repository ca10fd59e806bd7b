// The register tile that every large product is made of.
#pragma once

#include "codegen/builder.h"

// y[r][c] = start[r][c] + the sum over k of x(r, k) * w[k][c], for a few vectors of columns c.
// Strides count floats.
typedef struct {
  Ptr x, w, start, y; // `start` may be null, or be `y`
  Index x_stride, w_stride, start_stride, y_stride;
  Index rows, depth, columns;
} Strip;

typedef struct {
  // For a product, x(r, k) is x[r * x_stride + k] and `w` is a packed panel, which has zeros past its
  // columns. For an outer product, x(r, k) is x[k * x_stride + r] and `w` is any rows.
  bool outer;
  int vectors;
  int whole_vectors; // the rest are masked by `columns`
} StripKind;

// Calls the module's function for this kind of strip, emitting it on first use.
void emit_strip(Emitter *e, StripKind kind, Strip strip);
