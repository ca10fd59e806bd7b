// The kernel forms. Each emits the body of a function that begin_kernel has started.
#pragma once

#include "codegen/frame.h"

void emit_sweep(Frame *frame, const Kernel *kernel);
void emit_fill(Frame *frame, const Node *node);
void emit_product(Frame *frame, const Node *node);
void emit_outer(Frame *frame, const Kernel *kernel);
void emit_foreign(Frame *frame, const Kernel *kernel);

// Declares it on first use.
LLVMValueRef foreign_function(Emitter *e, const Foreign *foreign, bool backward);

// Within a sweep: one row of a MATMUL, OUTER, TRANSPOSE or CUMSUM.
void emit_matrix_row(Frame *frame, const Node *node, Index row);
