#include "codegen/frame.h"

#include "codegen/stream_frame.h"
#include "codegen/twins.h"

#include <string.h>

// SeqFrame's fields.
enum {
  FIELD_BUFFERS,
  FIELD_TABLES,
  FIELD_STRIDES,
  FIELD_ORIGINS,
  FIELD_VOCABULARY_SIZES,
  FIELD_WATCHER,
  FIELD_SCRATCH,
  FIELD_RANDOM_KEY,
  FIELD_LOSS_SCALE,
  FIELD_TRAINING,
  FIELD_SMOOTHING,
  FIELD_ANCHOR,
  FIELD_COUNT
};

int space_number(PlanCode *code, Axes space) {
  SeqSpace wanted = {.kind = space.kind, .rank = space.count};
  for (int i = 0; i < space.count; i++)
    wanted.ports[i] = code->plan->graph->signature->axes.items[space.list[i]].port;
  EACH(known, code->spaces)
    if (!memcmp(&known, &wanted, sizeof wanted)) return known_index;
  PUSH(code->e->arena, code->spaces, wanted);
  return code->spaces.count - 1;
}

static int table_number(PlanCode *code, SeqTable table) {
  void **number = map_place(code->e->arena, &code->table_numbers, &table, sizeof table);
  if (!*number) {
    *number = NEW(code->e->arena, int, code->tables.count);
    PUSH(code->e->arena, code->tables, table);
  }
  return *(int *)*number;
}

Frame begin_kernel(PlanCode *code, const Kernel *kernel) {
  Emitter *e = code->e;
  const char *path = kernel->nodes.items[kernel->nodes.count - 1]->path;
  arena_clear(e->scratch);
  const char *name = arena_format(e->scratch, "k%07d:%s:%.200s", e->kernel_count++,
                                  kernel_kind_name(kernel->kind), path ? path : "");
  LLVMValueRef function = begin_function(e, name, "ppii");
  return (Frame){e,
                 code,
                 code->plan,
                 kernel->space,
                 function,
                 .first_row = index_from_i32(e, LLVMGetParam(function, 2)),
                 .end_row = index_from_i32(e, LLVMGetParam(function, 3))};
}

LLVMValueRef end_kernel(Frame *frame) {
  LLVMBuildRetVoid(frame->e->ir);
  return merge_with_twin(frame->e, frame->function);
}

static LLVMValueRef load_field(Frame *frame, int field) {
  Emitter *e = frame->e;
  LLVMTypeRef types[FIELD_COUNT] = {e->ptr, e->ptr, e->ptr, e->ptr, e->ptr, e->ptr,
                                    e->ptr, e->i32, e->f32, e->f32, e->f32, e->f32};
  LLVMTypeRef type = LLVMStructTypeInContext(e->context, types, FIELD_COUNT, false);
  LLVMBasicBlockRef here = rewind_to(e, NULL);
  LLVMValueRef value = LLVMBuildLoad2(
      e->ir, types[field],
      LLVMBuildStructGEP2(e->ir, type, LLVMGetParam(frame->function, 0), (unsigned)field, ""), "");
  resume(e, here);
  return value;
}

Index frame_operand(Frame *frame, int value) {
  Emitter *e = frame->e;
  if (frame->stream) return index_of(e, value);
  LLVMBasicBlockRef here = rewind_to(e, NULL);
  Index operand = index_load(e, (Ptr){LLVMGetParam(frame->function, 1)}, index_of(e, frame->operands.count));
  PUSH(e->scratch, frame->operands, value);
  resume(e, here);
  return operand;
}

// An entry of one of the frame's arrays, loaded once as the kernel starts.
static LLVMValueRef fetch(Frame *frame, int field, int number) {
  Emitter *e = frame->e;
  int key[] = {field, number};
  void **loaded = map_place(e->scratch, &frame->loaded, key, sizeof key);
  if (*loaded) return *loaded;
  LLVMBasicBlockRef here = rewind_to(e, NULL);
  Ptr array = {load_field(frame, field)};
  Index at = frame_operand(frame, number);
  *loaded = field == FIELD_BUFFERS || field == FIELD_TABLES ? ptr_load(e, array, at).ref
                                                            : index_load(e, array, at).ref;
  resume(e, here);
  return *loaded;
}

LLVMValueRef frame_watcher(Frame *frame) { return load_field(frame, FIELD_WATCHER); }
Ptr frame_scratch(Frame *frame, int floats) {
  if (frame->stream) return stream_scratch(frame, floats);
  if (floats > frame->e->scratch_floats) frame->e->scratch_floats = floats;
  return (Ptr){load_field(frame, FIELD_SCRATCH)};
}
LLVMValueRef frame_random_key(Frame *frame) {
  return frame->stream ? LLVMConstInt(frame->e->i32, frame->stream->image->random_key, false)
                       : load_field(frame, FIELD_RANDOM_KEY);
}
LLVMValueRef frame_number(Frame *frame, Op op) {
  return load_field(frame, op == OP_LOSS_SCALE ? FIELD_LOSS_SCALE
                           : op == OP_TRAINING ? FIELD_TRAINING
                           : op == OP_ANCHOR   ? FIELD_ANCHOR
                                               : FIELD_SMOOTHING);
}

