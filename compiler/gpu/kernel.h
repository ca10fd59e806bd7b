// The inside of the GPU's back end, which turns one function of the loop IR into a kernel.
//
// A tile is a warp's: lane i has its entries i, i + 32 and so on, and a single number is the same in all
// lanes. So is every index, and a warp's lanes part ways only to leave out the end of a tile.
#pragma once

#include "gpu/primitives.h"
#include "loops/loops.h"

// Warps or groups that share some work, and this one's place among them.
typedef struct {
  Index rank, count;
} Workers;

typedef struct {
  Emitter *e;
  const Function *source;
  LLVMValueRef function;
  LIST(SeqWord) words;
  int shared_floats; // taken so far
  // Where this thread is
  Index thread, lane, warp, block; // the first three within the block
  Ptr shared;
  Workers groups;
  Workers blocks; // of its group
  Workers warps;  // of its group, or those that have the task at hand
  // Variables
  Ptr arrivals; // what the group's counter has reached at the last barrier
  Ptr dealt;    // how many tiles the products have shared out, so that the next begins with another worker
  // Shared memory, in floats
  int block_stage, warp_stage; // where products copy their operands to, or -1 until one does
  Index *resident_starts;      // [residents]
} KernelEmitter;

// kernel.c

// With the emitter at its start, and nothing of it but `source->name`, `warps` and `grouping`.
KernelEmitter begin_kernel(Emitter *e, const Function *source);
SeqGpuKernel end_kernel(KernelEmitter *k);

// A field of SeqLaunch.
LLVMValueRef launch_field(const KernelEmitter *k, LLVMTypeRef type, size_t offset);
Index launch_int(const KernelEmitter *k, size_t offset);
// Adds a parameter, which is a generic pointer if it is an address.
LLVMValueRef take_word(KernelEmitter *k, SeqWord word);
// Returns where they start.
int take_shared(KernelEmitter *k, int floats);
void sync_group(const KernelEmitter *k);

static inline Index plus_constant(Emitter *e, Index a, int64_t b) { return index_add(e, a, index_of(e, b)); }
static inline Index times_constant(Emitter *e, Index a, int64_t b) { return index_mul(e, a, index_of(e, b)); }
// Either may be ALL_LANES.
static inline Flag both(Emitter *e, Flag a, Flag b) {
  return !a.ref ? b : !b.ref ? a : (Flag){LLVMBuildAnd(e->ir, a.ref, b.ref, "")};
}
// Of numbers below 2^31, since a GPU divides wider ones slowly.
Index short_quotient(Emitter *e, Index a, Index b);
Index short_remainder(Emitter *e, Index a, Index b);
// How many turns of all the workers this one is behind the worker `first`.
Index turns_after(Emitter *e, Workers workers, Index first);

// `count` is 1, 2 or 4, and the address a multiple of so many floats.
Vec load_floats(Emitter *e, Ptr address, int count);
void store_floats(Emitter *e, Ptr address, Vec floats);
// Says that nothing writes there while the kernel runs, so that the load may pass any store.
void mark_constant(Emitter *e, LLVMValueRef load);
// Zero unless `is_there`, which may be ALL_LANES.
Vec load_float_if(Emitter *e, Flag is_there, Ptr address, bool is_constant);
Vec with_lane(Emitter *e, Vec vector, int lane, Vec number);
static inline Vec one_lane(Emitter *e, Vec vector, int lane) {
  return (Vec){splat(e, lane_of(e, vector.ref, lane), 1)};
}
// The number that the lane whose own differs in these bits has.
Vec shuffle_number(Emitter *e, Vec number, int bits);

// function.c

SeqGpuKernel emit_kernel(Emitter *e, const Function *function);

// product.c

// Entry (i, j) lies at i * strides[0] + j * strides[1].
typedef struct {
  Ptr start;
  Index strides[2], sizes[2];
} Strided;

// c = start + a @ b. The last two have a stride of 1 along their rows, and `start` may have a null pointer.
typedef struct {
  Strided a, b, start, c;
  SeqPrecision precision;
} Product;

Ptr strided_entry(Emitter *e, Strided matrix, Index row, Index column);
// Four floats that follow each other in depth, as the words that tensor cores take.
Vec narrow_quad(Emitter *e, Vec quad, SeqPrecision precision);
// Adds to a warp's 16 by 8 sums, over a depth of 16. Lane 4g + t has the words for depths 4t to 4t + 3: of
// lines g and g + 8 of one operand, and of line g of the other. Its sums are for the same two, with lines 2t
// and 2t + 1.
Vec multiply_fragments(Emitter *e, SeqPrecision precision, const Vec *long_side, Vec short_side, Vec sums);
// By all the blocks of the group.
void emit_group_product(KernelEmitter *k, Product product);
// By one warp, for up to 32 rows and columns. It has at most so many, or 0 if that is not known.
void emit_warp_product(KernelEmitter *k, Product product, const int64_t most[2]);

// resident.c

// One member of a resident matrix.
typedef struct {
  int number;
  Index member;
  int64_t depth, width;
} Resident;

void place_residents(KernelEmitter *k);
void emit_resident_copy(const KernelEmitter *k, Strided from, Resident to, SeqPrecision precision);
// `product.b` is not used.
void emit_resident_product(const KernelEmitter *k, Product product, Resident b);
