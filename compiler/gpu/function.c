// The loop IR on a GPU. Tasks that hold a barrier are shared out among the groups of blocks, and all others
// among a group's warps. Where a loop has fewer tasks than there are workers, each task gets several, which
// share out the tasks within it.
#include "codegen/indices.h"
#include "codegen/vector_math.h"
#include "gpu/kernel.h"

#include <math.h>

// With more, few blocks would fit on a multiprocessor.
enum { MOST_OWN_FLOATS = 6 << 10 };

// What an instruction has beside its value.
typedef struct {
  Ptr variable;             // a CARRY's
  bool is_whole;            // an EXTENT that is always its loop's step
  bool is_number;           // an OPERAND that is used as such, and not only to name a buffer or an array
  bool stays_global;        // a BUFFER that a product copies from
  const Instruction *guard; // a flag without which a LOAD is not needed
} Emitted;

typedef struct {
  KernelEmitter k;
  LLVMValueRef *values;                             // by id
  Emitted *emitted;                                 // the same
  int scratch_start, scratch_floats, scratch_taken; // for each warp
  int own_floats;
  Workers sharing_groups; // those that have the task at hand
  bool is_in_task;        // of warps,
  bool is_alone;          // which has only one
  bool is_in_leaf;        // a loop with no other in it
  bool is_synced;         // no lane has touched memory since the warp's last barrier
} FunctionEmitter;

static LLVMValueRef value_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return f->values[at->operands[i]->id];
}
static Index index_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return (Index){value_in(f, at, i)};
}
static Ptr ptr_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return (Ptr){value_in(f, at, i)};
}

// The entries of a tile that each lane has.
static int share_of(int width) { return (width + SEQ_WARP - 1) / SEQ_WARP; }

// Spread to the instruction's own width.
static Vec vec_in(const FunctionEmitter *f, const Instruction *at, int i) {
  return (Vec){splat(f->k.e, value_in(f, at, i), share_of(at->width))};
}

static bool holds(const Block *block, InstructionKind kind) {
  EACH(at, block->instructions)
    if (at->kind == kind || (at->body && holds(at->body, kind))) return true;
  return false;
}

// Looking ahead

static void keep_global(const FunctionEmitter *f, const Instruction *address) {
  f->emitted[address->id].stays_global = true;
  for (int i = 0; i < address->operand_count; i++)
    if (type_of(address->operands[i]) == TYPE_ADDRESS) keep_global(f, address->operands[i]);
}

// Returns the most scratch that it needs at a time. A load that a processor would make and discard is left
// out, as another warp may be writing there.
static int survey(const FunctionEmitter *f, const Block *block) {
  int own = 0, inner = 0;
  EACH(at, block->instructions) {
    if (at->kind == DO_SCRATCH) own += at->width;
    if (at->kind == DO_MATRIX) keep_global(f, at->operands[0]);
    const Instruction *load = at->kind == DO_PICK ? at->operands[1] : NULL;
    if (load && load->kind == DO_LOAD && load->use_count == 1 && at->operands[0]->id < load->id &&
        at->operands[0]->block->depth <= load->block->depth)
      f->emitted[load->id].guard = at->operands[0];
    for (int i = 0; i < at->operand_count && at->kind != DO_BUFFER && at->kind != DO_ARRAY; i++)
      if (at->operands[i]) f->emitted[at->operands[i]->id].is_number = true;
    int needed = at->body ? survey(f, at->body) : 0;
    if (needed > inner) inner = needed;
  }
  return own + inner;
}

// Addresses

static LLVMValueRef word_for(FunctionEmitter *f, SeqWordKind kind, const Instruction *number) {
  return take_word(&f->k, number->kind == DO_OPERAND ? (SeqWord){kind, number->slot, 0}
                                                     : (SeqWord){kind, -1, (int32_t)number->integer});
}

// A worker's own copy lies in shared memory, while there is room.
static Ptr emit_buffer(FunctionEmitter *f, const Instruction *at) {
  KernelEmitter *k = &f->k;
  Emitter *e = k->e;
  bool is_of_warp = at->access == ACCESS_WARP;
  int64_t floats = at->integer * (is_of_warp ? k->source->warps : 1);
  if (floats && f->own_floats + floats <= MOST_OWN_FLOATS && !f->emitted[at->id].stays_global) {
    f->own_floats += (int)floats;
    Ptr start = ptr_add(e, k->shared, index_of(e, take_shared(k, (int)floats)));
    return is_of_warp ? ptr_add(e, start, index_mul(e, k->warp, index_of(e, at->integer))) : start;
  }
  Ptr start = {word_for(f, SEQ_WORD_BUFFER, at->operands[0])};
  if (!is_of_warp && at->access != ACCESS_BLOCK) return start;
  Index stride = {word_for(f, is_of_warp ? SEQ_WORD_WARP_STRIDE : SEQ_WORD_BLOCK_STRIDE, at->operands[0])};
  Index copy =
      is_of_warp ? index_add(e, index_mul(e, k->block, index_of(e, k->source->warps)), k->warp) : k->block;
  return ptr_add(e, start, index_mul(e, copy, stride));
}

