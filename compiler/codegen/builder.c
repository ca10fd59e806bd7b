#include "codegen/builder.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MAX_PARAMETERS = 16 };

static LLVMAttributeRef attribute_named(Emitter *e, const char *name, uint64_t value) {
  return LLVMCreateEnumAttribute(e->context, LLVMGetEnumAttributeKindForName(name, strlen(name)), value);
}

void add_attribute(Emitter *e, LLVMValueRef function, const char *name) {
  (LLVMIsACallInst(function) ? LLVMAddCallSiteAttribute : LLVMAddAttributeAtIndex)(
      function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, attribute_named(e, name, 0));
}

static void add_setting(Emitter *e, LLVMValueRef function, const char *key, const char *value) {
  LLVMAddAttributeAtIndex(
      function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
      LLVMCreateStringAttribute(e->context, key, (unsigned)strlen(key), value, (unsigned)strlen(value)));
}

static void suit_target(Emitter *e, LLVMValueRef function) {
  enum { TABLES_FOR_EVERY_INSTRUCTION = 2 };
  const System *system = e->target->system;
  if (e->target->dispatches) {
    add_setting(e, function, "target-cpu", e->target->cpu);
    add_setting(e, function, "target-features", e->target->features);
  }
  if (system->walks_frames) add_setting(e, function, "frame-pointer", "non-leaf");
  if (system->unwinds_by_tables)
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            attribute_named(e, "uwtable", TABLES_FOR_EVERY_INSTRUCTION));
}

LLVMValueRef begin_function(Emitter *e, const char *name, const char *parameters) {
  LLVMTypeRef types[MAX_PARAMETERS];
  unsigned count = 0;
  for (; parameters[count]; count++)
    types[count] = parameters[count] == 'p'   ? e->ptr
                   : parameters[count] == 'i' ? e->i32
                   : parameters[count] == 'x'
                       ? e->i64
                       : LLVMPointerTypeInContext(e->context, (unsigned)(parameters[count] - '0'));
  LLVMValueRef function = LLVMAddFunction(
      e->module, name, LLVMFunctionType(LLVMVoidTypeInContext(e->context), types, count, false));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMSetUnnamedAddress(function, LLVMGlobalUnnamedAddr);
  add_attribute(e, function, "nounwind");
  suit_target(e, function);

  // The entry block is kept for variables, and for what is loaded once.
  LLVMPositionBuilderAtEnd(e->ir, LLVMAppendBasicBlockInContext(e->context, function, "entry"));
  LLVMBasicBlockRef body = new_block(e, "start");
  LLVMBuildBr(e->ir, body);
  resume(e, body);
  return function;
}

SharedFunction shared_begin(Emitter *e, const char *name, const char *parameters, LLVMValueRef *values) {
  name = arena_format(e->scratch, "seq.%s%s", name, e->suffix); // which no C function can be called
  SharedFunction function = {LLVMGetNamedFunction(e->module, name), NULL};
  if (!function.ref) {
    function.caller = LLVMGetInsertBlock(e->ir);
    function.ref = begin_function(e, name, parameters);
  }
  LLVMGetParams(function.ref, values);
  return function;
}

void shared_end(Emitter *e, SharedFunction *function) {
  LLVMBuildRetVoid(e->ir);
  resume(e, function->caller);
  function->caller = NULL;
}

void call_function(Emitter *e, LLVMValueRef function, LLVMValueRef *arguments) {
  LLVMBuildCall2(e->ir, LLVMGlobalGetValueType(function), function, arguments, LLVMCountParams(function), "");
}

LLVMValueRef call_intrinsic(Emitter *e, const char *name, LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *arguments) {
  LLVMValueRef function = LLVMGetIntrinsicDeclaration(e->module, LLVMLookupIntrinsicID(name, strlen(name)),
                                                      overloads, (size_t)overload_count);
  return LLVMBuildCall2(e->ir, LLVMGlobalGetValueType(function), function, arguments,
                        LLVMCountParams(function), "");
}

static LLVMValueRef current_function(Emitter *e) {
  return LLVMGetBasicBlockParent(LLVMGetInsertBlock(e->ir));
}

LLVMBasicBlockRef new_block(Emitter *e, const char *name) {
  return LLVMAppendBasicBlockInContext(e->context, current_function(e), name);
}

