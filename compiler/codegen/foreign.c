// Calls of C code. The kernel lists the address of each operand's row, so that nothing is copied: a query
// that meets many keys is one row with many pointers to it, and so is its gradient.
#include "codegen/kernels.h"

enum { ROWS_A_CALL = 256 };

// What becomes a SeqOperand.
typedef struct {
  const Node *value, *gradient; // the latter is NULL going forward
  bool is_weight;
  Ptr values, gradients; // unless it is a weight, arrays of row addresses
} Operand;

typedef struct {
  Frame *frame;
  const Foreign *foreign;
  const Node *node;
  Operand *operands; // the result last
  int count;
  Ptr in, out;
} Call;

LLVMValueRef foreign_function(Emitter *e, const Foreign *foreign, bool backward) {
  const char *name = foreign_symbol(e->arena, foreign->name, backward);
  LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
  if (function) return function;
  LLVMTypeRef parameters[] = {e->i32, e->ptr, e->ptr};
  return LLVMAddFunction(e->module, name,
                         LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 3, false));
}

static LLVMTypeRef operand_type(Emitter *e) {
  return LLVMStructTypeInContext(e->context, (LLVMTypeRef[]){e->ptr, e->ptr, e->i32, e->i32}, 4, false);
}

static Ptr new_array(Emitter *e, LLVMTypeRef item, int count) {
  LLVMBasicBlockRef here = rewind_to(e, NULL);
  Ptr array = {LLVMBuildAlloca(e->ir, LLVMArrayType2(item, (uint64_t)count), "")};
  resume(e, here);
  return array;
}

static void store_item(Emitter *e, Ptr array, Index at, LLVMValueRef item) {
  LLVMBuildStore(e->ir, item, LLVMBuildGEP2(e->ir, LLVMTypeOf(item), array.ref, &at.ref, 1, ""));
}

static LLVMValueRef as_i32(Emitter *e, Index index) { return LLVMBuildTrunc(e->ir, index.ref, e->i32, ""); }

static LLVMValueRef describe(const Call *call, Operand *operand) {
  Frame *frame = call->frame;
  Emitter *e = frame->e;
  const Node *stored[] = {operand->value, operand->gradient};
  Ptr *given[] = {&operand->values, &operand->gradients};
  for (int i = 0; i < 2; i++)
    *given[i] = !stored[i]           ? (Ptr){LLVMConstNull(e->ptr)}
                : operand->is_weight ? locate_rows(frame, stored[i], index_of(e, 0), NULL).start
                                     : new_array(e, e->ptr, ROWS_A_CALL);
  Shape shape = operand->value->shape;
  LLVMValueRef fields[] = {operand->values.ref, operand->gradients.ref, as_i32(e, frame_length(frame, shape)),
                           as_i32(e, frame_size(frame, shape.sizes[1]))};
  LLVMValueRef record = LLVMGetPoison(operand_type(e));
  for (unsigned i = 0; i < COUNT_OF(fields); i++)
    record = LLVMBuildInsertValue(e->ir, record, fields[i], i, "");
  return record;
}

// The result's operand comes first here, so that the settings follow the others as in the header's struct.
static void describe_operands(Call *call) {
  Emitter *e = call->frame->e;
  int last = call->count - 1;
  call->out = new_array(e, operand_type(e), call->count + call->foreign->settings.count);
  store_item(e, call->out, index_of(e, 0), describe(call, &call->operands[last]));
  call->in.ref =
      LLVMBuildGEP2(e->ir, operand_type(e), call->out.ref, (LLVMValueRef[]){index_of(e, 1).ref}, 1, "");
  for (int i = 0; i < last; i++) store_item(e, call->in, index_of(e, i), describe(call, &call->operands[i]));

  Ptr settings = {
      LLVMBuildGEP2(e->ir, operand_type(e), call->in.ref, (LLVMValueRef[]){index_of(e, last).ref}, 1, "")};
  LLVMTypeRef f64 = LLVMDoubleTypeInContext(e->context);
  EACH(setting, call->foreign->settings)
    store_item(e, settings, index_of(e, setting_index),
               setting.size.terms ? LLVMBuildSIToFP(e->ir, frame_size(call->frame, setting.size).ref, f64, "")
                                  : LLVMConstReal(f64, setting.number));
}