static Ptr emit_scratch(FunctionEmitter *f, int floats) {
  Emitter *e = f->k.e;
  Index own = index_mul(e, f->k.warp, index_of(e, f->scratch_floats));
  Ptr start = ptr_add(e, f->k.shared, index_add(e, own, index_of(e, f->scratch_start + f->scratch_taken)));
  f->scratch_taken += floats;
  return start;
}

static Index emit_lookup(const FunctionEmitter *f, const Instruction *at) {
  Index entry = index_load(f->k.e, ptr_in(f, at, 0), index_in(f, at, 1));
  mark_constant(f->k.e, LLVMGetOperand(entry.ref, 0));
  return entry;
}

static bool is_constant_memory(const Instruction *address) {
  if (address->kind == DO_EITHER)
    return is_constant_memory(address->operands[1]) && is_constant_memory(address->operands[2]);
  return address->kind == DO_OFFSET ? is_constant_memory(address->operands[0])
                                    : address->access == ACCESS_NONE;
}

// Tiles

// Which of a tile's entries is this lane's number `i`.
static Index entry_number(const FunctionEmitter *f, int width, int i) {
  Emitter *e = f->k.e;
  return width == 1 ? index_of(e, 0) : index_add(e, f->k.lane, index_of(e, (int64_t)i * SEQ_WARP));
}

// ALL_LANES if it always is.
static Flag is_in_tile(const FunctionEmitter *f, const Instruction *at, int width, int i) {
  Emitter *e = f->k.e;
  const Instruction *extent = at->operands[at->operand_count - 1];
  bool is_whole = !extent || f->emitted[extent->id].is_whole;
  if (width == 1 || (is_whole && (i + 1) * SEQ_WARP <= width)) return ALL_LANES;
  return index_less(e, entry_number(f, width, i),
                    is_whole ? index_of(e, width) : (Index){f->values[extent->id]});
}

// The i32s from `first` on.
static LLVMValueRef count_entries(const FunctionEmitter *f, Index first, int width) {
  Emitter *e = f->k.e;
  LLVMValueRef numbers = LLVMGetPoison(LLVMVectorType(e->i32, (unsigned)share_of(width)));
  for (int i = 0; i < share_of(width); i++)
    numbers = LLVMBuildInsertElement(
        e->ir, numbers, as_i32(e, index_add(e, first, entry_number(f, width, i))), index_of(e, i).ref, "");
  return numbers;
}

static Vec combine(Emitter *e, Op op, Vec a, Vec b) { return (op == OP_MAX ? vec_max : vec_add)(e, a, b); }

static Vec emit_map(const FunctionEmitter *f, const Instruction *at) {
  Vec inputs[3] = {{0}};
  for (int i = 0; i < at->operand_count; i++) inputs[i] = vec_in(f, at, i);
  return emit_arithmetic(f->k.e, at->op, inputs);
}

// Two lanes must come out alike even with a NaN, so both take the lower one's number first.
static Vec emit_reduction(const FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->k.e;
  int width = at->operands[0]->width;
  Vec tile = {value_in(f, at, 0)}, neutral = vec_constant(e, at->op == OP_MAX ? -INFINITY : 0, 1),
      total = tile;
  for (int i = 0; i < share_of(width); i++) {
    Vec entry = vec_select(e, is_in_tile(f, at, width, i), one_lane(e, tile, i), neutral);
    total = i ? combine(e, at->op, total, entry) : entry;
  }
  for (int bit = 1; width > 1 && bit < SEQ_WARP; bit *= 2) {
    Vec other = shuffle_number(e, total, bit);
    Flag is_upper = {
        LLVMBuildIsNotNull(e->ir, LLVMBuildAnd(e->ir, f->k.lane.ref, index_of(e, bit).ref, ""), "")};
    total = at->op == OP_ADD ? vec_add(e, total, other)
                             : vec_select(e, is_upper, vec_max(e, other, total), vec_max(e, total, other));
  }
  return total;
}

