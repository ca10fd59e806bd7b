#include "codegen/kernels.h"

void emit_kernel(Frame *frame, const Kernel *kernel) {
  const Node *node = kernel->nodes.items[0];
  frame->e->precision = frame->e->target->precision;
  if (kernel->kind == KERNEL_SWEEP) emit_sweep(frame, kernel);
  if (kernel->kind == KERNEL_FILL) emit_fill(frame, node);
  if (kernel->kind == KERNEL_PRODUCT) emit_product(frame, node);
  if (kernel->kind == KERNEL_OUTER) emit_outer(frame, kernel);
  if (kernel->kind == KERNEL_FOREIGN) emit_foreign(frame, kernel);
}