void resume(Emitter *e, LLVMBasicBlockRef block) {
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
  if (terminator)
    LLVMPositionBuilderBefore(e->ir, terminator);
  else
    LLVMPositionBuilderAtEnd(e->ir, block);
}

LLVMBasicBlockRef rewind_to(Emitter *e, LLVMBasicBlockRef block) {
  LLVMBasicBlockRef current = LLVMGetInsertBlock(e->ir);
  resume(e, block ? block : LLVMGetEntryBasicBlock(current_function(e)));
  return current;
}

Ptr new_variable(Emitter *e, LLVMValueRef initial) {
  LLVMBasicBlockRef here = rewind_to(e, NULL);
  Ptr variable = {LLVMBuildAlloca(e->ir, LLVMTypeOf(initial), "")};
  resume(e, here);
  variable_set(e, variable, initial);
  return variable;
}

LLVMValueRef variable_get(Emitter *e, Ptr variable) {
  return LLVMBuildLoad2(e->ir, LLVMGetAllocatedType(variable.ref), variable.ref, "");
}
void variable_set(Emitter *e, Ptr variable, LLVMValueRef value) {
  LLVMBuildStore(e->ir, value, variable.ref);
}

Index index_of(Emitter *e, int64_t value) { return (Index){LLVMConstInt(e->i64, (uint64_t)value, true)}; }
Index index_add(Emitter *e, Index a, Index b) { return (Index){LLVMBuildNSWAdd(e->ir, a.ref, b.ref, "")}; }
Index index_sub(Emitter *e, Index a, Index b) { return (Index){LLVMBuildNSWSub(e->ir, a.ref, b.ref, "")}; }
Index index_mul(Emitter *e, Index a, Index b) { return (Index){LLVMBuildNSWMul(e->ir, a.ref, b.ref, "")}; }
Index index_div(Emitter *e, Index a, Index b) { return (Index){LLVMBuildUDiv(e->ir, a.ref, b.ref, "")}; }
Index index_div_up(Emitter *e, Index a, Index b) {
  return index_div(e, index_add(e, a, index_sub(e, b, index_of(e, 1))), b);
}
Flag index_less(Emitter *e, Index a, Index b) {
  return (Flag){LLVMBuildICmp(e->ir, LLVMIntSLT, a.ref, b.ref, "")};
}
Index index_select(Emitter *e, Flag which, Index yes, Index no) {
  return (Index){LLVMBuildSelect(e->ir, which.ref, yes.ref, no.ref, "")};
}
Index index_min(Emitter *e, Index a, Index b) { return index_select(e, index_less(e, a, b), a, b); }
Index index_max(Emitter *e, Index a, Index b) { return index_select(e, index_less(e, a, b), b, a); }
Index index_from_i32(Emitter *e, LLVMValueRef value) {
  return (Index){LLVMBuildSExt(e->ir, value, e->i64, "")};
}

static LLVMValueRef load_element(Emitter *e, LLVMTypeRef type, Ptr array, Index at) {
  return LLVMBuildLoad2(e->ir, type, LLVMBuildGEP2(e->ir, type, array.ref, &at.ref, 1, ""), "");
}

Index index_load(Emitter *e, Ptr int32s, Index at) {
  return index_from_i32(e, load_element(e, e->i32, int32s, at));
}

bool index_is_constant(Index index, int64_t *value) {
  if (LLVMIsAConstantInt(index.ref)) *value = LLVMConstIntGetSExtValue(index.ref);
  return LLVMIsAConstantInt(index.ref);
}

bool index_is(Index index, int64_t value) {
  int64_t known = 0;
  return index_is_constant(index, &known) && known == value;
}

Ptr ptr_add(Emitter *e, Ptr floats, Index count) {
  return (Ptr){LLVMBuildGEP2(e->ir, e->f32, floats.ref, &count.ref, 1, "")};
}
Ptr ptr_load(Emitter *e, Ptr pointers, Index at) { return (Ptr){load_element(e, e->ptr, pointers, at)}; }
Ptr ptr_select(Emitter *e, Flag which, Ptr yes, Ptr no) {
  return (Ptr){LLVMBuildSelect(e->ir, which.ref, yes.ref, no.ref, "")};
}

