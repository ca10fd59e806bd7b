// Typed values and loops over the LLVM C API, so that an emitter reads like the loop that it emits.
#pragma once

#include "base/map.h"
#include "codegen/target.h"
#include "ir/shape.h"

#include <llvm-c/Core.h>

typedef struct {
  LLVMValueRef ref;
} Vec; // floats; a lone number is a vector of one
typedef struct {
  LLVMValueRef ref;
} Index; // i64
typedef struct {
  LLVMValueRef ref;
} Ptr;
typedef struct {
  LLVMValueRef ref;
} Flag; // i1, or a vector of them; a NULL mask lets every lane through

enum { MAX_LANES = 32, LINE_FLOATS = 16 };

#define ALL_LANES ((Flag){NULL})

typedef struct {
  Arena *arena;
  const VectorUnit *unit;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef ir;
  LLVMTypeRef f32, i32, i64, ptr;
  const Target *target;
  const char *suffix;     // of the names in one of a library's sets of kernels
  int instructions;       // as needed_instructions
  SeqPrecision precision; // of the product being emitted,
  Ptr workspace;          // and where it may keep copies of its operands
  int workspace_floats;   // the most that one has asked for
  Arena *scratch;         // lasts until the next function begins
  Map functions;          // by the address of their loop IR
} Emitter;

// To a function or a call.
void add_attribute(Emitter *e, LLVMValueRef function, const char *name);

static inline bool is_32_bit_arm(const Emitter *e) {
  return architecture_of(e->target) == ARCH_ARMV7 || architecture_of(e->target) == ARCH_CORTEX_M;
}

// An internal function with no result, with the emitter at its start. `parameters` has a letter for each:
// p for a pointer, i for an i32, x for an Index, and a digit for a pointer into that address space.
LLVMValueRef begin_function(Emitter *e, const char *name, const char *parameters);

// A function that many kernels call. The statement that follows emits its body, the first time only, with the
// function's parameters in `values`.
typedef struct {
  LLVMValueRef ref;
  LLVMBasicBlockRef caller; // while the body is being emitted
} SharedFunction;

SharedFunction shared_begin(Emitter *e, const char *name, const char *parameters, LLVMValueRef *values);
void shared_end(Emitter *e, SharedFunction *function);
#define SHARED_FUNCTION(e, function, name, parameters, values)                                               \
  SharedFunction function = shared_begin(e, name, parameters, values);                                       \
  for (; (function).caller; shared_end(e, &(function)))

void call_function(Emitter *e, LLVMValueRef function, LLVMValueRef *arguments);
// `overloads` are the types that the intrinsic's name is mangled with.
LLVMValueRef call_intrinsic(Emitter *e, const char *name, LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *arguments);
LLVMBasicBlockRef new_block(Emitter *e, const char *name);

// Emits at the end of an earlier block, or with NULL the entry block, until `resume`. That is how what a loop
// does not change leaves it.
LLVMBasicBlockRef rewind_to(Emitter *e, LLVMBasicBlockRef block);
void resume(Emitter *e, LLVMBasicBlockRef block);

// A variable, which LLVM turns into registers.
Ptr new_variable(Emitter *e, LLVMValueRef initial);
LLVMValueRef variable_get(Emitter *e, Ptr variable);
void variable_set(Emitter *e, Ptr variable, LLVMValueRef value);

Index index_of(Emitter *e, int64_t value);
Index index_add(Emitter *e, Index a, Index b);
Index index_sub(Emitter *e, Index a, Index b);
Index index_mul(Emitter *e, Index a, Index b);
Index index_div(Emitter *e, Index a, Index b); // both not negative
Index index_div_up(Emitter *e, Index a, Index b);
Index index_min(Emitter *e, Index a, Index b);
Index index_max(Emitter *e, Index a, Index b);
Index index_select(Emitter *e, Flag which, Index yes, Index no);
Flag index_less(Emitter *e, Index a, Index b);
Index index_from_i32(Emitter *e, LLVMValueRef value);
static inline LLVMValueRef as_i32(Emitter *e, Index index) {
  return LLVMBuildTrunc(e->ir, index.ref, e->i32, "");
}
Index index_load(Emitter *e, Ptr int32s, Index at);
// Whether the value is known now, and if so what it is.
bool index_is_constant(Index index, int64_t *value);
bool index_is(Index index, int64_t value);

Ptr ptr_add(Emitter *e, Ptr floats, Index count);
Ptr ptr_load(Emitter *e, Ptr pointers, Index at);
Ptr ptr_select(Emitter *e, Flag which, Ptr yes, Ptr no);
static inline Ptr ptr_null(Emitter *e) { return (Ptr){LLVMConstNull(e->ptr)}; }
static inline Flag ptr_exists(Emitter *e, Ptr ptr) { return (Flag){LLVMBuildIsNotNull(e->ir, ptr.ref, "")}; }
// Into the second level of cache. To write, it also takes the line from other cores.
void prefetch(Emitter *e, Ptr address, bool to_write);

