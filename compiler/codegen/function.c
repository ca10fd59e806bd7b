// A tile becomes a vector, an extent its mask, and tasks a plain loop. The lowering has already put each
// value where it belongs, so little is decided here, and little is left for LLVM's middle end.
#include "codegen/function.h"

#include "codegen/contract.h"
#include "codegen/indices.h"
#include "codegen/records.h"
#include "codegen/vector_math.h"
#include "lower/stream.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS_A_CALL = 256 };

// What an instruction has beside its value.
typedef struct {
  Ptr variable; // a CARRY's
  Flag mask;    // an EXTENT's
} Emitted;

// The call of C code whose body is being emitted.
typedef struct {
  const Instruction *instruction;
  Ptr in, out;     // SeqOperands
  LIST(Ptr) lists; // of row addresses, in the order of a PASS's operands
  Ptr listed;      // how many each has
} OpenCall;

typedef struct {
  Emitter *e;
  const Function *source;
  LLVMValueRef function;
  LLVMValueRef *values; // by id. A CARRY's is what it holds as its turn begins
  Emitted *emitted;     // the same
  OpenCall call;
} FunctionEmitter;

static LLVMValueRef value_of(const FunctionEmitter *f, const Instruction *at) { return f->values[at->id]; }
static Index index_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return (Index){value_of(f, at->operands[i])};
}
static Ptr ptr_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return at->operands[i] ? (Ptr){value_of(f, at->operands[i])} : ptr_null(f->e);
}
static Flag flag_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return (Flag){value_of(f, at->operands[i])};
}
// Spread to the instruction's own width.
static Vec vec_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return (Vec){splat(f->e, value_of(f, at->operands[i]), at->width)};
}

static Flag mask_of(const FunctionEmitter *f, const Instruction *at) {
  const Instruction *extent = at->operands[at->operand_count - 1];
  return extent ? f->emitted[extent->id].mask : ALL_LANES;
}

// What the function is given

static Ptr frame_field(const FunctionEmitter *f, size_t offset) {
  return (Ptr){record_field(f->e, &frame_record, LLVMGetParam(f->function, 0), offset)};
}

static Ptr frame_pointer(const FunctionEmitter *f, size_t offset) {
  return ptr_load(f->e, frame_field(f, offset), index_of(f->e, 0));
}

static Index emit_argument(const FunctionEmitter *f, SeqTaskField field) {
  if (f->source->is_of_stream) return (Index){LLVMGetParam(f->function, field == SEQ_TASK_FIRST ? 1 : 2)};
  return index_load(f->e, (Ptr){LLVMGetParam(f->function, 2)}, index_of(f->e, field));
}

// A loadable library's is where the state's head says.
static Ptr image_of(const FunctionEmitter *f, bool is_loaded) {
  Emitter *e = f->e;
  if (is_loaded)
    return ptr_load(e, ptr_add(e, (Ptr){LLVMGetParam(f->function, 0)}, index_of(e, HEAD_WEIGHTS_OFFSET)),
                    index_of(e, 0));
  LLVMValueRef image = LLVMGetNamedGlobal(e->module, "seq_image");
  if (image) return (Ptr){image};
  image = LLVMAddGlobal(e->module, LLVMArrayType2(e->f32, 0), "seq_image");
  LLVMSetVisibility(image, LLVMHiddenVisibility);
  LLVMSetAlignment(image, LINE_FLOATS * sizeof(float));
  return (Ptr){image};
}

static Ptr new_array(Emitter *e, LLVMTypeRef item, int count) {
  LLVMBasicBlockRef here = rewind_to(e, NULL);
  Ptr array = {LLVMBuildAlloca(e->ir, LLVMArrayType2(item, (uint64_t)count), "")};
  resume(e, here);
  return array;
}

static Ptr emit_scratch(Emitter *e, int floats) {
  int width = floats < e->unit->lanes ? floats : e->unit->lanes;
  return new_array(e, LLVMVectorType(e->f32, (unsigned)width), (floats + width - 1) / width);
}

// Tiles

static Vec (*combiner_for(Op op))(Emitter *, Vec, Vec) { return op == OP_MAX ? vec_max : vec_add; }

