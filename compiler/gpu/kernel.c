// A kernel's frame: its parameters, where each thread is, and its ways to memory.
#include "gpu/kernel.h"

#include <ctype.h>
#include <string.h>

// Arithmetic

Index short_quotient(Emitter *e, Index a, Index b) {
  return (Index){LLVMBuildZExt(e->ir, LLVMBuildUDiv(e->ir, as_i32(e, a), as_i32(e, b), ""), e->i64, "")};
}

Index short_remainder(Emitter *e, Index a, Index b) {
  return (Index){LLVMBuildZExt(e->ir, LLVMBuildURem(e->ir, as_i32(e, a), as_i32(e, b), ""), e->i64, "")};
}

Index turns_after(Emitter *e, Workers workers, Index first) {
  Index ahead = index_sub(e, workers.count, short_remainder(e, first, workers.count));
  return short_remainder(e, index_add(e, workers.rank, ahead), workers.count);
}

// Memory

Vec load_floats(Emitter *e, Ptr address, int count) {
  LLVMValueRef load = LLVMBuildLoad2(e->ir, LLVMVectorType(e->f32, (unsigned)count), address.ref, "");
  LLVMSetAlignment(load, (unsigned)count * sizeof(float));
  return (Vec){load};
}

void store_floats(Emitter *e, Ptr address, Vec floats) {
  LLVMSetAlignment(LLVMBuildStore(e->ir, floats.ref, address.ref),
                   (unsigned)lanes_of(floats.ref) * sizeof(float));
}

void mark_constant(Emitter *e, LLVMValueRef load) {
  LLVMSetMetadata(load, LLVMGetMDKindIDInContext(e->context, "invariant.load", strlen("invariant.load")),
                  LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, NULL, 0)));
}

static Vec load_float(Emitter *e, Ptr address, bool is_constant) {
  LLVMValueRef load = LLVMBuildLoad2(e->ir, e->f32, address.ref, "");
  if (is_constant) mark_constant(e, load);
  return (Vec){splat(e, load, 1)};
}

Vec load_float_if(Emitter *e, Flag is_there, Ptr address, bool is_constant) {
  if (!is_there.ref) return load_float(e, address, is_constant);
  Ptr found = new_variable(e, vec_constant(e, 0, 1).ref);
  EMIT_IF(e, is_there) variable_set(e, found, load_float(e, address, is_constant).ref);
  return (Vec){variable_get(e, found)};
}

Vec with_lane(Emitter *e, Vec vector, int lane, Vec number) {
  return (Vec){
      LLVMBuildInsertElement(e->ir, vector.ref, lane_of(e, number.ref, 0), index_of(e, lane).ref, "")};
}

Vec shuffle_number(Emitter *e, Vec number, int bits) {
  LLVMValueRef arguments[] = {lane_of(e, number.ref, 0), as_i32(e, index_of(e, bits))};
  return (Vec){splat(e, call_primitive(e, GPU_SHUFFLE, arguments), 1)};
}

int take_shared(KernelEmitter *k, int floats) {
  enum { QUAD = 4 };
  int start = k->shared_floats;
  k->shared_floats += (floats + QUAD - 1) / QUAD * QUAD;
  return start;
}

// Parameters

LLVMValueRef launch_field(const KernelEmitter *k, LLVMTypeRef type, size_t offset) {
  Emitter *e = k->e;
  LLVMValueRef at = index_of(e, (int64_t)offset).ref;
  LLVMValueRef field =
      LLVMBuildGEP2(e->ir, LLVMInt8TypeInContext(e->context), LLVMGetParam(k->function, 0), &at, 1, "");
  if (type != e->ptr) return LLVMBuildLoad2(e->ir, type, field, "");
  // From this, LLVM can tell that all that is reached through it is global.
  LLVMValueRef address = LLVMBuildIntToPtr(e->ir, LLVMBuildLoad2(e->ir, e->i64, field, ""),
                                           LLVMPointerTypeInContext(e->context, GLOBAL_SPACE), "");
  return LLVMBuildAddrSpaceCast(e->ir, address, e->ptr, "");
}

Index launch_int(const KernelEmitter *k, size_t offset) {
  return index_from_i32(k->e, launch_field(k, k->e->i32, offset));
}