static void emit_yield(const FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->k.e;
  Vec old = vec_in(f, at, 0), next = vec_in(f, at, 1);
  for (int i = 0; i < share_of(at->width); i++) {
    Flag is_there = is_in_tile(f, at, at->width, i);
    if (is_there.ref)
      next = with_lane(e, next, i, vec_select(e, is_there, one_lane(e, next, i), one_lane(e, old, i)));
  }
  variable_set(e, f->emitted[at->operands[0]->id].variable, next.ref);
}

// Memory
//
// A warp's lanes need not keep in step, so one sees another's store only after a barrier. Within an innermost
// loop each lane keeps to its own entries of a tile. All else is taken to pass from lane to lane.

static void sync_warp(FunctionEmitter *f) {
  if (f->is_alone && !f->is_synced) call_primitive(f->k.e, GPU_SYNC_WARP, NULL);
  f->is_synced = true;
}

static Vec load_tile(FunctionEmitter *f, const Instruction *at, Flag is_wanted) {
  Emitter *e = f->k.e;
  Vec tile = vec_constant(e, 0, share_of(at->width));
  for (int i = 0; i < share_of(at->width); i++) {
    Flag is_there = both(e, is_wanted, is_in_tile(f, at, at->width, i));
    Ptr entry = ptr_add(e, ptr_in(f, at, 0), entry_number(f, at->width, i));
    tile = with_lane(e, tile, i, load_float_if(e, is_there, entry, is_constant_memory(at->operands[0])));
  }
  f->is_synced &= is_constant_memory(at->operands[0]);
  return tile;
}

// Of the threads that have the same entry, the first writes it.
static void emit_write(FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->k.e;
  bool may_cross_lanes = at->width == 1 || !f->is_in_leaf;
  Flag writes = at->width == 1 ? index_less(e, f->k.lane, index_of(e, 1)) : ALL_LANES;
  if (!f->is_alone) writes = both(e, writes, index_less(e, f->k.warps.rank, index_of(e, 1)));
  if (may_cross_lanes) sync_warp(f);
  Vec tile = vec_in(f, at, 1);
  if (at->kind == DO_ADD_TO) tile = combine(e, at->op, load_tile(f, at, writes), tile);
  for (int i = 0; i < share_of(at->width); i++) {
    Flag is_there = both(e, writes, is_in_tile(f, at, at->width, i));
    LLVMBasicBlockRef after = is_there.ref ? if_begin(e, is_there) : NULL;
    store_floats(e, ptr_add(e, ptr_in(f, at, 0), entry_number(f, at->width, i)), one_lane(e, tile, i));
    if (after) if_end(e, after);
  }
  f->is_synced = false;
  if (may_cross_lanes) sync_warp(f);
}

// Products

static Strided strided(const FunctionEmitter *f, const Instruction *matrix) {
  Emitter *e = f->k.e;
  Index one = index_of(e, 1);
  if (!matrix || matrix->kind == DO_PANELS) return (Strided){ptr_null(e), {one, one}, {one, one}};
  Index stride = index_in(f, matrix, 1), rows = index_in(f, matrix, 2), columns = index_in(f, matrix, 3);
  return matrix->is_transposed ? (Strided){ptr_in(f, matrix, 0), {one, stride}, {columns, rows}}
                               : (Strided){ptr_in(f, matrix, 0), {stride, one}, {rows, columns}};
}

static Resident resident(const FunctionEmitter *f, const Instruction *panels) {
  const Instruction *start = panels->operands[0];
  return (Resident){(int)start->integer, index_in(f, start, 0), panels->operands[2]->integer,
                    panels->operands[3]->integer};
}

static int64_t known_size(const Instruction *size) { return size->kind == DO_INTEGER ? size->integer : 0; }

static void emit_contract(FunctionEmitter *f, const Instruction *at, Instruction *const *part) {
  Product product = {strided(f, at->operands[CONTRACT_A]), strided(f, part[PART_B]),
                     strided(f, part[PART_START]), strided(f, part[PART_C]), at->precision};
  if (part[PART_B]->kind == DO_PANELS)
    emit_resident_product(&f->k, product, resident(f, part[PART_B]));
  else if (!f->is_in_task)
    emit_group_product(&f->k, product);
  else
    emit_warp_product(
        &f->k, product,
        (int64_t[]){known_size(part[PART_C]->operands[2]), known_size(part[PART_C]->operands[3])});
  f->is_synced = false;
  sync_warp(f);
}