static Vec emit_map(const FunctionEmitter *f, const Instruction *at) {
  Vec inputs[3] = {{0}};
  for (int i = 0; i < at->operand_count; i++) inputs[i] = vec_in(f, at, i);
  return emit_arithmetic(f->e, at->op, inputs);
}

// 32-bit ARM would call a function. The low half has a sign, so that a small index is exact.
static LLVMValueRef index_as_float(Emitter *e, Index index) {
  if (!is_32_bit_arm(e)) return LLVMBuildSIToFP(e->ir, index.ref, e->f32, "");
  LLVMValueRef low = as_i32(e, index);
  Index high = {
      LLVMBuildAShr(e->ir, index_sub(e, index, index_from_i32(e, low)).ref, index_of(e, 32).ref, "")};
  LLVMValueRef upper = LLVMBuildFMul(e->ir, LLVMBuildSIToFP(e->ir, as_i32(e, high), e->f32, ""),
                                     LLVMConstReal(e->f32, 0x1p32), "");
  return LLVMBuildFAdd(e->ir, upper, LLVMBuildSIToFP(e->ir, low, e->f32, ""), "");
}

// A stream's position may pass 32 bits, and a column never does.
static LLVMValueRef emit_counting(Emitter *e, Index first, int width) {
  if (width == 1) return splat(e, index_as_float(e, first), 1);
  return LLVMBuildSIToFP(e->ir, count_from(e, first, width), LLVMVectorType(e->f32, (unsigned)width), "");
}

static Vec emit_reduction(const FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->e;
  Vec tile = {value_of(f, at->operands[0])};
  tile = vec_select(e, mask_of(f, at), tile, vec_like(e, tile, at->op == OP_MAX ? -INFINITY : 0));
  return vec_reduce(e, tile, combiner_for(at->op));
}

static Vec emit_sums(const FunctionEmitter *f, const Instruction *at) {
  Vec tiles[MAX_LANES] = {{0}};
  for (int i = 0; i < at->width; i++) tiles[i] = vec_in(f, at, i);
  return vec_sum_each(f->e, tiles, at->width);
}

static void emit_write(const FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->e;
  Vec value = vec_in(f, at, 1);
  if (at->kind == DO_ADD_TO)
    value = combiner_for(at->op)(e, vec_load(e, ptr_in(f, at, 0), at->width, mask_of(f, at)), value);
  vec_store(e, ptr_in(f, at, 0), value, mask_of(f, at));
}

// Products

static Matrix matrix_of(const FunctionEmitter *f, const Instruction *at) {
  if (!at) return (Matrix){ptr_null(f->e), .stride = index_of(f->e, 0)};
  return (Matrix){ptr_in(f, at, 0), index_in(f, at, 1), index_in(f, at, 2), index_in(f, at, 3)};
}

// Products keep copies of their operands here.
static void ready_products(const FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->e;
  e->precision = at->precision;
  e->workspace = f->source->is_of_stream
                     ? ptr_add(e, (Ptr){LLVMGetParam(f->function, 0)}, index_of(e, f->source->scratch_offset))
                     : frame_pointer(f, offsetof(SeqFrame, scratch));
}

static void emit_contract(const FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->e;
  ready_products(f, at);
  Contraction product = {matrix_of(f, at->operands[CONTRACT_A]), .stream_rows = (int)at->integer};
  for (int i = 0; i < count_parts(at); i++) {
    Instruction *const *part = part_of(at, i);
    PUSH(e->scratch, product.parts,
         (ContractPart){matrix_of(f, part[PART_B]), matrix_of(f, part[PART_START]),
                        matrix_of(f, part[PART_C])});
  }
  if (part_of(at, 0)[PART_B]->is_padded) {
    EACH(part, product.parts)
      emit_pair_product(e, product.a, at->operands[CONTRACT_A]->is_transposed, part,
                        part_of(at, part_index)[PART_B]->is_transposed ? (int)at->integer : 0);
  } else if (at->operands[CONTRACT_A]->is_transposed) {
    emit_outer_product(e, &product);
  } else if (part_of(at, 0)[PART_B]->kind == DO_PANELS) {
    Index panel = index_in(f, part_of(at, 0)[PART_B], 1);
    product.first_column = index_mul(e, index_in(f, at, CONTRACT_FIRST_PANEL), panel);
    product.end_column = index_mul(e, index_in(f, at, CONTRACT_END_PANEL), panel);
    if (part_of(at, 0)[PART_B]->is_balanced)
      product.balance = end_of_panels(e, matrix_of(f, part_of(at, 0)[PART_B]));
    if (at->operands[CONTRACT_TURN]) product.turn = index_in(f, at, CONTRACT_TURN);
    emit_packed_product(e, &product);
  } else {
    EACH(part, product.parts) emit_small_product(e, product.a, part);
  }
}