LLVMValueRef take_word(KernelEmitter *k, SeqWord word) {
  size_t offset = offsetof(SeqLaunch, words) + ((size_t)k->words.count * sizeof(uint64_t));
  PUSH(k->e->arena, k->words, word);
  return launch_field(k, word.kind == SEQ_WORD_BUFFER || word.kind == SEQ_WORD_ARRAY ? k->e->ptr : k->e->i64,
                      offset);
}

// The frame

void sync_group(const KernelEmitter *k) {
  Emitter *e = k->e;
  if (k->source->grouping == SEQ_GROUP_BLOCK) {
    call_primitive(e, GPU_SYNC_BLOCK, NULL);
    return;
  }
  Index arrivals = index_add(e, (Index){variable_get(e, k->arrivals)}, k->blocks.count), two = index_of(e, 2);
  variable_set(e, k->arrivals, arrivals.ref);
  EMIT_IF(e, index_less(e, k->blocks.count, two)) call_primitive(e, GPU_SYNC_BLOCK, NULL);
  EMIT_IF(e, index_less(e, index_of(e, 1), k->blocks.count)) {
    Ptr counter = ptr_add(e, (Ptr){launch_field(k, e->ptr, offsetof(SeqLaunch, counters))},
                          index_mul(e, k->groups.rank, index_of(e, SEQ_COUNTER_STRIDE)));
    call_primitive(e, GPU_SYNC_GROUP, (LLVMValueRef[]){counter.ref, as_i32(e, arrivals)});
  }
}

// PTX allows only letters, digits and underscores. A profiler shows these names.
static const char *name_kernel(Emitter *e, const Function *source) {
  char *name = arena_format(e->arena, "k%d_%.60s", (int)e->functions.count, source->name);
  for (char *letter = name; *letter; letter++)
    if (!isascii(*letter) || !isalnum(*letter)) *letter = '_';
  return name;
}

static Index ask(Emitter *e, Primitive primitive) {
  return (Index){LLVMBuildZExt(e->ir, call_primitive(e, primitive, NULL), e->i64, "")};
}

KernelEmitter begin_kernel(Emitter *e, const Function *source) {
  arena_clear(e->scratch);
  KernelEmitter k = {e, source, begin_function(e, name_kernel(e, source), "p"), .block_stage = -1,
                     .warp_stage = -1};
  *map_place(e->arena, &e->functions, &source, sizeof source) = k.function;
  Index lanes = index_of(e, SEQ_WARP), warps = index_of(e, source->warps), all = ask(e, GPU_BLOCKS);
  k.thread = ask(e, GPU_THREAD);
  k.block = ask(e, GPU_BLOCK);
  k.lane = short_remainder(e, k.thread, lanes);
  k.warp = short_quotient(e, k.thread, lanes);
  k.shared = (Ptr){call_primitive(e, GPU_SHARED, NULL)};
  if (source->grouping == SEQ_GROUP_NONE || source->grouping == SEQ_GROUP_GRID) {
    k.groups = (Workers){index_of(e, 0), index_of(e, 1)};
    k.blocks = (Workers){k.block, all};
  } else {
    Index size = source->grouping == SEQ_GROUP_BLOCK ? index_of(e, 1)
                                                     : launch_int(&k, offsetof(SeqLaunch, group_blocks));
    k.groups = (Workers){short_quotient(e, k.block, size), short_quotient(e, all, size)};
    k.blocks = (Workers){short_remainder(e, k.block, size), size};
  }
  k.warps = (Workers){index_add(e, index_mul(e, k.blocks.rank, warps), k.warp),
                      index_mul(e, k.blocks.count, warps)};
  k.arrivals = new_variable(e, index_of(e, 0).ref);
  k.dealt = new_variable(e, index_of(e, 0).ref);
  return k;
}

SeqGpuKernel end_kernel(KernelEmitter *k) {
  LLVMBuildRetVoid(k->e->ir);
  size_t length = 0;
  return (SeqGpuKernel){.name = arena_format(k->e->arena, "%s", LLVMGetValueName2(k->function, &length)),
                        .words = k->words.items,
                        .residents = k->source->residents.items,
                        .word_count = k->words.count,
                        .resident_count = k->source->residents.count,
                        .grouping = k->source->grouping,
                        .warps = k->source->warps,
                        .shared_bytes = k->shared_floats * (int32_t)sizeof(float)};
}
