#include "codegen/stream_frame.h"

#include "codegen/vector_math.h"
#include "ir/build.h"
#include "seq/random.h"

static Ptr state_of(const Frame *frame) { return (Ptr){LLVMGetParam(frame->function, 0)}; }

static Ptr image_of(Emitter *e) {
  LLVMValueRef image = LLVMGetNamedGlobal(e->module, "seq_image");
  if (image) return (Ptr){image};
  image = LLVMAddGlobal(e->module, LLVMArrayType2(e->f32, 0), "seq_image");
  LLVMSetVisibility(image, LLVMHiddenVisibility);
  LLVMSetAlignment(image, LINE_FLOATS * sizeof(float));
  return (Ptr){image};
}

Ptr stream_scratch(Frame *frame, int floats) {
  StreamLayout *layout = frame->stream;
  if (floats > layout->scratch_floats) layout->scratch_floats = floats;
  return ptr_add(frame->e, state_of(frame), index_of(frame->e, layout->ring_floats));
}

// A key is the one that the first example of a file would have.
Index stream_fact(Frame *frame, SeqTable table, Index row) {
  Emitter *e = frame->e;
  if (table.kind == SEQ_TABLE_POSITION) return row;
  Index key = index_of(e, (int32_t)seq_subkey(0, 0));
  if (table.from[0] == -1) return key;
  LLVMValueRef keys = emit_subkey(e, splat(e, LLVMBuildTrunc(e->ir, key.ref, e->i32, ""), 1),
                                  splat(e, LLVMBuildTrunc(e->ir, row.ref, e->i32, ""), 1));
  return index_from_i32(e, LLVMBuildExtractElement(e->ir, keys, index_of(e, 0).ref, ""));
}

Rows locate_in_stream(Frame *frame, const Node *node, Index row, const Node *through) {
  Emitter *e = frame->e;
  Ring ring = frame->stream->rings[placement_of(frame->plan, node)->buffer];
  Rows rows = {.start =
                   ptr_add(e, ring.is_in_image ? image_of(e) : state_of(frame), index_of(e, ring.offset)),
               .stride = index_of(e, ring.rows > 1 ? ring.stride : 0)};
  if (through && through->op == OP_FIRST) return rows;
  if (through) {
    row = index_sub(e, row, index_of(e, through->payload));
    // A ring starts as zeros, which is what lies before the first position unless a state says otherwise.
    if (through->op == OP_DELAY && !is_constant(through->inputs[1], 0))
      rows.exists = index_less(e, index_of(e, -1), row);
  }
  Index place = {LLVMBuildAnd(e->ir, row.ref, index_of(e, ring.rows - 1).ref, "")};
  if (ring.rows > 1) rows.start = ptr_add(e, rows.start, index_mul(e, place, rows.stride));
  return rows;
}