// C code

LLVMValueRef foreign_function(Emitter *e, const char *symbol) {
  LLVMValueRef function = LLVMGetNamedFunction(e->module, symbol);
  if (function) return function;
  LLVMTypeRef parameters[] = {e->i32, e->ptr, e->ptr};
  return LLVMAddFunction(e->module, symbol,
                         LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 3, false));
}

static Ptr item_of(Emitter *e, LLVMTypeRef type, Ptr array, Index at) {
  return (Ptr){LLVMBuildGEP2(e->ir, type, array.ref, &at.ref, 1, "")};
}
static void store_item(Emitter *e, Ptr array, Index at, LLVMValueRef item) {
  LLVMBuildStore(e->ir, item, item_of(e, LLVMTypeOf(item), array, at).ref);
}

static void describe_operand(FunctionEmitter *f, Instruction *const *about, Ptr operand) {
  Emitter *e = f->e;
  const size_t offsets[CALL_OPERANDS] = {[CALL_SIZE] = offsetof(SeqOperand, size),
                                         [CALL_COLUMNS] = offsetof(SeqOperand, columns),
                                         [CALL_VALUE] = offsetof(SeqOperand, value),
                                         [CALL_GRADIENT] = offsetof(SeqOperand, gradient)};
  for (CallOperand i = 0; i < CALL_OPERANDS; i++) {
    LLVMValueRef field = about[i] ? value_of(f, about[i]) : ptr_null(e).ref;
    if (i < CALL_VALUE) {
      field = as_i32(e, (Index){field});
    } else if (!about[CALL_VALUE]) {
      if (i == CALL_VALUE || f->call.instruction->is_backward) field = new_array(e, e->ptr, ROWS_A_CALL).ref;
      PUSH(e->scratch, f->call.lists, (Ptr){field});
    }
    LLVMBuildStore(e->ir, field, record_field(e, &operand_record, operand.ref, offsets[i]));
  }
}

// The result's operand comes first here, so that the settings follow the others as in the header's struct.
static void open_call(FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->e;
  LLVMTypeRef type = record_type(e, &operand_record), f64 = LLVMDoubleTypeInContext(e->context);
  int count = (int)at->integer, first_setting = 1 + (count * CALL_OPERANDS);
  Ptr out = new_array(e, type, count + at->operand_count - first_setting);
  f->call = (OpenCall){at, item_of(e, type, out, index_of(e, 1)), out,
                       .listed = new_variable(e, index_of(e, 0).ref)};
  for (int i = 0; i < count; i++)
    describe_operand(f, call_operand(at, i), item_of(e, type, out, index_of(e, (i + 1) % count)));
  Ptr settings = item_of(e, type, out, index_of(e, count));
  for (int i = first_setting; i < at->operand_count; i++)
    store_item(e, settings, index_of(e, i - first_setting),
               at->operands[i]->kind == DO_NUMBER ? LLVMConstReal(f64, at->operands[i]->number)
                                                  : LLVMBuildSIToFP(e->ir, index_in(f, at, i).ref, f64, ""));
}

static void tell_watcher(const FunctionEmitter *f, LLVMValueRef rows) {
  Emitter *e = f->e;
  Ptr watcher = frame_pointer(f, offsetof(SeqFrame, watcher));
  LLVMValueRef arguments[] = {watcher.ref, as_i32(e, index_in(f, f->call.instruction, 0)), rows,
                              f->call.in.ref, f->call.out.ref};
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(e->context),
                                      (LLVMTypeRef[]){e->ptr, e->i32, e->i32, e->ptr, e->ptr}, 5, false);
  EMIT_IF(e, ptr_exists(e, watcher))
    LLVMBuildCall2(e->ir, type, ptr_load(e, watcher, index_of(e, 0)).ref, arguments, 5, "");
}