static LLVMValueRef int32(Emitter *e, int value) { return LLVMConstInt(e->i32, (uint64_t)value, true); }

void prefetch(Emitter *e, Ptr address, bool to_write) {
  // With moderate locality, as data.
  call_intrinsic(e, "llvm.prefetch", &e->ptr, 1,
                 (LLVMValueRef[]){address.ref, int32(e, to_write), int32(e, 2), int32(e, 1)});
}

LLVMValueRef shuffle(Emitter *e, LLVMValueRef a, LLVMValueRef b, const int *picks, int count) {
  LLVMValueRef constants[MAX_LANES];
  for (int i = 0; i < count; i++) constants[i] = int32(e, picks[i]);
  return LLVMBuildShuffleVector(e->ir, a, b, LLVMConstVector(constants, (unsigned)count), "");
}

// Lanes first, first + step, ... of a vector.
static LLVMValueRef pick_lanes(Emitter *e, LLVMValueRef vector, int first, int step, int count) {
  int picks[MAX_LANES];
  for (int i = 0; i < count; i++) picks[i] = first + (i * step);
  return shuffle(e, vector, LLVMGetPoison(LLVMTypeOf(vector)), picks, count);
}

LLVMValueRef splat(Emitter *e, LLVMValueRef value, int lanes) {
  if (LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVectorTypeKind)
    value = LLVMBuildInsertElement(e->ir, LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), 1)), value,
                                   int32(e, 0), "");
  return lanes_of(value) == lanes ? value : pick_lanes(e, value, 0, 0, lanes);
}

static LLVMValueRef splat_index(Emitter *e, Index index, int lanes) {
  return splat(e, LLVMBuildTrunc(e->ir, index.ref, e->i32, ""), lanes);
}

LLVMValueRef count_from(Emitter *e, Index first, int lanes) {
  LLVMValueRef steps[MAX_LANES];
  for (int i = 0; i < lanes; i++) steps[i] = int32(e, i);
  return LLVMBuildAdd(e->ir, splat_index(e, first, lanes), LLVMConstVector(steps, (unsigned)lanes), "");
}

Flag lanes_before(Emitter *e, Index column, Index end, int lanes) {
  return (Flag){LLVMBuildICmp(e->ir, LLVMIntSLT, count_from(e, index_of(e, 0), lanes),
                              splat_index(e, index_sub(e, end, column), lanes), "")};
}

Vec vec_constant(Emitter *e, double value, int lanes) {
  return (Vec){splat(e, LLVMConstReal(e->f32, value), lanes)};
}

// Slices start anywhere, so only a float's own alignment is promised.
Vec vec_load(Emitter *e, Ptr address, int lanes, Flag mask) {
  LLVMTypeRef type = LLVMVectorType(e->f32, (unsigned)lanes);
  if (mask.ref)
    return (Vec){call_intrinsic(
        e, "llvm.masked.load", (LLVMTypeRef[]){type, e->ptr}, 2,
        (LLVMValueRef[]){address.ref, int32(e, sizeof(float)), mask.ref, LLVMConstNull(type)})};
  LLVMValueRef load = LLVMBuildLoad2(e->ir, type, address.ref, "");
  LLVMSetAlignment(load, sizeof(float));
  return (Vec){load};
}

void vec_store(Emitter *e, Ptr address, Vec value, Flag mask) {
  if (!mask.ref)
    LLVMSetAlignment(LLVMBuildStore(e->ir, value.ref, address.ref), sizeof(float));
  else
    call_intrinsic(e, "llvm.masked.store", (LLVMTypeRef[]){LLVMTypeOf(value.ref), e->ptr}, 2,
                   (LLVMValueRef[]){value.ref, address.ref, int32(e, sizeof(float)), mask.ref});
}

Vec vec_broadcast(Emitter *e, Ptr address, int lanes) {
  return (Vec){splat(e, LLVMBuildLoad2(e->ir, e->f32, address.ref, ""), lanes)};
}

// No fast-math flag but this one: -inf is part of the language, and sums keep their order.
static Vec contractible(LLVMValueRef value) {
  if (LLVMIsAInstruction(value)) LLVMSetFastMathFlags(value, LLVMFastMathAllowContract);
  return (Vec){value};
}

