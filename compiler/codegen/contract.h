// The loop IR's products, on a processor.
#pragma once

#include "codegen/operands.h"

// c = start + a @ b. `start.start` is a null pointer if there is none.
typedef struct {
  Matrix b, start, c;
} ContractPart;

typedef struct {
  Matrix a;
  LIST(ContractPart) parts;
  // If `b` is packed, its stride is a panel's width, and only these columns are computed.
  Index first_column, end_column;
  // In a stream: the position, and the most rows that there can be. Otherwise 0 for the latter.
  Index turn;
  int stream_rows;
  Ptr balance; // of a balanced `b`, its deviations and then its means. Otherwise its `ref` is NULL
} Contraction;

static inline bool has_start(ContractPart part) { return !LLVMIsNull(part.start.start.ref); }

// product.c: `b` is packed.
void emit_packed_product(Emitter *e, const Contraction *product);
Ptr end_of_panels(Emitter *e, Matrix packed);
// `a`, as words: itself in f32, and otherwise a copy. It is no larger than given.
Matrix take_words(Emitter *e, Matrix a, int most_rows, int64_t most_depth, Ptr balance);
// Lays out a matrix as emit_packed_product reads it. Up to a vector's rows of a panel after it are
// overwritten.
void emit_packing(Emitter *e, Matrix from, bool transposes, Matrix to);

// row_product.c: the same for one row of a stream.
void emit_row_product(Emitter *e, const Contraction *product, Index row);

// narrow_product.c: the same for a block of a stream's rows. False if a matrix is too large for that.
bool emit_narrow_product(Emitter *e, const Contraction *product);

// outer.c: c += transpose(a) @ b.
void emit_outer_product(Emitter *e, const Contraction *product);

// small_product.c: c = a @ b, for matrices that are used too little to be worth packing.
void emit_small_product(Emitter *e, Matrix a, ContractPart part);

// pair_product.c: the products of a region, whose `b` is padded. If that is transposed, `most_turned` is the
// most rows that it has in memory, and otherwise 0.
void emit_pair_product(Emitter *e, Matrix a, bool transposes_a, ContractPart part, int most_turned);