static void emit_copy(FunctionEmitter *f, const Instruction *at) {
  Emitter *e = f->k.e;
  Strided from = strided(f, at->operands[0]), to = strided(f, at->operands[1]);
  if (at->operands[1]->kind == DO_PANELS) {
    emit_resident_copy(&f->k, from, resident(f, at->operands[1]), at->precision);
    return;
  }
  sync_warp(f);
  EMIT_FOR(e, row, index_of(e, 0), to.sizes[0], index_of(e, 1))
    EMIT_FOR(e, column, f->k.lane, to.sizes[1], index_of(e, SEQ_WARP))
      store_floats(e, strided_entry(e, to, row.at, column.at),
                   load_floats(e, strided_entry(e, from, row.at, column.at), 1));
  f->is_synced = false;
  sync_warp(f);
}

// Loops

static void emit_block(FunctionEmitter *f, const Block *block);

static void emit_turn(FunctionEmitter *f, const Instruction *loop, Index position) {
  Emitter *e = f->k.e;
  Index end = index_in(f, loop, 1), step = index_of(e, loop->width);
  int64_t length = 0;
  bool is_whole = loop->width == 1 || (index_is_constant(index_sub(e, end, index_in(f, loop, 0)), &length) &&
                                       length % loop->width == 0);
  EACH(at, loop->body->instructions) {
    if (at->kind == DO_INDUCTION) f->values[at->id] = position.ref;
    if (at->kind != DO_EXTENT) continue;
    f->values[at->id] = (is_whole ? step : index_min(e, index_sub(e, end, position), step)).ref;
    f->emitted[at->id].is_whole = is_whole;
  }
  bool was_in_leaf = f->is_in_leaf;
  f->is_in_leaf =
      !holds(loop->body, DO_FOR) && !holds(loop->body, DO_TASKS) && !holds(loop->body, DO_CONTRACT);
  f->is_synced = false;
  emit_block(f, loop->body);
  f->is_in_leaf = was_in_leaf;
  f->is_synced = false;
}

static void emit_for(FunctionEmitter *f, const Instruction *loop) {
  Emitter *e = f->k.e;
  EACH(at, loop->body->instructions)
    if (at->kind == DO_CARRY) f->emitted[at->id].variable = new_variable(e, vec_in(f, at, 0).ref);
  sync_warp(f);
  EMIT_FOR(e, turn, index_in(f, loop, 0), index_in(f, loop, 1), index_of(e, loop->width)) {
    turn.stays_rolled = holds(loop->body, DO_FOR);
    emit_turn(f, loop, turn.at);
  }
  sync_warp(f);
}

static bool has_tasks_of_groups(const Block *block) {
  EACH(at, block->instructions)
    if (at->body && ((at->kind == DO_TASKS && holds(at->body, DO_BARRIER)) || has_tasks_of_groups(at->body)))
      return true;
  return false;
}

static void emit_tasks(FunctionEmitter *f, const Instruction *loop) {
  Emitter *e = f->k.e;
  bool is_of_groups = holds(loop->body, DO_BARRIER), was_in_task = f->is_in_task;
  bool has_more = is_of_groups ? has_tasks_of_groups(loop->body) : holds(loop->body, DO_TASKS);
  Workers *sharing = is_of_groups ? &f->sharing_groups : &f->k.warps, all = *sharing, takers = all;
  Index first = index_in(f, loop, 0), end = index_in(f, loop, 1), step = index_of(e, loop->width),
        one = index_of(e, 1);
  if (has_more) {
    Index tasks = index_min(e, index_div_up(e, index_max(e, index_sub(e, end, first), one), step), all.count);
    Index each = short_quotient(e, all.count, tasks);
    takers = (Workers){short_quotient(e, all.rank, each), short_quotient(e, all.count, each)};
    *sharing = (Workers){short_remainder(e, all.rank, each), each};
  }
  f->is_in_task = !is_of_groups;
  f->is_alone = !is_of_groups && !has_more;
  EMIT_FOR(e, task, index_add(e, first, index_mul(e, takers.rank, step)), end,
           index_mul(e, takers.count, step))
    emit_turn(f, loop, task.at);
  f->is_in_task = was_in_task;
  f->is_alone = false;
  *sharing = all;
}

// Instructions