Vec vec_add(Emitter *e, Vec a, Vec b) { return contractible(LLVMBuildFAdd(e->ir, a.ref, b.ref, "")); }
Vec vec_sub(Emitter *e, Vec a, Vec b) { return contractible(LLVMBuildFSub(e->ir, a.ref, b.ref, "")); }
Vec vec_mul(Emitter *e, Vec a, Vec b) { return contractible(LLVMBuildFMul(e->ir, a.ref, b.ref, "")); }
Vec vec_div(Emitter *e, Vec a, Vec b) { return (Vec){LLVMBuildFDiv(e->ir, a.ref, b.ref, "")}; }

Vec vec_fma(Emitter *e, Vec a, Vec b, Vec c) {
  return (Vec){call_intrinsic(e, "llvm.fmuladd", (LLVMTypeRef[]){LLVMTypeOf(a.ref)}, 1,
                              (LLVMValueRef[]){a.ref, b.ref, c.ref})};
}

Flag vec_compare(Emitter *e, LLVMRealPredicate predicate, Vec a, Vec b) {
  return (Flag){LLVMBuildFCmp(e->ir, predicate, a.ref, b.ref, "")};
}
Vec vec_select(Emitter *e, Flag which, Vec yes, Vec no) {
  return which.ref ? (Vec){LLVMBuildSelect(e->ir, which.ref, yes.ref, no.ref, "")} : yes;
}
Vec vec_min(Emitter *e, Vec a, Vec b) { return vec_select(e, vec_compare(e, LLVMRealOLT, b, a), b, a); }
Vec vec_max(Emitter *e, Vec a, Vec b) { return vec_select(e, vec_compare(e, LLVMRealOGT, b, a), b, a); }
Vec vec_intrinsic(Emitter *e, const char *name, Vec x) {
  return (Vec){call_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(x.ref)}, 1, &x.ref)};
}

Vec vec_reduce(Emitter *e, Vec x, Vec (*combine)(Emitter *, Vec, Vec)) {
  for (int half = lanes_of(x.ref) / 2; half > 0; half /= 2) {
    Vec low = {pick_lanes(e, x.ref, 0, 1, half)}, high = {pick_lanes(e, x.ref, half, 1, half)};
    x = combine(e, low, high);
  }
  return x;
}

// Adds the two halves of each of `a` and `b`, a span of lanes at a time, and takes a unit from each in turn.
static Vec add_halves(Emitter *e, Vec a, Vec b, int unit, int span) {
  int lanes = lanes_of(a.ref), picks[2][MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    int turn = i % span / unit;
    picks[0][i] = (turn % 2 * lanes) + (i / span * span) + (turn / 2 * unit) + (i % unit);
    picks[1][i] = picks[0][i] + (span / 2);
  }
  Vec low = {shuffle(e, a.ref, b.ref, picks[0], lanes)};
  return vec_add(e, low, (Vec){shuffle(e, a.ref, b.ref, picks[1], lanes)});
}

// Shuffles are cheapest within four lanes, so the rounds with most vectors stay there.
Vec vec_sum_each(Emitter *e, Vec *vectors, int lanes) {
  for (int unit = 1; unit < lanes; unit *= 2)
    for (int i = 0; i < lanes / unit; i += 2)
      vectors[i / 2] = add_halves(e, vectors[i], vectors[i + 1], unit, unit < 4 && lanes > 4 ? 4 : lanes);
  return vectors[0];
}

// An index has 64 bits everywhere, as a stream's position needs them. Most loops can do with a register's.
static bool counts_narrowly(const Emitter *e, Index first, Index end) {
  enum { MOST = 1 << 30 };
  int64_t from = 0, to = 0;
  return is_32_bit_arm(e) && index_is_constant(first, &from) && index_is_constant(end, &to) && from > -MOST &&
         to < MOST;
}

