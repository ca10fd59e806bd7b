// Runs a launch, with a fiber for each thread. A warp's lanes take turns from one meeting to the next, and
// each warp goes as far ahead as the barriers let it.
#include "core/float_mode.h"
#include "emulator/emulator.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  STACK_BYTES = 1 << 18,
  SAVED_REGISTERS = 6,
  LINE_BYTES = 64,
  MOST_WARPS = MOST_BLOCK_THREADS / SEQ_WARP
};

Running seq_running;

// Fibers

// Leaves this stack's pointer in *from, and goes on with another. The C library's swapcontext makes a system
// call each time, which would be nearly all of an emulation's work.
void seq_switch_stack(void **from, void *to);
__asm__(".text\n.globl seq_switch_stack\n.hidden seq_switch_stack\nseq_switch_stack:\n"
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "ret\n");

// A block that is running, or room for one. These are kept from launch to launch.
typedef struct {
  Block block;
  Warp *warps[MOST_WARPS];
  char *stacks[MOST_WARPS];
  bool waits_for_group;
} Slot;

static struct {
  Grid grid;
  const SeqLaunch *launch;
  void *scheduler;
  Slot *slots[MOST_BLOCKS];
  char fault[400];
} machine;

static void end_warp(Warp *warp) { warp->stop = AT_END; }
static void reach_block_barrier(Warp *warp) { warp->stop = AT_BLOCK_BARRIER; }
static void reach_group_barrier(Warp *warp) { warp->stop = AT_GROUP_BARRIER; }
static void pass_warp_barrier(Warp *warp) { warp->synced = ++seq_running.now; }

static void run_thread(void) {
  machine.grid.kernel->emulated(machine.launch);
  if (seq_running.thread->copy_count) seq_fault("ends with no wait for its copies");
  seq_meet(end_warp);
}

void seq_meet(Meeting *meeting) {
  Thread *thread = seq_running.thread, *lanes = thread->warp->lanes;
  if (thread > lanes && thread->warp->meeting != meeting)
    seq_fault("has parted from the rest of its warp, where all must meet");
  thread->warp->meeting = meeting;
  bool is_last = thread == lanes + SEQ_WARP - 1;
  if (!is_last) seq_running.thread++;
  seq_switch_stack(&thread->stack_pointer, is_last ? machine.scheduler : thread[1].stack_pointer);
}

void seq_fault(const char *format, ...) {
  uint32_t number = seq_running.thread->number;
  int length = snprintf(machine.fault, sizeof machine.fault, "in %s, thread %u of block %u ",
                        machine.grid.kernel->name, number % MOST_BLOCK_THREADS, number / MOST_BLOCK_THREADS);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(machine.fault + length, sizeof machine.fault - (size_t)length, format, arguments);
  va_end(arguments);
  seq_switch_stack(&seq_running.thread->stack_pointer, machine.scheduler);
  __builtin_unreachable();
}

static bool fail_launch(const char *what) {
  snprintf(machine.fault, sizeof machine.fault, "in %s, %s", machine.grid.kernel->name, what);
  return false;
}

// What kernels call

uint32_t seq_gpu_thread(void) { return seq_running.thread->number % MOST_BLOCK_THREADS; }
uint32_t seq_gpu_block(void) { return seq_running.thread->number / MOST_BLOCK_THREADS; }
uint32_t seq_gpu_blocks(void) { return machine.grid.blocks; }
void seq_gpu_sync_warp(void) { seq_meet(pass_warp_barrier); }
void seq_gpu_sync_block(void) { seq_meet(reach_block_barrier); }

void seq_gpu_sync_group(CUdeviceptr counter, uint32_t arrivals) {
  if (!seq_emulated_holds(counter, sizeof arrivals)) seq_fault("counts out of bounds");
  memcpy(seq_running.thread->given, &counter, sizeof counter);
  seq_running.thread->given[2] = arrivals;
  seq_meet(reach_group_barrier);
}

// Blocks

static unsigned count_warps(void) { return machine.grid.threads / SEQ_WARP; }

// The tops of the stacks are staggered, or they would all share a few lines of the cache.
static void start_warp(Slot *slot, unsigned block, unsigned number) {
  Warp *warp = slot->warps[number];
  warp->synced = 0;
  for (unsigned lane = 0; lane < SEQ_WARP; lane++) {
    void **top = (void **)(slot->stacks[number] + ((size_t)(lane + 1) * STACK_BYTES) -
                           ((size_t)lane * 3 * LINE_BYTES)) -
                 2;
    void (*entry)(void) = run_thread;
    memcpy((void *)top, (const void *)&entry, sizeof entry);
    Thread *thread = &warp->lanes[lane];
    thread->stack_pointer = (void *)(top - SAVED_REGISTERS);
    thread->number = (block * MOST_BLOCK_THREADS) + (number * SEQ_WARP) + lane;
    thread->warp = warp;
    thread->block = &slot->block;
    thread->copy_count = 0;
  }
}