// NULL if it has no value, or has it from its loop.
static LLVMValueRef emit_instruction(FunctionEmitter *f, const Instruction *at) {
  KernelEmitter *k = &f->k;
  Emitter *e = k->e;
  switch (at->kind) {
  CASES_OF_INDICES:
    return emit_index_work(e, at, f->values);
  case DO_ARGUMENT:
    return launch_int(k, offsetof(SeqLaunch, tasks) + ((size_t)at->integer * sizeof(int32_t))).ref;
  case DO_OPERAND: return f->emitted[at->id].is_number ? word_for(f, SEQ_WORD_NUMBER, at) : NULL;
  case DO_SEED: return launch_int(k, offsetof(SeqLaunch, random_key)).ref;
  case DO_ARRAY: return word_for(f, SEQ_WORD_ARRAY, at->operands[0]);
  case DO_LOOKUP: return emit_lookup(f, at).ref;
  case DO_BUFFER: return emit_buffer(f, at).ref;
  case DO_WORKSPACE: return launch_field(k, e->ptr, offsetof(SeqLaunch, workspace));
  case DO_SCRATCH: return emit_scratch(f, at->width).ref;
  case DO_NUMBER: return vec_constant(e, at->number, 1).ref;
  case DO_SCALAR:
    return splat(
        e, launch_field(k, e->f32, offsetof(SeqLaunch, scalars) + ((size_t)at->integer * sizeof(float))), 1);
  case DO_COUNT_FROM:
    return LLVMBuildSIToFP(e->ir, count_entries(f, index_in(f, at, 0), at->width),
                           LLVMVectorType(e->f32, (unsigned)share_of(at->width)), "");
  case DO_RANDOM: {
    LLVMValueRef key = splat(e, as_i32(e, index_in(f, at, 0)), share_of(at->width));
    return emit_uniform(e, emit_subkey(e, key, count_entries(f, index_in(f, at, 1), at->width))).ref;
  }
  case DO_MAP: return emit_map(f, at).ref;
  case DO_PICK: {
    Vec yes = vec_in(f, at, 1);
    return vec_select(e, (Flag){value_in(f, at, 0)}, yes, vec_in(f, at, 2)).ref;
  }
  case DO_REDUCE: return emit_reduction(f, at).ref;
  case DO_LOAD: {
    const Instruction *guard = f->emitted[at->id].guard;
    return load_tile(f, at, guard ? (Flag){f->values[guard->id]} : ALL_LANES).ref;
  }
  case DO_CARRY: return variable_get(e, f->emitted[at->id].variable);
  case DO_RESULT: return variable_get(e, f->emitted[at->operands[0]->id].variable);
  case DO_YIELD: emit_yield(f, at); break;
  case DO_STORE:
  case DO_ADD_TO: emit_write(f, at); break;
  case DO_FOR: emit_for(f, at); break;
  case DO_TASKS: emit_tasks(f, at); break;
  case DO_BARRIER: sync_group(k); break;
  case DO_IF:
    EMIT_IF(e, (Flag){value_in(f, at, 0)}) emit_block(f, at->body);
    f->is_synced = false;
    break;
  case DO_CONTRACT:
    for (int i = 0; i < count_parts(at); i++) emit_contract(f, at, part_of(at, i));
    break;
  case DO_PACK: emit_copy(f, at); break;
  case DO_RESIDENT:
  case DO_MATRIX:
  case DO_PANELS:
  case DO_INDUCTION:
  case DO_EXTENT:
  // The verifier has seen that the rest are only on a processor.
  case DO_STATE:
  case DO_IMAGE:
  case DO_INVOKE:
  case DO_SUM_EACH:
  case DO_PREFETCH:
  case DO_CALL:
  case DO_PASS: break;
  }
  return NULL;
}

static void emit_block(FunctionEmitter *f, const Block *block) {
  int scratch_taken = f->scratch_taken;
  EACH(at, block->instructions) {
    LLVMValueRef value = emit_instruction(f, at);
    if (value) f->values[at->id] = value;
  }
  f->scratch_taken = scratch_taken;
}

SeqGpuKernel emit_kernel(Emitter *e, const Function *function) {
  FunctionEmitter f = {.k = begin_kernel(e, function)};
  f.values = NEW_ARRAY(e->scratch, LLVMValueRef, function->instruction_count);
  f.emitted = NEW_ARRAY(e->scratch, Emitted, function->instruction_count);
  f.sharing_groups = f.k.groups;
  f.scratch_floats = survey(&f, function->body);
  f.scratch_start = take_shared(&f.k, f.scratch_floats * function->warps);
  place_residents(&f.k);
  emit_block(&f, function->body);
  return end_kernel(&f.k);
}