// Calls it on the rows that are listed, if there are so many.
static void flush_call(const FunctionEmitter *f, int least_rows) {
  Emitter *e = f->e;
  const OpenCall *call = &f->call;
  if (!call->instruction) abort(); // the verifier has seen that each PASS lies in a CALL
  Index rows = {variable_get(e, call->listed)};
  EMIT_IF(e, index_less(e, index_of(e, least_rows - 1), rows)) {
    if (call->instruction->is_backward) tell_watcher(f, as_i32(e, rows));
    call_function(e, foreign_function(e, call->instruction->symbol),
                  (LLVMValueRef[]){as_i32(e, rows), call->in.ref, call->out.ref});
    variable_set(e, call->listed, index_of(e, 0).ref);
  }
}

static void emit_pass(const FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->e;
  Index row = {variable_get(e, f->call.listed)};
  EACH(list, f->call.lists)
    if (at->operands[list_index]) store_item(e, list, row, ptr_in(f, at, list_index).ref);
  variable_set(e, f->call.listed, index_add(e, row, index_of(e, 1)).ref);
  flush_call(f, ROWS_A_CALL);
}

// Loops

static void emit_block(FunctionEmitter *f, const Block *block);

typedef struct {
  FunctionEmitter *f;
  const Instruction *loop;
  Index end;
} LoopBody;

static void emit_turn(void *context, Index position, Flag mask) {
  const LoopBody *body = context;
  FunctionEmitter *f = body->f;
  Emitter *e = f->e;
  int step = body->loop->width;
  EACH(at, body->loop->body->instructions) {
    if (at->kind == DO_INDUCTION) f->values[at->id] = position.ref;
    if (at->kind != DO_EXTENT) continue;
    Index extent = index_of(e, step);
    if (mask.ref || !step) extent = index_sub(e, body->end, position);
    if (mask.ref) extent = index_min(e, extent, index_of(e, step));
    f->values[at->id] = extent.ref;
    f->emitted[at->id].mask = mask;
  }
  emit_block(f, body->loop->body);
}

static bool has_inner_loop(const Instruction *loop) {
  EACH(at, loop->body->instructions)
    if (at->body) return true;
  return false;
}

static void emit_loop(FunctionEmitter *f, const Instruction *loop) {
  Emitter *e = f->e;
  Index first = index_in(f, loop, 0), end = index_in(f, loop, 1);
  LoopBody body = {f, loop, end};
  EACH(at, loop->body->instructions)
    if (at->kind == DO_CARRY) f->emitted[at->id].variable = new_variable(e, vec_in(f, at, 0).ref);
  if (!loop->width) {
    emit_turn(&body, first, ALL_LANES);
  } else if (loop->width == 1) {
    EMIT_FOR(e, turn, first, end, index_of(e, 1)) emit_turn(&body, turn.at, ALL_LANES);
  } else {
    // To have the whole tiles go without masks doubles the code, which pays only in an innermost loop.
    // A stream reads at once what it has written, and would wait for every masked store.
    bool masks_cheaply = e->unit->cheap_masks && !f->source->is_of_stream;
    for_each_vector_in(e, first, end, loop->width, masks_cheaply || has_inner_loop(loop), emit_turn, &body);
  }
}

// Instructions