static bool provide_warp(Slot *slot, unsigned number) {
  if (!slot->stacks[number]) {
    void *pages = mmap(NULL, (size_t)SEQ_WARP * STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED) return false;
    slot->stacks[number] = pages;
  }
  if (!slot->warps[number]) slot->warps[number] = calloc(1, sizeof(Warp));
  return slot->warps[number];
}

static bool start_block(unsigned place, unsigned block) {
  enum { MOST_SHARED_BYTES = 1 << 20 };
  if (!machine.slots[place]) machine.slots[place] = calloc(1, sizeof(Slot));
  Slot *slot = machine.slots[place];
  bool ok = slot && (slot->block.shared.words || seq_memory_open(&slot->block.shared, MOST_SHARED_BYTES));
  for (unsigned i = 0; ok && i < count_warps(); i++) ok = provide_warp(slot, i);
  if (!ok || machine.grid.shared_bytes > MOST_SHARED_BYTES)
    return fail_launch("the emulator has run out of memory");
  slot->block.shared.count = machine.grid.shared_bytes / sizeof(uint32_t);
  slot->block.shared.born = ++seq_running.now;
  slot->block.synced = slot->block.group_synced = 0;
  for (unsigned i = 0; i < count_warps(); i++) start_warp(slot, block, i);
  return true;
}

// Up to a barrier that it must wait at, or to its end.
static bool run_warp(Warp *warp) {
  for (warp->stop = GOES_ON; warp->stop == GOES_ON; warp->meeting(warp)) {
    seq_running.thread = warp->lanes;
    seq_switch_stack(&machine.scheduler, warp->lanes->stack_pointer);
    if (*machine.fault) return false;
  }
  return true;
}

static void pass_block_barrier(Slot *slot) {
  slot->block.synced = seq_running.now;
  for (unsigned i = 0; i < count_warps(); i++) slot->warps[i]->synced = seq_running.now;
}

// The same.
static bool run_block(Slot *slot) {
  for (;;) {
    for (unsigned i = count_warps(); i-- > 0;)
      if (!run_warp(slot->warps[i])) return false;
    Stop stop = slot->warps[0]->stop;
    for (unsigned i = 1; i < count_warps(); i++)
      if (slot->warps[i]->stop != stop)
        return fail_launch("some warps of a block wait at a barrier that the others never reach");
    slot->waits_for_group = stop == AT_GROUP_BARRIER;
    if (stop != AT_BLOCK_BARRIER) return true;
    seq_running.now++;
    pass_block_barrier(slot);
  }
}

// All of a group's blocks must wait on one counter, for just what it has once they have all arrived.
static bool pass_group_barrier(Slot *const *slots, unsigned count) {
  const uint32_t *first = slots[0]->warps[0]->lanes->given;
  for (unsigned i = 0; i < count; i++)
    if (!slots[i]->waits_for_group || memcmp(slots[i]->warps[0]->lanes->given, first, 3 * sizeof *first) != 0)
      return fail_launch("some blocks of a group wait at a barrier that the others never reach");
  CUdeviceptr counter = 0;
  uint32_t arrivals = 0;
  memcpy(&counter, first, sizeof counter);
  seq_emulated_fetch(&arrivals, counter, sizeof arrivals);
  if (arrivals + count != first[2])
    return fail_launch("a group's counter does not reach what its blocks wait for");
  seq_emulated_store(counter, NULL, arrivals + count, sizeof arrivals);
  seq_running.now++;
  for (unsigned i = 0; i < count; i++) {
    pass_block_barrier(slots[i]);
    slots[i]->block.group_synced = seq_running.now;
  }
  return true;
}

static bool run_group(unsigned first, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (!start_block(i, first + i)) return false;
  for (;;) {
    bool waits = false;
    for (unsigned i = count; i-- > 0;) {
      if (!run_block(machine.slots[i])) return false;
      waits |= machine.slots[i]->waits_for_group;
    }
    if (!waits) return true;
    if (!machine.grid.is_cooperative)
      return fail_launch("a block waits for others, in a launch that is not cooperative");
    if (!pass_group_barrier(machine.slots, count)) return false;
  }
}

// The last blocks and warps go first, so that a result which depends on their order comes out wrong.
const char *seq_run_grid(Grid grid, const SeqLaunch *launch) {
  machine.grid = grid;
  machine.launch = launch;
  *machine.fault = '\0';
  seq_running.start = ++seq_running.now;
  unsigned size = seq_running.group_blocks = grid.is_cooperative ? (unsigned)launch->group_blocks : 1;
  SeqFloatMode mode = seq_enter_float_mode();
  bool ok = (size && grid.blocks % size == 0) || fail_launch("the blocks are no whole number of groups");
  for (unsigned end = grid.blocks; ok && end > 0; end -= size) ok = run_group(end - size, size);
  seq_leave_float_mode(mode);
  seq_running.thread = NULL;
  return ok ? NULL : machine.fault;
}
