// What a kernel reaches through its SeqFrame: buffers, tables and sizes.
//
// A kernel names none of them in its code. It reads their numbers from its operands, which are collected here
// as it is emitted, so that like kernels come out as the same function. A stream's kernels have constants
// instead, which stream_frame.c supplies.
#pragma once

#include "codegen/builder.h"
#include "codegen/rings.h"

// A plan with the spaces and tables that its kernels turn out to need.
typedef struct {
  Emitter *e;
  const Plan *plan;
  LIST(SeqSpace) spaces;
  LIST(SeqTable) tables;
  Map table_numbers;
} PlanCode;

int space_number(PlanCode *code, Axes space);

typedef struct {
  Emitter *e;
  PlanCode *code;
  const Plan *plan;
  Axes space;
  LLVMValueRef function;
  Ints operands;
  Index first_row, end_row;
  Map loaded;           // what the entry block has fetched
  StreamLayout *stream; // in place of `code`, for a kernel of a stream
  bool has_one_row;
} Frame;

// Starts a SeqKernel.
Frame begin_kernel(PlanCode *code, const Kernel *kernel);
// Returns its function, which like kernels share.
LLVMValueRef end_kernel(Frame *frame);

Index frame_operand(Frame *frame, int value);
LLVMValueRef frame_watcher(Frame *frame);
// Memory for so many floats, on a cache line, until the kernel returns.
Ptr frame_scratch(Frame *frame, int floats);
LLVMValueRef frame_random_key(Frame *frame);
// The value of LOSS_SCALE, TRAINING, SMOOTHING or ANCHOR.
LLVMValueRef frame_number(Frame *frame, Op op);
Index frame_size(Frame *frame, Size size);
Index frame_length(Frame *frame, Shape shape);
// The entry for `row` of a table over the kernel's space.
Index table_entry(Frame *frame, SeqTable table, Index row);

// A row of a value in memory, and the floats from there to the next. A stride of 0 repeats one row.
typedef struct {
  Ptr start;
  Index stride;
  Flag exists; // NULL if it always does; otherwise `start` is only safe to read
} Rows;

// Where the row of `node` lies that the kernel's `row` needs, directly or `through` a SHIFT or the like.
Rows locate_rows(Frame *frame, const Node *node, Index row, const Node *through);