// NULL if it has no value, or has it from its loop.
static LLVMValueRef emit_instruction(FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->e;
  switch (at->kind) {
  CASES_OF_INDICES:
    return emit_index_work(e, at, f->values);
  case DO_ARGUMENT: return emit_argument(f, (SeqTaskField)at->integer).ref;
  case DO_OPERAND: return index_load(e, (Ptr){LLVMGetParam(f->function, 1)}, index_of(e, at->slot)).ref;
  case DO_SEED: return index_load(e, frame_field(f, offsetof(SeqFrame, random_key)), index_of(e, 0)).ref;
  case DO_ARRAY: return ptr_load(e, frame_pointer(f, offsetof(SeqFrame, arrays)), index_in(f, at, 0)).ref;
  case DO_LOOKUP: return index_load(e, ptr_in(f, at, 0), index_in(f, at, 1)).ref;
  case DO_BUFFER: return ptr_load(e, frame_pointer(f, offsetof(SeqFrame, buffers)), index_in(f, at, 0)).ref;
  case DO_STATE: return LLVMGetParam(f->function, 0);
  case DO_IMAGE: return image_of(f, at->integer).ref;
  case DO_SCRATCH: return emit_scratch(e, at->width).ref;
  case DO_NUMBER: return vec_constant(e, at->number, 1).ref;
  case DO_SCALAR:
    return vec_load(e, ptr_add(e, frame_field(f, offsetof(SeqFrame, scalars)), index_of(e, at->integer)), 1,
                    ALL_LANES)
        .ref;
  case DO_COUNT_FROM: return emit_counting(e, index_in(f, at, 0), at->width);
  case DO_RANDOM: {
    LLVMValueRef key = splat(e, as_i32(e, index_in(f, at, 0)), at->width);
    return emit_uniform(e, emit_subkey(e, key, count_from(e, index_in(f, at, 1), at->width))).ref;
  }
  case DO_MAP: return emit_map(f, at).ref;
  case DO_PICK: {
    Vec yes = vec_in(f, at, 1);
    return vec_select(e, flag_in(f, at, 0), yes, vec_in(f, at, 2)).ref;
  }
  case DO_REDUCE: return emit_reduction(f, at).ref;
  case DO_SUM_EACH: return emit_sums(f, at).ref;
  case DO_LOAD: return vec_load(e, ptr_in(f, at, 0), at->width, mask_of(f, at)).ref;
  case DO_CARRY: return variable_get(e, f->emitted[at->id].variable);
  case DO_RESULT: return variable_get(e, f->emitted[at->operands[0]->id].variable);
  case DO_YIELD:
    variable_set(e, f->emitted[at->operands[0]->id].variable,
                 vec_select(e, mask_of(f, at), vec_in(f, at, 1), vec_in(f, at, 0)).ref);
    break;
  case DO_STORE:
  case DO_ADD_TO: emit_write(f, at); break;
  case DO_PREFETCH: prefetch(e, ptr_in(f, at, 0), at->integer); break;
  case DO_FOR:
  case DO_TASKS: emit_loop(f, at); break;
  case DO_IF:
    EMIT_IF(e, flag_in(f, at, 0)) emit_block(f, at->body);
    break;
  case DO_CONTRACT: emit_contract(f, at); break;
  case DO_PACK:
    ready_products(f, at);
    emit_packing(e, matrix_of(f, at->operands[0]), at->operands[0]->is_transposed,
                 matrix_of(f, at->operands[1]));
    break;
  case DO_CALL:
    open_call(f, at);
    emit_block(f, at->body);
    flush_call(f, 1);
    break;
  case DO_PASS: emit_pass(f, at); break;
  case DO_INVOKE:
    call_function(
        e, map_find(&e->functions, &at->callee, sizeof at->callee),
        (LLVMValueRef[]){LLVMGetParam(f->function, 0), index_in(f, at, 0).ref, index_in(f, at, 1).ref});
    break;
  case DO_WORKSPACE: // the verifier has seen that these three are only on a GPU
  case DO_RESIDENT:
  case DO_BARRIER:
  case DO_MATRIX:
  case DO_PANELS:
  case DO_INDUCTION:
  case DO_EXTENT: break;
  }
  return NULL;
}

static void emit_block(FunctionEmitter *f, const Block *block) {
  EACH(at, block->instructions) {
    LLVMValueRef value = emit_instruction(f, at);
    if (value) f->values[at->id] = value;
  }
}

LLVMValueRef emit_function(Emitter *e, const Function *function) {
  arena_clear(e->scratch);
  const char *name = function->is_exported
                         ? arena_format(e->scratch, "%s%s", function->name, e->suffix)
                         : arena_format(e->scratch, "k%07d:%s", (int)e->functions.count, function->name);
  FunctionEmitter f = {e, function, begin_function(e, name, function->is_of_stream ? "pxx" : "ppp"),
                       NEW_ARRAY(e->scratch, LLVMValueRef, function->instruction_count),
                       .emitted = NEW_ARRAY(e->scratch, Emitted, function->instruction_count)};
  if (function->is_exported) {
    LLVMSetLinkage(f.function, LLVMExternalLinkage);
    LLVMSetVisibility(f.function, LLVMHiddenVisibility);
  }
  emit_block(&f, function->body);
  LLVMBuildRetVoid(e->ir);
  return *map_place(e->arena, &e->functions, &function, sizeof function) = f.function;
}
