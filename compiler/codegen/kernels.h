// The kernel forms. Each emits the body of a function that begin_kernel has started.
#pragma once

#include "codegen/frame.h"
#include "codegen/operands.h"

// Of any kind but KERNEL_PACK.
void emit_kernel(Frame *frame, const Kernel *kernel);

void emit_sweep(Frame *frame, const Kernel *kernel);
void emit_fill(Frame *frame, const Node *node);
void emit_product(Frame *frame, const Node *node);
void emit_outer(Frame *frame, const Kernel *kernel);
void emit_foreign(Frame *frame, const Kernel *kernel);

// In a stream: one row of products that share their left operand and their precision.
void emit_row_products(Frame *frame, Nodes nodes, Index at);
// The left operand of a product, as words: itself in f32, and otherwise a copy. It is no larger than given.
Block take_words(Frame *frame, Block x, int most_rows, int64_t most_depth);

// Declares it on first use.
LLVMValueRef foreign_function(Emitter *e, const Foreign *foreign, bool backward);

// Within a sweep: one row of a MATMUL, OUTER, TRANSPOSE or CUMSUM.
void emit_matrix_row(Frame *frame, const Node *node, Index row);