static void list_row(const Call *call, Index row, Ptr listed) {
  Frame *frame = call->frame;
  Emitter *e = frame->e;
  Index at = {variable_get(e, listed)};
  for (const Operand *operand = call->operands; operand < call->operands + call->count; operand++) {
    if (operand->is_weight) continue;
    store_item(e, operand->values, at, locate_rows(frame, operand->value, row, NULL).start.ref);
    if (operand->gradient)
      store_item(e, operand->gradients, at, locate_rows(frame, operand->gradient, row, NULL).start.ref);
  }
  variable_set(e, listed, index_add(e, at, index_of(e, 1)).ref);
}

static Flag has_gradient(const Call *call, Index row) {
  Emitter *e = call->frame->e;
  const Node *size = call->node->inputs[call->node->input_count - 1];
  LLVMValueRef number =
      LLVMBuildLoad2(e->ir, e->f32, locate_rows(call->frame, size, row, NULL).start.ref, "");
  return (Flag){LLVMBuildFCmp(e->ir, LLVMRealUNE, number, LLVMConstNull(e->f32), "")};
}

static void tell_watcher(const Call *call, LLVMValueRef rows) {
  Emitter *e = call->frame->e;
  LLVMValueRef watcher = frame_watcher(call->frame);
  LLVMValueRef arguments[] = {watcher, as_i32(e, frame_operand(call->frame, call->node->payload)), rows,
                              call->in.ref, call->out.ref};
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(e->context),
                                      (LLVMTypeRef[]){e->ptr, e->i32, e->i32, e->ptr, e->ptr}, 5, false);
  EMIT_IF(e, (Flag){LLVMBuildIsNotNull(e->ir, watcher, "")})
    LLVMBuildCall2(e->ir, type, ptr_load(e, (Ptr){watcher}, index_of(e, 0)).ref, arguments, 5, "");
}

static Call gather_operands(Frame *frame, const Kernel *kernel) {
  const Node *node = kernel->nodes.items[0];
  const Foreign *foreign = &frame->plan->graph->signature->foreigns.items[node->payload];
  int count = foreign->operands.count;
  bool backward = node->op == OP_FOREIGN_BACKWARD;
  Operand *operands = NEW_ARRAY(frame->e->arena, Operand, count + 1);
  // A gradient that nothing needs goes to the backward node's own memory, so C never sees a null pointer.
  for (int i = 0; i < count; i++)
    operands[i] = (Operand){node->inputs[i], backward ? node : NULL, .is_weight = i >= foreign->input_count};
  EACH(share, kernel->nodes)
    if (share != node) operands[share->payload].gradient = share;
  operands[count].value = backward ? node->inputs[count] : node;
  operands[count].gradient = backward ? node->inputs[count + 1] : NULL;
  return (Call){frame, foreign, node, operands, .count = count + 1};
}

void emit_foreign(Frame *frame, const Kernel *kernel) {
  Emitter *e = frame->e;
  Call call = gather_operands(frame, kernel);
  bool backward = call.node->op == OP_FOREIGN_BACKWARD;
  describe_operands(&call);
  Index zero = index_of(e, 0), most = index_of(e, ROWS_A_CALL);
  EMIT_FOR(e, block, frame->first_row, frame->end_row, most) {
    Ptr listed = new_variable(e, zero.ref);
    EMIT_FOR(e, row, block.at, index_min(e, frame->end_row, index_add(e, block.at, most)), index_of(e, 1)) {
      if (backward) {
        EMIT_IF(e, has_gradient(&call, row.at)) list_row(&call, row.at, listed);
      } else {
        list_row(&call, row.at, listed);
      }
    }
    Index rows = {variable_get(e, listed)};
    EMIT_IF(e, index_less(e, zero, rows)) {
      if (backward) tell_watcher(&call, as_i32(e, rows));
      call_function(e, foreign_function(e, call.foreign, backward),
                    (LLVMValueRef[]){as_i32(e, rows), call.in.ref, call.out.ref});
    }
  }
}