static inline int lanes_of(LLVMValueRef vector) { return (int)LLVMGetVectorSize(LLVMTypeOf(vector)); }
static inline LLVMValueRef lane_of(Emitter *e, LLVMValueRef vector, int lane) {
  return LLVMBuildExtractElement(e->ir, vector, index_of(e, lane).ref, "");
}
// `picks` count through the lanes of `a`, and on through those of `b`.
LLVMValueRef shuffle(Emitter *e, LLVMValueRef a, LLVMValueRef b, const int *picks, int count);
// A scalar, or a vector of one, in every lane.
LLVMValueRef splat(Emitter *e, LLVMValueRef value, int lanes);
// The i32s first, first + 1, ...
LLVMValueRef count_from(Emitter *e, Index first, int lanes);
// The lanes whose column, counted from `column`, is less than `end`.
Flag lanes_before(Emitter *e, Index column, Index end, int lanes);

Vec vec_constant(Emitter *e, double value, int lanes);
static inline Vec vec_like(Emitter *e, Vec other, double value) {
  return vec_constant(e, value, lanes_of(other.ref));
}
// Lanes outside the mask are neither read nor written, and load as 0.
Vec vec_load(Emitter *e, Ptr address, int lanes, Flag mask);
void vec_store(Emitter *e, Ptr address, Vec value, Flag mask);
Vec vec_broadcast(Emitter *e, Ptr address, int lanes);
Vec vec_add(Emitter *e, Vec a, Vec b);
Vec vec_sub(Emitter *e, Vec a, Vec b);
Vec vec_mul(Emitter *e, Vec a, Vec b);
Vec vec_div(Emitter *e, Vec a, Vec b);
Vec vec_fma(Emitter *e, Vec a, Vec b, Vec c); // a * b + c, fused where the processor can
Vec vec_min(Emitter *e, Vec a, Vec b);        // both keep a NaN in `a`
Vec vec_max(Emitter *e, Vec a, Vec b);
Vec vec_select(Emitter *e, Flag which, Vec yes, Vec no);
Flag vec_compare(Emitter *e, LLVMRealPredicate predicate, Vec a, Vec b);
Vec vec_intrinsic(Emitter *e, const char *name, Vec x);
// Folds the lanes into a vector of one.
Vec vec_reduce(Emitter *e, Vec x, Vec (*combine)(Emitter *, Vec, Vec));

// Lane i is the sum of vectors[i]. There are as many as each has lanes, and they are written over.
Vec vec_sum_each(Emitter *e, Vec *vectors, int lanes);

typedef struct {
  Index at;
  Index end, step;
  LLVMValueRef counter; // which `at` is, or is widened from
  LLVMBasicBlockRef body, after;
  bool open;
  bool stays_rolled; // a GPU's assembler unrolls what it can, which takes registers
} Loop;

Loop loop_begin(Emitter *e, Index first, Index end, Index step, bool may_be_empty);
void loop_end(Emitter *e, Loop *loop);
// for (name.at = first; name.at < end; name.at += name.step)
#define EMIT_FOR(e, name, first, end, step) EMIT_LOOP(e, name, first, end, step, true)
// The same, where `first` is known to be less than `end`.
#define EMIT_DO(e, name, first, end, step) EMIT_LOOP(e, name, first, end, step, false)
#define EMIT_LOOP(e, name, ...)                                                                              \
  for (Loop name = loop_begin(e, __VA_ARGS__); (name).open;                                                  \
       loop_end(e, &(name))) /* NOLINT(bugprone-macro-parentheses) */

LLVMBasicBlockRef if_begin(Emitter *e, Flag condition);
LLVMBasicBlockRef if_end(Emitter *e, LLVMBasicBlockRef after);
#define EMIT_IF(e, condition)                                                                                \
  for (LLVMBasicBlockRef after_if = if_begin(e, condition); after_if; after_if = if_end(e, after_if))

// Emits `body` for each vector of columns up to `width`, with a mask where the last is not whole.
typedef void ColumnBody(void *context, Index column, Flag mask);
void for_each_vector(Emitter *e, Index width, int lanes, ColumnBody *body, void *context);
// The same from `first` on. With `masks_all` there is one loop, and otherwise the last vector is apart.
void for_each_vector_in(Emitter *e, Index first, Index end, int lanes, bool masks_all, ColumnBody *body,
                        void *context);