Index frame_size(Frame *frame, Size size) {
  Emitter *e = frame->e;
  if (frame->stream) return index_of(e, size_given(size, frame->stream->image->vocabulary_sizes));
  Index total = index_of(e, size.fixed);
  for (const SizeTerm *term = size.terms; term; term = term->next)
    total = index_add(
        e, total,
        index_mul(e, index_of(e, term->scale), (Index){fetch(frame, FIELD_VOCABULARY_SIZES, term->port)}));
  return total;
}

Index frame_length(Frame *frame, Shape shape) {
  Index rows = frame_size(frame, shape.sizes[0]);
  return index_mul(frame->e, rows, frame_size(frame, shape.sizes[1]));
}

Index table_entry(Frame *frame, SeqTable table, Index row) {
  if (frame->stream) return stream_fact(frame, table, row);
  table.space = space_number(frame->code, frame->space);
  return index_load(frame->e, (Ptr){fetch(frame, FIELD_TABLES, table_number(frame->code, table))}, row);
}

static SeqTable describe_table(Frame *frame, Axes target, const Node *through) {
  SeqTable table = {.kind = SEQ_TABLE_SAME, .target = space_number(frame->code, target)};
  for (int i = 0; i < target.count; i++) table.from[i] = axes_find(frame->space, target.list[i]);
  if (!through) return table;
  int moved = axes_find(target, through->axis);
  if (through->op == OP_RENAME) {
    table.from[moved] = axes_find(frame->space, through->payload);
    return table;
  }
  table.axis = moved;
  if (through->op == OP_FIRST || through->op == OP_LAST) {
    table.kind = through->op == OP_FIRST ? SEQ_TABLE_FIRST : SEQ_TABLE_LAST;
    table.from[moved] = -1;
  } else {
    table.kind = through->op == OP_REVERSE ? SEQ_TABLE_REVERSE : SEQ_TABLE_SHIFT;
    table.amount = through->payload;
  }
  return table;
}

static Index origin_of(Frame *frame, const Buffer *buffer, Axes space, const Node *through) {
  if (buffer->keep == SEQ_KEEP_ALL) return index_of(frame->e, 0);
  SeqOrigin origin = SEQ_ORIGIN_STEP;
  bool looks_back = through && through->op == OP_DELAY && through->axis == space.list[0];
  if (buffer->keep == SEQ_KEEP_TWO_STEPS) origin = looks_back ? SEQ_ORIGIN_BEFORE : SEQ_ORIGIN_NOW;
  if (buffer->keep == SEQ_KEEP_BLOCK) origin = looks_back ? SEQ_ORIGIN_BLOCK_BEFORE : SEQ_ORIGIN_BLOCK;
  return (Index){
      fetch(frame, FIELD_ORIGINS, (space_number(frame->code, space) * SEQ_ORIGIN_COUNT) + (int)origin)};
}

Rows locate_rows(Frame *frame, const Node *node, Index row, const Node *through) {
  Emitter *e = frame->e;
  const Placement *placement = placement_of(frame->plan, node);
  if (placement->kind == PLACED_INLINE) { // a slice
    Rows rows = locate_rows(frame, node->inputs[0], row, through);
    rows.start = ptr_add(e, rows.start, frame_size(frame, node->offset[0]));
    return rows;
  }
  if (frame->stream) return locate_in_stream(frame, node, row, through);
  const Buffer *buffer = &frame->plan->buffers.items[placement->buffer];
  Rows rows = {.start = {fetch(frame, FIELD_BUFFERS, placement->buffer)}, .stride = index_of(e, 0)};
  if (placement->space.kind == SEQ_SPACE_SINGLE || buffer->keep == SEQ_KEEP_ROW) return rows;

  int64_t width = 0;
  bool fixed = index_is_constant(frame_length(frame, node->shape), &width);
  rows.stride =
      fixed ? index_of(e, seq_row_stride(width)) : (Index){fetch(frame, FIELD_STRIDES, placement->buffer)};
  if (through || !axes_equal(placement->space, frame->space))
    row = table_entry(frame, describe_table(frame, placement->space, through), row);
  Index stored_at = index_add(e, row, origin_of(frame, buffer, placement->space, through));
  if (through && through->op != OP_REVERSE && through->op != OP_RENAME) {
    rows.exists = index_less(e, index_of(e, -1), row);
    stored_at = index_select(e, rows.exists, stored_at, index_of(e, 0));
  }
  rows.start = ptr_add(e, rows.start, index_mul(e, stored_at, rows.stride));
  return rows;
}