// The test is at the foot, and once more before the loop unless it cannot fail there.
Loop loop_begin(Emitter *e, Index first, Index end, Index step, bool may_be_empty) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(e->ir);
  Loop loop = {
      .end = end, .step = step, .body = new_block(e, "for"), .after = new_block(e, "done"), .open = true};
  if (may_be_empty)
    LLVMBuildCondBr(e->ir, index_less(e, first, end).ref, loop.body, loop.after);
  else
    LLVMBuildBr(e->ir, loop.body);
  resume(e, loop.body);
  LLVMValueRef start = counts_narrowly(e, first, end) ? as_i32(e, first) : first.ref;
  loop.counter = LLVMBuildPhi(e->ir, LLVMTypeOf(start), "");
  LLVMAddIncoming(loop.counter, &start, &before, 1);
  loop.at.ref = LLVMBuildSExtOrBitCast(e->ir, loop.counter, e->i64, "");
  return loop;
}

// A loop's metadata starts with itself.
static void forbid_unrolling(Emitter *e, LLVMValueRef branch) {
  const char hint[] = "llvm.loop.unroll.disable", kind[] = "llvm.loop";
  LLVMMetadataRef text = LLVMMDStringInContext2(e->context, hint, sizeof hint - 1);
  LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(e->context, NULL, 0),
                             LLVMMDNodeInContext2(e->context, &text, 1)};
  LLVMMetadataRef loop = LLVMMDNodeInContext2(e->context, parts, COUNT_OF(parts));
  LLVMMetadataReplaceAllUsesWith(parts[0], loop);
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, kind, sizeof kind - 1),
                  LLVMMetadataAsValue(e->context, loop));
}

void loop_end(Emitter *e, Loop *loop) {
  LLVMBasicBlockRef last = LLVMGetInsertBlock(e->ir);
  LLVMTypeRef type = LLVMTypeOf(loop->counter);
  LLVMValueRef next =
      LLVMBuildNSWAdd(e->ir, loop->counter, LLVMBuildTruncOrBitCast(e->ir, loop->step.ref, type, ""), "");
  LLVMAddIncoming(loop->counter, &next, &last, 1);
  int64_t step = 0;
  bool hits_end = index_is_constant(loop->step, &step) && step == 1;
  LLVMValueRef goes_on = LLVMBuildICmp(e->ir, hits_end ? LLVMIntNE : LLVMIntSLT, next,
                                       LLVMBuildTruncOrBitCast(e->ir, loop->end.ref, type, ""), ""),
               branch = LLVMBuildCondBr(e->ir, goes_on, loop->body, loop->after);
  if (loop->stays_rolled) forbid_unrolling(e, branch);
  LLVMMoveBasicBlockAfter(loop->after, last);
  resume(e, loop->after);
  loop->open = false;
}

LLVMBasicBlockRef if_begin(Emitter *e, Flag condition) {
  LLVMBasicBlockRef body = new_block(e, "do"), after = new_block(e, "done");
  LLVMBuildCondBr(e->ir, condition.ref, body, after);
  resume(e, body);
  return after;
}

LLVMBasicBlockRef if_end(Emitter *e, LLVMBasicBlockRef after) {
  LLVMMoveBasicBlockAfter(after, LLVMGetInsertBlock(e->ir));
  LLVMBuildBr(e->ir, after);
  resume(e, after);
  return NULL;
}

void for_each_vector_in(Emitter *e, Index first, Index end, int lanes, bool masks_all, ColumnBody *body,
                        void *context) {
  Index step = index_of(e, lanes), width = index_sub(e, end, first);
  int64_t fixed = 0;
  bool known = index_is_constant(width, &fixed), has_tail = !known || fixed % lanes;
  if (has_tail && masks_all) {
    EMIT_FOR(e, column, first, end, step) body(context, column.at, lanes_before(e, column.at, end, lanes));
    return;
  }
  Index whole = index_sub(e, end, (Index){LLVMBuildSRem(e->ir, width.ref, step.ref, "")});
  if (!known || fixed >= lanes)
    EMIT_FOR(e, column, first, whole, step) body(context, column.at, ALL_LANES);
  if (has_tail)
    EMIT_IF(e, index_less(e, whole, end)) body(context, whole, lanes_before(e, whole, end, lanes));
}

// One masked loop is half the code of a loop and a tail.
void for_each_vector(Emitter *e, Index width, int lanes, ColumnBody *body, void *context) {
  for_each_vector_in(e, index_of(e, 0), width, lanes, e->unit->cheap_masks, body, context);
}
